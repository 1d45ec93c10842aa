//! Setting one key in a config file's text, and leaving the rest as it was written.

use std::collections::HashMap;

use serde_json::json;
use serde_json::value::RawValue;
use toml_edit::{DocumentMut, Item};

use super::entry::{Format, in_its_line_endings, insert_before};

/// A key whose value is text.
pub struct Setting {
    /// Its repository's place in `repos`, or `None` for the top level.
    pub repo: Option<usize>,
    pub key: &'static str,
    pub value: String,
}

impl Setting {
    pub fn written_in(&self, format: Format) -> String {
        let Self { repo, key, value } = self;
        let place = repo.map(|index| format!(", in repos[{index}]")).unwrap_or_default();
        match format {
            Format::Json => format!("{}: {}{place}", json!(key), json!(value)),
            Format::Toml => format!("{key} = {}{place}", json!(value)),
        }
    }

    pub fn set_in(&self, text: &str, format: Format) -> Option<String> {
        in_its_line_endings(text, |text| match format {
            Format::Json => self.set_in_json(if text.trim().is_empty() { "{}\n" } else { text }),
            Format::Toml => self.set_in_toml(text),
        })
    }

    fn set_in_json(&self, text: &str) -> Option<String> {
        let fields = |map| serde_json::from_str::<HashMap<String, &RawValue>>(map).ok();
        let offset = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
        let (mut map, mut indent) = (text.trim_end(), "");
        if let Some(index) = self.repo {
            let repos: Vec<&RawValue> = serde_json::from_str(fields(map)?.remove("repos")?.get()).ok()?;
            map = repos.get(index).copied()?.get();
            indent = "    ";
        }
        let value = json!(self.value);
        Some(match fields(map)?.remove(self.key).map(RawValue::get) {
            Some(old) => format!("{}{value}{}", &text[..offset(old)], &text[offset(old) + old.len()..]),
            None => {
                let item = format!("\n{indent}  {}: {value}\n{indent}", json!(self.key));
                insert_before(text, offset(map) + map.len() - 1, &item)
            }
        })
    }

    fn set_in_toml(&self, text: &str) -> Option<String> {
        let mut document: DocumentMut = text.parse().ok()?;
        let table = match self.repo {
            Some(index) => document.get_mut("repos")?.get_mut(index)?,
            None => document.as_item_mut(),
        };
        let item = table.as_table_like_mut()?.entry(self.key).or_insert(Item::None);
        let mut value = toml_edit::Value::from(&self.value);
        if let Some(old) = item.as_value() {
            value.decor_mut().clone_from(old.decor());
        }
        *item = Item::Value(value);
        Some(document.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_is_set_and_the_rest_stays() {
        use Format::{Json, Toml};
        let cases = [
            (Json, None, "", Some("{\n  \"key\": \"new\"\n}\n")),
            (Json, None, r#" {"key":  null, "a": "key"}"#, Some(r#" {"key":  "new", "a": "key"}"#)),
            (Json, None, "{\r\n  \"a\": 1\r\n}", Some("{\r\n  \"a\": 1,\r\n  \"key\": \"new\"\r\n}")),
            (
                Json,
                Some(1),
                r#"{"repos": [{"key": 1}, {"key": 2}]}"#,
                Some(r#"{"repos": [{"key": 1}, {"key": "new"}]}"#),
            ),
            (Json, Some(0), r#"{"repo": "/a"}"#, None),
            (Toml, None, "# Mine\nkey = 'old' # why\n", Some("# Mine\nkey = \"new\" # why\n")),
            (Toml, None, "a = 1\n\n[model]\nb = 2\n", Some("a = 1\nkey = \"new\"\n\n[model]\nb = 2\n")),
            (Toml, Some(0), "[[repos]]\n[[repos]]\n", Some("[[repos]]\nkey = \"new\"\n[[repos]]\n")),
            (Toml, Some(0), "repos = [{ key = 1 }]\n", Some("repos = [{ key = \"new\" }]\n")),
            (Toml, Some(0), "repo = '/a'\n", None),
        ];
        for (format, repo, before, after) in cases {
            let setting = Setting { repo, key: "key", value: "new".into() };
            assert_eq!(setting.set_in(before, format).as_deref(), after, "{before}");
        }
    }
}
