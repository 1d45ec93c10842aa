//! The top of the tree. It holds the state directory's lock, and restarts its children for ever.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ractor::{ActorCell, ActorId};
use tokio::time::Instant;

use super::services::{REGISTRY, SERVICES};
use crate::support::actor::{Actor, Handled, Mailbox, spawn};
use crate::support::supervision::RestartBudget;
use crate::world::World;
use crate::world::mail::root::{Job, Message};

/// How long a shutdown waits for a git write or a commit that is under way.
const FINISH_WRITES: Duration = Duration::from_secs(10);

pub struct Root {
    myself: Mailbox<Message>,
    world: Arc<World>,
    /// By their places in `SERVICES`.
    services: HashMap<usize, ActorCell>,
    budgets: HashMap<usize, RestartBudget>,
    /// Each with the number of writes that it has yet to end. It is stopped at none.
    repos: HashMap<PathBuf, (Mailbox<Job>, usize)>,
    /// Dropped with the root, however that ends.
    _held: Box<dyn Send>,
}

impl Actor for Root {
    type Message = Message;

    async fn prepare(&mut self) -> Handled {
        for (place, service) in SERVICES.iter().enumerate() {
            self.services.insert(place, (service.spawn)(Arc::clone(&self.world), self.myself.cell()).await?);
        }
        self.world.root().occupy(self.myself.clone());
        Ok(())
    }

    async fn handle(&mut self, message: Message) -> Handled {
        match message {
            Message::WriteRepo { path, job } => {
                let myself = self.myself.clone();
                let (repo, writes) = match self.repos.entry(path.clone()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(place) => place.insert((spawn(Some(myself.cell()), |_| Repo).await?, 0)),
                };
                *writes += 1;
                repo.tell(Box::pin(async move {
                    job.await;
                    myself.tell(Message::Written(path));
                }));
            }
            Message::Written(path) => {
                if let Entry::Occupied(mut known) = self.repos.entry(path) {
                    known.get_mut().1 = known.get().1.saturating_sub(1);
                    if known.get().1 == 0 {
                        known.remove().0.stop(None);
                    }
                }
            }
            Message::Restart(REGISTRY) => self.restart(0..SERVICES.len()).await,
            Message::Restart(service) => self.restart([service]).await,
        }
        Ok(())
    }

    async fn on_child_ended(&mut self, child: ActorId, cause: String) -> Handled {
        // A repository's actor has no state, and the next write starts another.
        self.repos.retain(|_, (repo, _)| repo.get_id() != child);
        let crashed = self.services.extract_if(|_, cell| cell.get_id() == child).next();
        if let Some((service, _)) = crashed {
            if service == REGISTRY {
                // Nobody knows which of their last publications were stored, so all load afresh.
                self.services.drain().for_each(|(_, cell)| cell.kill());
            }
            self.restart_later(service, &cause);
        }
        Ok(())
    }

    async fn on_stopped(&mut self) {
        let registry = self.services.remove(&REGISTRY);
        self.services.values().for_each(ActorCell::kill);
        let writers: Vec<_> = self.repos.values().map(|(repo, _)| repo.cell()).chain(registry).collect();
        for writer in writers {
            if let Err(error) = writer.stop_and_wait(None, Some(FINISH_WRITES)).await {
                tracing::warn!(%error, "an actor did not stop in good order");
            }
        }
    }
}

impl Root {
    pub fn new(myself: Mailbox<Message>, world: Arc<World>, held: Box<dyn Send>) -> Self {
        Self { myself, world, services: [].into(), budgets: [].into(), repos: [].into(), _held: held }
    }

    async fn restart(&mut self, services: impl IntoIterator<Item = usize>) {
        for service in services {
            if self.services.contains_key(&service) {
                continue;
            }
            match (SERVICES[service].spawn)(Arc::clone(&self.world), self.myself.cell()).await {
                Ok(cell) => drop(self.services.insert(service, cell)),
                Err(error) => self.restart_later(service, &error.to_string()),
            }
        }
    }

    /// The engine cannot do without any of these, so a spent budget only means a longer delay.
    fn restart_later(&mut self, service: usize, cause: &str) {
        let restart = self.budgets.entry(service).or_default().record_crash(Instant::now());
        tracing::error!(service = SERVICES[service].name, cause, after = ?restart.after, "an actor crashed, and will be restarted");
        self.myself.tell_after(restart.after, Message::Restart(service));
    }
}

/// Fetches, pushes and landings in one repository take turns through it, and so do the making and the removal
/// of its replicas. git's own locks fail rather than wait, so two writes at once would fail a task.
struct Repo;

impl Actor for Repo {
    type Message = Job;

    async fn handle(&mut self, job: Job) -> Handled {
        job.await;
        Ok(())
    }
}
