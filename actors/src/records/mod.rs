//! The kinds of record that the protocol has, as the store and the registry need to tell them apart.

mod entity;
mod view;

use coli_protocol::{Change, SessionChange, TaskChange};

pub use self::entity::{AllLeases, Entity, Revision, TodoList};
pub use self::view::View;

/// Some changes that an actor can wait for.
#[derive(Debug, Clone, Copy)]
pub enum Topic {
    /// What the scheduler decides on.
    Demand,
    Spending,
    /// Channels, leases, and the ends of the sessions that hold leases.
    Coordination,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Demand, Self::Spending, Self::Coordination];

    pub fn covers(self, change: &Change) -> bool {
        use TaskChange::{Activity, Context, Message, Spend, Subtasks};
        match (self, change) {
            // The exceptions are listed, so a new change costs at worst a needless round, and never a missed one.
            (Self::Demand, Change::Task { change, .. }) => !matches!(
                change,
                Activity(_) | Context { .. } | Message { .. } | Spend { .. } | Subtasks { .. }
            ),
            (Self::Demand, _) => false,
            (Self::Spending, Change::Task { change, .. }) => matches!(change, Spend { .. }),
            (Self::Spending, Change::Session { change, .. }) => matches!(change, SessionChange::Cost { .. }),
            (Self::Spending, _) => {
                matches!(
                    change,
                    Change::Proposal { .. }
                        | Change::Review { .. }
                        | Change::Plan { .. }
                        | Change::Todo { .. }
                )
            }
            (Self::Coordination, Change::Session { change, .. }) => *change == SessionChange::Removed,
            (Self::Coordination, _) => matches!(change, Change::Channel { .. } | Change::Leases { .. }),
        }
    }
}
