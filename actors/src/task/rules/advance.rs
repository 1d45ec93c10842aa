//! The steps that follow from how a task stands, whatever brought it there.

use coli_protocol::{BlockerKind, Hold, IssueState, SessionKind, SlotClaim, Status};

use super::Machine;
use crate::checking::Side;
use crate::task::notes::{Lane, Leftover, Standing, Step};
use crate::text::list;

impl Machine<'_> {
    pub(super) fn advance(&mut self) {
        self.follow_window();
        self.follow_sub_issues();
        self.follow_coordinator();
        self.follow_blockers();
        self.follow_pull_request();
        // The scheduler tells it only once, and it may have been waiting for an answer then.
        self.on_day_spent();
        let is_manual = self.task.hold == Some(Hold::AwaitingStart) && self.notes.step == Step::Queued;
        let is_moving = self.notes.leftovers.iter().any(|it| matches!(it, Leftover::Move { .. }));
        if is_manual && !is_moving && !self.notes.readiness.is_setup_due() && self.notes.wait.is_none() {
            // Cutting a worktree takes no slot, though its setup does.
            (self.notes.step, self.task.status) = (Step::Preparing, Status::Working);
        }
        self.let_go_of_checkouts();
        if self.notes.is_quiet() {
            self.settle_orders(|order| order.standing == Standing::AwaitsQuiet, Ok(()));
        }
        self.follow_compaction();
        if self.notes.is_quiet() {
            match self.notes.step {
                _ if self.notes.is_delayed(Lane::Step) => {}
                Step::Agent | Step::Discovering | Step::Verifying { .. } => self.start_agent(),
                Step::SettingUp => {
                    self.task.setup = None;
                    self.start_commands(SessionKind::Setup);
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
        if self.task.maintenance.is_some() && self.task.question.is_none() {
            self.task.status = Status::PrOpen;
        }
        self.task.context.take_if(|_| self.task.conversation.is_none());
        self.follow_head();
        self.raise_alerts();
        self.task.delay = self.notes.setbacks.values().find_map(|setback| setback.delay.clone());
    }

    /// Whether the task is on its way to its first work session, with nothing running.
    fn is_about_to_begin(&self) -> bool {
        let is_waiting =
            self.task.status == Status::Blocked || matches!(self.notes.step, Step::Queued | Step::Agent);
        is_waiting && self.notes.live_run().is_none() && !self.has_begun_work()
    }

    fn follow_sub_issues(&mut self) {
        let states = || self.task.sub_issues.iter().map(|link| link.state);
        let (any_open, any_completed) =
            (states().any(IssueState::is_open), states().any(|it| it == IssueState::Completed));
        let may_get_more = self.notes.has_split_to_file()
            || self.notes.coordinator.is_wanted
            || !self.task.proposed_split.is_empty();
        if any_open && self.is_about_to_begin() {
            self.track();
        } else if self.task.status == Status::Tracking && !any_open && !may_get_more {
            if any_completed {
                self.finish(Status::Done, "Its sub-issues are done.");
            } else {
                self.finish(Status::Cancelled, "None of its sub-issues is left.");
            }
        }
    }

    pub(super) fn track(&mut self) {
        self.rest(Status::Tracking);
        self.release_workspace();
        self.note("Its work happens in its sub-issues.");
    }

    fn follow_blockers(&mut self) {
        let blockers = list(self.task.open_blockers(BlockerKind::Start).map(|blocker| &blocker.key));
        match self.task.status {
            Status::Blocked if blockers.is_empty() => self.queue(),
            Status::Blocked => {}
            _ if !blockers.is_empty() && self.is_about_to_begin() => {
                self.rest(Status::Blocked);
                self.note(format!("Blocked by {blockers}."));
            }
            _ => {}
        }
    }

    /// A slot is kept until the task's processes are gone, and each queueing takes a new ticket.
    fn follow_slot(&mut self) {
        let (is_quiet, step) = (self.notes.is_quiet(), &self.notes.step);
        self.task.slot.take_if(|claim| match step {
            Step::Idle => is_quiet || !claim.held,
            Step::Queued => is_quiet && claim.held,
            _ => !claim.held,
        });
        if *step == Step::Queued && is_quiet && self.task.slot.is_none() && self.notes.wait.is_none() {
            self.notes.counters.tickets += 1;
            self.task.slot = Some(
                SlotClaim::builder()
                    .ticket(self.notes.counters.tickets)
                    .since(self.notes.requeued.map_or(self.cx.now, |it| it.since))
                    .new_work(!self.has_begun_work())
                    .build(),
            );
            self.say_if_no_model();
        }
        let demand = self.next_demand();
        if let Some(claim) = self.task.slot.as_mut().filter(|claim| !claim.held) {
            claim.demand = demand;
        }
    }
}
