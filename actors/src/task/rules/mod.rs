//! The task machine: `(state, input, now) -> (state, deltas)`, with no I/O and no clock.
//!
//! An input edits a copy of the task, `advance` then takes every step that the copy allows, and the
//! deltas are the difference between the two. A refusal throws the copy away.

mod advance;
mod alerts;
mod budget;
mod context;
mod coordinator;
mod dispatch;
mod endings;
mod events;
mod examination;
mod flow;
mod handover;
mod hosts;
mod integration;
mod intents;
mod maintenance;
mod mending;
mod news;
mod orders;
mod progress;
mod proof;
mod pull_request;
mod questions;
mod starting;
#[cfg(test)]
mod tests;
mod trials;
mod worktree;

use coli_protocol::{Activity, ActivityKind, Change, Error, IssueKey, OperationId, Task, TaskChange};

use super::notes::{Notes, Standing, TakenOrder};
use super::{Order, Record, no_task};
use crate::owner::{Context, Decision, Input};
use crate::text::{clip, one_line};

/// An order is only repeated by the restart that follows it, so a short memory is enough.
const REMEMBERED_ORDERS: usize = 16;
const MAX_NOTE_CHARS: usize = 400;

struct Machine<'a> {
    task: Task,
    notes: Notes,
    cx: &'a Context<'a>,
    log: Vec<Activity>,
}

pub fn decide(
    key: &IssueKey,
    before: Option<&Record>,
    input: Input<Record>,
    cx: &Context<'_>,
) -> Result<Decision<Record>, Error> {
    let Record { task, notes } = match (before, &input) {
        (Some(record), _) => record.clone(),
        (None, Input::Order { order: Order::Dispatch { issue, repo, .. }, .. }) => {
            dispatch::new_record(issue, repo.as_ref(), cx.now)?
        }
        (None, Input::Order { order: Order::Integrate { issue, repo, .. }, .. }) => {
            dispatch::new_record(issue, Some(repo), cx.now)?
        }
        (None, Input::Order { .. }) => return Err(no_task(key)),
        (None, _) => return Ok(Decision { record: None, changes: Vec::new() }),
    };
    let mut machine = Machine { task, notes, cx, log: Vec::new() };
    match input {
        Input::Order { id, order } => machine.take_order(id, order)?,
        Input::News(news) => machine.on_news(news),
        Input::Events { session, events } => machine.on_events(&session, events),
        Input::Progress { duty, result } => machine.on_progress(duty, result),
        Input::Abandoned { cause } => machine.on_abandoned(&cause),
    }
    machine.advance();
    Ok(machine.conclude(before.map(|record| &record.task)))
}

impl Record {
    pub(super) fn standing_of(&self, id: &OperationId) -> Option<Result<(), Error>> {
        let Some(order) = self.notes.orders.iter().find(|order| order.id == *id) else { return Some(Ok(())) };
        match &order.standing {
            Standing::Done => Some(Ok(())),
            Standing::Failed(error) => Some(Err(error.clone())),
            Standing::AwaitsQuiet
            | Standing::AwaitsIntent
            | Standing::AwaitsRemoval
            | Standing::AwaitsCompaction => order.held_up_by.clone().map(Err),
        }
    }
}

impl Machine<'_> {
    fn take_order(&mut self, id: OperationId, order: Order) -> Result<(), Error> {
        if self.notes.orders.iter().any(|order| order.id == id) {
            return Ok(());
        }
        // A host that is lost would otherwise hold its removal up for ever.
        if self.notes.forgotten && !matches!(order, Order::Move { is_lost: true, .. }) {
            return Err(no_task(&self.task.key));
        }
        if !matches!(
            order,
            Order::Suspend | Order::Visit { .. } | Order::Relay { .. } | Order::CallOff { .. }
        ) {
            self.notes.upkeep.rounds = 0;
        }
        let standing = self.on_order(&id, order)?;
        let orders = &mut self.notes.orders;
        let is_over = |order: &TakenOrder| matches!(order.standing, Standing::Done | Standing::Failed(_));
        if let Some(oldest) = orders.iter().position(is_over).filter(|_| orders.len() >= REMEMBERED_ORDERS) {
            orders.remove(oldest);
        }
        orders.push_back(TakenOrder { id, standing, held_up_by: None });
        Ok(())
    }

    /// Settles the orders that `which` picks.
    fn settle_orders(&mut self, which: impl Fn(&TakenOrder) -> bool, outcome: Result<(), Error>) {
        let standing = outcome.map_or_else(Standing::Failed, |()| Standing::Done);
        self.notes
            .orders
            .iter_mut()
            .filter(|order| which(order))
            .for_each(|order| order.standing = standing.clone());
    }

    fn note(&mut self, text: impl AsRef<str>) {
        self.write_log(ActivityKind::Note, text.as_ref());
    }

    fn warn(&mut self, text: impl AsRef<str>) {
        self.write_log(ActivityKind::Warning, text.as_ref());
    }

    fn write_log(&mut self, kind: ActivityKind, text: &str) {
        self.log.push(Activity::new(self.cx.now, kind, clip(&one_line(text), MAX_NOTE_CHARS)));
    }

    fn conclude(self, before: Option<&Task>) -> Decision<Record> {
        let Self { mut task, notes, cx, log } = self;
        let key = task.key.clone();
        let addressed = |change| Change::Task { key: key.clone(), change };
        if notes.forgotten && notes.is_quiet() && notes.outbox.is_empty() && !notes.is_stationed {
            return Decision { record: None, changes: vec![addressed(TaskChange::Removed)] };
        }
        if before.is_none_or(|before| before.status != task.status) {
            task.status_since = cx.now;
        }
        // The log comes before the status, so that whoever waits for a status has read why.
        let log = log.into_iter().map(TaskChange::Activity);
        let changes: Vec<_> = match before {
            Some(before) => log.chain(TaskChange::between(before, &task)).collect(),
            None => [TaskChange::Created { task: Box::new(task.clone()) }].into_iter().chain(log).collect(),
        };
        let mut task = before.cloned().unwrap_or(task);
        changes.iter().for_each(|change| task.apply(change));
        Decision {
            record: Some(Record { task, notes }),
            changes: changes.into_iter().map(addressed).collect(),
        }
    }
}
