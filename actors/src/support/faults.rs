//! How a fault that a test has asked for crashes an actor.

use super::actor::{Letter, Mailbox};
use super::address::{Address, Gone, Reply};

/// Rides in the message that crashes an actor. The unwinding drops it, which tells the caller.
pub type Tripwire = Reply<()>;

pub fn panic(_tripwire: Tripwire) {
    panic!("a fault was injected");
}

impl<M: Send + 'static> Mailbox<M> {
    pub fn crash(&self, wire: Tripwire) {
        self.post(Letter::Panic(Box::new(|| panic(wire))));
    }
}

impl<M: Send + 'static> Address<M> {
    pub async fn crash(&self) -> Result<(), Gone> {
        let (wire, answer) = Reply::channel();
        self.post(Letter::Panic(Box::new(|| panic(wire)))).await?;
        answer.await
    }
}
