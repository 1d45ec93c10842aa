//! The records that are a query's whole reply, and are no part of the engine's state.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::{Activity, Health, IssueKey, Limit, Pause, QuotaWindow, Route, Timestamp, Version};

/// Part of a task's log.
#[apply(record)]
pub struct ActivityPage {
    /// Its lines, oldest first.
    pub activity: Vec<LoggedActivity>,
    /// Whether lines follow the last one here.
    pub more: bool,
}

/// A line of a task's log, and the version of the delta that added it.
#[apply(small_record)]
pub struct LoggedActivity {
    /// Give it as `after` to `Logs`, for the lines that follow.
    pub version: Version,
    /// In JSON its fields stand beside `version`.
    #[serde(flatten)]
    pub line: Activity,
}

/// What a task waits for.
#[apply(record)]
pub struct Wait {
    /// The kind of reason, for programs.
    pub waits_for: WaitReason,
    /// The reason in a sentence or two, with the next step if it is the operator's.
    pub explanation: String,
    /// The tasks or issues in its way.
    pub on: Vec<IssueKey>,
    /// When it goes on by itself, if that is known.
    pub until: Option<Timestamp>,
    /// How its next agent would be chosen now if it waits for one, and else how its latest was.
    pub route: Option<Box<Route>>,
}

/// The kind of thing that a task waits for.
#[apply(choice)]
pub enum WaitReason {
    /// The task is over.
    Nothing,
    /// Its turn under `concurrency`: the machine's, its host's or its runtime's.
    Slot,
    /// Its host is out of reach.
    Host,
    /// The engine is paused.
    Unpause,
    /// The curfew has begun.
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
    /// Other issues have to land before it starts, or before it merges.
    Blockers,
    /// It is tracking sub-issues that are still open.
    SubIssues,
    /// Less is free than `minFreeDiskGb`.
    Disk,
    /// A secret of its repository's environment, which a reboot has lost.
    Secret,
    /// Git and the repository's hooks are readying its worktree, or committing.
    Git,
    /// The repository's `setup` is running.
    Setup,
    /// An agent is at work, or a round of maintenance.
    Agent,
    /// The repository's checks are running.
    Checks,
    /// It is in a landing queue.
    Landing,
    /// Something has failed, and the task will try again by itself.
    Retry,
    /// The next move is the operator's.
    Operator,
}

/// How to open a task's conversation in a terminal.
#[apply(record)]
pub struct Attachment {
    /// The runtime whose configured `env` the client adds. It may hold secrets, so it is not sent.
    pub runtime: String,
    /// A name on `PATH`, or a path.
    pub program: String,
    /// Its arguments, each as it is, for no shell to split.
    pub args: Vec<String>,
    /// The directory to run it in.
    pub cwd: PathBuf,
    /// Variables to set.
    pub env: BTreeMap<String, String>,
    /// Variables to remove.
    pub unset: Vec<String>,
}

/// The configuration that an engine runs with.
#[apply(record)]
pub struct ConfigReport {
    /// Indented JSON in a config file's spellings, with secrets masked.
    pub settings: String,
    /// The files that it was read from, base first.
    pub files: Vec<PathBuf>,
    /// The names of the listed repositories. The first is the default.
    pub repos: Vec<String>,
    /// The tracker's, and then those of each runtime that is installed.
    pub capabilities: Vec<Capability>,
    /// The names of the experiments that are on.
    #[serde(default)]
    pub experiments: Vec<String>,
}

/// A feature that depends on the tracker or the agent.
#[apply(small_record)]
pub struct Capability {
    /// Its name, for people.
    #[new(into)]
    pub feature: String,
    /// Whether this tracker or agent has it.
    pub available: bool,
}

/// The engine's account of itself.
#[apply(record)]
pub struct EngineStatus {
    /// The process that the engine runs in.
    pub pid: u32,
    /// The version of coli.
    pub version: String,
    /// The directory that holds its store.
    pub state_dir: PathBuf,
    /// When this engine started.
    pub started_at: Timestamp,
    /// Absent unless it is paused.
    pub pause: Option<Pause>,
    /// Nothing starts from then on, until it is cleared.
    pub curfew: Option<Timestamp>,
    /// While `budget.dayUsd` is spent: the end of the day.
    pub day_spent_until: Option<Timestamp>,
    /// The models and runtimes that cannot work for now.
    #[serde(default)]
    pub limits: Vec<Limit>,
    /// The latest figure for each runtime's quota windows.
    #[serde(default)]
    pub quota: Vec<QuotaWindow>,
    /// How many tasks may run at once, on the daemon's machine and its hosts together.
    pub concurrency: u32,
    /// Tasks that hold a slot.
    pub running: u32,
    /// Tasks that wait for one.
    pub queued: u32,
    /// The pollers that are failing.
    #[serde(default)]
    pub health: Vec<Health>,
    /// The `PATH` on which it finds git, the agents and the checks.
    pub path: Option<String>,
    /// A salted digest of each agent key and service token in its environment, by variable: enough to tell that
    /// another process has a different one.
    #[builder(default)]
    pub agent_keys: BTreeMap<String, String>,
}
