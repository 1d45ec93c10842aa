//! `TaskChange::between` finds everything that differs.

use coli_protocol::*;
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Map, Value, json};

use crate::records::*;

/// No change replaces these: two are fixed for life, and activity has a change of its own.
const NOT_COMPARED: [&str; 3] = ["activity", "created_at", "key"];

fn fields(task: &Task) -> Map<String, Value> {
    serde_json::from_value(json!(task)).unwrap()
}

/// Takes each field from one sample or the other. It goes through JSON, so a new field joins in.
fn any_task() -> impl Strategy<Value = Task> {
    let (bare, full) = (fields(&bare_task()), fields(&full_task()));
    vec(any::<bool>(), bare.len()).prop_map(move |picks| {
        let pick = |(name, from_full): (&String, bool)| {
            (name.clone(), if from_full { &full } else { &bare }[name].clone())
        };
        serde_json::from_value(bare.keys().zip(picks).map(pick).collect()).unwrap()
    })
}

/// Gives the task a message and a ledger entry for each step, finished or not.
fn with_history(mut task: Task, steps: &[bool]) -> Task {
    task.messages = Vec::new();
    task.spend = Vec::new();
    for (number, &finished) in steps.iter().enumerate() {
        let id = number.to_string();
        task.messages
            .push(message(&id, if finished { MessageState::Delivered } else { MessageState::Queued }));
        let mut entry = spend(&id);
        entry.ended_at = finished.then_some(AT);
        task.spend.push(entry);
    }
    task
}

#[test]
fn the_samples_differ_in_every_field_that_is_compared() {
    let (bare, full) = (fields(&bare_task()), fields(&full_task()));
    let mut same: Vec<_> = bare.keys().filter(|name| bare[*name] == full[*name]).collect();
    same.sort();
    assert_eq!(same, NOT_COMPARED);
}

#[test]
fn the_status_changes_last() {
    let changes = TaskChange::between(&bare_task(), &full_task());
    assert!(matches!(changes.last(), Some(TaskChange::Status { status: Status::NeedsInput, .. })));
}

proptest! {
    #[test]
    fn applying_the_changes_between_two_tasks_turns_one_into_the_other(
        old in any_task(),
        new in any_task(),
        steps in vec(any::<(bool, bool)>(), 0..4),
        added in vec(any::<bool>(), 0..3),
    ) {
        let (before, after): (Vec<bool>, Vec<bool>) = steps.into_iter().unzip();
        let (old, new) = (with_history(old, &before), with_history(new, &[after, added].concat()));

        let mut state = State::default();
        state.apply(&created(old.clone())).unwrap();
        for change in TaskChange::between(&old, &new) {
            let earlier = state.clone();
            state.apply(&task_change(change)).unwrap();
            prop_assert_ne!(&state, &earlier, "a change changed nothing");
        }
        prop_assert_eq!(state.task(&new.key), Some(&new));
    }
}
