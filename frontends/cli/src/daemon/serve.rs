//! Being the daemon: an engine behind the context's socket.

use std::fs;
use std::time::Duration;

use coli_client::ClientError;
use coli_engine::{Engine, Peer, StartError};
use coli_os::socket::{self, Listener};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, sleep};

use super::probe::{probe, stranger};
use super::{EndSignals, log, refuse_agents, remove_pid_file};
use crate::failure::{Context, Failure, Result};
use crate::paths::Paths;

/// How soon a daemon notices that its socket, or all of its state, has been deleted.
const SOCKET_WATCH: Duration = Duration::from_secs(5);
/// Each session holds a socket, and each pod three pipes. macOS allows no more than this.
const OPEN_FILES: u64 = 10_240;

/// Accepting fails when descriptors run out, and would fail again at once.
const ACCEPT_BACK_OFF: Duration = Duration::from_millis(200);

/// Runs until a `Shutdown` command or a signal. A signal leaves the agents running.
pub async fn serve(paths: &Paths) -> Result {
    refuse_agents(paths)?;
    // A mistyped context must not leave a state directory behind.
    paths.config_source().load()?;
    paths.create_state_dir()?;
    if probe(paths).await?.is_some() {
        return Err(already_running(paths));
    }
    let mut signals = EndSignals::catch()?;
    let program = crate::programs::own_path()?;
    let environment = paths.environment();
    std::env::set_current_dir("/").context("Cannot leave the current directory")?;
    log::start(paths)?;
    allow_more_files();

    let engine = Engine::builder(&paths.state_dir)
        .config_source(paths.config_source())
        .runner_program(program)
        .log_file(paths.log())
        .environment(environment)
        .start();
    let engine = engine.await.map_err(|error| match error {
        StartError::Locked { .. } => already_running(paths),
        StartError::Config(error) => error.into(),
        error => Failure::new(error),
    })?;
    let mut connections = JoinSet::new();
    let served = accept_until_ended(paths, &engine, &mut signals, &mut connections).await;
    // Both files are the lock holder's, so they go while the engine still has the lock.
    let removed = remove_pid_file(paths);
    engine.shutdown().await;
    tracing::info!("stopped");
    served.and(removed)
}

fn allow_more_files() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(OPEN_FILES, |most| most.min(OPEN_FILES));
    let current = limit.current.map(|now| now.max(wanted));
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, ..limit }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

async fn accept_until_ended(
    paths: &Paths,
    engine: &Engine,
    signals: &mut EndSignals,
    connections: &mut JoinSet<()>,
) -> Result {
    fs::write(paths.pid_file(), std::process::id().to_string()).context("Cannot record the daemon's pid")?;
    #[cfg(feature = "faults")]
    connections.spawn(super::faults::listen(paths, engine.handle())?);
    let mut listener = listen(paths).await?;
    let (version, pid) = (env!("CARGO_PKG_VERSION"), std::process::id());
    tracing::info!(version, pid, socket = %paths.socket().display(), "listening");
    let mut stop_requested = std::pin::pin!(engine.stop_requested());
    let mut look = interval(SOCKET_WATCH);
    look.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            () = &mut stop_requested => return Ok(()),
            // The supervisor takes a panic for a crash, and an error for a refusal.
            () = engine.crashed() => panic!("the root actor crashed"),
            () = signals.received() => {
                tracing::info!("ending on a signal; agents keep running");
                return Ok(());
            }
            accepted = listener.accept() => match accepted {
                Ok((stream, pid)) => {
                    let handle = engine.handle();
                    connections.spawn(async move {
                        if let Err(error) = handle.serve(stream, Peer::local(pid)).await {
                            tracing::debug!(%error, pid, "a connection broke");
                        }
                    });
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(ACCEPT_BACK_OFF).await;
                }
            },
            // A connection's panic is in the log already.
            Some(_) = connections.join_next() => {}
            // Without its socket, a daemon could be neither reached nor replaced.
            _ = look.tick() => if !tokio::fs::try_exists(paths.socket()).await.unwrap_or(true) {
                tracing::warn!("the socket has been deleted; making it again");
                drop(listener);
                listener = listen(paths).await?;
            },
        }
    }
}

/// The engine has the lock by now, so whoever listens there is not a coli daemon.
async fn listen(paths: &Paths) -> Result<Listener> {
    let path = paths.socket();
    let doing = format!("Cannot listen on {}", path.display());
    if socket::connect(&path).await.context(&doing)?.is_some() {
        return Err(stranger(paths, ClientError::NotColi));
    }
    socket::listen(&path).context(doing)
}

fn already_running(paths: &Paths) -> Failure {
    Failure::new(format!(
        "A daemon is already running for {}. `coli daemon status` shows it, and `coli daemon stop` ends it.",
        paths.state_dir.display()
    ))
}
