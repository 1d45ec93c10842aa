//! The layers import only downwards, and the kinds of entity never import each other.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// These work with any kind of entity, so they name none.
const KINDLESS: [&str; 2] = ["registry", "entity"];

fn source_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// In the order in which `lib.rs` lists them.
fn layers() -> Vec<String> {
    let lib = fs::read_to_string(source_dir().join("lib.rs")).expect("the crate has a root");
    lib.lines().filter_map(|line| Some(line.strip_prefix("mod ")?.strip_suffix(';')?.to_owned())).collect()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// What `code`, in the file at `path` under `src`, does against the layers.
fn violations(path: &str, code: &str) -> Vec<String> {
    let layers = layers();
    let height = |layer: &str| layers.iter().position(|it| it == layer);
    let parts = Vec::from_iter(path.trim_end_matches(".rs").trim_end_matches("/mod").split('/'));
    let code = pattern(r"(?m)^\s*//.*$").replace_all(code, "");
    let mut found = Vec::new();
    if height(parts[0]).is_none() || !path.contains('/') {
        found.push("is in no layer".to_owned());
    }
    for import in pattern(r"\bcrate::(\w*)(?:::(\w*))?").captures_iter(&code) {
        let is_upwards = height(&import[1]).is_none_or(|other| Some(other) > height(parts[0]));
        let is_other_kind = parts[0] == "kinds"
            && &import[1] == "kinds"
            && import.get(2).map(|kind| kind.as_str()) != parts.get(1).copied();
        if is_upwards || is_other_kind {
            found.push(format!("imports {}", &import[0]));
        }
    }
    for import in pattern(r"\buse crate::\{[^;]*;").find_iter(&code) {
        // Several layers in one statement would escape the check above.
        found.retain(|words| words != "imports crate::");
        let word = pattern(r"\w+");
        let names = word.find_iter(import.as_str()).skip(2).map(|name| height(name.as_str()));
        if names.collect::<Option<Vec<_>>>().is_none_or(|all| all.into_iter().max() > height(parts[0])) {
            found.push(format!("has {}", import.as_str()));
        }
    }
    let own_depth = if parts[0] == "kinds" { 2 } else { 1 };
    if code.contains(&"super::".repeat(parts.len().saturating_sub(own_depth) + 1)) {
        found.push("leaves its layer or its kind through `super`".to_owned());
    }
    let kinds = pattern(r"\b(Task|Review|Plan|Proposal|Todo|Channel|Lease)\w*|\bIssueKey|\bmail::[a-z]\w*");
    if KINDLESS.contains(&parts[0]) {
        found.extend(kinds.find_iter(&code).map(|name| format!("names {}", name.as_str())));
    }
    found
}

#[test]
fn every_file_keeps_to_its_layer() {
    let mut found = Vec::new();
    let mut files = 0;
    for entry in walkdir::WalkDir::new(source_dir()) {
        let file = entry.unwrap().into_path();
        let path = file.strip_prefix(source_dir()).unwrap().to_str().unwrap();
        // A test may set a scene with whatever it needs.
        let is_test = path.contains("tests") || path == "store/releases.rs";
        if path.ends_with(".rs") && path != "lib.rs" && !is_test {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            found.extend(violations(path, code).into_iter().map(|words| format!("{path} {words}")));
            files += 1;
        }
    }
    assert!(files > 100 && found.is_empty(), "{found:#?}");
}

#[test]
fn each_way_round_the_layers_is_noticed() {
    for (path, code) in [
        ("world/mod.rs", "use crate::kinds::task;"),
        ("world/mod.rs", "let _ = crate::gateway::mint();"),
        ("world/mod.rs", "use crate::{registry, pollers};"),
        ("world/mod.rs", "use crate::Gateway;"),
        ("world/mod.rs", "use super::gateway;"),
        ("kinds/plan/tasks.rs", "use crate::kinds::task::Record;"),
        ("kinds/plan/tasks.rs", "use crate::kinds::{review, task};"),
        ("kinds/plan/tasks.rs", "use super::super::task;"),
        ("kinds/channel.rs", "use super::leases;"),
        ("registry/actor.rs", "if let Entity::Task(key) = entity {}"),
        ("entity/actor.rs", "use crate::world::mail::task::News;"),
        ("loose.rs", ""),
    ] {
        assert!(!violations(path, code).is_empty(), "{path}: {code}");
    }
    let allowed = "use super::Record;\nuse crate::kinds::plan::notes;\nuse crate::{entity, session};";
    assert_eq!(violations("kinds/plan/tasks.rs", allowed), [""; 0]);
}
