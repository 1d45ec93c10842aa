//! Finding and ending what a runner started.
//!
//! Agents put their commands in sessions of their own, so a process group does not hold them. A
//! variable in the environment does, and it survives the death of every parent.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, Signal, System, UpdateKind};

use crate::process::{ProcessId, identity_only, process_table};

/// Holds a runner's directory, in the environment of that runner and of all that it starts.
pub const RUNNER_VARIABLE: &str = "COLI_RUNNER";

/// Between SIGTERM and SIGKILL. An agent needs a few tenths of a second to save its conversation.
const GRACE: Duration = Duration::from_secs(2);
/// Only a process stuck in the kernel, or another user's, lasts this long.
const PATIENCE: Duration = Duration::from_secs(15);
const SCAN_INTERVAL: Duration = Duration::from_millis(20);
/// Room for a usual environment, so that one read takes it.
const ENVIRONMENT_BYTES: usize = 32 << 10;

/// The directories of the runners that this process descends from, nearest first. Blocks.
pub fn runners_of(pid: u32) -> Vec<PathBuf> {
    let Some(mut system) = process_table() else { return Vec::new() };
    let mut runners = Vec::new();
    let mut visited = HashSet::new();
    let mut next = Some(Pid::from_u32(pid));
    while let Some(pid) = next.filter(|pid| visited.insert(*pid)) {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, with_environment());
        let Some(process) = system.process(pid) else { break };
        if let Some(dir) = runner_dir(process).filter(|dir| !runners.iter().any(|known| known == dir)) {
            runners.push(dir.to_owned());
        }
        next = process.parent();
    }
    runners
}

/// Ends every process that carries `dir` in [`RUNNER_VARIABLE`], and their descendants, but never the
/// caller. Returns once they are confirmed gone.
pub async fn end_runner_processes(dir: &Path) -> io::Result<()> {
    let dir = dir.to_owned();
    tokio::task::spawn_blocking(move || end_runner_processes_blocking(&dir)).await?
}

/// Nearly every session leaves nothing, and this tells so far more cheaply than the process table does.
fn is_surely_clear(dir: &Path) -> io::Result<bool> {
    let mark = [RUNNER_VARIABLE.as_bytes(), b"=", dir.as_os_str().as_bytes()].concat();
    let mut environment = Vec::with_capacity(ENVIRONMENT_BYTES);
    for entry in fs::read_dir("/proc")? {
        let Some(pid) = entry?.file_name().to_str().and_then(|name| name.parse::<u32>().ok()) else {
            continue;
        };
        environment.clear();
        // One that cannot be read has ended, or is another user's.
        let read = File::open(format!("/proc/{pid}/environ"))
            .and_then(|file| file.take(u64::MAX).read_to_end(&mut environment));
        if read.is_ok()
            && environment.split(|byte| *byte == 0).any(|variable| variable == mark)
            && (pid != std::process::id() || has_children()?)
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn has_children() -> io::Result<bool> {
    let mut threads = fs::read_dir("/proc/self/task")?;
    threads
        .try_fold(false, |found, thread| Ok(found || !fs::read(thread?.path().join("children"))?.is_empty()))
}

pub fn end_runner_processes_blocking(dir: &Path) -> io::Result<()> {
    if cfg!(target_os = "linux") && is_surely_clear(dir).unwrap_or(false) {
        return Ok(());
    }
    let mut system = System::new().map_err(io::Error::other)?;
    let started = Instant::now();
    let mut seen = HashSet::new();
    let mut was_empty = true;
    loop {
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, with_environment());
        let members = members(&system, dir, &seen);
        // A dying process can fork behind the scan's back, so after a find it takes two empty scans.
        if members.is_empty() && was_empty {
            return Ok(());
        }
        was_empty = members.is_empty();
        if !was_empty && started.elapsed() > PATIENCE {
            return Err(survivors(dir, members.into_keys()));
        }
        for (id, process) in members {
            // A signal that fails shows in the next scan.
            let is_new = seen.insert(id);
            if started.elapsed() > GRACE {
                process.kill();
            } else if is_new {
                process.kill_with(Signal::Term);
            }
        }
        std::thread::sleep(SCAN_INTERVAL);
    }
}

/// The live processes that carry `dir` or were `seen` before, with their descendants.
fn members<'a>(system: &'a System, dir: &Path, seen: &HashSet<ProcessId>) -> HashMap<ProcessId, &'a Process> {
    let mut children: HashMap<Option<Pid>, Vec<_>> = HashMap::new();
    let mut pending = Vec::new();
    for process in system.processes().values() {
        let Some(id) = ProcessId::if_live(process) else { continue };
        if seen.contains(&id) || runner_dir(process) == Some(dir) {
            pending.push((id, process));
        } else {
            children.entry(process.parent()).or_default().push((id, process));
        }
    }
    let mut members = HashMap::new();
    while let Some((id, process)) = pending.pop() {
        pending.extend(children.remove(&Some(process.pid())).unwrap_or_default());
        if id.pid != std::process::id() {
            members.insert(id, process);
        }
    }
    members
}

fn runner_dir(process: &Process) -> Option<&Path> {
    process.environ().iter().find_map(|entry| {
        let value = entry.as_bytes().strip_prefix(RUNNER_VARIABLE.as_bytes())?.strip_prefix(b"=")?;
        (!value.is_empty()).then(|| Path::new(OsStr::from_bytes(value)))
    })
}

fn with_environment() -> ProcessRefreshKind {
    identity_only().with_environ(UpdateKind::Always)
}

fn survivors(dir: &Path, ids: impl Iterator<Item = ProcessId>) -> io::Error {
    let pids: Vec<_> = ids.map(|id| id.pid.to_string()).collect();
    let message = format!(
        "processes started by the runner in {} outlived SIGKILL (pid {}); end them, then try again",
        dir.display(),
        pids.join(", ")
    );
    io::Error::new(io::ErrorKind::TimedOut, message)
}
