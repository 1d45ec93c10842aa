//! Finding a world's processes, wherever in the process tree they have ended up.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

pub struct Process {
    pub pid: u32,
    pub args: Vec<String>,
    pub environment: Vec<(String, String)>,
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.pid, self.args.join(" "))
    }
}

/// A world's home is a fresh directory, so only what its test started has that in `HOME`.
pub fn processes_at_home(home: &Path) -> Vec<Process> {
    let mut system = System::new().unwrap();
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let mark = OsString::from(format!("HOME={}", home.display()));
    let ours = system.processes().values().filter(|process| process.environ().contains(&mark));
    let variable =
        |entry: &OsString| entry.to_str()?.split_once('=').map(|(name, value)| (name.into(), value.into()));
    // Until it has started its own program, a child looks like the `coli` that has forked it.
    let is_unstarted = |process: &sysinfo::Process| {
        let parent = process.parent().and_then(|pid| system.process(pid));
        let is_coli = process.cmd().first().is_some_and(|program| Path::new(program).ends_with("coli"));
        is_coli && parent.is_some_and(|parent| parent.cmd() == process.cmd())
    };
    ours.filter(|process| process.status() != ProcessStatus::Zombie && !is_unstarted(process))
        .map(|process| Process {
            pid: process.pid().as_u32(),
            args: process.cmd().iter().map(|arg| arg.to_string_lossy().into_owned()).collect(),
            environment: process.environ().iter().filter_map(variable).collect(),
        })
        .collect()
}

impl Process {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Whether it is one of those that stay while no task runs.
    pub fn is_the_daemons(&self) -> bool {
        self.args.get(1).is_some_and(|arg| ["daemon", "supervisor", "vault"].contains(&arg.as_str()))
    }

    /// The runners of a prepared base do not count, since they come and go beside a task's own.
    pub fn is_a_tasks_runner(&self) -> bool {
        let is_runner = self.args.get(1).is_some_and(|arg| arg == "runner");
        let session = self.variable("COLI_RUNNER").and_then(|dir| dir.rsplit('/').next());
        is_runner && session.is_some_and(|session| !session.contains(".base"))
    }
}

pub fn signal(pid: u32, signal: Signal) {
    let sent = kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal);
    assert!(matches!(sent, Ok(()) | Err(Errno::SRCH)), "signalling {pid}: {sent:?}");
}
