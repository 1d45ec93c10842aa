//! An actor as one value with a mailbox. This is the only place that implements ractor's own trait.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::time::Duration;

use futures::FutureExt;
use ractor::{ActorCell, ActorId, ActorProcessingErr, ActorRef, MessagingErr, SpawnErr, SupervisionEvent};
use tokio_util::task::AbortOnDropHandle;

use super::address::{Gone, Reply};

/// An error crashes the actor.
pub type Handled<T = ()> = Result<T, ActorProcessingErr>;

pub trait Actor: Send + 'static {
    type Message: Send + 'static;

    /// Runs while [`spawn`] waits, so its error is the spawner's and no crash.
    fn prepare(&mut self) -> impl Future<Output = Handled> + Send {
        async { Ok(()) }
    }

    /// Runs before the first message.
    fn start(&mut self) -> impl Future<Output = Handled> + Send {
        async { Ok(()) }
    }

    fn handle(&mut self, message: Self::Message) -> impl Future<Output = Handled> + Send;

    /// A parent forgets a child before it stops it, so any ending of one that it still knows is a crash.
    fn on_child_ended(&mut self, _child: ActorId, _cause: String) -> impl Future<Output = Handled> + Send {
        async { Ok(()) }
    }

    /// Runs after a stop in good order, and not after a crash or a kill.
    fn on_stopped(&mut self) -> impl Future<Output = ()> + Send {
        async {}
    }
}

pub enum Letter<M> {
    Message(M),
    /// Panics when it is called, which crashes the actor as a panic in its own handler would.
    Panic(Box<dyn FnOnce() + Send>),
}

/// One life of an actor. Its cell stops it or kills it.
#[derive(derive_more::Deref)]
#[deref(forward)]
pub struct Mailbox<M>(pub(super) ActorRef<Letter<M>>);

impl<M> Clone for Mailbox<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<M: Send + 'static> Mailbox<M> {
    pub fn cell(&self) -> ActorCell {
        self.0.get_cell()
    }

    /// Gives the message back if the actor has ended.
    pub fn offer(&self, message: M) -> Option<M> {
        match self.0.send_message(Letter::Message(message)) {
            Err(MessagingErr::SendErr(Letter::Message(message))) => Some(message),
            _ => None,
        }
    }

    /// Tells the actor something that matters only for as long as it lives.
    pub fn tell(&self, message: M) {
        self.post(Letter::Message(message));
    }

    pub fn tell_after(&self, delay: Duration, message: M) {
        self.0.send_after(delay, || Letter::Message(message));
    }

    /// Calls an actor that the caller does not outlive, such as its parent.
    pub async fn call<R>(&self, message: impl FnOnce(Reply<R>) -> M) -> Result<R, Gone> {
        let (reply, answer) = Reply::channel();
        self.tell(message(reply));
        answer.await
    }

    /// Runs `work` beside the mailbox, and sends the actor its result or its panic. Dropping the handle, as any
    /// ending of the actor does, cancels it.
    pub fn beside(&self, work: impl Future<Output = M> + Send + 'static) -> AbortOnDropHandle<()> {
        let mailbox = self.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            mailbox.post(match AssertUnwindSafe(work).catch_unwind().await {
                Ok(message) => Letter::Message(message),
                Err(panic) => Letter::Panic(Box::new(|| resume_unwind(panic))),
            });
        }))
    }

    pub(super) fn post(&self, letter: Letter<M>) {
        if self.0.send_message(letter).is_err() {
            tracing::trace!("a message outlived its actor");
        }
    }
}

/// Starts the actor that `make` makes around its own mailbox. A parent hears of its end, and ends it with itself.
pub async fn spawn<A: Actor>(
    parent: Option<ActorCell>,
    make: impl FnOnce(Mailbox<A::Message>) -> A + Send + 'static,
) -> Result<Mailbox<A::Message>, SpawnErr> {
    let shell = Shell::<A>(PhantomData);
    let spawned = match parent {
        Some(parent) => ractor::Actor::spawn_linked(None, shell, Box::new(make), parent).await,
        None => ractor::Actor::spawn(None, shell, Box::new(make)).await,
    };
    spawned.map(|(actor, _)| Mailbox(actor))
}

struct Shell<A>(PhantomData<fn() -> A>);

impl<A: Actor> ractor::Actor for Shell<A> {
    type Msg = Letter<A::Message>;
    type State = A;
    type Arguments = Box<dyn FnOnce(Mailbox<A::Message>) -> A + Send>;

    async fn pre_start(&self, myself: ActorRef<Self::Msg>, make: Self::Arguments) -> Handled<A> {
        let mut actor = make(Mailbox(myself));
        actor.prepare().await?;
        Ok(actor)
    }

    async fn post_start(&self, _: ActorRef<Self::Msg>, actor: &mut A) -> Handled {
        actor.start().await
    }

    async fn handle(&self, _: ActorRef<Self::Msg>, letter: Self::Msg, actor: &mut A) -> Handled {
        match letter {
            Letter::Message(message) => actor.handle(message).await?,
            Letter::Panic(panic) => panic(),
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<Self::Msg>,
        event: SupervisionEvent,
        actor: &mut A,
    ) -> Handled {
        let (child, cause) = match event {
            SupervisionEvent::ActorFailed(child, cause) => (child, cause.to_string()),
            SupervisionEvent::ActorTerminated(child, _, why) => (child, why.unwrap_or("it stopped".into())),
            _ => return Ok(()),
        };
        actor.on_child_ended(child.get_id(), cause).await
    }

    async fn post_stop(&self, _: ActorRef<Self::Msg>, actor: &mut A) -> Handled {
        actor.on_stopped().await;
        Ok(())
    }
}
