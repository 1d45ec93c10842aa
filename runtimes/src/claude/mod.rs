//! Claude Code, driven over bidirectional stream-json.
//!
//! `machine` decides everything, with no I/O and no clock. `process` runs the CLI and does as it says.

mod commands;
mod failure;
mod frames;
mod guard;
mod launch;
mod ledger;
mod machine;
mod outgoing;
mod probe;
mod process;
mod prompts;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use async_trait::async_trait;
use coli_protocol::ConversationId;

pub use self::probe::{Probe, ProbeError};
use crate::{Brief, Capabilities, Ending, Link, PermissionMode, Runtime};

/// The variables that choose Claude Code's account or endpoint.
pub const AGENT_KEY_VARIABLES: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_PROFILE",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_USE_BEDROCK",
    "ANTHROPIC_BEDROCK_BASE_URL",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "ANTHROPIC_VERTEX_BASE_URL",
    "ANTHROPIC_VERTEX_PROJECT_ID",
    "CLAUDE_CODE_USE_FOUNDRY",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
    "ANTHROPIC_FOUNDRY_BASE_URL",
    "ANTHROPIC_FOUNDRY_RESOURCE",
];

const MODEL_ALIASES: [&str; 5] = ["opus", "sonnet", "haiku", "fable", "default"];

/// The Claude Code runtime.
#[derive(Debug, Clone, Copy, Default)]
pub struct Claude;

#[async_trait]
impl Runtime for Claude {
    fn name(&self) -> &str {
        "claude"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            questions: true,
            messaging: true,
            resume: true,
            attach: true,
            read_only: true,
            structured_output: true,
            deny_rules: true,
            cost: true,
        }
    }

    fn claims(&self, model: &str) -> bool {
        model.starts_with("claude-") || MODEL_ALIASES.contains(&model.strip_suffix("[1m]").unwrap_or(model))
    }

    fn default_command(&self) -> Option<&str> {
        Some(launch::DEFAULT_COMMAND)
    }

    fn attach_args(&self, conversation: &ConversationId, mode: PermissionMode) -> Option<Vec<String>> {
        let args = ["--resume", conversation.as_str(), "--permission-mode", launch::mode_name(mode)];
        Some(args.map(String::from).into())
    }

    fn transcript_dir(&self, environment: &BTreeMap<OsString, OsString>) -> Option<PathBuf> {
        let dir =
            |name: &str| environment.get(OsStr::new(name)).filter(|it| !it.is_empty()).map(PathBuf::from);
        Some(dir("CLAUDE_CONFIG_DIR").or_else(|| Some(dir("HOME")?.join(".claude")))?.join("projects"))
    }

    async fn run(&self, brief: Brief, link: Link) -> Ending {
        process::run(brief, link).await
    }
}
