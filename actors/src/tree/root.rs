//! The top of the tree. It holds the state directory's lock, and restarts its children for ever.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::time::Instant;

use super::repo::RepoActor;
use super::services::{REGISTRY, SERVICES};
use crate::support::address::tell;
use crate::support::supervision::{RestartBudget, ended_child};
use crate::world::World;
use crate::world::mail::root::{Job, Message};

/// How long a shutdown waits for a git write or a commit that is under way.
const FINISH_WRITES: Duration = Duration::from_secs(10);

pub struct Root(pub Arc<World>);

pub struct Children {
    /// By their places in `SERVICES`.
    services: HashMap<usize, ActorCell>,
    budgets: HashMap<usize, RestartBudget>,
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
        for (place, service) in SERVICES.iter().enumerate() {
            children.services.insert(place, (service.spawn)(Arc::clone(&self.0), myself.get_cell()).await?);
        }
        self.0.root().occupy(myself);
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
            Message::Restart(REGISTRY) => self.start(0..SERVICES.len(), &myself, children).await,
            Message::Restart(service) => self.start([service], &myself, children).await,
            #[cfg(feature = "faults")]
            Message::Crash(wire) => crate::support::tripwire::panic(wire),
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
            if service == REGISTRY {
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
        let registry = children.services.remove(&REGISTRY);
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
    async fn start(
        &self,
        services: impl IntoIterator<Item = usize>,
        myself: &ActorRef<Message>,
        children: &mut Children,
    ) {
        for service in services {
            if children.services.contains_key(&service) {
                continue;
            }
            match (SERVICES[service].spawn)(Arc::clone(&self.0), myself.get_cell()).await {
                Ok(cell) => drop(children.services.insert(service, cell)),
                Err(error) => children.restart_later(service, &error.to_string(), myself),
            }
        }
    }
}

impl Children {
    /// The engine cannot do without any of these, so a spent budget only means a longer delay.
    fn restart_later(&mut self, service: usize, cause: &str, myself: &ActorRef<Message>) {
        let restart = self.budgets.entry(service).or_default().record_crash(Instant::now());
        tracing::error!(service = SERVICES[service].name, cause, after = ?restart.after, "an actor crashed, and will be restarted");
        myself.send_after(restart.after, move || Message::Restart(service));
    }
}
