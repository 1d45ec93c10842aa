//! The todo list's rules. Whatever befalls a ranking, the scored list stands.

use std::path::PathBuf;

use coli_protocol::{Change, Error, OperationId, SessionId, SessionKind, Todo, TodoChange};
use coli_runtimes::Ending;

use super::{Notes, Order, Record, ranking};
use crate::owner::consultation::{Consultation, failure, require_unpaused};
use crate::owner::{Context, Decision, Input};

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
    let is_changed = before.is_none_or(|before| before.todo != record.todo);
    let saved = is_changed
        .then(|| Change::Todo { change: TodoChange::Saved { todo: Box::new(record.todo.clone()) } });
    Decision { record: Some(record), changes: Vec::from_iter(saved) }
}

impl Record {
    fn take(&mut self, input: Input<Self>, cx: &Context<'_>) {
        match input {
            Input::Order { id, .. } if self.notes.last_order.as_ref() == Some(&id) => {}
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
                if let Some(dir) = rank_in.filter(|_| self.todo.items.len() > 1)
                    && let Err(refusal) = self.begin_ranking(&id, dir, cx)
                {
                    self.todo.notes.push(unranked(&refusal.message));
                }
                self.notes.last_order = Some(id);
            }
            Input::Order { order: Order::StopRanking, .. } => {
                self.end_ranking(Some(unranked("The ranking was stopped.")), cx)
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
            Input::Progress { duty, result } => {
                // It had no tools, so what may be left of it harms nothing.
                if let Err(error) = result {
                    tracing::warn!(%error, "a ranking's session was not cleared away");
                }
                self.notes.sessions.on_cleared(&duty);
            }
        }
    }

    fn begin_ranking(&mut self, order: &OperationId, dir: PathBuf, cx: &Context<'_>) -> Result<(), Error> {
        require_unpaused(cx)?;
        let id = SessionId::new(format!("todo-{order:.8}"));
        let consultation = Consultation::begin(id, SessionKind::Todo, None, (None, false), cx)?;
        self.todo.session = Some(self.notes.sessions.start(consultation, &mut self.todo.spend));
        self.notes.dir = dir;
        Ok(())
    }

    /// Gives what the operator should know of it.
    fn on_ending(&mut self, ending: Ending) -> Option<String> {
        let Ending::Finished { output, .. } = ending else { return Some(unranked(failure(&ending))) };
        match ranking::apply(&self.todo.items, output.unwrap_or_default()) {
            Ok((items, invented)) => {
                (self.todo.items, self.todo.is_ranked) = (items, true);
                (invented > 0).then(|| format!("Of the agent's keys, {invented} named nothing on the list."))
            }
            Err(cause) => Some(unranked(&cause)),
        }
    }

    fn end_ranking(&mut self, note: Option<String>, cx: &Context<'_>) {
        if self.notes.sessions.end(&mut self.todo.spend, cx.now).is_some() {
            self.todo.notes.extend(note);
            self.todo.session = None;
        }
    }
}

fn unranked(cause: &str) -> String {
    format!("This is the order of the scores. {cause}")
}
