//! Asks an installed CLI about itself, with no model call.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use crate::excerpt::Tail;
use crate::{ProbeError, Program};

const PROBE_LIMIT: Duration = Duration::from_secs(30);
const MAX_DETAIL_BYTES: usize = 500;

pub struct Inquiry<'a> {
    pub command: &'a str,
    pub program: &'a Program,
    pub environment: Vec<(OsString, OsString)>,
}

impl Inquiry<'_> {
    /// What the CLI runs with: the program's own variables, over the environment's.
    pub fn variables(&self) -> BTreeMap<OsString, OsString> {
        let own = self.program.env.iter().map(|(name, value)| (name.into(), value.into()));
        self.environment.iter().cloned().chain(own).collect()
    }

    /// Those of `names` that have a value.
    pub fn set_variables(&self, names: &[&str]) -> Vec<String> {
        let variables = self.variables();
        let is_set = |name: &&&str| variables.get(OsStr::new(name)).is_some_and(|value| !value.is_empty());
        names.iter().filter(is_set).map(|name| (*name).to_owned()).collect()
    }

    /// Does as [`ask`] does, in the caller's directory.
    pub async fn ask<T>(
        &self,
        args: &[&str],
        frames: &[Value],
        read: impl FnMut(&str) -> Option<T>,
    ) -> Result<T, ProbeError> {
        let mut command = Command::new(self.command);
        command.args(&self.program.args).args(args);
        command.env_clear().envs(self.variables());
        ask(command, frames, read).await
    }
}

/// Starts the CLI, sends it `frames`, and gives each line that it prints to `read`, until that has what it wants.
pub async fn ask<T>(
    mut cli: Command,
    frames: &[Value],
    read: impl FnMut(&str) -> Option<T>,
) -> Result<T, ProbeError> {
    let command = cli.as_std().get_program().to_string_lossy().into_owned();
    cli.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = match cli.spawn() {
        Ok(child) => child,
        Err(error) => return Err(ProbeError::CannotStart { command, error }),
    };
    let detail = match tokio::time::timeout(PROBE_LIMIT, converse(&mut child, frames, read)).await {
        Ok(Ok(found)) => return Ok(found),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("silent for {PROBE_LIMIT:?}"),
    };
    Err(ProbeError::NoAnswer { command, detail })
}

async fn converse<T>(
    child: &mut Child,
    frames: &[Value],
    mut read: impl FnMut(&str) -> Option<T>,
) -> io::Result<T> {
    let (mut stdin, stdout, mut stderr) = super::process::take_pipes(child)?;
    let request: String = frames.iter().map(|frame| format!("{frame}\n")).collect();
    if let Err(error) = stdin.write_all(request.as_bytes()).await {
        tracing::debug!(%error, "the program exited without reading; its output will say why");
    }
    let mut lines = BufReader::new(stdout).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        if let Some(found) = read(&String::from_utf8_lossy(&line)) {
            return Ok(found);
        }
    }
    drop(stdin);
    let mut tail = Tail::new(MAX_DETAIL_BYTES);
    tail.fill(&mut stderr).await?;
    Err(io::Error::other(
        format!("{} {}", child.wait().await?, tail.text(MAX_DETAIL_BYTES)).trim().to_owned(),
    ))
}
