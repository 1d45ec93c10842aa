//! Codex, driven over `app-server`, or over `exec --json` where that does not answer.

mod app_server;
mod exec;
pub(crate) mod failure;
mod ledger;
mod probe;
pub(crate) mod project;
mod project_entries;
pub(crate) mod sandbox;
mod schema;
mod transcript;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use async_trait::async_trait;
use coli_protocol::{ActivityKind, ConversationId, SessionKind};
use uuid::Uuid;

use self::app_server::{Outcome, Session};
use crate::cli::process::{self, Launch};
use crate::replica;
use crate::runtime::config_dir;
use crate::{
    Access, Brief, Capabilities, Ending, Event, Link, PermissionMode, Probe, ProbeError, Program, Runtime,
    Setup,
};

const NAME: &str = "Codex";
const DEFAULT_COMMAND: &str = "codex";

/// The Codex runtime.
#[derive(Debug, Clone, Copy, Default)]
pub struct Codex;

impl Codex {
    /// What is left of [`Runtime::capabilities`] over `exec`.
    pub fn fallback_capabilities() -> Capabilities {
        Capabilities {
            steering: false,
            context: false,
            compact: false,
            quota: false,
            tools: false,
            ..Self.capabilities()
        }
    }
}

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
        replica::furnish(&link, project::lend).await;
        let git_dirs = match sandbox::git_dirs(&link, brief.access).await {
            Ok(dirs) => dirs,
            Err(error) => {
                return Ending::Failed { reason: format!("Cannot find the worktree's repository: {error}") };
            }
        };
        let mut command = link.command(brief.program.command_or(DEFAULT_COMMAND));
        command.args(&brief.program.args).arg("app-server");
        let session = Session::start(&brief, git_dirs.clone(), Uuid::new_v4());
        match process::run(Launch { name: NAME, command, tools: None }, session, &mut link).await {
            Outcome::Ended(ending) => ending,
            Outcome::NoHandshake { reason, .. } if brief.kind == SessionKind::Compact => {
                Ending::Failed { reason }
            }
            Outcome::NoHandshake { reason, .. } if brief.access == Access::Write(PermissionMode::Default) => {
                let reason =
                    format!("{reason} `codex exec` cannot ask before a command, as `default` mode must.");
                Ending::NeedsSetup { setup: Setup::PermissionMode, reason }
            }
            Outcome::NoHandshake { reason, messages } => {
                let text = format!("Going on with `codex exec`, which can do less. {reason}");
                link.emit(Event::activity(ActivityKind::Warning, text)).await;
                exec::run(&brief, &git_dirs, messages, &mut link).await
            }
        }
    }
}
