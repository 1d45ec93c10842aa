//! The vault: a small process that holds the shells' secret values in its memory, so that they outlive the daemon and
//! never touch a disk. Whoever connects sends new content or nothing, and is then told what it holds.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coli_os::socket;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::{Environment, Variables};
use crate::host::{Host, HostCommand, RUNNER_VARIABLE};

const SOCKET: &str = "vault.sock";
/// Either end answers at once, unless the machine is all but stalled.
const PATIENCE: Duration = Duration::from_secs(10);
const START_POLL: Duration = Duration::from_millis(2);
/// How soon it notices that the state directory is gone.
const SOCKET_WATCH: Duration = Duration::from_secs(2);

type Held = BTreeMap<PathBuf, Variables>;

/// The way to one state directory's vault.
pub struct Vault {
    pub state_dir: PathBuf,
    /// The `coli` binary. Without it no vault is started.
    pub program: Option<PathBuf>,
    pub host: Arc<dyn Host>,
}

impl Vault {
    /// Ends the vault of this state directory, and its secrets with it.
    pub async fn close(state_dir: &Path) -> io::Result<()> {
        coli_os::end_runner_processes(&marker(state_dir)).await
    }

    pub(super) async fn read(&self) -> io::Result<Held> {
        Ok(timeout(PATIENCE, self.exchange("")).await??.unwrap_or_default())
    }

    pub(super) async fn write(&self, held: &Held) -> io::Result<()> {
        let content = serde_json::to_string(held)?;
        let writing = async {
            let is_written = self.exchange(&content).await?.is_some();
            let Some(program) = self.program.clone().filter(|_| !is_written && !held.is_empty()) else {
                return Ok(());
            };
            self.start(program).await?;
            while self.exchange(&content).await?.is_none() {
                sleep(START_POLL).await;
            }
            Ok(())
        };
        timeout(PATIENCE, writing).await?
    }

    async fn start(&self, program: PathBuf) -> io::Result<()> {
        let home = self.host.environment().into_iter().filter(|(name, _)| name == "HOME");
        let command = HostCommand {
            program: program.into(),
            args: vec!["vault".into(), self.state_dir.clone().into()],
            inherits: Environment::of(Variables::new()),
            env: home.chain([(RUNNER_VARIABLE.into(), marker(&self.state_dir).into())]).collect(),
            ..HostCommand::default()
        };
        self.host.spawn_detached(command).await
    }

    /// `None` if there is no vault.
    async fn exchange(&self, content: &str) -> io::Result<Option<Held>> {
        let Some(mut stream) = socket::connect(&socket::path_for(&self.state_dir, SOCKET)).await? else {
            return Ok(None);
        };
        stream.write_all(format!("{content}\n").as_bytes()).await?;
        let mut line = String::new();
        BufReader::new(stream).read_line(&mut line).await?;
        Ok(Some(serde_json::from_str(&line)?))
    }
}

fn marker(state_dir: &Path) -> PathBuf {
    state_dir.join("vault")
}

/// Is the vault, until it is ended or its socket is deleted.
pub async fn serve_vault(state_dir: &Path) -> io::Result<()> {
    let path = socket::path_for(state_dir, SOCKET);
    let listener = socket::listen(&path)?;
    let mut content = "{}\n".to_owned();
    while tokio::fs::try_exists(&path).await? && tokio::fs::try_exists(state_dir).await? {
        let Ok(accepted) = timeout(SOCKET_WATCH, listener.accept()).await else { continue };
        let (stream, pid) = accepted?;
        let runners = spawn_blocking(move || pid.map(coli_os::runners_of).unwrap_or_default()).await?;
        // An agent of one project is not given the secrets of another.
        if runners.iter().any(|dir| dir.starts_with(state_dir)) {
            continue;
        }
        if let Err(error) =
            timeout(PATIENCE, answer(stream, &mut content)).await.map_err(io::Error::from).flatten()
        {
            tracing::debug!(%error, "a connection to the vault broke");
        }
    }
    Ok(())
}

async fn answer(stream: socket::Stream, content: &mut String) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut line = String::new();
    stream.read_line(&mut line).await?;
    if line.ends_with("}\n") {
        *content = line;
    }
    stream.write_all(content.as_bytes()).await
}
