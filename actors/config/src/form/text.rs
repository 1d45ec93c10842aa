//! The forms of free text and of paths.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{As, Form, OneOrMore, Result};

/// Text exactly as it was written.
pub struct Text;

impl Form for Text {
    type Written = String;
    type Value = String;

    fn read(text: String) -> Result<String> {
        if text.contains('\0') {
            return Err("must not hold a NUL character.".into());
        }
        Ok(text)
    }

    fn limits() -> Value {
        json!({"not": {"type": "string", "pattern": r"\x00"}})
    }
}

pub struct Trimmed;

impl Form for Trimmed {
    type Written = As<Text>;
    type Value = String;

    fn read(As(text): As<Text>) -> Result<String> {
        Ok(text.trim().to_owned())
    }
}

/// Trimmed text that is not empty.
pub struct Filled;

impl Form for Filled {
    type Written = As<Trimmed>;
    type Value = String;

    fn read(As(text): As<Trimmed>) -> Result<String> {
        if text.is_empty() {
            return Err("must not be empty.".into());
        }
        Ok(text)
    }

    fn limits() -> Value {
        json!({"pattern": r"\S"})
    }
}

/// Text, or a list of its lines.
pub struct Prose;

impl Form for Prose {
    type Written = As<OneOrMore<Text>>;
    type Value = String;

    fn read(As(lines): Self::Written) -> Result<String> {
        Ok(lines.join("\n").trim().to_owned())
    }
}

/// A name, names with commas between, or a list of either.
pub struct Chain;

impl Form for Chain {
    type Written = As<OneOrMore<Text>>;
    type Value = Vec<String>;

    fn read(As(lines): Self::Written) -> Result<Vec<String>> {
        let names = lines.iter().flat_map(|line| line.split(',')).map(str::trim);
        Ok(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }
}

/// A path on this machine. The reader knows this type by its name, and gives it the path resolved.
#[derive(Deserialize, JsonSchema)]
pub struct LocalPath(#[schemars(with = "As<Filled>")] Vec<u8>);

impl Form for LocalPath {
    type Written = Self;
    type Value = PathBuf;

    fn read(Self(bytes): Self) -> Result<PathBuf> {
        Ok(OsString::from_vec(bytes).into())
    }

    fn limits() -> Value {
        json!({"allOf": [{"not": {"pattern": r"^\s*(\$|~([^/\s]|\s+\S))"}}]})
    }

    fn show(path: &PathBuf) -> Value {
        path.to_string_lossy().into()
    }
}
