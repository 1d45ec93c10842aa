//! What an agent is given when a session starts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bon::Builder;
use coli_protocol::{ConversationId, Owner, SessionKind};
use serde::{Deserialize, Serialize};

/// One session's orders.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Builder)]
#[builder(on(String, into), on(Vec<_>, default))]
#[non_exhaustive]
pub struct Brief {
    /// The entity that it runs for.
    pub owner: Owner,
    /// The title, which the prompt also holds.
    #[builder(default)]
    pub title: String,
    /// What the session is for.
    pub kind: SessionKind,
    /// The task's worktree.
    #[builder(into)]
    pub cwd: PathBuf,
    /// Other repositories that a read-only session may look at.
    pub other_dirs: Vec<PathBuf>,
    /// Empty for [`SessionKind::Compact`], which only compacts the conversation that it resumes.
    pub prompt: String,
    /// The conversation to carry on; otherwise a new one starts.
    pub resume: Option<ConversationId>,
    /// Absent for the runtime's default.
    pub model: Option<String>,
    /// The model to turn to while the first is overloaded.
    pub fallback_model: Option<String>,
    /// What it may read and change.
    pub access: Access,
    /// Rules in the runtime's own syntax, from `denyTools`.
    pub deny_tools: Vec<String>,
    /// The kinds of call that the operator has allowed for the whole task.
    #[serde(default)]
    pub allowed_kinds: Vec<String>,
    /// The JSON Schema of the result that the session should end with.
    pub output_schema: Option<serde_json::Value>,
    /// For a runtime that has [`tools`](crate::Capabilities::tools). They need no permission.
    #[serde(default)]
    pub tools: Vec<Tool>,
    /// How its agent's program is started.
    #[builder(default)]
    pub program: Program,
}

/// A tool that the engine carries out. A call is an [`Event::ToolCalled`](crate::Event::ToolCalled).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Builder)]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Tool {
    /// What the agent calls it by.
    pub name: String,
    /// Tells the model what it does.
    pub description: String,
    /// The JSON Schema of a call's input.
    pub input_schema: serde_json::Value,
}

/// What a session may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Access {
    /// It reads, and can change nothing, whatever it is told.
    ReadOnly,
    /// It reads a checkout that is not to be trusted, and can change nothing but the
    /// [review's document](coli_protocol::REVIEW_FILE).
    Review,
    /// It has its prompt, and no tool to learn or change anything with.
    NoTools,
    /// It may change the worktree and run commands, asking as this mode says.
    Write(PermissionMode),
}

impl Access {
    /// Whether it may neither change the code nor run what the agent's settings name.
    pub fn is_confined(self) -> bool {
        !matches!(self, Self::Write(_))
    }
}

/// How much an agent does without asking. The names are Claude Code's.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, strum::Display,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
#[non_exhaustive]
pub enum PermissionMode {
    /// Edits run, and the agent's own safety check judges commands.
    #[default]
    Auto,
    /// Edits run, and a command asks unless it is harmless.
    AcceptEdits,
    /// Edits ask, and so does a command unless it is harmless.
    Default,
    /// The agent's mode for planning, in which it asks as in `Default`.
    Plan,
    /// Edits and commands run without asking.
    BypassPermissions,
}

/// How to start the agent's program.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, Builder, derive_more::Debug)]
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
    #[debug("{:?}", env.keys())]
    pub env: BTreeMap<String, String>,
    /// For an agent in a window, the text of the collar that describes its interface.
    #[debug(skip)]
    pub collar: Option<String>,
}

impl Program {
    pub(crate) fn command_or<'a>(&'a self, default: &'a str) -> &'a str {
        self.command.as_deref().unwrap_or(default)
    }
}
