//! A plan's rules.

mod draft;
mod gates;
mod turns;

use coli_protocol::{
    Activity, ActivityKind, Change, Error, OperationId, Plan, PlanChange, PlanId, PlanStatus,
};
use coli_providers::ProviderError;

use super::notes::WritingStep;
use super::{Duty, Notes, Progress, Record, graph, no_plan};
use crate::entity::agenda::{Lane, OrderState};
use crate::entity::chat::Chat;
use crate::entity::{Context, Decision, Input, push_recent};
use crate::support::digest::Digest;
use crate::world::mail::plan::{News, Order};

const RECENT_ACTIVITY: usize = 10;

struct Rules<'a> {
    plan: Plan,
    notes: Notes,
    cx: &'a Context<'a>,
    notice: Option<String>,
}

pub fn decide(
    id: &PlanId,
    before: Option<&Record>,
    input: Input<Record>,
    cx: &Context<'_>,
) -> Result<Decision<Record>, Error> {
    let Record { plan, notes } = match (before, &input) {
        (Some(record), _) => record.clone(),
        (None, Input::Order { order: Order::Begin(beginning), .. }) => {
            let plan = Plan::builder()
                .id(id.clone())
                .title(id.as_str())
                .repo(&beginning.repo.name)
                .repo_path(&beginning.repo.path);
            Record { plan: plan.created_at(cx.now).build(), notes: Notes::default() }
        }
        (None, Input::Order { .. }) => return Err(no_plan(id)),
        (None, _) => return Ok(Decision { record: None, changes: Vec::new() }),
    };
    let mut rules = Rules { plan, notes, cx, notice: None };
    rules.take(input)?;
    rules.settle();
    let Rules { plan, notes, notice, .. } = rules;
    let is_gone = notes.is_forgotten && !notes.may_have_worktree && notes.agenda.leftovers.is_empty();
    let change = match before {
        _ if is_gone => Some(PlanChange::Removed),
        Some(before) if before.plan == plan => None,
        _ => Some(PlanChange::Saved { plan: Box::new(plan.clone()), notice }),
    };
    let changes = Vec::from_iter(change.map(|change| Change::Plan { key: id.clone(), change }));
    Ok(Decision { record: (!is_gone).then_some(Record { plan, notes }), changes })
}

impl Rules<'_> {
    fn take(&mut self, input: Input<Record>) -> Result<(), Error> {
        match input {
            Input::Order { id, .. } if self.notes.agenda.has_taken(&id) => {}
            Input::Order { .. } if self.notes.is_forgotten => return Err(no_plan(&self.plan.id)),
            Input::Order { id, order } => {
                let order_state = self.obey(&id, order)?;
                self.notes.agenda.remember(id, order_state);
            }
            Input::News(News::Design { base, text }) => self.on_design(&base, text),
            Input::News(News::Renamed(name)) => self.plan.title = name,
            Input::News(News::RepoMoved(moved)) => {
                self.plan.repo = moved.name;
                self.plan.repo_path = moved.to;
            }
            Input::News(News::SettingsChanged) => {}
            Input::Events { session, events } => self.on_events(&session, events, self.cx),
            Input::Alarm(at) => self.notes.agenda.on_alarm(at),
            Input::Progress { duty, result } => self.on_progress(duty, result),
            Input::Abandoned { cause } => self.stop(&format!("coli kept crashing on it: {cause}.")),
        }
        Ok(())
    }

    fn obey(&mut self, id: &OperationId, order: Order) -> Result<OrderState, Error> {
        match order {
            Order::Begin(beginning) => self.begin(id, *beginning)?,
            Order::Reopen(design) => self.reopen(design),
            Order::Pull(design) => self.pull(design)?,
            Order::KeepDraft => self.keep_draft()?,
            Order::Edit { draft, revision } => self.edit(&draft, revision)?,
            Order::Chat(text) => self.ask_planner(id, Some(text))?,
            Order::Publish { revision } => return self.publish(id, revision),
            Order::Approve { hash, dispatch, stacks } => return self.approve(id, &hash, dispatch, stacks),
            Order::Attach(client) => return self.attach(id, client),
            Order::Detach => self.detach(),
            Order::Stop(_) if self.notes.turn.is_none() && self.writing().is_none() => {
                return Err(self.refusal("so there is nothing to stop"));
            }
            Order::Stop(why) => self.stop(why),
            Order::Forget => {
                self.require_idle()?;
                self.notes.is_forgotten = true;
                return Ok(OrderState::AwaitsRemoval);
            }
        }
        Ok(OrderState::AwaitsQuiet)
    }

    fn on_progress(&mut self, duty: Duty, result: Result<Progress, ProviderError>) {
        if matches!(duty, Duty::Clear(_) | Duty::RemoveWorktree)
            && self.notes.agenda.wait_out(Lane::Leftovers, &result, self.cx.now).is_some()
        {
            return;
        }
        match (duty, result) {
            (Duty::Write(_), result) => self.on_written(result),
            (Duty::Prepare(_), Ok(Progress::Prepared(worktree, existing))) => {
                self.notes.existing = existing;
                self.on_prepared(worktree, self.cx);
            }
            (Duty::Prepare(_), Err(error)) => self.on_unprepared(&error, self.cx),
            (Duty::WatchTerminal(_), _) => self.detach(),
            (duty, result) => {
                match duty {
                    Duty::Clear(session) => self.notes.agenda.drop_leftover(&session),
                    Duty::RemoveWorktree => self.notes.may_have_worktree = false,
                    Duty::PostEdit(at) => _ = self.notes.unposted_edit.take_if(|unposted| *unposted == at),
                    _ => {}
                }
                if let Err(error) = result {
                    self.log(ActivityKind::Warning, error.to_string());
                }
            }
        }
    }

    fn stop(&mut self, why: &str) {
        if self.notes.turn.is_some() {
            self.give_up(why, self.cx);
        }
        let words = format!("{why} What has reached the tracker stays, and ordering it again does the rest.");
        self.end_writing(Err(Error::wrong_state(words)));
    }

    fn settle(&mut self) {
        let Self { plan, notes, cx, .. } = self;
        notes.agenda.settle_if_cleared();
        if notes.turn.is_none() && notes.agenda.leftovers.is_empty() {
            notes.agenda.settle(&OrderState::AwaitsSession, Ok(()));
        }
        plan.session = notes.sessions.running_id();
        if plan.session.is_none() {
            notes.existing.clear();
        }
        graph::validate(plan, cx.settings, cx.agents);
        plan.is_published = plan.project.is_some() && Digest::of(&plan.prose()) == notes.shared_prose;
        plan.status = match notes.agenda.outbox.first().map(|intent| &intent.action.step) {
            Some(WritingStep::Publish) => PlanStatus::Publishing,
            Some(_) => PlanStatus::Approving,
            None if notes.turn.is_some() => PlanStatus::Planning,
            None if notes.sessions.terminal().is_some() => PlanStatus::Attached,
            None if plan.approval.as_ref().is_some_and(|it| it.revision == plan.revision) => {
                PlanStatus::Approved
            }
            None => PlanStatus::Draft,
        };
    }

    fn require_idle(&self) -> Result<(), Error> {
        match self.plan.status {
            PlanStatus::Draft | PlanStatus::Approved => Ok(()),
            PlanStatus::Attached => Err(self.refusal("so leave that terminal first")),
            _ => Err(self.refusal(&format!("so wait for that, or `coli plan cancel {}`", self.plan.id))),
        }
    }

    fn refusal(&self, rest: &str) -> Error {
        let status = match self.plan.status {
            PlanStatus::Planning => "has its planner at work",
            PlanStatus::Attached => "is open in a terminal",
            PlanStatus::Publishing => "is being published",
            PlanStatus::Approving => "is being filed",
            PlanStatus::Approved => "has been approved",
            _ => "is a draft",
        };
        Error::wrong_state(format!("{} {status}, {rest}.", self.plan.id))
    }

    fn log(&mut self, kind: ActivityKind, text: String) {
        push_recent(&mut self.plan.activity, Activity::new(self.cx.now, kind, text), RECENT_ACTIVITY);
    }
}
