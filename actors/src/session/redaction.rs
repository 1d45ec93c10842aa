//! Hiding the known secrets in what a session reports, before any of it is stored.

use coli_providers::secrets::Secrets;
use coli_runtimes::{Ending, Event};
use serde_json::Value;

pub fn hide(event: &mut Event, secrets: &Secrets) {
    match event {
        Event::Activity { text, .. }
        | Event::Ended {
            ending: Ending::OutOfAllowance { reason: text, .. } | Ending::NeedsSetup { reason: text, .. },
        } => {
            *text = secrets.redact(text);
        }
        Event::Ended { ending: Ending::Finished { last_words, output } } => {
            *last_words = secrets.redact(last_words);
            output.iter_mut().for_each(|output| hide_in(output, secrets));
        }
        Event::ToolCalled { input, .. } => hide_in(input, secrets),
        Event::Checked { result } => {
            let texts =
                result.failed_tests.iter_mut().chain(&mut result.ran_nothing).chain([&mut result.output]);
            texts.for_each(|text| *text = secrets.redact(text));
        }
        _ => {}
    }
}

fn hide_in(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => *text = secrets.redact(text),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_in(item, secrets)),
        Value::Object(fields) => fields.values_mut().for_each(|field| hide_in(field, secrets)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_hidden_at_any_depth_of_a_result() {
        let mut secrets = Secrets::default();
        let key = "sk-0123456789abcdef0123";
        secrets.consider("SOME_API_KEY", key);
        let output = Some(json!({"issues": [{"description": format!("Use {key} there.")}]}));
        let mut event = Event::Ended { ending: Ending::Finished { last_words: key.into(), output } };
        hide(&mut event, &secrets);
        let shown = format!("{event:?}");
        assert!(!shown.contains(key) && shown.contains("there."), "{shown}");
    }
}
