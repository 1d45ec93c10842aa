//! What every entity has in common: one actor, and one supervisor for each kind.
//!
//! A kind brings only its rules, its duties and their effects.

mod actor;
pub mod agenda;
pub mod chat;
pub mod sessions;
pub mod side_session;
pub mod supervisor;
#[cfg(test)]
pub mod tests;

use std::hash::Hash;
use std::sync::Arc;

use coli_protocol::{
    Candidate, Change, Error, ErrorCode, OperationId, Schedule, SessionId, SessionKind, State, Timestamp,
};
use coli_providers::ProviderError;
use coli_providers::tracker::TrackerCapabilities;
use coli_runtimes::runner::Numbered;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::agenda::{Agenda, Outward};
use self::sessions::Sessions;
use crate::registry::{Loaded, RegistryError};
use crate::session::SessionSpec;
use crate::settings::routing::{Assignment, Counting, Router, Want, exclusions, must_wait};
use crate::settings::{Agents, Settings};
use crate::support::prompts::BriefingError;
use crate::world::World;
use crate::world::mail::{Addressee, Mail};

/// Decides what follows from an input. It does no I/O and reads no clock, and a refusal changes nothing.
pub type Rules<K> = fn(&<K as Kind>::Key, Option<&K>, Input<K>, &Context<'_>) -> Result<Decision<K>, Error>;

/// All that is stored of one entity of some kind.
pub trait Kind: Clone + PartialEq + Send + Sync + 'static {
    type Key: Addressee;
    /// What is stored beside the public record.
    type Notes: Serialize + DeserializeOwned;
    type Duty: Clone + Eq + Hash + Send + Sync + 'static;
    type Progress: Send + 'static;

    const RULES: Rules<Self>;

    /// `state` holds this entity alone.
    fn restore(state: &State, notes: Self::Notes) -> Option<Self>;

    fn notes(&self) -> &Self::Notes;

    /// For a kind that runs side sessions: those, and its agenda. Its replies, its alarm, its session and that
    /// session's inputs then follow from them.
    fn side_sessions(&self) -> Option<(&Sessions, &Agenda<impl Outward>)> {
        None::<(_, &Agenda)>
    }

    /// How an order turned out, or `None` while it is being carried out.
    fn outcome_of(&self, order: &OperationId) -> Option<Result<(), Error>> {
        self.side_sessions().map_or(Some(Ok(())), |(_, agenda)| agenda.outcome_of(order))
    }

    /// The effects that this state calls for. The actor keeps exactly these running, so a restart
    /// needs no recovery of its own. Each is safe to repeat.
    fn duties(&self) -> Vec<Self::Duty>;

    /// When time alone calls for a decision.
    fn alarm(&self, _settings: &Settings) -> Option<Timestamp> {
        let (_, agenda) = self.side_sessions()?;
        agenda.next_retry()
    }

    fn perform(
        &self,
        duty: &Self::Duty,
        world: &Arc<World>,
    ) -> impl Future<Output = Result<Self::Progress, ProviderError>> + Send;

    /// Runs beside the entity's actor, on what is stored.
    fn answer(
        _key: Self::Key,
        _query: <Self::Key as Addressee>::Query,
        _world: &World,
    ) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// The session that runs now.
    fn session(&self) -> Option<&SessionId> {
        let (sessions, _) = self.side_sessions()?;
        Some(&sessions.running()?.id)
    }

    /// What that session has to be given, and has not confirmed.
    fn session_inputs(&self, _agents: &Agents) -> Vec<coli_runtimes::Input> {
        self.side_sessions().map_or_else(Vec::new, |(sessions, _)| sessions.inputs())
    }

    fn session_spec(
        &self,
        _world: &World,
    ) -> impl Future<Output = Result<SessionSpec, BriefingError>> + Send {
        async { Err(BriefingError::Unprepared) }
    }
}

/// Everything that can happen to an entity.
pub enum Input<K: Kind> {
    Order {
        id: OperationId,
        order: <K::Key as Addressee>::Order,
    },
    News(<K::Key as Addressee>::News),
    /// From its session.
    Events {
        session: SessionId,
        events: Vec<Numbered>,
    },
    /// From its own work off its mailbox.
    Progress {
        duty: K::Duty,
        result: Result<K::Progress, ProviderError>,
    },
    /// The time of its [`Kind::alarm`] has come.
    Alarm(Timestamp),
    /// Its actor, or its session's, keeps crashing.
    Abandoned {
        cause: String,
    },
}

impl<K: Kind> From<Mail<K::Key>> for Input<K> {
    fn from(mail: Mail<K::Key>) -> Self {
        match mail {
            Mail::Order { id, order } => Self::Order { id, order },
            Mail::News(news) => Self::News(news),
        }
    }
}

/// What the rules may know of the world.
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub agents: &'a Agents,
    pub tracker: TrackerCapabilities,
    pub schedule: &'a Schedule,
    pub now: Timestamp,
}

impl<'a> Context<'a> {
    pub fn router(&self) -> Router<'a> {
        Router { settings: self.settings, agents: self.agents, schedule: self.schedule, now: self.now }
    }

    /// Says why these are passed over.
    pub fn exclusions<'b>(&self, candidates: impl IntoIterator<Item = &'b Candidate>) -> String {
        exclusions(candidates, &self.settings.calendar, self.now)
    }

    /// The agent of a session that takes no slot.
    pub fn assign_exempt(
        &self,
        kind: SessionKind,
        model: Option<&str>,
        stay_on: Option<&str>,
    ) -> Result<Assignment, Error> {
        let want =
            Want { kind, model, difficulty: None, stay_on, counting: Counting::Exempt, is_on_host: false };
        let route = self.router().route(&want);
        let code = if must_wait(&route) { ErrorCode::Refused } else { ErrorCode::Unsupported };
        Assignment::of(&route).ok_or_else(|| Error::new(code, self.exclusions(&route.candidates)))
    }
}

#[derive(Debug)]
pub struct Decision<K> {
    /// `None` if there is no such entity, or no longer.
    pub record: Option<K>,
    pub changes: Vec<Change>,
}

/// The entity as it is stored now, for a look that changes nothing.
pub async fn load<K: Kind>(world: &World, key: &K::Key) -> Result<Option<K>, RegistryError> {
    restore(&world.registry.load(key.entity()).await?)
}

/// Like [`load`], for a command. An entity that cannot be read is refused as such, and not as `missing`.
pub async fn require<K: Kind>(
    world: &World,
    key: &K::Key,
    missing: fn(&K::Key) -> Error,
) -> Result<K, Error> {
    world.registry.require_readable(&key.entity())?;
    load(world, key).await?.ok_or_else(|| missing(key))
}

fn restore<K: Kind>(loaded: &Loaded) -> Result<Option<K>, RegistryError> {
    Ok(loaded.notes()?.and_then(|notes| K::restore(&loaded.state, notes)))
}

pub fn push_recent<T>(list: &mut Vec<T>, item: T, limit: usize) {
    list.drain(..list.len().saturating_sub(limit - 1));
    list.push(item);
}
