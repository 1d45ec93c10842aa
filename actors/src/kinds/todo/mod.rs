//! The todo list. Its scored order lands at once, and an agent's ranking may follow.

mod gathering;
mod ranking;
mod rules;
mod scoring;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use coli_protocol::{SessionId, Todo, TodoItem};
use coli_providers::ProviderError;
use serde::{Deserialize, Serialize};

pub use self::gathering::{latest, refresh, refresh_if_due, stop_ranking};
use crate::entity::agenda::{Agenda, Outward};
use crate::entity::sessions::Sessions;
use crate::entity::{Kind, Rules};
use crate::records::TodoList;
use crate::session::{self, SessionSpec};
use crate::support::prompts::BriefingError;
use crate::world::World;
use crate::world::mail::Addressee;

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

pub enum Order {
    /// With a directory, an agent ranks them there.
    Land {
        items: Vec<TodoItem>,
        gaps: Vec<String>,
        rank_in: Option<PathBuf>,
    },
    StopRanking,
}

impl Addressee for TodoList {
    type Order = Order;
    type News = Infallible;
    type Query = Infallible;
}

impl Kind for Record {
    type Key = TodoList;
    type Notes = Notes;
    /// A session to clear away.
    type Duty = SessionId;
    type Progress = ();

    const RULES: Rules<Self> = |_, before, input, cx| Ok(rules::decide(before, input, cx));

    fn restore(state: &coli_protocol::State, notes: Notes) -> Option<Self> {
        Some(Self { todo: state.todo()?.clone(), notes })
    }

    fn notes(&self) -> &Notes {
        &self.notes
    }

    fn side_sessions(&self) -> Option<(&Sessions, &Agenda<impl Outward>)> {
        Some((&self.notes.sessions, &self.notes.agenda))
    }

    fn duties(&self) -> Vec<SessionId> {
        Vec::from_iter(self.notes.agenda.due_leftover())
    }

    async fn perform(&self, leftover: &SessionId, world: &Arc<World>) -> Result<(), ProviderError> {
        session::discard(world, leftover).await
    }

    async fn session_spec(&self, world: &World) -> Result<SessionSpec, BriefingError> {
        ranking::session_spec(self, &world.settings())
    }
}
