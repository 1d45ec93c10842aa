//! The registry orders every change, stores it, and only then broadcasts and acknowledges it.

mod actor;
mod batch;
mod feed;
mod unreadable;

use std::collections::HashMap;
use std::sync::Arc;

use coli_protocol::{Change, Error, Mirror, Schedule, State, Version};
use coli_providers::ProviderError;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

pub use self::actor::{Message, RegistryActor};
pub use self::feed::Feed;
use crate::records::{Entity, Revision, Topic, View};
use crate::store::Store;
use crate::support::address::{Address, Gone, Reply};

/// One entity's changes, which are stored all together or not at all.
#[derive(Debug)]
pub struct Publication {
    pub entity: Entity,
    /// The revision that the changes were decided on.
    pub revision: Revision,
    pub changes: Vec<Change>,
    /// The owner's working notes as JSON: stored with the record, and shown to no client.
    pub notes: Option<String>,
    /// Whether the entity needs its actor, so that a restart knows which to start.
    pub busy: bool,
}

impl Publication {
    pub fn new(entity: Entity, revision: Revision, changes: impl IntoIterator<Item = Change>) -> Self {
        Self { entity, revision, changes: changes.into_iter().collect(), notes: None, busy: false }
    }

    pub fn with_notes(self, notes: &impl Serialize) -> Result<Self, RegistryError> {
        Ok(Self { notes: Some(serde_json::to_string(notes).map_err(RegistryError::invalid)?), ..self })
    }
}

/// An entity as its owner last published it.
#[derive(Debug)]
pub struct Loaded {
    pub revision: Revision,
    /// Holds this entity alone, if it exists.
    pub state: State,
    pub notes: Option<String>,
}

impl Loaded {
    pub fn notes<T: DeserializeOwned>(&self) -> Result<Option<T>, RegistryError> {
        self.notes.as_deref().map(serde_json::from_str).transpose().map_err(RegistryError::invalid)
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum RegistryError {
    #[error("{0} was changed by another actor")]
    Stale(Entity),
    #[error("a record does not fit the store: {0}")]
    Invalid(String),
    #[error(transparent)]
    Store(#[from] ProviderError),
    #[error(transparent)]
    Gone(#[from] Gone),
}

impl RegistryError {
    fn invalid(cause: impl ToString) -> Self {
        Self::Invalid(cause.to_string())
    }
}

impl From<RegistryError> for Error {
    fn from(error: RegistryError) -> Self {
        Self::unavailable(error.to_string())
    }
}

impl From<RegistryError> for ProviderError {
    fn from(error: RegistryError) -> Self {
        Self::unavailable(error.to_string())
    }
}

/// The way to the registry's actor.
#[derive(derive_new::new)]
pub struct Registry {
    pub address: Address<Message>,
    pub store: Store,
    #[new(default)]
    committed: watch::Sender<Version>,
    #[new(default)]
    schedule: watch::Sender<Arc<Schedule>>,
    /// With the causes.
    #[new(default)]
    unreadable: Mutex<HashMap<Entity, String>>,
    #[new(default)]
    topics: [watch::Sender<()>; Topic::ALL.len()],
}

impl Registry {
    /// Returns the entity's new revision, once the changes are on disk.
    pub async fn publish(&self, publication: Publication) -> Result<Revision, RegistryError> {
        self.address.call(|reply| Message::Publish(publication, reply)).await?
    }

    pub async fn load(&self, entity: Entity) -> Result<Loaded, RegistryError> {
        self.address.call(|reply| Message::Load(entity, reply)).await?
    }

    /// Looks at the committed state. Everyone waits meanwhile, so take what is needed and no more.
    pub async fn read<T: Send + 'static>(
        &self,
        look: impl FnOnce(&View) -> T + Send + 'static,
    ) -> Result<T, Gone> {
        self.address.call(|reply: Reply<T>| Message::Read(Box::new(|view| reply.send(look(view))))).await
    }

    /// The version of the last delta that was stored.
    pub fn version(&self) -> Version {
        *self.committed.borrow()
    }

    /// The schedule as it was last stored.
    pub fn schedule(&self) -> Arc<Schedule> {
        Arc::clone(&self.schedule.borrow())
    }

    fn announce(&self, mirror: &Mirror) {
        if *self.schedule() != *mirror.state().schedule() {
            self.schedule.send_replace(Arc::new(mirror.state().schedule().clone()));
        }
        self.committed.send_replace(mirror.version());
    }

    /// Waits until `look` finds something. It looks again at each change that `topic` covers.
    pub async fn wait_for<T: Send + 'static>(
        &self,
        topic: Topic,
        look: impl Fn(&State) -> Option<T> + Send + Sync + 'static,
    ) -> Result<T, Gone> {
        let look = Arc::new(look);
        let mut changes = self.watch(topic);
        loop {
            let look = Arc::clone(&look);
            if let Some(found) = self.read(move |view| look(view.state())).await? {
                return Ok(found);
            }
            changes.changed().await.map_err(|_| Gone)?;
        }
    }

    pub fn watch(&self, topic: Topic) -> watch::Receiver<()> {
        self.topics[topic as usize].subscribe()
    }
}
