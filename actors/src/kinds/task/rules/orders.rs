//! What the operator can tell a task to do, and when it refuses.

use coli_protocol::{
    BlockerKind, Error, Message, MessageId, OperationId, QuestionKind, Sender, Status, Support,
};
use coli_providers::host::ProcessId;

use super::Rules;
use crate::entity::agenda::{Lane, OrderState};
use crate::kinds::task::state::{Errand, Leftover, Rest, Stage, Step};
use crate::session::Terminal;
use crate::support::text::list;
use crate::world::mail::task::{Order, way_to_answer};

impl Rules<'_> {
    pub(super) fn on_order(&mut self, id: &OperationId, order: Order) -> Result<OrderState, Error> {
        let done = |()| OrderState::Done;
        match order {
            Order::Dispatch { issue, repo, options } => self.dispatch(&issue, repo, options).map(done),
            Order::Integrate { issue, integration, .. } => self.integrate(&issue, integration).map(done),
            Order::Revert { issue, revert, .. } => self.revert(&issue, revert).map(done),
            Order::Edit(edit) => self.edit(*edit).map(done),
            Order::Answer { answers, question } => self.answer(id, &answers, question.as_ref()),
            Order::ApproveSplit(approval) => self.approve_split(id, approval),
            Order::Propose(items) => self.propose(items).map(done),
            Order::Send { text, wake } => self.send(id, Sender::Operator, text, wake).map(done),
            Order::Relay { from, text } => self.send(id, from, text, true).map(done),
            Order::Cancel => self.cancel("the operator"),
            Order::CallOff { by, reason } => self.call_off(&by, &reason),
            Order::Suspend => Ok(self.suspend()),
            Order::Resume => self.resume().map(done),
            Order::Force { stack } => self.force(stack).map(done),
            Order::Restack(earlier) => self.restack(earlier).map(done),
            Order::Rebase => self.rebase().map(done),
            Order::Handover { model } => self.hand_over(model),
            Order::Compact => self.compactable().map(|_| OrderState::AwaitsSession),
            Order::PostReplies { drop, shown } => self.post_replies(id, &drop, shown.as_deref()),
            Order::Escalate => self.escalate(id),
            Order::Ready { force, unoffered, promoted } => self.ready(id, force, unoffered, &promoted),
            Order::Discard { reason } => self.discard(id, reason),
            Order::Rewind { number } => self.rewind(id, number),
            Order::Move { to, is_lost } => self.move_to_host(id, to, is_lost),
            Order::Visit { client } => {
                self.visit(client);
                Ok(OrderState::Done)
            }
            Order::Forget => self.forget(),
            Order::Attach { client } => self.attach(client),
            // The terminal was in a window, whose agent has not stopped for it.
            Order::Detach if self.state.live_run().is_some() => Ok(OrderState::Done),
            Order::Detach => {
                self.detach();
                Ok(OrderState::AwaitsQuiet)
            }
        }
    }

    fn send(&mut self, id: &OperationId, from: Sender, text: String, wake: bool) -> Result<(), Error> {
        if self.state.status().is_finished() {
            return Err(self.refusal("so no agent would read a message"));
        }
        self.require_own_pr()?;
        let is_relayed = from.is_agent();
        self.note(if is_relayed {
            format!("Message from {from}: {text}")
        } else {
            format!("Message: {text}")
        });
        let message = Message::builder().id(MessageId::new(id.as_str())).from(from).text(text);
        self.messages.push(message.at(self.cx.now).build());
        let is_asleep = self.state.is_resting() && self.state.hold().is_none();
        let is_the_operators = self.state.question.is_some()
            || self.state.status() == Status::Interrupted
            || self.state.upkeep().is_some_and(|upkeep| upkeep.is_off);
        match self.state.status() {
            _ if !wake => {}
            _ if self.can_coordinate() => self.call_coordinator()?,
            // Only the operator's words take the place of an answer, or start what the operator has stopped.
            _ if is_relayed && is_the_operators => self.state.attempt.wake = true,
            Status::NeedsInput | Status::PrOpen | Status::Error | Status::Interrupted if is_asleep => {
                if self.state.question.is_some() {
                    self.note("The message takes the place of an answer.");
                }
                self.follow_up()
            }
            _ => self.state.attempt.wake = true,
        }
        Ok(())
    }

    /// Queues the task so that an agent hears what the operator has said.
    pub(super) fn follow_up(&mut self) {
        self.state.set_upkeep_off(false);
        self.need_agent();
        self.queue();
    }

    pub(super) fn need_agent(&mut self) {
        if self.state.stage == Stage::Deliver {
            self.state.stage = Stage::Work;
            self.state.work.errand = Errand::FollowUp;
        }
    }

    pub(super) fn cancel(&mut self, by: &str) -> Result<OrderState, Error> {
        let was_compacting = self.abandon_compaction();
        if let Some(maintenance) = self.state.maintenance() {
            self.rest(Rest::Offered);
            self.note(format!("Cancelled {maintenance}, for {by}."));
        } else if self.dismiss_coordinator() {
            self.note(format!("Its coordinator was stopped by {by}."));
        } else if self.state.status().is_in_flight() {
            self.rest(Rest::Stopped);
            self.note(format!("Cancelled by {by}."));
        } else if self.state.status() != Status::Interrupted && !was_compacting {
            return Err(self.refusal("so there is nothing to cancel"));
        }
        self.keep_work("when it was stopped");
        Ok(OrderState::AwaitsQuiet)
    }

    fn suspend(&mut self) -> OrderState {
        self.abandon_compaction();
        self.let_go_of_base();
        if self.dismiss_coordinator() {
            self.note("The daemon was stopped, and its coordinator with it.");
        }
        if self.state.maintenance().is_some() && self.state.question.is_none() {
            // Nobody started it, so nobody should have to resume it. The pause holds it meanwhile.
            self.queue();
        } else if self.state.is_manual && matches!(self.state.step(), Step::Seeding | Step::SettingUp) {
            self.queue();
        } else if self.state.is_under_way() && self.state.hold().is_none() {
            self.interrupt("The daemon was stopped.");
        }
        // A slot that was granted and not yet taken up goes back with its ticket.
        self.state.slot.take_if(|claim| !claim.held);
        OrderState::AwaitsQuiet
    }

    /// Stops the work. An open question stays open, and its answer sets the task going again.
    pub(super) fn interrupt(&mut self, why: &str) {
        if self.state.question.is_some() {
            self.stop_for_answer();
        } else if self.state.maintenance().is_some() {
            self.rest(Rest::Offered);
        } else {
            self.rest(Rest::Stopped);
        }
        self.note(why);
    }

    fn resume(&mut self) -> Result<(), Error> {
        self.require_detached()?;
        let key = self.key;
        self.require_own_pr()?;
        let was_manual = std::mem::take(&mut self.state.is_manual);
        self.stop_waiting_for_supports();
        if *self.state.step() == Step::Queued
            || self.state.status() == Status::Interrupted
            || self.state.question.as_ref().is_some_and(|set| set.kind == QuestionKind::Budget)
        {
            self.renew_budgets();
        }
        match self.state.status() {
            _ if *self.state.step() == Step::Queued => {}
            Status::Blocked => return Err(self.refusal(&format!("and `coli force {key}` is what starts it"))),
            _ if self.can_coordinate() => self.call_coordinator()?,
            Status::Tracking => return Err(self.refusal("so its work happens in its sub-issues")),
            Status::Done => return Err(self.refusal("so there is nothing to resume")),
            _ if was_manual => self.restart(),
            _ if self.state.agenda.is_delayed(Lane::Step) => self.state.agenda.clear_lane(Lane::Step),
            Status::NeedsInput if self.state.is_under_way() => {
                return Err(self.refusal(&format!(
                    "and its agent waits for `coli {} {key}`",
                    way_to_answer(self.before)
                )));
            }
            _ if self.state.is_under_way() => return Err(self.refusal("so there is nothing to resume")),
            _ => {
                self.revive();
                self.overrule_triage();
                self.restart();
            }
        }
        Ok(())
    }

    pub(super) fn restart(&mut self) {
        self.note("Resumed by the operator.");
        self.state.set_upkeep_off(false);
        if self.state.checked.commit.is_some() {
            self.state.fresh_since = self.cx.now;
        }
        if self.has_unread_messages() {
            self.need_agent();
        }
        self.queue();
    }

    fn force(&mut self, stack: Option<Support>) -> Result<(), Error> {
        if self.state.status() != Status::Blocked {
            return Err(self.refusal("and only a blocked task can be forced"));
        }
        let ahead_of = list(self.state.issue.open_blockers(BlockerKind::Start));
        self.note(format!("Forced ahead of {ahead_of}, which must still merge first."));
        self.only_order_merges();
        if let Some(support) = stack {
            self.release_workspace();
            self.stack_on(vec![support]);
        }
        Ok(())
    }

    pub(super) fn only_order_merges(&mut self) {
        self.state
            .issue
            .blockers
            .iter_mut()
            .filter(|blocker| blocker.open)
            .for_each(|it| it.kind = BlockerKind::Merge);
    }

    fn forget(&mut self) -> Result<OrderState, Error> {
        self.require_detached()?;
        if self.state.is_under_way() {
            return Err(self.refusal(&format!("so `coli cancel {}` comes first", self.key)));
        }
        self.rest(match self.state.step() {
            Step::Resting(finished @ (Rest::Done | Rest::Cancelled)) => finished.clone(),
            _ => Rest::Stopped,
        });
        self.release_workspace();
        self.state.agenda.clear_lanes_but(&[]);
        self.state.is_forgotten = true;
        Ok(OrderState::AwaitsRemoval)
    }

    fn attach(&mut self, client: ProcessId) -> Result<OrderState, Error> {
        self.require_detached()?;
        let key = self.key;
        let Some(conversation) = self.state.conversation().cloned() else {
            return Err(Error::wrong_state(format!(
                "No agent has begun work on {key}, so there is no conversation. `coli shell {key}` opens its worktree."
            )));
        };
        Terminal::require_support(&conversation.runtime, &format!("send {key} TEXT"), self.cx.agents)?;
        if std::mem::take(&mut self.state.is_manual) || !self.state.is_resting() {
            self.interrupt("Stopped for a terminal.");
        }
        self.note("A terminal is attached.");
        let terminal = Terminal { session: self.mint_session(), client };
        self.state.spending.ledger.push(terminal.ledger_entry(&conversation, self.cx.now));
        self.state.terminal = Some(terminal);
        Ok(OrderState::AwaitsQuiet)
    }

    pub(super) fn detach(&mut self) {
        let Some(Terminal { session, .. }) = self.state.terminal.take() else { return };
        self.close_ledger_entry(&session, true);
        self.state.agenda.leftovers.push_back(Leftover::Session(session));
        self.keep_work("when the terminal left");
        self.note("The terminal has left.");
    }

    pub(super) fn require_detached(&self) -> Result<(), Error> {
        self.state.terminal.as_ref().map_or(Ok(()), |terminal| Err(terminal.in_the_way(self.key)))
    }

    /// `LOC-1 is done, so …`
    pub(super) fn refusal(&self, consequence: &str) -> Error {
        Error::wrong_state(format!("{} is {}, {consequence}.", self.key, self.state.status().phrase()))
    }
}
