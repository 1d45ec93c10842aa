//! A task's pull request, and what the task remembers of keeping it in shape.

use std::collections::BTreeSet;

use coli_protocol::{DraftReply, Maintenance, PullRequest};
use coli_providers::forge::{Feedback, JobLog};
use serde::{Deserialize, Serialize};

use super::{Promotion, State};
use crate::world::mail::queue::Span;
use crate::world::mail::task::RebaseTurn;

/// A pull request in whatever state, and all that the task knows of it. This lasts until the task lets go of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, derive_new::new)]
pub struct Offer {
    pub pr: Box<PullRequest>,
    /// The operator chose the pull request.
    #[new(default)]
    pub is_pinned: bool,
    /// The title and the body that coli gave the pull request, if coli opened it.
    #[new(default)]
    pub last_written: Option<(String, String)>,
    #[new(default)]
    pub taken_in: Option<TakenIn>,
    /// The worktree holds an attempt that the pull request has replaced.
    #[new(default)]
    pub is_superseded: bool,
    #[new(default)]
    pub replies: Vec<DraftReply>,
    /// The round that is under way.
    #[new(default)]
    pub maintenance: Option<Maintenance>,
    #[new(default)]
    pub upkeep: Upkeep,
    #[new(default)]
    pub promotion: Option<Promotion>,
    /// Present if its queue has landed it, and could tell as what.
    #[new(default)]
    pub landed: Option<Span>,
}

/// The maintenance of the open pull request.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Upkeep {
    /// Rounds since the operator last gave the task an order.
    pub rounds: u32,
    /// The operator has taken it over.
    pub is_off: bool,
    /// The red jobs of CI that an agent has had its attempt at. One that passes gives another.
    pub tried_jobs: BTreeSet<String>,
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

/// The commits of somebody else's that were last taken in, which no push may lose.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TakenIn {
    pub after: Option<String>,
    pub tip: String,
}

impl State {
    /// The pull request, unless it is merged or closed.
    pub fn open_pr(&self) -> Option<&PullRequest> {
        Some(&*self.offer.as_ref()?.pr).filter(|pr| pr.state.is_open())
    }

    pub fn maintenance(&self) -> Option<Maintenance> {
        self.offer.as_ref()?.maintenance
    }

    pub fn end_maintenance(&mut self) {
        if let Some(offer) = &mut self.offer {
            offer.maintenance = None;
        }
    }

    pub fn taken_in(&self) -> Option<&TakenIn> {
        self.offer.as_ref()?.taken_in.as_ref()
    }

    pub fn upkeep(&self) -> Option<&Upkeep> {
        Some(&self.offer.as_ref()?.upkeep)
    }

    /// Switches the maintenance of the pull request off, or on again.
    pub fn set_upkeep_off(&mut self, is_off: bool) {
        if let Some(offer) = &mut self.offer {
            offer.upkeep.is_off = is_off;
        }
    }
}
