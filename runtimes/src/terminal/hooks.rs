//! What an interface's hooks say.

use serde::Deserialize;
use serde_json::Value;

use super::collar::Hooks;

/// What one of an interface's hook events means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    Started,
    Submitted,
    ToolStarted,
    ToolEnded,
    TurnEnded,
    TurnFailed,
    Interrupted,
    Compacted,
}

/// One call of the hook command.
pub struct Hook<'a> {
    /// Absent for the status line, which is no event.
    pub happening: Option<Happening>,
    pub turn: Option<&'a str>,
    pub is_subagents: bool,
}

impl<'a> Hook<'a> {
    pub fn read(payload: &'a Value, hooks: &Hooks) -> Self {
        Self {
            happening: payload["hook_event_name"].as_str().and_then(|name| hooks.events.get(name)).copied(),
            turn: payload[&hooks.turn].as_str(),
            is_subagents: payload["agent_id"].is_string(),
        }
    }
}
