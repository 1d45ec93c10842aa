//! The supervisor of every entity of one kind. It starts an entity's actor when there is something
//! for it to do, stops it when there is not, and restarts it within a budget of its own.

use std::collections::HashMap;
use std::sync::Arc;

use ractor::ActorId;
use smart_default::SmartDefault;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::Kind;
use super::actor::{self, EntityActor, Stored};
use crate::support::actor::{Actor, Handled, Mailbox, spawn};
use crate::support::supervision::RestartBudget;
use crate::world::World;
use crate::world::mail::{Addressee, ToSupervisor};

#[derive(derive_new::new)]
pub struct Entities<K: Kind> {
    myself: Mailbox<ToSupervisor<K::Key>>,
    world: Arc<World>,
    #[new(default)]
    entities: HashMap<K::Key, Child<K>>,
    #[new(default)]
    background: JoinSet<()>,
}

#[derive(SmartDefault)]
struct Child<K: Kind> {
    /// `None` from a crash until the restart.
    actor: Option<Mailbox<actor::Message<K>>>,
    /// Deliveries to the present actor. Its `Idle` counts only if it has received them all.
    delivered: u64,
    held_back: Vec<actor::Message<K>>,
    budget: RestartBudget,
}

impl<K: Kind> Child<K> {
    fn send(&mut self, message: actor::Message<K>) {
        let Some(actor) = &self.actor else { return self.held_back.push(message) };
        self.delivered += u64::from(matches!(message, actor::Message::Deliver { .. }));
        // An actor that has just crashed refuses the message, and its successor gets it.
        self.held_back.extend(actor.offer(message));
    }
}

impl<K: Kind> Actor for Entities<K> {
    type Message = ToSupervisor<K::Key>;

    async fn start(&mut self) -> Handled {
        let registry = Arc::clone(&self.world.registry);
        let busy = registry.store.busy().await?.into_iter();
        for key in busy.filter(|entity| registry.require_readable(entity).is_ok()).flat_map(K::Key::try_from)
        {
            self.start_child(key).await?;
        }
        Ok(())
    }

    async fn handle(&mut self, message: Self::Message) -> Handled {
        match message {
            ToSupervisor::Deliver { key, mail, reply } => {
                let input = Box::new((*mail).into());
                self.send(key, actor::Message::Deliver { input, reply }).await?;
            }
            ToSupervisor::Ask { key, query } => {
                let world = Arc::clone(&self.world);
                self.background.spawn(async move { K::answer(key, query, &world).await });
            }
            ToSupervisor::Idle { key, received } => {
                let is_idle = |child: &Child<K>| child.actor.is_some() && child.delivered == received;
                if self.entities.get(&key).is_some_and(is_idle)
                    && let Some(actor) = self.entities.remove(&key).and_then(|child| child.actor)
                {
                    actor.stop(None);
                }
            }
            ToSupervisor::Restart(key) => _ = self.start_child(key).await?,
            #[cfg(feature = "faults")]
            ToSupervisor::Crash(key, victim, wire) => {
                self.send(key, actor::Message::Crash(victim, wire)).await?
            }
        }
        while self.background.try_join_next().is_some() {}
        Ok(())
    }

    async fn on_child_ended(&mut self, id: ActorId, cause: String) -> Handled {
        let is_it = |child: &Child<K>| child.actor.as_ref().is_some_and(|actor| actor.get_id() == id);
        let Some((key, child)) = self.entities.iter_mut().find(|(_, child)| is_it(child)) else {
            return Ok(());
        };
        child.actor = None;
        let restart = child.budget.record_crash(Instant::now());
        tracing::error!(entity = %key.entity(), cause, ?restart, "an entity's actor crashed");
        let key = key.clone();
        let stored = Stored::<K>::unloaded(Arc::clone(&self.world), key.clone());
        let myself = self.myself.clone();
        self.background.spawn(async move {
            if restart.budget_spent {
                stored.park(cause).await;
            }
            tokio::time::sleep(restart.after).await;
            myself.tell(ToSupervisor::Restart(key));
        });
        Ok(())
    }
}

impl<K: Kind> Entities<K> {
    async fn send(&mut self, key: K::Key, message: actor::Message<K>) -> Handled {
        match self.entities.get_mut(&key) {
            Some(child) => child.send(message),
            None => self.start_child(key).await?.send(message),
        }
        Ok(())
    }

    async fn start_child(&mut self, key: K::Key) -> Handled<&mut Child<K>> {
        let stored = Stored::unloaded(Arc::clone(&self.world), key.clone());
        let myself = self.myself.clone();
        let actor = spawn(Some(myself.cell()), |its_own| EntityActor::new(its_own, myself, stored)).await?;
        let child = self.entities.entry(key).or_default();
        child.actor = Some(actor);
        child.delivered = 0;
        for message in std::mem::take(&mut child.held_back) {
            child.send(message);
        }
        Ok(child)
    }
}
