//! What an agent is given when a session starts.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use bon::Builder;
use coli_protocol::{ConversationId, Owner, SessionKind};
use serde::{Deserialize, Serialize};

/// One session's orders.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Builder)]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Brief {
    pub owner: Owner,
    /// The title, which the prompt also holds.
    #[builder(default)]
    pub title: String,
    pub kind: SessionKind,
    /// The task's worktree.
    #[builder(into)]
    pub cwd: PathBuf,
    /// Other repositories that a read-only session may look at.
    #[builder(default)]
    pub other_dirs: Vec<PathBuf>,
    pub prompt: String,
    /// The conversation to carry on; otherwise a new one starts.
    pub resume: Option<ConversationId>,
    pub model: Option<String>,
    /// The model to turn to while the first is overloaded.
    pub fallback_model: Option<String>,
    pub access: Access,
    /// Rules in the runtime's own syntax, from `denyTools`.
    #[builder(default)]
    pub deny_tools: Vec<String>,
    /// The JSON Schema of the result that the session should end with.
    pub output_schema: Option<serde_json::Value>,
    #[builder(default)]
    pub program: Program,
}

/// What a session may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Access {
    /// It reads, and can neither write nor run commands, whatever it is told.
    ReadOnly,
    Write(PermissionMode),
}

/// How much an agent does without asking. The names are Claude Code's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum PermissionMode {
    #[default]
    Auto,
    AcceptEdits,
    Default,
    Plan,
    BypassPermissions,
}

/// How to start the agent's program.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, Builder)]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Program {
    /// Replaces the runtime's default command.
    pub command: Option<String>,
    /// Go before the runtime's own arguments.
    #[builder(default)]
    pub args: Vec<String>,
    /// May hold secrets, so it is never stored or logged.
    #[builder(default)]
    pub env: BTreeMap<String, String>,
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("command", &self.command)
            .field("args", &self.args)
            .field("env", &self.env.keys())
            .finish()
    }
}
