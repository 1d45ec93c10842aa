//! Deltas: the only way that state changes.

use crate::{
    ChannelChange, ChannelName, HealthChange, IssueKey, LeasesChange, PlanChange, PlanId, ProposalChange,
    ProposalId, QueueChange, QueueId, ReviewChange, ReviewKey, ScheduleChange, SessionChange, SessionId,
    TaskChange, TodoChange, Version,
};

/// A change that has been stored, with its place in the global order.
#[apply(small_record)]
pub struct Delta {
    /// One more than that of the delta before.
    pub version: Version,
    /// What changed. In JSON its fields stand beside `version`.
    #[serde(flatten)]
    pub change: Change,
}

/// A change to one entity.
#[apply(json_type)]
#[derive(bincode::Encode, bincode::Decode)]
#[serde(tag = "entity", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Change {
    /// A change to one task.
    Task { key: IssueKey, change: TaskChange },
    /// A change to one running session.
    Session { key: SessionId, change: SessionChange },
    /// A change to one proposal.
    Proposal { key: ProposalId, change: ProposalChange },
    /// A change to one review.
    Review { key: ReviewKey, change: ReviewChange },
    /// A change to one plan.
    Plan { key: PlanId, change: PlanChange },
    /// A change to one channel.
    Channel {
        /// The channel's name, without its `#`.
        key: ChannelName,
        change: ChannelChange,
    },
    /// A change to one landing queue.
    Queue { key: QueueId, change: QueueChange },
    /// A change to the leases, which are one entity.
    Leases { change: LeasesChange },
    /// A change to the one todo list.
    Todo { change: TodoChange },
    /// A change to the one schedule.
    Schedule { change: ScheduleChange },
    /// A poller has failed, or has recovered.
    Health {
        /// The poller's name.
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
    /// It changes or removes a record that is not there. It holds that record's key.
    #[error("{0} does not exist")]
    Missing(String),
    /// It creates a record that is there already. It holds that record's key.
    #[error("{0} exists already")]
    Exists(String),
}
