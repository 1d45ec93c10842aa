//! What an ACP agent sends, as far as coli reads it. All else in it is ignored.

use std::path::PathBuf;

use macro_rules_attribute::apply;
use serde::Deserialize;
use serde_json::Value;

use crate::cli::rpc::frame;

/// The result of `initialize`.
#[apply(frame)]
pub struct Initialized {
    pub protocol_version: u64,
    pub agent_info: Option<AgentInfo>,
    pub agent_capabilities: Option<AgentCapabilities>,
}

#[derive(Deserialize)]
pub struct AgentInfo {
    pub name: Option<String>,
    pub version: Option<String>,
}

#[apply(frame)]
pub struct AgentCapabilities {
    #[serde(default)]
    pub load_session: bool,
}

/// The result of `session/new` and of `session/load`. Only the first has an id.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Opened {
    pub session_id: Option<String>,
    pub modes: Option<Modes>,
    pub models: Option<Models>,
}

#[apply(frame)]
pub struct Modes {
    pub available_modes: Vec<Mode>,
    pub current_mode_id: String,
}

#[derive(Deserialize)]
pub struct Mode {
    pub id: String,
}

#[apply(frame)]
pub struct Models {
    pub current_model_id: Option<String>,
}

/// The result of `session/prompt`.
#[apply(frame)]
pub struct Stopped {
    pub stop_reason: String,
}

/// The part of that result which the protocol does not fix yet.
#[derive(Default, Deserialize)]
pub struct Spent {
    pub usage: Option<Usage>,
    /// Each agent has its own form for this.
    #[serde(default, rename = "_meta")]
    pub meta: Value,
}

#[apply(frame)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: Option<u64>,
    pub thought_tokens: Option<u64>,
    pub cached_read_tokens: Option<u64>,
    pub cached_write_tokens: Option<u64>,
}

/// `session/update`.
#[derive(Deserialize)]
pub struct Updated {
    pub update: Update,
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum Update {
    AgentMessageChunk {
        content: Block,
    },
    AgentThoughtChunk,
    Plan,
    ToolCall(ToolCall),
    #[serde(rename = "tool_call_update")]
    ToolCallChanged(ToolCall),
    #[serde(rename = "usage_update")]
    Context {
        used: u64,
        size: u64,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    #[serde(other)]
    Other,
}

/// A call, or those of its fields that have changed.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub tool_call_id: String,
    pub title: Option<String>,
    pub kind: Option<String>,
    pub status: Option<String>,
    pub content: Option<Vec<ToolContent>>,
    pub locations: Option<Vec<Location>>,
    pub raw_input: Option<Value>,
    #[serde(rename = "_meta")]
    pub meta: Option<Value>,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToolContent {
    Content {
        content: Block,
    },
    Diff(Diff),
    #[serde(other)]
    Other,
}

#[derive(Clone, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub path: PathBuf,
    old_text: Option<String>,
    new_text: Option<String>,
}

#[derive(Clone, Hash, Deserialize)]
pub struct Location {
    pub path: String,
    line: Option<u64>,
}

impl ToolCall {
    /// Takes from `earlier` what this update leaves out.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            tool_call_id: self.tool_call_id,
            title: self.title.or(earlier.title),
            kind: self.kind.or(earlier.kind),
            status: self.status.or(earlier.status),
            content: self.content.or(earlier.content),
            locations: self.locations.or(earlier.locations),
            raw_input: self.raw_input.or(earlier.raw_input),
            meta: self.meta.or(earlier.meta),
        }
    }

    pub fn kind(&self) -> &str {
        self.kind.as_deref().unwrap_or("other")
    }

    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.tool_call_id)
    }

    /// Gemini gives the command only as the title.
    pub fn command(&self) -> Option<String> {
        match self.raw_input.as_ref().map(|input| &input["command"]) {
            Some(Value::String(command)) => Some(command.clone()),
            Some(Value::Array(words)) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
            _ => self.title.clone(),
        }
    }

    pub fn locations(&self) -> impl Iterator<Item = &str> {
        self.locations.iter().flatten().map(|location| location.path.as_str())
    }

    pub fn diffs(&self) -> impl Iterator<Item = &Diff> {
        self.content.iter().flatten().filter_map(|content| match content {
            ToolContent::Diff(diff) => Some(diff),
            _ => None,
        })
    }
}

/// `session/request_permission`.
#[apply(frame)]
pub struct PermissionRequest {
    pub tool_call: ToolCall,
    pub options: Vec<PermissionOption>,
}

#[apply(frame)]
pub struct PermissionOption {
    pub option_id: String,
    pub kind: String,
}
