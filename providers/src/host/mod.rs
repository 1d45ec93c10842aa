//! The machine that holds a task's checkout and runs its agent.

mod entry;
mod files;
mod kubernetes;
mod link;
mod local;
mod seeding;
mod ssh;
mod workplaces;

use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use async_trait::async_trait;
pub use coli_os::{ProcessId, RUNNER_VARIABLE};
use tokio::io::{AsyncRead, AsyncWrite};

pub use self::entry::{Action, Edit, Entry, EntryKind, Links, Seed, Stamp};
pub use self::files::disk_usage;
pub use self::kubernetes::{Cluster, KubernetesHosting};
pub use self::link::serve;
pub use self::local::LocalHost;
pub(crate) use self::local::is_withheld;
pub use self::ssh::SshHosting;
pub use self::workplaces::{Connected, WorkplaceId, Workplaces};
use crate::environment::Environment;

/// The variables that hold a tracker's or a forge's token. No program that coli starts inherits them.
pub const TOKEN_VARIABLES: &[&str] =
    &["LINEAR_API_KEY", "GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// How many bytes of each output stream [`Host::run`] keeps.
pub const OUTPUT_LIMIT: u64 = 16 << 20;

/// A connection to a runner.
pub trait ByteStream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> ByteStream for T {}

/// A program to run. No shell ever sees its arguments.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct HostCommand {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: PathBuf,
    pub inherits: Environment,
    /// Added to what it inherits.
    pub env: Vec<(OsString, OsString)>,
    pub stdin: Vec<u8>,
}

/// Everything that touches a task's checkout or its processes goes through here.
#[async_trait]
pub trait Host: Send + Sync {
    /// Runs a command to its end. Past `limit` it is killed, and the error is `TimedOut`.
    async fn run(&self, command: HostCommand, limit: Duration) -> io::Result<Output>;

    /// Starts a runner, which has no terminal, makes a session of its own and outlives this process.
    async fn spawn_detached(&self, command: HostCommand) -> io::Result<()>;

    /// The whole environment that programs get here. It never holds a tracker's or a forge's token.
    fn environment(&self) -> Vec<(OsString, OsString)>;

    /// A regular file's content, or `None` if there is none. Past `limit` bytes it is an error.
    async fn read(&self, path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>>;

    /// Writes a file, making its directory if need be.
    async fn write(&self, path: &Path, content: &[u8]) -> io::Result<()>;

    /// A link that leads nowhere still takes the name.
    async fn exists(&self, path: &Path) -> io::Result<bool> {
        Ok(self.inspect(&[path.to_owned()], Links::Kept).await?.iter().any(Option::is_some))
    }

    /// Up to `limit` bytes of a file, from `offset` on.
    async fn read_part(&self, path: &Path, offset: u64, limit: u64) -> io::Result<Vec<u8>>;

    /// What is at each of these paths.
    async fn inspect(&self, paths: &[PathBuf], links: Links) -> io::Result<Vec<Option<Entry>>>;

    /// What a directory holds, down to `depth`, each by its path from there. One that is not there holds nothing.
    async fn list(&self, dir: &Path, depth: usize) -> io::Result<Vec<(PathBuf, Entry)>>;

    /// Makes these changes in order, and stops at the first that fails.
    async fn edit(&self, edits: Vec<Edit>) -> io::Result<()>;

    /// Removes a directory with all that it holds. One that is gone already is no error.
    async fn remove_dir(&self, path: &Path) -> io::Result<()> {
        self.edit(vec![Action::Remove.at(path)]).await
    }

    /// Copies `files`, which are relative, from one checkout to another, in such a way that no edit to a copy
    /// reaches its original.
    async fn copy(&self, from: &Path, to: &Path, files: &[PathBuf]) -> io::Result<()>;

    /// Removes the locks in a repository's common directory whose owners are confirmed dead, and counts them.
    async fn clear_dead_git_locks(&self, common_dir: &Path) -> io::Result<usize>;

    /// The bytes that are free on the disk where `path` is, or would be.
    async fn free_space(&self, path: &Path) -> io::Result<u64>;

    /// Whether no program uses any of these TCP ports.
    async fn has_free_ports(&self, ports: Range<u16>) -> io::Result<bool>;

    /// Connects to the runner that lives in `dir`, or gives `None` if none listens there.
    async fn connect_runner(&self, dir: &Path) -> io::Result<Option<Box<dyn ByteStream>>>;

    /// Ends the runner that lives in `dir` and every process that it started, and returns once they
    /// are confirmed gone.
    async fn end_runner(&self, dir: &Path) -> io::Result<()>;
}
