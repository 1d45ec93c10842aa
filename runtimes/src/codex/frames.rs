//! What `codex app-server` sends, as far as coli reads it. All else in it is ignored.

use std::collections::BTreeMap;

use macro_rules_attribute::apply;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::cli::asking::OwnQuestion;
use crate::cli::rpc::frame;

/// The result of `initialize`.
#[apply(frame)]
pub struct Initialized {
    user_agent: Option<String>,
}

impl Initialized {
    /// The user agent starts with `CLIENT/VERSION`, where the version is Codex's own.
    pub fn version(&self) -> Option<&str> {
        self.user_agent.as_ref()?.split_once('/')?.1.split(' ').next()
    }
}

/// The result of `config/read`.
#[derive(Deserialize)]
pub struct Configured {
    pub config: UserConfig,
}

#[derive(Deserialize)]
pub struct UserConfig {
    pub sandbox_workspace_write: Option<WorkspaceWrite>,
    pub mcp_servers: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
pub struct WorkspaceWrite {
    #[serde(default)]
    pub writable_roots: Vec<String>,
}

/// The result of `thread/start` and of `thread/resume`.
#[derive(Deserialize)]
pub struct Opened {
    pub thread: Thread,
    pub model: String,
}

#[derive(Deserialize)]
pub struct Thread {
    pub id: String,
}

/// The result of `account/read`.
#[apply(frame)]
pub struct AccountState {
    pub account: Option<Account>,
    pub requires_openai_auth: bool,
}

#[apply(frame)]
pub struct Account {
    pub r#type: String,
    pub plan_type: Option<String>,
}

/// `turn/started` and `turn/completed`.
#[apply(frame)]
pub struct TurnChanged {
    pub thread_id: String,
    pub turn: TurnRecord,
}

#[derive(Deserialize)]
pub struct TurnRecord {
    pub id: String,
    pub status: String,
    pub error: Option<TurnError>,
}

#[apply(frame)]
pub struct TurnError {
    pub message: String,
    pub codex_error_info: Option<ErrorInfo>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum ErrorInfo {
    Kind(String),
    /// Its one key is the kind.
    Detailed(BTreeMap<String, ErrorDetail>),
    Other(IgnoredAny),
}

#[apply(frame)]
pub struct ErrorDetail {
    pub http_status_code: Option<u16>,
}

/// `error`.
#[apply(frame)]
pub struct CallFailed {
    pub error: TurnError,
    pub will_retry: bool,
}

/// `item/started` and `item/completed`.
#[apply(frame)]
pub struct ItemChanged {
    pub thread_id: String,
    pub item: Item,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Item {
    UserMessage {
        /// It may be null, but not absent: a message that is never echoed would be sent for ever.
        #[serde(deserialize_with = "Option::deserialize")]
        client_id: Option<String>,
    },
    AgentMessage {
        text: String,
    },
    Reasoning,
    CommandExecution {
        id: String,
        command: String,
    },
    FileChange {
        changes: Vec<Edit>,
    },
    McpToolCall {
        server: String,
        tool: String,
        arguments: Value,
    },
    WebSearch {
        query: String,
    },
    ContextCompaction,
    #[serde(other)]
    Other,
}

#[derive(Hash, Deserialize)]
pub struct Edit {
    pub path: String,
    diff: String,
}

/// `thread/tokenUsage/updated`.
#[apply(frame)]
pub struct UsageUpdated {
    pub thread_id: String,
    pub turn_id: String,
    pub token_usage: TokenUsage,
}

#[apply(frame)]
pub struct TokenUsage {
    pub total: Totals,
    pub last: Totals,
    pub model_context_window: Option<u64>,
}

/// The input includes what was read from the cache and written to it.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub total_tokens: u64,
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    #[serde(default)]
    pub cache_write_input_tokens: u64,
    pub output_tokens: u64,
}

/// `account/rateLimits/updated`.
#[apply(frame)]
pub struct QuotaUpdated {
    pub rate_limits: Quota,
}

#[apply(frame)]
pub struct Quota {
    pub limit_id: Option<String>,
    pub primary: Option<QuotaWindow>,
    pub secondary: Option<QuotaWindow>,
}

#[apply(frame)]
pub struct QuotaWindow {
    pub used_percent: f64,
    pub window_duration_mins: Option<u64>,
    /// In seconds since the epoch.
    pub resets_at: Option<u64>,
}

/// `serverRequest/resolved`.
#[apply(frame)]
pub struct Resolved {
    pub request_id: Value,
}

/// `item/commandExecution/requestApproval`, which names a command, a host or both.
#[apply(frame)]
pub struct CommandApproval {
    pub command: Option<String>,
    pub network_approval_context: Option<Destination>,
    pub reason: Option<String>,
}

#[derive(Deserialize)]
pub struct Destination {
    pub host: String,
}

/// `item/fileChange/requestApproval`.
#[derive(Deserialize)]
pub struct EditApproval {
    pub reason: Option<String>,
}

/// `item/permissions/requestApproval`.
#[derive(Deserialize)]
pub struct PermissionsApproval {
    pub permissions: Map<String, Value>,
    pub reason: Option<String>,
}

/// `item/tool/call`.
#[derive(Deserialize)]
pub struct ToolCall {
    pub tool: String,
    pub arguments: Value,
}

/// `item/tool/requestUserInput`.
#[derive(Deserialize)]
pub struct UserInput {
    pub questions: Vec<UserQuestion>,
}

#[derive(Deserialize)]
pub struct UserQuestion {
    pub id: String,
    #[serde(flatten)]
    pub asked: OwnQuestion,
}

/// `mcpServer/elicitation/request`.
#[derive(Deserialize)]
pub struct Elicitation {
    pub message: String,
}
