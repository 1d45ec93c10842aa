//! How actors reach one another. An entity's key is its address, and says by its type what the entity takes.
//!
//! The modules here hold what one kind may tell another, so that no kind has to import a kind.

pub mod channel;
pub mod leases;
pub mod plan;
pub mod pollers;
pub mod queue;
pub mod root;
pub mod task;

use std::hash::Hash;

use coli_protocol::{Error, ErrorCode, OperationId};
use coli_providers::ProviderError;

use super::World;
use crate::records::Entity;
use crate::support::address::{Address, Reply};

/// The key of an entity of some kind.
pub trait Addressee:
    Into<Entity> + TryFrom<Entity, Error: Send> + Clone + Eq + Hash + Send + Sync + 'static
{
    /// From the operator, or on their behalf. An order may be refused, and a repeat of its id does nothing.
    type Order: Send + 'static;
    /// From the scheduler, a poller or another entity.
    type News: Send + 'static;
    /// A question that changes no record. It carries the way back for its answer.
    type Query: Send + 'static;

    fn entity(&self) -> Entity {
        self.clone().into()
    }
}

pub enum Mail<Key: Addressee> {
    Order { id: OperationId, order: Key::Order },
    News(Key::News),
}

/// What the supervisor of a kind takes.
pub enum ToSupervisor<Key: Addressee> {
    Deliver {
        key: Key,
        mail: Box<Mail<Key>>,
        reply: Reply<Result<(), Error>>,
    },
    Ask {
        key: Key,
        query: Key::Query,
    },
    /// The entity has nothing to do, having received this many deliveries.
    Idle {
        key: Key,
        received: u64,
    },
    Restart(Key),
    #[cfg(feature = "faults")]
    Crash(Key, Victim, crate::support::faults::Tripwire),
}

#[cfg(feature = "faults")]
pub enum Victim {
    Entity,
    ItsSession,
}

impl World {
    pub fn supervisor_of<Key: Addressee>(&self) -> Address<ToSupervisor<Key>> {
        self.addresses.of("entities")
    }

    /// Gives an entity an order, and waits until that has been carried out or refused.
    pub async fn order<Key: Addressee>(
        &self,
        key: &Key,
        id: &OperationId,
        order: Key::Order,
    ) -> Result<(), Error> {
        self.deliver(key, Mail::Order { id: id.clone(), order }).await
    }

    /// Gives an order on the engine's own account. If the operator got there first, that is as good.
    pub async fn order_unless_overtaken<Key: Addressee>(
        &self,
        key: &Key,
        id: &OperationId,
        order: Key::Order,
    ) -> Result<(), ProviderError> {
        match self.order(key, id, order).await {
            Err(error) if error.code != ErrorCode::WrongState => {
                Err(ProviderError::unavailable(error.message))
            }
            _ => Ok(()),
        }
    }

    /// Tells an entity some news, and waits until it has stored what follows from that.
    pub async fn inform<Key: Addressee>(&self, key: &Key, news: Key::News) -> Result<(), ProviderError> {
        self.deliver(key, Mail::News(news)).await.map_err(|error| ProviderError::unavailable(error.message))
    }

    pub async fn ask<Key: Addressee, T>(
        &self,
        key: &Key,
        query: impl FnOnce(Reply<Result<T, ProviderError>>) -> Key::Query,
    ) -> Result<T, ProviderError> {
        self.supervisor_of().call(|reply| ToSupervisor::Ask { key: key.clone(), query: query(reply) }).await?
    }

    async fn deliver<Key: Addressee>(&self, key: &Key, mail: Mail<Key>) -> Result<(), Error> {
        self.registry.require_readable(&key.entity())?;
        let mail = Box::new(mail);
        self.supervisor_of().call(|reply| ToSupervisor::Deliver { key: key.clone(), mail, reply }).await?
    }
}
