//! A way to reach an actor that outlives its restarts.

use std::any::{Any, TypeId};
use std::collections::HashMap;

use coli_protocol::Error;
use coli_providers::ProviderError;
use futures::TryFutureExt;
use parking_lot::Mutex;
use ractor::MessagingErr;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::actor::{Letter, Mailbox};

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

/// Where an actor can be reached. While it is being restarted, messages wait for its successor.
pub struct Address<M> {
    occupant: watch::Sender<Option<Mailbox<M>>>,
    closed: CancellationToken,
}

impl<M> Clone for Address<M> {
    fn clone(&self) -> Self {
        Self { occupant: self.occupant.clone(), closed: self.closed.clone() }
    }
}

/// The type of a service's messages, and its name.
type Label = (TypeId, &'static str);

/// The addresses of one engine's services.
#[derive(Default)]
pub struct Addresses {
    known: Mutex<HashMap<Label, Box<dyn Any + Send>>>,
    closed: CancellationToken,
}

impl Addresses {
    pub fn of<M: Send + 'static>(&self, name: &'static str) -> Address<M> {
        let mut known = self.known.lock();
        let new = || Address::<M> { occupant: watch::Sender::new(None), closed: self.closed.clone() };
        let address = known.entry((TypeId::of::<M>(), name)).or_insert_with(|| Box::new(new()));
        address.downcast_ref().cloned().expect("an address is kept under the type of its messages")
    }

    /// Fails every message from now on, and those that wait, so that nobody waits for an actor that will not come back.
    pub fn close(&self) {
        self.closed.cancel();
    }

    pub fn close_on_drop(&self) -> DropGuard {
        self.closed.clone().drop_guard()
    }

    pub fn are_closed(&self) -> bool {
        self.closed.is_cancelled()
    }
}

impl<M: Send + 'static> Address<M> {
    pub fn occupy(&self, actor: Mailbox<M>) {
        self.occupant.send_replace(Some(actor));
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled()
    }

    pub async fn send(&self, message: M) -> Result<(), Gone> {
        self.post(Letter::Message(message)).await
    }

    pub(super) async fn post(&self, mut letter: Letter<M>) -> Result<(), Gone> {
        let mut occupant = self.occupant.subscribe();
        while !self.is_closed() {
            if let Some(actor) = &*occupant.borrow_and_update() {
                match actor.0.send_message(letter) {
                    Ok(()) => return Ok(()),
                    Err(MessagingErr::SendErr(unsent)) => letter = unsent,
                    Err(_) => break,
                }
            }
            self.closed.run_until_cancelled(occupant.changed()).await;
        }
        Err(Gone)
    }

    pub async fn call<R>(&self, message: impl FnOnce(Reply<R>) -> M) -> Result<R, Gone> {
        let (reply, answer) = Reply::channel();
        self.send(message(reply)).await?;
        answer.await
    }
}

/// Where the answer to a call goes.
pub struct Reply<R>(oneshot::Sender<R>);

impl<R> Reply<R> {
    pub fn channel() -> (Self, impl Future<Output = Result<R, Gone>>) {
        let (sender, receiver) = oneshot::channel();
        (Self(sender), receiver.map_err(|_| Gone))
    }

    /// A caller may stop waiting at any time, so nobody listening is no error.
    pub fn send(self, answer: R) {
        drop(self.0.send(answer));
    }
}
