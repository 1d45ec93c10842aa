//! A proposal: an issue or a project that one read-only session writes from a sentence.
//!
//! The operator is waiting for it, so it takes no slot, and it fails rather than retry.

mod briefing;
mod rules;

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use coli_protocol::command::Propose;
use coli_protocol::{Error, Placement, Proposal, ProposalId, SessionId};
use coli_providers::ProviderError;
use serde::{Deserialize, Serialize};

use crate::entity::agenda::{Agenda, Outward};
use crate::entity::sessions::Sessions;
use crate::entity::{Kind, Rules};
use crate::session::{self, SessionSpec};
use crate::support::prompts::BriefingError;
use crate::world::World;
use crate::world::mail::Addressee;

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub proposal: Proposal,
    notes: Notes,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    working_dir: WorkingDir,
    placement: Placement,
    sessions: Sessions,
    agenda: Agenda,
}

/// Where the agent runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkingDir {
    pub dir: PathBuf,
    /// The repository's name, if the directory is one.
    pub repo: Option<String>,
}

pub enum Order {
    Write(Propose, WorkingDir),
    /// The tracker has it under this name.
    Filed(String),
    Discard,
    /// The daemon is stopping.
    Suspend,
}

impl Addressee for ProposalId {
    type Order = Order;
    type News = Infallible;
    type Query = Infallible;
}

impl Kind for Record {
    type Key = ProposalId;
    type Notes = Notes;
    /// A session to clear away.
    type Duty = SessionId;
    type Progress = ();

    const RULES: Rules<Self> = rules::decide;

    fn restore(state: &coli_protocol::State, notes: Notes) -> Option<Self> {
        Some(Self { proposal: state.proposals().next()?.clone(), notes })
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
        briefing::session_spec(self, &world.settings())
    }
}

pub fn no_proposal(id: &ProposalId) -> Error {
    Error::not_found(format!("No proposal {:?}. `coli proposal list` lists them.", id.as_str()))
}
