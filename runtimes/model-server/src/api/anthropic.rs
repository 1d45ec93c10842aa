//! The Messages API, which Claude Code calls.

use axum::Json;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{event_stream, fresh_id, items, joined, text_of};
use crate::reply::ApiError;
use crate::{Agent, Reply, Request, ToolResult};

pub fn read(headers: &HeaderMap, body: &Value) -> Request {
    let messages = items(&body["messages"]);
    let is_reply = |message: &Value| message["role"] == "assistant";
    let latest = messages.rsplit(is_reply).next().unwrap_or_default();
    let mut new_blocks = latest.iter().flat_map(|message| items(&message["content"]));
    let session_id = headers.get("x-claude-code-session-id").map(|id| id.as_bytes());
    Request {
        agent: Agent::Claude,
        wants_result: items(&body["tools"]).iter().any(|tool| tool["name"] == "StructuredOutput"),
        session_id: String::from_utf8_lossy(session_id.unwrap_or_default()).into_owned(),
        subagent: headers.contains_key("x-claude-code-agent-id"),
        model: text_of(&body["model"]),
        tools: items(&body["tools"]).iter().map(|tool| text_of(&tool["name"])).collect(),
        system: text_of(&body["system"]),
        messages: messages.iter().map(text_of).collect(),
        latest: joined(latest),
        last_tool_result: new_blocks
            .rfind(|block| block["type"] == "tool_result")
            .map(|block| ToolResult { text: text_of(block), is_error: block["is_error"] == true }),
        assistant_turns: messages.iter().filter(|message| is_reply(message)).count(),
    }
}

pub fn render(reply: Reply, model: &str, stream: bool) -> Response {
    if let Some(ApiError { status, kind, message, retry, .. }) = reply.error {
        let body = Json(json!({"type": "error", "error": {"type": kind, "message": message}}));
        return (status, (!retry).then_some([("x-should-retry", "false")]), body).into_response();
    }
    let stop_reason = if reply.calls.is_empty() { "end_turn" } else { "tool_use" };
    let words = reply.text.map(|text| json!({"type": "text", "text": text}));
    let calls = reply.calls.into_iter().map(
        |(name, input)| json!({"type": "tool_use", "id": fresh_id("toolu"), "name": name, "input": input}),
    );
    let message = json!({
        "id": fresh_id("msg"), "type": "message", "role": "assistant", "model": model,
        "content": words.into_iter().chain(calls).collect::<Value>(),
        "stop_reason": stop_reason, "stop_sequence": null,
        "usage": {"input_tokens": reply.usage.input, "output_tokens": reply.usage.output},
    });
    if stream { event_stream(&events_of(message)) } else { Json(message).into_response() }
}

/// As from the real API, the opening message is empty and its output count is not final.
fn events_of(mut message: Value) -> Vec<Value> {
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
    events
}
