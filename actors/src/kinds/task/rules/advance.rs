//! The steps that follow from how a task stands, whatever brought it there.

use coli_protocol::{BlockerKind, IssueState, SessionKind, SlotClaim, Status};

use super::Rules;
use crate::checking::Side;
use crate::entity::agenda::{Lane, OrderState};
use crate::kinds::task::state::{Leftover, Rest, Step};
use crate::support::text::list;

impl Rules<'_> {
    pub(super) fn advance(&mut self) {
        self.follow_window();
        self.follow_sub_issues();
        self.follow_coordinator();
        self.follow_blockers();
        self.follow_pull_request();
        // The scheduler tells it only once, and it may have been waiting for an answer then.
        self.on_day_spent();
        let is_manual = self.state.is_manual && *self.state.step() == Step::Queued;
        let is_moving = self.state.agenda.leftovers.iter().any(|it| matches!(it, Leftover::Move { .. }));
        if is_manual && !is_moving && !self.state.is_setup_due() && self.state.attempt.wait.is_none() {
            // Cutting a worktree takes no slot, though its setup does.
            self.state.go(Step::Preparing);
        }
        self.let_go_of_checkouts();
        if self.state.is_quiet() {
            self.state.agenda.settle(&OrderState::AwaitsQuiet, Ok(()));
        }
        self.follow_compaction();
        if self.state.is_quiet() {
            match *self.state.step() {
                _ if self.state.agenda.is_delayed(Lane::Step) => {}
                Step::Agent | Step::Discovering | Step::Verifying { .. } => self.start_agent(),
                Step::SettingUp => {
                    self.keep_setup_result(None);
                    self.start_run(SessionKind::Setup, None, None);
                }
                Step::Examining { round, .. } => self.begin_examination(round.side()),
                Step::Scouting => self.begin_examination(Side::Base),
                _ => {}
            }
        }
        // An agent that could not start has sent the task back to the queue.
        self.let_go_of_checkouts();
        self.follow_slot();
        self.follow_host();
        self.follow_head();
    }

    /// Whether the task is on its way to its first work session, with nothing running.
    fn is_about_to_begin(&self) -> bool {
        let is_waiting =
            self.state.status() == Status::Blocked || matches!(self.state.step(), Step::Queued | Step::Agent);
        is_waiting && self.state.live_run().is_none() && !self.has_begun_work()
    }

    fn follow_sub_issues(&mut self) {
        let states = || self.state.issue.sub_issues.iter().map(|link| link.state);
        let any_open = states().any(IssueState::is_open);
        let any_completed = states().any(|it| it == IssueState::Completed);
        let may_get_more = self.state.has_split_to_file()
            || self.state.coordinator.is_wanted
            || !self.state.coordinator.proposed_split.is_empty();
        if any_open && self.is_about_to_begin() {
            self.track();
        } else if self.state.status() == Status::Tracking && !any_open && !may_get_more {
            if any_completed {
                self.finish(Rest::Done, "Its sub-issues are done.");
            } else {
                self.finish(Rest::Cancelled, "None of its sub-issues is left.");
            }
        }
    }

    pub(super) fn track(&mut self) {
        self.rest(Rest::Tracking);
        self.release_workspace();
        self.note("Its work happens in its sub-issues.");
    }

    fn follow_blockers(&mut self) {
        let blockers = list(self.state.issue.open_blockers(BlockerKind::Start));
        match self.state.status() {
            Status::Blocked if blockers.is_empty() => self.queue(),
            Status::Blocked => {}
            _ if !blockers.is_empty() && self.is_about_to_begin() => {
                self.rest(Rest::Blocked);
                self.note(format!("Blocked by {blockers}."));
            }
            _ => {}
        }
    }

    /// A slot is kept until the task's processes are gone, and each queueing takes a new ticket.
    fn follow_slot(&mut self) {
        let is_quiet = self.state.is_quiet();
        let step = self.state.step().clone();
        self.state.slot.take_if(|claim| match step {
            Step::Resting(_) => is_quiet || !claim.held,
            Step::Queued => is_quiet && claim.held,
            _ => !claim.held,
        });
        if step == Step::Queued && is_quiet && self.state.slot.is_none() && self.state.attempt.wait.is_none()
        {
            self.state.counters.tickets += 1;
            self.state.slot = Some(
                SlotClaim::builder()
                    .ticket(self.state.counters.tickets)
                    .since(self.state.attempt.requeued.map_or(self.cx.now, |it| it.since))
                    .new_work(!self.has_begun_work())
                    .build(),
            );
            self.say_if_no_model();
        }
        let demand = self.next_demand();
        if let Some(claim) = self.state.slot.as_mut().filter(|claim| !claim.held) {
            claim.demand = demand;
        }
    }
}
