//! A plan's rules.

mod draft;
mod gates;
mod turns;

use coli_protocol::{
    Activity, ActivityKind, Change, Error, OperationId, Plan, PlanChange, PlanId, PlanStatus,
};
use coli_providers::ProviderError;

use super::notes::Step;
use super::{Duty, News, Notes, Order, Progress, Record, graph, no_plan};
use crate::digest::Digest;
use crate::owner::{Context, Decision, Input, RECENT_ORDERS, push_recent};

const RECENT_ACTIVITY: usize = 10;

struct Machine<'a> {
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
    let mut machine = Machine { plan, notes, cx, notice: None };
    machine.take(input)?;
    machine.settle();
    let Machine { plan, notes, notice, .. } = machine;
    let is_gone = notes.is_forgotten && !notes.may_have_worktree && notes.sessions.is_cleared();
    let change = match before {
        _ if is_gone => Some(PlanChange::Removed),
        Some(before) if before.plan == plan => None,
        _ => Some(PlanChange::Saved { plan: Box::new(plan.clone()), notice }),
    };
    let changes = Vec::from_iter(change.map(|change| Change::Plan { key: id.clone(), change }));
    Ok(Decision { record: (!is_gone).then_some(Record { plan, notes }), changes })
}

impl Machine<'_> {
    fn take(&mut self, input: Input<Record>) -> Result<(), Error> {
        match input {
            Input::Order { id, .. } if self.notes.orders.contains(&id) => {}
            Input::Order { .. } if self.notes.is_forgotten => return Err(no_plan(&self.plan.id)),
            Input::Order { id, order } => {
                self.obey(&id, order)?;
                push_recent(&mut self.notes.orders, id, RECENT_ORDERS);
            }
            Input::News(News::Design { base, text }) => self.on_design(&base, text),
            Input::News(News::Renamed(name)) => self.plan.title = name,
            Input::News(News::RepoMoved(moved)) => {
                (self.plan.repo, self.plan.repo_path) = (moved.name, moved.to)
            }
            Input::News(News::SettingsChanged) => {}
            Input::Events { session, events } => {
                if let Some(ending) = self.notes.sessions.take(&session, events, &mut self.plan.spend) {
                    self.on_ending(ending);
                }
            }
            Input::Progress { duty, result } => self.on_progress(duty, result),
            Input::Abandoned { cause } => self.stop(&format!("coli kept crashing on it: {cause}.")),
        }
        Ok(())
    }

    fn obey(&mut self, id: &OperationId, order: Order) -> Result<(), Error> {
        match order {
            Order::Begin(beginning) => self.begin(id, *beginning)?,
            Order::Reopen(design) => self.reopen(design),
            Order::Pull(design) => self.pull(design)?,
            Order::KeepDraft => self.keep_draft()?,
            Order::Edit { draft, revision } => self.edit(&draft, revision)?,
            Order::Chat(text) => self.begin_turn(id, Some(text))?,
            Order::Publish { revision } => self.publish(id, revision)?,
            Order::Approve { hash, dispatch } => self.approve(id, &hash, dispatch)?,
            Order::Attach(client) => self.attach(id, client)?,
            Order::Detach => self.detach(),
            Order::Stop(_) if self.notes.turn.is_none() && self.notes.intent.is_none() => {
                return Err(self.refusal("so there is nothing to stop"));
            }
            Order::Stop(why) => self.stop(why),
            Order::Forget => {
                self.require_idle()?;
                self.notes.is_forgotten = true;
            }
        }
        Ok(())
    }

    fn on_progress(&mut self, duty: Duty, result: Result<Progress, ProviderError>) {
        match (duty, result) {
            (Duty::Write(_), result) => self.on_written(result),
            (Duty::Prepare(..), Ok(Progress::Prepared(worktree, existing))) => {
                self.on_prepared(worktree, existing)
            }
            (Duty::Prepare(..), Err(error)) => {
                if let Some(words) = self.notes.turn.as_mut().and_then(|turn| turn.on_unprepared(&error)) {
                    self.give_up(&words);
                }
            }
            (Duty::WatchTerminal(_), _) => self.detach(),
            (duty, result) => {
                if let Duty::Clear(session) = &duty {
                    self.notes.sessions.on_cleared(session);
                }
                self.notes.may_have_worktree &= duty != Duty::RemoveWorktree;
                self.notes.unposted_edit.take_if(|at| duty == Duty::PostEdit(*at));
                result.err().into_iter().for_each(|error| self.log(ActivityKind::Warning, error.to_string()));
            }
        }
    }

    fn stop(&mut self, why: &str) {
        self.give_up(why);
        self.fail_intent(Error::wrong_state(format!(
            "{why} What has reached the tracker stays, and ordering it again does the rest."
        )));
    }

    fn settle(&mut self) {
        let Self { plan, notes, cx, .. } = self;
        graph::validate(plan, cx.settings, cx.agents);
        plan.is_published = plan.project.is_some() && Digest::of(&plan.prose()) == notes.shared_prose;
        plan.status = match notes.intent.as_ref().map(|intent| &intent.step) {
            Some(Step::Publish) => PlanStatus::Publishing,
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
        Error::wrong_state(format!("{} is {}, {rest}.", self.plan.id, self.plan.status))
    }

    fn log(&mut self, kind: ActivityKind, text: String) {
        push_recent(&mut self.plan.activity, Activity::new(self.cx.now, kind, text), RECENT_ACTIVITY);
    }
}
