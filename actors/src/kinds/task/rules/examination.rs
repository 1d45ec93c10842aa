//! The checkouts that a task has beside its worktree: one for a run of the checks, and a prepared base.

use coli_protocol::Status;
use coli_providers::ProviderError;

use super::Rules;
use crate::checking::Side;
use crate::kinds::task::state::{Examination, Leftover, Step};

impl Rules<'_> {
    pub(super) fn begin_examination(&mut self, side: Side) {
        if self.state.examination.is_some() {
            return;
        }
        let session = self.mint_session();
        self.state.examination = Some(Examination { session, side, repo: self.state.repo.path.clone() });
    }

    pub(super) fn end_examination(&mut self) {
        let Some(Examination { session, side, repo }) = self.state.examination.take() else { return };
        // At the front, since the processes have to go before anything is done to their files.
        self.state.agenda.leftovers.push_front(Leftover::Checks(session));
        let checkout = if side == Side::Base { Leftover::BaseCheckout } else { Leftover::CheckCheckout };
        self.state.agenda.leftovers.push_back(checkout(repo));
    }

    /// Its draft does not end the preparing of a base, which the next task will be glad of.
    pub(super) fn let_go_of_checkouts(&mut self) {
        if !matches!(self.state.step(), Step::Examining { .. } | Step::Scouting | Step::Discovering) {
            self.end_examination();
        }
        let is_active = self.state.status().is_in_flight() || self.state.status() == Status::PrOpen;
        if !is_active
            || self.state.workspace.worktree.is_none()
            || self.state.mending.is_some()
            || self.state.attempt.wait.is_some()
        {
            self.let_go_of_base();
        }
    }

    pub(super) fn let_go_of_base(&mut self) {
        if self.state.base_to_prepare.take().is_some() {
            self.state.agenda.leftovers.push_front(Leftover::Bases);
        }
    }

    /// A base only saves time, so the task does without one that cannot be had.
    pub(super) fn on_base_prepared(&mut self, failure: Option<ProviderError>) {
        match failure {
            None => self.state.base_to_prepare = None,
            Some(failure) => {
                self.warn(format!("Its base could not be prepared. {failure}"));
                self.let_go_of_base();
            }
        }
    }
}
