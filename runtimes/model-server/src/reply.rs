//! What the scripted model answers, and how that looks on the wire.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::Gate;

/// Tokens that the server bills.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

impl Usage {
    /// What each reply that is not an error costs.
    pub const PER_REPLY: Self = Self { input: 100, output: 10 };
}

/// The model's answer to one request.
#[derive(Debug, Clone)]
pub struct Reply {
    text: Option<String>,
    calls: Vec<(String, Value)>,
    error: Option<ApiError>,
    pub(crate) gate: Option<Gate>,
}

#[derive(Debug, Clone)]
struct ApiError {
    status: StatusCode,
    kind: String,
    message: String,
    retry: bool,
}

impl Reply {
    const EMPTY: Self = Self { text: None, calls: Vec::new(), error: None, gate: None };

    /// Words alone, which end the turn.
    pub fn text(text: impl Into<String>) -> Self {
        Self::EMPTY.saying(text)
    }

    /// A call of any tool.
    pub fn tool(name: &str, input: Value) -> Self {
        Self::EMPTY.and_tool(name, input)
    }

    pub fn bash(command: &str) -> Self {
        Self::tool("Bash", json!({"command": command}))
    }

    /// Writes a file. A relative path is in the agent's directory.
    pub fn write(path: &str, content: &str) -> Self {
        Self::tool("Write", json!({"file_path": path, "content": content}))
    }

    /// Asks the operator one question, with two to four options.
    pub fn ask(question: &str, options: &[&str]) -> Self {
        let options: Vec<Value> = options
            .iter()
            .map(|label| json!({"label": label, "description": format!("Go with {label}")}))
            .collect();
        let question =
            json!({"question": question, "header": "Choice", "multiSelect": false, "options": options});
        Self::tool("AskUserQuestion", json!({"questions": [question]}))
    }

    /// The session's structured result, which ends the turn.
    pub fn structured(output: Value) -> Self {
        Self::tool("StructuredOutput", output)
    }

    /// An API error, such as `error(400, "invalid_request_error", "...")`.
    pub fn error(status: u16, kind: &str, message: &str) -> Self {
        let status = StatusCode::from_u16(status).expect("a valid HTTP status");
        let error = ApiError { status, kind: kind.to_owned(), message: message.to_owned(), retry: true };
        Self { error: Some(error), ..Self::EMPTY }
    }

    /// A 529.
    pub fn overloaded() -> Self {
        Self::error(529, "overloaded_error", "Overloaded")
    }

    /// A 401.
    pub fn unauthorized() -> Self {
        Self::error(401, "authentication_error", "invalid x-api-key")
    }

    /// The 429 that says that a model's allowance is spent.
    pub fn out_of_allowance() -> Self {
        Self::error(429, "rate_limit_error", "You've hit your monthly spend limit.").without_retry()
    }

    /// Tells the CLI not to retry this error.
    #[must_use]
    pub fn without_retry(self) -> Self {
        Self { error: self.error.map(|error| ApiError { retry: false, ..error }), ..self }
    }

    /// Puts words before the tool calls.
    #[must_use]
    pub fn saying(self, text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..self }
    }

    /// Adds a call to the same reply.
    #[must_use]
    pub fn and_tool(mut self, name: &str, input: Value) -> Self {
        self.calls.push((name.to_owned(), input));
        self
    }

    /// Sends nothing until the gate is released. If the CLI hangs up first, nothing is billed.
    #[must_use]
    pub fn held_at(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    pub(crate) fn is_billed(&self) -> bool {
        self.error.is_none()
    }

    pub(crate) fn render(self, model: &str, stream: bool) -> Response {
        if let Some(ApiError { status, kind, message, retry }) = self.error {
            let body = Json(json!({"type": "error", "error": {"type": kind, "message": message}}));
            return (status, (!retry).then_some([("x-should-retry", "false")]), body).into_response();
        }
        let stop_reason = if self.calls.is_empty() { "end_turn" } else { "tool_use" };
        let words = self.text.map(|text| json!({"type": "text", "text": text}));
        let calls = self.calls.into_iter().map(
            |(name, input)| json!({"type": "tool_use", "id": fresh_id("toolu"), "name": name, "input": input}),
        );
        let message = json!({
            "id": fresh_id("msg"), "type": "message", "role": "assistant", "model": model,
            "content": words.into_iter().chain(calls).collect::<Value>(),
            "stop_reason": stop_reason, "stop_sequence": null,
            "usage": {"input_tokens": Usage::PER_REPLY.input, "output_tokens": Usage::PER_REPLY.output},
        });
        if stream {
            ([(header::CONTENT_TYPE, "text/event-stream")], event_stream(message)).into_response()
        } else {
            Json(message).into_response()
        }
    }
}

/// Unique across servers too, since a resumed conversation keeps its old ids.
fn fresh_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}

/// As from the real API, the opening message is empty and its output count is not final.
fn event_stream(mut message: Value) -> String {
    let blocks = std::mem::replace(&mut message["content"], json!([]));
    let stop_reason = message["stop_reason"].take();
    let output_tokens = std::mem::replace(&mut message["usage"]["output_tokens"], json!(1));
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, mut block) in blocks.as_array().into_iter().flatten().cloned().enumerate() {
        let delta = if block["type"] == "text" {
            json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
        } else {
            let input = std::mem::replace(&mut block["input"], json!({}));
            json!({"type": "input_json_delta", "partial_json": input.to_string()})
        };
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": block}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": output_tokens}}),
        json!({"type": "message_stop"}),
    ]);
    let name = |event: &Value| event["type"].as_str().unwrap_or_default().to_owned();
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", name(event))).collect()
}
