//! A task's rules: `(state, input, now) -> (state, deltas)`, with no I/O and no clock.
//!
//! An input edits a copy of the state, and `advance` then takes every step that the copy allows. The deltas are the
//! difference between what clients saw before and what they see now. A refusal throws the copy away.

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
mod landing;
mod maintenance;
mod mending;
mod news;
mod orders;
mod progress;
mod proof;
mod pull_request;
mod questions;
mod stacking;
mod starting;
#[cfg(test)]
mod tests;
mod trials;
mod undoing;
mod worktree;

use coli_protocol::{
    Activity, ActivityKind, Change, Error, IssueKey, Message, OperationId, Task, TaskChange,
};

use super::state::State;
use super::{Record, no_task};
use crate::entity::{Context, Decision, Input};
use crate::support::text::{clip, one_line};
use crate::world::mail::task::Order;

const MAX_NOTE_CHARS: usize = 400;

struct Rules<'a> {
    key: &'a IssueKey,
    state: State,
    /// The store keeps these apart from the state, so that no commit writes them again.
    messages: Vec<Message>,
    /// What clients saw before this input.
    before: &'a Task,
    cx: &'a Context<'a>,
    log: Vec<Activity>,
}

pub fn decide(
    key: &IssueKey,
    before: Option<&Record>,
    input: Input<Record>,
    cx: &Context<'_>,
) -> Result<Decision<Record>, Error> {
    let record = match (before, &input) {
        (Some(record), _) => record,
        (None, Input::Order { order: Order::Dispatch { issue, repo, .. }, .. }) => {
            &dispatch::new_record(issue, repo.as_ref(), cx.now)?
        }
        (
            None,
            Input::Order {
                order: Order::Integrate { issue, repo, .. } | Order::Revert { issue, repo, .. },
                ..
            },
        ) => &dispatch::new_record(issue, Some(repo), cx.now)?,
        (None, Input::Order { .. }) => return Err(no_task(key)),
        (None, _) => return Ok(Decision { record: None, changes: Vec::new() }),
    };
    let mut rules = Rules {
        key: &record.task.key,
        state: record.state.clone(),
        messages: record.task.messages.clone(),
        before: &record.task,
        cx,
        log: Vec::new(),
    };
    match input {
        Input::Order { id, order } => rules.take_order(id, order)?,
        Input::News(news) => rules.on_news(news),
        Input::Events { session, events } => rules.on_events(&session, events),
        Input::Progress { duty, result } => rules.on_progress(duty, result),
        Input::Alarm(at) => rules.on_alarm(at),
        Input::Abandoned { cause } => rules.on_abandoned(&cause),
    }
    rules.advance();
    Ok(rules.conclude(before.is_none()))
}

impl Rules<'_> {
    fn take_order(&mut self, id: OperationId, order: Order) -> Result<(), Error> {
        if self.state.agenda.has_taken(&id) {
            return Ok(());
        }
        // A host that is lost would otherwise hold its removal up for ever.
        if self.state.is_forgotten && !matches!(order, Order::Move { is_lost: true, .. }) {
            return Err(no_task(self.key));
        }
        self.require_unheld(&order)?;
        if !matches!(
            order,
            Order::Suspend
                | Order::Visit { .. }
                | Order::Relay { .. }
                | Order::CallOff { .. }
                | Order::Restack(_)
        ) && let Some(offer) = &mut self.state.offer
        {
            offer.upkeep.rounds = 0;
        }
        let order_state = self.on_order(&id, order)?;
        self.state.agenda.remember(id, order_state);
        Ok(())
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

    fn conclude(mut self, is_new: bool) -> Decision<Record> {
        let Self { key, before, .. } = self;
        let addressed = |change| Change::Task { key: key.clone(), change };
        let has_nothing_left = self.state.is_quiet() && self.state.agenda.outbox.is_empty();
        if self.state.is_forgotten && has_nothing_left && !self.state.is_workplace_in_use() {
            return Decision { record: None, changes: vec![addressed(TaskChange::Removed)] };
        }
        let mut task = before.clone();
        self.state.show_in(&mut task);
        task.alerts = self.alerts();
        for alert in task.alerts.iter().filter(|alert| !before.alerts.contains(alert)) {
            self.warn(&alert.text);
        }
        task.messages = self.messages;
        if is_new || task.status != before.status {
            task.status_since = self.cx.now;
        }
        let log = self.log.into_iter().map(TaskChange::Activity);
        let changes: Vec<_> = if is_new {
            [TaskChange::Created { task: Box::new(task.clone()) }].into_iter().chain(log).collect()
        } else {
            // The log comes before the status, so that whoever waits for a status has read why.
            log.chain(TaskChange::between(before, &task)).collect()
        };
        // The record is what every mirror makes of these changes, with the log added and old messages dropped.
        if !is_new {
            task.messages.clone_from(&before.messages);
        }
        changes.iter().for_each(|change| task.apply(change));
        Decision {
            record: Some(Record { task, state: self.state }),
            changes: changes.into_iter().map(addressed).collect(),
        }
    }
}
