//! Which process is which, and starting one that outlives this one.

use std::io;

use process_wrap::tokio::{CommandWrap, CommandWrapper, ProcessSession};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
use tokio::process::{Child, Command};

/// One process. A pid alone is not that, because pids are reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    pub start_time: u64,
}

impl ProcessId {
    /// The live process with this pid. A zombie counts as gone. Blocks.
    pub fn of(pid: u32) -> Option<Self> {
        let pid = Pid::from_u32(pid);
        let mut system = process_table()?;
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, identity_only());
        system.process(pid).and_then(Self::if_live)
    }

    /// Whether this very process still runs. Blocks.
    pub fn is_alive(&self) -> bool {
        Self::of(self.pid) == Some(*self)
    }

    pub(crate) fn if_live(process: &Process) -> Option<Self> {
        let gone = matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead);
        (!gone).then(|| Self { pid: process.pid().as_u32(), start_time: process.start_time() })
    }
}

pub(crate) fn process_table() -> Option<System> {
    System::new().inspect_err(|error| tracing::error!(%error, "cannot read the process table")).ok()
}

/// Pid, parent, status and start time. Linux would list threads as processes too.
pub(crate) fn identity_only() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

/// Starts a command as the leader of a process group, with no terminal to prompt at.
///
/// A new session takes a `fork`, which copies this process's page tables and costs more than most runs
/// of git do. So it is made only to get away from a terminal. Name the program by its path, or the
/// standard library forks to search for it.
pub fn spawn_without_terminal(mut command: Command) -> io::Result<Child> {
    if has_terminal() { spawn_detached(command) } else { command.process_group(0).spawn() }
}

/// Like [`spawn_detached`] but as cheap as [`spawn_without_terminal`], for a program that calls [`detach`].
pub fn spawn_self_detaching(mut command: Command) -> io::Result<Child> {
    if has_terminal() { spawn_detached(command) } else { command.spawn() }
}

/// Puts this process in a session of its own, unless it leads a group already.
pub fn detach() -> io::Result<()> {
    match rustix::process::setsid() {
        Ok(_) | Err(Errno::PERM) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

fn has_terminal() -> bool {
    !std::fs::File::open("/dev/tty").is_err_and(|error| Errno::from_io_error(&error) == Some(Errno::NXIO))
}

/// Starts a command in a session of its own, so it has no terminal and no signal to this process's
/// group reaches it. Dropping the child leaves it running.
pub fn spawn_detached(mut command: Command) -> io::Result<Child> {
    // Spawning through a `CommandWrap` would give a child whose `wait` waits for its whole group.
    ProcessSession.pre_spawn(&mut command, &CommandWrap::with_new("", |_| {}))?;
    command.kill_on_drop(false).spawn()
}
