//! What a release stored, and no client sees, is still read whole. Notes have defaults, so a field that was
//! renamed with no migration would otherwise be dropped in silence.

use std::fs;
use std::path::{Path, PathBuf};

use coli_protocol::{Change, Error, Outcome};
use coli_runtimes::runner::Numbered;
use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Store;
use crate::{plan, proposal, review, session, task, todo};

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
        (notes_of("task/"), is_read_whole::<task::Notes>),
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

#[tokio::test]
async fn checks_that_ran_in_a_worktree_of_format_1_are_stopped_and_the_commit_is_examined_again() {
    let run = json!({"id": "LOC-1.3", "kind": "trial", "agent": null, "resume": null, "carries": [], "applied": 2,
        "turn_open": false, "unsaved_turn": null, "stopping": false, "answers": [], "handover": null});
    let checks = json!([{"name": "test", "command": "make", "timeout_ms": 1}]);
    let old = json!({"step": {"trying": {"head": "c"}}, "run": run, "checks": checks, "low_disk": "Full.",
        "leftovers": [{"check_output": "/w"}, {"session": "LOC-1.2"}]});
    let dir = tempfile::tempdir().unwrap();
    let db = Connection::open(dir.path().join("state.db")).unwrap();
    db.execute_batch(&fs::read_to_string(releases().next().unwrap().join("state.sql")).unwrap()).unwrap();
    db.execute("UPDATE entities SET notes = ? WHERE entity = 'task/LOC-1'", [old.to_string()]).unwrap();
    let store = Store::open(&dir.path().join("state.db")).await.unwrap();

    let key = "LOC-1".parse().unwrap();
    let repo = store.state().await.unwrap().task(&key).unwrap().repo_path.clone();
    let notes = store.notes(&super::Entity::Task(key)).await.unwrap().unwrap();
    assert!(is_read_whole::<task::Notes>(&notes), "{notes}");
    let expected = json!({"step": "committing", "run": {"stopping": true}, "recipe": {"checks": checks},
        "wait": {"cause": "disk", "words": "Full."}, "leftovers": [{"session": "LOC-1.2"}, {"trial": repo}]});
    assert!(keeps(&serde_json::from_str(&notes).unwrap(), &expected), "{notes}");
}
