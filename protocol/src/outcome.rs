//! What commands and queries give back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use std::sync::Arc;

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

use crate::{
    Activity, AuditEntry, AuditVerdict, Backup, Channel, Checkpoint, Comment, Document, Health, Integration,
    Issue, IssueKey, Lease, Limit, Pause, Plan, Project, ProjectId, ProjectUpdate, Proposal, QuotaWindow,
    Review, ReviewPreview, Route, Task, Team, Timestamp, Todo, Version, WorktreeReport,
};

/// The result of a [`Command`](crate::Command). In JSON it is a bare object, told by its fields.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
#[non_exhaustive]
pub enum Outcome {
    Key { key: IssueKey },
    Keys { keys: Vec<IssueKey> },
    Issue { issue: Box<Issue>, comments: Vec<Comment> },
    Issues { issues: Vec<Issue> },
    Project { project: Box<Project>, documents: Vec<Document>, updates: Vec<ProjectUpdate> },
    Teams { teams: Vec<Team> },
    Proposal { proposal: Box<Proposal> },
    Projects { projects: Vec<Project> },
    Task { task: Box<Task> },
    Tasks { tasks: Vec<Arc<Task>> },
    Activity(ActivityPage),
    Diff { diff: String },
    Pane { pane: String },
    Wait(Wait),
    Attachment(Attachment),
    Status(Box<EngineStatus>),
    Config(ConfigReport),
    Log { log: Vec<String> },
    Checkpoints { checkpoints: Vec<Checkpoint> },
    Worktrees { worktrees: Vec<WorktreeReport> },
    Backup(Backup),
    Audit { audit: Vec<AuditEntry> },
    AuditVerdict(AuditVerdict),
    Review { review: Box<Review> },
    Reviews { reviews: Vec<Review> },
    ReviewPreview { preview: Box<ReviewPreview> },
    Todo { todo: Box<Todo> },
    Plan { plan: Box<Plan> },
    Plans { plans: Vec<Plan> },
    ProjectUpdate { project: ProjectId, update: ProjectUpdate },
    Integration { integration: Box<Integration> },
    Channel { channel: Box<Channel> },
    Channels { channels: Vec<Channel> },
    Leases { leases: Vec<Lease> },
    // Any object matches this one, so it stays last.
    Done {},
}

/// Part of a task's log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ActivityPage {
    pub activity: Vec<LoggedActivity>,
    /// Whether lines follow the last one here.
    pub more: bool,
}

/// A line of a task's log, and the version of the delta that added it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoggedActivity {
    pub version: Version,
    #[serde(flatten)]
    pub line: Activity,
}

impl LoggedActivity {
    pub fn new(version: Version, line: Activity) -> Self {
        Self { version, line }
    }
}

/// What a task waits for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Wait {
    pub waits_for: WaitReason,
    /// The reason in a sentence or two, with the next step if it is the operator's.
    pub explanation: String,
    /// The tasks or issues in its way.
    #[builder(default)]
    pub on: Vec<IssueKey>,
    /// When it goes on by itself, if that is known.
    pub until: Option<Timestamp>,
    /// How its next agent would be chosen now if it waits for one, and else how its latest was.
    pub route: Option<Box<Route>>,
}

/// The kind of thing that a task waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitReason {
    Nothing,
    Slot,
    /// Its host is out of reach.
    Host,
    Unpause,
    Curfew,
    /// `budget.dayUsd` is spent.
    Budget,
    /// No model that it can use has quota left.
    Quota,
    /// Its runtime is logged out.
    Login,
    /// `maxOpenPrs` is reached.
    OpenPrs,
    /// The forge's own checks.
    Ci,
    /// Another task has a write scope that overlaps its own.
    Scope,
    Blockers,
    SubIssues,
    /// Less is free than `minFreeDiskGb`.
    Disk,
    Git,
    Setup,
    Agent,
    Checks,
    Retry,
    Operator,
}

/// How to open a task's conversation in a terminal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Attachment {
    /// The runtime whose configured `env` the client adds. It may hold secrets, so it is not sent.
    pub runtime: String,
    pub program: String,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// Variables to set.
    pub env: BTreeMap<String, String>,
    /// Variables to remove.
    pub unset: Vec<String>,
}

/// The configuration that an engine runs with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct ConfigReport {
    /// Indented JSON in a config file's spellings, with secrets masked.
    pub settings: String,
    /// The files that it was read from, base first.
    #[builder(default)]
    pub files: Vec<PathBuf>,
    /// The names of the listed repositories. The first is the default.
    #[builder(default)]
    pub repos: Vec<String>,
    /// The tracker's, and then those of each runtime that is installed.
    #[builder(default)]
    pub capabilities: Vec<Capability>,
    /// The names of the experiments that are on.
    #[serde(default)]
    #[builder(default)]
    pub experiments: Vec<String>,
}

/// A feature that depends on the tracker or the agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Capability {
    pub feature: String,
    pub available: bool,
}

impl Capability {
    pub fn new(feature: impl Into<String>, available: bool) -> Self {
        Self { feature: feature.into(), available }
    }
}

/// The engine's account of itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct EngineStatus {
    pub pid: u32,
    pub version: String,
    pub state_dir: PathBuf,
    pub started_at: Timestamp,
    pub pause: Option<Pause>,
    pub curfew: Option<Timestamp>,
    /// While `budget.dayUsd` is spent: the end of the day.
    pub day_spent_until: Option<Timestamp>,
    #[serde(default)]
    #[builder(default)]
    pub limits: Vec<Limit>,
    #[serde(default)]
    #[builder(default)]
    pub quota: Vec<QuotaWindow>,
    pub concurrency: u32,
    /// Tasks that hold a slot.
    pub running: u32,
    /// Tasks that wait for one.
    pub queued: u32,
    /// The pollers that are failing.
    #[serde(default)]
    #[builder(default)]
    pub health: Vec<Health>,
    /// The `PATH` on which it finds git, the agents and the checks.
    pub path: Option<String>,
    /// A salted digest of each agent key and service token in its environment, by variable: enough to tell that
    /// another process has a different one.
    #[builder(default)]
    pub agent_keys: BTreeMap<String, String>,
}
