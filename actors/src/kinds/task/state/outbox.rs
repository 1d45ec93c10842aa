//! What a task writes to its tracker and its forge.

use coli_protocol::{DraftReply, IssueState, SplitItem};
use serde::{Deserialize, Serialize};

use crate::entity::agenda::{Lane, Outward};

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
    Discard {
        number: u64,
        reason: Option<String>,
    },
    MarkDraft(u64),
    /// Join its landing queue. Only a store of format 1 has one.
    Land {
        number: u64,
        head: String,
    },
    PostReplies {
        number: u64,
        replies: Vec<DraftReply>,
    },
}

impl Outward for Action {
    fn lane(&self) -> Lane {
        match self {
            Self::MoveIssue(_)
            | Self::FileSplit { .. }
            | Self::Assign
            | Self::LinkPr { .. }
            | Self::Comment(_) => Lane::Tracker,
            Self::SettleSources
            | Self::MarkReady(_)
            | Self::MarkDraft(_)
            | Self::Discard { .. }
            | Self::Land { .. }
            | Self::PostReplies { .. } => Lane::Forge,
        }
    }
}
