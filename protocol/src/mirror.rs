//! A client's copy of the engine's state.

use std::sync::Arc;

use crate::{ApplyError, Delta, Snapshot, State, Version};

/// What a subscription yields.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Update {
    /// Replaces everything. It comes first, and again when the deltas in between are gone.
    Snapshot(Box<Snapshot>),
    Delta(Arc<Delta>),
}

impl Update {
    /// The version that a mirror is at after this update.
    pub fn version(&self) -> Version {
        match self {
            Self::Snapshot(snapshot) => snapshot.version,
            Self::Delta(delta) => delta.version,
        }
    }
}

/// A copy of the engine's state that changes only by the engine's updates.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Mirror {
    snapshot: Snapshot,
}

/// An [`Update`] that a [`Mirror`] did not take. The mirror is as it was.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MirrorError {
    /// Subscribe again, since the mirror's version.
    #[error("deltas are missing between version {have} and version {got}")]
    Gap { have: Version, got: Version },
    /// Subscribe again, for a snapshot.
    #[error("the mirror has diverged: {0}")]
    Diverged(#[from] ApplyError),
}

impl Mirror {
    pub fn version(&self) -> Version {
        self.snapshot.version
    }

    pub fn state(&self) -> &State {
        &self.snapshot.state
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn update(&mut self, update: Update) -> Result<(), MirrorError> {
        match update {
            Update::Snapshot(snapshot) => self.snapshot = *snapshot,
            Update::Delta(delta) => self.apply(&delta)?,
        }
        Ok(())
    }

    /// Applies the next delta. One that was seen before is skipped.
    pub fn apply(&mut self, delta: &Delta) -> Result<(), MirrorError> {
        if delta.version > self.version().next() {
            return Err(MirrorError::Gap { have: self.version(), got: delta.version });
        }
        if delta.version == self.version().next() {
            self.snapshot.state.apply(&delta.change)?;
            self.snapshot.version = delta.version;
        }
        Ok(())
    }
}

impl From<Snapshot> for Mirror {
    fn from(snapshot: Snapshot) -> Self {
        Self { snapshot }
    }
}
