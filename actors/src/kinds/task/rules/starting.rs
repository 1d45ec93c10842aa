//! Starting a session: which kind is due, whether it may start, and on which model.

use coli_protocol::{ConversationId, Demand, ExclusionCause, MessageState, Route, SessionKind, Spend};

use super::Rules;
use crate::kinds::task::state::{Requeued, Run, Stage, Step, hears_messages, is_work};
use crate::settings::routing::{Assignment, Counting, Want, must_wait};

impl Rules<'_> {
    pub(super) fn start_agent(&mut self) {
        let kind = self.next_kind();
        let schedule = self.cx.schedule;
        if schedule.pause.is_some() || schedule.is_past_curfew(self.cx.now) || self.is_held_back_today() {
            return self.wait_in_queue(kind);
        }
        if self.is_over_budget() {
            return self.ask_for_budget();
        }
        let route = self.route(kind);
        let Some(agent) = Assignment::of(&route) else { return self.do_without(&route) };
        let counted = self.cx.router().counted(&agent.runtime);
        match &mut self.state.slot {
            // Only the scheduler can add to what counts against a runtime.
            Some(claim) if counted.is_none() || counted == claim.runtime => claim.runtime = counted,
            _ => return self.wait_in_queue(kind),
        }
        let resume = self.resumable(kind, &agent.runtime);
        let is_new_work = is_work(kind) && resume.is_none();
        if is_new_work && !self.is_ready_to_hand_over(&agent.runtime) {
            return;
        }

        let passed_over = route.candidates.iter().take_while(|it| Some(*it) != route.chosen());
        let reasons = self.cx.exclusions(passed_over);
        let handover = self.state.attempt.handover.take();
        let handover = if is_new_work { handover } else { None };
        let verb = match &handover {
            Some(handover) => format!("Handing {kind} over from {} to", handover.from),
            None if resume.is_some() => format!("Resuming {kind} on"),
            None => format!("Starting {kind} on"),
        };
        let model = agent.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
        self.note(format!("{verb} {}{model}. {reasons}", agent.runtime).trim_end());
        self.state.memory.route = Some(Box::new(route));
        self.state.attempt.requeued = None;
        self.start_run(kind, Some(agent), resume).handover = handover;
    }

    fn next_kind(&self) -> SessionKind {
        match self.state.stage {
            _ if self.is_discovery_due() => SessionKind::Discovery,
            Stage::Triage => SessionKind::Triage,
            Stage::Deliver => SessionKind::Verify,
            Stage::Work if self.state.maintenance().is_some() => SessionKind::Maintenance,
            Stage::Work => SessionKind::Work,
        }
    }

    /// What its place in the queue is for, if that is an agent.
    pub(super) fn next_demand(&self) -> Option<Demand> {
        let is_agent_due = self.state.stage != Stage::Deliver
            || self.is_discovery_due()
            || self.state.attempt.requeued.is_some_and(|it| it.is_for_judge);
        let kind = self.next_kind();
        let demand = || Demand::builder().kind(kind).maybe_stay_on(self.runtime_to_stay_on(kind)).build();
        (is_agent_due && !self.state.is_manual).then(demand)
    }

    pub(super) fn route(&self, kind: SessionKind) -> Route {
        let stay_on = self.runtime_to_stay_on(kind);
        self.cx.router().route(&Want {
            kind,
            model: self.state.options.model.as_deref(),
            difficulty: self.state.memory.triage.as_ref().and_then(|triage| triage.difficulty),
            stay_on: stay_on.as_deref(),
            counting: Counting::Counted(self.state.slot.as_ref().and_then(|claim| claim.runtime.as_deref())),
            is_on_host: self.state.workplace.is_some(),
        })
    }

    fn resumable(&mut self, kind: SessionKind, runtime: &str) -> Option<ConversationId> {
        let can_resume = self.cx.agents.capabilities(runtime).resume;
        Some(self.conversation_of(kind)?.clone().filter(|it| can_resume && it.runtime == runtime)?.id)
    }

    fn do_without(&mut self, route: &Route) {
        let reasons = self.cx.exclusions(&route.candidates);
        match (route.kind, self.state.step().clone()) {
            _ if must_wait(route) => self.wait_in_queue(route.kind),
            (SessionKind::Triage, _) => {
                self.note(format!("Triage is skipped: {reasons}"));
                self.state.stage = Stage::Work;
                self.start_agent();
            }
            (_, Step::Verifying { head }) => self.publish_unjudged(head, &reasons),
            _ => self.ask_to_retry(
                &reasons,
                "Use another runtime, or remove the rules and run `coli config reload`.",
            ),
        }
    }

    /// Gives up its slot, and keeps its place.
    fn wait_in_queue(&mut self, kind: SessionKind) {
        let since = self.state.slot.as_ref().map_or(self.cx.now, |claim| claim.since);
        self.state.attempt.requeued = Some(Requeued { since, is_for_judge: kind == SessionKind::Verify });
        self.back_to_queue();
    }

    /// A wait for a provider can last for hours, so the log says what it is.
    pub(super) fn say_if_no_model(&mut self) {
        if self.cx.schedule.limits.is_empty() {
            return;
        }
        let Some(demand) = self.next_demand() else { return };
        let route = self.route(demand.kind);
        let is_busy =
            route.candidates.iter().flat_map(|it| &it.excluded).any(|it| it.cause == ExclusionCause::Busy);
        if must_wait(&route) && !is_busy {
            self.warn(format!("It waits for a model. {}", self.cx.exclusions(&route.candidates)));
        }
    }

    /// Without an agent it runs commands, which spend nothing.
    pub(super) fn start_run(
        &mut self,
        kind: SessionKind,
        agent: Option<Assignment>,
        resume: Option<ConversationId>,
    ) -> &mut Run {
        let id = self.mint_session();
        if let Some(Assignment { runtime, model, .. }) = agent.clone() {
            let entry = Spend::builder().session(id.clone()).kind(kind).runtime(runtime).maybe_model(model);
            self.state.spending.ledger.push(entry.started_at(self.cx.now).build());
        }
        let mut carries = Vec::new();
        if hears_messages(kind) {
            let queued = self.messages.iter().filter(|message| message.state == MessageState::Queued);
            carries.extend(queued.map(|message| message.id.clone()));
            self.state.attempt.wake = false;
        }
        self.state.run.insert(Run::new(id, kind, agent, resume, carries))
    }
}
