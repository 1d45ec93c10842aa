//! The steps that follow from how a task stands, whatever brought it there.

use coli_protocol::{
    BlockerKind, ConversationId, Hold, IssueState, MessageState, SessionId, SessionKind, SlotClaim, Spend,
    Status,
};

use super::Machine;
use crate::agents::Assignment;
use crate::task::notes::{Lane, Run, Stage, Standing, Step, is_work};
use crate::text::list;

impl Machine<'_> {
    pub(super) fn advance(&mut self) {
        self.follow_sub_issues();
        self.follow_blockers();
        self.follow_pull_request();
        let is_manual = self.task.hold == Some(Hold::AwaitingStart) && self.notes.step == Step::Queued;
        if is_manual && !self.notes.readiness.is_setup_due() && self.notes.low_disk.is_none() {
            // Cutting a worktree takes no slot, though its setup does.
            (self.notes.step, self.task.status) = (Step::Preparing, Status::Working);
        }
        if self.notes.is_quiet() {
            self.settle_orders(|order| order.standing == Standing::AwaitsQuiet, Ok(()));
            match self.notes.step {
                _ if self.notes.is_delayed(Lane::Step) => {}
                // The pause holds it there.
                Step::Agent | Step::Verifying { .. } if self.cx.is_paused => self.back_to_queue(),
                Step::Agent | Step::Verifying { .. } => self.start_agent(),
                Step::SettingUp => {
                    self.task.setup = None;
                    self.start_commands(SessionKind::Setup);
                }
                Step::Checking { .. } => {
                    self.task.checks.clear();
                    self.start_commands(SessionKind::Checks);
                }
                Step::Trying { .. } => {
                    self.notes.proof.trial_results.clear();
                    self.start_commands(SessionKind::Trial);
                }
                _ => {}
            }
        }
        self.follow_slot();
        if self.task.maintenance.is_some() && self.task.question.is_none() {
            self.task.status = Status::PrOpen;
        }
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
        let is_filing = self.notes.has_split_to_file();
        if any_open && self.is_about_to_begin() {
            self.track();
        } else if self.task.status == Status::Tracking && !any_open && !is_filing {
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
        if *step == Step::Queued && is_quiet && self.task.slot.is_none() && self.notes.low_disk.is_none() {
            self.notes.counters.tickets += 1;
            self.task.slot = Some(
                SlotClaim::builder()
                    .ticket(self.notes.counters.tickets)
                    .since(self.cx.now)
                    .new_work(!self.has_begun_work())
                    .build(),
            );
        }
    }

    fn start_agent(&mut self) {
        let kind = match self.notes.stage {
            Stage::Triage => SessionKind::Triage,
            _ if matches!(self.notes.step, Step::Verifying { .. }) => SessionKind::Verify,
            _ if self.task.maintenance.is_some() => SessionKind::Maintenance,
            _ => SessionKind::Work,
        };
        let Some(agent) = self.assignment(kind) else { return self.ask_for_allowance("") };
        let (runtime, can) = (&agent.runtime, self.cx.agents.capabilities(&agent.runtime));
        if kind == SessionKind::Triage && !(can.read_only && can.structured_output) {
            self.note(format!(
                "Triage is skipped: {runtime} cannot give a verdict from a read-only session."
            ));
            self.notes.stage = Stage::Work;
            return self.start_agent();
        }
        if !can.deny_rules && !self.cx.settings.deny_tools.is_empty() {
            return self.ask_for_deny_rules(runtime);
        }

        let conversation = self
            .conversation_of(kind)
            .and_then(|it| it.clone())
            .filter(|it| can.resume && it.runtime == *runtime);
        let verb = if conversation.is_some() { "Resuming" } else { "Starting" };
        let model = agent.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
        self.note(format!("{verb} {kind} on {runtime}{model}."));
        self.task.status = status_during(kind);
        let id = self.mint_session();
        let entry =
            Spend::builder().session(id.clone()).kind(kind).runtime(runtime).maybe_model(agent.model.clone());
        self.task.spend.push(entry.started_at(self.cx.now).build());
        self.start_run(id, kind, Some(agent), conversation.map(|conversation| conversation.id));
    }

    fn start_commands(&mut self, kind: SessionKind) {
        let id = self.mint_session();
        self.start_run(id, kind, None, None);
    }

    fn start_run(
        &mut self,
        id: SessionId,
        kind: SessionKind,
        agent: Option<Assignment>,
        resume: Option<ConversationId>,
    ) {
        let queued = self.task.messages.iter().filter(|message| message.state == MessageState::Queued);
        let carries = queued.filter(|_| is_work(kind)).map(|message| message.id.clone()).collect();
        self.notes.wake &= !is_work(kind);
        self.task.session = Some(id.clone());
        self.notes.run = Some(Run {
            id,
            kind,
            agent,
            resume,
            carries,
            applied: 0,
            turn_open: false,
            unsaved_turn: None,
            stopping: false,
            answers: Vec::new(),
        });
    }

    pub(super) fn assignment(&self, kind: SessionKind) -> Option<Assignment> {
        self.cx.agents.assign(
            self.cx.settings,
            kind,
            self.task.model.as_deref(),
            &self.notes.retries.spent_models,
        )
    }
}

/// The task's status while an agent's session of this kind runs.
pub fn status_during(kind: SessionKind) -> Status {
    match kind {
        SessionKind::Triage => Status::Triage,
        SessionKind::Verify => Status::Checks,
        _ => Status::Working,
    }
}
