//! What each format stored still opens, whole.
//!
//! A directory in `tests/stores` has a dump of each database, and `replies.json` has what the engine
//! that wrote them replied to some queries. Neither is ever edited.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use coli_engine::protocol::Command;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::bench::Bench;

const DATABASES: [&str; 3] = ["state", "tracker", "forge"];

fn format_of(database: &Path) -> u32 {
    Connection::open(database).unwrap().query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
}

/// A later version may say more, and nothing else.
#[track_caller]
fn assert_holds(now: &Value, then: &Value) {
    match (now, then) {
        (_, Value::Object(fields)) => fields.iter().for_each(|(name, then)| assert_holds(&now[name], then)),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then));
        }
        _ => assert_eq!(now, then),
    }
}

#[tokio::test]
async fn a_store_of_each_format_opens_whole() {
    let (mut tried, mut current) = (BTreeSet::new(), BTreeSet::new());
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores")).unwrap() {
        let (stored, mut bench) = (entry.unwrap().path(), Bench::stopped());
        let state_dir = bench.home.join("state");
        let file = |name| state_dir.join(format!("{name}.db"));
        fs::create_dir(&state_dir).unwrap();
        for name in DATABASES {
            let dump = fs::read_to_string(stored.join(format!("{name}.sql"))).unwrap();
            Connection::open(file(name)).unwrap().execute_batch(&dump).unwrap();
            tried.insert((name, format_of(&file(name))));
        }
        bench.config.retention = Duration::ZERO;
        bench.restart().await;

        let replies: Vec<(Value, Value)> =
            serde_json::from_slice(&fs::read(stored.join("replies.json")).unwrap()).unwrap();
        assert!(!replies.is_empty());
        for (query, then) in replies {
            let now = match serde_json::from_value(query).unwrap() {
                Command::Subscribe { .. } => json!(bench.mirror().await.state()),
                query => json!(bench.ok(query).await),
            };
            assert_holds(&now, &then);
        }
        current.extend(
            DATABASES.iter().flat_map(|&name| (1..=format_of(&file(name))).map(move |it| (name, it))),
        );
    }
    assert!(!tried.is_empty());
    assert_eq!(tried, current, "each format needs a store in tests/stores");
}
