//! The daemon's life: reaching it, starting it, supervising it, being it, and stopping it.
//!
//! Commands that start, stop or restart it take turns under one lock, so a follower that lost its
//! connection in a restart waits for the new daemon and does not take the gap for a stop.

#[cfg(feature = "faults")]
mod faults;
mod install;
mod log;
mod probe;
mod serve;
mod start;
mod stdio;
mod stop;
mod supervisor;

use std::fs;
use std::path::Path;
use std::time::Duration;

use coli_client::{Client, Connection};
use coli_engine::Offline;
use coli_os::FileLock;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, sleep};

pub use self::install::{Installed, install};
pub use self::probe::running;
pub use self::serve::serve;
use self::start::Revive;
pub use self::stdio::relay;
pub use self::stop::{Stopped, restart, stop};
use self::supervisor::is_supervised;
pub use self::supervisor::supervise;
use crate::failure::{Context, Failure, Result};
use crate::paths::Paths;
use crate::remote::GiveUp;

/// Longer than the supervisor's longest back-off, and than an agent's time to stop.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);
/// Between two looks for a daemon that was stopped.
const STOPPED_POLL: Duration = Duration::from_millis(250);
/// Between two attempts to revive a daemon that refuses to start.
const REVIVAL_BACK_OFF: Duration = Duration::from_secs(3);

/// A client of the daemon, which is started if need be. It rides out a crash or a restart.
pub async fn client(paths: &Paths, give_up: GiveUp) -> Result<Client> {
    let connection = start::reach(paths, Revive::Always).await?;
    let paths = paths.clone();
    Ok(Client::new(connection).reconnecting(move || {
        // On a task of its own, or a client that is not being polled could sit on the control lock.
        let reaching = tokio::spawn(reconnect(paths.clone(), give_up));
        async move { Ok(reaching.await.context("Cannot wait for the daemon")??) }
    }))
}

async fn reconnect(paths: Paths, give_up: GiveUp) -> Result<Connection> {
    // A daemon that hangs up on everyone must not be dialled in a tight loop.
    sleep(POLL).await;
    loop {
        match start::reach(&paths, Revive::AfterCrash).await {
            Ok(connection) => return Ok(connection),
            Err(failure) if give_up == GiveUp::OnceStopped => return Err(failure),
            Err(_) if paths.pid_file().exists() => sleep(REVIVAL_BACK_OFF).await,
            Err(_) => sleep(STOPPED_POLL).await,
        }
    }
}

/// The way to the state directory, for a command that starts no daemon.
pub enum Access {
    Daemon(Box<Client>),
    /// With the lock that makes other commands wait before they start one.
    Alone(Offline, FileLock),
}

pub async fn access(paths: &Paths) -> Result<Access> {
    paths.create_state_dir()?;
    let control = take_control(paths).await?;
    if let Some(client) = running(paths).await? {
        return Ok(Access::Daemon(Box::new(client)));
    }
    refuse_agents(paths)?;
    if is_supervised(paths)? {
        return Err(Failure::new(
            "The daemon is restarting after a crash. Try again, or `coli daemon stop` first.",
        ));
    }
    Ok(Access::Alone(
        Offline::open(&paths.state_dir, paths.environment()).await.map_err(Failure::new)?,
        control,
    ))
}

/// Waits for the turn to start, stop or restart the daemon.
async fn take_control(paths: &Paths) -> Result<FileLock> {
    let path = paths.control_lock();
    let deadline = Instant::now() + 2 * PATIENCE;
    while Instant::now() < deadline {
        match try_lock(&path)? {
            Some(lock) => return Ok(lock),
            None => sleep(POLL).await,
        }
    }
    Err(Failure::new(format!(
        "Another coli command is starting or stopping the daemon, and still holds {}. End it, then try again.",
        path.display()
    )))
}

fn try_lock(path: &Path) -> Result<Option<FileLock>> {
    FileLock::try_acquire(path).context(format!("Cannot lock {}", path.display()))
}

/// A daemon that an agent started would have the agent's environment, and would end with it.
fn refuse_agents(paths: &Paths) -> Result {
    let runners = paths.runners();
    if coli_os::runners_of(std::process::id()).iter().any(|dir| dir.starts_with(&runners)) {
        return Err(Failure::new(
            "This process runs under one of coli's agents, and only the operator starts or stops the daemon.",
        ));
    }
    Ok(())
}

/// Records that the daemon's absence is wanted.
fn remove_pid_file(paths: &Paths) -> Result {
    let removed = coli_os::if_found(fs::remove_file(paths.pid_file()));
    removed.map(drop).context(format!("Cannot remove {}", paths.pid_file().display()))
}

/// The signals that ask a process to end cleanly.
pub struct EndSignals([Signal; 3]);

impl EndSignals {
    /// From now on they no longer kill this process.
    pub fn catch() -> Result<Self> {
        let catch = |kind| signal(kind).context("Cannot listen for signals");
        Ok(Self([
            catch(SignalKind::terminate())?,
            catch(SignalKind::interrupt())?,
            catch(SignalKind::hangup())?,
        ]))
    }

    pub async fn received(&mut self) {
        let [terminate, interrupt, hangup] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}
