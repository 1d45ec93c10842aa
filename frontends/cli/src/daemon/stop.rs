//! Ending the daemon, for good or to replace it.

use std::fs;
use std::io;
use std::path::PathBuf;

use coli_client::Client;
use coli_engine::Vault;
use coli_os::{FileLock, ProcessId};
use coli_protocol::command;
use tokio::time::{Instant, sleep};

use super::{
    PATIENCE, POLL, is_supervised, refuse_agents, remove_pid_file, running, start, supervisor, take_control,
};
use crate::failure::{Context, Failure, Result};
use crate::paths::Paths;
use crate::terminal;

/// What [`stop`] found to stop.
#[derive(Debug, Default)]
pub struct Stopped {
    /// A daemon, or a supervisor that was about to start one.
    pub daemon: bool,
    /// Agents and checks that were running.
    pub sessions: usize,
}

pub async fn stop(paths: &Paths) -> Result<Stopped> {
    if !paths.state_dir.is_dir() {
        return Ok(Stopped::default());
    }
    refuse_agents(paths)?;
    let control = take_control(paths).await?;
    let sessions = live_runners(paths)?.len();
    let daemon = end(paths, &control, false).await?;
    if !live_runners(paths)?.is_empty() {
        stop_orphans(paths, &control).await?;
    }
    Vault::close(&paths.state_dir).await.context("Cannot end the vault")?;
    Ok(Stopped { daemon, sessions })
}

/// Replaces the daemon with one of this program and environment, and leaves the agents running.
pub async fn restart(paths: &Paths) -> Result<Client> {
    refuse_agents(paths)?;
    // A daemon that works is not given up for one that will refuse to start.
    paths.config_source().load()?;
    paths.create_state_dir()?;
    let control = take_control(paths).await?;
    end(paths, &control, true).await?;
    Ok(Client::new(start::launch(paths, &control).await?))
}

/// Ends the daemon and its supervisor, and says whether there was either.
async fn end(paths: &Paths, _control: &FileLock, keep_agents: bool) -> Result<bool> {
    let mut found = is_supervised(paths)?;
    let mut daemon = None;
    if let Some(client) = running(paths).await? {
        found = true;
        daemon = shut_down(client, keep_agents).await?;
    } else if found {
        supervisor::dismiss(paths)?;
    }
    let deadline = Instant::now() + PATIENCE;
    while daemon.is_some_and(|daemon| daemon.is_alive()) || is_supervised(paths)? {
        if Instant::now() > deadline {
            let log = paths.log();
            return Err(Failure::new(format!(
                "The daemon was asked to end and has not. See {}.",
                log.display()
            )));
        }
        // A daemon that crashes on its way out would be started again.
        if daemon.take_if(|daemon| !daemon.is_alive()).is_some() && is_supervised(paths)? {
            supervisor::dismiss(paths)?;
        }
        sleep(POLL).await;
    }
    remove_pid_file(paths)?;
    Ok(found)
}

/// Gives the process to wait for.
async fn shut_down(mut client: Client, keep_agents: bool) -> Result<Option<ProcessId>> {
    let daemon = ProcessId::of(client.request(command::Status::new()).await?.pid);
    match client.request(command::Shutdown::new().keep_agents(keep_agents)).await {
        Err(error) if !error.is_disconnect() => Err(error.into()),
        _ => Ok(daemon),
    }
}

/// Stops agents that have no daemon. One is started for that, so that their tasks are recorded as
/// interrupted.
async fn stop_orphans(paths: &Paths, control: &FileLock) -> Result {
    match start::launch(paths, control).await {
        Ok(_) => end(paths, control, false).await.map(drop),
        Err(refusal) => {
            terminal::note(format!(
                "Ending the agents without a daemon, as none starts: {}",
                refusal.message
            ))?;
            for dir in live_runners(paths)? {
                coli_os::end_runner_processes(&dir).await.context("Cannot end an agent")?;
            }
            Ok(())
        }
    }
}

fn live_runners(paths: &Paths) -> Result<Vec<PathBuf>> {
    let list = || -> io::Result<Vec<PathBuf>> {
        let mut live = Vec::new();
        for entry in coli_os::if_found(fs::read_dir(paths.runners()))?.into_iter().flatten() {
            let dir = entry?.path();
            if coli_os::socket::path_for(&dir, "runner.sock").exists() {
                live.push(dir);
            }
        }
        Ok(live)
    };
    list().context(format!("Cannot list {}", paths.runners().display()))
}
