//! What the scripted model answers. Tools go by Claude Code's names, which each API translates.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::Gate;

/// What Claude Code's names for coli's tools start with.
pub(crate) const COLI_TOOLS: &str = "mcp__coli__";

/// Tokens that the server bills.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

impl Usage {
    /// What each reply that is not an error costs, unless it says otherwise.
    pub const PER_REPLY: Self = Self { input: 100, output: 10 };
}

/// The model's answer to one request.
#[derive(Debug, Clone)]
pub struct Reply {
    pub(crate) text: Option<String>,
    pub(crate) calls: Vec<(String, Value)>,
    pub(crate) error: Option<ApiError>,
    pub(crate) usage: Usage,
    pub(crate) quota: Option<Quota>,
    pub(crate) gate: Option<Gate>,
}

#[derive(Debug, Clone)]
pub(crate) struct ApiError {
    pub status: StatusCode,
    pub kind: String,
    pub message: String,
    pub retry: bool,
    pub is_allowance: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Quota {
    pub used_percent: u8,
    pub resets_at: u64,
}

impl Reply {
    const EMPTY: Self =
        Self { text: None, calls: Vec::new(), error: None, usage: Usage::PER_REPLY, quota: None, gate: None };

    /// Words alone, which end the turn.
    pub fn text(text: impl Into<String>) -> Self {
        Self::EMPTY.saying(text)
    }

    /// A call of any tool.
    pub fn tool(name: &str, input: Value) -> Self {
        Self::EMPTY.and_tool(name, input)
    }

    /// A call of one of the tools that the engine carries out.
    pub fn coli(tool: &str, input: Value) -> Self {
        Self::tool(&format!("{COLI_TOOLS}{tool}"), input)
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
        let error = ApiError {
            status,
            kind: kind.to_owned(),
            message: message.to_owned(),
            retry: true,
            is_allowance: false,
        };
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
        let reply =
            Self::error(429, "rate_limit_error", "You've hit your monthly spend limit.").without_retry();
        Self { error: reply.error.map(|error| ApiError { is_allowance: true, ..error }), ..reply }
    }

    /// Bills this many tokens of input, which the CLI also takes as the fill of its context.
    #[must_use]
    pub fn having_read(self, input: u64) -> Self {
        Self { usage: Usage { input, ..self.usage }, ..self }
    }

    /// Tells Codex about its five-hour window. `resets_at` is in seconds since the epoch.
    #[must_use]
    pub fn with_quota(self, used_percent: u8, resets_at: u64) -> Self {
        Self { quota: Some(Quota { used_percent, resets_at }), ..self }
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
}
