//! A model request, reduced to what scripts and assertions look at.

use axum::http::HeaderMap;
use serde_json::Value;

/// One call of the Messages API.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    /// The id of the CLI's conversation.
    pub session_id: String,
    /// Whether a subagent made it.
    pub subagent: bool,
    /// The full name, whichever alias the CLI was given.
    pub model: String,
    /// The names of the tools that it offers the model.
    pub tools: Vec<String>,
    pub system: String,
    /// The text of each message in order, whatever its role, tool results included.
    pub messages: Vec<String>,
    /// The text of the messages after the model's last reply: what is new in this request.
    pub latest: String,
    /// What the model's last tool call gave, if that is new in this request.
    pub last_tool_result: Option<ToolResult>,
    /// How many replies of the model the conversation holds.
    pub assistant_turns: usize,
}

/// What the CLI told the model about a tool call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

impl Request {
    /// Whether the model may call this tool.
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    /// Whether any message of the conversation holds this text.
    pub fn mentions(&self, text: &str) -> bool {
        self.messages.iter().any(|message| message.contains(text))
    }

    pub(crate) fn parse(headers: &HeaderMap, body: &Value) -> Self {
        let messages = items(&body["messages"]);
        let is_reply = |message: &Value| message["role"] == "assistant";
        let latest = messages.rsplit(is_reply).next().unwrap_or_default();
        let mut new_blocks = latest.iter().flat_map(|message| items(&message["content"]));
        let session_id = headers.get("x-claude-code-session-id").map(|id| id.as_bytes());
        Self {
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
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// The API nests text in several ways: bare, in a block, in a list, or as something's content.
fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => joined(parts),
        Value::Object(fields) => {
            fields.get("text").or(fields.get("content")).map(text_of).unwrap_or_default()
        }
        _ => String::new(),
    }
}

fn joined(parts: &[Value]) -> String {
    parts.iter().map(text_of).collect::<Vec<_>>().join("\n")
}
