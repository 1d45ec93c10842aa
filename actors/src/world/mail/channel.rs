//! What a channel can be told.

use std::convert::Infallible;

use coli_protocol::{ChannelName, MessageId, Sender};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Addressee;

impl Addressee for ChannelName {
    type Order = Say;
    type News = News;
    type Query = Infallible;
}

pub struct Say {
    pub from: Sender,
    pub text: String,
}

pub enum News {
    Delivered {
        reader: Sender,
        mark: Mark,
    },
    /// Its members are gone, and this was its last post.
    Expired {
        last_number: u64,
    },
}

/// The posts that something handed to an agent holds. It travels as that thing's id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub channel: ChannelName,
    pub first: u64,
    pub last: u64,
    /// Otherwise one post was pushed, and those before it are still unread.
    pub moves_cursor: bool,
}

impl Mark {
    pub fn id(&self) -> MessageId {
        MessageId::new(json!(self).to_string())
    }

    pub fn of(id: &MessageId) -> Option<Self> {
        serde_json::from_str(id.as_str()).ok()
    }
}
