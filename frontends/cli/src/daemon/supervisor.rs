//! The daemon's parent, which starts it again after a crash and after nothing else.

use std::fs::{self, File};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;
use tokio::time::{Instant, sleep};

use super::{EndSignals, log, remove_pid_file, try_lock};
use crate::failure::{Context, Exit, Failure, Result};
use crate::paths::Paths;
use crate::programs;

const FIRST_BACK_OFF: Duration = Duration::from_millis(100);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(10);
/// A daemon that lasted this long was healthy, and its crash starts the back-off over.
const HEALTHY_LIFE: Duration = Duration::from_secs(30);

/// Ends as its last daemon did, so that whoever started it learns of a refusal.
pub async fn supervise(paths: &Paths) -> Result {
    let mut signals = EndSignals::catch()?;
    let Some(_lock) = try_lock(&paths.supervisor_lock())? else {
        return Err(Failure::new("The daemon has a supervisor already."));
    };
    fs::write(paths.supervisor_lock(), std::process::id().to_string()).context("Cannot record the pid")?;
    let program = programs::own_path()?;
    let mut back_off = Duration::ZERO;
    loop {
        let stderr = File::create(paths.daemon_stderr()).context("Cannot keep the daemon's stderr")?;
        let daemon = Command::new(program).arg("daemon").stdin(Stdio::null()).stderr(stderr).spawn();
        let mut daemon = daemon.context(format!("Cannot run {}", program.display()))?;
        let started = Instant::now();
        let status = tokio::select! {
            status = daemon.wait() => status.context("Cannot wait for the daemon")?,
            () = signals.received() => {
                daemon.id().map_or(Ok(()), terminate)?;
                daemon.wait().await.context("Cannot wait for the daemon")?;
                return remove_pid_file(paths);
            }
        };
        if let Some(exit) = deliberate(status) {
            return Err(Failure::quiet(exit));
        }
        back_off = next_back_off(back_off, started.elapsed());
        log::note_crash(paths, status, back_off);
        tokio::select! {
            () = sleep(back_off) => {}
            () = signals.received() => return remove_pid_file(paths),
        }
    }
}

/// A stop or a refusal ends with one of coli's own statuses. A signal or a panic does not.
fn deliberate(status: ExitStatus) -> Option<Exit> {
    [Exit::Done, Exit::Failed, Exit::Usage].into_iter().find(|exit| status.code() == Some(*exit as i32))
}

fn next_back_off(last: Duration, life: Duration) -> Duration {
    if life >= HEALTHY_LIFE { FIRST_BACK_OFF } else { (last * 2).clamp(FIRST_BACK_OFF, LONGEST_BACK_OFF) }
}

/// Whether a supervisor is alive. Looking takes its lock for an instant, so ask only while in control.
pub(super) fn is_supervised(paths: &Paths) -> Result<bool> {
    Ok(try_lock(&paths.supervisor_lock())?.is_none())
}

/// Asks a live supervisor to end, with its daemon if it has one.
pub(super) fn dismiss(paths: &Paths) -> Result {
    let pid = fs::read_to_string(paths.supervisor_lock()).context("Cannot read the supervisor's pid")?;
    terminate(pid.trim().parse().context("Cannot read the supervisor's pid")?)
}

fn terminate(pid: u32) -> Result {
    let process = i32::try_from(pid).ok().and_then(Pid::from_raw);
    match process.map_or(Err(Errno::INVAL), |process| kill_process(process, Signal::TERM)) {
        Err(Errno::SRCH) => Ok(()),
        sent => sent.context(format!("Cannot end process {pid}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_back_off_doubles_to_a_limit_and_starts_over_after_a_healthy_life() {
        for (last, life, next) in [(0, 1, 100), (100, 1, 200), (6400, 29, 10_000), (10_000, 30, 100)] {
            let back_off = next_back_off(Duration::from_millis(last), Duration::from_secs(life));
            assert_eq!(back_off, Duration::from_millis(next));
        }
    }
}
