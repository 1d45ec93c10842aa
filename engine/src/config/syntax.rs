//! Turns the text of a JSON or TOML file into one kind of tree.

use std::fmt;
use std::path::Path;

use figment::providers::{Format, Json, Toml};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Number, Value};

use super::ConfigError;

/// The file's top-level keys. Its extension gives the format.
pub(super) fn parse(file: &Path, text: &str) -> Result<Map<String, Value>, ConfigError> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    let syntax = |line: usize, cause: &str| {
        let mut cause = cause.trim().replace('\n', "; ");
        // Text that is pasted from a page brings these along, and nobody sees them.
        if text.lines().nth(line.saturating_sub(1)).is_some_and(|line| line.contains('\u{a0}')) {
            cause.push_str(". The line has a no-break space, which is no space outside quotes");
        }
        ConfigError::Syntax { file: file.into(), line, cause }
    };
    let line_at = |offset| 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();

    let Strict(root) = if file.extension().is_some_and(|extension| extension == "toml") {
        // TOML allows one nowhere, and the parser's own message does not say so.
        if let Some(index) = text.lines().position(|line| line.contains('\r')) {
            return Err(syntax(
                index + 1,
                "a carriage return alone does not end a line. Save the file with LF or CRLF",
            ));
        }
        // The error's own display quotes the line, which may hold a secret.
        Toml::from_str(text)
            .map_err(|error| syntax(line_at(error.span().map_or(0, |span| span.start)), error.message()))?
    } else {
        Json::from_str(text).map_err(|error| {
            let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            if line.trim_start().starts_with(['/', '#']) {
                return syntax(error.line(), "JSON has no comments. Remove this one, or use TOML");
            }
            let place = format!(" at line {} column {}", error.line(), error.column());
            syntax(error.line(), error.to_string().trim_end_matches(&place))
        })?
    };
    match root {
        Value::Object(keys) => Ok(keys),
        _ => Err(syntax(line_at(text.len() - text.trim_start().len()), "the file must hold one `{ ... }`")),
    }
}

/// A [`Value`] that drops nothing in silence. A plain one keeps only the last of a repeated key,
/// and reads TOML's `inf` as null.
struct Strict(Value);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(StrictVisitor).map(Self)
    }
}

struct StrictVisitor;

impl<'de> Visitor<'de> for StrictVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Value, E> {
        Number::from_f64(number).map(Value::Number).ok_or_else(|| E::custom("a number must be finite"))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Strict(item)) = items.next_element()? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            if map.contains_key(&key) {
                return Err(Error::custom(format!("duplicate key `{}`", key.escape_debug())));
            }
            map.insert(key, entries.next_value::<Strict>()?.0);
        }
        Ok(map.into())
    }
}
