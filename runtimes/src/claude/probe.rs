//! Asks an installed CLI about itself.

use std::ffi::OsString;
use std::io;
use std::process::{Output, Stdio};
use std::time::Duration;

use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::frames::Frame;
use super::{Claude, launch, outgoing};
use crate::{Program, excerpt};

const PROBE_LIMIT: Duration = Duration::from_secs(30);
const MAX_DETAIL_CHARS: usize = 500;

/// What Claude Code says about itself.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Probe {
    pub version: String,
    /// How it is logged in, if it is. Whether the API accepts that login is not tested.
    pub account: Option<String>,
}

/// Why there is no [`Probe`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProbeError {
    #[error("could not start `{command}`: {error}")]
    CannotStart { command: String, error: io::Error },
    #[error("`{command}` did not answer as a current Claude Code does: {detail}")]
    NoAnswer { command: String, detail: String },
}

impl Claude {
    /// Starts the CLI as a session would, in the caller's directory, and makes no model call.
    pub async fn probe(
        program: &Program,
        environment: Vec<(OsString, OsString)>,
    ) -> Result<Probe, ProbeError> {
        let command = launch::command(program).to_owned();
        let output = match tokio::time::timeout(PROBE_LIMIT, handshake(program, environment)).await {
            Ok(Ok(output)) => output,
            Ok(Err(error)) => return Err(ProbeError::CannotStart { command, error }),
            Err(_) => {
                return Err(ProbeError::NoAnswer { command, detail: format!("silent for {PROBE_LIMIT:?}") });
            }
        };
        String::from_utf8_lossy(&output.stdout).lines().find_map(read_reply).ok_or_else(|| {
            let detail = format!("{} {}", output.status, String::from_utf8_lossy(&output.stderr));
            ProbeError::NoAnswer { command, detail: excerpt::head(detail.trim(), MAX_DETAIL_CHARS) }
        })
    }
}

async fn handshake(program: &Program, environment: Vec<(OsString, OsString)>) -> io::Result<Output> {
    let mut child = Command::new(launch::command(program))
        .args(&program.args)
        .args(launch::STREAM_JSON)
        .args(launch::NO_CONFIGURED_COMMANDS)
        .arg("--no-session-persistence")
        .env_clear()
        .envs(environment)
        .envs(&program.env)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take()
        && let Err(error) = stdin.write_all(format!("{}\n", outgoing::initialize()).as_bytes()).await
    {
        tracing::debug!(%error, "the program exited without reading; its output will say why");
    }
    child.wait_with_output().await
}

fn read_reply(line: &str) -> Option<Probe> {
    let Ok(Frame::ControlResponse { response }) = serde_json::from_str(line) else { return None };
    let reply = response.response;
    Some(Probe {
        version: reply["claude_code_version"].as_str()?.to_owned(),
        account: login(&reply["account"]),
    })
}

fn login(account: &Value) -> Option<String> {
    let field = |name: &str| account[name].as_str().filter(|value| !["none", "firstParty"].contains(value));
    let ways = [
        ("apiProvider", "provider"),
        ("subscriptionType", "subscription"),
        ("apiKeySource", "API key from"),
        ("tokenSource", "token from"),
        ("email", "account of"),
    ];
    ways.into_iter().find_map(|(name, way)| Some(format!("{way} {}", field(name)?)))
}
