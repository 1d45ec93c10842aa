//! Leases: agents taking turns with something that their repository has only one of.

use std::path::PathBuf;

use crate::{Sender, SessionId, Timestamp};

/// A session's hold on a resource, or its place in the queue for it.
#[apply(record)]
pub struct Lease {
    /// The repository within which the resource's name holds.
    pub repo_path: PathBuf,
    /// The agents' own name for it, in lower case.
    pub resource: String,
    /// The agent that claimed it.
    pub by: Sender,
    /// The session that claimed it, with which it ends.
    pub session: SessionId,
    /// When it was granted, or while it waits, when it was claimed.
    pub since: Timestamp,
    /// When it gives up waiting. Absent once it is held.
    pub waits_until: Option<Timestamp>,
}

impl Lease {
    /// Whether it has the resource, and no longer waits.
    pub fn is_held(&self) -> bool {
        self.waits_until.is_none()
    }

    /// Whether both name one resource in one repository.
    #[doc(hidden)]
    pub fn is_for_the_same_as(&self, other: &Self) -> bool {
        self.repo_path == other.repo_path && self.resource == other.resource
    }
}

/// A change to the leases, which travel whole.
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum LeasesChange {
    /// In the order in which they were claimed.
    Saved {
        /// All of them, held or waiting.
        leases: Vec<Lease>,
    },
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}
