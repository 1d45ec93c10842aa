//! The records, commands and deltas that coli's engine and its clients share.
//!
//! A client sends a [`command`] and gets its [`reply`] or an [`Error`]. State reaches it as one
//! [`Snapshot`] and then [`Delta`]s, which a [`Mirror`] applies in order. This crate does no I/O.

#![warn(missing_docs)]

#[macro_use(apply)]
extern crate macro_rules_attribute;

#[macro_use]
mod declaring;

mod audit;
mod call;
mod channel;
mod codec;
pub mod command;
mod delta;
mod environment;
mod error;
mod evidence;
#[doc(hidden)]
pub mod fence;
mod finding;
#[doc(hidden)]
pub mod findings_fence;
mod frames;
mod housekeeping;
mod ids;
mod integration;
mod issue;
mod landing;
mod lease;
mod limits;
mod maintenance;
mod message;
mod mirror;
mod need;
#[doc(hidden)]
pub mod patch;
mod plan;
mod project;
mod proposal;
mod pull_request;
mod question;
mod quota;
pub mod reply;
mod reports;
mod review;
mod review_key;
mod route;
mod schedule;
#[cfg(test)]
mod schema;
mod scope;
mod session;
mod spend;
mod state;
mod table;
mod task;
mod task_change;
mod task_options;
#[cfg(test)]
mod tests;
mod time;
mod todo;
mod triage;
mod wire;
mod workplace;

pub use audit::{AuditEntry, AuditKind, AuditVerdict};
pub use call::Call;
pub use channel::{Channel, ChannelChange, ChannelName, Cursor, MAX_POST_CHARS, Post};
pub use codec::MAX_REQUEST_BYTES;
#[doc(hidden)]
pub use codec::{Codec, CodecError, MAX_RESPONSE_BYTES};
pub use command::Command;
pub use delta::{ApplyError, Change, Delta};
pub use environment::RepoEnvironment;
pub use error::{Error, ErrorCode};
pub use evidence::{
    BaseRun, Breakage, BreakageOutcome, Criterion, Evidence, Flag, FlagKind, Judgement, Trial, TrialOutcome,
};
pub use finding::{
    Finding, FindingAuthor, FindingSeverity, InlineComment, ReviewPayload, ReviewPreview, ReviewVerdict,
};
pub use frames::Frames;
pub use housekeeping::{Backup, Checkpoint, WorktreeReport, WorktreeStanding};
pub use ids::{
    ConversationId, InvalidKey, IssueKey, MessageId, OperationId, PlanId, ProjectId, ProposalId, QuestionId,
    QueueId, SessionId, Version,
};
pub use integration::{Integration, IntegrationSource};
pub use issue::{Assignee, Comment, Issue, IssueFilter, IssueLink, IssueState, NewIssue, Priority, Team};
pub use landing::{Landing, LandingQueue, LandingStage, MergeMethod, QueueChange, Refusal, Support};
pub use lease::{Lease, LeasesChange};
pub use limits::{MAX_TEXT_BYTES, is_model_name};
pub use maintenance::{Alert, AlertKind, DraftReply, Maintenance};
pub use message::{Message, MessagePage, MessageState, RECENT_MESSAGES, Recipient, Sender};
pub use mirror::{Mirror, MirrorError, Update};
pub use need::Need;
pub use plan::{Approval, Plan, PlanChange, PlanStatus, PlannedIssue};
pub use project::{Document, Milestone, Project, ProjectHealth, ProjectUpdate};
pub use proposal::{Placement, Proposal, ProposalChange, ProposalKind, ProposalState, Proposed};
pub use pull_request::{
    Ci, CiCause, CiFailure, CiState, Mergeability, PullRequest, PullRequestState, ReviewDecision,
};
pub use question::{Choice, MAX_QUESTIONS, Question, QuestionKind, QuestionSet};
pub use quota::{Limit, LimitCause, QuotaWindow};
pub use reply::Outcome;
pub use reports::{
    ActivityPage, Attachment, Capability, ConfigReport, EngineStatus, LoggedActivity, Wait, WaitReason,
};
pub use review::{
    Exchange, LineQuestion, PostedReview, REVIEW_FILE, Review, ReviewChange, ReviewStatus, ReviewedPull,
};
pub use review_key::{InvalidReviewKey, ReviewKey};
pub use route::{Candidate, Demand, Exclusion, ExclusionCause, Route, Score};
pub use schedule::{Grant, Health, HealthChange, Outage, Pause, Schedule, ScheduleChange, Trouble};
pub use scope::{Clash, InvalidScope, Scope};
pub use session::{
    Activity, ActivityKind, ContextFill, Conversation, Owner, Session, SessionChange, SessionKind,
};
pub use spend::{ModelUsage, Spend, Tokens};
pub use state::{Snapshot, State};
pub use task::{
    Blocker, BlockerKind, CheckResult, Delay, Hold, PORTS_PER_WORKTREE, SlotClaim, Status, Subtask, Task,
};
pub use task_change::TaskChange;
pub use task_options::{DispatchOptions, Patch};
pub use time::Timestamp;
pub use todo::{Todo, TodoChange, TodoFact, TodoItem, TodoSubject, Urgency};
pub use triage::{Difficulty, SplitItem, Triage, Verdict, Verification};
pub use wire::{ClientHello, PROTOCOL_VERSION, Reply, Request, RequestId, Response, ServerHello, Unreadable};
pub use workplace::{LOCAL_HOST, Workplace};
