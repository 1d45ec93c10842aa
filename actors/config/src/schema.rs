//! The JSON Schemas, which say what the reader does with the derived keys.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::reading::colinear;
use crate::{Config, RepoFile};

/// With this key a file names its schema, for an editor.
pub const SCHEMA_KEY: &str = "$schema";

impl Config {
    /// A JSON Schema of the config file, for editors.
    pub fn json_schema() -> Value {
        let mut schema = of_file::<Self>("coli's config");
        colinear::add_to_schema(&mut schema);
        schema
    }
}

impl RepoFile {
    /// A JSON Schema of `.coli.toml`, for editors.
    pub fn json_schema() -> Value {
        of_file::<Self>(".coli.toml")
    }
}

fn of_file<T: JsonSchema>(title: &str) -> Value {
    let mut schema = schema_of::<T>();
    schema["title"] = title.into();
    schema["description"] = "`docs/configuration.md` has the rules that a schema cannot state.".into();
    schema["properties"][SCHEMA_KEY] = json!({"description": "Where an editor finds this schema."});
    schema
}

pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let settings = settings
        .with_transform(RecursiveTransform(allow_nulls))
        .with_transform(RecursiveTransform(allow_spaces));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The schema of a map in which this key is set.
pub fn has(key: &str) -> Value {
    json!({"required": [key], "properties": {key: {"not": {"type": "null"}}}})
}

/// A key that may be left out may be `null`.
fn allow_nulls(map: &mut Schema) {
    let required = map.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(Value::Object(keys)) = map.get_mut("properties") else { return };
    for (_, key) in keys.iter_mut().filter(|(name, _)| !required.contains(&json!(name))) {
        let Value::Object(mut shape) = key.take() else { continue };
        let description = shape.remove("description").unwrap_or_default();
        let default = shape.remove("default").filter(|default| !default.is_null() && default != "");
        *key = json!({"description": description, "anyOf": [shape, {"type": "null"}]});
        if let Some(default) = default {
            key["default"] = default;
        }
    }
}

/// A choice is trimmed before it is read.
fn allow_spaces(choice: &mut Schema) {
    let choices = choice.get("oneOf").and_then(Value::as_array).into_iter().flatten();
    let names = Vec::from_iter(choices.filter_map(|it| it["const"].as_str())).join("|");
    if !names.is_empty() {
        let padded = json!({"type": "string", "pattern": format!(r"^\s*({names})\s*$")});
        if let Some(Value::Array(mut choices)) = choice.remove("oneOf") {
            choices.push(padded);
            choice.insert("anyOf".into(), choices.into());
        }
    }
}
