//! Reading a directory's files, and wording a command that runs in it.

use std::borrow::Cow;

use regex::Regex;
use serde_json::Value;

use super::Directory;
use super::project::Command;

impl Directory {
    pub(super) fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub(super) fn first_of(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.has(name))
    }

    /// Empty for a file that is not there.
    pub(super) fn text(&self, name: &str) -> &str {
        debug_assert!(super::is_read(name), "{name} is not read");
        self.texts.get(name).map_or("", |text| text.trim_start_matches('\u{feff}'))
    }

    /// Null for a file that is missing or does not parse.
    pub(super) fn json(&self, name: &str) -> Value {
        serde_json::from_str(self.text(name)).unwrap_or_default()
    }

    /// As JSON, in which a missing key indexes to null and does not panic.
    pub(super) fn toml(&self, name: &str) -> Value {
        toml::from_str(&self.text(name).replace("\r\n", "\n")).unwrap_or_default()
    }

    pub(super) fn path_of(&self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}/{name}", self.path) }
    }

    /// Its path from a directory above it.
    pub(super) fn path_from(&self, above: &Self) -> &str {
        self.path.strip_prefix(&above.path).unwrap_or_default().trim_start_matches('/')
    }

    /// Runs `line` here. `source` is the name of a file here.
    pub(super) fn command(&self, source: &str, line: &str) -> Command {
        let line = match self.path.as_str() {
            "" => line.to_owned(),
            // Quotes would not keep `cd` from reading it as an option.
            path if path.starts_with(['-', '+']) => format!("cd {} && {line}", quote(&format!("./{path}"))),
            path => format!("cd {} && {line}", quote(path)),
        };
        Command { line, source: self.path_of(source) }
    }
}

/// One word for the shell. No argument can hold a NUL, so any is dropped.
pub(super) fn quote(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).map(Cow::into_owned).unwrap_or_default()
}

/// The strings of an array.
pub(super) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The keys and values of an object.
pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// Whether a workspace's globs select `path`. One that starts with `!` excludes.
pub(super) fn is_selected<'a>(globs: impl IntoIterator<Item = &'a str>, path: &str) -> bool {
    let mut is_included = false;
    for glob in globs {
        match glob.strip_prefix('!') {
            Some(excluded) if matches_glob(excluded, path) => return false,
            Some(_) => {}
            None => is_included |= matches_glob(glob, path),
        }
    }
    is_included
}

pub(super) fn matches_glob(glob: &str, path: &str) -> bool {
    let mut pattern = regex::escape(glob.trim_start_matches("./").trim_end_matches('/'));
    pattern = pattern.replace(r"\*\*/", "(?:.*/)?").replace(r"\*\*", ".*").replace(r"\*", "[^/]*");
    pattern = pattern.replace(r"\{", "(?:").replace(',', "|").replace(r"\}", ")");
    Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|regex| regex.is_match(path))
}
