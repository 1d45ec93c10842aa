//! A replica's entry under `projects` in `.claude.json`.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

/// What the operator has decided for a project. The rest of an entry is about its last session.
const DECISIONS: [&str; 11] = [
    "allowedTools",
    "disabledMcpServers",
    "disabledMcpjsonServers",
    "enableAllProjectMcpServers",
    "enabledMcpServers",
    "enabledMcpjsonServers",
    "hasClaudeMdExternalIncludesApproved",
    "hasClaudeMdExternalIncludesWarningShown",
    "hasTrustDialogAccepted",
    "mcpContextUris",
    "mcpServers",
];

/// Lists the decisions that are copies. Those go when the original does, unlike an answer that the
/// operator gave in the worktree.
const LENT: &str = "lentByColi";

/// Values stay as they were written: JavaScript writes strings that Rust cannot hold.
type Verbatim = BTreeMap<String, Box<RawValue>>;
type Entry = Map<String, Value>;

/// The file's new text, or `None` if it is up to date.
pub fn revise(
    text: &str,
    lender: &str,
    replica: &str,
    is_gone: impl Fn(&str) -> bool,
) -> serde_json::Result<Option<String>> {
    let mut config: Verbatim = serde_json::from_str(text)?;
    let mut projects = object_at(&config, "projects")?;
    let mut own = object_at(&projects, replica)?;
    let (before, count) = (decisions(&own)?, projects.len());
    let after = lent(&decisions(&object_at(&projects, lender)?)?, &before);
    projects.retain(|path, _| !is_gone(path));
    if after == before && projects.len() == count {
        return Ok(None);
    }
    own.retain(|key, _| !before.contains_key(key));
    for (key, value) in after {
        own.insert(key, verbatim(&value)?);
    }
    projects.insert(replica.to_owned(), verbatim(&own)?);
    config.insert("projects".to_owned(), verbatim(&projects)?);
    serde_json::to_string_pretty(&config).map(Some)
}

fn lent(lenders: &Entry, own: &Entry) -> Entry {
    // Claude Code fills an entry with these before anything is decided.
    let blanks = [json!(null), json!(false), json!([]), json!({})];
    let mut copies = lenders.clone();
    copies.retain(|key, value| key != LENT && !blanks.contains(value));
    let earlier = own.get(LENT).and_then(Value::as_array).cloned().unwrap_or_default();
    let mut entry = own.clone();
    entry.retain(|key, _| key != LENT && !earlier.contains(&json!(key)));
    if !copies.is_empty() {
        entry.insert(LENT.to_owned(), copies.keys().cloned().collect());
    }
    entry.extend(copies);
    entry
}

fn decisions(entry: &Verbatim) -> serde_json::Result<Entry> {
    let wanted = entry.iter().filter(|(key, _)| *key == LENT || DECISIONS.contains(&key.as_str()));
    wanted.map(|(key, value)| Ok((key.clone(), serde_json::from_str(value.get())?))).collect()
}

fn object_at(parent: &Verbatim, key: &str) -> serde_json::Result<Verbatim> {
    parent.get(key).map_or_else(|| Ok(Verbatim::new()), |value| serde_json::from_str(value.get()))
}

fn verbatim(value: &impl serde::Serialize) -> serde_json::Result<Box<RawValue>> {
    RawValue::from_string(serde_json::to_string_pretty(value)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn revised(text: &str) -> Option<String> {
        revise(text, "/lender", "/replica", |path| path == "/gone").unwrap()
    }

    #[test]
    fn a_replica_has_what_its_lender_has_now_and_keeps_what_was_answered_in_it() {
        const TRUST: &str = "hasTrustDialogAccepted";
        let cases = [
            (json!({TRUST: true, "lastCost": 1}), json!({}), Some(json!({TRUST: true, LENT: [TRUST]}))),
            (json!({TRUST: true}), json!({TRUST: true, LENT: [TRUST]}), None),
            (json!({TRUST: false, "mcpServers": {}}), json!({}), None),
            (json!({TRUST: false}), json!({TRUST: true}), None),
            (json!({}), json!({TRUST: true, LENT: [TRUST], "lastCost": 2}), Some(json!({"lastCost": 2}))),
        ];
        for (lender, own, expected) in cases {
            let config = |own| json!({"projects": {"/lender": lender, "/replica": own}});
            let after = revised(&config(own).to_string()).map(|text| text.parse::<Value>().unwrap());
            assert_eq!(after, expected.map(config));
        }
    }

    #[test]
    fn a_removed_replica_is_dropped_and_all_else_is_kept_as_written() {
        let text = r#"{"n": 1e400, "projects": {"/gone": {}, "/lender": {"cut": "\ud83e"}}}"#;
        let after = revised(text).unwrap();
        assert!(after.contains("1e400") && after.contains(r#"{"cut": "\ud83e"}"#), "{after}");
        assert!(!after.contains("/gone"), "{after}");
    }
}
