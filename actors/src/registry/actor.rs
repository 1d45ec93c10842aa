//! The registry's actor: group commit, and the queues of its subscribers.

use std::collections::VecDeque;
use std::sync::Arc;

use coli_protocol::{Delta, Update, Version};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::mpsc;

use super::feed::{Parcel, Subscription};
use super::{Loaded, Publication, Registry, RegistryError};
use crate::records::{Entity, Revision, Topic, View};
use crate::store::{Batch, Contents, NotesCheck, Store};
use crate::support::address::{Reply, tell};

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
    #[cfg(feature = "faults")]
    Crash(crate::support::tripwire::Tripwire),
}

pub struct RegistryActor {
    pub registry: Arc<Registry>,
    pub check_notes: NotesCheck,
}

pub struct RegistryState {
    store: Store,
    view: View,
    queued: Vec<(Publication, Acknowledge)>,
    /// Oldest first.
    recent_notes: VecDeque<(Entity, Option<String>)>,
    /// Whether the last commit was shared.
    was_group: bool,
    subscribers: Vec<mpsc::Sender<Parcel>>,
}

impl Actor for RegistryActor {
    type Msg = Message;
    type State = RegistryState;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<RegistryState, ActorProcessingErr> {
        let store = self.registry.store.clone();
        let Contents { snapshot, revisions, unreadable } = store.load(self.check_notes).await?;
        *self.registry.unreadable() = unreadable;
        let mut view = View::default();
        view.mirror = snapshot.into();
        revisions.into_iter().for_each(|(entity, revision)| view.index(entity, revision));
        self.registry.announce(&view.mirror);
        Ok(RegistryState {
            store,
            view,
            queued: Vec::new(),
            recent_notes: VecDeque::new(),
            was_group: false,
            subscribers: Vec::new(),
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut RegistryState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Publish(publication, acknowledge) => {
                if state.queued.is_empty() {
                    // The others of a group that has just been acknowledged are about to publish too.
                    tell(&myself, Message::Commit { queued: usize::from(!state.was_group) });
                }
                state.queued.push((publication, acknowledge));
            }
            Message::Commit { queued } if state.queued.len() > queued => {
                tokio::task::yield_now().await;
                tell(&myself, Message::Commit { queued: state.queued.len() });
            }
            Message::Commit { .. } => self.commit(state).await?,
            Message::Load(entity, reply) => {
                // The asker's predecessor may have published just before it crashed.
                if state.queued.iter().any(|(publication, _)| publication.entity == entity) {
                    self.commit(state).await?;
                }
                reply.send(state.load(entity).await);
            }
            Message::Read(look) => look(&state.view),
            Message::Subscribe(since, reply) => reply.send(state.subscribe(since).await),
            #[cfg(feature = "faults")]
            Message::Crash(wire) => crate::support::tripwire::panic(wire),
        }
        Ok(())
    }
}

impl RegistryActor {
    async fn commit(&self, state: &mut RegistryState) -> Result<(), ActorProcessingErr> {
        let mut batch = Batch::after(state.view.mirror.version());
        let mut accepted = Vec::new();
        state.was_group = state.queued.len() > 1;
        for (publication, acknowledge) in state.queued.drain(..) {
            match batch.add(&state.view, publication) {
                Ok(revision) => accepted.push((acknowledge, revision)),
                Err(refusal) => acknowledge.send(Err(refusal)),
            }
        }
        if accepted.is_empty() {
            return Ok(());
        }
        let batch = match state.store.write(batch).await {
            Ok(batch) => batch,
            Err(error) => {
                tracing::error!(%error, "a commit failed");
                accepted.into_iter().for_each(|(acknowledge, _)| acknowledge.send(Err(error.clone().into())));
                return Ok(());
            }
        };

        let is_touched = |topic: &Topic| batch.deltas.iter().any(|delta| topic.covers(&delta.change));
        let touched = Vec::from_iter(Topic::ALL.into_iter().filter(is_touched));
        batch.deltas.iter().try_for_each(|delta| state.view.mirror.apply(delta))?;
        let deltas: Vec<Arc<Delta>> = batch.deltas.into_iter().map(Arc::new).collect();
        for parcel in deltas.chunks(PARCEL_DELTAS).map(Parcel::from) {
            state.subscribers.retain(|queue| queue.try_send(Arc::clone(&parcel)).is_ok());
        }
        for (entity, row) in batch.rows {
            state.recent_notes.push_back((entity.clone(), row.notes));
            state.view.index(entity, row.revision);
        }
        state.recent_notes.drain(..state.recent_notes.len().saturating_sub(RECENT_NOTES));
        self.registry.announce(&state.view.mirror);
        for topic in touched {
            self.registry.topics[topic as usize].send_replace(());
        }
        accepted.into_iter().for_each(|(acknowledge, revision)| acknowledge.send(Ok(revision)));
        Ok(())
    }
}

impl RegistryState {
    async fn load(&self, entity: Entity) -> Result<Loaded, RegistryError> {
        let revision = self.view.revision(&entity);
        let notes = match self.recent_notes.iter().rfind(|(recent, _)| *recent == entity) {
            _ if revision == Revision::default() => None,
            Some((_, notes)) => notes.clone(),
            None => self.store.notes(&entity).await?,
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
            Some(since) => self.store.tail(since, self.view.mirror.version()).await?,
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
