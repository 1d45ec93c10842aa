//! The checkouts that a task has beside its worktree: one for a run of the checks, and a prepared base.

use coli_protocol::Status;
use coli_providers::ProviderError;

use super::Machine;
use crate::checking::Side;
use crate::task::notes::{Examination, Leftover, Step};

impl Machine<'_> {
    pub(super) fn begin_examination(&mut self, side: Side) {
        if self.notes.examination.is_some() {
            return;
        }
        let session = self.mint_session();
        if matches!(self.notes.step, Step::Examining { .. }) {
            self.task.session = Some(session.clone());
        }
        self.notes.examination = Some(Examination { session, side, repo: self.task.repo_path.clone() });
    }

    pub(super) fn end_examination(&mut self) {
        let Some(Examination { session, side, repo }) = self.notes.examination.take() else { return };
        self.task.session.take_if(|running| *running == session);
        // At the front, since the processes have to go before anything is done to their files.
        self.notes.leftovers.push_front(Leftover::Checks(session));
        self.notes.leftovers.push_back(match side {
            Side::Check => Leftover::CheckCheckout(repo),
            Side::Base => Leftover::BaseCheckout(repo),
        });
    }

    /// Its draft does not end the preparing of a base, which the next task will be glad of.
    pub(super) fn let_go_of_checkouts(&mut self) {
        if !matches!(self.notes.step, Step::Examining { .. } | Step::Scouting | Step::Discovering) {
            self.end_examination();
        }
        let is_active = self.task.status.is_in_flight() || self.task.status == Status::PrOpen;
        if !is_active
            || self.task.worktree.is_none()
            || self.notes.mending.is_some()
            || self.notes.wait.is_some()
        {
            self.let_go_of_base();
        }
    }

    pub(super) fn let_go_of_base(&mut self) {
        if self.notes.base_to_prepare.take().is_some() {
            self.notes.leftovers.push_front(Leftover::Bases);
        }
    }

    /// A base only saves time, so the task does without one that cannot be had.
    pub(super) fn on_base_prepared(&mut self, failure: Option<ProviderError>) {
        match failure {
            None => self.notes.base_to_prepare = None,
            Some(failure) => {
                self.warn(format!("Its base could not be prepared. {failure}"));
                self.let_go_of_base();
            }
        }
    }
}
