//! What ties a command to its reply, and what follows from the traits that its entry gives it.

use crate::{Command, Error, ErrorCode, Outcome, limits};

/// A command whose reply has a known type. Each struct in [`command`](crate::command) is one, and so is a
/// [`Command`], whose reply is any [`Outcome`].
pub trait Call: Into<Command> {
    /// What the command gives if it succeeds.
    type Reply;

    /// Fails if the outcome is another command's.
    fn reply_from(outcome: Outcome) -> Result<Self::Reply, Error>;
}

impl Call for Command {
    type Reply = Outcome;

    fn reply_from(outcome: Outcome) -> Result<Outcome, Error> {
        Ok(outcome)
    }
}

pub(crate) fn misfit() -> Error {
    Error::new(
        ErrorCode::Unsupported,
        "The reply does not fit the request. It may be from another version of coli.",
    )
}

/// What a command does to the engine and to the world.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It changes nothing.
    Reads,
    /// It first takes in news, as the next poll would, and so may cause deltas. It decides nothing.
    Refreshes,
    /// It acts only through what an entity publishes.
    Publishes,
    /// It may act outside the store.
    Acts,
    /// It acts, and is a way out of a full disk.
    FreesDisk,
    /// It acts on this process or its files, so no later engine finishes it.
    Administers,
    /// It ends the daemon.
    Stops,
}

/// How soon a command replies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// It needs only the actors and the engine's own files.
    Quick,
    /// It may wait for an agent, a process, git, a host, a tracker or a forge.
    Waits,
}

impl Command {
    /// Whether it only asks. Agents may send these and nothing else, and the audit log leaves them out.
    pub fn is_query(&self) -> bool {
        matches!(self.effect(), Effect::Reads | Effect::Refreshes)
    }

    /// Whether its reply may be long in coming.
    pub fn waits(&self) -> bool {
        let (_, pace) = self.traits();
        pace == Pace::Waits
    }

    fn effect(&self) -> Effect {
        let (effect, _) = self.traits();
        effect
    }
}

/// These are for coli's own engine and client.
#[doc(hidden)]
impl Command {
    /// Refuses text that is too long, or empty where it means nothing, before any work is done.
    pub fn check_limits(&self, idempotency_key: Option<&str>) -> Result<(), Error> {
        limits::name("idempotency key", idempotency_key)?;
        self.check_parameters()
    }

    /// Whether it is stored under its idempotency key, carried out once, and finished by a restart.
    pub fn heeds_its_key(&self) -> bool {
        matches!(self.effect(), Effect::Publishes | Effect::Acts | Effect::FreesDisk)
    }

    /// Whether an entity's commit comes before anything that it does, and can flush its records too.
    pub fn only_publishes(&self) -> bool {
        self.effect() == Effect::Publishes
    }

    /// Whether it goes ahead even if nothing can be stored of it.
    pub fn frees_a_full_disk(&self) -> bool {
        matches!(self.effect(), Effect::FreesDisk | Effect::Stops)
    }

    /// Such a command is never sent again: it would end a daemon that it was not meant for.
    pub fn stops_the_daemon(&self) -> bool {
        self.effect() == Effect::Stops
    }
}
