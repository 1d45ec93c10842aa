//! What the scheduler and the pollers publish.

use crate::task_change::upsert;
use crate::{IssueKey, Limit, QuotaWindow, Timestamp};

/// Who may run an agent now.
#[apply(wire)]
#[derive(Default)]
#[serde(default)]
pub struct Schedule {
    /// While this is set, no slot is granted.
    pub pause: Option<Pause>,
    /// The slots that are held, oldest first.
    pub slots: Vec<Grant>,
    /// Nothing starts from then on, until it is cleared.
    pub curfew: Option<Timestamp>,
    /// While `budget.dayUsd` is spent: the end of the day.
    pub day_spent_until: Option<Timestamp>,
    /// The models and runtimes that cannot work for now.
    pub limits: Vec<Limit>,
    /// The latest figure for each runtime's quota windows.
    pub quota: Vec<QuotaWindow>,
}

/// Why no new agent starts.
#[apply(choice)]
pub enum Pause {
    /// Lasts until `unpause`.
    Requested,
    /// The daemon was stopped. Lasts until the next `dispatch`, `resume` or `unpause`.
    DaemonStopped,
}

/// A slot, given to one [`SlotClaim`](crate::SlotClaim) of one task.
#[apply(small_record)]
#[derive(Hash)]
pub struct Grant {
    /// The task that holds it.
    pub key: IssueKey,
    /// That of the claim which it answers.
    pub ticket: u64,
    /// The runtime that it was routed to, if it wanted an agent.
    #[new(default)]
    pub runtime: Option<String>,
}

impl Grant {
    /// The same grant, routed to `runtime`.
    #[must_use]
    #[doc(hidden)]
    pub fn on(self, runtime: Option<String>) -> Self {
        Self { runtime, ..self }
    }
}

/// A change to the [`Schedule`].
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum ScheduleChange {
    /// Sets the pause, or ends it.
    Pause {
        /// Absent to end it.
        pause: Option<Pause>,
    },
    /// Adds a slot that is now held.
    Granted(Grant),
    /// Removes the grant that equals this one.
    Released(Grant),
    /// Sets the time after which nothing starts, or clears it.
    Curfew {
        /// Absent to clear it.
        curfew: Option<Timestamp>,
    },
    /// Replaces `day_spent_until`.
    DaySpent {
        /// The end of the day. Absent once `budget.dayUsd` is no longer spent.
        until: Option<Timestamp>,
    },
    /// Adds the limit, or replaces the one of its cause on its model.
    Limited(Limit),
    /// Removes the limit of this cause on this model.
    Lifted(Limit),
    /// Adds the figure, or replaces the one for its runtime and window.
    Quota(QuotaWindow),
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}

impl Schedule {
    /// Whether there is a curfew, and it has begun by `now`.
    pub fn is_past_curfew(&self, now: Timestamp) -> bool {
        self.curfew.is_some_and(|curfew| curfew <= now)
    }

    /// The changes that make this schedule from an empty one.
    #[doc(hidden)]
    pub fn as_changes(&self) -> Vec<ScheduleChange> {
        let Self { pause, slots, curfew, day_spent_until, limits, quota } = self.clone();
        (std::iter::once(ScheduleChange::Pause { pause }))
            .chain(slots.into_iter().map(ScheduleChange::Granted))
            .chain(curfew.map(|_| ScheduleChange::Curfew { curfew }))
            .chain(day_spent_until.map(|until| ScheduleChange::DaySpent { until: Some(until) }))
            .chain(limits.into_iter().map(ScheduleChange::Limited))
            .chain(quota.into_iter().map(ScheduleChange::Quota))
            .collect()
    }

    /// The part of [`State::apply`](crate::State::apply) that changes the schedule.
    pub fn apply(&mut self, change: &ScheduleChange) {
        match change {
            ScheduleChange::Pause { pause } => self.pause = *pause,
            ScheduleChange::Granted(grant) => self.slots.push(grant.clone()),
            ScheduleChange::Released(grant) => self.slots.retain(|held| held != grant),
            ScheduleChange::Curfew { curfew } => self.curfew = *curfew,
            ScheduleChange::DaySpent { until } => self.day_spent_until = *until,
            ScheduleChange::Limited(limit) => upsert(&mut self.limits, limit, |old| old.is_same_as(limit)),
            ScheduleChange::Lifted(limit) => self.limits.retain(|old| !old.is_same_as(limit)),
            ScheduleChange::Quota(new) => {
                upsert(&mut self.quota, new, |old| old.runtime == new.runtime && old.window == new.window)
            }
            ScheduleChange::Unknown => {}
        }
    }
}

/// A poller that cannot reach what it watches. A healthy one has no record.
#[apply(small_record)]
pub struct Health {
    /// The poller's name.
    #[new(into)]
    pub poller: String,
    /// What is wrong. In JSON its fields stand beside `poller`.
    #[serde(flatten)]
    pub trouble: Trouble,
}

/// What is wrong with a poller.
#[apply(record)]
pub struct Trouble {
    /// The kind of outage, for programs.
    #[builder(default)]
    pub cause: Outage,
    /// Names the service, and the next step if there is one.
    pub problem: String,
    /// When it began to fail.
    pub since: Timestamp,
    /// When the service said to come back.
    pub until: Option<Timestamp>,
}

/// Why a service cannot be used for now.
#[apply(choice)]
#[derive(Default)]
pub enum Outage {
    /// It wants fewer requests for a while.
    RateLimited,
    /// Its token is missing, wrong or expired.
    LoggedOut,
    /// Anything else.
    #[default]
    #[serde(other)]
    Failing,
}

/// A change to a poller's [`Health`].
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum HealthChange {
    /// Adds the poller's record, or replaces it.
    Failing(Trouble),
    /// Removes the poller's record.
    Recovered,
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}
