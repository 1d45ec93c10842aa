//! What a task remembers beyond its public record. It is stored in the same commit.

mod leftover;
mod mending;
mod outbox;
mod proof;
mod run;
mod upkeep;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use coli_protocol::{
    Conversation, Error, IssueKey, OperationId, QuestionId, SessionId, SessionKind, Timestamp,
};
use coli_providers::host::ProcessId;
use coli_runtimes::runner::Check;
use serde::{Deserialize, Serialize};

pub use self::leftover::{Leftover, Place};
pub use self::mending::{Mending, Phase, Trouble};
pub use self::outbox::{Action, Intent, Lane, Setback};
pub use self::proof::{Examination, Proof, RedBase, Round};
pub use self::run::{Handover, Run, Usage, hears_messages, is_work};
pub use self::upkeep::{Obstacle, RebaseTurn, TakenIn, Upkeep};
use crate::issues::Background;
use crate::recipe::Recipe;
use crate::session::Terminal;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    pub step: Step,
    pub stage: Stage,
    pub errand: Errand,
    pub background: Background,
    /// The branch name that the tracker suggests.
    pub branch_name: Option<String>,
    pub start_point: Option<String>,
    /// The commit after which the work is the task's own, while that is not where it left its base:
    /// it is stacked, or what came before was squashed.
    pub fork_point: Option<String>,
    pub wants_rebase: bool,
    /// The sources of its integration have yet to be merged.
    pub is_merge_due: bool,
    pub obstacle: Option<Obstacle>,
    /// The tip of the branch on the forge, as last pushed or taken in. It is the lease of the next push.
    pub remote_tip: Option<String>,
    /// The commits of somebody else's that were last taken in, which no push may lose.
    pub taken_in: Option<TakenIn>,
    /// The worktree holds an attempt that the pull request has replaced.
    pub is_superseded: bool,
    /// The branch's name on the forge, where its own belongs to a pull request that was let go of.
    pub remote_name: Option<String>,
    /// The title and the body that coli gave the pull request, if it opened it.
    pub last_written: Option<(String, String)>,
    /// Pull requests that the operator has let go of.
    pub disowned: Vec<u64>,
    /// What the change touches, which tells the pull requests that overlap.
    pub files: Vec<String>,
    pub upkeep: Upkeep,
    pub issue_missing: bool,
    pub recipe: Recipe,
    pub readiness: Readiness,
    /// Why it takes no slot, though it is queued.
    pub wait: Option<Wait>,
    /// The commit whose prepared base it sees to, beside its own work.
    pub base_to_prepare: Option<String>,
    /// Present from when its repository's commands fail until they may be tried again.
    pub mending: Option<Mending>,
    /// The worktree is not as the agent left it, and the agent has yet to hear so.
    pub restored: Option<Restored>,
    pub proof: Proof,
    /// Present while it has a checkout beside its worktree.
    pub examination: Option<Examination>,
    /// Results of checks from before this do not count, since the operator has asked for a fresh run.
    pub fresh_since: Timestamp,
    pub red_base: Option<RedBase>,
    /// The agent's ignored files that are the likely cause of a failed check.
    pub suspects: Vec<String>,
    pub answers: Vec<Answer>,
    pub triage_conversation: Option<Conversation>,
    pub coordinator: Coordinator,
    pub summary: Option<Summary>,
    pub last_words: String,
    /// A message asked for an agent while the task was busy.
    pub wake: bool,
    pub run: Option<Run>,
    /// Where it stands in the queue, when it went back there only for want of a model.
    pub requeued: Option<Requeued>,
    /// The last session from before the operator changed its model. The conversation moves with that.
    pub model_changed_after: Option<u64>,
    /// The work is about to move to another runtime.
    pub handover: Option<Handover>,
    /// Why its last agent was stopped as stalled, which the next has to hear.
    pub nudge: Option<String>,
    /// The highest of `contextBands` that its conversation was past at the last reading.
    pub context_band: Option<u8>,
    /// The kinds of tool call that the operator has allowed for good.
    pub allowed_kinds: Vec<String>,
    /// What its sessions used beyond the ledger.
    pub unreported: Usage,
    /// What it had used when the operator last gave it a new budget.
    pub budget_start: Usage,
    pub terminal: Option<Terminal>,
    /// The operator's processes that are in its workplace, such as a shell.
    pub visitors: Vec<ProcessId>,
    /// Something may be running in its workplace, and so it may have a pod. Otherwise its last checkpoint has it all.
    pub is_stationed: bool,
    /// Nothing starts in the worktree until these are cleared away.
    pub leftovers: VecDeque<Leftover>,
    pub outbox: Vec<Intent>,
    pub setbacks: BTreeMap<Lane, Setback>,
    pub retries: Retries,
    pub orders: VecDeque<TakenOrder>,
    /// The task is removed as soon as it has nothing left to do.
    pub forgotten: bool,
    pub counters: Counters,
}

/// What the task is doing now.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Nothing. The status says why.
    #[default]
    Idle,
    Queued,
    Preparing,
    /// Bringing the worktree up to date with its branch on the forge, and with its base.
    Syncing,
    /// Merging the sources of its integration.
    Combining,
    /// Copying dependencies from a prepared base.
    Seeding,
    SettingUp,
    /// Finding out whether another task asks about the repository's commands already.
    Claiming,
    /// Making the checkout in which an agent works the commands out.
    Scouting,
    Discovering,
    Agent,
    Committing,
    /// Running the checks on one of the trees that tell of the commit `head`.
    Examining {
        head: String,
        round: Round,
    },
    Verifying {
        head: String,
    },
    Publishing {
        head: String,
    },
}

/// Where the task picks up when it next gets a slot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Triage,
    Work,
    /// The agent has finished: commit, check and publish.
    Deliver,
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
    Review,
    /// Act on the messages and answers that came after it had finished.
    FollowUp,
}

/// How far the worktree has been set up.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Readiness {
    /// Tells one making of the worktree from the next.
    pub cut: Option<String>,
    pub setup: Option<Check>,
    /// The command that has succeeded in this cut.
    pub done: Option<String>,
    /// It is new, and no copy from a prepared base has been tried.
    pub is_seed_due: bool,
    /// What a copy from a prepared base has left of the setup to run.
    pub rest_of_setup: Option<Check>,
    /// Its `post-checkout` hook waits for the setup.
    pub is_hook_due: bool,
    /// Names the files of Git LFS that it has only as pointers.
    pub pointers: Option<String>,
}

impl Readiness {
    pub fn is_setup_due(&self) -> bool {
        self.setup.as_ref().is_some_and(|setup| self.done.as_ref() != Some(&setup.command))
    }

    /// Whether `setup` has succeeded in this cut.
    pub fn has_run(&self, setup: &Check, cut: &str) -> bool {
        self.cut.as_deref() == Some(cut) && self.done.as_ref() == Some(&setup.command)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restored {
    Rewound,
    Remade,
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
}

/// The agent that manages a tracking task's sub-issues.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coordinator {
    /// From when it is asked for until it has finished, however many sessions that takes.
    pub is_wanted: bool,
    /// Where it runs. It holds nothing.
    pub dir: Option<PathBuf>,
    pub conversation: Option<Conversation>,
    /// Why it last gave up.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requeued {
    pub since: Timestamp,
    pub is_for_judge: bool,
}

/// What the operator answered to one question.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub set: QuestionId,
    pub question: String,
    pub answer: String,
    pub permission: bool,
    /// No agent is known to have had it.
    pub fresh: bool,
}

/// How an agent describes its change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub title: String,
    pub body: String,
}

/// Marks the processes of the engine's own git in a worktree, as a session's id marks an agent's.
pub fn commit_marker(task: &IssueKey) -> SessionId {
    SessionId::new(format!("{task}.commit"))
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

/// A recent order, kept so that a repeat of it does nothing and gets the same reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TakenOrder {
    pub id: OperationId,
    pub standing: Standing,
    /// The outage that it waits out. This is its reply until it is over.
    pub held_up_by: Option<Error>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Done,
    Failed(Error),
    /// Done once no process of the task's is left.
    AwaitsQuiet,
    /// Done with its intent.
    AwaitsIntent,
    AwaitsRemoval,
    AwaitsCompaction,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    pub sessions: u64,
    pub tickets: u64,
    /// Numbers the task's own questions and intents.
    pub ids: u64,
}

impl Notes {
    /// Whether nothing that the task started can be touching its worktree.
    pub fn is_quiet(&self) -> bool {
        self.run.is_none() && self.leftovers.is_empty()
    }

    /// Whether it has something to do where its worktree is.
    pub fn needs_its_site(&self) -> bool {
        let is_there = |leftover: &Leftover| {
            !matches!(
                leftover,
                Leftover::Session(_)
                    | Leftover::Checks(_)
                    | Leftover::Bases
                    | Leftover::Checkpoints(_)
                    | Leftover::Move { .. }
            )
        };
        !matches!(self.step, Step::Idle | Step::Queued)
            || self.run.as_ref().is_some_and(|run| run.kind != SessionKind::Coordinator)
            || self.leftovers.iter().any(is_there)
            || self.terminal.is_some()
            || !self.visitors.is_empty()
            || self.wait.as_ref().is_some_and(|wait| wait.cause == WaitCause::Disk)
    }

    /// Whether the other tasks whose commands fail leave the asking to this one.
    pub fn is_asker(&self) -> bool {
        self.mending.is_some()
    }

    pub fn is_delayed(&self, lane: Lane) -> bool {
        self.setbacks.get(&lane).is_some_and(|setback| setback.delay.is_some())
    }

    /// The session that runs and has not been told to stop. A compaction is beside the task's work.
    pub fn live_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.is_live())
    }

    pub fn has_split_to_file(&self) -> bool {
        self.outbox.iter().any(|intent| matches!(intent.action, Action::FileSplit { .. }))
    }

    pub fn intent(&self, id: &OperationId) -> Option<&Intent> {
        self.outbox.iter().find(|intent| intent.id == *id)
    }
}
