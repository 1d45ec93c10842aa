//! The root's children that always run. This is the one list of the kinds of entity.

use std::sync::Arc;

use futures::future::BoxFuture;
use ractor::{ActorCell, SpawnErr};

use crate::entity::Kind;
use crate::entity::supervisor::Entities;
use crate::kinds::{channel, leases, plan, proposal, queue, review, task, todo};
use crate::pollers::Poller;
use crate::records::Entity;
use crate::registry::RegistryActor;
use crate::scheduler::{self, Scheduler};
use crate::session;
use crate::store::NotesCheck;
use crate::support::actor::{Actor, Mailbox, spawn};
use crate::support::address::Address;
use crate::world::World;
use crate::world::mail::pollers::Source;

type Spawning = BoxFuture<'static, Result<ActorCell, SpawnErr>>;

pub struct Service {
    pub name: &'static str,
    /// Starts its actor under this parent.
    pub spawn: fn(Arc<World>, ActorCell) -> Spawning,
    check_notes: NotesCheck,
}

pub const REGISTRY: usize = 0;

/// In the order of starting. A `const` would compile every actor again into each crate that starts a tree.
pub static SERVICES: [Service; 16] = [
    service("registry", |world, parent| {
        let registry = Arc::clone(&world.registry);
        spawn_at(registry.address.clone(), parent, |myself| RegistryActor::new(myself, registry, check_notes))
    }),
    kind::<channel::Record>("channels"),
    kind::<leases::Record>("leases"),
    kind::<task::Record>("tasks"),
    kind::<queue::Record>("queues"),
    kind::<proposal::Record>("proposals"),
    kind::<review::Record>("reviews"),
    kind::<plan::Record>("plans"),
    kind::<todo::Record>("todo"),
    service("scheduler", |world, parent| {
        spawn_at(scheduler::address(&world), parent, |it| Scheduler::new(it, world))
    }),
    service("tracker poller", |world, parent| poller(Source::Tracker, world, parent)),
    service("forge poller", |world, parent| poller(Source::Forge, world, parent)),
    service("review poller", |world, parent| poller(Source::Reviews, world, parent)),
    service("branch poller", |world, parent| poller(Source::Branches, world, parent)),
    service("radar", |world, parent| poller(Source::Radar, world, parent)),
    service("retention poller", |world, parent| poller(Source::Retention, world, parent)),
];

const fn service(name: &'static str, spawn: fn(Arc<World>, ActorCell) -> Spawning) -> Service {
    Service { name, spawn, check_notes: |_, _| Ok(()) }
}

const fn kind<K: Kind>(name: &'static str) -> Service {
    Service {
        name,
        spawn: |world, parent| spawn_at(world.supervisor_of(), parent, |it| Entities::<K>::new(it, world)),
        check_notes: |entity, notes| match K::Key::try_from(entity.clone()) {
            Ok(_) => serde_json::from_str::<K::Notes>(notes).map(drop),
            Err(_) => Ok(()),
        },
    }
}

fn poller(source: Source, world: Arc<World>, parent: ActorCell) -> Spawning {
    spawn_at(source.address(&world), parent, move |myself| Poller::new(myself, world, source))
}

fn check_notes(entity: &Entity, notes: &str) -> serde_json::Result<()> {
    if let Entity::Session(_) = entity {
        return serde_json::from_str::<session::Notes>(notes).map(drop);
    }
    SERVICES.iter().try_for_each(|service| (service.check_notes)(entity, notes))
}

fn spawn_at<A: Actor>(
    address: Address<A::Message>,
    parent: ActorCell,
    make: impl FnOnce(Mailbox<A::Message>) -> A + Send + 'static,
) -> Spawning {
    Box::pin(async move {
        let actor = spawn(Some(parent), make).await?;
        address.occupy(actor.clone());
        Ok(actor.cell())
    })
}
