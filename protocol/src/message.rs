//! Messages to an agent, and how far each has got.

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

use crate::{MessageId, Timestamp};

/// Something said to a task's agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Message {
    pub id: MessageId,
    pub from: Sender,
    pub text: String,
    #[builder(default)]
    pub state: MessageState,
    pub at: Timestamp,
}

/// Who wrote a [`Message`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Sender {
    Operator,
}

/// How far a [`Message`] has got.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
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
