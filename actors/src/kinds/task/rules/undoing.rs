//! The ways back: discarding a draft, and a task that reverts a landed one.

use coli_protocol::{DispatchOptions, Error, ErrorCode, Issue, IssueState, OperationId, Status};

use super::Rules;
use crate::entity::agenda::OrderState;
use crate::kinds::task::state::{Action, Rest, Stage, Summary};
use crate::world::mail::task::Revert;

impl Rules<'_> {
    pub(super) fn discard(&mut self, id: &OperationId, reason: Option<String>) -> Result<OrderState, Error> {
        self.require_detached()?;
        self.require_own_pr()?;
        let key = self.key;
        let number = match self.state.open_pr() {
            Some(pr) if self.state.status() != Status::Done => pr.number,
            _ if self.state.status() == Status::Done => {
                return Err(self.refusal(&format!("and `coli revert {key}` undoes what it has landed")));
            }
            _ => return Err(self.refusal("and has no draft to discard")),
        };
        let reason = reason.filter(|reason| !reason.trim().is_empty());
        if reason.is_some() && !self.cx.tracker.comments {
            return Err(Error::new(
                ErrorCode::Unsupported,
                "This tracker has no comments, so give no reason.",
            ));
        }
        if !self.state.is_resting() {
            self.rest(Rest::Offered);
        }
        self.state.set_upkeep_off(true);
        if let Some(offer) = &mut self.state.offer {
            offer.promotion = None;
        }
        Ok(self.state.agenda.intend(id, Action::Discard { number, reason }))
    }

    pub(super) fn on_discarded(&mut self) {
        let branch =
            self.state.workspace.branch.as_ref().map(|branch| format!(" Its work stays on {branch}."));
        self.note(format!("Discarded by the operator.{}", branch.unwrap_or_default()));
        self.sync_issue(IssueState::Unstarted);
    }

    /// The branch is cut at the commit that undoes the change, and then rebased as any other is.
    pub(super) fn revert(&mut self, issue: &Issue, revert: Box<Revert>) -> Result<(), Error> {
        self.dispatch(issue, None, DispatchOptions::builder().triage(false).build())?;
        self.state.workspace.base = Some(revert.base.clone());
        self.state.workspace.fork_point = Some(revert.parent.clone());
        self.state.workspace.wants_rebase = true;
        self.state.stage = Stage::Deliver;
        self.state.work.revert = Some(revert);
        self.state.work.summary =
            Some(Summary { title: issue.title.clone(), body: issue.description.clone() });
        Ok(())
    }
}
