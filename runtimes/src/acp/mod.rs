//! Agents that speak the Agent Client Protocol. Gemini CLI is one, with a profile of its own.

mod failure;
mod frames;
mod gemini;
mod permissions;
mod session;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use async_trait::async_trait;
use coli_protocol::ConversationId;
use serde_json::{Value, json};
use uuid::Uuid;

use self::frames::Initialized;
use self::session::Session;
use crate::cli::ToolPipes;
use crate::cli::probe::Inquiry;
use crate::cli::process::{self, Launch};
use crate::cli::rpc::{self, Frame};
use crate::{
    ANY_ACP_AGENT, Brief, Capabilities, Ending, Link, Login, PermissionMode, Probe, ProbeError, Program,
    Runtime, Setup,
};

const PROTOCOL_VERSION: u64 = 1;

/// The ACP runtime, with what coli knows of one agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Acp {
    Gemini,
    /// Whatever `runtimes.NAME.command` starts. Nothing is assumed that the protocol does not promise.
    Any,
}

impl Acp {
    fn is_gemini(self) -> bool {
        self == Self::Gemini
    }

    async fn launch<'a>(self, name: &'a str, brief: &'a Brief, link: &Link) -> io::Result<Launch<'a>> {
        let mut command = link.command(name);
        command.args(&brief.program.args);
        if self.is_gemini() {
            gemini::configure(&mut command, brief, link.scratch_dir()).await?;
        }
        let tools = Some(ToolPipes::create(link).await?);
        let versions = self.is_gemini().then_some(&gemini::VERSIONS);
        Ok(Launch { name, command, tools, program: &brief.program, versions })
    }

    fn command_of<'a>(&'a self, program: &'a Program) -> Option<&'a str> {
        program.command.as_deref().or(self.default_command())
    }
}

#[async_trait]
impl Runtime for Acp {
    fn name(&self) -> &str {
        if self.is_gemini() { "gemini" } else { ANY_ACP_AGENT }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            questions: true,
            messaging: true,
            resume: true,
            attach: self.is_gemini(),
            // The protocol does not make an agent ask before it writes.
            read_only: self.is_gemini(),
            structured_output: true,
            context: true,
            tools: true,
            ..Capabilities::default()
        }
    }

    fn claims(&self, model: &str) -> bool {
        self.is_gemini() && model.starts_with("gemini-")
    }

    fn default_command(&self) -> Option<&str> {
        self.is_gemini().then_some(gemini::COMMAND)
    }

    fn attach_args(&self, conversation: &ConversationId, mode: PermissionMode) -> Option<Vec<String>> {
        self.is_gemini().then(|| gemini::attach_args(conversation, mode))
    }

    fn transcript_dir(&self, environment: &BTreeMap<OsString, OsString>) -> Option<PathBuf> {
        if self.is_gemini() { Some(gemini::home(environment)?.join("tmp")) } else { None }
    }

    fn transcript_mark<'a>(&self, conversation: &'a ConversationId) -> &'a str {
        conversation.as_str().get(..gemini::ID_CHARS_IN_FILE_NAME).unwrap_or(conversation.as_str())
    }

    async fn probe(
        &self,
        program: &Program,
        environment: Vec<(OsString, OsString)>,
    ) -> Result<Probe, ProbeError> {
        let command = self.command_of(program).ok_or(ProbeError::NoProgram)?;
        let inquiry = Inquiry { command, program, environment };
        if self.is_gemini() {
            return gemini::probe(inquiry).await;
        }
        let frames = [rpc::request(1, "initialize", initialize())];
        let result = inquiry.ask(&[], &frames, |line| match Frame::read(line)? {
            Frame::Response { result, .. } => result.ok(),
            _ => None,
        });
        let agent: Initialized = rpc::read("initialize", &result.await?)
            .map_err(|error| ProbeError::Unusable(format!("It {error}.")))?;
        let version = agent.agent_info.and_then(|info| info.version);
        Ok(Probe::builder()
            .version(version.as_deref().unwrap_or("of no stated version"))
            .login(Login::Unknown)
            .build())
    }

    async fn run(&self, brief: Brief, mut link: Link) -> Ending {
        let Some(name) = self.command_of(&brief.program) else {
            let reason = "The config has no `command` for this runtime under `runtimes`.".to_owned();
            return Ending::NeedsSetup { setup: Setup::Install, reason };
        };
        if self.is_gemini()
            && let Some(reason) = gemini::objection(&brief).await
        {
            return Ending::NeedsSetup { setup: Setup::Model, reason };
        }
        match self.launch(name, &brief, &link).await {
            Ok(launch) => {
                let server = launch.tools.iter().map(ToolPipes::declaration).collect();
                process::run(launch, Session::start(name, &brief, server, Uuid::new_v4()), &mut link).await
            }
            Err(error) => {
                Ending::Died { reason: format!("Cannot prepare the files that {name} is given: {error}") }
            }
        }
    }
}

/// With no capabilities of the client's, the agent does its own work on files and in the shell.
fn initialize() -> Value {
    json!({"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": rpc::client_info()})
}
