//! The supervisor of every entity of one kind. It starts an entity's actor when there is something
//! for it to do, stops it when there is not, and restarts it within a budget of its own.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::Kind;
use super::actor::{self, EntityActor, park};
use crate::support::address::tell;
use crate::support::supervision::{RestartBudget, ended_child};
use crate::world::World;
#[cfg(feature = "faults")]
use crate::world::mail::Victim;
use crate::world::mail::{Addressee, ToSupervisor};

pub struct Entities<K>(pub Arc<World>, pub PhantomData<K>);

pub struct Children<K: Kind> {
    entities: HashMap<K::Key, Child<K>>,
    background: JoinSet<()>,
}

struct Child<K: Kind> {
    /// `None` from a crash until the restart.
    actor: Option<ActorRef<actor::Message<K>>>,
    /// Deliveries to the present actor. Its `Idle` counts only if it has received them all.
    delivered: u64,
    held_back: Vec<actor::Message<K>>,
    budget: RestartBudget,
}

impl<K: Kind> Child<K> {
    fn new() -> Self {
        Self { actor: None, delivered: 0, held_back: Vec::new(), budget: RestartBudget::default() }
    }

    fn send(&mut self, message: actor::Message<K>) {
        let Some(actor) = &self.actor else { return self.held_back.push(message) };
        self.delivered += u64::from(matches!(message, actor::Message::Deliver { .. }));
        // An actor that has just crashed refuses the message, and its successor gets it.
        if let Err(ractor::MessagingErr::SendErr(message)) = actor.send_message(message) {
            self.held_back.push(message);
        }
    }
}

impl<K: Kind> Actor for Entities<K> {
    type Msg = ToSupervisor<K::Key>;
    type State = Children<K>;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<ToSupervisor<K::Key>>,
        (): (),
    ) -> Result<Children<K>, ActorProcessingErr> {
        Ok(Children { entities: HashMap::new(), background: JoinSet::new() })
    }

    async fn post_start(
        &self,
        myself: ActorRef<ToSupervisor<K::Key>>,
        children: &mut Children<K>,
    ) -> Result<(), ActorProcessingErr> {
        let registry = &self.0.registry;
        let busy = registry.store.busy().await?.into_iter();
        for key in busy.filter(|entity| registry.require_readable(entity).is_ok()).filter_map(K::Key::of) {
            self.start(key, &myself, children).await?;
        }
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<ToSupervisor<K::Key>>,
        message: ToSupervisor<K::Key>,
        children: &mut Children<K>,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            ToSupervisor::Deliver { key, mail, reply } => {
                let input = Box::new((*mail).into());
                self.send(key, actor::Message::Deliver { input, reply }, &myself, children).await?;
            }
            ToSupervisor::Ask { key, query } => {
                let world = Arc::clone(&self.0);
                children.background.spawn(async move { K::answer(key, query, &world).await });
            }
            ToSupervisor::Idle { key, received } => {
                let is_idle = |child: &Child<K>| child.actor.is_some() && child.delivered == received;
                if children.entities.get(&key).is_some_and(is_idle)
                    && let Some(actor) = children.entities.remove(&key).and_then(|child| child.actor)
                {
                    actor.stop(None);
                }
            }
            ToSupervisor::Restart(key) => _ = self.start(key, &myself, children).await?,
            #[cfg(feature = "faults")]
            ToSupervisor::Crash(victim, wire) => match victim {
                Victim::Supervisor => crate::support::tripwire::panic(wire),
                Victim::Entity(key) => self.send(key, actor::Message::Crash(wire), &myself, children).await?,
                Victim::SessionOf(key) => {
                    self.send(key, actor::Message::CrashSession(wire), &myself, children).await?
                }
            },
        }
        while children.background.try_join_next().is_some() {}
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<ToSupervisor<K::Key>>,
        event: SupervisionEvent,
        children: &mut Children<K>,
    ) -> Result<(), ActorProcessingErr> {
        let Some((id, cause)) = ended_child(event) else { return Ok(()) };
        let is_it = |child: &Child<K>| child.actor.as_ref().is_some_and(|actor| actor.get_id() == id);
        let Some((key, child)) = children.entities.iter_mut().find(|(_, child)| is_it(child)) else {
            return Ok(());
        };
        child.actor = None;
        let restart = child.budget.record_crash(Instant::now());
        tracing::error!(entity = %key.entity(), cause, ?restart, "an entity's actor crashed");
        let key = key.clone();
        let world = Arc::clone(&self.0);
        children.background.spawn(async move {
            if restart.budget_spent {
                park::<K>(&world, &key, &cause).await;
            }
            tokio::time::sleep(restart.after).await;
            tell(&myself, ToSupervisor::Restart(key));
        });
        Ok(())
    }
}

impl<K: Kind> Entities<K> {
    async fn send(
        &self,
        key: K::Key,
        message: actor::Message<K>,
        myself: &ActorRef<ToSupervisor<K::Key>>,
        children: &mut Children<K>,
    ) -> Result<(), ActorProcessingErr> {
        match children.entities.get_mut(&key) {
            Some(child) => child.send(message),
            None => self.start(key, myself, children).await?.send(message),
        }
        Ok(())
    }

    async fn start<'a>(
        &self,
        key: K::Key,
        myself: &ActorRef<ToSupervisor<K::Key>>,
        children: &'a mut Children<K>,
    ) -> Result<&'a mut Child<K>, ActorProcessingErr> {
        let owner = EntityActor { world: Arc::clone(&self.0), key: key.clone(), supervisor: myself.clone() };
        let (actor, _) = Actor::spawn_linked(None, owner, (), myself.get_cell()).await?;
        let child = children.entities.entry(key).or_insert_with(Child::new);
        child.actor = Some(actor);
        child.delivered = 0;
        for message in std::mem::take(&mut child.held_back) {
            child.send(message);
        }
        Ok(child)
    }
}
