//! What is stored of a plan beside its public record.

use std::collections::BTreeSet;

use coli_protocol::{Approval, Error, IssueKey, IssueLink, Milestone, OperationId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::owner::sessions::Sessions;
use crate::owner::turn::Turn;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The tracker's copy that the draft was cut from. Noticing an edit does not move it.
    pub base: Digest,
    /// The prose as it was then. A tracker may rewrite the Markdown that it is given, so the two can differ.
    pub shared_prose: Digest,
    /// An outside edit that has been seen once. Somebody may still be typing.
    pub glimpsed: Option<Digest>,
    /// When an outside edit was noticed, until the project's channel has been told.
    pub unposted_edit: Option<Timestamp>,
    pub approved_prose: String,
    /// Issues that an approval has dropped or given other terms, until their tasks have been told.
    pub revised: BTreeSet<IssueKey>,
    /// No project had this name when the plan set out to make its own. So one that has it now is the plan's.
    pub free_name: Option<String>,
    /// Nothing is said if the planner is only briefed, so that a terminal has a conversation to open.
    pub turn: Option<Turn<Option<String>>>,
    /// The project's issues, for the planner's prompt.
    pub existing: Vec<IssueLink>,
    pub sessions: Sessions,
    pub may_have_worktree: bool,
    pub intent: Option<Intent>,
    /// Counts the attempts at every intent.
    pub attempts: u64,
    /// The latest orders, by which a repeat is known.
    pub orders: Vec<OperationId>,
    /// Orders that were taken, and have then failed.
    pub refusal: Option<(Vec<OperationId>, Error)>,
    pub is_forgotten: bool,
}

/// What is to be written to the tracker, stored before the tracker hears of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    /// Names all that it makes.
    pub id: OperationId,
    /// Those that wait for it.
    pub orders: Vec<OperationId>,
    pub step: Step,
    pub dispatches: bool,
    pub failures: u32,
    pub not_before: Timestamp,
    /// The outage that it waits out.
    pub held_up_by: Option<Error>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Step {
    Publish,
    File { approval: Approval, milestones: Vec<Milestone> },
    Revise,
    Dispatch,
}
