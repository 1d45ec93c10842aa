//! A model request, reduced to what scripts and assertions look at.

/// The CLI that made a request, told by the API that it called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
}

/// One call of a model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub agent: Agent,
    /// The id of the CLI's conversation. Gemini gives none.
    pub session_id: String,
    /// Whether a subagent made it.
    pub subagent: bool,
    /// The full name, whichever alias the CLI was given.
    pub model: String,
    /// The names of the tools that it offers the model.
    pub tools: Vec<String>,
    /// Whether the session has a schema for its result.
    pub wants_result: bool,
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
    /// Codex does not say.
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
}
