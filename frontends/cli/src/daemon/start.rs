//! Getting a connection, whatever state the daemon is in.

use std::fs::{self, File};
use std::process::{ExitStatus, Stdio};

use coli_client::Connection;
use coli_os::FileLock;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use super::probe::probe;
use super::{PATIENCE, POLL, is_supervised, refuse_agents, take_control};
use crate::failure::{Context, ERROR_LABEL, Exit, Failure, Result};
use crate::paths::Paths;
use crate::programs;

/// When a daemon that is not there gets started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Revive {
    Always,
    /// Never after a deliberate stop.
    AfterCrash,
}

pub(super) async fn reach(paths: &Paths, revive: Revive) -> Result<Connection> {
    if let Some(connection) = probe(paths).await? {
        return Ok(connection);
    }
    if !paths.state_dir.is_dir() {
        if revive == Revive::AfterCrash {
            return Err(stopped());
        }
        // A mistyped context must not leave a state directory behind.
        paths.config_source().load()?;
        paths.create_state_dir()?;
    }
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let control = take_control(paths).await?;
        if let Some(connection) = probe(paths).await? {
            return Ok(connection);
        }
        if !is_supervised(paths)? {
            if revive == Revive::AfterCrash && !paths.pid_file().exists() {
                return Err(stopped());
            }
            return launch(paths, &control).await;
        }
        // The supervisor is between two daemons, and `daemon stop` has to get its turn meanwhile.
        drop(control);
        sleep(POLL).await;
    }
    Err(not_coming(paths))
}

/// Starts a supervisor, and waits for its daemon's hello or refusal.
pub(super) async fn launch(paths: &Paths, _control: &FileLock) -> Result<Connection> {
    refuse_agents(paths)?;
    let mut supervisor = spawn_supervisor(paths)?;
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        // In this order, because a daemon also refuses when another one got there first.
        let ended = supervisor.try_wait().context("Cannot wait for the daemon")?;
        match (probe(paths).await?, ended) {
            (Some(connection), _) => return Ok(connection),
            (_, Some(status)) => return Err(refusal(paths, status)),
            (_, None) => sleep(POLL).await,
        }
    }
    Err(not_coming(paths))
}

fn spawn_supervisor(paths: &Paths) -> Result<Child> {
    let stderr = paths.daemon_stderr();
    let stderr = File::create(&stderr).context(format!("Cannot write {}", stderr.display()))?;
    let mut command = Command::new(programs::own_path()?);
    command.arg("supervisor").current_dir("/").env_clear().envs(paths.environment());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr);
    // Whoever waits for the end of a pipe that this process inherited must not wait for the daemon.
    close_fds::set_fds_cloexec(3, &[]);
    coli_os::spawn_detached(command).context("Cannot start the daemon")
}

fn refusal(paths: &Paths, status: ExitStatus) -> Failure {
    let words = fs::read(paths.daemon_stderr()).unwrap_or_default();
    let words = anstream::adapter::strip_str(&String::from_utf8_lossy(&words)).to_string();
    let message = match words.trim() {
        // On a full disk it had nowhere to put its words.
        "" => match fs::write(paths.daemon_stderr(), "\n") {
            Ok(()) => format!("The daemon ended as it started ({status}). See {}.", paths.log().display()),
            Err(cause) => format!("The daemon cannot write in {}: {cause}.", paths.state_dir.display()),
        },
        words => words.trim_start_matches(ERROR_LABEL).to_owned(),
    };
    let exit = if status.code() == Some(Exit::Usage as i32) { Exit::Usage } else { Exit::Failed };
    Failure { exit, message }
}

fn stopped() -> Failure {
    Failure::new("The daemon was stopped. `coli daemon start` starts it again.")
}

fn not_coming(paths: &Paths) -> Failure {
    Failure::new(format!(
        "The daemon has not come up in {} seconds. See {} for why; `coli daemon stop` ends the attempts.",
        PATIENCE.as_secs(),
        paths.log().display()
    ))
}
