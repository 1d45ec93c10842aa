//! Whether the parts of a manifest that a check reads have changed.
//!
//! A key is a JSON pointer for JSON and TOML, and the start of a section's name for other files.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Texts;

pub fn differ(path: &str, keys: &BTreeSet<String>, before: &Texts, after: &Texts) -> bool {
    let parts = |texts: &Texts| extract(path, keys, texts.get(path)?.as_deref());
    // What was reached on one side only, or cannot be parsed, is not known to be the same.
    parts(before).zip(parts(after)).is_none_or(|(before, after)| before != after)
}

fn extract(path: &str, keys: &BTreeSet<String>, text: Option<&str>) -> Option<Vec<Option<Value>>> {
    let Some(text) = text else { return Some(vec![None; keys.len()]) };
    let text = text.trim_start_matches('\u{feff}');
    let document: Value = match path.rsplit_once('.') {
        Some((_, "json")) => serde_json::from_str(text).ok()?,
        Some((_, "toml")) => toml::from_str(text).ok()?,
        _ => return Some(keys.iter().map(|key| sections(text, key)).collect()),
    };
    Some(keys.iter().map(|key| document.pointer(key).cloned()).collect())
}

/// The lines of the sections whose names begin with `start`, without comments.
fn sections(text: &str, start: &str) -> Option<Value> {
    let mut is_inside = false;
    let mut lines = Vec::new();
    for line in text.lines() {
        if let Some(name) = line.strip_prefix('[') {
            is_inside = name.starts_with(start);
        }
        let line = line.trim();
        if is_inside && !line.is_empty() && !line.starts_with(['#', ';']) {
            lines.push(line);
        }
    }
    (!lines.is_empty()).then(|| lines.into())
}
