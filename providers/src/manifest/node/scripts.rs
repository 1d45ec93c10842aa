//! Which scripts of a `package.json` are checks.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::manifest::directory::{entries, matches_glob};
use crate::manifest::project::{Kind, edits_or_watches, simple_commands};

const NAMES: [(Kind, &[&str]); 2] = [
    (Kind::Lint, &["lint", "lint:check", "check:lint"]),
    (
        Kind::Types,
        &["typecheck", "type-check", "check-types", "check:types", "types:check", "test:types", "tsc"],
    ),
];

/// The programs whose arguments name other scripts.
#[rustfmt::skip]
const RUNNERS: &[&str] = &[
    "npm", "pnpm", "yarn", "bun", "--run", "run", "run-s", "run-p", "npm-run-all", "concurrently", "turbo",
];

/// The text of scripts, by name.
type Reached<'a> = BTreeMap<&'a str, &'a str>;

pub(super) fn has_test(scripts: &Value) -> bool {
    scripts["test"]
        .as_str()
        .is_some_and(|text| !text.trim().is_empty() && !text.contains("no test specified"))
}

/// The lint and type scripts that only look, and that no check before them runs already.
pub(super) fn checks(scripts: &Value) -> Vec<(Kind, &'static str)> {
    let mut run = if has_test(scripts) { reached(scripts, "test") } else { Reached::new() };
    let mut checks = Vec::new();
    for (kind, names) in NAMES {
        let is_check = |name: &&&str| {
            let has_text = scripts[**name].as_str().is_some_and(|text| !text.trim().is_empty());
            has_text && !reached(scripts, name).values().any(|text| edits_or_watches(text))
        };
        let Some(&name) = names.iter().find(is_check) else { continue };
        let is_run =
            |command| run.values().flat_map(|text| simple_commands(text)).any(|other| other == command);
        if !simple_commands(scripts[name].as_str().unwrap_or_default()).all(is_run) {
            checks.push((kind, name));
            run.extend(reached(scripts, name));
        }
    }
    checks
}

/// The scripts that running `first` runs, itself among them.
fn reached<'a>(scripts: &'a Value, first: &str) -> Reached<'a> {
    let mut reached = Reached::new();
    let mut waiting = vec![first.to_owned()];
    while let Some(wanted) = waiting.pop() {
        for (name, text) in entries(scripts) {
            let is_wanted = name == wanted || (wanted.contains('*') && matches_glob(&wanted, name));
            let text = text.as_str().unwrap_or_default();
            if is_wanted && reached.insert(name, text).is_none() {
                waiting.extend([format!("pre{name}"), format!("post{name}")]);
                waiting.extend(simple_commands(text).flat_map(called).map(str::to_owned));
            }
        }
    }
    reached
}

/// The words of a command that may name scripts.
fn called(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', '(', ')']));
    let arguments = words.skip_while(|word| !RUNNERS.contains(word)).skip(1).take_while(|word| *word != "--");
    // concurrently writes `npm run lint` as `npm:lint`.
    arguments.map(|word| match word.split_once(':') {
        Some((runner, script)) if RUNNERS.contains(&runner) => script,
        _ => word,
    })
}
