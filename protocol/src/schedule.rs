//! What the scheduler and the pollers publish.

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

use crate::{IssueKey, Timestamp};

/// Who may run an agent now.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[non_exhaustive]
pub struct Schedule {
    /// While this is set, no slot is granted.
    pub pause: Option<Pause>,
    pub slots: Vec<Grant>,
}

/// Why no new agent starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pause {
    /// Lasts until `unpause`.
    Requested,
    /// The daemon was stopped. Lasts until the next `dispatch`, `resume` or `unpause`.
    DaemonStopped,
}

/// A slot, given to one [`SlotClaim`](crate::SlotClaim) of one task.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, Encode, Decode)]
#[non_exhaustive]
pub struct Grant {
    pub key: IssueKey,
    pub ticket: u64,
}

impl Grant {
    pub fn new(key: IssueKey, ticket: u64) -> Self {
        Self { key, ticket }
    }
}

/// A change to the [`Schedule`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ScheduleChange {
    Pause {
        pause: Option<Pause>,
    },
    Granted(Grant),
    Released(Grant),
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}

impl Schedule {
    pub(crate) fn apply(&mut self, change: &ScheduleChange) {
        match change {
            ScheduleChange::Pause { pause } => self.pause = *pause,
            ScheduleChange::Granted(grant) => self.slots.push(grant.clone()),
            ScheduleChange::Released(grant) => self.slots.retain(|held| held != grant),
            ScheduleChange::Unknown => {}
        }
    }
}

/// A poller that cannot reach what it watches. A healthy one has no record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[non_exhaustive]
pub struct Health {
    pub poller: String,
    #[serde(flatten)]
    pub trouble: Trouble,
}

impl Health {
    pub fn new(poller: impl Into<String>, trouble: Trouble) -> Self {
        Self { poller: poller.into(), trouble }
    }
}

/// What is wrong with a poller.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Trouble {
    #[builder(default)]
    pub cause: Outage,
    /// Names the service, and the next step if there is one.
    pub problem: String,
    pub since: Timestamp,
    /// When the service said to come back.
    pub until: Option<Timestamp>,
}

/// Why a service cannot be used for now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outage {
    RateLimited,
    /// Its token is missing, wrong or expired.
    LoggedOut,
    /// Anything else.
    #[default]
    #[serde(other)]
    Failing,
}

/// A change to a poller's [`Health`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum HealthChange {
    Failing(Trouble),
    Recovered,
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}
