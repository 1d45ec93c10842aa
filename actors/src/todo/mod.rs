//! The todo list. Its scored order lands at once, and an agent's ranking may follow.

mod gathering;
mod ranking;
mod rules;
mod scoring;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use coli_protocol::{Error, OperationId, SessionId, Timestamp, Todo, TodoItem};
use coli_providers::ProviderError;
use serde::{Deserialize, Serialize};

pub use self::gathering::{latest, refresh, refresh_if_due, stop_ranking};
use crate::address::Address;
use crate::owner::agenda::Agenda;
use crate::owner::sessions::Sessions;
use crate::owner::{Context, Decision, Input, Kind, supervisor};
use crate::prompts::BriefingError;
use crate::registry::{Entity, Loaded, RegistryError};
use crate::session::{self, Commission};
use crate::world::World;
use crate::{Agents, Settings};

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    todo: Todo,
    notes: Notes,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    sessions: Sessions,
    agenda: Agenda,
    /// The empty directory that the agent runs in.
    dir: PathBuf,
}

/// The key of the one list that there is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Only;

impl fmt::Display for Only {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("todo")
    }
}

pub enum Order {
    /// With a directory, an agent ranks them there.
    Land {
        items: Vec<TodoItem>,
        gaps: Vec<String>,
        rank_in: Option<PathBuf>,
    },
    StopRanking,
}

impl Kind for Record {
    type Key = Only;
    type Order = Order;
    type News = std::convert::Infallible;
    /// A session to clear away.
    type Duty = SessionId;
    type Progress = ();

    fn supervisor(world: &World) -> &Address<supervisor::Message<Self>> {
        &world.todo
    }

    fn entity(_: &Only) -> Entity {
        Entity::Todo
    }

    fn key_of(entity: Entity) -> Option<Only> {
        (entity == Entity::Todo).then_some(Only)
    }

    fn from_loaded(loaded: &Loaded) -> Result<Option<Self>, RegistryError> {
        let Some(todo) = loaded.state.todo() else { return Ok(None) };
        Ok(Some(Self { todo: todo.clone(), notes: loaded.notes()?.unwrap_or_default() }))
    }

    fn notes(&self) -> &impl Serialize {
        &self.notes
    }

    fn decide(
        _: &Only,
        before: Option<&Self>,
        input: Input<Self>,
        cx: &Context<'_>,
    ) -> Result<Decision<Self>, Error> {
        Ok(rules::decide(before, input, cx))
    }

    fn outcome_of(&self, order: &OperationId) -> Option<Result<(), Error>> {
        self.notes.agenda.outcome_of(order)
    }

    fn alarm(&self, _: &Settings) -> Option<Timestamp> {
        self.notes.agenda.next_retry()
    }

    fn duties(&self) -> Vec<SessionId> {
        Vec::from_iter(self.notes.agenda.due_leftover())
    }

    async fn perform(&self, leftover: &SessionId, world: &Arc<World>) -> Result<(), ProviderError> {
        session::discard(world, leftover).await
    }

    fn session(&self) -> Option<&SessionId> {
        self.todo.session.as_ref()
    }

    fn session_inputs(&self, _: &Agents) -> Vec<coli_runtimes::Input> {
        self.notes.sessions.inputs()
    }

    async fn commission(&self, world: &World) -> Result<Commission, BriefingError> {
        ranking::commission(self, &world.settings())
    }
}
