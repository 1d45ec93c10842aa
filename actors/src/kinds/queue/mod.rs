//! A landing queue: the promoted changes of one base, which it merges in batches that have been checked.
//!
//! `survey` finds out which can land, and merges them on trial. `rules` decides what follows from that and from the
//! checks, and `effects` runs those and has the forge merge.

mod admission;
mod effects;
mod notes;
mod rules;
mod survey;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use coli_protocol::{Error, IssueKey, LandingQueue, OperationId, QueueId, SessionId, State, Timestamp};
use coli_providers::ProviderError;

pub use self::admission::{Ahead, Verdict, admit};
pub use self::notes::Notes;
use self::notes::{Batch, Phase};
use crate::checking::Examined;
use crate::entity::agenda::Lane;
use crate::entity::{Kind, Rules};
use crate::settings::Settings;
use crate::world::World;
use crate::world::mail::queue::{Bulletin, Standing};

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    queue: LandingQueue,
    notes: Notes,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Duty {
    /// Give the task its latest bulletin.
    Tell(IssueKey),
    /// Look at the entries until there is news of one. Each order has it begin again.
    Survey {
        orders: u64,
    },
    Check(SessionId),
    /// Have the forge merge the batch, from this task on.
    Merge(IssueKey),
    /// End the checks that have this id, and remove their checkout.
    Clear(SessionId),
    AwaitUnpause,
}

#[derive(Debug, Clone)]
pub enum Progress {
    Done,
    Told {
        bulletin: Box<Bulletin>,
        /// Whether the task now stays as it is.
        is_held: bool,
    },
    Surveyed {
        /// Of the entries that are in no batch.
        standings: Vec<(IssueKey, Standing)>,
        batch: Option<Box<Batch>>,
    },
    Checked(Examined),
    /// What has become of some of the batch. If `is_stale`, the rest has to be put together again.
    Merged {
        outcomes: Vec<(IssueKey, Outcome)>,
        is_stale: bool,
    },
}

#[derive(Debug, Clone)]
pub enum Outcome {
    Left(Standing),
    InMergeQueue,
}

impl Kind for Record {
    type Key = QueueId;
    type Notes = Notes;
    type Duty = Duty;
    type Progress = Progress;

    const RULES: Rules<Self> = |id, before, input, cx| rules::decide(id, before, input, cx.now);

    fn restore(state: &State, notes: Notes) -> Option<Self> {
        Some(Self { queue: state.queues().next()?.clone(), notes })
    }

    fn notes(&self) -> &Notes {
        &self.notes
    }

    fn outcome_of(&self, order: &OperationId) -> Option<Result<(), Error>> {
        self.notes.agenda.outcome_of(order)
    }

    fn duties(&self) -> Vec<Duty> {
        let Notes { entries, batch, examination, agenda, .. } = &self.notes;
        let mut due = Vec::from_iter(agenda.due_leftover().map(|it| Duty::Clear(it.session)));
        // A task that is let go may give up its pod, where the checkout is.
        let untold = entries.iter().filter(|entry| !entry.is_told);
        let untold = untold.filter(|entry| agenda.leftovers.iter().all(|it| it.key != entry.key));
        if !agenda.is_delayed(Lane::Mail) {
            due.extend(untold.map(|entry| Duty::Tell(entry.key.clone())));
        }
        if self.notes.is_suspended {
            due.push(Duty::AwaitUnpause);
        } else if !agenda.is_delayed(Lane::Step) {
            due.extend(match batch {
                Some(Batch { phase: Phase::Holding, .. }) => None,
                Some(Batch { phase: Phase::Merging, members, .. }) => {
                    members.first().map(|first| Duty::Merge(first.key.clone()))
                }
                Some(_) => examination.as_ref().map(|it| Duty::Check(it.session.clone())),
                None if entries.iter().any(|entry| entry.bulletin.standing.is_leaving()) => None,
                None => (!entries.is_empty()).then_some(Duty::Survey { orders: self.notes.orders }),
            });
        }
        due
    }

    fn alarm(&self, _: &Settings) -> Option<Timestamp> {
        self.notes.agenda.next_retry()
    }

    async fn perform(&self, duty: &Duty, world: &Arc<World>) -> Result<Progress, ProviderError> {
        effects::perform(duty, self, world).await
    }
}
