//! Building a task's work on drafts that have not landed.

use coli_protocol::{Error, Maintenance, Status, Support};

use super::Rules;
use crate::kinds::task::state::{Rest, Wait, WaitCause};
use crate::support::text::list;

impl Rules<'_> {
    pub(super) fn on_supports(&mut self, supports: Vec<Support>) {
        if self.state.status().is_finished() {
            return;
        }
        if self.state.status() == Status::Blocked && self.state.options.stacks {
            self.note("Its blockers have their drafts, so it starts. They still have to merge first.");
            self.only_order_merges();
        }
        self.stack_on(supports);
    }

    /// The next preparing of its worktree moves the work there.
    pub(super) fn stack_on(&mut self, supports: Vec<Support>) {
        let was = std::mem::replace(&mut self.state.workspace.supports, supports.clone());
        if was == supports {
            return;
        }
        let lacks = |list: &[Support], support: &Support| list.iter().all(|it| it.key != support.key);
        if was.iter().any(|support| lacks(&supports, support)) {
            self.state.workspace.needs_base = true;
        }
        let added = list(supports.iter().filter(|support| lacks(&was, support)).map(|support| &support.key));
        if !added.is_empty() {
            self.note(format!("Stacked on {added}."));
        }
        self.stop_waiting_for_supports();
        if let Some(offer) = &mut self.state.offer {
            offer.upkeep.restack_tried = false;
        }
    }

    /// Puts the draft on the base as it is now, and on `earlier` too.
    pub(super) fn restack(&mut self, earlier: Vec<Support>) -> Result<(), Error> {
        self.offered_pr()?;
        self.require_own_pr()?;
        self.require_detached()?;
        let is_off = self.state.upkeep().is_some_and(|upkeep| upkeep.is_off || upkeep.failure.is_some());
        if !self.state.options.stacks || is_off {
            return Err(self.refusal("and only the operator rebases it"));
        }
        let mut supports = self.state.workspace.supports.clone();
        supports.retain(|own| earlier.iter().all(|it| it.key != own.key));
        self.stack_on([supports, earlier].concat());
        self.state.workspace.needs_base = true;
        self.start_round(Maintenance::Rebase, 0);
        Ok(())
    }

    /// Somebody has merged the stack by hand.
    pub(super) fn on_absorbed(&mut self, base: &str) {
        let url = self.state.open_pr().and_then(|pr| pr.url.as_ref());
        let rest = url.map(|url| format!(" Close {url} if the forge has not.")).unwrap_or_default();
        self.finish(Rest::Done, format!("Its change is in {base} already.{rest}"));
    }

    /// Where its supports have changed meanwhile, the step stays as it is, and is tried with the new ones.
    pub(super) fn on_unsupported(&mut self, tried: &[Support], words: String) {
        if tried == self.state.workspace.supports {
            self.wait(Wait { cause: WaitCause::Supports, words });
        }
    }

    pub(super) fn stop_waiting_for_supports(&mut self) {
        self.state.attempt.wait.take_if(|wait| wait.cause == WaitCause::Supports);
    }
}
