//! The top of the tree. It holds the state directory's lock, and restarts its children for ever.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use tokio::time::Instant;

use crate::address::{Address, tell};
use crate::owner::supervisor::Entities;
use crate::pollers::{Poller, Source};
use crate::registry::RegistryActor;
use crate::repo::{Job, RepoActor};
use crate::scheduler::Scheduler;
use crate::supervision::{RestartBudget, ended_child};
use crate::world::World;

/// How long a shutdown waits for a git write or a commit that is under way.
const FINISH_WRITES: Duration = Duration::from_secs(10);

pub enum Message {
    WriteRepo {
        path: PathBuf,
        job: Job,
    },
    /// A write at this path has ended.
    Written(PathBuf),
    Restart(Service),
    #[cfg(feature = "faults")]
    Crash(crate::faults::Tripwire),
}

/// The children that always run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Service {
    Registry,
    Tasks,
    Proposals,
    Reviews,
    Plans,
    Channels,
    Leases,
    Todo,
    Scheduler,
    Poller(Source),
}

impl Service {
    /// In the order of starting. They stop in reverse.
    const ALL: [Self; 15] = [
        Self::Registry,
        Self::Channels,
        Self::Leases,
        Self::Tasks,
        Self::Proposals,
        Self::Reviews,
        Self::Plans,
        Self::Todo,
        Self::Scheduler,
        Self::Poller(Source::Tracker),
        Self::Poller(Source::Forge),
        Self::Poller(Source::Reviews),
        Self::Poller(Source::Branches),
        Self::Poller(Source::Radar),
        Self::Poller(Source::Retention),
    ];
}

pub struct Root(pub Arc<World>);

pub struct Children {
    services: HashMap<Service, ActorCell>,
    budgets: HashMap<Service, RestartBudget>,
    /// Each with the number of writes that it has yet to end. It is stopped at none.
    repos: HashMap<PathBuf, (ActorRef<Job>, usize)>,
    /// Dropped with the root, however that ends.
    _held: Box<dyn Send>,
}

impl Actor for Root {
    type Msg = Message;
    type State = Children;
    type Arguments = Box<dyn Send>;

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        held: Box<dyn Send>,
    ) -> Result<Children, ActorProcessingErr> {
        let mut children = Children {
            services: HashMap::new(),
            budgets: HashMap::new(),
            repos: HashMap::new(),
            _held: held,
        };
        for service in Service::ALL {
            children.services.insert(service, self.spawn(service, &myself).await?);
        }
        self.0.root.occupy(myself);
        Ok(children)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::WriteRepo { path, job } => {
                let (repo, writes) = match children.repos.entry(path.clone()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(place) => place
                        .insert((Actor::spawn_linked(None, RepoActor, (), myself.get_cell()).await?.0, 0)),
                };
                *writes += 1;
                let job: Job = Box::pin(async move {
                    job.await;
                    tell(&myself, Message::Written(path));
                });
                tell(repo, job);
            }
            Message::Written(path) => {
                if let Entry::Occupied(mut known) = children.repos.entry(path) {
                    known.get_mut().1 = known.get().1.saturating_sub(1);
                    if known.get().1 == 0 {
                        known.remove().0.stop(None);
                    }
                }
            }
            Message::Restart(Service::Registry) => self.start(&Service::ALL, &myself, children).await,
            Message::Restart(service) => self.start(&[service], &myself, children).await,
            #[cfg(feature = "faults")]
            Message::Crash(wire) => crate::faults::panic(wire),
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        let Some((child, cause)) = ended_child(event) else { return Ok(()) };
        // A repository's actor has no state, and the next write starts another.
        children.repos.retain(|_, (repo, _)| repo.get_id() != child);
        let crashed = children.services.extract_if(|_, cell| cell.get_id() == child).next();
        if let Some((service, _)) = crashed {
            if service == Service::Registry {
                // Nobody knows which of their last publications were stored, so all load afresh.
                children.services.drain().for_each(|(_, cell)| cell.kill());
            }
            children.restart_later(service, &cause, &myself);
        }
        Ok(())
    }

    async fn post_stop(
        &self,
        _: ActorRef<Message>,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        let registry = children.services.remove(&Service::Registry);
        children.services.values().for_each(ActorCell::kill);
        let writers: Vec<_> =
            children.repos.values().map(|(repo, _)| repo.get_cell()).chain(registry).collect();
        for writer in writers {
            if let Err(error) = writer.stop_and_wait(None, Some(FINISH_WRITES)).await {
                tracing::warn!(%error, "an actor did not stop in good order");
            }
        }
        Ok(())
    }
}

impl Root {
    async fn start(&self, services: &[Service], myself: &ActorRef<Message>, children: &mut Children) {
        for &service in services {
            if children.services.contains_key(&service) {
                continue;
            }
            match self.spawn(service, myself).await {
                Ok(cell) => drop(children.services.insert(service, cell)),
                Err(error) => children.restart_later(service, &error.to_string(), myself),
            }
        }
    }

    async fn spawn(&self, service: Service, myself: &ActorRef<Message>) -> Result<ActorCell, SpawnErr> {
        let (world, shared) = (&self.0, Arc::clone(&self.0));
        match service {
            Service::Registry => spawn_at(&world.registry.address, RegistryActor(shared), myself).await,
            Service::Tasks => spawn_at(&world.tasks, Entities(shared, PhantomData), myself).await,
            Service::Proposals => spawn_at(&world.proposals, Entities(shared, PhantomData), myself).await,
            Service::Reviews => spawn_at(&world.reviews, Entities(shared, PhantomData), myself).await,
            Service::Plans => spawn_at(&world.plans, Entities(shared, PhantomData), myself).await,
            Service::Channels => spawn_at(&world.channels, Entities(shared, PhantomData), myself).await,
            Service::Leases => spawn_at(&world.leases, Entities(shared, PhantomData), myself).await,
            Service::Todo => spawn_at(&world.todo, Entities(shared, PhantomData), myself).await,
            Service::Scheduler => spawn_at(&world.scheduler, Scheduler(shared), myself).await,
            Service::Poller(source) => {
                spawn_at(source.address(world), Poller { world: shared, source }, myself).await
            }
        }
    }
}

async fn spawn_at<A: Actor<Arguments = ()>>(
    address: &Address<A::Msg>,
    actor: A,
    parent: &ActorRef<Message>,
) -> Result<ActorCell, SpawnErr> {
    let (actor, _) = Actor::spawn_linked(None, actor, (), parent.get_cell()).await?;
    address.occupy(actor.clone());
    Ok(actor.get_cell())
}

impl Children {
    /// The engine cannot do without any of these, so a spent budget only means a longer delay.
    fn restart_later(&mut self, service: Service, cause: &str, myself: &ActorRef<Message>) {
        let restart = self.budgets.entry(service).or_default().record_crash(Instant::now());
        tracing::error!(?service, cause, after = ?restart.after, "an actor crashed, and will be restarted");
        myself.send_after(restart.after, move || Message::Restart(service));
    }
}
