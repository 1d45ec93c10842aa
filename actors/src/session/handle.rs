//! An owner's hold on its session's actor: starting it, steering it, and restarting it.

use std::sync::Arc;

use coli_protocol::SessionId;
use coli_runtimes::Input;
use ractor::{ActorCell, ActorId, SpawnErr};
use tokio::sync::watch;
use tokio::time::Instant;

use super::coordination::Caller;
use super::{Message, SessionActor, SessionSpec, Tell, ToolCalls};
use crate::support::actor::{Mailbox, spawn};
use crate::support::supervision::{Restart, RestartBudget};
use crate::world::World;

/// Keeps one session's actor alive. Dropping it stops that actor, and leaves the runner be.
#[derive(derive_new::new)]
pub struct SessionHandle {
    pub id: SessionId,
    /// `None` from a crash until the restart.
    #[new(default)]
    actor: Option<Mailbox<Message>>,
    #[new(value = "Instant::now()")]
    restart_at: Instant,
    #[new(default)]
    inputs: watch::Sender<Vec<Input>>,
    #[new(default)]
    budget: RestartBudget,
}

impl SessionHandle {
    pub fn is_due_to_start(&self) -> bool {
        self.actor.is_none() && self.restart_at <= Instant::now()
    }

    /// `parent` is the owner's actor, if it is one.
    pub async fn start(
        &mut self,
        world: Arc<World>,
        spec: SessionSpec,
        parent: Option<ActorCell>,
        owner: Tell,
    ) -> Result<(), SpawnErr> {
        let inputs = self.inputs.subscribe();
        let caller = Caller { session: spec.session.id.clone(), seat: spec.seat.clone() };
        let make = |myself: Mailbox<Message>| {
            let tool_calls = ToolCalls::new(Arc::clone(&world), myself.clone(), caller);
            SessionActor::new(myself, world, owner, spec, inputs, tool_calls)
        };
        self.actor = Some(spawn(parent, make).await?);
        Ok(())
    }

    /// Sets every input that the runner has not confirmed. It passes on each only once, so they are
    /// all sent again on each connection.
    pub fn steer(&self, inputs: Vec<Input>) {
        self.inputs.send_if_modified(|known| std::mem::replace(known, inputs) != *known);
    }

    /// Gives `None` for a child that is not this session's actor.
    pub fn on_child_ended(&mut self, child: ActorId, cause: &str) -> Option<Restart> {
        self.actor.take_if(|actor| actor.get_id() == child)?;
        let restart = self.budget.record_crash(Instant::now());
        tracing::error!(session = %self.id, cause, ?restart, "a session's actor crashed");
        self.restart_at = Instant::now() + restart.after;
        Some(restart)
    }

    /// Returns once its actor can publish nothing more.
    pub(super) async fn end(mut self) {
        if let Some(actor) = self.actor.take()
            && let Err(error) = actor.kill_and_wait(None).await
        {
            tracing::debug!(session = %self.id, %error, "a session's actor had already ended");
        }
    }

    #[cfg(feature = "faults")]
    pub fn crash(&self, wire: crate::support::faults::Tripwire) {
        match &self.actor {
            Some(actor) => actor.crash(wire),
            None => wire.send(()),
        }
    }
}

impl Drop for SessionHandle {
    fn drop(&mut self) {
        if let Some(actor) = &self.actor {
            actor.kill();
        }
    }
}
