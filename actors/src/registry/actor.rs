//! The registry's actor: group commit, and the queues of its subscribers.

use std::collections::VecDeque;
use std::sync::Arc;

use coli_protocol::{Delta, Update, Version};
use tokio::sync::mpsc;

use super::feed::{Parcel, Subscription};
use super::{Loaded, Publication, Registry, RegistryError};
use crate::records::{Entity, Revision, Topic, View};
use crate::store::{Batch, Contents, NotesCheck};
use crate::support::actor::{Actor, Handled, Mailbox};
use crate::support::address::Reply;

/// Parcels that may wait for one subscriber. A slower one is dropped, and catches up from the store.
/// That is cheap, so this only has to cover an ordinary burst.
const SUBSCRIBER_QUEUE: usize = 256;
const PARCEL_DELTAS: usize = 32;
/// An idle entity has no actor, and the next one starts from these without a trip to the store.
const RECENT_NOTES: usize = 64;

type Acknowledge = Reply<Result<Revision, RegistryError>>;

pub enum Message {
    Publish(Publication, Acknowledge),
    /// Sent to itself behind the first publication, so that all which have queued share a commit.
    /// It goes round again for as long as more than `queued` are arriving.
    Commit {
        queued: usize,
    },
    Load(Entity, Reply<Result<Loaded, RegistryError>>),
    Read(Box<dyn FnOnce(&View) + Send>),
    Subscribe(Option<Version>, Reply<Result<Subscription, RegistryError>>),
}

#[derive(derive_new::new)]
pub struct RegistryActor {
    myself: Mailbox<Message>,
    registry: Arc<Registry>,
    check_notes: NotesCheck,
    #[new(default)]
    view: View,
    #[new(default)]
    queued: Vec<(Publication, Acknowledge)>,
    /// Oldest first.
    #[new(default)]
    recent_notes: VecDeque<(Entity, Option<String>)>,
    /// Whether the last commit was shared.
    #[new(default)]
    was_group: bool,
    #[new(default)]
    subscribers: Vec<mpsc::Sender<Parcel>>,
}

impl Actor for RegistryActor {
    type Message = Message;

    async fn prepare(&mut self) -> Handled {
        let Contents { snapshot, revisions, unreadable } = self.registry.store.load(self.check_notes).await?;
        *self.registry.unreadable.lock() = unreadable;
        self.view.mirror = snapshot.into();
        revisions.into_iter().for_each(|(entity, revision)| self.view.index(entity, revision));
        self.registry.announce(&self.view.mirror);
        Ok(())
    }

    async fn handle(&mut self, message: Message) -> Handled {
        match message {
            Message::Publish(publication, acknowledge) => {
                if self.queued.is_empty() {
                    // The others of a group that has just been acknowledged are about to publish too.
                    self.myself.tell(Message::Commit { queued: usize::from(!self.was_group) });
                }
                self.queued.push((publication, acknowledge));
            }
            Message::Commit { queued } if self.queued.len() > queued => {
                tokio::task::yield_now().await;
                self.myself.tell(Message::Commit { queued: self.queued.len() });
            }
            Message::Commit { .. } => self.commit().await?,
            Message::Load(entity, reply) => {
                // The asker's predecessor may have published just before it crashed.
                if self.queued.iter().any(|(publication, _)| publication.entity == entity) {
                    self.commit().await?;
                }
                reply.send(self.load(entity).await);
            }
            Message::Read(look) => look(&self.view),
            Message::Subscribe(since, reply) => reply.send(self.subscribe(since).await),
        }
        Ok(())
    }
}

impl RegistryActor {
    async fn commit(&mut self) -> Handled {
        let mut batch = Batch { version: self.view.mirror.version(), ..Batch::default() };
        let mut accepted = Vec::new();
        self.was_group = self.queued.len() > 1;
        for (publication, acknowledge) in self.queued.drain(..) {
            match batch.add(&self.view, publication) {
                Ok(revision) => accepted.push((acknowledge, revision)),
                Err(refusal) => acknowledge.send(Err(refusal)),
            }
        }
        if accepted.is_empty() {
            return Ok(());
        }
        let batch = match self.registry.store.write(batch).await {
            Ok(batch) => batch,
            Err(error) => {
                tracing::error!(%error, "a commit failed");
                accepted.into_iter().for_each(|(acknowledge, _)| acknowledge.send(Err(error.clone().into())));
                return Ok(());
            }
        };

        let is_touched = |topic: &Topic| batch.deltas.iter().any(|delta| topic.covers(&delta.change));
        let touched = Vec::from_iter(Topic::ALL.into_iter().filter(is_touched));
        batch.deltas.iter().try_for_each(|delta| self.view.mirror.apply(delta))?;
        let deltas: Vec<Arc<Delta>> = batch.deltas.into_iter().map(Arc::new).collect();
        for parcel in deltas.chunks(PARCEL_DELTAS).map(Parcel::from) {
            self.subscribers.retain(|queue| queue.try_send(Arc::clone(&parcel)).is_ok());
        }
        for (entity, row) in batch.rows {
            self.recent_notes.push_back((entity.clone(), row.notes));
            self.view.index(entity, row.revision);
        }
        self.recent_notes.drain(..self.recent_notes.len().saturating_sub(RECENT_NOTES));
        self.registry.announce(&self.view.mirror);
        for topic in touched {
            self.registry.topics[topic as usize].send_replace(());
        }
        accepted.into_iter().for_each(|(acknowledge, revision)| acknowledge.send(Ok(revision)));
        Ok(())
    }

    async fn load(&self, entity: Entity) -> Result<Loaded, RegistryError> {
        let revision = self.view.revision(&entity);
        let notes = match self.recent_notes.iter().rfind(|(recent, _)| *recent == entity) {
            _ if revision == Revision::default() => None,
            Some((_, notes)) => notes.clone(),
            None => self.registry.store.notes(&entity).await?,
        };
        Ok(Loaded {
            revision,
            state: entity.isolate(self.view.state()).map_err(RegistryError::invalid)?,
            notes,
        })
    }

    /// Nothing is committed between reading the backlog and adding the queue, so no delta is missed.
    async fn subscribe(&mut self, since: Option<Version>) -> Result<Subscription, RegistryError> {
        let tail = match since {
            Some(since) => self.registry.store.tail(since, self.view.mirror.version()).await?,
            None => None,
        };
        let backlog = match tail {
            Some(deltas) => deltas.into_iter().map(|delta| Update::Delta(Arc::new(delta))).collect(),
            None => [Update::Snapshot(Box::new(self.view.mirror.snapshot().clone()))].into(),
        };
        let (sender, queue) = mpsc::channel(SUBSCRIBER_QUEUE);
        self.subscribers.retain(|queue| !queue.is_closed());
        self.subscribers.push(sender);
        Ok(Subscription { backlog, queue })
    }
}
