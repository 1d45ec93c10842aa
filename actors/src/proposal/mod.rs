//! A proposal: an issue or a project that one read-only session writes from a sentence.
//!
//! The operator is waiting for it, so it takes no slot, and it fails rather than retry.

mod briefing;
mod rules;

use std::path::PathBuf;
use std::sync::Arc;

use coli_protocol::{
    Error, OperationId, Placement, Proposal, ProposalId, ProposalKind, SessionId, Timestamp,
};
use coli_providers::ProviderError;
use serde::{Deserialize, Serialize};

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
    pub proposal: Proposal,
    notes: Notes,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    place: Place,
    placement: Placement,
    sessions: Sessions,
    agenda: Agenda,
}

/// Where the agent runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub dir: PathBuf,
    /// The repository's name, if the directory is one.
    pub repo: Option<String>,
}

pub struct Request {
    pub kind: ProposalKind,
    pub sentence: String,
    pub model: Option<String>,
    pub placement: Placement,
}

pub enum Order {
    Write(Request, Place),
    /// The tracker has it under this name.
    Filed(String),
    Discard,
    /// The daemon is stopping.
    Suspend,
}

impl Kind for Record {
    type Key = ProposalId;
    type Order = Order;
    type News = std::convert::Infallible;
    /// A session to clear away.
    type Duty = SessionId;
    type Progress = ();

    fn supervisor(world: &World) -> &Address<supervisor::Message<Self>> {
        &world.proposals
    }

    fn entity(id: &ProposalId) -> Entity {
        Entity::Proposal(id.clone())
    }

    fn key_of(entity: Entity) -> Option<ProposalId> {
        if let Entity::Proposal(id) = entity { Some(id) } else { None }
    }

    fn from_loaded(loaded: &Loaded) -> Result<Option<Self>, RegistryError> {
        let Some(proposal) = loaded.state.proposals().next() else { return Ok(None) };
        Ok(Some(Self { proposal: proposal.clone(), notes: loaded.notes()?.unwrap_or_default() }))
    }

    fn notes(&self) -> &impl Serialize {
        &self.notes
    }

    fn decide(
        id: &ProposalId,
        before: Option<&Self>,
        input: Input<Self>,
        cx: &Context<'_>,
    ) -> Result<Decision<Self>, Error> {
        rules::decide(id, before, input, cx)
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
        self.proposal.session.as_ref()
    }

    fn session_inputs(&self, _: &Agents) -> Vec<coli_runtimes::Input> {
        self.notes.sessions.inputs()
    }

    async fn commission(&self, world: &World) -> Result<Commission, BriefingError> {
        briefing::commission(self, &world.settings())
    }
}

pub fn no_proposal(id: &ProposalId) -> Error {
    Error::not_found(format!("No proposal {id}."))
}
