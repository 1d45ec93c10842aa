//! The supervisor of every task. It starts a task's actor when there is something for it to do,
//! stops it when there is not, and restarts it within a budget of its own.

use std::collections::HashMap;
use std::sync::Arc;

use coli_protocol::{Error, IssueKey};
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::address::{Reply, tell};
use crate::supervision::{RestartBudget, ended_child};
use crate::task::{self, Input, TaskActor};
use crate::world::World;

pub enum Message {
    Deliver {
        key: IssueKey,
        input: Box<Input>,
        reply: Reply<Result<(), Error>>,
    },
    /// The task has nothing to do, having received this many deliveries.
    Idle {
        key: IssueKey,
        received: u64,
    },
    Restart(IssueKey),
    #[cfg(feature = "faults")]
    Forward {
        key: IssueKey,
        message: task::Message,
    },
    #[cfg(feature = "faults")]
    Crash(crate::faults::Tripwire),
}

pub struct Entities(pub Arc<World>);

#[derive(Default)]
pub struct Children {
    tasks: HashMap<IssueKey, Child>,
    restarts: JoinSet<()>,
}

#[derive(Default)]
struct Child {
    /// `None` from a crash until the restart.
    actor: Option<ActorRef<task::Message>>,
    /// Deliveries to the present actor. Its `Idle` counts only if it has received them all.
    delivered: u64,
    held_back: Vec<task::Message>,
    budget: RestartBudget,
}

impl Child {
    fn send(&mut self, message: task::Message) {
        let Some(actor) = &self.actor else { return self.held_back.push(message) };
        self.delivered += u64::from(matches!(message, task::Message::Deliver { .. }));
        // An actor that has just crashed refuses the message, and its successor gets it.
        if let Err(ractor::MessagingErr::SendErr(message)) = actor.send_message(message) {
            self.held_back.push(message);
        }
    }
}

impl Actor for Entities {
    type Msg = Message;
    type State = Children;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<Children, ActorProcessingErr> {
        Ok(Children::default())
    }

    async fn post_start(
        &self,
        myself: ActorRef<Message>,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        for key in self.0.registry.store.busy_tasks().await? {
            self.start(key, &myself, children).await?;
        }
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Deliver { key, input, reply } => {
                self.send(key, task::Message::Deliver { input, reply }, &myself, children).await?;
            }
            Message::Idle { key, received } => {
                let is_idle = |child: &Child| child.actor.is_some() && child.delivered == received;
                if children.tasks.get(&key).is_some_and(is_idle)
                    && let Some(actor) = children.tasks.remove(&key).and_then(|child| child.actor)
                {
                    actor.stop(None);
                }
            }
            Message::Restart(key) => {
                while children.restarts.try_join_next().is_some() {}
                self.start(key, &myself, children).await?;
            }
            #[cfg(feature = "faults")]
            Message::Forward { key, message } => self.send(key, message, &myself, children).await?,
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
        let Some((id, cause)) = ended_child(event) else { return Ok(()) };
        let is_it = |child: &Child| child.actor.as_ref().is_some_and(|actor| actor.get_id() == id);
        let Some((key, child)) = children.tasks.iter_mut().find(|(_, child)| is_it(child)) else {
            return Ok(());
        };
        child.actor = None;
        let restart = child.budget.record_crash(Instant::now());
        tracing::error!(task = %key, cause, ?restart, "a task's actor crashed");
        let (key, world) = (key.clone(), Arc::clone(&self.0));
        children.restarts.spawn(async move {
            if restart.budget_spent {
                task::park(&world, &key, &cause).await;
            }
            tokio::time::sleep(restart.after).await;
            tell(&myself, Message::Restart(key));
        });
        Ok(())
    }
}

impl Entities {
    async fn send(
        &self,
        key: IssueKey,
        message: task::Message,
        myself: &ActorRef<Message>,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        match children.tasks.get_mut(&key) {
            Some(child) => child.send(message),
            None => self.start(key, myself, children).await?.send(message),
        }
        Ok(())
    }

    async fn start<'a>(
        &self,
        key: IssueKey,
        myself: &ActorRef<Message>,
        children: &'a mut Children,
    ) -> Result<&'a mut Child, ActorProcessingErr> {
        let task = TaskActor { world: Arc::clone(&self.0), key: key.clone(), supervisor: myself.clone() };
        let (actor, _) = Actor::spawn_linked(None, task, (), myself.get_cell()).await?;
        let child = children.tasks.entry(key).or_default();
        (child.actor, child.delivered) = (Some(actor), 0);
        for message in std::mem::take(&mut child.held_back) {
            child.send(message);
        }
        Ok(child)
    }
}
