//! What passes between a session and its agent, in words that belong to no runtime.

use coli_protocol::{
    ActivityKind, CheckResult, ContextFill, ConversationId, MessageId, MessageState, ModelUsage, Question,
    QuestionId, Sender, Timestamp, Tokens,
};
use serde::{Deserialize, Serialize};

/// Something that happened in a session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The conversation has begun, and can be resumed by this id.
    Conversation {
        id: ConversationId,
    },
    Activity {
        kind: ActivityKind,
        text: String,
    },
    /// The session's running count, for display and for budgets.
    Tokens {
        tokens: Tokens,
    },
    /// The session's running cost, likewise.
    Cost {
        micro_usd: u64,
    },
    Context {
        fill: ContextFill,
    },
    /// How much of one of the provider's quota windows is used.
    Quota {
        window: String,
        used_percent: u8,
        resets_at: Timestamp,
    },
    /// The operator has allowed every call of this kind. Later briefs of the task name it.
    KindAllowed {
        kind: String,
    },
    /// Some spend is in no `TurnEnded`: at least this much. The runner adds what the running figures show.
    Unreported {
        tokens: u64,
        micro_usd: u64,
    },
    /// Spend from here on is unreported until `TurnEnded`.
    TurnStarted,
    /// What was used since the last `TurnEnded`. The ledger adds it up.
    TurnEnded {
        usage: Vec<ModelUsage>,
    },
    /// The agent waits for an answer. Only one set is open at a time.
    Asked {
        id: QuestionId,
        permission: bool,
        questions: Vec<Question>,
    },
    /// The agent has been given the answer.
    Answered {
        id: QuestionId,
    },
    /// The agent no longer waits for the answer.
    Withdrawn {
        id: QuestionId,
    },
    Receipt {
        message: MessageId,
        state: MessageState,
    },
    /// The agent has called one of its brief's tools, and waits for [`Input::ToolResult`].
    ToolCalled {
        id: CallId,
        tool: String,
        input: serde_json::Value,
    },
    /// The runner adds this when it passes on the result.
    ToolAnswered {
        id: CallId,
        /// The result is the runner's own error, since no daemon came.
        #[serde(default)]
        is_abandoned: bool,
    },
    Checked {
        result: CheckResult,
    },
    /// Always the last event. The runner adds it, once the session's processes are gone.
    Ended {
        ending: Ending,
    },
    /// An event from a newer runner.
    #[serde(other)]
    Unknown,
}

/// Something for a running session. The runner passes on each only once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Input {
    /// An agent's `text` is quoted and attributed already.
    Message {
        id: MessageId,
        #[serde(default)]
        from: Sender,
        text: String,
    },
    /// A word from coli that matters only while the agent works. It gets receipts as a message does,
    /// and is not worth a turn of its own.
    Notice { id: MessageId, text: String },
    /// One answer for each question: an option's label, or free text.
    Answer { id: QuestionId, answers: Vec<String> },
    ToolResult {
        id: CallId,
        text: String,
        is_error: bool,
        /// What the result delivers. The runner gives the receipt.
        delivers: Option<MessageId>,
    },
    /// Interrupt the agent, leave its conversation resumable, and end with [`Ending::Stopped`].
    Stop,
    /// An input from a newer daemon.
    #[serde(other)]
    Unknown,
}

/// Tells one session's tool calls apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CallId(pub u64);

/// How a session ended, sorted by what the engine does next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The agent has said all that it had to say, or every check has run.
    Finished {
        last_words: String,
        output: Option<serde_json::Value>,
    },
    Stopped,
    /// Its process went away. The conversation is resumed, a few times.
    Died {
        reason: String,
    },
    /// The service is overloaded or out of reach. The conversation is resumed after a while.
    Overloaded {
        reason: String,
    },
    /// The model's allowance is spent. No task uses it until then, and the next model takes over.
    OutOfAllowance {
        reason: String,
        resets_at: Option<Timestamp>,
    },
    /// The runner's watchdog stopped it. It is nudged once.
    Stalled {
        reason: String,
    },
    /// The runner stopped it at its budget. The task asks whether to go on.
    OverBudget,
    /// The conversation to resume does not exist. A new one starts.
    ConversationLost,
    /// Nothing will work until the operator acts. The task parks.
    NeedsSetup {
        setup: Setup,
        reason: String,
    },
    /// Anything else. The task fails.
    Failed {
        reason: String,
    },
    /// An ending from a newer runner.
    #[serde(other)]
    Unknown,
}

/// What the operator has to put right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Setup {
    /// The agent's program cannot be started.
    Install,
    Login,
    /// The permission mode is not available to this account, gateway, model or user.
    PermissionMode,
    Model,
    /// The agent runs in a window, and tmux is not installed.
    Tmux,
}

impl Event {
    /// A line for the task's log. The runner cuts a long one short.
    pub fn activity(kind: ActivityKind, text: impl Into<String>) -> Self {
        Self::Activity { kind, text: text.into() }
    }
}

impl Ending {
    /// What went wrong, if it says.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Died { reason }
            | Self::Overloaded { reason }
            | Self::OutOfAllowance { reason, .. }
            | Self::Stalled { reason }
            | Self::NeedsSetup { reason, .. }
            | Self::Failed { reason } => Some(reason),
            _ => None,
        }
    }

    pub fn finished(last_words: impl Into<String>) -> Self {
        Self::Finished { last_words: last_words.into(), output: None }
    }
}
