//! A client's copy of the engine's state.

use std::sync::Arc;

use crate::{ApplyError, Delta, Snapshot, State, Version};

/// What a subscription yields.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Update {
    /// Replaces everything. It comes first, and again when the deltas in between are gone.
    Snapshot(Box<Snapshot>),
    /// One change, at the next version.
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
///
/// ```
/// use coli_protocol::{Change, Delta, Mirror, Pause, ScheduleChange, Version};
///
/// let pause = Change::Schedule { change: ScheduleChange::Pause { pause: Some(Pause::Requested) } };
/// let mut mirror = Mirror::default();
/// mirror.apply(&Delta::new(Version(1), pause.clone()))?;
/// assert_eq!(mirror.state().schedule().pause, Some(Pause::Requested));
///
/// // Version 2 is missing.
/// assert!(mirror.apply(&Delta::new(Version(3), pause)).is_err());
/// assert_eq!(mirror.version(), Version(1));
/// # Ok::<(), coli_protocol::MirrorError>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, derive_more::From)]
pub struct Mirror {
    snapshot: Snapshot,
}

/// An [`Update`] that a [`Mirror`] did not take. The mirror is as it was.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MirrorError {
    /// Subscribe again, since the mirror's version.
    #[error("deltas are missing between version {have} and version {got}")]
    Gap {
        /// The mirror's version.
        have: Version,
        /// The delta's version.
        got: Version,
    },
    /// Subscribe again, for a snapshot.
    #[error("the mirror has diverged: {0}")]
    Diverged(#[from] ApplyError),
}

impl Mirror {
    /// That of the last update that it took, or 0 before any.
    pub fn version(&self) -> Version {
        self.snapshot.version
    }

    /// The engine's state as of [`version`](Self::version).
    pub fn state(&self) -> &State {
        &self.snapshot.state
    }

    /// The state together with its version.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// Takes a snapshot in the place of everything, or [applies](Self::apply) a delta.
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
