//! Where a task's work is done, if that is not on the daemon's machine.

use crate::{IssueKey, Timestamp};

/// The name by which a command means the daemon's own machine. No host can have it.
pub const LOCAL_HOST: &str = "local";

/// One task's stay on one host: a directory there, or a pod and its volume.
#[apply(wire)]
#[derive(derive_more::Display)]
#[display("{host}:{name}")]
pub struct Workplace {
    /// A name under `hosts` in the config.
    pub host: String,
    /// No two stays have the same, so a task that comes back never finds what it left.
    pub name: String,
}

impl Workplace {
    /// A stay that begins at this time.
    pub fn new(host: impl Into<String>, key: &IssueKey, since: Timestamp) -> Self {
        Self::named(host, format!("{key}.{:x}", since.0))
    }

    /// One that exists.
    pub fn named(host: impl Into<String>, name: impl Into<String>) -> Self {
        Self { host: host.into(), name: name.into() }
    }

    /// The task that it was made for.
    pub fn key(&self) -> Option<IssueKey> {
        self.name.rsplit_once('.')?.0.parse().ok()
    }
}
