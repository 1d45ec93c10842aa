//! Commands on proposals.

use std::path::Path;

use coli_protocol::{Error, OperationId, Outcome, Proposal, ProposalId, ProposalState, Proposed};

use super::Gateway;
use crate::owner::{self, Input};
use crate::proposal::{Order, Place, Record, Request, no_proposal};

impl Gateway {
    pub(super) async fn propose(
        &self,
        id: &OperationId,
        request: Request,
        root: Option<&Path>,
    ) -> Result<Outcome, Error> {
        // An issue can be written without the code, so standing in the wrong place is no refusal.
        let place = match self.choose_repo(None, root).await {
            Ok(Some(repo)) => Place { dir: repo.path, repo: Some(repo.name) },
            Ok(None) | Err(_) => Place { dir: self.world.empty_dir().await?, repo: None },
        };
        let proposal = ProposalId::new(format!("p-{id:.8}"));
        self.tell_proposal(&proposal, id, Order::Write(request, place)).await
    }

    /// The proposal's id names what is filed, so however often this is repeated it is filed once.
    pub(super) async fn file_proposal(
        &self,
        id: &OperationId,
        proposal: &ProposalId,
        edited: Option<Proposed>,
    ) -> Result<Outcome, Error> {
        let stored = self.proposal(proposal).await?;
        let content = match stored.state {
            ProposalState::Written { content } => edited.unwrap_or(content),
            ProposalState::Filed { .. } => return Ok(Outcome::Proposal { proposal: Box::new(stored) }),
            _ => {
                return Err(Error::wrong_state(format!(
                    "{proposal} has nothing written that waits to be filed."
                )));
            }
        };
        let (tracker, filing) =
            (&self.world.tracker, OperationId::new(format!("{}.{proposal}", self.world.store_id)));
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

    pub(super) async fn suspend_proposals(&self, id: &OperationId) -> Result<(), Error> {
        let writing = self.world.registry.read(|view| {
            view.state()
                .proposals()
                .filter(|it| it.session.is_some())
                .map(|it| it.id.clone())
                .collect::<Vec<_>>()
        });
        for proposal in writing.await? {
            self.tell_proposal(&proposal, id, Order::Suspend).await?;
        }
        Ok(())
    }

    pub(super) async fn tell_proposal(
        &self,
        proposal: &ProposalId,
        id: &OperationId,
        order: Order,
    ) -> Result<Outcome, Error> {
        owner::deliver::<Record>(&self.world, proposal, Input::Order { id: id.clone(), order }).await?;
        Ok(Outcome::Proposal { proposal: Box::new(self.proposal(proposal).await?) })
    }

    async fn proposal(&self, id: &ProposalId) -> Result<Proposal, Error> {
        Ok(owner::load::<Record>(&self.world, id).await?.ok_or_else(|| no_proposal(id))?.proposal)
    }
}
