//! What a release stored, and no client sees, is still read whole. Notes have defaults, so a field that was
//! renamed with no migration would otherwise be dropped in silence.

use std::fs;
use std::path::{Path, PathBuf};

use coli_protocol::{Change, Error, Outcome, ReviewPayload, ReviewVerdict, Task};
use coli_runtimes::runner::Numbered;
use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Store;
use crate::kinds::{plan, proposal, review, task, todo};
use crate::records::Entity;
use crate::session;

type Reader = fn(&str) -> bool;

fn releases() -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../frontends/cli/tests/releases"));
    entries.unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
}

fn keeps(now: &Value, stored: &Value) -> bool {
    match (now, stored) {
        (_, Value::Object(fields)) => {
            fields.iter().all(|(name, stored)| now.get(name).is_some_and(|now| keeps(now, stored)))
        }
        (Value::Array(now), Value::Array(stored)) => {
            now.len() == stored.len() && now.iter().zip(stored).all(|(a, b)| keeps(a, b))
        }
        _ => now == stored,
    }
}

fn is_read_whole<T: Serialize + DeserializeOwned>(text: &str) -> bool {
    serde_json::from_str::<T>(text)
        .is_ok_and(|read| keeps(&json!(read), &serde_json::from_str(text).unwrap()))
}

#[tokio::test]
async fn the_notes_deltas_and_replies_of_each_release_are_read_whole_once_migrated() {
    let notes_of =
        |kind| format!("SELECT notes FROM entities WHERE entity LIKE '{kind}%' AND notes NOT NULL");
    let columns: [(String, Reader); 9] = [
        (notes_of("task/"), is_read_whole::<task::State>),
        (notes_of("review/"), is_read_whole::<review::Notes>),
        (notes_of("plan/"), is_read_whole::<plan::Notes>),
        (notes_of("proposal/"), is_read_whole::<proposal::Notes>),
        (notes_of("todo"), is_read_whole::<todo::Notes>),
        (notes_of("session/"), is_read_whole::<session::Notes>),
        ("SELECT record FROM entities".into(), is_read_whole::<Vec<Change>>),
        ("SELECT change FROM deltas".into(), is_read_whole::<Change>),
        ("SELECT reply FROM commands WHERE reply NOT NULL".into(), is_read_whole::<Result<Outcome, Error>>),
    ];
    let mut counts = [0; 9];
    for dump in releases().flat_map(|release| ["state.sql", "running.sql"].map(|name| release.join(name))) {
        let dir = tempfile::tempdir().unwrap();
        let db = Connection::open(dir.path().join("state.db")).unwrap();
        db.execute_batch(&fs::read_to_string(&dump).unwrap()).unwrap();
        Store::open(&dir.path().join("state.db")).await.unwrap();
        for ((query, is_whole), count) in columns.iter().zip(&mut counts) {
            for text in db.prepare(query).unwrap().query_map([], |row| row.get::<_, String>(0)).unwrap() {
                let text = text.unwrap();
                assert!(is_whole(&text), "{}: {text}", dump.display());
                *count += 1;
            }
        }
    }
    assert!(!counts.contains(&0), "{counts:?}");
}

#[test]
fn the_spool_of_a_runner_that_outlives_an_upgrade_is_read_whole() {
    let spools =
        String::from_iter(releases().map(|release| fs::read_to_string(release.join("spool.jsonl")).unwrap()));
    assert!(!spools.is_empty());
    spools.lines().for_each(|line| assert!(is_read_whole::<Numbered>(line), "{line}"));
}

#[test]
fn a_field_that_is_dropped_is_noticed() {
    assert!(is_read_whole::<todo::Notes>(r#"{"dir": "/a"}"#));
    assert!(!is_read_whole::<todo::Notes>(r#"{"directory": "/a"}"#));
}

/// The release's store, with `patch` merged into the notes of one entity, and then migrated. Gives those notes.
async fn migrated(entity: &str, patch: Value) -> (Store, Value) {
    let dir = tempfile::tempdir().unwrap();
    let db = Connection::open(dir.path().join("state.db")).unwrap();
    db.execute_batch(&fs::read_to_string(releases().next().unwrap().join("state.sql")).unwrap()).unwrap();
    let first = "SELECT entity, notes FROM entities WHERE entity LIKE ? || '%'";
    let (entity, notes): (String, String) = db.query_row(first, [entity], |row| row.try_into()).unwrap();
    let mut notes: Value = serde_json::from_str(&notes).unwrap();
    notes.as_object_mut().unwrap().extend(patch.as_object().unwrap().clone());
    db.execute("UPDATE entities SET notes = ? WHERE entity = ?", [&notes.to_string(), &entity]).unwrap();
    let store = Store::open(&dir.path().join("state.db")).await.unwrap();
    let notes = store.notes(&Entity::keyed(&entity).unwrap()).await.unwrap().unwrap();
    (store, serde_json::from_str(&notes).unwrap())
}

#[tokio::test]
async fn checks_that_ran_in_a_worktree_of_format_1_are_stopped_and_the_commit_is_examined_again() {
    let run = json!({"id": "LOC-1.3", "kind": "trial", "agent": null, "resume": null, "carries": [], "applied": 2,
        "turn_open": false, "unsaved_turn": null, "stopping": false, "answers": [], "handover": null});
    let worktree = json!({"repo": "/r", "path": "/w", "branch": "b"});
    let checks = json!([{"name": "test", "command": "make", "timeout_ms": 1}]);
    let old = json!({"step": {"trying": {"head": "c"}}, "run": run, "checks": checks, "low_disk": "Full.",
        "leftovers": [{"check_output": "/w"}, {"session": "LOC-1.2"}, {"checkpoint": {"place": worktree, "reason": ""}}]});
    let (store, state) = migrated("task/LOC-1", old).await;

    let repo = store.state().await.unwrap().task(&"LOC-1".parse().unwrap()).unwrap().repo_path.clone();
    assert!(is_read_whole::<task::State>(&state.to_string()), "{state}");
    let expected = json!({"step": {"committing": {}}, "run": {"stopping": true}, "recipe": {"checks": checks},
        "attempt": {"wait": {"cause": "disk", "words": "Full."}},
        "agenda": {"leftovers": [{"session": "LOC-1.2"}, {"checkpoint": {"target": worktree}}, {"trial": repo}]}});
    assert!(keeps(&state, &expected), "{state}");
}

#[tokio::test]
async fn a_task_of_format_1_keeps_its_promotion_its_stack_its_attempt_at_ci_and_its_landing() {
    let dir = tempfile::tempdir().unwrap();
    let db = Connection::open(dir.path().join("state.db")).unwrap();
    db.execute_batch(&fs::read_to_string(releases().next().unwrap().join("state.sql")).unwrap()).unwrap();
    let edit = r#"UPDATE entities SET
        record = json_set(record, '$[0].change.task.status', 'pr_open', '$[0].change.task.stacked_on', 'LOC-2',
            '$[0].change.task.pr.state', 'ready',
            '$[0].change.task.pr.ci.failures', json('[{"name": "lint", "cause": "failed", "url": null}]')),
        notes = json_set(notes, '$.fork_point', 'f0c', '$.upkeep.ci_tried', json('true'),
            '$.outbox', json('[{"id": "a", "action": {"land": {"number": 1, "head": "c"}}}]'))
        WHERE entity = 'task/LOC-1'"#;
    assert_eq!(db.execute(edit, []).unwrap(), 1);
    let store = Store::open(&dir.path().join("state.db")).await.unwrap();
    let key: coli_protocol::IssueKey = "LOC-1".parse().unwrap();
    let notes = store.notes(&Entity::Task(key.clone())).await.unwrap().unwrap();
    assert!(is_read_whole::<task::State>(&notes), "{notes}");
    let state: task::State = serde_json::from_str(&notes).unwrap();
    assert_eq!(state.promotion().unwrap().fork_point.as_deref(), Some("f0c"));
    assert!(state.is_stacked() && !state.is_due_to_restack());
    assert_eq!(Vec::from_iter(&state.upkeep().unwrap().tried_jobs), ["lint"]);
    assert_eq!(state.agenda.outbox.len(), 1);

    let stored = store.state().await.unwrap().task(&key).unwrap().clone();
    let mut shown = stored.clone();
    state.show_in(&mut shown);
    assert_eq!((stored.supports.len(), &shown), (1, &stored));
}

#[tokio::test]
async fn what_an_entity_of_format_1_still_owed_is_on_its_agenda() {
    let error = json!(Error::wrong_state("No."));
    let order = |id, standing| json!({"id": id, "standing": standing, "held_up_by": null});
    let orders = [order("a", json!("awaits_intent")), order("b", json!("awaits_compaction"))];
    let (_, state) =
        migrated("task/", json!({"orders": orders, "outbox": [{"id": "a", "action": "assign"}]})).await;
    assert!(is_read_whole::<task::State>(&state.to_string()), "{state}");
    let orders =
        json!([{"id": "a", "state": {"awaits_intent": "a"}}, {"id": "b", "state": "awaits_session"}]);
    assert!(keeps(&state["agenda"], &json!({"orders": orders, "outbox": [{"id": "a"}]})), "{state}");

    let sessions = json!({"running": null, "terminal": null, "leftovers": ["s.1"]});
    let agenda = |action: &Value| {
        let standings = [json!("awaits_quiet"), json!({"failed": error}), json!({"awaits_intent": "c"})];
        let orders = standings.map(|state| json!({"state": state}));
        json!({"orders": orders, "outbox": [{"id": "c", "action": action}], "leftovers": ["s.1"]})
    };
    let intent = json!({"id": "c", "orders": ["c"], "step": {"type": "publish"}, "dispatches": true, "failures": 2,
        "not_before": 5, "held_up_by": error});
    let turn = json!({"order": "a", "request": "Hi", "attempts": 1, "not_before": 5});
    let old = json!({"orders": ["a", "b", "c"], "refusal": [["b"], error], "intent": intent, "sessions": sessions, "turn": turn});
    let (_, notes) = migrated("plan/", old).await;
    assert!(is_read_whole::<plan::Notes>(&notes.to_string()), "{notes}");
    let writing = json!({"step": {"type": "publish"}, "dispatches": true});
    assert!(
        keeps(&notes, &json!({"agenda": agenda(&writing), "turn": {"request": "Hi", "attempts": 1}})),
        "{notes}"
    );

    let payload = json!(
        ReviewPayload::builder()
            .verdict(ReviewVerdict::Comment)
            .commit("c")
            .body("")
            .comments(vec![])
            .build()
    );
    let post = |id| json!({"id": id, "payload": payload, "findings": [], "discard_unsent": 7, "failures": 2, "not_before": 5});
    let old = json!({"orders": ["a", "b", "c"], "refusal": ["b", error], "post": post("c"), "unsettled": [post("b")],
        "sessions": sessions, "answer": {"reply": "Done.", "document": null}});
    let (_, notes) = migrated("review/", old).await;
    assert!(is_read_whole::<review::Notes>(&notes.to_string()), "{notes}");
    let action = json!({"payload": payload, "discard_unsent": 7});
    let expected = json!({"agenda": agenda(&action), "unsettled": [{"id": "b", "action": action}], "result": {"reply": "Done."}});
    assert!(keeps(&notes, &expected), "{notes}");
}

#[tokio::test]
async fn the_state_of_each_migrated_task_shows_as_the_record_that_its_release_had() {
    let mut messages = 0;
    let names = ["state.sql", "running.sql", "worktree/state.sql"];
    for dump in releases().flat_map(|release| names.map(|name| release.join(name))) {
        let dir = tempfile::tempdir().unwrap();
        let db = Connection::open(dir.path().join("state.db")).unwrap();
        db.execute_batch(&fs::read_to_string(&dump).unwrap()).unwrap();
        let mut select = db
            .prepare("SELECT record -> '$[0].change.task' FROM entities WHERE entity LIKE 'task/%'")
            .unwrap();
        let tasks: Vec<Task> =
            select.query_map([], |row| super::json(row, 0)).unwrap().map(Result::unwrap).collect();
        let store = Store::open(&dir.path().join("state.db")).await.unwrap();
        let loaded = store.state().await.unwrap();
        for task in tasks {
            assert_eq!(loaded.task(&task.key), Some(&task));
            let notes = store.notes(&Entity::Task(task.key.clone())).await.unwrap().unwrap();
            let blank = Task::builder().key(task.key.clone()).title("").repo("").repo_path("");
            let blank =
                blank.created_at(task.created_at).status_since(task.status_since).alerts(task.alerts.clone());
            let mut shown = blank.activity(task.activity.clone()).messages(task.messages.clone()).build();
            serde_json::from_str::<task::State>(&notes).unwrap().show_in(&mut shown);
            assert_eq!(shown, task);
            messages += task.messages.len();
        }
    }
    assert!(messages > 0);
}
