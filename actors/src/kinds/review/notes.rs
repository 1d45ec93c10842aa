//! What is stored of a review beside its public record.

use std::path::PathBuf;

use coli_protocol::{Finding, LineQuestion, ReviewPayload};
use serde::{Deserialize, Serialize};

use crate::entity::agenda::{Agenda, Intent, Lane, Outward};
use crate::entity::chat::{Turn, TurnResult};
use crate::entity::sessions::Sessions;
use crate::support::digest::Digest;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The root of the operator's clone.
    pub repo: PathBuf,
    /// Where the reviewed commit left its base.
    pub fork_point: String,
    /// The pull request's description, or the task's issue.
    pub description: String,
    /// The operator's findings from before a turn, until they are known to have outlived it.
    pub operators: Vec<Finding>,
    pub turn: Option<Turn<Request>>,
    /// What the turn has ended with, until the file has been read too.
    pub result: Option<TurnResult>,
    pub sessions: Sessions,
    /// The record's document is newer than the file.
    pub is_unwritten: bool,
    pub may_have_worktree: bool,
    pub agenda: Agenda<Post>,
    /// Posts that were given up with no word on whether they had arrived.
    pub unsettled: Vec<Intent<Post>>,
    /// The document and the commit as they last went out.
    pub posted_state: Option<Digest>,
    pub last_payload: Option<ReviewPayload>,
    pub is_over: bool,
    pub is_forgotten: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    Round,
    /// A round, after the forge has refused the last one's anchors.
    Reanchor,
    Chat {
        text: String,
    },
    Ask(LineQuestion),
}

impl Request {
    pub fn is_round(&self) -> bool {
        matches!(self, Self::Round | Self::Reanchor)
    }
}

/// What is to be posted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Post {
    pub payload: ReviewPayload,
    pub findings: Vec<Finding>,
    pub discard_unsent: Option<u64>,
}

impl Outward for Post {
    fn lane(&self) -> Lane {
        Lane::Forge
    }
}
