//! The steps that a task takes, which may follow which, and the status that each shows as.

use coli_protocol::Status;
use serde::{Deserialize, Serialize};

use super::{Round, State};

/// What the task is doing now.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, smart_default::SmartDefault)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    #[default]
    Resting(#[default(Rest::Stopped)] Rest),
    Queued,
    Preparing,
    /// Bringing the worktree up to date with its branch on the forge, and with its base.
    Syncing,
    /// Merging the sources of an integration.
    Combining,
    /// Copying dependencies from a prepared base.
    Seeding,
    SettingUp,
    /// Finding out whether another task asks about the repository's commands already.
    Claiming,
    /// Making the checkout in which an agent works the commands out.
    Scouting,
    Discovering,
    Agent,
    Committing {
        /// An agent has only just finished, and may yet be sent back.
        follows_agent: bool,
    },
    /// Running the checks on one of the trees that tell of the commit `head`.
    Examining {
        head: String,
        round: Round,
    },
    Verifying {
        head: String,
    },
    Publishing {
        head: String,
    },
}

/// Why a task does nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rest {
    /// A question is open, and no agent waits for its answer.
    Asking,
    /// The operator works in the worktree by hand.
    Manual,
    Blocked,
    Tracking,
    /// The pull request waits for review.
    Offered,
    Stopped,
    Failed(String),
    Done,
    Cancelled,
}

/// Where the task picks up when it next gets a slot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Triage,
    Work,
    /// The agent has finished: commit, check and publish.
    Deliver,
}

impl Step {
    /// Every legal step.
    fn leads_to(&self, next: &Self) -> bool {
        use Step::*;
        let is_up_to_date = matches!(self, Syncing | Combining | Seeding | SettingUp | Discovering);
        let has_commit = matches!(self, Committing { .. } | Examining { .. });
        match next {
            Resting(Rest::Manual) => is_up_to_date,
            Resting(Rest::Blocked) => matches!(self, Queued | Agent),
            Resting(Rest::Tracking) => matches!(self, Queued | Agent | Resting(Rest::Blocked | Rest::Asking)),
            // The operator, the tracker or the forge can stop a task anywhere, and set it going again.
            Resting(_) | Queued => true,
            Preparing => {
                matches!(self, Queued | Seeding | SettingUp | Agent | Committing { .. } | Publishing { .. })
            }
            Syncing => *self == Preparing,
            Combining | Seeding | SettingUp | Scouting => is_up_to_date,
            Claiming => is_up_to_date || has_commit,
            Discovering => *self == Scouting,
            Agent => is_up_to_date || has_commit || matches!(self, Verifying { .. }),
            Committing { follows_agent: true } => *self == Agent,
            Committing { follows_agent: false } | Examining { round: Round::Proposal, .. } => is_up_to_date,
            Examining { round: Round::Commit, .. } => matches!(self, Committing { .. }),
            Examining { .. } => matches!(self, Examining { .. }),
            Verifying { .. } => has_commit,
            Publishing { .. } => has_commit || matches!(self, Verifying { .. }),
        }
    }
}

impl State {
    pub fn step(&self) -> &Step {
        &self.step
    }

    /// The one way to change the step.
    ///
    /// # Panics
    ///
    /// At a step that is not legal, which is a bug in the rules. Nothing is stored then, and the task's supervisor
    /// parks it with this cause.
    pub fn go(&mut self, next: Step) {
        assert!(self.step.leads_to(&next), "a task cannot go from {:?} to {next:?}", self.step);
        self.step = next;
    }

    pub fn is_resting(&self) -> bool {
        matches!(self.step, Step::Resting(_))
    }

    /// Whether the task has got past the queue and has not come to rest.
    pub fn is_under_way(&self) -> bool {
        !self.is_resting() && self.step != Step::Queued
    }

    /// The one place where a task's status comes from.
    pub fn status(&self) -> Status {
        match &self.step {
            _ if self.question.is_some() => Status::NeedsInput,
            _ if self.maintenance().is_some() => Status::PrOpen,
            Step::Resting(Rest::Asking) => Status::NeedsInput,
            Step::Resting(Rest::Blocked) => Status::Blocked,
            Step::Resting(Rest::Tracking) => Status::Tracking,
            Step::Resting(Rest::Offered) => Status::PrOpen,
            Step::Resting(Rest::Stopped) => Status::Interrupted,
            Step::Resting(Rest::Failed(_)) => Status::Error,
            Step::Resting(Rest::Done) => Status::Done,
            Step::Resting(Rest::Cancelled) => Status::Cancelled,
            Step::Queued => Status::Queued,
            Step::Resting(Rest::Manual) | Step::Discovering | Step::Committing { follows_agent: true } => {
                Status::Working
            }
            _ if self.is_manual => Status::Working,
            _ => match self.stage {
                Stage::Triage => Status::Triage,
                Stage::Work => Status::Working,
                Stage::Deliver => Status::Checks,
            },
        }
    }
}
