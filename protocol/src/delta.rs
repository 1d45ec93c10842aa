//! Deltas: the only way that state changes.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{
    ChannelChange, ChannelName, HealthChange, IssueKey, LeasesChange, PlanChange, PlanId, ProposalChange,
    ProposalId, ReviewChange, ReviewKey, ScheduleChange, SessionChange, SessionId, TaskChange, TodoChange,
    Version,
};

/// A change that has been stored, with its place in the global order.
#[apply(wire)]
pub struct Delta {
    /// One more than that of the delta before.
    pub version: Version,
    /// What changed. In JSON its fields stand beside `version`.
    #[serde(flatten)]
    pub change: Change,
}

impl Delta {
    /// The change that brings the state to `version`.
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
    /// A change to one task.
    Task {
        /// Its issue's key.
        key: IssueKey,
        /// What happened to it.
        change: TaskChange,
    },
    /// A change to one running session.
    Session {
        /// The session's id.
        key: SessionId,
        /// What happened to it.
        change: SessionChange,
    },
    /// A change to one proposal.
    Proposal {
        /// The proposal's id.
        key: ProposalId,
        /// What happened to it.
        change: ProposalChange,
    },
    /// A change to one review.
    Review {
        /// Its pull request, or the task whose own change is reviewed.
        key: ReviewKey,
        /// What happened to it.
        change: ReviewChange,
    },
    /// A change to one plan.
    Plan {
        /// The plan's id.
        key: PlanId,
        /// What happened to it.
        change: PlanChange,
    },
    /// A change to one channel.
    Channel {
        /// The channel's name, without its `#`.
        key: ChannelName,
        /// What happened to it.
        change: ChannelChange,
    },
    /// A change to the leases, which are one entity.
    Leases {
        /// What happened to them.
        change: LeasesChange,
    },
    /// A change to the one todo list.
    Todo {
        /// What happened to it.
        change: TodoChange,
    },
    /// A change to the one schedule.
    Schedule {
        /// What happened to it.
        change: ScheduleChange,
    },
    /// A poller has failed, or has recovered.
    Health {
        /// The poller's name.
        key: String,
        /// What happened to it.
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
    /// It changes or removes a record that is not there. It holds that record's key.
    #[error("{0} does not exist")]
    Missing(String),
    /// It creates a record that is there already. It holds that record's key.
    #[error("{0} exists already")]
    Exists(String),
}
