//! Running a job so that, whatever it does, it has an ending and leaves no process behind.

use std::any::Any;
use std::ffi::OsString;
use std::io;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coli_os::{RUNNER_VARIABLE, end_runner_processes, end_runner_processes_blocking};
use futures::FutureExt;
use scopeguard::ScopeGuard;
use tokio_util::sync::CancellationToken;

use super::{Job, checks};
use crate::link::Launcher;
use crate::{Ending, Link, Runtime, runtime_for};

/// How long a job has to honour a stop before it is ended by force.
pub const STOP_GRACE: Duration = Duration::from_secs(15);

impl Job {
    pub(super) fn launcher(&self, dir: &Path, mut environment: Vec<(OsString, OsString)>) -> Launcher {
        let cwd = match self {
            Self::Agent { brief, .. } => {
                environment.extend(brief.program.env.iter().map(|(name, value)| (name.into(), value.into())));
                &brief.cwd
            }
            Self::Checks { cwd, .. } => cwd,
        };
        environment.push((RUNNER_VARIABLE.into(), dir.into()));
        Launcher { cwd: cwd.clone(), dir: dir.to_owned(), environment: environment.into() }
    }

    /// Gives the ending once the job's processes are confirmed gone.
    pub(super) async fn run(
        self,
        runtimes: &[Arc<dyn Runtime>],
        link: Link,
        stop: &CancellationToken,
    ) -> io::Result<Ending> {
        let dir = link.launcher.dir.clone();
        let if_dropped = scopeguard::guard(dir.clone(), end_abandoned);
        let overdue = async {
            stop.cancelled().await;
            tokio::time::sleep(STOP_GRACE).await;
        };
        let ending = tokio::select! {
            outcome = AssertUnwindSafe(self.perform(runtimes, link)).catch_unwind() => {
                outcome.unwrap_or_else(|panic| died_of(panic.as_ref()))
            }
            () = overdue => Ending::Stopped,
        };
        end_runner_processes(&dir).await?;
        ScopeGuard::into_inner(if_dropped);
        Ok(ending)
    }

    async fn perform(self, runtimes: &[Arc<dyn Runtime>], link: Link) -> Ending {
        match self {
            Self::Checks { checks, .. } => checks::run_all(&checks, link).await,
            Self::Agent { runtime: name, brief, .. } => {
                // A missing directory gives the same error from `spawn` as a missing program.
                if let Err(error) = tokio::fs::metadata(&brief.cwd).await {
                    return Ending::Failed {
                        reason: format!("Cannot work in {}: {error}", brief.cwd.display()),
                    };
                }
                match runtime_for(&name, runtimes.iter()) {
                    Some(runtime) => runtime.run(*brief, link).await,
                    None => {
                        let known: Vec<&str> = runtimes.iter().map(|runtime| runtime.name()).collect();
                        let known = known.join(", ");
                        Ending::Failed {
                            reason: format!("No runtime is called {name:?}. There are: {known}."),
                        }
                    }
                }
            }
        }
    }
}

fn died_of(panic: &(dyn Any + Send)) -> Ending {
    let literal = panic.downcast_ref::<&str>().copied();
    let message = literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    Ending::Died { reason: format!("The runtime panicked: {}", message.unwrap_or("no message")) }
}

/// Ends the processes of a runner that is dropped. Killing a child does not reach what it started.
fn end_abandoned(dir: PathBuf) {
    // On a thread of its own, since the runtime's shutdown may be why the runner is dropped.
    let spawned = std::thread::Builder::new().spawn(move || {
        if let Err(error) = end_runner_processes_blocking(&dir) {
            tracing::warn!(%error, dir = %dir.display(), "could not end a dropped runner's processes");
        }
    });
    if let Err(error) = spawned {
        tracing::warn!(%error, "could not start to end a dropped runner's processes");
    }
}
