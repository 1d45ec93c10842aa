//! The JSON Schemas in `docs/schemas`, which come from the types. `UPDATE_EXPECT=1 cargo test` rewrites them.

use std::borrow::Cow;

use expect_test::expect_file;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value;

use crate::{Patch, Request, Response};

impl<T: JsonSchema> JsonSchema for Patch<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Option::<T>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Option::<T>::json_schema(generator)
    }
}

fn text_of<T: JsonSchema>(settings: SchemaSettings) -> String {
    let without_examples = RecursiveTransform(|schema: &mut Schema| {
        if let Some(Value::String(description)) = schema.get_mut("description") {
            description.truncate(description.find("\n\n```").unwrap_or(description.len()));
        }
    });
    format!(
        "{:#}\n",
        settings.with_transform(without_examples).into_generator().into_root_schema_for::<T>().to_value()
    )
}

#[test]
fn the_schemas_are_current() {
    let settings = SchemaSettings::draft2020_12;
    expect_file!["../../docs/schemas/request.json"]
        .assert_eq(&text_of::<Request>(settings().for_deserialize()));
    expect_file!["../../docs/schemas/response.json"]
        .assert_eq(&text_of::<Response>(settings().for_serialize()));
}
