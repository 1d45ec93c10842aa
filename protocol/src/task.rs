//! A task: the work on one issue.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

use crate::{
    Activity, Alert, Clash, ContextFill, Conversation, Demand, DraftReply, Evidence, Integration,
    IntegrationSource, IssueKey, IssueLink, Maintenance, Message, PullRequest, QuestionKind, QuestionSet,
    Route, Scope, SessionId, Spend, SplitItem, Timestamp, Triage, Workplace,
};

/// The work on one issue, from dispatch until its change has landed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into), on(PathBuf, into))]
#[non_exhaustive]
pub struct Task {
    pub key: IssueKey,
    pub title: String,
    pub url: Option<String>,
    pub parent: Option<IssueKey>,
    /// The name of its issue's project.
    pub project: Option<String>,
    /// Whether the engine has closed the issue, on finishing the task.
    #[builder(default)]
    pub issue_closed: bool,
    #[builder(default)]
    pub status: Status,
    #[builder(default)]
    pub status_since: Timestamp,
    /// What went wrong, while the status is `error`.
    pub error: Option<String>,
    /// The repository's name.
    pub repo: String,
    pub repo_path: PathBuf,
    /// Whether the repository was chosen for the task, so that triage may not pick another.
    #[builder(default)]
    pub repo_pinned: bool,
    pub branch: Option<String>,
    /// The branch that the work starts from and merges into.
    pub base: Option<String>,
    /// On its host, if it has a workplace.
    pub worktree: Option<PathBuf>,
    /// Absent if its work is done on the daemon's machine.
    pub workplace: Option<Workplace>,
    /// The first of the ten ports that are the task's own.
    pub port: Option<u16>,
    /// The latest run of the repository's `setup`.
    pub setup: Option<Box<CheckResult>>,
    /// The model chosen for this task, which outranks the configured ones.
    pub model: Option<String>,
    pub instructions: Option<String>,
    /// No task whose scope overlaps this runs beside it.
    #[serde(default)]
    #[builder(default)]
    pub scope: Scope,
    #[serde(default)]
    #[builder(default)]
    pub clashes: Vec<Clash>,
    /// Present if its change is made of other tasks' changes.
    pub integration: Option<Box<Integration>>,
    /// Outranks the `autoRebase` setting.
    pub auto_rebase: Option<bool>,
    /// Outranks the `autoDispatchSubs` setting.
    pub auto_dispatch_subs: Option<bool>,
    #[builder(default)]
    pub blockers: Vec<Blocker>,
    #[builder(default)]
    pub sub_issues: Vec<IssueLink>,
    /// More sub-issues, which its coordinator proposes. Nothing is filed until the operator approves.
    #[serde(default)]
    #[builder(default)]
    pub proposed_split: Vec<SplitItem>,
    pub triage: Option<Triage>,
    #[builder(default)]
    pub subtasks: Vec<Subtask>,
    pub question: Option<QuestionSet>,
    #[builder(default)]
    pub messages: Vec<Message>,
    #[builder(default)]
    pub spend: Vec<Spend>,
    /// The latest run of the repository's checks.
    #[builder(default)]
    pub checks: Vec<CheckResult>,
    /// The commit that `checks` and `evidence` are about.
    pub checked_commit: Option<String>,
    /// Whether the pull request has moved on from that commit, so that they say nothing of it.
    #[builder(default)]
    pub checks_void: bool,
    pub evidence: Option<Box<Evidence>>,
    pub pr: Option<Box<PullRequest>>,
    /// Whether the operator chose the pull request.
    #[builder(default)]
    pub pr_pinned: bool,
    /// The blocker on whose branch the work is built, until that has landed.
    pub stacked_on: Option<IssueKey>,
    pub maintenance: Option<Maintenance>,
    #[builder(default)]
    pub replies: Vec<DraftReply>,
    #[builder(default)]
    pub alerts: Vec<Alert>,
    pub hold: Option<Hold>,
    pub delay: Option<Delay>,
    pub slot: Option<SlotClaim>,
    /// The session that runs for this task now.
    pub session: Option<SessionId>,
    /// The conversation in which the work is done.
    pub conversation: Option<Conversation>,
    /// How full that conversation was at its runtime's last report.
    pub context: Option<ContextFill>,
    /// How its latest agent was chosen.
    pub route: Option<Box<Route>>,
    /// Until then the operator lets it go on past `budget.dayUsd`.
    pub day_budget_waived_until: Option<Timestamp>,
    /// The last few lines of the engine's own notes. The agent's are on its session.
    #[builder(default)]
    pub activity: Vec<Activity>,
    #[builder(default)]
    pub created_at: Timestamp,
}

impl Task {
    /// The blockers of this kind that have not landed.
    pub fn open_blockers(&self, kind: BlockerKind) -> impl Iterator<Item = &Blocker> {
        self.blockers.iter().filter(move |blocker| blocker.open && blocker.kind == kind)
    }

    /// The host of its workplace.
    pub fn host(&self) -> Option<&str> {
        Some(&self.workplace.as_ref()?.host)
    }

    /// Its worktree as `scp` would name it.
    pub fn whereabouts(&self) -> Option<String> {
        let host = self.host().map(|host| format!("{host}:")).unwrap_or_default();
        Some(format!("{host}{}", self.worktree.as_ref()?.display()))
    }

    pub fn open_pr(&self) -> Option<&PullRequest> {
        self.pr.as_deref().filter(|pr| pr.state.is_open())
    }

    /// The sub-issues that wait for approval, whether triage or its coordinator proposed them.
    pub fn split_to_approve(&self) -> &[SplitItem] {
        match (&self.question, &self.triage) {
            (Some(set), Some(triage)) if set.kind == QuestionKind::Split => &triage.split,
            _ => &self.proposed_split,
        }
    }

    /// Those of its integration, if it is one.
    pub fn sources(&self) -> &[IntegrationSource] {
        self.integration.as_ref().map_or(&[], |integration| &integration.sources)
    }

    /// The variables that every program gets in its worktree.
    pub fn environment(&self) -> BTreeMap<String, String> {
        let variables = [
            ("COLI_TASK", Some(self.key.to_string())),
            ("COLI_REPO", Some(self.repo_path.to_string_lossy().into_owned())),
            ("COLI_PORT", self.port.map(|port| port.to_string())),
        ];
        variables.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }
}

/// Where a task stands.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Encode,
    Decode,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Waits for a slot.
    #[default]
    Queued,
    /// Waits for other issues.
    Blocked,
    Triage,
    Working,
    /// Waits for an answer to its question.
    NeedsInput,
    Checks,
    /// Its change waits for review.
    PrOpen,
    Done,
    Error,
    /// Stopped by the operator, and resumable.
    Interrupted,
    /// Its work happens in its sub-issues.
    Tracking,
    /// Its issue or pull request was closed.
    Cancelled,
}

impl Status {
    /// Every status, as it is spelt in JSON and on the command line.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    /// Whether the task is over, one way or the other.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }

    /// Whether the task is on its way to a draft.
    pub fn is_in_flight(self) -> bool {
        matches!(
            self,
            Self::Queued | Self::Blocked | Self::Triage | Self::Working | Self::NeedsInput | Self::Checks
        )
    }
}

/// An issue that has to land before this task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Blocker {
    pub key: IssueKey,
    pub title: String,
    pub kind: BlockerKind,
    pub open: bool,
}

/// What a [`Blocker`] holds back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BlockerKind {
    /// The work does not start.
    Start,
    /// The work goes ahead, and its draft is not promoted.
    Merge,
}

/// An item of the checklist that the agent keeps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Subtask {
    pub text: String,
    pub done: bool,
}

impl Subtask {
    pub fn new(text: impl Into<String>, done: bool) -> Self {
        Self { text: text.into(), done }
    }
}

/// What the engine saw when it ran one of the repository's checks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct CheckResult {
    pub name: String,
    pub command: String,
    pub passed: bool,
    /// Absent when the command was killed or could not start.
    pub exit_code: Option<i32>,
    #[builder(default)]
    pub timed_out: bool,
    #[builder(default)]
    pub duration_ms: u64,
    /// The end of what it printed.
    #[builder(default)]
    pub output: String,
}

/// Why the worktree is the operator's for now, so that no agent starts in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hold {
    /// It was dispatched manually, and waits for `resume`.
    AwaitingStart,
    /// A terminal is attached to its conversation.
    Attached,
}

/// Something that the task will try again by itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Delay {
    pub reason: String,
    pub until: Timestamp,
}

impl Delay {
    pub fn new(reason: impl Into<String>, until: Timestamp) -> Self {
        Self { reason: reason.into(), until }
    }
}

/// A task's place in the queue for a slot, or its hold on one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SlotClaim {
    /// Counts this task's claims, so that a late grant for an earlier one is ignored.
    pub ticket: u64,
    pub since: Timestamp,
    #[builder(default)]
    pub held: bool,
    /// Whether the slot is for work that has not begun, which `maxOpenPrs` can hold back.
    #[builder(default)]
    pub new_work: bool,
    /// Absent if what comes first needs no agent.
    pub demand: Option<Demand>,
    /// The runtime whose own `concurrency` the held slot counts against.
    pub runtime: Option<String>,
}
