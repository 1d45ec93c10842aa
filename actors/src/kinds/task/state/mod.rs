//! All that a task knows, grouped by how long each fact holds. Letting go of something is one `take`.
//!
//! Clients see the `Task` that `showing` makes of this.

mod landing;
mod leftover;
mod mending;
mod offer;
mod outbox;
mod proof;
mod run;
mod showing;
mod step;
mod workspace;

use std::path::PathBuf;

use coli_protocol::{
    Blocker, BlockerKind, CheckResult, Clash, Conversation, Integration, IssueKey, IssueLink, QuestionId,
    QuestionSet, Route, Scope, SessionId, SessionKind, SlotClaim, SplitItem, Subtask, Timestamp, Triage,
};
use serde::{Deserialize, Serialize};

pub use self::landing::{InQueue, Promotion};
pub use self::leftover::{Leftover, WorktreeRef};
pub use self::mending::{CommandTrouble, Mending, Phase};
pub use self::offer::{Offer, TakenIn, Upkeep};
pub use self::outbox::Action;
pub use self::proof::{Checked, Examination, Proof, RedBase, Round};
pub use self::run::{Handover, Run, Spending, Usage, hears_messages, is_work};
pub use self::step::{Rest, Stage, Step};
pub use self::workspace::{Footing, Obstacle, Restored, WorkplaceState, Workspace};
use crate::entity::agenda::Agenda;
use crate::session::Terminal;
use crate::settings::RepoChoice;
use crate::settings::recipe::Recipe;
use crate::world::issues::Background;
use crate::world::mail::task::Revert;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    // These last as long as the task.
    pub issue: KnownIssue,
    pub repo: RepoChoice,
    pub recipe: Recipe,
    pub options: Options,
    pub port: Option<u16>,
    pub memory: Memory,
    pub spending: Spending,
    /// What the change touches, which tells the pull requests that overlap.
    pub files: Vec<String>,
    pub clashes: Vec<Clash>,
    /// Pull requests that the operator has let go of.
    pub disowned: Vec<u64>,
    /// Results of checks from before this do not count, since the operator has asked for a fresh run.
    pub fresh_since: Timestamp,
    pub counters: Counters,
    pub agenda: Agenda<Action, Leftover>,
    /// The task is removed as soon as it has nothing left to do.
    pub is_forgotten: bool,

    // Each of these is let go of as a whole.
    pub work: Work,
    pub workspace: Workspace,
    pub workplace: Option<WorkplaceState>,
    pub checked: Checked,
    pub offer: Option<Offer>,
    pub coordinator: Coordinator,
    pub attempt: Attempt,
    pub retries: Retries,
    /// Present from when the repository's commands fail until they may be tried again.
    pub mending: Option<Mending>,

    // These say what goes on now.
    step: Step,
    pub stage: Stage,
    pub question: Option<QuestionSet>,
    pub slot: Option<SlotClaim>,
    /// The task was dispatched manually, and no agent starts until the operator resumes it.
    pub is_manual: bool,
    pub run: Option<Run>,
    pub terminal: Option<Terminal>,
    /// Present while the task has a checkout beside its worktree.
    pub examination: Option<Examination>,
    /// The commit whose prepared base the task sees to, beside its own work.
    pub base_to_prepare: Option<String>,
    /// What its landing queue last said, unless that was to land it or to let it go.
    pub in_queue: Option<InQueue>,
}

/// The task's issue, as the tracker last showed it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KnownIssue {
    pub title: String,
    pub url: Option<String>,
    pub parent: Option<IssueKey>,
    pub project: Option<String>,
    pub blockers: Vec<Blocker>,
    pub sub_issues: Vec<IssueLink>,
    /// The branch name that the tracker suggests.
    pub branch_name: Option<String>,
    pub background: Background,
    /// The engine has closed the issue, on finishing the task.
    pub is_closed: bool,
    pub is_missing: bool,
}

/// What the operator or a plan has chosen for this task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub model: Option<String>,
    pub instructions: Option<String>,
    pub scope: Scope,
    pub auto_rebase: Option<bool>,
    pub auto_dispatch_subs: Option<bool>,
    pub stacks: bool,
}

/// What one session leaves for those that follow it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub triage: Option<Triage>,
    pub subtasks: Vec<Subtask>,
    pub answers: Vec<AnsweredQuestion>,
    pub last_words: String,
    /// Why the last agent was stopped as stalled.
    pub nudge: Option<String>,
    /// The kinds of tool call that the operator has allowed for good.
    pub allowed_kinds: Vec<String>,
    pub route: Option<Box<Route>>,
    /// The last session from before the operator changed the model. The conversation moves with that change.
    pub model_changed_after: Option<u64>,
    pub red_base: Option<RedBase>,
    /// The agent's ignored files that are the likely cause of a failed check.
    pub suspects: Vec<String>,
}

/// One go at the issue, which lasts until the task starts over.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub errand: Errand,
    pub summary: Option<Summary>,
    pub integration: Option<Box<Integration>>,
    /// The sources of the integration have yet to be merged.
    pub is_merge_due: bool,
    pub revert: Option<Box<Revert>>,
}

impl Work {
    /// Whether it needs an agent only where git meets conflicts.
    pub fn is_made_by_git(&self) -> bool {
        self.integration.is_some() || self.revert.is_some()
    }
}

/// What lasts from the queue until the task is stopped or comes to rest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    /// Why the task takes no slot, though it is queued.
    pub wait: Option<Wait>,
    /// Where the task stands in the queue, when it went back there only for want of a model.
    pub requeued: Option<Requeued>,
    /// The work is about to move to another runtime.
    pub handover: Option<Handover>,
    /// A message asked for an agent while the task was busy.
    pub wake: bool,
    pub proof: Proof,
}

/// What the next work session is for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Errand {
    #[default]
    Implement,
    /// Merge the sources of the integration that git could not.
    Integrate,
    FixChecks,
    /// Meet the acceptance criteria that a model found unmet.
    MeetCriteria,
    /// Put right what keeps the engine from committing.
    Unobstruct {
        reason: String,
    },
    FixCi,
    /// Mend what failed when the change was merged onto its base.
    FixMerge {
        failures: Vec<CheckResult>,
    },
    Review,
    /// Act on the messages and answers that came after the agent had finished.
    FollowUp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub cause: WaitCause,
    pub words: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitCause {
    Disk,
    Secret,
    /// Another task asks about the repository's commands.
    Commands,
    /// The drafts that it is to be built on conflict.
    Supports,
}

/// The agent that manages a tracking task's sub-issues. This lasts for as long as the task is tracking.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coordinator {
    /// From when the agent is asked for until it has finished, however many sessions that takes.
    pub is_wanted: bool,
    /// The empty directory that the agent runs in.
    pub dir: Option<PathBuf>,
    pub conversation: Option<Conversation>,
    pub proposed_split: Vec<SplitItem>,
    /// Why the agent last gave up.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requeued {
    pub since: Timestamp,
    pub is_for_judge: bool,
}

/// One question, and what the operator answered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AnsweredQuestion {
    pub set: QuestionId,
    pub question: String,
    pub answer: String,
    pub permission: bool,
    /// No agent is known to have had the answer.
    pub fresh: bool,
}

/// How an agent describes its change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub title: String,
    pub body: String,
}

/// What has gone wrong since the operator last started the task.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Retries {
    pub deaths: u32,
    pub checks: u32,
    pub obstructions: u32,
    pub verdicts: u32,
    pub stalls: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    pub sessions: u64,
    pub tickets: u64,
    /// Numbers the task's own questions and intents.
    pub ids: u64,
}

/// Marks the processes of the engine's own git in a worktree, as a session's id marks an agent's.
pub fn commit_marker(task: &IssueKey) -> SessionId {
    SessionId::new(format!("{task}.commit"))
}

impl KnownIssue {
    pub fn open_blockers(&self, kind: BlockerKind) -> impl Iterator<Item = &IssueKey> {
        self.blockers.iter().filter(move |it| it.open && it.kind == kind).map(|it| &it.key)
    }
}

impl State {
    pub fn new(repo: RepoChoice) -> Self {
        Self { repo, ..Self::default() }
    }

    /// Whether nothing that the task started can be touching its worktree.
    pub fn is_quiet(&self) -> bool {
        self.run.is_none() && self.agenda.leftovers.is_empty()
    }

    /// Whether the task has something to do where its worktree is.
    pub fn needs_its_site(&self) -> bool {
        self.is_under_way()
            || self.run.as_ref().is_some_and(|run| run.kind != SessionKind::Coordinator)
            || self.agenda.leftovers.iter().any(Leftover::needs_the_worktree)
            || self.terminal.is_some()
            || self.in_queue.as_ref().is_some_and(|it| it.hosts_checks)
            || self.workplace.as_ref().is_some_and(|workplace| !workplace.visitors.is_empty())
            || self.attempt.wait.as_ref().is_some_and(|wait| wait.cause == WaitCause::Disk)
    }

    /// The session that runs and has not been told to stop. A compaction is beside the task's work.
    pub fn live_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.is_live())
    }

    /// What the agent says of its work: the body of its summary, or else its last words.
    pub fn account(&self) -> &str {
        let body = self.work.summary.as_ref().map_or("", |summary| summary.body.trim());
        if body.is_empty() { self.memory.last_words.trim() } else { body }
    }

    pub fn has_split_to_file(&self) -> bool {
        self.agenda.outbox.iter().any(|intent| matches!(intent.action, Action::FileSplit { .. }))
    }
}
