//! The todo list's rules. Whatever befalls a ranking, the scored list stands.

use std::path::PathBuf;

use coli_protocol::{Change, Error, OperationId, SessionId, SessionKind, Todo, TodoChange};
use coli_runtimes::Ending;

use super::{Notes, Order, Record, ranking};
use crate::entity::agenda::OrderState;
use crate::entity::side_session::{SideSession, failure, require_unpaused};
use crate::entity::{Context, Decision, Input};

/// The list never leaves the store, so its ledger has to be kept short.
const RECENT_RANKINGS: usize = 500;

pub fn decide(before: Option<&Record>, input: Input<Record>, cx: &Context<'_>) -> Decision<Record> {
    let mut record = match (before, &input) {
        (Some(record), _) => record.clone(),
        (None, Input::Order { order: Order::Land { .. }, .. }) => Record {
            todo: Todo::builder().items(Vec::new()).gathered_at(cx.now).build(),
            notes: Notes::default(),
        },
        (None, _) => return Decision { record: None, changes: Vec::new() },
    };
    record.take(input, cx);
    record.notes.agenda.settle_if_cleared();
    record.todo.session = record.notes.sessions.running_id();
    let is_changed = before.is_none_or(|before| before.todo != record.todo);
    let saved = is_changed
        .then(|| Change::Todo { change: TodoChange::Saved { todo: Box::new(record.todo.clone()) } });
    Decision { record: Some(record), changes: Vec::from_iter(saved) }
}

impl Record {
    fn take(&mut self, input: Input<Self>, cx: &Context<'_>) {
        match input {
            Input::Order { id, .. } if self.notes.agenda.has_taken(&id) => {}
            Input::Order { id, order: Order::Land { items, gaps, rank_in } } => {
                self.end_ranking(None, cx);
                let Todo { spend, .. } = &mut self.todo;
                spend.drain(..spend.len().saturating_sub(RECENT_RANKINGS));
                self.todo = Todo::builder()
                    .items(items)
                    .gathered_at(cx.now)
                    .notes(gaps)
                    .spend(std::mem::take(spend))
                    .build();
                if self.todo.items.len() > 1
                    && let Some(dir) = rank_in
                    && let Err(refusal) = self.begin_ranking(&id, dir, cx)
                {
                    self.todo.notes.push(unranked(&refusal.message));
                }
                self.notes.agenda.remember(id, OrderState::AwaitsQuiet);
            }
            Input::Order { id, order: Order::StopRanking } => {
                self.end_ranking(Some(unranked("The ranking was stopped.")), cx);
                self.notes.agenda.remember(id, OrderState::AwaitsQuiet);
            }
            Input::Abandoned { cause } => {
                self.end_ranking(Some(unranked(&format!("coli kept crashing on it: {cause}."))), cx)
            }
            Input::Events { session, events } => {
                if let Some(ending) = self.notes.sessions.take(&session, events, &mut self.todo.spend) {
                    let note = self.on_ending(ending);
                    self.end_ranking(note, cx);
                }
            }
            Input::Progress { duty, result } => self.notes.agenda.on_cleared(&duty, &result, cx.now),
            Input::Alarm(at) => self.notes.agenda.on_alarm(at),
        }
    }

    fn begin_ranking(&mut self, order: &OperationId, dir: PathBuf, cx: &Context<'_>) -> Result<(), Error> {
        require_unpaused(cx)?;
        let id = SessionId::new(format!("todo-{order:.8}"));
        let side_session = SideSession::begin(id, SessionKind::Todo, None, (None, false), cx)?;
        self.notes.sessions.start(side_session, &mut self.todo.spend);
        self.notes.dir = dir;
        Ok(())
    }

    /// Gives what the operator should know of it.
    fn on_ending(&mut self, ending: Ending) -> Option<String> {
        let Ending::Finished { output, .. } = ending else { return Some(unranked(failure(&ending))) };
        match ranking::apply(&self.todo.items, output.unwrap_or_default()) {
            Ok((items, invented)) => {
                self.todo.items = items;
                self.todo.is_ranked = true;
                (invented > 0).then(|| format!("Of the agent's keys, {invented} named nothing on the list."))
            }
            Err(cause) => Some(unranked(&cause)),
        }
    }

    fn end_ranking(&mut self, note: Option<String>, cx: &Context<'_>) {
        if self.notes.sessions.end(&mut self.todo.spend, &mut self.notes.agenda, cx.now).is_some() {
            self.todo.notes.extend(note);
        }
    }
}

fn unranked(cause: &str) -> String {
    format!("This is the order of the scores. {cause}")
}

#[cfg(test)]
mod tests {
    use coli_protocol::{Spend, TodoItem, TodoSubject, Urgency};

    use super::*;
    use crate::entity::tests::{History, Simulated};
    use crate::kinds::todo::TodoList;

    impl Simulated for Record {
        fn ledger(&self) -> &[Spend] {
            &self.todo.spend
        }

        fn cleared_by(session: &SessionId) -> Option<&SessionId> {
            Some(session)
        }

        fn success(&self, _: &SessionId) -> Option<()> {
            Some(())
        }
    }

    #[test]
    fn a_ranking_that_could_not_be_ended_is_tried_again() {
        let item = |key: &str| {
            let item = TodoItem::builder().key(key).subject(TodoSubject::Issue { key: key.parse().unwrap() });
            item.title("").next("").reason("").score(1).urgency(Urgency::Now).facts(Vec::new()).build()
        };
        let mut history = History::<Record>::of(TodoList);
        let items = || vec![item("T-1"), item("T-2")];
        history
            .order(|| Order::Land { items: items(), gaps: Vec::new(), rank_in: Some("/empty".into()) })
            .unwrap();
        history.order(|| Order::StopRanking).unwrap();
        history.assert_retries_a_failed_ending();
    }
}
