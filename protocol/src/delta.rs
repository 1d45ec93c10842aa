//! Deltas: the only way that state changes.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{
    ChannelChange, ChannelName, HealthChange, IssueKey, LeasesChange, PlanChange, PlanId, ProposalChange,
    ProposalId, ReviewChange, ReviewKey, ScheduleChange, SessionChange, SessionId, TaskChange, TodoChange,
    Version,
};

/// A change that has been stored, with its place in the global order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Delta {
    pub version: Version,
    #[serde(flatten)]
    pub change: Change,
}

impl Delta {
    pub fn new(version: Version, change: Change) -> Self {
        Self { version, change }
    }
}

/// A change to one entity.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "entity", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    Task {
        key: IssueKey,
        change: TaskChange,
    },
    Session {
        key: SessionId,
        change: SessionChange,
    },
    Proposal {
        key: ProposalId,
        change: ProposalChange,
    },
    Review {
        key: ReviewKey,
        change: ReviewChange,
    },
    Plan {
        key: PlanId,
        change: PlanChange,
    },
    Channel {
        key: ChannelName,
        change: ChannelChange,
    },
    Leases {
        change: LeasesChange,
    },
    Todo {
        change: TodoChange,
    },
    Schedule {
        change: ScheduleChange,
    },
    Health {
        key: String,
        change: HealthChange,
    },
    /// An entity from a newer version.
    #[serde(other)]
    Unknown,
}

/// A [`Change`] that does not fit the state that it was applied to.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ApplyError {
    #[error("{0} does not exist")]
    Missing(String),
    #[error("{0} exists already")]
    Exists(String),
}
