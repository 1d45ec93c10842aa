//! What an interface's own transcript says that its hooks do not.

use coli_protocol::Tokens;
use serde_json::Value;

use super::dialect::Dialect;
use crate::Ending;
use crate::cli::rpc::{items, text};

#[derive(Debug, Clone, PartialEq)]
pub enum Entry<'a> {
    /// The model was given this text, which opens `turn` if there is one.
    Consumed {
        text: &'a str,
        turn: Option<&'a str>,
    },
    Said(&'a str),
    /// A call that is refused gets this, and no hook.
    ToolEnded(&'a str),
    /// One reply's tokens. A later entry for the same reply replaces it.
    Usage {
        reply: String,
        model: Option<&'a str>,
        tokens: Tokens,
    },
    TurnFailed(Ending),
}

pub fn entries(dialect: Dialect, record: &Value) -> Vec<Entry<'_>> {
    match dialect {
        Dialect::Claude => claudes(record),
        Dialect::Codex => {
            Vec::from_iter(codexs(&record["payload"]).filter(|_| record["type"] == "event_msg"))
        }
    }
}

/// A resumed conversation's transcript also holds the earlier sessions.
pub fn is_before(record: &Value, start: jiff::Timestamp) -> bool {
    text(&record["timestamp"]).parse().is_ok_and(|at: jiff::Timestamp| at < start)
}

fn claudes(record: &Value) -> Vec<Entry<'_>> {
    let message = &record["message"];
    match text(&record["type"]) {
        "queue-operation" if record["reason"] == "absorbed_mid_turn" => {
            vec![Entry::Consumed { text: text(&record["content"]), turn: None }]
        }
        "user" => {
            let blocks = items(&message["content"]).iter().filter_map(|block| block["text"].as_str());
            let texts = message["content"].as_str().into_iter().chain(blocks);
            let results = items(&message["content"]).iter().filter_map(|block| block["tool_use_id"].as_str());
            texts
                .map(|text| Entry::Consumed { text, turn: record["promptId"].as_str() })
                .chain(results.map(Entry::ToolEnded))
                .collect()
        }
        // The interface writes its own errors as the words of this model.
        "assistant" if message["model"] != "<synthetic>" => {
            let count = |name: &str| message["usage"][name].as_u64().unwrap_or_default();
            let tokens = Tokens::builder()
                .input(count("input_tokens"))
                .output(count("output_tokens"))
                .cache_read(count("cache_read_input_tokens"))
                .cache_write(count("cache_creation_input_tokens"));
            let (reply, model) = (text(&message["id"]).to_owned(), message["model"].as_str());
            let words = items(&message["content"]).iter().filter_map(|block| block["text"].as_str());
            words.map(Entry::Said).chain([Entry::Usage { reply, model, tokens: tokens.build() }]).collect()
        }
        _ => Vec::new(),
    }
}

fn codexs(event: &Value) -> Option<Entry<'_>> {
    match text(&event["type"]) {
        "item_completed" if event["item"]["type"] == "AgentMessage" => {
            event["item"]["content"][0]["text"].as_str().map(Entry::Said)
        }
        "token_count" => {
            let count = |name: &str| event["info"]["last_token_usage"][name].as_u64().unwrap_or_default();
            let tokens = Tokens::builder()
                .input(count("input_tokens").saturating_sub(count("cached_input_tokens")))
                .cache_read(count("cached_input_tokens"))
                .output(count("output_tokens"));
            // The same reply is reported again whenever the quota changes.
            let reply = event["info"]["total_token_usage"]["total_tokens"].as_u64()?.to_string();
            Some(Entry::Usage { reply, model: None, tokens: tokens.build() })
        }
        "task_complete" => {
            Some(Entry::TurnFailed(Dialect::Codex.failure("", event["error"]["message"].as_str()?)))
        }
        _ => None,
    }
}
