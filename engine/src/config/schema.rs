//! The config's JSON Schema. It has each key's shape; the reader also checks ranges, and what must go together.

use serde_json::{Map, Value, json};

use super::Config;
use super::keys::{Key, Shape, TOP_LEVEL};
use super::read::{IGNORED_KIND, KINDS};

impl Config {
    /// A JSON Schema of the config file, for editors.
    pub fn json_schema() -> Value {
        let mut schema = of_shape(Shape::Fields(TOP_LEVEL));
        schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
        schema["title"] = json!("coli's config");
        schema
    }
}

fn of_shape(shape: Shape) -> Value {
    match shape {
        Shape::Flag => json!({"type": "boolean"}),
        Shape::Off => json!({"const": false}),
        Shape::Text => json!({"type": "string"}),
        Shape::Count => json!({"type": "integer", "minimum": 0}),
        Shape::Amount => json!({"type": "number", "minimum": 0}),
        Shape::Choice(names) => json!({"enum": names}),
        Shape::List(item) => json!({"type": "array", "items": of_shape(*item)}),
        Shape::Named(value) => json!({"type": "object", "additionalProperties": of_shape(*value)}),
        Shape::ByKind(value) => {
            let kinds = [KINDS, &[IGNORED_KIND]].concat();
            let by_kind = json!({"type": "object", "propertyNames": {"enum": kinds}, "additionalProperties": of_shape(*value)});
            json!({"anyOf": [of_shape(*value), by_kind]})
        }
        Shape::Fields(keys) => {
            let properties = Map::from_iter(keys.iter().map(|key| (key.name.to_owned(), of_key(key))));
            let required =
                Vec::from_iter(keys.iter().filter(|key| key.default == "required").map(|key| key.name));
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
        }
        Shape::Either(shapes) => json!({"anyOf": Vec::from_iter(shapes.iter().copied().map(of_shape))}),
        Shape::Anything => json!({}),
    }
}

/// A `null` is the same as no value.
fn of_key(key: &Key) -> Value {
    let description = format!("{} Default: {}.", key.meaning, key.default);
    json!({"description": description, "anyOf": [of_shape(key.shape), {"type": "null"}]})
}
