//! colinear's spellings. They are translated before the keys are read, so that no other file knows of them.

use serde_json::{Value, json};

use super::document::Origin;
use super::{Document, KeyError};
use crate::schema::{has, schema_of};
use crate::{Config, RepoConfig};

/// The keys that have no effect, of which the operator is told.
const IGNORED: [&str; 12] = [
    "autoSplit",
    "cloneRoot",
    "hideStaleDays",
    "reviewPollSeconds",
    "todo.guidance",
    "todo.reviewSlaHours",
    "todo.oldDays",
    "todo.horizonDays",
    "todo.maxCandidates",
    "model.job",
    "fallbackModel.job",
    "guidance.job",
];
/// The keys whose purpose coli serves without them.
const NEEDLESS: [&str; 2] = ["remote.forward", "remote.socket"];
/// The values of `terminal` that are no commands.
const TERMINALS: [&str; 2] = ["ghostty", "terminal"];
/// The top-level keys that, beside `repo`, are about that one repository.
const ABOUT_THE_REPO: [&str; 3] = ["defaultBranch", "worktreeRoot", "checks"];

/// What a translation found.
pub(super) struct Translation {
    ignored_keys: Vec<String>,
    had_one_repo: bool,
}

/// `repo` and `repos` spell one setting, so either replaces the other in the files `below`.
pub(super) fn drop_replaced(below: &mut Document, above: &Document) -> Result<(), KeyError> {
    if above.has("repo") && above.has("repos") {
        return Err(above.error("repo", "", "cannot be set beside `repos`. Move it into that list."));
    }
    if above.has("repo") {
        below.keys.remove("repos");
    }
    if above.has("repos") && below.has("repo") {
        below.keys.retain(|key, _| key != "repo" && !ABOUT_THE_REPO.contains(&key.as_str()));
    }
    Ok(())
}

pub(super) fn translate(document: &mut Document) -> Translation {
    let mut ignored_keys = Vec::new();
    for key in IGNORED.into_iter().chain(NEEDLESS) {
        if take(document, key).is_some() && IGNORED.contains(&key) {
            ignored_keys.push(key.to_owned());
        }
    }
    if is_one_of(document, "terminal", &TERMINALS) {
        document.keys.remove("terminal");
        ignored_keys.push("terminal".to_owned());
    }
    // To colinear, that is every team.
    if is_one_of(document, "team", &["all"]) {
        document.keys.remove("team");
    }
    // Beside `ssh` it has no effect, and is not read.
    if document.keys.get("remote").is_some_and(|remote| !remote["ssh"].is_null()) {
        take(document, "remote.execTerminal");
    }
    let had_one_repo = document.has("repo");
    if let Some(path) = take(document, "repo") {
        document.keys.insert("repos".into(), json!([{"path": path}]));
        document
            .origins
            .insert("repos".into(), Origin { written_as: Some("repo"), ..document.origin("repo") });
    }
    Translation { ignored_keys, had_one_repo }
}

impl Translation {
    pub fn apply_to(self, config: Config) -> Config {
        let config = Config { ignored_keys: self.ignored_keys, ..config };
        if self.had_one_repo {
            return Config { default_branch: None, worktree_root: None, checks: None, ..config };
        }
        config
    }
}

/// Removes a key such as `todo.oldDays`, and gives its value if it was set.
fn take(document: &mut Document, key: &str) -> Option<Value> {
    let taken = match key.split_once('.') {
        Some((top, inner)) => document.keys.get_mut(top)?.as_object_mut()?.remove(inner),
        None => document.keys.remove(key),
    };
    taken.filter(|value| !value.is_null())
}

fn is_one_of(document: &Document, key: &str, texts: &[&str]) -> bool {
    document.keys.get(key).and_then(Value::as_str).is_some_and(|text| texts.contains(&text.trim()))
}

/// Has the config's schema take what [`translate`] takes.
pub fn add_to_schema(schema: &mut Value) {
    for key in IGNORED.into_iter().chain(NEEDLESS) {
        let (map, key) = match key.split_once('.') {
            Some((top, inner)) => (map_in(&mut schema["properties"][top]), inner),
            None => (Some(&mut *schema), key),
        };
        if let Some(map) = map {
            map["properties"][key] = json!({"description": "colinear's. Default: ignored."});
            if let Some(Value::Array(names)) = map.pointer_mut("/propertyNames/enum") {
                names.push(key.into());
            }
        }
    }
    if let Some(remote) = map_in(&mut schema["properties"]["remote"]) {
        let shapes = remote["properties"]["execTerminal"]["anyOf"].take();
        remote["properties"]["execTerminal"]["anyOf"] = json!([true]);
        remote["if"] = has("exec");
        remote["then"] = json!({"properties": {"execTerminal": {"anyOf": shapes}}});
    }
    schema["properties"]["repo"] = json!({
        "description": "colinear's older spelling of a `repos` with one entry: its path.",
        "anyOf": [schema_of::<RepoConfig>()["properties"]["path"], {"type": "null"}],
    });
    schema["not"] = json!({"allOf": [has("repo"), has("repos")]});
}

/// Among the shapes that a key takes, the map.
fn map_in(schema: &mut Value) -> Option<&mut Value> {
    if schema["type"] == "object" {
        return Some(schema);
    }
    schema.get_mut("anyOf")?.as_array_mut()?.iter_mut().find_map(map_in)
}
