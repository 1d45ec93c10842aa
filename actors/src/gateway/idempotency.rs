//! Commands that carry an idempotency key: stored first, carried out once, and finished by a restart.

use std::hash::{BuildHasher, RandomState};

use coli_protocol::{Command, Error, ErrorCode, Outcome, Timestamp};
use tokio::sync::{Mutex, MutexGuard};

use super::{Gateway, mint};
use crate::audit::frees_a_full_disk;
use crate::registry::{Begun, KeyedCommand, NewEntry};

/// Makes a repeat wait for the first attempt. Keys share a fixed number of locks, so that none has
/// to be made or forgotten.
#[derive(Default)]
pub struct Turns {
    locks: [Mutex<()>; 32],
    hasher: RandomState,
}

impl Turns {
    async fn take(&self, key: &str) -> MutexGuard<'_, ()> {
        self.locks[self.hasher.hash_one(key) as usize % self.locks.len()].lock().await
    }
}

impl Gateway {
    pub(super) async fn execute_once(
        &self,
        key: String,
        command: Command,
        audit: Option<NewEntry>,
    ) -> Result<Outcome, Error> {
        let _turn = self.turns.take(&key).await;
        let store = &self.world.registry.store;
        let keyed = KeyedCommand { key: key.clone(), command: command.clone() };
        let begun = match store.begin_command(keyed, audit, mint(), Timestamp::now()).await {
            Err(error) if frees_a_full_disk(&command) => {
                tracing::error!(%error, "a command goes ahead without its key and its audit entry");
                return self.route(&mint(), command).await;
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
                let reply = self.route(&id, command).await;
                // A passing failure is no answer to keep. If a shutdown caused it, the next start
                // finishes the command; otherwise the client may try the key again.
                let is_passing = reply.as_ref().is_err_and(|error| error.code == ErrorCode::Unavailable);
                if !(is_passing && self.world.tasks.is_closed()) {
                    store.end_command(key, Some(reply.clone()).filter(|_| !is_passing)).await?;
                }
                reply
            }
        }
    }

    pub(crate) async fn finish_interrupted_commands(self) {
        let interrupted = self.world.registry.store.interrupted_commands().await;
        let interrupted =
            interrupted.inspect_err(|error| tracing::error!(%error, "cannot read the interrupted commands"));
        for KeyedCommand { key, command } in interrupted.unwrap_or_default() {
            let reply = self.execute_once(key.clone(), command, None).await;
            tracing::info!(key, refusal = ?reply.err(), "finished a command that a restart had interrupted");
        }
    }
}
