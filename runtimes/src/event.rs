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
#[allow(missing_docs)]
pub enum Event {
    /// The conversation has begun, and can be resumed by this id.
    Conversation { id: ConversationId },
    /// A line for the task's log.
    Activity {
        kind: ActivityKind,
        /// The runner cuts a long one short.
        text: String,
    },
    /// The session's running count, for display and for budgets.
    Tokens {
        /// The total so far, and no increment.
        tokens: Tokens,
    },
    /// The session's running cost, likewise.
    Cost {
        /// The total so far, in millionths of a US dollar.
        micro_usd: u64,
    },
    /// How full the conversation's context window is.
    Context {
        /// By the runtime's latest report.
        fill: ContextFill,
    },
    /// How much of one of the provider's quota windows is used.
    Quota {
        /// Such as `5h` or `7d`.
        window: String,
        /// From 0 to 100.
        used_percent: u8,
        /// From then on the figure says nothing.
        resets_at: Timestamp,
    },
    /// The operator has allowed every call of this kind. Later briefs of the task name it.
    KindAllowed {
        /// In the runtime's own words, as [`Brief::allowed_kinds`](crate::Brief::allowed_kinds) has them.
        kind: String,
    },
    /// Some spend is in no `TurnEnded`: at least this much. The runner adds what the running figures show.
    Unreported {
        /// Without cache reads. 0 if it is not known.
        tokens: u64,
        /// In millionths of a US dollar. 0 if it is not known.
        micro_usd: u64,
    },
    /// Spend from here on is unreported until `TurnEnded`.
    TurnStarted,
    /// What was used since the last `TurnEnded`. The ledger adds it up.
    TurnEnded {
        /// Each model's share.
        usage: Vec<ModelUsage>,
    },
    /// The agent waits for an answer. Only one set is open at a time.
    Asked {
        /// What [`Input::Answer`] has to name.
        id: QuestionId,
        /// Whether it asks for leave to use a tool, and not for a decision.
        permission: bool,
        /// They are answered together, in this order.
        questions: Vec<Question>,
    },
    /// The agent has been given the answer.
    Answered { id: QuestionId },
    /// The agent no longer waits for the answer.
    Withdrawn { id: QuestionId },
    /// A message or a notice has got further.
    Receipt { message: MessageId, state: MessageState },
    /// The agent has called one of its brief's tools, and waits for [`Input::ToolResult`].
    ToolCalled {
        /// What the result has to name.
        id: CallId,
        /// The tool's name in the brief.
        tool: String,
        /// The arguments as the agent gave them, which may not fit the tool's schema.
        input: serde_json::Value,
    },
    /// The runner adds this when it passes on the result.
    ToolAnswered {
        id: CallId,
        /// The result is the runner's own error, since no daemon came.
        #[serde(default)]
        is_abandoned: bool,
    },
    /// One of the repository's commands has ended.
    Checked { result: CheckResult },
    /// Always the last event. The runner adds it, once the session's processes are gone.
    Ended { ending: Ending },
    /// An event from a newer runner.
    #[serde(other)]
    Unknown,
}

/// Something for a running session. The runner passes on each only once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Input {
    /// An agent's `text` is quoted and attributed already.
    Message {
        /// Names it in the runtime's receipts.
        id: MessageId,
        #[serde(default)]
        from: Sender,
        text: String,
    },
    /// A word from coli that matters only while the agent works. It gets receipts as a message does,
    /// and is not worth a turn of its own.
    Notice {
        /// Names it in the runtime's receipts.
        id: MessageId,
        text: String,
    },
    /// One answer for each question, in their order: an option's label, or free text.
    Answer { id: QuestionId, answers: Vec<String> },
    /// The engine's answer to an [`Event::ToolCalled`].
    ToolResult {
        id: CallId,
        /// What the agent is given: the result, or why there is none.
        text: String,
        /// Whether the call was refused or failed.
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

/// How a session ended, sorted by what the engine does next. A `reason` is in words for the operator.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Ending {
    /// The agent has said all that it had to say, or every check has run.
    Finished {
        /// The agent's final message. It may be empty.
        last_words: String,
        /// Its result for the brief's `output_schema`, if it gave one.
        output: Option<serde_json::Value>,
    },
    /// It obeyed [`Input::Stop`].
    Stopped,
    /// Its process went away. The conversation is resumed, a few times.
    Died { reason: String },
    /// The service is overloaded or out of reach. The conversation is resumed after a while.
    Overloaded { reason: String },
    /// The model's allowance is spent. No task uses it until then, and the next model takes over.
    OutOfAllowance {
        reason: String,
        /// When the provider says that the allowance comes back, if it says.
        resets_at: Option<Timestamp>,
    },
    /// The runner's watchdog stopped it. It is nudged once.
    Stalled { reason: String },
    /// The runner stopped it at its budget. The task asks whether to go on.
    OverBudget,
    /// The conversation to resume does not exist. A new one starts.
    ConversationLost,
    /// Nothing will work until the operator acts. The task parks.
    NeedsSetup { setup: Setup, reason: String },
    /// Anything else. The task fails.
    Failed { reason: String },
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
    /// The agent has no login that works.
    Login,
    /// The permission mode is not available to this account, gateway, model or user.
    PermissionMode,
    /// The model does not exist, or cannot be chosen.
    Model,
    /// The agent runs in a window, and tmux is not installed.
    Tmux,
    /// A reboot has lost a secret of the repository's environment.
    Secret,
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

    /// [`Finished`](Self::Finished), with no structured result.
    pub fn finished(last_words: impl Into<String>) -> Self {
        Self::Finished { last_words: last_words.into(), output: None }
    }
}
