//! A tracking task's coordinator. It takes no slot, and the task stays `tracking` whatever becomes of it.

use coli_protocol::{Error, Sender, SessionKind, SplitItem, Status};
use coli_runtimes::Ending;

use super::Rules;
use super::endings::DEATH_RETRIES;
use crate::entity::agenda::{Lane, OrderState};
use crate::entity::side_session::{failure, require_unpaused};
use crate::kinds::task::state::{Coordinator, Retries};
use crate::session::coordination::require_on;
use crate::settings::routing::Assignment;

impl Rules<'_> {
    pub(super) fn can_coordinate(&self) -> bool {
        self.state.status() == Status::Tracking && self.cx.settings.has_coordination()
    }

    pub(super) fn call_coordinator(&mut self) -> Result<(), Error> {
        require_unpaused(self.cx)?;
        self.coordinators_agent().map_err(|reasons| {
            self.refusal(&format!("and no model can coordinate it. {}", reasons.trim_end_matches('.')))
        })?;
        self.state.coordinator.is_wanted = true;
        self.state.coordinator.failure = None;
        self.state.attempt.wake = true;
        self.state.retries = Retries::default();
        self.state.agenda.clear_lane(Lane::Step);
        Ok(())
    }

    fn coordinators_agent(&self) -> Result<Assignment, String> {
        let stay_on = self.state.coordinator.conversation.as_ref().map(|it| it.runtime.as_str());
        let model = self.state.options.model.as_deref();
        self.cx.assign_exempt(SessionKind::Coordinator, model, stay_on).map_err(|refusal| refusal.message)
    }

    pub(super) fn follow_coordinator(&mut self) {
        if self.state.status() != Status::Tracking {
            self.state.coordinator = Coordinator::default();
        }
        let coordinator = &self.state.coordinator;
        if !coordinator.is_wanted
            || coordinator.dir.is_none()
            || !self.state.is_quiet()
            || self.state.agenda.is_delayed(Lane::Step)
        {
            return;
        }
        let allowed = require_on(self.cx.settings).and_then(|()| require_unpaused(self.cx));
        match allowed.map_err(|refusal| refusal.message).and_then(|()| self.coordinators_agent()) {
            Ok(agent) => {
                let can_resume = self.cx.agents.capabilities(&agent.runtime).resume;
                let resume =
                    coordinator.conversation.clone().filter(|it| can_resume && it.runtime == agent.runtime);
                self.note(format!("Starting its coordinator on {}.", agent.runtime));
                self.start_run(SessionKind::Coordinator, Some(agent), resume.map(|it| it.id));
            }
            Err(reasons) => self.give_up_coordinating(&reasons),
        }
    }

    pub(super) fn on_coordinator_ended(&mut self, ending: &Ending) {
        match ending {
            Ending::Finished { .. } if self.state.attempt.wake && self.has_unread_messages() => {}
            Ending::Finished { .. } => _ = self.dismiss_coordinator(),
            Ending::Overloaded { reason } => self.wait_out_overload(reason),
            Ending::Failed { .. } | Ending::NeedsSetup { .. } | Ending::OverBudget => {
                self.give_up_coordinating(failure(ending))
            }
            _ if self.state.retries.deaths >= DEATH_RETRIES => self.give_up_coordinating(failure(ending)),
            _ => {
                self.state.retries.deaths += 1;
                if *ending == Ending::ConversationLost {
                    self.state.coordinator.conversation = None;
                }
                self.warn(format!("Its coordinator is started again. {}", failure(ending)));
            }
        }
    }

    fn give_up_coordinating(&mut self, reason: &str) {
        self.dismiss_coordinator();
        self.state.coordinator.failure =
            Some(format!("Its coordinator gave up. {reason} `coli resume {}` tries again.", self.key));
    }

    /// Returns whether it was wanted.
    pub(super) fn dismiss_coordinator(&mut self) -> bool {
        let was_wanted = std::mem::take(&mut self.state.coordinator.is_wanted);
        if was_wanted {
            self.stop_work();
            self.state.coordinator.dir = None;
        }
        was_wanted
    }

    pub(super) fn propose(&mut self, items: Vec<SplitItem>) -> Result<(), Error> {
        if self.state.status() != Status::Tracking {
            return Err(self.refusal("so it takes no more sub-issues"));
        }
        if items.iter().any(|item| item.title.is_empty()) {
            return Err(Error::bad_request("Each issue needs a title."));
        }
        self.state.coordinator.proposed_split = items;
        Ok(())
    }

    pub(super) fn call_off(&mut self, by: &Sender, reason: &str) -> Result<OrderState, Error> {
        let order_state = match self.state.question {
            // The question is the operator's, and no agent takes it away.
            Some(_) => {
                self.interrupt(&format!("Stopped by {by}. Its question stays open."));
                OrderState::AwaitsQuiet
            }
            None => self.cancel(&by.to_string())?,
        };
        self.note(format!("{by} says: {reason}"));
        Ok(order_state)
    }

    pub(super) fn coordinator_alert(&self) -> Option<String> {
        let proposal = match self.state.coordinator.proposed_split.len() {
            0 => None,
            1 => Some("a sub-issue".to_owned()),
            count => Some(format!("{count} sub-issues")),
        };
        let proposal = proposal
            .map(|what| format!("Its coordinator proposes {what}. `coli split {}` shows what.", self.key));
        proposal.or_else(|| self.state.coordinator.failure.clone())
    }
}
