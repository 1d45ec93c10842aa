//! The Gemini API, which Gemini CLI calls.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{event_stream, items, joined, text_of};
use crate::reply::{ApiError, COLI_TOOLS};
use crate::{Agent, Reply, Request, ToolResult};

const SUBMIT_RESULT: &str = "mcp_coli_submit_result";

pub fn read(model: &str, body: &Value) -> Request {
    let contents = items(&body["contents"]);
    let is_reply = |content: &Value| content["role"] == "model";
    let latest = contents.rsplit(is_reply).next().unwrap_or_default();
    let parts = latest.iter().flat_map(|content| items(&content["parts"]));
    let mut results = parts.filter_map(|part| part.get("functionResponse"));
    let tools: Vec<_> =
        items(&body["tools"][0]["functionDeclarations"]).iter().map(|tool| text_of(&tool["name"])).collect();
    Request {
        agent: Agent::Gemini,
        session_id: String::new(),
        subagent: false,
        model: model.to_owned(),
        wants_result: tools.iter().any(|tool| tool == SUBMIT_RESULT),
        tools,
        system: text_of(&body["systemInstruction"]),
        messages: contents.iter().map(text_of).collect(),
        latest: joined(latest),
        last_tool_result: results.next_back().map(|result| ToolResult {
            text: text_of(result),
            is_error: result["response"].get("error").is_some(),
        }),
        assistant_turns: contents.iter().filter(|content| is_reply(content)).count(),
    }
}

/// A structured result ends the others' turns by itself. Here it is a call like any other.
pub fn follows_result(body: &Value) -> bool {
    let response = items(&body["contents"]).last().map(|content| &content["parts"][0]["functionResponse"]);
    response.is_some_and(|it| it["name"] == SUBMIT_RESULT && it["response"].get("error").is_none())
}

pub fn render(reply: Reply) -> Response {
    if let Some(ApiError { status, message, is_allowance, .. }) = reply.error {
        let violations = json!([{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]);
        let daily = is_allowance.then(
            || json!({"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": violations}),
        );
        let error = json!({"code": status.as_u16(), "message": message, "details": Vec::from_iter(daily)});
        return (status, Json(json!({"error": error}))).into_response();
    }
    let parts: Value = reply
        .text
        .map(|text| json!({"text": text}))
        .into_iter()
        .chain(reply.calls.into_iter().map(call))
        .collect();
    let usage = reply.usage;
    event_stream(&[json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": usage.input, "candidatesTokenCount": usage.output, "totalTokenCount": usage.input + usage.output,
        },
    })])
}

fn call((name, input): (String, Value)) -> Value {
    let name = match name.as_str() {
        "Bash" => "run_shell_command",
        "Write" => "write_file",
        "AskUserQuestion" => "mcp_coli_ask_operator",
        "StructuredOutput" => SUBMIT_RESULT,
        name => &name.replace(COLI_TOOLS, "mcp_coli_"),
    };
    json!({"functionCall": {"name": name, "args": input}})
}
