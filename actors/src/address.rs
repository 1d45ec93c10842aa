//! A way to reach an actor that outlives its restarts.

use coli_protocol::Error;
use coli_providers::ProviderError;
use ractor::{ActorRef, Message, MessagingErr};
use tokio::sync::{oneshot, watch};

/// The actor ended before it answered, or the engine has shut down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("The engine is restarting or has stopped. Try again.")]
pub struct Gone;

impl From<Gone> for Error {
    fn from(gone: Gone) -> Self {
        Self::unavailable(gone.to_string())
    }
}

impl From<Gone> for ProviderError {
    fn from(gone: Gone) -> Self {
        Self::unavailable(gone.to_string())
    }
}

enum Occupant<M> {
    Awaited,
    Present(ActorRef<M>),
    Closed,
}

/// Where an actor can be reached. While it is being restarted, messages wait for its successor.
pub struct Address<M>(watch::Sender<Occupant<M>>);

impl<M: Message> Default for Address<M> {
    fn default() -> Self {
        Self(watch::Sender::new(Occupant::Awaited))
    }
}

impl<M: Message> Address<M> {
    pub fn occupy(&self, actor: ActorRef<M>) {
        self.0.send_modify(|occupant| {
            if !matches!(occupant, Occupant::Closed) {
                *occupant = Occupant::Present(actor);
            }
        });
    }

    /// Fails every message from now on, and those that wait.
    pub fn close(&self) {
        self.0.send_replace(Occupant::Closed);
    }

    pub fn is_closed(&self) -> bool {
        matches!(*self.0.borrow(), Occupant::Closed)
    }

    pub async fn send(&self, mut message: M) -> Result<(), Gone> {
        let mut occupant = self.0.subscribe();
        loop {
            match &*occupant.borrow_and_update() {
                Occupant::Awaited => {}
                Occupant::Closed => return Err(Gone),
                Occupant::Present(actor) => match actor.send_message(message) {
                    Ok(()) => return Ok(()),
                    Err(MessagingErr::SendErr(unsent)) => message = unsent,
                    Err(_) => return Err(Gone),
                },
            }
            occupant.changed().await.map_err(|_| Gone)?;
        }
    }

    pub async fn call<R>(&self, message: impl FnOnce(Reply<R>) -> M) -> Result<R, Gone> {
        let (reply, answer) = Reply::channel();
        self.send(message(reply)).await?;
        answer.await.map_err(|_| Gone)
    }
}

/// Calls an actor that the caller does not outlive, such as its parent.
pub async fn call<M: Message, R>(
    actor: &ActorRef<M>,
    message: impl FnOnce(Reply<R>) -> M,
) -> Result<R, Gone> {
    let (reply, answer) = Reply::channel();
    actor.send_message(message(reply)).map_err(|_| Gone)?;
    answer.await.map_err(|_| Gone)
}

/// Tells an actor something that matters only for as long as it lives.
pub fn tell<M: Message>(actor: &ActorRef<M>, message: M) {
    if actor.send_message(message).is_err() {
        tracing::trace!("a message outlived its actor");
    }
}

/// Where the answer to a call goes.
pub struct Reply<R>(oneshot::Sender<R>);

impl<R> Reply<R> {
    fn channel() -> (Self, oneshot::Receiver<R>) {
        let (sender, receiver) = oneshot::channel();
        (Self(sender), receiver)
    }

    /// A caller may stop waiting at any time, so nobody listening is no error.
    pub fn send(self, answer: R) {
        drop(self.0.send(answer));
    }
}
