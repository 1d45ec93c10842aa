//! The registry's actor: group commit, and the queues of its subscribers.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use coli_protocol::{
    Change, Delta, IssueKey, Mirror, SessionChange, State, Status, Task, TaskChange, Update, Version,
};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::mpsc;

use super::batch::Batch;
use super::feed::{Parcel, Subscription};
use super::loading::Contents;
use super::{Entity, Loaded, Publication, RegistryError, Revision, Store};
use crate::address::{Reply, tell};
use crate::world::World;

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
    Crash(crate::faults::Tripwire),
}

/// The committed state.
#[derive(Debug, Default)]
pub struct View {
    mirror: Mirror,
    revisions: HashMap<Entity, Revision>,
    contending: BTreeSet<IssueKey>,
}

impl View {
    pub fn state(&self) -> &State {
        self.mirror.state()
    }

    pub fn revision(&self, entity: &Entity) -> Revision {
        self.revisions.get(entity).copied().unwrap_or_default()
    }

    /// The tasks that claim a slot, wait for other tasks or have a pull request open. They are indexed so that the scheduler
    /// does not slow down as finished ones pile up.
    pub fn contending_tasks(&self) -> impl Iterator<Item = &Task> {
        self.contending.iter().filter_map(|key| self.state().task(key))
    }

    fn index(&mut self, entity: Entity, revision: Revision) {
        if let Entity::Task(key) = &entity {
            let contends = self.state().task(key).is_some_and(|task| {
                task.slot.is_some()
                    || task.open_pr().is_some() && !task.status.is_finished()
                    || task.status == Status::Tracking
                    || task.blockers.iter().any(|it| it.open)
            });
            if contends {
                self.contending.insert(key.clone());
            } else {
                self.contending.remove(key);
            }
        }
        if revision == Revision::default() {
            self.revisions.remove(&entity);
        } else {
            self.revisions.insert(entity, revision);
        }
    }
}

pub struct RegistryActor(pub Arc<World>);

pub struct Books {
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
    type State = Books;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<Books, ActorProcessingErr> {
        let store = self.0.registry.store.clone();
        let Contents { snapshot, revisions, unreadable } = store.load().await?;
        *self.0.registry.unreadable.lock() = unreadable;
        let mut view = View { mirror: snapshot.into(), ..View::default() };
        revisions.into_iter().for_each(|(entity, revision)| view.index(entity, revision));
        self.0.registry.announce(&view.mirror);
        Ok(Books {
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
        books: &mut Books,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Publish(publication, acknowledge) => {
                if books.queued.is_empty() {
                    // The others of a group that has just been acknowledged are about to publish too.
                    tell(&myself, Message::Commit { queued: usize::from(!books.was_group) });
                }
                books.queued.push((publication, acknowledge));
            }
            Message::Commit { queued } if books.queued.len() > queued => {
                tokio::task::yield_now().await;
                tell(&myself, Message::Commit { queued: books.queued.len() });
            }
            Message::Commit { .. } => self.commit(books).await?,
            Message::Load(entity, reply) => {
                // The asker's predecessor may have published just before it crashed.
                if books.queued.iter().any(|(publication, _)| publication.entity == entity) {
                    self.commit(books).await?;
                }
                reply.send(books.load(entity).await);
            }
            Message::Read(look) => look(&books.view),
            Message::Subscribe(since, reply) => reply.send(books.subscribe(since).await),
            #[cfg(feature = "faults")]
            Message::Crash(wire) => crate::faults::panic(wire),
        }
        Ok(())
    }
}

impl RegistryActor {
    async fn commit(&self, books: &mut Books) -> Result<(), ActorProcessingErr> {
        let mut batch = Batch::after(books.view.mirror.version());
        let mut accepted = Vec::new();
        books.was_group = books.queued.len() > 1;
        for (publication, acknowledge) in books.queued.drain(..) {
            match batch.add(&books.view, publication) {
                Ok(revision) => accepted.push((acknowledge, revision)),
                Err(refusal) => acknowledge.send(Err(refusal)),
            }
        }
        if accepted.is_empty() {
            return Ok(());
        }
        let batch = match books.store.write(batch).await {
            Ok(batch) => batch,
            Err(error) => {
                tracing::error!(%error, "a commit failed");
                accepted.into_iter().for_each(|(acknowledge, _)| acknowledge.send(Err(error.clone().into())));
                return Ok(());
            }
        };

        let demand_changed = batch.deltas.iter().any(|delta| bears_on_scheduling(&delta.change));
        let has_coordinated = batch.deltas.iter().any(|delta| bears_on_coordination(&delta.change));
        let has_spent = batch.deltas.iter().any(|delta| bears_on_costs(&delta.change));
        batch.deltas.iter().try_for_each(|delta| books.view.mirror.apply(delta))?;
        let deltas: Vec<Arc<Delta>> = batch.deltas.into_iter().map(Arc::new).collect();
        for parcel in deltas.chunks(PARCEL_DELTAS).map(Parcel::from) {
            books.subscribers.retain(|queue| queue.try_send(Arc::clone(&parcel)).is_ok());
        }
        for (entity, row) in batch.rows {
            books.recent_notes.push_back((entity.clone(), row.notes));
            books.view.index(entity, row.revision);
        }
        books.recent_notes.drain(..books.recent_notes.len().saturating_sub(RECENT_NOTES));
        self.0.registry.announce(&books.view.mirror);
        if demand_changed {
            self.0.registry.demand.send_replace(());
        }
        if has_coordinated {
            self.0.registry.coordination.send_replace(());
        }
        if has_spent {
            self.0.registry.spending.send_replace(());
        }
        accepted.into_iter().for_each(|(acknowledge, revision)| acknowledge.send(Ok(revision)));
        Ok(())
    }
}

impl Books {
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

fn bears_on_scheduling(change: &Change) -> bool {
    use TaskChange::{Blockers, Created, Options, Pr, Removed, Slot, SubIssues};
    matches!(
        change,
        Change::Task {
            change: Created { .. }
                | Options { .. }
                | Pr { .. }
                | Removed
                | Slot { .. }
                | TaskChange::Status { .. }
                | TaskChange::Session { .. }
                | Blockers { .. }
                | SubIssues { .. },
            ..
        }
    )
}

fn bears_on_costs(change: &Change) -> bool {
    matches!(
        change,
        Change::Task { change: TaskChange::Spend { .. }, .. }
            | Change::Session { change: SessionChange::Cost { .. }, .. }
            | Change::Proposal { .. }
            | Change::Review { .. }
            | Change::Plan { .. }
            | Change::Todo { .. }
    )
}

fn bears_on_coordination(change: &Change) -> bool {
    matches!(
        change,
        Change::Channel { .. }
            | Change::Leases { .. }
            | Change::Session { change: SessionChange::Removed, .. }
    )
}
