//! The lines that coli writes to the CLI.

use serde_json::{Value, json};

use crate::cli::tools::SERVER;

/// A session sends each of these requests once, so their names serve as their ids.
pub const INITIALIZE: &str = "initialize";
pub const INTERRUPT: &str = "interrupt";
/// The ids of these requests are their names and a number.
pub const COST: &str = "get_usage";
pub const CONTEXT: &str = "get_context_usage";

/// Asks to be consulted before every tool call. Without `onFailure`, a hook that fails lets it run.
pub fn initialize(has_tools: bool) -> Value {
    let hooks = json!({"PreToolUse": [{"hookCallbackIds": ["guard"], "onFailure": "block"}]});
    let mut setup = json!({"subtype": INITIALIZE, "hooks": hooks});
    if has_tools {
        setup["sdkMcpServers"] = json!([SERVER]);
    }
    request(INITIALIZE, setup)
}

/// Without `cancel_queued`, the messages that wait would run next.
pub fn interrupt() -> Value {
    request(INTERRUPT, json!({"subtype": INTERRUPT, "cancel_queued": true}))
}

/// `client_composed` keeps `/clear` from being a command, and `@path` from inlining a file.
pub fn message(uuid: &str, text: &str) -> Value {
    json!({"type": "user", "uuid": uuid, "client_composed": true, "message": {"role": "user", "content": text}})
}

pub fn compact(uuid: &str) -> Value {
    json!({"type": "user", "uuid": uuid, "message": {"role": "user", "content": "/compact"}})
}

pub fn cost(number: u64) -> Value {
    request(&format!("{COST}-{number}"), json!({"subtype": COST}))
}

/// Any more detail would take dozens of API calls.
pub fn context(number: u64) -> Value {
    request(&format!("{CONTEXT}-{number}"), json!({"subtype": CONTEXT, "detail": "summary"}))
}

pub fn allow(request_id: &str, input: Value) -> Value {
    success(request_id, json!({"behavior": "allow", "updatedInput": input}))
}

pub fn deny(request_id: &str, reason: &str) -> Value {
    success(request_id, json!({"behavior": "deny", "message": reason}))
}

/// With no objection, the call goes on to the CLI's own permission checks.
pub fn hook_verdict(request_id: &str, objection: Option<&str>) -> Value {
    let denial = |reason| {
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason,
        }})
    };
    success(request_id, objection.map_or_else(|| json!({}), denial))
}

pub fn mcp_response(request_id: &str, frame: Value) -> Value {
    success(request_id, json!({"mcp_response": frame}))
}

pub fn unsupported(request_id: &str) -> Value {
    response(
        json!({"subtype": "error", "request_id": request_id, "error": "coli cannot handle this request"}),
    )
}

fn request(id: &str, request: Value) -> Value {
    json!({"type": "control_request", "request_id": id, "request": request})
}

fn success(request_id: &str, body: Value) -> Value {
    response(json!({"subtype": "success", "request_id": request_id, "response": body}))
}

fn response(response: Value) -> Value {
    json!({"type": "control_response", "response": response})
}
