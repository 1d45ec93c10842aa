//! The lines that the CLI prints, as far as coli reads them. All else in them is ignored.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Frame {
    System(System),
    Assistant(Assistant),
    User(User),
    Result(TurnResult),
    CommandLifecycle {
        command_uuid: String,
        state: MessageStage,
    },
    ControlRequest {
        request_id: String,
        request: Request,
    },
    ControlResponse {
        response: Response,
    },
    ControlCancelRequest {
        request_id: String,
    },
    RateLimitEvent {
        rate_limit_info: RateLimit,
    },
    #[serde(other)]
    Other,
}

/// What can still be learnt from a line that is not a readable [`Frame`].
#[derive(Debug, Deserialize)]
pub struct Header {
    #[serde(rename = "type")]
    pub kind: String,
    pub request_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    /// Opens every turn.
    Init {
        session_id: String,
        cwd: Option<String>,
        #[serde(rename = "permissionMode")]
        permission_mode: Option<String>,
        claude_code_version: Option<String>,
    },
    ApiRetry {
        attempt: u32,
        max_retries: u32,
        error_status: Option<u16>,
        error: Option<String>,
    },
    ModelFallback(Fallback),
    PermissionDenied {
        tool_name: String,
        decision_reason_code: Option<String>,
        message: Option<String>,
    },
    Informational {
        content: String,
        level: Option<String>,
        tag: Option<String>,
    },
    BackgroundTasksChanged {
        tasks: Vec<IgnoredAny>,
    },
    CompactBoundary {
        #[serde(default)]
        compact_metadata: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Fallback {
    pub trigger: String,
    pub original_model: String,
    pub fallback_model: String,
    pub content: String,
}

/// One of a subscription's quota windows.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RateLimit {
    pub status: String,
    pub rate_limit_type: String,
    /// In seconds since the epoch.
    pub resets_at: Option<u64>,
    /// From 0 to 1.
    pub utilization: Option<f64>,
}

/// One content block of a model's message. The blocks of a message share its id and its usage.
#[derive(Debug, Deserialize)]
pub struct Assistant {
    pub message: Message,
    /// Set on a subagent's messages.
    pub parent_tool_use_id: Option<String>,
    /// The kind of API failure that this message stands in for.
    pub error: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: String,
    pub model: String,
    pub content: Vec<Block>,
    pub usage: MessageUsage,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    ToolUse {
        #[serde(default)]
        id: String,
        name: String,
        input: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Default, Deserialize)]
pub struct MessageUsage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
}

/// A tool's result, or something that the CLI told the model on its own account.
#[derive(Debug, Deserialize)]
pub struct User {
    pub message: Value,
    #[serde(default, rename = "isSynthetic")]
    pub synthetic: bool,
}

/// Ends a turn. Its subtype is `success` for an API failure too, so only `is_error` tells.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct TurnResult {
    pub subtype: String,
    pub is_error: bool,
    pub result: Option<String>,
    pub errors: Vec<String>,
    pub api_error_status: Option<u16>,
    pub structured_output: Option<Value>,
    /// The totals beside it run on across resumes, so they cannot be added up.
    pub model_usage_since_last_result: Option<BTreeMap<String, ModelShare>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelShare {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_input_tokens: u64,
    pub cache_creation_input_tokens: u64,
    #[serde(rename = "costUSD")]
    pub cost_usd: Option<f64>,
}

/// How far one of our messages has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageStage {
    Queued,
    Started,
    Completed,
    Cancelled,
    #[serde(other)]
    Other,
}

/// Something for which the CLI awaits our response.
#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum Request {
    CanUseTool {
        tool_name: String,
        input: Value,
    },
    /// A JSON-RPC frame for coli's MCP server.
    McpMessage {
        message: Value,
    },
    HookCallback {
        input: HookInput,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub struct HookInput {
    pub tool_name: String,
    pub tool_input: Value,
}

/// The CLI's response to a request of ours.
#[derive(Debug, Deserialize)]
pub struct Response {
    pub request_id: String,
    pub error: Option<String>,
    #[serde(default)]
    pub response: Value,
}
