//! A task: the work on one issue.

use std::path::PathBuf;

use crate::{
    Activity, Alert, Clash, ContextFill, Conversation, Demand, DraftReply, Evidence, Integration,
    IntegrationSource, IssueKey, IssueLink, Landing, Maintenance, Message, PullRequest, PullRequestState,
    QuestionKind, QuestionSet, Route, Scope, SessionId, Spend, SplitItem, Support, Timestamp, Triage,
    Workplace,
};

/// How many ports are a worktree's own, from [`Task::port`] on.
pub const PORTS_PER_WORKTREE: u16 = 10;

/// The work on one issue, from dispatch until its change has landed.
#[apply(record)]
#[builder(on(bool, default), on(Timestamp, default))]
pub struct Task {
    /// Its issue's key.
    pub key: IssueKey,
    /// Its issue's title, as it was last seen.
    pub title: String,
    /// Its issue's page, if the tracker has one.
    pub url: Option<String>,
    /// The issue that it is a sub-issue of.
    pub parent: Option<IssueKey>,
    /// The name of its issue's project.
    pub project: Option<String>,
    /// Whether the engine has closed the issue, on finishing the task.
    pub issue_closed: bool,
    /// Where it stands.
    #[builder(default)]
    pub status: Status,
    /// When it came to this status.
    pub status_since: Timestamp,
    /// What went wrong, while the status is `error`.
    pub error: Option<String>,
    /// The repository's name.
    pub repo: String,
    /// The repository's checkout on the daemon's machine.
    pub repo_path: PathBuf,
    /// Whether the repository was chosen for the task, so that triage may not pick another.
    pub repo_pinned: bool,
    /// The directory of the package that it was dispatched in, from the repository's root. Absent for the root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    /// The branch that has its work. Absent until one is chosen.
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
    /// The operator's own words, which are added to the task's prompts.
    pub instructions: Option<String>,
    /// No task whose scope overlaps this runs beside it.
    #[serde(default)]
    #[builder(default)]
    pub scope: Scope,
    /// Up to ten other tasks that its work would conflict with. They stop nothing.
    #[serde(default)]
    pub clashes: Vec<Clash>,
    /// Present if its change is made of other tasks' changes.
    pub integration: Option<Box<Integration>>,
    /// Outranks the `autoRebase` setting.
    pub auto_rebase: Option<bool>,
    /// Outranks the `autoDispatchSubs` setting.
    pub auto_dispatch_subs: Option<bool>,
    /// The issues that have to land before it, including those that have.
    pub blockers: Vec<Blocker>,
    /// Its issue's sub-issues, closed ones included.
    pub sub_issues: Vec<IssueLink>,
    /// More sub-issues, which its coordinator proposes. Nothing is filed until the operator approves.
    #[serde(default)]
    pub proposed_split: Vec<SplitItem>,
    /// Absent until triage has given a verdict, and if it was skipped.
    pub triage: Option<Triage>,
    /// The checklist that its agent keeps.
    pub subtasks: Vec<Subtask>,
    /// What it waits to have answered.
    pub question: Option<QuestionSet>,
    /// The last 20 that were sent to its agent, and each older one that is not `delivered`, oldest first. The
    /// `messages` command pages through all.
    pub messages: Vec<Message>,
    /// Its ledger: an entry for each session.
    pub spend: Vec<Spend>,
    /// The latest run of the repository's checks.
    pub checks: Vec<CheckResult>,
    /// The commit that `checks` and `evidence` are about.
    pub checked_commit: Option<String>,
    /// Whether the pull request has moved on from that commit, so that they say nothing of it.
    pub checks_void: bool,
    /// What else the engine found out about `checked_commit`.
    pub evidence: Option<Box<Evidence>>,
    /// Its pull request, in whatever state. Absent until one is opened or adopted.
    pub pr: Option<Box<PullRequest>>,
    /// Whether the operator chose the pull request.
    pub pr_pinned: bool,
    /// Whether the pull request has moved on from the commit that was promoted, so that it cannot land.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub promotion_void: bool,
    /// Present while it is in a landing queue, and after it has left one without landing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landing: Option<Box<Landing>>,
    /// The last of `supports`.
    pub stacked_on: Option<IssueKey>,
    /// The drafts that its work is built on, each until it has landed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supports: Vec<Support>,
    /// Whether it starts on its blockers' checked drafts, and on those of the tasks that had its scope before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stacks: bool,
    /// The landed task that its change undoes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverts: Option<IssueKey>,
    /// What is being done to its open pull request now.
    pub maintenance: Option<Maintenance>,
    /// Its agent's replies to review comments, which wait for the operator to post them.
    pub replies: Vec<DraftReply>,
    /// What the operator should know, for as long as each cause lasts.
    pub alerts: Vec<Alert>,
    /// Present while the worktree is the operator's.
    pub hold: Option<Hold>,
    /// Present while it waits to try something again.
    pub delay: Option<Delay>,
    /// Absent while it neither holds a slot nor waits for one.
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
    pub activity: Vec<Activity>,
    /// When it was first dispatched.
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

    /// Its pull request, unless that is merged or closed.
    pub fn open_pr(&self) -> Option<&PullRequest> {
        self.pr.as_deref().filter(|pr| pr.state.is_open())
    }

    /// Whether its pull request is promoted as it is now.
    pub fn is_promoted(&self) -> bool {
        !self.promotion_void && self.open_pr().is_some_and(|pr| pr.state == PullRequestState::Ready)
    }

    /// Its place in a landing queue, while it has one.
    pub fn queued_landing(&self) -> Option<&Landing> {
        self.landing.as_deref().filter(|landing| landing.stage.is_queued())
    }

    /// The tasks that have to land before it: its open blockers, and its supports.
    pub fn lands_after(&self) -> Vec<&IssueKey> {
        let blockers = self.blockers.iter().filter(|blocker| blocker.open).map(|blocker| &blocker.key);
        let mut keys = Vec::from_iter(blockers.chain(self.supports.iter().map(|support| &support.key)));
        keys.sort();
        keys.dedup();
        keys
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
}

/// Where a task stands.
#[apply(keyword)]
#[derive(Default, strum::EnumString, strum::VariantNames)]
pub enum Status {
    /// Waits for a slot.
    #[default]
    Queued,
    /// Waits for other issues.
    Blocked,
    /// A read-only session looks at the issue.
    Triage,
    /// An agent works, or a manual task waits for the operator.
    Working,
    /// Waits for an answer to its question.
    NeedsInput,
    /// The engine runs the checks, and opens the draft.
    Checks,
    /// Its change waits for review.
    PrOpen,
    /// It was merged, or closed with no change needed.
    Done,
    /// It has failed, and the task's `error` says why. `resume` tries again.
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

    /// What follows "the task is" in a sentence.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Blocked => "blocked",
            Self::Triage => "in triage",
            Self::Working => "working",
            Self::NeedsInput => "waiting for an answer",
            Self::Checks => "being checked",
            Self::PrOpen => "up for review",
            Self::Done => "done",
            Self::Error => "stopped by an error",
            Self::Interrupted => "interrupted",
            Self::Tracking => "tracking its sub-issues",
            Self::Cancelled => "cancelled",
        }
    }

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
#[apply(record)]
pub struct Blocker {
    /// The blocking issue's key.
    pub key: IssueKey,
    /// The issue's one-line summary.
    pub title: String,
    /// Whether it holds back the work, or only its landing.
    pub kind: BlockerKind,
    /// False once its task is done or its issue is closed.
    pub open: bool,
}

/// What a [`Blocker`] holds back.
#[apply(choice)]
pub enum BlockerKind {
    /// The work does not start.
    Start,
    /// The work goes ahead, and lands after it.
    Merge,
}

/// An item of the checklist that the agent keeps.
#[apply(small_record)]
pub struct Subtask {
    /// In the agent's words.
    #[new(into)]
    pub text: String,
    /// Whether the agent has ticked it off.
    pub done: bool,
}

/// What the engine saw when it ran one of the repository's checks.
#[apply(record)]
pub struct CheckResult {
    /// The check's name, as it is configured or implied.
    pub name: String,
    /// The shell's command line that ran.
    pub command: String,
    /// Whether it exited with 0 in time.
    pub passed: bool,
    /// Absent when the command was killed or could not start.
    pub exit_code: Option<i32>,
    /// Whether it was killed at its time limit.
    #[builder(default)]
    pub timed_out: bool,
    /// How long it ran, in milliseconds.
    #[builder(default)]
    pub duration_ms: u64,
    /// The end of what it printed.
    #[builder(default)]
    pub output: String,
    /// The tests that its output names as failed, up to 1,000.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_tests: Vec<String>,
    /// The line of its output which says that it ran no test, if it ran none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_nothing: Option<String>,
}

/// Why the worktree is the operator's for now, so that no agent starts in it.
#[apply(choice)]
pub enum Hold {
    /// It was dispatched manually, and waits for `resume`.
    AwaitingStart,
    /// A terminal is attached to its conversation.
    Attached,
}

/// Something that the task will try again by itself.
#[apply(small_record)]
pub struct Delay {
    /// What went wrong, in words for the operator.
    #[new(into)]
    pub reason: String,
    /// When it tries again.
    pub until: Timestamp,
}

/// A task's place in the queue for a slot, or its hold on one.
#[apply(record)]
#[builder(on(bool, default))]
pub struct SlotClaim {
    /// Counts this task's claims, so that a late grant for an earlier one is ignored.
    pub ticket: u64,
    /// Its place in the queue goes by this.
    pub since: Timestamp,
    /// Whether the slot has been granted.
    pub held: bool,
    /// Whether the slot is for work that has not begun, which `maxOpenPrs` can hold back.
    pub new_work: bool,
    /// Absent if what comes first needs no agent.
    pub demand: Option<Demand>,
    /// The runtime whose own `concurrency` the held slot counts against.
    pub runtime: Option<String>,
}
