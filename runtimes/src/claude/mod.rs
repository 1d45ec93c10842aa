//! Claude Code, driven over bidirectional stream-json.

pub(crate) mod failure;
mod frames;
mod guard;
pub(crate) mod launch;
pub(crate) mod ledger;
mod machine;
mod meter;
mod outgoing;
mod probe;
pub(crate) mod project;
mod project_entry;
mod prompts;
#[cfg(test)]
mod tests;
pub(crate) mod transcript;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use async_trait::async_trait;
use coli_os::Minimum;
use coli_protocol::ConversationId;
use uuid::Uuid;

use self::machine::Session;
use crate::cli::Versions;
use crate::cli::process::{self, Launch};
use crate::runtime::config_dir;
use crate::{
    Brief, Capabilities, Ending, Link, PermissionMode, Probe, ProbeError, Program, Runtime, replica,
};

const NAME: &str = "Claude Code";
/// `docs/runtimes.md` says what fails before the minimum.
pub(crate) const VERSIONS: Versions = Versions {
    minimum: Minimum { name: NAME, version: "2.1.353" },
    in_banner: |line| line.strip_suffix(" (Claude Code)"),
};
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
            live_review: true,
            structured_output: true,
            deny_rules: true,
            cost: true,
            steering: true,
            context: true,
            compact: true,
            quota: true,
            tools: true,
            window: false,
        }
    }

    fn claims(&self, model: &str) -> bool {
        model.starts_with("claude-") || MODEL_ALIASES.contains(&model.strip_suffix("[1m]").unwrap_or(model))
    }

    fn default_command(&self) -> Option<&str> {
        Some(launch::DEFAULT_COMMAND)
    }

    fn attach_args(&self, conversation: &ConversationId, mode: PermissionMode) -> Option<Vec<String>> {
        let args = ["--resume", conversation.as_str(), "--permission-mode", &mode.to_string()];
        Some(args.map(String::from).into())
    }

    fn transcript_dir(&self, environment: &BTreeMap<OsString, OsString>) -> Option<PathBuf> {
        Some(config_dir(environment, "CLAUDE_CONFIG_DIR", ".claude")?.join("projects"))
    }

    async fn probe(
        &self,
        program: &Program,
        environment: Vec<(OsString, OsString)>,
    ) -> Result<Probe, ProbeError> {
        probe::probe(program, environment).await
    }

    async fn run(&self, brief: Brief, mut link: Link) -> Ending {
        let memory = replica::lend_settings(&link, project::lend).await.flatten();
        let mut command = link.command(brief.program.command_or(launch::DEFAULT_COMMAND));
        command.args(launch::arguments(&brief, memory.as_deref())).envs(launch::variables(&brief));
        let launch =
            Launch { name: NAME, command, tools: None, program: &brief.program, versions: Some(&VERSIONS) };
        process::run(launch, Session::start(&brief, Uuid::new_v4()), &mut link).await
    }
}
