//! What a task still has to do outside, and the lanes in which its work waits out an outage.

use coli_protocol::{Delay, DraftReply, IssueState, OperationId, SplitItem};
use serde::{Deserialize, Serialize};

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
    FileSplit {
        items: Vec<SplitItem>,
        dispatch: bool,
        /// They are a coordinator's, so the task does not depend on them.
        #[serde(default)]
        is_addition: bool,
    },
    Assign,
    LinkPr {
        url: String,
        title: String,
    },
    Comment(String),
    /// Tell the sources of its integration that they have landed.
    SettleSources,
    MarkReady(u64),
    Land {
        number: u64,
        head: String,
    },
    PostReplies {
        number: u64,
        replies: Vec<DraftReply>,
    },
}

impl Action {
    pub fn lane(&self) -> Lane {
        match self {
            Self::MoveIssue(_)
            | Self::FileSplit { .. }
            | Self::Assign
            | Self::LinkPr { .. }
            | Self::Comment(_) => Lane::Tracker,
            Self::SettleSources | Self::MarkReady(_) | Self::Land { .. } | Self::PostReplies { .. } => {
                Lane::Forge
            }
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
    Host,
}

/// A lane's failures in a row.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setback {
    pub failures: u32,
    /// Absent once it is time to try again.
    pub delay: Option<Delay>,
}
