//! A task whose change is made of other tasks' changes, and the tasks that it is made of.

use coli_protocol::{DispatchOptions, Error, Integration, Issue, IssueKey, Maintenance, OperationId, Status};
use coli_providers::git::Combined;

use super::Rules;
use crate::entity::agenda::Intent;
use crate::kinds::task::state::{Action, Errand, Rest, Stage, Summary};

impl Rules<'_> {
    pub(super) fn integrate(&mut self, issue: &Issue, integration: Box<Integration>) -> Result<(), Error> {
        self.dispatch(issue, None, DispatchOptions::builder().triage(false).build())?;
        self.state.workspace.base = Some(integration.base.clone());
        self.state.work.integration = Some(integration);
        self.state.stage = Stage::Deliver;
        self.state.work.is_merge_due = true;
        self.state.work.summary =
            Some(Summary { title: issue.title.clone(), body: issue.description.clone() });
        Ok(())
    }

    pub(super) fn on_combined(&mut self, combined: Combined) {
        let Some(integration) = self.state.work.integration.clone() else { return };
        self.state.work.is_merge_due = false;
        let key = self.key;
        let way_on = format!(
            "Look with `coli shell {key}`. `coli resume {key}` has an agent finish it, and `coli forget {key}` lets you integrate afresh."
        );
        if combined != Combined::Whole {
            self.state.stage = Stage::Work;
            self.state.work.errand = Errand::Integrate;
        }
        match combined {
            Combined::Whole => self.note("Merged its sources."),
            Combined::StoppedAt(place) => match integration.sources.get(place) {
                Some(source) if source.conflicts.is_empty() => return self.fail(&format!("git did not merge {}, which the preview had no conflict with. A hook may have refused. {way_on}", source.key)),
                _ => self.note("Its sources conflict, so an agent merges them."),
            },
            Combined::Interrupted => return self.fail(&format!("The merging of its sources was interrupted, and is not replayed. {way_on}")),
        }
        self.begin_in_worktree();
    }

    /// Why no agent is sent to mend these checks unasked, if that is so.
    pub(super) fn failure_of_the_whole(&self, failed: &str) -> Option<String> {
        let key = self.key;
        if !self.state.work.is_made_by_git() || self.has_had_an_agent() || self.state.maintenance().is_some()
        {
            return None;
        }
        let circumstance = match &self.state.work.revert {
            Some(revert) => format!("Without the change of {},", revert.of),
            None => "Its sources pass alone, but together".to_owned(),
        };
        Some(format!(
            "{circumstance} these checks fail: {failed}. `coli show {key}` has their output, and `coli resume {key}` has an agent mend that."
        ))
    }

    pub(super) fn settle_sources(&mut self) {
        if self.state.work.integration.is_some() {
            let id = OperationId::new(self.mint("sources"));
            self.state.agenda.outbox.push(Intent { id, action: Action::SettleSources });
        }
    }

    /// A forge cannot always tell that a pull request's commits have landed in another.
    pub(super) fn on_integrated(&mut self, by: &IssueKey, head: &str) {
        // A stacked source sets out to rebase when its blocker lands, which adds no work.
        let is_at_rest = self.state.status() == Status::PrOpen
            && (self.state.is_resting() || self.state.maintenance() == Some(Maintenance::Rebase));
        match self.state.open_pr() {
            None => {}
            _ if self.state.status().is_finished() => {}
            Some(pr) if is_at_rest && pr.head == head => {
                let rest = pr.url.as_ref().map(|url| format!(" Close {url} if the forge has not."));
                self.finish(
                    Rest::Done,
                    format!("Its change has landed with {by}.{}", rest.unwrap_or_default()),
                );
            }
            Some(_) => {
                self.warn(format!("Its commit {head:.10} has landed with {by}, and its later work has not."))
            }
        }
    }
}
