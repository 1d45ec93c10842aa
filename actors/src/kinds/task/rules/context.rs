//! The conversation's context: telling the agent as it fills, and compacting it on request.

use coli_protocol::{ContextFill, Conversation, Error, ErrorCode, SessionKind};
use coli_runtimes::Ending;

use super::Rules;
use crate::entity::agenda::OrderState;
use crate::kinds::task::state::{Step, is_work};
use crate::settings::routing::Assignment;

impl Rules<'_> {
    /// A lower reading arms the bands above it again.
    pub(super) fn on_context(&mut self, fill: ContextFill) {
        let Some(worktree) = &mut self.state.workspace.worktree else { return };
        worktree.context = Some(fill);
        let band =
            self.cx.settings.context_bands.iter().copied().filter(|band| *band <= fill.percent()).max();
        if band > std::mem::replace(&mut worktree.context_band, band) {
            let id = self.mint("context");
            self.notify(
                &id,
                format!(
                    "Your context is {}% full, and may be compacted soon. Commit what is done, and keep in your checklist \
                     all that you would need to carry on. Then carry on.",
                    fill.percent()
                ),
            );
        }
    }

    pub(super) fn compactable(&self) -> Result<Conversation, Error> {
        self.require_detached()?;
        let conversation =
            if self.state.status().is_finished() { None } else { self.state.conversation().cloned() };
        match conversation.ok_or_else(|| self.refusal("and has no conversation to compact"))? {
            conversation if self.cx.agents.capabilities(&conversation.runtime).compact => Ok(conversation),
            Conversation { runtime, .. } => Err(Error::new(
                ErrorCode::Unsupported,
                format!("{runtime} cannot be told to compact a conversation."),
            )),
        }
    }

    /// A turn is never cut short for it. An agent that waits for an answer is idle, and is parked.
    pub(super) fn follow_compaction(&mut self) {
        if !self.state.agenda.has_order_that(&OrderState::AwaitsSession) {
            return;
        }
        match self.compactable() {
            Err(refusal) => self.end_compaction(Err(refusal)),
            Ok(_) if self.state.question.is_some() && self.state.live_run().is_some() => {
                self.stop_for_answer()
            }
            Ok(Conversation { runtime, id, .. })
                if self.state.is_quiet()
                    && matches!(self.state.step(), Step::Resting(_) | Step::Queued | Step::Agent) =>
            {
                self.note(format!("Compacting its conversation on {runtime}."));
                let chosen = self
                    .state
                    .memory
                    .route
                    .iter()
                    .filter(|route| is_work(route.kind))
                    .find_map(|route| route.chosen());
                let model = chosen.filter(|it| it.runtime == runtime).and_then(|it| it.model.clone());
                let agent = Assignment { runtime, model, fallback_model: None };
                self.start_run(SessionKind::Compact, Some(agent), Some(id));
            }
            Ok(_) => {}
        }
    }

    pub(super) fn on_compacted(&mut self, ending: &Ending) {
        let outcome = match ending {
            Ending::Finished { .. } => Ok(()),
            ending => {
                let reason = ending.reason().unwrap_or("It ended before it had finished.");
                Err(Error::new(ErrorCode::Refused, format!("The conversation was not compacted. {reason}")))
            }
        };
        if let Err(error) = &outcome {
            self.warn(&error.message);
        }
        self.end_compaction(outcome);
    }

    /// A compaction is beside the task's work, so the task cannot ask for it.
    pub(super) fn on_compaction_held_up(&mut self, questions: &[coli_protocol::Question]) {
        let cause = questions.first().and_then(|first| first.text.lines().next()).unwrap_or_default();
        let reason = format!("{cause} Settle that with `coli attach {}`, and try again.", self.key);
        self.on_compacted(&Ending::Failed { reason });
    }

    /// Returns whether one was due.
    pub(super) fn abandon_compaction(&mut self) -> bool {
        let was_due = self.state.agenda.has_order_that(&OrderState::AwaitsSession);
        self.end_compaction(Err(Error::wrong_state("The compaction was stopped.")));
        was_due
    }

    fn end_compaction(&mut self, outcome: Result<(), Error>) {
        self.state.agenda.settle(&OrderState::AwaitsSession, outcome);
        if let Some(run) = self.state.run.as_mut().filter(|run| run.kind == SessionKind::Compact) {
            run.stopping = true;
        }
    }
}
