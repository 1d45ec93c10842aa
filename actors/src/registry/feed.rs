//! One subscriber's stream of updates.

use std::collections::VecDeque;
use std::sync::Arc;

use coli_protocol::{Delta, Error, Update, Version};
use tokio::sync::mpsc;

use super::Message;
use crate::address::Gone;
use crate::world::World;

pub struct Subscription {
    pub backlog: VecDeque<Update>,
    pub queue: mpsc::Receiver<Arc<Delta>>,
}

/// Every change from some version on, in order and without a gap. A reader that falls behind, or
/// that outlives the registry's actor, is given the deltas that it missed, or else a snapshot.
pub struct Feed {
    world: Arc<World>,
    seen: Option<Version>,
    subscription: Option<Subscription>,
}

impl Feed {
    pub(crate) fn new(world: Arc<World>, since: Option<Version>) -> Self {
        Self { world, seen: since, subscription: None }
    }

    /// The next update. It fails when the engine has stopped, or cannot read its store. Dropping
    /// the future loses nothing.
    pub async fn next(&mut self) -> Result<Update, Error> {
        loop {
            let subscription = self.subscribed().await?;
            let update = match subscription.backlog.pop_front() {
                Some(update) => Some(update),
                None => subscription.queue.recv().await.map(Update::Delta),
            };
            match update {
                Some(update) => {
                    self.seen = Some(update.version());
                    return Ok(update);
                }
                None => self.subscription = None,
            }
        }
    }

    /// The next update, unless the reader has had all up to `version`.
    pub async fn next_until(&mut self, version: Version) -> Result<Option<Update>, Error> {
        // A reader that claims a version from another store is ahead, and is owed a snapshot.
        let owed_snapshot = matches!(self.subscribed().await?.backlog.front(), Some(Update::Snapshot(_)));
        if owed_snapshot || self.seen < Some(version) { self.next().await.map(Some) } else { Ok(None) }
    }

    async fn subscribed(&mut self) -> Result<&mut Subscription, Error> {
        let registry = &self.world.registry.address;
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
