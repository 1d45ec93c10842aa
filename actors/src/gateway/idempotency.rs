//! Commands that carry an idempotency key: stored first, carried out once, and finished by a restart.

use coli_protocol::command::handler::EngineHandler;
use coli_protocol::{Command, Error, ErrorCode, Outcome};

use super::{Gateway, mint};
use crate::store::{Begun, NewEntry};

impl Gateway {
    pub(super) async fn execute_once(
        &self,
        key: String,
        command: Command,
        audit: Option<NewEntry>,
        engine: &dyn EngineHandler,
    ) -> Result<Outcome, Error> {
        // A repeat waits for the first attempt, which may take hours.
        let _turn = self.world.turns.take(&format!("command {key}")).await;
        let store = &self.world.registry.store;
        let begun = match store.begin_command(key.clone(), command.clone(), audit, mint()).await {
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
        for (key, command) in interrupted.unwrap_or_default() {
            let reply = self.execute_once(key.clone(), command, None, engine).await;
            tracing::info!(key, refusal = ?reply.err(), "finished a command that a restart had interrupted");
        }
    }
}
