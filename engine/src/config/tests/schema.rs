//! The schemas and the reader agree. A validator and the reader judge the same files: each is a good one with one
//! value replaced, left out or added.

use boon::{Compiler, Schemas};
use coli_config::{Document, KeyError, RepoFile, read_config, read_repo_file};
use serde_json::{Value, json};

use super::keys::EVERYTHING;
use crate::config::Config;

/// Each shape, and a value on each side of each limit.
const VALUES: &str = r#"[
    null, true, false, -1, 0, 1e-30, 0.5, 1, 15, 16, 99, 100, 36500, 36501, 52560000, 52560001, 3153600000, 3153600001,
    4294967295, 4294967296, "", " ", "a", " a ", "a b", "a\u0000", "a\u0007", "é", "-a", "/a", "a/b", "a/b/c", "./.", "./",
    "../a", "a/..", "a..b", "a@{1}", "*.rs", "!a", "~", "~/a", "~ann/a", "~ann", "$A", "$A/b", "all", "ghostty", "github",
    " plan ", "GitHub", "https://a.example/v3", "https://me@a.example", "https://a.example?b", "http://a.example",
    "http://127.0.0.1:80/a", "http://[::1]", [], ["a"], [""], [1], [1.5], [null], [["a"]], [{}], {}, {"a": "b"}, {"a": true},
    {"cmd": "a"}, {"work": "a"}, {"work": null}, {"work": 1}, {"size": "1Gi"}, {"enabled": null}
]"#;

const NEW_KEYS: [&str; 14] = [
    "a",
    "",
    "a b",
    "a=b",
    "local",
    "job",
    "$schema",
    "repo",
    "ssh",
    "exec",
    "root",
    "forward",
    "oldDays",
    "autoSplit",
];

/// The spellings that `EVERYTHING` lacks.
const OTHER_SPELLINGS: &str = r#"{
    "$schema": "config.schema.json", "repo": "~/app", "autoSplit": true, "todo": {"oldDays": 3},
    "remote": {"ssh": "vm", "socket": "/a", "execTerminal": ["a"]}, "model": "opus", "fallbackModel": {"work": "a,b", "job": "c"},
    "runtimes": {"codex": {"env": {"A": 1}}}, "experiments": {"coordination": true}, "checks": [{"name": "a", "cmd": "a"}]
}"#;

const REPO_FILE: &str = r#"{
    "$schema": "repo-file.json", "setup": {"cmd": "make", "timeoutMinutes": 1}, "teardown": "dropdb", "testPaths": ["spec/"],
    "guidance": ["One."], "checks": [{"name": "test", "cmd": "make test", "timeoutMinutes": 1}]
}"#;

/// `value`, with one change somewhere in it.
fn changes(value: &Value, values: &[Value]) -> Vec<Value> {
    let mut all = values.to_vec();
    let with = |change: &dyn Fn(&mut Value)| {
        let mut changed = value.clone();
        change(&mut changed);
        changed
    };
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        all.extend(changes(item, values).iter().map(|new| with(&|list| list[index] = new.clone())));
    }
    for (key, entry) in value.as_object().into_iter().flatten() {
        all.extend(changes(entry, values).iter().map(|new| with(&|map| map[key] = new.clone())));
        all.push(with(&|map| drop(map.as_object_mut().unwrap().remove(key))));
    }
    if value.is_object() {
        for new in [json!(null), json!("a"), json!(["a"]), json!({"ssh": "a"})] {
            all.extend(NEW_KEYS.map(|key| with(&|map| map[key] = new.clone())));
        }
    }
    all
}

fn check(schema: Value, good_files: &[Value], read: fn(Document) -> Result<(), KeyError>) {
    let mut schemas = Schemas::new();
    let mut compiler = Compiler::new();
    compiler.add_resource("urn:coli", schema).unwrap();
    let schema = compiler.compile("urn:coli", &mut schemas).unwrap();
    let verdict = |file: &Value| {
        read(Document::new(
            "/etc/config.json".into(),
            Some("/home/me".into()),
            file.as_object().unwrap().clone(),
        ))
    };
    let values: Vec<Value> = serde_json::from_str(VALUES).unwrap();
    let mut disagreements = Vec::new();
    let mut refused = 0;
    for good in good_files {
        verdict(good).unwrap();
        for file in changes(good, &values).iter().chain([good]).filter(|file| file.is_object()) {
            match (verdict(file), schemas.validate(file, schema).is_ok()) {
                (Ok(()), true) => {}
                (Err(_), false) => refused += 1,
                (Err(error), true) if names_what_exists_elsewhere(&error) => {}
                (verdict, _) => disagreements.push(format!("{file}\n  The reader: {verdict:?}")),
            }
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(refused > 100, "{refused}");
}

/// A schema cannot know which hosts the file has, nor which runtimes the engine.
fn names_what_exists_elsewhere(KeyError { key, problem, .. }: &KeyError) -> bool {
    (key == "agent" || key.ends_with("].host")) && problem.starts_with("cannot be ")
        || problem.contains("To add an ACP agent")
}

/// One file for each top-level key, which keeps each small.
fn key_by_key(text: &str) -> impl Iterator<Item = Value> {
    serde_json::from_str::<serde_json::Map<_, _>>(text)
        .unwrap()
        .into_iter()
        .map(|(key, value)| json!({key: value}))
}

#[test]
fn the_configs_schema_takes_what_the_reader_takes() {
    let with_host = json!({"repos": [{"path": "/a", "host": "local"}]});
    let files = Vec::from_iter(key_by_key(EVERYTHING).chain(key_by_key(OTHER_SPELLINGS)).chain([with_host]));
    check(Config::json_schema(), &files, |file| {
        read_config(vec![file], &["claude".into(), "codex".into()], None).map(drop)
    });
}

#[test]
fn the_repo_files_schema_takes_what_the_reader_takes() {
    check(RepoFile::json_schema(), &Vec::from_iter(key_by_key(REPO_FILE)), |file| {
        read_repo_file(&file).map(drop)
    });
}

#[test]
fn a_file_may_name_its_schema() {
    assert_eq!(super::json(r#"{"$schema": "config.schema.json"}"#), Ok(Config::default()));
    assert_eq!(super::toml(r#""$schema" = "config.schema.json""#), Ok(Config::default()));
    let repo_file = crate::config::read_repo_file(".coli.toml".as_ref(), r#""$schema" = "repo-file.json""#);
    assert_eq!(repo_file, Ok(RepoFile::default()));
}
