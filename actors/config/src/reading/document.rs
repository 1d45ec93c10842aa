//! The top-level keys of one file or of several, each with the file that it is from.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::Problem;
use super::reader::Reader;
use crate::form::names::not_expanded;
use crate::schema::SCHEMA_KEY;

/// A key is unknown or missing, or its value is wrong.
#[derive(Debug)]
pub struct KeyError {
    /// The file that has the mistake.
    pub file: PathBuf,
    /// Such as `repos[0].checks[1].cmd`.
    pub key: String,
    /// The rest of a sentence that starts with the key.
    pub problem: String,
}

/// Parsed settings that have not been checked.
#[derive(Default)]
pub struct Document {
    pub(super) keys: Map<String, Value>,
    pub(super) origins: BTreeMap<String, Origin>,
}

#[derive(Clone, Default)]
pub(super) struct Origin {
    pub file: PathBuf,
    pub home: Option<PathBuf>,
    /// The key that the file has, if the value was translated from another.
    pub written_as: Option<&'static str>,
}

impl Document {
    /// One file's keys. `home` is what `~` stands for.
    pub fn new(file: PathBuf, home: Option<PathBuf>, mut keys: Map<String, Value>) -> Self {
        keys.remove(SCHEMA_KEY);
        let origin = Origin { file, home, written_as: None };
        Self { origins: keys.keys().map(|key| (key.clone(), origin.clone())).collect(), keys }
    }

    /// Each top-level key of `above` replaces this one's whole.
    pub(super) fn extend(&mut self, above: Self) {
        self.keys.extend(above.keys);
        self.origins.extend(above.origins);
    }

    /// A `null` is the same as no value.
    pub(super) fn has(&self, key: &str) -> bool {
        self.keys.get(key).is_some_and(|value| !value.is_null())
    }

    pub(super) fn origin(&self, top: &str) -> Origin {
        self.origins.get(top).cloned().unwrap_or_default()
    }

    /// `below` is the rest of the key, such as `[0].host`.
    pub(super) fn error(&self, top: &str, below: &str, problem: impl Display) -> KeyError {
        let Origin { file, written_as, .. } = self.origin(top);
        let key = written_as.map_or_else(|| format!("{}{below}", top.escape_debug()), str::to_owned);
        KeyError { file, key, problem: problem.to_string() }
    }

    /// `schema` tells the top-level keys, and `at_the_top` words a problem with one.
    pub(super) fn read<T: DeserializeOwned>(
        &self,
        schema: fn() -> Value,
        at_the_top: fn(&Problem) -> String,
    ) -> Result<T, KeyError> {
        let value = &Value::Object(self.keys.clone());
        serde_path_to_error::deserialize(Reader { document: self, top: None, value }).map_err(|error| {
            let mut segments = error.path().iter();
            let top = segments.next().map(ToString::to_string).unwrap_or_default();
            let below = String::from_iter(segments.map(spelt));
            match error.inner() {
                problem @ Problem::Missing(key) => self.error(&top, &format!("{below}.{key}"), problem),
                problem if below.is_empty() => self.error(&top, "", at_the_top(problem)),
                problem @ Problem::Unknown { key, .. } if schema()["properties"].get(key).is_some() => {
                    let hint = "Or move it to the top level, which in TOML is above the first table.";
                    self.error(&top, &below, format!("{problem} {hint}"))
                }
                problem => self.error(&top, &below, problem),
            }
        })
    }

    /// A path under the key `top`, with `~` expanded. A relative one starts at its file's directory.
    pub(super) fn resolve(&self, top: &str, text: &str) -> Result<PathBuf, Problem> {
        let Origin { file, home, .. } = self.origin(top);
        let path = match (Path::new(text).strip_prefix("~"), home) {
            (Ok(rest), Some(home)) => home.join(rest),
            (Ok(_), None) => {
                return Err("starts with ~, and the home directory is not known. Write the full path.".into());
            }
            (Err(_), _) if text.starts_with(['~', '$']) => return Err(not_expanded(text).into()),
            (Err(_), _) => file.parent().unwrap_or(Path::new("")).join(text),
        };
        // This drops `.` and a trailing slash. `..` stays, since only the disk knows where it leads.
        Ok(path.components().collect())
    }
}

fn spelt(segment: &Segment) -> String {
    match segment {
        Segment::Seq { index } => format!("[{index}]"),
        Segment::Map { key } => format!(".{}", key.escape_debug()),
        Segment::Enum { .. } | Segment::Unknown => String::new(),
    }
}
