//! A subscription's place in the engine's order, and what to do when an update does not fit it.

use coli_protocol::{Mirror, Update, Version};

/// Lets through only updates that follow on from the last one.
#[derive(Debug)]
pub(crate) struct Feed {
    /// The last version let through. `None` while only a snapshot will do.
    version: Option<Version>,
    /// A feed that began with `since` has none until a snapshot comes.
    mirror: Option<Mirror>,
    /// The tail has been asked for, and deltas sent before that may still arrive.
    awaiting_tail: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Handling {
    Pass,
    Skip,
    /// Subscribe again, since [`Feed::version`].
    Resubscribe,
}

impl Feed {
    pub fn since(version: Option<Version>) -> Self {
        Self { version, mirror: None, awaiting_tail: false }
    }

    pub fn version(&self) -> Option<Version> {
        self.version
    }

    pub fn mirror(&self) -> Option<&Mirror> {
        self.mirror.as_ref()
    }

    pub fn take(&mut self, update: &Update) -> Handling {
        let delta = match update {
            Update::Snapshot(snapshot) => {
                let mirror = Some(Mirror::from(snapshot.as_ref().clone()));
                *self = Self { version: Some(snapshot.version), mirror, awaiting_tail: false };
                return Handling::Pass;
            }
            Update::Delta(delta) => delta,
        };
        let Some(version) = self.version.filter(|version| delta.version > *version) else {
            return Handling::Skip;
        };
        let is_gap = delta.version > version.next();
        let already_asked = std::mem::replace(&mut self.awaiting_tail, is_gap);
        if is_gap {
            return if already_asked { Handling::Skip } else { Handling::Resubscribe };
        }
        if self.mirror.as_mut().is_some_and(|mirror| mirror.apply(delta).is_err()) {
            self.version = None;
            return Handling::Resubscribe;
        }
        self.version = Some(delta.version);
        Handling::Pass
    }
}
