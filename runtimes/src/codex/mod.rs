//! Codex, driven over `app-server`.

pub(crate) mod failure;
mod frames;
mod ledger;
mod probe;
pub(crate) mod project;
mod project_entries;
pub(crate) mod sandbox;
mod schema;
mod session;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use async_trait::async_trait;
use coli_os::Minimum;
use coli_protocol::ConversationId;
use uuid::Uuid;

use self::session::Session;
use crate::cli::Versions;
use crate::cli::process::{self, Launch};
use crate::replica;
use crate::runtime::config_dir;
use crate::{Brief, Capabilities, Ending, Link, PermissionMode, Probe, ProbeError, Program, Runtime};

const NAME: &str = "Codex";
const DEFAULT_COMMAND: &str = "codex";
/// The oldest that passes the tests of token budgets and of stalls.
pub(crate) const VERSIONS: Versions = Versions {
    minimum: Minimum { name: NAME, version: "0.158.0" },
    in_banner: |line| line.strip_prefix("codex-cli "),
};

/// The Codex runtime.
#[derive(Debug, Clone, Copy, Default)]
pub struct Codex;

#[async_trait]
impl Runtime for Codex {
    fn name(&self) -> &str {
        "codex"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            questions: true,
            messaging: true,
            steering: true,
            resume: true,
            attach: true,
            read_only: true,
            structured_output: true,
            deny_rules: false,
            cost: false,
            live_review: false,
            context: true,
            compact: true,
            quota: true,
            tools: true,
            window: false,
        }
    }

    fn claims(&self, model: &str) -> bool {
        model.starts_with("gpt-") || model.starts_with("codex-")
    }

    fn default_command(&self) -> Option<&str> {
        Some(DEFAULT_COMMAND)
    }

    fn attach_args(&self, conversation: &ConversationId, mode: PermissionMode) -> Option<Vec<String>> {
        let args = ["resume", conversation.as_str()].into_iter().chain(sandbox::terminal_flags(mode));
        Some(args.map(String::from).collect())
    }

    fn transcript_dir(&self, environment: &BTreeMap<OsString, OsString>) -> Option<PathBuf> {
        Some(config_dir(environment, "CODEX_HOME", ".codex")?.join("sessions"))
    }

    async fn probe(
        &self,
        program: &Program,
        environment: Vec<(OsString, OsString)>,
    ) -> Result<Probe, ProbeError> {
        probe::probe(program, environment).await
    }

    async fn run(&self, brief: Brief, mut link: Link) -> Ending {
        replica::lend_settings(&link, project::lend).await;
        let git_dirs = match sandbox::git_dirs(&link, brief.access).await {
            Ok(dirs) => dirs,
            Err(error) => {
                return Ending::Failed { reason: format!("Cannot find the worktree's repository: {error}") };
            }
        };
        let mut command = link.command(brief.program.command_or(DEFAULT_COMMAND));
        command.args(&brief.program.args).arg("app-server");
        let launch =
            Launch { name: NAME, command, tools: None, program: &brief.program, versions: Some(&VERSIONS) };
        process::run(launch, Session::start(&brief, git_dirs, Uuid::new_v4()), &mut link).await
    }
}
