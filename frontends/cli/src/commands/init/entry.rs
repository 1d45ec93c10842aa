//! Adding one repository to a config file's text, and leaving the rest as it was written.

use std::collections::HashMap;
use std::path::Path;

use coli_engine::config::ForgeKind;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
}

impl Format {
    pub fn of(file: &Path) -> Self {
        if file.extension().is_some_and(|extension| extension == "toml") { Self::Toml } else { Self::Json }
    }
}

/// An item of `repos`.
#[derive(Serialize)]
pub struct Entry {
    pub name: String,
    pub path: String,
    /// Always written: left out, it would follow the remote, to GitHub without a word from anybody.
    pub forge: ForgeKind,
}

impl Entry {
    pub fn written_in(&self, format: Format) -> String {
        match format {
            Format::Json => serde_json::to_string_pretty(self).unwrap_or_default(),
            // A JSON string is a TOML string too.
            Format::Toml => {
                let (name, path, forge) = (json!(self.name), json!(self.path), json!(self.forge));
                format!("[[repos]]\nname = {name}\npath = {path}\nforge = {forge}")
            }
        }
    }

    /// The caller checks that the result loads: a TOML file may have `repos` in a form that is closed.
    pub fn added_to(&self, text: &str, format: Format) -> Option<String> {
        let entry = self.written_in(format);
        in_its_line_endings(text, |text| match format {
            Format::Toml => Some(format!("{}\n\n{entry}\n", text.trim_end()).trim_start().to_owned()),
            Format::Json if text.trim().is_empty() => add_to_json("{}\n", &entry),
            Format::Json => add_to_json(text, &entry),
        })
    }
}

/// `change` sees no byte-order mark and no CRLF.
pub fn in_its_line_endings(text: &str, change: impl FnOnce(&str) -> Option<String>) -> Option<String> {
    let changed = change(&text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))?;
    Some(if text.contains("\r\n") { changed.replace('\n', "\r\n") } else { changed })
}

fn add_to_json(text: &str, entry: &str) -> Option<String> {
    let keys: HashMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let entry = format!("\n    {}\n  ", entry.replace('\n', "\n    "));
    match keys.get("repos").map(|repos| repos.get()) {
        None => Some(insert_before(text, text.rfind('}')?, &format!("\n  \"repos\": [{entry}]\n"))),
        Some(repos) if repos.starts_with('[') => {
            let start = repos.as_ptr().addr() - text.as_ptr().addr();
            Some(insert_before(text, start + repos.len() - 1, &entry))
        }
        Some(_) => None,
    }
}

/// Makes `item` the last one of the list or map that closes at `bracket`.
pub fn insert_before(text: &str, bracket: usize, item: &str) -> String {
    let before = text[..bracket].trim_end();
    let comma = if before.ends_with(['[', '{']) { "" } else { "," };
    format!("{before}{comma}{item}{}", &text[bracket..])
}

#[cfg(test)]
mod tests {
    use super::*;

    const ITEM: &str = "\n    {\n      \"name\": \"app\",\n      \"path\": \"/a \\\"b\\\"\",\n      \"forge\": \"local\"\n    }\n  ";
    const TABLE: &str = "[[repos]]\nname = \"app\"\npath = \"/a \\\"b\\\"\"\nforge = \"local\"\n";

    #[test]
    fn the_entry_is_added_and_the_rest_stays() {
        let entry = Entry { name: "app".into(), path: "/a \"b\"".into(), forge: ForgeKind::Local };
        let added = |text, format| entry.added_to(text, format);
        for (before, after) in [
            ("", format!("{{\n  \"repos\": [{ITEM}]\n}}\n")),
            ("{\n  \"team\":   \"A\"\n}", format!("{{\n  \"team\":   \"A\",\n  \"repos\": [{ITEM}]\n}}")),
            (r#"{"repos": [ ], "guidance": "]"}"#, format!(r#"{{"repos": [{ITEM}], "guidance": "]"}}"#)),
            (r#"{"repos": [{"path": "x"}]}"#, format!(r#"{{"repos": [{{"path": "x"}},{ITEM}]}}"#)),
            ("\u{feff}{\r\n}\r\n", format!("{{\n  \"repos\": [{ITEM}]\n}}\n").replace('\n', "\r\n")),
        ] {
            assert_eq!(added(before, Format::Json), Some(after));
        }
        assert_eq!(added(r#"{"repos": null}"#, Format::Json), None);
        assert_eq!(added("", Format::Toml).unwrap(), TABLE);
        assert_eq!(
            added("# Mine\nteam = \"A\"", Format::Toml).unwrap(),
            format!("# Mine\nteam = \"A\"\n\n{TABLE}")
        );
    }
}
