//! Agents that run in their own terminal interface, in a tmux window that the operator can enter.
//!
//! `session` decides, with no I/O and no clock, and `driver` does as it says.

mod attention;
mod collar;
mod dialect;
mod driver;
mod envelope;
mod inbox;
mod meter;
mod screen;
mod session;
#[cfg(test)]
mod tests;
mod transcript;
mod turns;
mod typist;
pub mod window;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use async_trait::async_trait;
use coli_protocol::{ConversationId, SessionKind};

pub use self::collar::{Collar, CollarError};
use self::dialect::Dialect;
use crate::cli::failure::needs;
use crate::cli::probe::Inquiry;
use crate::{
    Access, Brief, Capabilities, Claude, Codex, Ending, Link, Login, PermissionMode, Probe, ProbeError,
    Program, Runtime, Setup,
};

/// What the name of every runtime in a window starts with. Its collar's name follows. By itself, it is
/// the runtime that drives every collar of the user's own.
pub const TERMINAL_PREFIX: &str = "terminal/";
const NO_TMUX: &str = "tmux is not installed, and an agent's own interface runs in it.";

/// The runtime for an agent's own interface, with what coli knows of that agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Terminal {
    Claude,
    Codex,
    /// Whatever [`Program::collar`] describes.
    Any,
}

impl Terminal {
    /// The same program's other runtime, and the collar that coli ships for it.
    fn built_in(self) -> Option<(&'static dyn Runtime, &'static str)> {
        match self {
            Self::Claude => Some((&Claude, include_str!("collars/claude.toml"))),
            Self::Codex => Some((&Codex, include_str!("collars/codex.toml"))),
            Self::Any => None,
        }
    }

    fn collar(self, program: &Program) -> Result<Collar, String> {
        let text = program.collar.as_deref().or(self.built_in().map(|(_, text)| text));
        let text = text.ok_or("There is no collar of that name in `collars/`, beside the config.")?;
        let collar = Collar::parse(text).map_err(|error| format!("Its collar cannot be used: {error}"))?;
        match self.built_in().map(|(headless, _)| headless.name()) {
            Some(name) if collar.dialect != name.parse().ok() => {
                Err(format!("A collar that is called {name} needs `dialect = {name:?}`."))
            }
            _ => Ok(collar),
        }
    }
}

#[async_trait]
impl Runtime for Terminal {
    fn name(&self) -> &str {
        match self {
            Self::Claude => "terminal/claude",
            Self::Codex => "terminal/codex",
            Self::Any => TERMINAL_PREFIX,
        }
    }

    fn capabilities(&self) -> Capabilities {
        let is_claude = *self == Self::Claude;
        Capabilities {
            window: true,
            messaging: true,
            steering: is_claude,
            resume: true,
            attach: self.built_in().is_some(),
            deny_rules: is_claude,
            cost: is_claude,
            context: true,
            compact: true,
            ..Capabilities::default()
        }
    }

    fn default_command(&self) -> Option<&str> {
        self.built_in()?.0.default_command()
    }

    fn attach_args(&self, conversation: &ConversationId, mode: PermissionMode) -> Option<Vec<String>> {
        self.built_in()?.0.attach_args(conversation, mode)
    }

    fn transcript_dir(&self, environment: &BTreeMap<OsString, OsString>) -> Option<PathBuf> {
        self.built_in()?.0.transcript_dir(environment)
    }

    async fn probe(
        &self,
        program: &Program,
        environment: Vec<(OsString, OsString)>,
    ) -> Result<Probe, ProbeError> {
        let first_line = |line: &str| Some(line.trim().to_owned());
        let bare = Program::builder().env(program.env.clone()).build();
        let tmux = Inquiry { command: window::TMUX, program: &bare, environment: environment.clone() };
        let tmux =
            tmux.ask(&["-V"], &[], first_line).await.map_err(|_| ProbeError::Unusable(NO_TMUX.to_owned()))?;
        let collar = self.collar(program).map_err(ProbeError::Unusable)?;
        let probe = match self.built_in() {
            Some((headless, _)) => headless.probe(program, environment).await?,
            None => {
                let inquiry = Inquiry { command: program.command_or(&collar.command), program, environment };
                let version = inquiry.ask(&["--version"], &[], first_line).await?;
                Probe::builder().version(version).login(Login::Unknown).build()
            }
        };
        Ok(Probe { version: format!("{} in {tmux}", probe.version), ..probe })
    }

    async fn run(&self, brief: Brief, mut link: Link) -> Ending {
        let collar = match self.collar(&brief.program) {
            Ok(collar) => collar,
            Err(reason) => return needs(Setup::Model, reason),
        };
        let mode = match brief.access {
            Access::Write(mode) => mode,
            _ if brief.kind == SessionKind::Compact => PermissionMode::Plan,
            _ => {
                return Ending::Failed {
                    reason: "An agent's own interface cannot be kept read-only.".to_owned(),
                };
            }
        };
        if brief.kind == SessionKind::Compact && collar.typing.compact.is_none() {
            return Ending::Failed { reason: "Its collar has no `typing.compact`.".to_owned() };
        }
        if brief.model.is_some() && collar.launch.model.is_empty() {
            return needs(
                Setup::Model,
                "Its collar has no `launch.model`, so no model can be chosen.".to_owned(),
            );
        }
        let command = OsStr::new(brief.program.command_or(&collar.command));
        let too_old = async |link: &Link| collar.dialect?.versions().ask(command, &brief.program, link).await;
        // Claude Code's status line states its version. Codex states none before it has had a prompt.
        if collar.dialect == Some(Dialect::Codex)
            && let Some(refusal) = too_old(&link).await
        {
            return refusal;
        }
        match driver::run(&collar, &brief, mode, &mut link).await {
            // An old version leaves at a flag that it does not know.
            Ok(ending @ (Ending::Died { .. } | Ending::NeedsSetup { setup: Setup::Install, .. })) => {
                too_old(&link).await.unwrap_or(ending)
            }
            Ok(ending) => ending,
            Err(error) => {
                Ending::Died { reason: format!("Cannot run {} in its window: {error}.", collar.title) }
            }
        }
    }
}
