//! Commands that carry an idempotency key: stored first, carried out once, and finished by a restart.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use coli_protocol::command::handler::EngineHandler;
use coli_protocol::{Command, Error, ErrorCode, Outcome, Timestamp};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::{Gateway, mint};
use crate::store::{Begun, KeyedCommand, NewEntry};

/// Makes a repeat wait for the first attempt. Each key has its own lock, as a command may hold it for hours.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<String, Weak<Mutex<()>>>>);

impl Turns {
    async fn take(&self, key: &str) -> OwnedMutexGuard<()> {
        let mut locks = self.0.lock().await;
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(key).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(key.to_owned(), Arc::downgrade(&lock));
        drop(locks);
        lock.lock_owned().await
    }
}

impl Gateway {
    pub(super) async fn execute_once(
        &self,
        key: String,
        command: Command,
        audit: Option<NewEntry>,
        engine: &dyn EngineHandler,
    ) -> Result<Outcome, Error> {
        let _turn = self.turns.take(&key).await;
        let store = &self.world.registry.store;
        let keyed = KeyedCommand { key: key.clone(), command: command.clone() };
        let begun = match store.begin_command(keyed, audit, mint(), Timestamp::now()).await {
            Err(error) if command.frees_a_full_disk() => {
                tracing::error!(%error, "a command goes ahead without its key and its audit entry");
                return self.handlers(engine).run(&mint(), command).await;
            }
            begun => begun?,
        };
        match begun {
            Begun::Answered(reply) => reply,
            Begun::UsedForAnother => Err(Error::new(
                ErrorCode::Conflict,
                format!("The idempotency key {key:?} was used for another command. Use a new key."),
            )),
            Begun::Proceed(id) => {
                let reply = self.handlers(engine).run(&id, command).await;
                // A passing failure is no answer to keep. If a shutdown caused it, the next start
                // finishes the command; otherwise the client may try the key again.
                let is_passing = reply.as_ref().is_err_and(|error| error.code == ErrorCode::Unavailable);
                if !(is_passing && self.world.addresses.are_closed()) {
                    let kept = if is_passing { None } else { Some(reply.clone()) };
                    store.end_command(key, kept).await?;
                }
                reply
            }
        }
    }

    pub async fn finish_interrupted_commands(&self, engine: &dyn EngineHandler) {
        let interrupted = self.world.registry.store.interrupted_commands().await;
        let interrupted =
            interrupted.inspect_err(|error| tracing::error!(%error, "cannot read the interrupted commands"));
        for KeyedCommand { key, command } in interrupted.unwrap_or_default() {
            let reply = self.execute_once(key.clone(), command, None, engine).await;
            tracing::info!(key, refusal = ?reply.err(), "finished a command that a restart had interrupted");
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn only_a_repeat_of_its_key_waits_for_a_command() {
        let turns = Turns::default();
        let take = |number: u32| turns.take(&number.to_string()).now_or_never();
        let held = Vec::from_iter((0..100).map(|number| take(number).unwrap()));
        assert!(take(7).is_none());
        drop(held);
        assert!(take(7).is_some());
        assert_eq!(turns.0.try_lock().unwrap().len(), 1);
    }
}
