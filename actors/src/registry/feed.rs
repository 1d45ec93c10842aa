//! One subscriber's stream of updates.

use std::collections::VecDeque;
use std::sync::Arc;

use coli_protocol::{Delta, Error, Update, Version};
use tokio::sync::mpsc;

use super::{Message, Registry};
use crate::support::address::Gone;

/// Some deltas of one commit, which every subscriber shares.
pub type Parcel = Arc<[Arc<Delta>]>;

pub struct Subscription {
    pub backlog: VecDeque<Update>,
    pub queue: mpsc::Receiver<Parcel>,
}

impl Subscription {
    fn unpack(&mut self, parcel: &Parcel) {
        self.backlog.extend(parcel.iter().cloned().map(Update::Delta));
    }
}

/// Every change from some version on, in order and without a gap. A reader that falls behind, or
/// that outlives the registry's actor, is given the deltas that it missed, or else a snapshot.
pub struct Feed {
    registry: Arc<Registry>,
    seen: Option<Version>,
    subscription: Option<Subscription>,
}

impl Feed {
    pub(crate) fn new(registry: Arc<Registry>, since: Option<Version>) -> Self {
        Self { registry, seen: since, subscription: None }
    }

    /// The next update. It fails when the engine has stopped, or cannot read its store. Dropping
    /// the future loses nothing.
    pub async fn next(&mut self) -> Result<Update, Error> {
        loop {
            self.subscribed().await?;
            if let Some(update) = self.ready() {
                return Ok(update);
            }
            let subscription = self.subscribed().await?;
            match subscription.queue.recv().await {
                Some(parcel) => subscription.unpack(&parcel),
                None => self.subscription = None,
            }
        }
    }

    /// The next update, if it takes no waiting.
    pub fn ready(&mut self) -> Option<Update> {
        let subscription = self.subscription.as_mut()?;
        if subscription.backlog.is_empty() {
            let parcel = subscription.queue.try_recv().ok()?;
            subscription.unpack(&parcel);
        }
        subscription.backlog.pop_front().inspect(|update| self.seen = Some(update.version()))
    }

    /// The next update, unless the reader has had all up to `version`.
    pub async fn next_until(&mut self, version: Version) -> Result<Option<Update>, Error> {
        // A reader that claims a version from another store is ahead, and is owed a snapshot.
        let owed_snapshot = matches!(self.subscribed().await?.backlog.front(), Some(Update::Snapshot(_)));
        if owed_snapshot || self.seen < Some(version) { self.next().await.map(Some) } else { Ok(None) }
    }

    async fn subscribed(&mut self) -> Result<&mut Subscription, Error> {
        let registry = &self.registry.address;
        loop {
            if self.subscription.is_none() {
                match registry.call(|reply| Message::Subscribe(self.seen, reply)).await {
                    Ok(subscription) => self.subscription = Some(subscription?),
                    Err(Gone) if !registry.is_closed() => continue,
                    Err(gone) => return Err(gone.into()),
                }
            }
            return self.subscription.as_mut().ok_or_else(|| Gone.into());
        }
    }
}
