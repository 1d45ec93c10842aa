//! Messages to an agent, and how far each has got.

use std::str::FromStr;
use std::sync::Arc;

use crate::{InvalidKey, IssueKey, MessageId, Timestamp};

/// How many of its latest messages a [`Task`](crate::Task) keeps, delivered or not.
pub const RECENT_MESSAGES: usize = 20;

/// Something said to a task's agent.
#[apply(record)]
pub struct Message {
    /// Names it in the runtime's receipts.
    pub id: MessageId,
    /// Who wrote it.
    pub from: Sender,
    /// What the agent is told.
    #[builder(into)]
    pub text: Arc<str>,
    /// How far it has got.
    #[builder(default)]
    pub state: MessageState,
    /// When it was sent.
    pub at: Timestamp,
}

/// Some of a task's messages.
#[apply(record)]
pub struct MessagePage {
    /// Oldest first. Give the last one's `id` as `after`, for those that follow.
    pub messages: Vec<Message>,
    /// Whether messages follow the last one here.
    pub more: bool,
}

/// Whom a message is for: a task's key, or `@all`.
#[apply(json_type)]
#[derive(bincode::Encode, bincode::Decode, strum::Display)]
#[serde(try_from = "String", into = "String")]
pub enum Recipient {
    /// The agent of one task.
    #[strum(transparent)]
    Task(IssueKey),
    /// Every task that is [in flight](crate::Status::is_in_flight). It wakes none.
    #[strum(to_string = "@all")]
    All,
}

as_text!(Recipient);

impl FromStr for Recipient {
    type Err = InvalidKey;

    fn from_str(text: &str) -> Result<Self, InvalidKey> {
        if text.eq_ignore_ascii_case("@all") { Ok(Self::All) } else { text.parse().map(Self::Task) }
    }
}

/// Who wrote a [`Message`] or a [`Post`](crate::Post). In JSON: `operator`, `coli`, `plan` or a task's key.
#[apply(json_type)]
#[derive(Default, bincode::Encode, bincode::Decode, strum::Display)]
#[serde(try_from = "String", into = "String")]
#[strum(serialize_all = "snake_case")]
pub enum Sender {
    /// The person who runs coli.
    #[default]
    Operator,
    /// The engine itself.
    Coli,
    /// A project's planner.
    Plan,
    /// The agent of a task, which for a tracking one is its coordinator.
    #[strum(transparent)]
    Task(IssueKey),
}

impl Sender {
    /// Whether its words are a model's.
    pub fn is_agent(&self) -> bool {
        matches!(self, Self::Plan | Self::Task(_))
    }
}

as_text!(Sender);

impl FromStr for Sender {
    type Err = InvalidKey;

    fn from_str(text: &str) -> Result<Self, InvalidKey> {
        let named = [Self::Operator, Self::Coli, Self::Plan].into_iter().find(|it| it.to_string() == text);
        named.map_or_else(|| text.parse().map(Self::Task), Ok)
    }
}

/// How far a [`Message`] has got.
#[apply(keyword)]
#[derive(Default)]
pub enum MessageState {
    /// Stored, and waiting for an agent.
    #[default]
    Queued,
    /// A running agent has it. If that agent dies first, it is queued again.
    Accepted,
    /// The runtime's own receipt says that the model read it.
    Delivered,
    /// It was handed over, and the runtime cannot say whether the model read it.
    Unverified,
}
