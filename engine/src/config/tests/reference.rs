//! The pages that are made from the keys. `UPDATE_EXPECT=1 cargo test` rewrites them.

use coli_config::RepoFile;
use expect_test::expect_file;
use serde_json::{Value, json};

use crate::config::Config;

const HEAD: &str = "# Config keys\n\nThis page is made from the struct that coli itself reads. \
[Configuration](configuration.md) has the files and the rules, and\n[`schemas/config.json`](schemas/config.json) is for editors.\n\n\
| Key | Default | Meaning |\n|---|---|---|\n";

/// A row for each key below `prefix`.
fn rows(prefix: &str, schema: &Value) -> String {
    let mut text = String::new();
    for (name, key) in schema["properties"].as_object().into_iter().flatten() {
        let path = if prefix.is_empty() { name.clone() } else { format!("{prefix}.{name}") };
        let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let description = key["description"].as_str().unwrap_or_default().replace('\n', " ");
        assert!(!description.is_empty(), "`{path}` needs a doc comment");
        let (meaning, default) = match description.split_once(" Default: ") {
            Some((meaning, default)) => (meaning, default.trim_end_matches('.').to_owned()),
            None if is_required => (description.as_str(), "required".to_owned()),
            None => (description.as_str(), worded(&key["default"])),
        };
        text += &format!("| `{path}` | {default} | {meaning} |\n{}", rows(&path, key));
    }
    for (keyword, suffix) in [("items", "[]"), ("additionalProperties", ".NAME")] {
        text.extend(schema.get(keyword).map(|inner| rows(&format!("{prefix}{suffix}"), inner)));
    }
    text.extend(schema["anyOf"].as_array().into_iter().flatten().map(|shape| rows(prefix, shape)));
    text
}

fn worded(default: &Value) -> String {
    match default {
        Value::Object(keys) if !keys.is_empty() => "as below".to_owned(),
        Value::Array(items) if !items.is_empty() => format!("`{}`", default.to_string().replace(',', ", ")),
        Value::Null | Value::Object(_) | Value::Array(_) => "none".to_owned(),
        Value::String(text) => format!("`{text}`"),
        Value::Bool(_) | Value::Number(_) => format!("`{default}`"),
    }
}

#[test]
fn the_reference_and_the_schemas_are_current() {
    let schema = Config::json_schema();
    expect_file!["../../../../docs/config-keys.md"].assert_eq(&format!("{HEAD}{}", rows("", &schema)));
    expect_file!["../../../../docs/schemas/config.json"].assert_eq(&format!("{schema:#}\n"));
    expect_file!["../../../../docs/schemas/repo-file.json"]
        .assert_eq(&format!("{:#}\n", RepoFile::json_schema()));
}
