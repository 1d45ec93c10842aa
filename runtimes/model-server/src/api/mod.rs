//! Each provider's API: how its requests are read, and how a reply looks in it.

pub mod anthropic;
pub mod google;
pub mod openai;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use uuid::Uuid;

/// Unique across servers too, since a resumed conversation keeps its old ids.
fn fresh_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}

fn event_stream(events: &[Value]) -> Response {
    let name =
        |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    let body: String = events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect();
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// The APIs nest text in several ways: bare, in a block, in a list, or as something's content.
fn text_of(value: &Value) -> String {
    const HOLDERS: [&str; 7] =
        ["text", "content", "output", "error", "parts", "functionResponse", "response"];
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => joined(parts),
        Value::Object(fields) => {
            HOLDERS.iter().find_map(|name| fields.get(*name)).map(text_of).unwrap_or_default()
        }
        _ => String::new(),
    }
}

fn joined(parts: &[Value]) -> String {
    parts.iter().map(text_of).collect::<Vec<_>>().join("\n")
}
