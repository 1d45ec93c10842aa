//! What the operator has promoted, and how far that has got in its landing queue.

use coli_protocol::{Landing, LandingStage, PullRequestState};
use serde::{Deserialize, Serialize};

use super::State;
use crate::support::digest::Digest;

/// The change as it was when its draft was promoted. Nothing else lands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Promotion {
    pub head: String,
    pub fork_point: Option<String>,
    pub is_forced: bool,
    /// Stands for the worktree's change, if the promotion was forced past work that the pull request lacks.
    pub unoffered: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InQueue {
    pub landing: Landing,
    /// The queue runs checks in the task's name.
    pub hosts_checks: bool,
}

impl State {
    /// The promotion, if the pull request is still as it was then.
    pub fn promotion(&self) -> Option<&Promotion> {
        let pr = self.open_pr().filter(|pr| pr.state == PullRequestState::Ready)?;
        self.offer.as_ref()?.promotion.as_ref().filter(|promotion| promotion.head == pr.head)
    }

    pub fn landing_stage(&self) -> Option<LandingStage> {
        Some(self.in_queue.as_ref()?.landing.stage)
    }

    /// Whether it is in the batch that is being landed, and so has to stay as it is.
    pub fn is_held(&self) -> bool {
        matches!(self.landing_stage(), Some(LandingStage::Checking | LandingStage::Merging))
    }

    /// Forgets why it last left its queue.
    pub fn forget_setback(&mut self) {
        self.in_queue.take_if(|it| !it.landing.stage.is_queued());
    }
}
