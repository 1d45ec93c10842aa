//! What is stored of a plan beside its public record.

use std::collections::BTreeSet;

use coli_protocol::{Approval, IssueKey, IssueLink, Milestone, Timestamp};
use serde::{Deserialize, Serialize};

use crate::entity::agenda::{Agenda, Lane, Outward};
use crate::entity::chat::Turn;
use crate::entity::sessions::Sessions;
use crate::support::digest::Digest;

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
    /// The turn's request is what the operator said. It is absent in a turn that only briefs the planner, so that a
    /// terminal has a conversation to open.
    pub turn: Option<Turn<Option<String>>>,
    /// The project's issues, for the planner's prompt.
    pub existing: Vec<IssueLink>,
    pub sessions: Sessions,
    pub may_have_worktree: bool,
    pub agenda: Agenda<Writing>,
    pub is_forgotten: bool,
}

/// What is to be written to the tracker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Writing {
    pub step: WritingStep,
    pub dispatches: bool,
}

impl Outward for Writing {
    fn lane(&self) -> Lane {
        Lane::Tracker
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum WritingStep {
    Publish,
    File { approval: Approval, milestones: Vec<Milestone> },
    Revise,
    Dispatch,
}
