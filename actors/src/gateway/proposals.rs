//! Commands on proposals.

use async_trait::async_trait;
use coli_protocol::command::handler::ProposalHandler;
use coli_protocol::command::{DiscardProposal, FileProposal, Propose};
use coli_protocol::reply::{self, Done};
use coli_protocol::{Error, OperationId, Proposal, ProposalId, ProposalState, Proposed};

use super::{Gateway, Result};
use crate::entity;
use crate::kinds::proposal::{Order, Record, WorkingDir, no_proposal};

#[async_trait]
impl ProposalHandler for Gateway {
    async fn propose(&self, id: &OperationId, command: Propose) -> Result<reply::Proposal> {
        // An issue can be written without the code, so standing in the wrong place is no refusal.
        let working_dir = match self.choose_repo(None, command.root.as_deref()).await {
            Ok(Some(repo)) => WorkingDir { dir: repo.path, repo: Some(repo.name) },
            Ok(None) | Err(_) => WorkingDir { dir: self.world.empty_dir().await?, repo: None },
        };
        let proposal = ProposalId::new(format!("p-{id:.8}"));
        self.tell_proposal(&proposal, id, Order::Write(command, working_dir)).await
    }

    /// The proposal's id names what is filed, so however often this is repeated it is filed once.
    async fn file_proposal(&self, id: &OperationId, command: FileProposal) -> Result<reply::Proposal> {
        let proposal = &command.proposal;
        let stored = self.proposal(proposal).await?;
        let content = match stored.state {
            ProposalState::Written { content } => command.content.unwrap_or(content),
            ProposalState::Filed { .. } => return Ok(reply::Proposal::new(stored)),
            _ => {
                return Err(Error::wrong_state(format!(
                    "{proposal} has nothing written that waits to be filed."
                )));
            }
        };
        let tracker = &self.world.tracker;
        let filing = OperationId::new(format!("{}.{proposal}", self.world.store_id));
        let name = match content {
            Proposed::Issue(issue) => tracker.create_issue(&filing, &issue).await?.to_string(),
            Proposed::Project { name, description, milestones } => {
                let project = tracker.create_project(&filing, &name, &description).await?;
                for milestone in &milestones {
                    tracker.save_milestone(&project.id, milestone).await?;
                }
                project.name
            }
            _ => return Err(Error::bad_request("That is neither an issue nor a project.")),
        };
        self.tell_proposal(proposal, id, Order::Filed(name)).await
    }

    async fn discard_proposal(&self, id: &OperationId, command: DiscardProposal) -> Result<Done> {
        self.remove(&command.proposal, id, Order::Discard).await
    }
}

impl Gateway {
    async fn tell_proposal(
        &self,
        proposal: &ProposalId,
        id: &OperationId,
        order: Order,
    ) -> Result<reply::Proposal> {
        self.world.order(proposal, id, order).await?;
        Ok(reply::Proposal::new(self.proposal(proposal).await?))
    }

    async fn proposal(&self, id: &ProposalId) -> Result<Proposal> {
        Ok(entity::require::<Record>(&self.world, id, no_proposal).await?.proposal)
    }
}
