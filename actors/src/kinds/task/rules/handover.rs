//! Moving the work from one runtime to another, and keeping it where it is otherwise.

use coli_protocol::{Error, QuestionKind, SessionKind, Status};

use super::Rules;
use crate::entity::agenda::{Lane, OrderState};
use crate::kinds::task::state::{Handover, Step, is_work};

impl Rules<'_> {
    pub(super) fn hand_over(&mut self, model: String) -> Result<OrderState, Error> {
        self.require_detached()?;
        self.require_own_pr()?;
        if self.state.status().is_finished() || self.state.status() == Status::Tracking {
            return Err(self.refusal("so there is no work to hand over"));
        }
        self.note(format!("The operator hands it over to {model}."));
        self.state.options.model = Some(model);
        self.note_model_change();
        self.require_own_model_free()?;
        let asks = self.state.question.as_ref().map(|set| set.kind);
        let status = self.state.status();
        let is_agent_due = *self.state.step() == Step::Agent;
        match self.state.run.as_mut().filter(|run| run.is_live() && run.agent.is_some()) {
            // The answer starts the next agent.
            Some(_) if asks.is_some() => self.stop_for_answer(),
            Some(run) => run.stopping = true,
            None if matches!(asks, Some(QuestionKind::Setup | QuestionKind::Stall)) => self.queue(),
            None if matches!(status, Status::Error | Status::Interrupted) => self.restart(),
            None if is_agent_due => self.state.agenda.clear_lane(Lane::Step),
            None => {}
        }
        let is_stopping = self.state.run.as_ref().is_some_and(|run| run.stopping);
        Ok(if is_stopping { OrderState::AwaitsQuiet } else { OrderState::Done })
    }

    /// An agent is not stopped for a model that routing would pass over.
    fn require_own_model_free(&self) -> Result<(), Error> {
        let Some(run) = self.state.live_run().filter(|run| run.agent.is_some()) else { return Ok(()) };
        let route = self.route(run.kind);
        let passed_over =
            route.candidates.first().filter(|own| route.chosen().is_some() && own.excluded.is_some());
        match self.cx.exclusions(passed_over) {
            reason if reason.is_empty() => Ok(()),
            reason => Err(Error::wrong_state(format!("{reason} Its agent carries on."))),
        }
    }

    pub(super) fn note_model_change(&mut self) {
        self.state.memory.model_changed_after = Some(self.state.counters.sessions);
    }

    /// A conversation stays where it is, unless the operator has named another model since, or the config
    /// names one for this kind of session alone.
    pub(super) fn runtime_to_stay_on(&self, kind: SessionKind) -> Option<String> {
        let conversation = match kind {
            SessionKind::Triage => self.state.worktree()?.triage_conversation.as_ref()?,
            kind if is_work(kind) => self.state.conversation()?,
            _ => return None,
        };
        let last_work = self.state.spending.work().next_back();
        let is_new_kind = is_work(kind) && last_work.is_some_and(|last| last.kind != kind);
        let has_own_model = self.state.options.model.is_none() && self.cx.settings.model.only(kind).is_some();
        let moves = self.state.memory.model_changed_after.is_some() || is_new_kind && has_own_model;
        (!moves).then(|| conversation.runtime.clone())
    }

    /// For a new conversation on `runtime`. If another has worked here, git is read first.
    pub(super) fn is_ready_to_hand_over(&mut self, runtime: &str) -> bool {
        let worked = self.state.spending.work().rev().map(|entry| &entry.runtime);
        let from = self
            .state
            .conversation()
            .into_iter()
            .map(|it| &it.runtime)
            .chain(worked)
            .find(|from| *from != runtime);
        let Some(from) = from.cloned() else {
            self.state.attempt.handover = None;
            return true;
        };
        self.state.attempt.handover.get_or_insert(Handover { from, work: None }).work.is_some()
    }
}
