//! What the agents' providers have said about their allowances. It holds for every task.

use crate::route::full_name;
use crate::{Owner, Timestamp};

/// A model or a runtime that cannot work for now.
#[apply(record)]
pub struct Limit {
    /// The runtime's name, such as `claude`.
    pub runtime: String,
    /// The model that met it. Absent for the runtime's default.
    pub model: Option<String>,
    /// Tells whether it holds for one model or for the whole runtime.
    pub cause: LimitCause,
    /// The provider's words.
    pub reason: String,
    /// Whose session met it first.
    pub found_by: Owner,
    /// When it was first met.
    pub since: Timestamp,
    /// When the provider says that it ends, if it says.
    pub resets_at: Option<Timestamp>,
    /// When coli tries again.
    pub retry_at: Timestamp,
}

/// The kind of a [`Limit`].
#[apply(choice)]
pub enum LimitCause {
    /// The model's allowance is spent. The runtime's other models may still have theirs.
    OutOfQuota,
    /// The runtime has no login that works, for any model.
    LoggedOut,
}

impl Limit {
    /// Whether it keeps this model from working. `None` is the runtime's default.
    pub fn covers(&self, runtime: &str, model: Option<&str>) -> bool {
        self.runtime == runtime && (self.cause == LimitCause::LoggedOut || self.model.as_deref() == model)
    }

    /// Such as `claude/opus is out of quota`.
    pub fn headline(&self) -> String {
        match self.cause {
            LimitCause::OutOfQuota => {
                format!("{} is out of quota", full_name(&self.runtime, self.model.as_deref()))
            }
            LimitCause::LoggedOut => format!("{} is logged out", self.runtime),
        }
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.cause == other.cause && self.covers(&other.runtime, other.model.as_deref())
    }
}

/// How much of one of a provider's quota windows is used, by its own last report.
#[apply(record)]
pub struct QuotaWindow {
    /// The runtime's name, such as `claude`.
    pub runtime: String,
    /// Such as `5h` or `7d`.
    pub window: String,
    /// From 0 to 100.
    pub used_percent: u8,
    /// From then on the figure says nothing.
    pub resets_at: Timestamp,
}
