//! The Responses API, which Codex calls.

use axum::Json;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{event_stream, fresh_id, items, joined, text_of};
use crate::reply::{ApiError, COLI_TOOLS, Quota};
use crate::{Agent, Reply, Request, ToolResult};

pub fn read(headers: &HeaderMap, body: &Value) -> Request {
    let input = items(&body["input"]);
    let is_reply = |item: &Value| item["role"] == "assistant" || text_of(&item["type"]).ends_with("_call");
    let latest = input.rsplit(is_reply).next().unwrap_or_default();
    let is_result = |item: &&Value| text_of(&item["type"]).ends_with("_call_output");
    Request {
        agent: Agent::Codex,
        session_id: String::from_utf8_lossy(headers.get("thread-id").map_or(b"", |id| id.as_bytes()))
            .into_owned(),
        subagent: false,
        model: text_of(&body["model"]),
        tools: items(&body["tools"]).iter().map(|tool| text_of(&tool["name"])).collect(),
        wants_result: body["text"]["format"]["strict"] == true,
        system: text_of(&body["instructions"]),
        messages: input.iter().map(text_of).collect(),
        latest: joined(latest),
        last_tool_result: latest
            .iter()
            .rfind(is_result)
            .map(|item| ToolResult { text: text_of(item), is_error: false }),
        assistant_turns: input
            .chunk_by(|a, b| is_reply(a) == is_reply(b))
            .filter(|run| is_reply(&run[0]))
            .count(),
    }
}

pub fn render(reply: Reply) -> Response {
    let quota = reply.quota.map(|Quota { used_percent, resets_at }| {
        [
            ("x-codex-primary-used-percent", used_percent.to_string()),
            ("x-codex-primary-window-minutes", "300".to_owned()),
            ("x-codex-primary-reset-at", resets_at.to_string()),
        ]
    });
    if let Some(ApiError { status, kind, message, is_allowance, .. }) = reply.error {
        let kind = if is_allowance { "usage_limit_reached" } else { &kind };
        return (status, quota, Json(json!({"error": {"type": kind, "message": message}}))).into_response();
    }
    let output = reply.text.map(message).into_iter().chain(reply.calls.into_iter().map(call));
    let (id, usage) = (fresh_id("resp"), reply.usage);
    let usage = json!({"input_tokens": usage.input, "output_tokens": usage.output, "total_tokens": usage.input + usage.output});
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    events.extend(output.map(|item| json!({"type": "response.output_item.done", "item": item})));
    events.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    (quota, event_stream(&events)).into_response()
}

fn message(text: String) -> Value {
    json!({"type": "message", "id": fresh_id("msg"), "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

fn call((name, input): (String, Value)) -> Value {
    let function = |name: &str, input: &Value| json!({"type": "function_call", "call_id": fresh_id("call"), "name": name, "arguments": input.to_string()});
    let of_coli = |tool: &str| {
        let mut call = function(tool, &input);
        call["namespace"] = json!("coli");
        call
    };
    match name.as_str() {
        "Bash" => function(
            "exec_command",
            &json!({"cmd": input["command"], "login": false, "yield_time_ms": 30_000}),
        ),
        "Write" => {
            let lines: String = text_of(&input["content"]).lines().map(|line| format!("+{line}\n")).collect();
            let patch = format!(
                "*** Begin Patch\n*** Add File: {}\n{lines}*** End Patch\n",
                text_of(&input["file_path"])
            );
            json!({"type": "custom_tool_call", "call_id": fresh_id("call"), "name": "apply_patch", "input": patch})
        }
        "AskUserQuestion" => of_coli("ask_operator"),
        name if let Some(tool) = name.strip_prefix(COLI_TOOLS) => of_coli(tool),
        "StructuredOutput" => message(input.to_string()),
        name => function(name, &input),
    }
}
