//! What a task remembers beyond its public record. It is stored in the same commit.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use coli_protocol::{
    Conversation, ConversationId, Delay, Error, IssueKey, IssueState, MessageId, OperationId, QuestionId,
    SessionId, SessionKind, SplitItem,
};
use coli_providers::host::ProcessId;
use coli_runtimes::runner::Check;
use serde::{Deserialize, Serialize};

use crate::agents::Assignment;
use crate::issues::Background;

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
    pub checks: Vec<Check>,
    pub answers: Vec<Answer>,
    pub triage_conversation: Option<Conversation>,
    pub summary: Option<Summary>,
    pub last_words: String,
    /// A message asked for an agent while the task was busy.
    pub wake: bool,
    pub run: Option<Run>,
    pub terminal: Option<Terminal>,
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
    Agent,
    Committing,
    Checking {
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
    FixChecks,
    /// Put right what keeps the engine from committing.
    Unobstruct {
        reason: String,
    },
    /// Act on the messages and answers that came after it had finished.
    FollowUp,
}

/// The session that runs now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: SessionId,
    pub kind: SessionKind,
    /// Absent for checks.
    pub agent: Option<Assignment>,
    pub resume: Option<ConversationId>,
    /// The messages in its prompt.
    pub carries: Vec<MessageId>,
    /// The number of its last event that the task has applied.
    pub applied: u64,
    /// It has spent something that it has not reported.
    pub turn_open: bool,
    /// It has been told to stop, and how it ends decides nothing.
    pub stopping: bool,
    /// Answers that it has not confirmed.
    pub answers: Vec<(QuestionId, Vec<String>)>,
}

/// The operator's terminal, while it has the conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terminal {
    pub session: SessionId,
    pub client: ProcessId,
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

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Leftover {
    /// Its processes, its directory and its record.
    Session(SessionId),
    /// The untracked files that the checks left in this worktree.
    CheckOutput(PathBuf),
    /// Removed only if it holds no work.
    Workspace { repo: PathBuf, worktree: PathBuf, branch: String, start_point: String },
}

/// Marks the processes of the engine's own commit, as a session's id marks an agent's.
pub fn commit_marker(task: &IssueKey) -> SessionId {
    SessionId::new(format!("{task}.commit"))
}

/// Something to do outside, stored before it is done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    /// The id of the order that asked for it, if one did.
    pub id: OperationId,
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    MoveIssue(IssueState),
    FileSplit { items: Vec<SplitItem>, dispatch: bool },
    MarkReady(u64),
    Land(u64),
}

impl Action {
    pub fn lane(&self) -> Lane {
        match self {
            Self::MoveIssue(_) | Self::FileSplit { .. } => Lane::Tracker,
            Self::MarkReady(_) | Self::Land(_) => Lane::Forge,
        }
    }
}

/// Work that is done in order, and is delayed as one. A tracker that is down holds up no merge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    Step,
    Leftovers,
    Tracker,
    Forge,
}

/// A lane's failures in a row.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setback {
    pub failures: u32,
    /// Absent once it is time to try again.
    pub delay: Option<Delay>,
}

/// What has gone wrong since the operator last started the task.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Retries {
    pub deaths: u32,
    pub checks: u32,
    pub obstructions: u32,
    /// Models whose allowance is spent. `None` is the runtime's default one.
    pub spent_models: Vec<Option<String>>,
}

/// A recent order, kept so that a repeat of it does nothing and gets the same reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TakenOrder {
    pub id: OperationId,
    pub standing: Standing,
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

    pub fn is_delayed(&self, lane: Lane) -> bool {
        self.setbacks.get(&lane).is_some_and(|setback| setback.delay.is_some())
    }

    /// The session that runs and has not been told to stop.
    pub fn live_run(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| !run.stopping)
    }

    pub fn intent(&self, id: &OperationId) -> Option<&Intent> {
        self.outbox.iter().find(|intent| intent.id == *id)
    }
}
