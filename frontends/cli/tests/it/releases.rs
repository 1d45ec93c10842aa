//! What each release stored, read and said still holds. `tests/releases/README.md` has the method.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::world::{World, each, eventually};

const DATABASES: [&str; 3] = ["state", "tracker", "forge"];

/// Stands for any value but null.
const ANY: &str = "…";

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")).unwrap();
    let releases = Vec::from_iter(entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()));
    assert!(releases.iter().any(|release| release.ends_with(env!("CARGO_PKG_VERSION"))));
    releases
}

/// The first place where `now` says less than `then`, or something else. It may say more.
fn difference(now: &Value, then: &Value) -> Option<String> {
    let at = |place: &str, rest| format!("/{place}{rest}");
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().find_map(|(name, then)| Some(at(name, difference(&now[name], then)?)))
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => (0..now.len())
            .find_map(|place| Some(at(&place.to_string(), difference(&now[place], &then[place])?))),
        _ if now == then || then == ANY && !now.is_null() => None,
        _ => Some(format!(" is {now}, and was {then}")),
    }
}

/// Sends the `>` lines, and requires each `<` line. Deltas may come in between, and in another order.
fn replay(world: &World, transcript: &Path) {
    let text = fs::read_to_string(transcript).unwrap();
    let lines = |mark| text.lines().filter_map(move |line| line.strip_prefix(mark));
    let requests = Vec::from_iter(lines("> ")).join("\n");
    let heard = world.coli_reading(&["--headless"], &requests).exits(0).json_lines();
    assert!(lines("< ").count() > lines("> ").count());
    for then in lines("< ").map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let alike = heard.iter().filter(|now| {
            ["type", "id", "entity", "key"].iter().all(|it| difference(&now[it], &then[it]).is_none())
        });
        let differences: Option<Vec<String>> = alike.map(|now| difference(now, &then)).collect();
        assert_eq!(differences, None, "{}: {then}", transcript.display());
    }
}

fn format_of(database: &Path) -> u32 {
    Connection::open(database).unwrap().query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_store_of_each_release_opens_whole_and_each_format_has_one() {
    let (mut tried, mut current) = (BTreeSet::new(), BTreeSet::new());
    for release in releases() {
        let world = World::new();
        let file = |name| world.state_dir().join(format!("{name}.db"));
        fs::create_dir_all(world.state_dir()).unwrap();
        for name in DATABASES {
            let dump = fs::read_to_string(release.join(format!("{name}.sql"))).unwrap();
            Connection::open(file(name)).unwrap().execute_batch(&dump).unwrap();
            tried.insert((name, format_of(&file(name))));
        }
        world.configure("config.json", json!({"retentionDays": 0}));

        replay(&world, &release.join("stored.txt"));

        current.extend(
            DATABASES.iter().flat_map(|&name| (1..=format_of(&file(name))).map(move |it| (name, it))),
        );
    }
    // Until it is released, the newest format of each database may still change.
    if include_str!("../../../../CHANGELOG.md").contains("\n## Unreleased\n") {
        let all = current.clone();
        current
            .retain(|&(name, format)| tried.contains(&(name, format)) || all.contains(&(name, format + 1)));
    }
    assert_eq!(tried, current, "each format needs a store in tests/releases");
}

#[test]
fn a_worktree_of_each_release_is_converted_with_its_work_and_its_conversation() {
    for release in releases() {
        let (world, left) = (World::new(), release.join("worktree"));
        world.git(&[
            "-c",
            "alias.make=!sh -e",
            "make",
            left.join("make.sh").to_str().unwrap(),
            left.to_str().unwrap(),
        ]);
        fs::create_dir_all(world.state_dir()).unwrap();
        for name in ["state", "tracker"] {
            let dump = fs::read_to_string(left.join(format!("{name}.sql"))).unwrap();
            let store = Connection::open(world.state_dir().join(format!("{name}.db"))).unwrap();
            store.pragma_update(None, "foreign_keys", false).unwrap();
            store.execute_batch(&dump.replace("{root}", world.root.to_str().unwrap())).unwrap();
        }
        let dir = world.root.join("app-worktrees/LOC-1");
        let git = |args: &[&str]| world.git(&[&["-C", dir.to_str().unwrap()], args].concat());
        let work = || [git(&["status", "--short", "--branch", "--ignored"]), git(&["diff", "main"])];
        let before = work();

        world.ok(&["daemon", "start"]);
        eventually("the conversion", || {
            (world.git(&["worktree", "list"]).lines().count() == 1).then_some(())
        });
        assert_eq!(work(), before);
        let task = world.task("LOC-1");
        assert_eq!((&task["status"], &task["worktree"]), (&json!("interrupted"), &json!(dir)));
        assert!(task["conversation"]["id"].is_string(), "{task}");
        assert_eq!(each(&world.json(&["checkpoints", "LOC-1"]), "reason"), ["when it was stopped"]);

        git(&["commit", "--quiet", "--message=By hand"]);
        world.ok(&["refresh"]);
        assert_eq!(world.git(&["show", "loc-1-half-done:staged.txt"]), "staged");
    }
}

#[test]
fn a_conversation_with_each_release_goes_the_same_way() {
    releases().iter().for_each(|release| replay(&World::new(), &release.join("fresh.txt")));
}

#[test]
fn a_config_of_each_release_means_the_same() {
    for release in releases() {
        let (world, read) = (World::new(), |name| fs::read_to_string(release.join(name)).unwrap());
        world.configure("config.toml", read("config.toml"));
        let shown = world.ok(&["config", "--json"]).replace(world.home.to_str().unwrap(), "~");
        let [now, then] = [shown, read("config.json")].map(|text| serde_json::from_str(&text).unwrap());
        assert_eq!(difference(&now, &then), None, "{}", release.display());
    }
}

#[test]
fn only_saying_more_is_no_difference() {
    let then = json!({"list": [1], "at": ANY});
    assert_eq!(difference(&json!({"list": [1], "at": 7, "new": true}), &then), None);
    for now in
        [json!({"list": [2], "at": 7}), json!({"list": [], "at": 7}), json!({"list": [1]}), json!(null)]
    {
        assert!(difference(&now, &then).is_some(), "{now}");
    }
}
