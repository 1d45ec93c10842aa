//! What a task remembers of keeping its pull request in shape.

use std::collections::BTreeSet;

use coli_protocol::IssueKey;
use coli_providers::forge::{Feedback, JobLog};
use serde::{Deserialize, Serialize};

/// The maintenance of the open pull request.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Upkeep {
    /// Rounds since the operator last gave the task an order.
    pub rounds: u32,
    /// The operator has taken it over.
    pub is_off: bool,
    /// An agent has had its attempt at this red CI. Green gives another.
    pub ci_tried: bool,
    pub conflict_tried: bool,
    pub restack_tried: bool,
    /// The comments that the last round was started for, whether or not it got as far as its agent.
    pub tried_feedback: Vec<String>,
    pub rebase_turn: Option<RebaseTurn>,
    /// The comments that an agent has dealt with.
    pub seen_feedback: BTreeSet<String>,
    /// Whether the present round has changed anything yet. Until then, uncommitted work is the operator's.
    pub has_begun: bool,
    pub failed_jobs: Vec<JobLog>,
    pub feedback: Vec<Feedback>,
    /// Why the last round failed.
    pub failure: Option<String>,
}

/// Where a pull request that conflicts stands among those that it overlaps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RebaseTurn {
    Now,
    After(IssueKey),
}

/// What git could not do without conflicts, and an agent has to do before anything else.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Obstacle {
    /// Merge what somebody else pushed to the branch.
    TakeIn {
        tip: String,
    },
    Rebase {
        onto: String,
        from: Option<String>,
    },
    /// Merge the base, since a rebase would lose what was changed in the branch's own merges.
    MergeBase {
        onto: String,
    },
}

impl Obstacle {
    /// The commit that the branch contains once this is overcome.
    pub fn commit(&self) -> &str {
        let (Self::TakeIn { tip: commit }
        | Self::Rebase { onto: commit, .. }
        | Self::MergeBase { onto: commit }) = self;
        commit
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TakenIn {
    pub after: Option<String>,
    pub tip: String,
}
