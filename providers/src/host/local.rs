//! This machine as a [`Host`].

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use async_trait::async_trait;
use coli_os::{child, socket};
use parking_lot::Mutex;
use tokio::net::TcpSocket;
use tokio::process::{Child, Command};
use tokio::task::spawn_blocking;

use super::{
    ByteStream, Edit, Entry, Host, HostCommand, Links, OUTPUT_LIMIT, RUNNER_VARIABLE, TOKEN_VARIABLES, files,
};
use crate::environment::Environment;

const RUNNER_SOCKET: &str = "runner.sock";
const SSH_AGENT: &str = "SSH_AUTH_SOCK";

/// These point git at one repository, wherever it runs. A daemon started from a git hook has them.
const GIT_LOCATION_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// The machine that the engine runs on.
pub struct LocalHost {
    environment: Mutex<BTreeMap<OsString, OsString>>,
}

impl LocalHost {
    /// Programs get this environment and no other, less tokens and whatever would misdirect them.
    pub fn new(environment: Vec<(OsString, OsString)>) -> Self {
        let passed_on = environment.into_iter().filter(|(name, _)| !is_withheld(name));
        Self { environment: Mutex::new(passed_on.collect()) }
    }

    /// Gives programs started from now on this ssh agent.
    pub fn set_ssh_auth_sock(&self, socket: PathBuf) {
        self.environment.lock().insert(SSH_AGENT.into(), socket.into());
    }

    /// A shell's ssh agent ends with its login, so the latest one takes its place.
    fn inherited(&self, environment: &Environment) -> BTreeMap<OsString, OsString> {
        let own = self.environment.lock();
        let mut variables = environment.over(&own);
        variables.extend(own.get(OsStr::new(SSH_AGENT)).map(|socket| (SSH_AGENT.into(), socket.clone())));
        variables
    }

    fn spawn(
        &self,
        command: &HostCommand,
        output: fn() -> Stdio,
        start: fn(Command) -> io::Result<Child>,
    ) -> io::Result<Child> {
        let cwd = if command.cwd.as_os_str().is_empty() { Path::new("/") } else { &command.cwd };
        let variables = self.inherited(&command.inherits);
        let search_path = variables.get(OsStr::new("PATH"));
        // One that is not found fails below, with the system's own error.
        let found = which::which_in(&command.program, search_path, cwd);
        let mut process = Command::new(found.as_ref().map_or(&*command.program, |path| path.as_os_str()));
        process.args(&command.args).env_clear().envs(&variables).envs(command.env.clone());
        process.stdin(if command.stdin.is_empty() { Stdio::null() } else { Stdio::piped() });
        process.stdout(output()).stderr(output());
        process.current_dir(cwd);
        start(process).map_err(|error| {
            let message = format!("cannot start {} in {}: {error}", command.program.display(), cwd.display());
            io::Error::new(error.kind(), message)
        })
    }
}

pub fn is_withheld(name: &OsStr) -> bool {
    name == RUNNER_VARIABLE
        || TOKEN_VARIABLES.iter().chain(GIT_LOCATION_VARIABLES).any(|withheld| name == *withheld)
}

#[async_trait]
impl Host for LocalHost {
    async fn run(&self, command: HostCommand, limit: Duration) -> io::Result<Output> {
        let leader = self.spawn(&command, Stdio::piped, coli_os::spawn_without_terminal)?;
        child::finish(leader, &command.stdin, OUTPUT_LIMIT, limit).await?.ok_or_else(|| {
            let message = format!("{} did not finish within {limit:?}", command.program.display());
            io::Error::new(ErrorKind::TimedOut, message)
        })
    }

    async fn spawn_detached(&self, command: HostCommand) -> io::Result<()> {
        let child = self.spawn(&command, Stdio::null, coli_os::spawn_self_detaching)?;
        tokio::spawn(child::reap(child, command.stdin));
        Ok(())
    }

    fn environment(&self) -> Vec<(OsString, OsString)> {
        self.environment.lock().clone().into_iter().collect()
    }

    async fn read(&self, path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let path = path.to_owned();
        spawn_blocking(move || files::read(&path, limit)).await?
    }

    async fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        let (path, content) = (path.to_owned(), content.to_owned());
        spawn_blocking(move || files::replace(&path, &content)).await?
    }

    async fn read_part(&self, path: &Path, offset: u64, limit: u64) -> io::Result<Vec<u8>> {
        let path = path.to_owned();
        spawn_blocking(move || files::read_part(&path, offset, limit)).await?
    }

    async fn inspect(&self, paths: &[PathBuf], links: Links) -> io::Result<Vec<Option<Entry>>> {
        let paths = paths.to_owned();
        spawn_blocking(move || paths.iter().map(|path| files::inspect(path, links)).collect()).await?
    }

    async fn list(&self, dir: &Path, depth: usize) -> io::Result<Vec<(PathBuf, Entry)>> {
        let dir = dir.to_owned();
        spawn_blocking(move || files::list(&dir, depth)).await?
    }

    async fn edit(&self, edits: Vec<Edit>) -> io::Result<()> {
        spawn_blocking(move || edits.iter().try_for_each(files::edit)).await?
    }

    async fn clear_dead_git_locks(&self, common_dir: &Path) -> io::Result<usize> {
        let dir = common_dir.to_owned();
        spawn_blocking(move || coli_os::clear_dead_git_locks(&dir)).await?
    }

    async fn copy(&self, from: &Path, to: &Path, names: &[PathBuf]) -> io::Result<()> {
        let (from, to, names) = (from.to_owned(), to.to_owned(), names.to_owned());
        spawn_blocking(move || names.iter().try_for_each(|name| files::copy(&from, &to, name))).await?
    }

    async fn free_space(&self, path: &Path) -> io::Result<u64> {
        let path = path.to_owned();
        spawn_blocking(move || files::free_space(&path)).await?
    }

    /// It binds each, and never listens.
    async fn has_free_ports(&self, ports: Range<u16>) -> io::Result<bool> {
        let is_taken = |bound: io::Result<()>| bound.is_err_and(|error| error.kind() == ErrorKind::AddrInUse);
        for port in ports {
            let v4 = TcpSocket::new_v4()?.bind((Ipv4Addr::UNSPECIFIED, port).into());
            // A machine without IPv6 fails in some other way.
            let v6 = TcpSocket::new_v6().and_then(|socket| socket.bind((Ipv6Addr::UNSPECIFIED, port).into()));
            if is_taken(v4) || is_taken(v6) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn connect_runner(&self, dir: &Path) -> io::Result<Option<Box<dyn ByteStream>>> {
        let stream = socket::connect(&socket::path_for(dir, RUNNER_SOCKET)).await?;
        Ok(stream.map(|stream| Box::new(stream) as _))
    }

    async fn end_runner(&self, dir: &Path) -> io::Result<()> {
        coli_os::end_runner_processes(dir).await?;
        coli_os::if_present(tokio::fs::remove_file(socket::path_for(dir, RUNNER_SOCKET)).await).map(drop)
    }
}
