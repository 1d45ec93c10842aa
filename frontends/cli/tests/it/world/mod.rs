//! A home, a repository and an environment of their own, and nothing else.
//!
//! `PATH` holds only `git` and `sh`, so no test can reach an agent that happens to be installed.

mod processes;
mod running;
mod services;
mod socket;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

pub use self::processes::{Process, processes_at_home, signal};
pub use self::running::{Ended, Running};
pub use self::services::Services;
pub use self::socket::Socket;

const COLI: &str = env!("CARGO_BIN_EXE_coli");

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Dropping it stops its daemons, and fails the test if any process outlives that.
pub struct World {
    _dir: TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    /// Has one commit on `main`. Commands run here.
    pub repo: PathBuf,
    environment: BTreeMap<OsString, OsString>,
}

impl World {
    pub fn new() -> Self {
        Self::with_environment(Vec::new())
    }

    /// `changes` may bring another `HOME`, which then has to have a git identity.
    pub fn with_environment(changes: Vec<(OsString, OsString)>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        write(&root.join("home/.gitconfig"), "[user]\nname = coli tests\nemail = tests@example.invalid\n");
        fs::create_dir(root.join("tmp")).unwrap();
        fs::create_dir(root.join("bin")).unwrap();
        for program in ["git", "sh"] {
            std::os::unix::fs::symlink(which::which(program).unwrap(), root.join("bin").join(program))
                .unwrap();
        }
        let mut environment = BTreeMap::from([("GIT_CONFIG_NOSYSTEM".into(), "1".into())]);
        for (name, dir) in [("HOME", "home"), ("TMPDIR", "tmp"), ("PATH", "bin")] {
            environment.insert(OsString::from(name), root.join(dir).into_os_string());
        }
        environment.extend(changes);
        let home = PathBuf::from(&environment[OsStr::new("HOME")]);
        let world = Self { _dir: dir, repo: root.join("app"), root, home, environment };
        world.add_repo("app");
        world
    }

    pub fn add_repo(&self, name: &str) -> PathBuf {
        let repo = self.root.join(name);
        write(&repo.join("README.md"), "# A project\n");
        self.git_in(&repo, &["init", "--quiet", "--initial-branch=main"]);
        self.git_in(&repo, &["add", "--all"]);
        self.git_in(&repo, &["commit", "--quiet", "--message=Start"]);
        repo
    }

    pub fn commit(&self, file: &str, content: &str) {
        write(&self.repo.join(file), content);
        self.git(&["add", "--", file]);
        self.git(&["commit", "--quiet", "--message", file]);
    }

    pub fn git(&self, args: &[&str]) -> String {
        self.git_in(&self.repo, args)
    }

    fn git_in(&self, dir: &Path, args: &[&str]) -> String {
        let output = Command::new("git")
            .args(args)
            .current_dir(dir)
            .env_clear()
            .envs(&self.environment)
            .output()
            .unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    #[cfg(feature = "real-agents")]
    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        self.environment.get(OsStr::new(name)).map(PathBuf::from)
    }

    pub fn config_dir(&self) -> PathBuf {
        self.home.join(".config/colinear")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.home.join(".local/state/colinear")
    }

    /// A connection to the daemon, if one is listening.
    pub fn socket(&self) -> std::io::Result<Socket> {
        Socket::connect(&coli_os::socket::path_for(&self.state_dir(), "coli.sock"))
    }

    /// Writes a file in the config directory.
    pub fn configure(&self, file: &str, content: impl ToString) -> PathBuf {
        let path = self.config_dir().join(file);
        write(&path, &content.to_string());
        path
    }

    /// A `coli` command line, for a test that changes it before it runs.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(COLI);
        command.args(args).current_dir(&self.repo).env_clear().envs(&self.environment);
        command
    }

    pub fn coli(&self, args: &[&str]) -> Ended {
        self.spawn(args).finish()
    }

    pub fn coli_with(&self, args: &[&str], change: impl FnOnce(&mut Command) -> &mut Command) -> Ended {
        Running::piped(change(&mut self.command(args))).finish()
    }

    pub fn coli_reading(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Ended {
        let mut running = self.spawn(args);
        running.send(stdin);
        running.finish()
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        Running::piped(&mut self.command(args))
    }

    pub fn at_terminal(&self, args: &[&str]) -> Running {
        Running::at_terminal(&self.command(args))
    }

    /// The stdout of a command that has to succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        self.coli(args).exits(0).stdout
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.coli(&[args, &["--json"]].concat()).exits(0).json()
    }

    #[track_caller]
    pub fn task(&self, key: &str) -> Value {
        self.json(&["show", key])
    }

    #[track_caller]
    pub fn wait_for(&self, key: &str, statuses: &str) -> Value {
        self.json(&["wait", key, "--until", statuses, "--timeout", "100"])
    }

    /// Files an issue, and gives it a worktree and no agent.
    #[track_caller]
    pub fn manual_task(&self, title: &str) -> Value {
        self.coli(&["run", "--manual", "--json", title]).exits(3).json()
    }

    #[track_caller]
    pub fn daemon_pid(&self) -> u32 {
        self.json(&["daemon", "status"])["pid"].as_u64().unwrap().try_into().unwrap()
    }

    /// Every live process that has this world's home.
    pub fn processes(&self) -> Vec<Process> {
        processes_at_home(&self.home)
    }

    /// The pids of the `coli` processes with this subcommand. Looking starts nothing.
    pub fn pids_of(&self, subcommand: &str) -> Vec<u32> {
        let is_it = |process: &Process| process.args.get(1..).is_some_and(|args| args == [subcommand]);
        self.processes().into_iter().filter(is_it).map(|process| process.pid).collect()
    }

    pub fn runners_of_tasks(&self) -> Vec<u32> {
        self.processes().into_iter().filter(Process::is_a_tasks_runner).map(|process| process.pid).collect()
    }

    /// Kills the daemon, and waits for its successor without running a command.
    pub fn crash_daemon(&self) -> u32 {
        let old = self.daemon_pid();
        signal(old, Signal::KILL);
        let pid_file = self.state_dir().join("daemon.pid");
        eventually("another daemon", || {
            fs::read_to_string(&pid_file).ok()?.parse().ok().filter(|new| *new != old)
        })
    }

    fn stop_daemons(&self) {
        for daemon in
            self.processes().iter().filter(|process| process.args.get(1).is_some_and(|arg| arg == "daemon"))
        {
            self.coli_with(&["daemon", "stop"], |command| command.envs(daemon.environment.clone()));
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.stop_daemons();
        let deadline = Instant::now() + if std::thread::panicking() { Duration::ZERO } else { PATIENCE / 4 };
        while !self.processes().is_empty() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
        let left = self.processes();
        // Twice over: a supervisor may have replaced its daemon before its own turn came.
        left.iter().for_each(|process| signal(process.pid, Signal::KILL));
        self.processes().iter().for_each(|process| signal(process.pid, Signal::KILL));
        if std::thread::panicking() {
            println!("{}", fs::read_to_string(self.state_dir().join("coli.log")).unwrap_or_default());
        } else {
            assert!(left.is_empty(), "processes were left behind: {left:?}");
        }
    }
}

pub fn write(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn write_script(path: &Path, body: &str) {
    write(path, &format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Looks until there is something to see.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        // Often at first, so that a benchmark can time the wait.
        std::thread::sleep(
            (start.elapsed() / 50).clamp(Duration::from_micros(100), Duration::from_millis(20)),
        );
    }
}

/// One field of each record in a JSON array.
#[track_caller]
pub fn each<'a>(records: &'a Value, field: &str) -> Vec<&'a str> {
    records.as_array().unwrap().iter().map(|record| record[field].as_str().unwrap()).collect()
}
