//! What gives a task a workplace away from the daemon: a directory on an ssh host, or a pod and its volume.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use coli_os::Transport;
use tokio::time::Instant;

use super::Host;

/// How long an operator is kept waiting for a workplace that is on its way.
const PATIENCE: Duration = Duration::from_mins(2);

/// One task's stay on one host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorkplaceId {
    pub store: String,
    pub name: String,
}

impl WorkplaceId {
    const SCRATCH: &str = "doctor";

    /// For a look at the host. It keeps nothing.
    pub fn scratch() -> Self {
        Self { store: uuid::Uuid::new_v4().to_string(), name: Self::SCRATCH.to_owned() }
    }

    pub(super) fn is_scratch(&self) -> bool {
        self.name == Self::SCRATCH
    }
}

/// A workplace, for as long as one link to it lasts. After that every call fails as `NotConnected`.
#[derive(Clone)]
pub struct Connected {
    pub host: Arc<dyn Host>,
    pub dir: PathBuf,
    /// Where the host's workplaces can share a repository's history.
    pub shared_dir: Option<PathBuf>,
    /// The `coli` binary there, and its version.
    pub program: PathBuf,
    pub version: String,
    /// For git, which shares the link's connection if it can.
    pub transport: Transport,
    /// For the operator's terminal, which has to outlive the daemon. With how `coli` is started through it.
    pub entrance: (Transport, String),
}

/// A host that is out of reach fails as `NotConnected`, and a workplace that is still on its way as `WouldBlock`.
#[async_trait]
pub trait Workplaces: Send + Sync {
    /// Makes whatever the workplace lacks. Once this succeeds, nothing of an earlier pod's still runs.
    async fn provision(&self, id: &WorkplaceId) -> io::Result<()>;

    /// Makes nothing.
    async fn connect(&self, id: &WorkplaceId) -> io::Result<Connected>;

    /// Whether a workplace is out of reach after [`rest`](Self::rest), and so cannot change.
    fn closes_at_rest(&self) -> bool {
        false
    }

    /// Gives back what is only needed while something runs. The files stay.
    async fn rest(&self, _id: &WorkplaceId) -> io::Result<()> {
        Ok(())
    }

    async fn remove(&self, id: &WorkplaceId) -> io::Result<()>;

    /// The names of the workplaces that this store has there.
    async fn list(&self, store: &str) -> io::Result<Vec<String>>;

    /// What the host knows of why a process was killed there, as a sentence.
    async fn cause_of_death(&self, _id: &WorkplaceId) -> Option<String> {
        None
    }

    /// [`provision`](Self::provision), for a caller that does not try again by itself.
    async fn provision_patiently(&self, id: &WorkplaceId) -> io::Result<()> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            match self.provision(id).await {
                Err(error) if error.kind() == ErrorKind::WouldBlock && Instant::now() < deadline => {}
                outcome => return outcome,
            }
        }
    }
}

pub(super) fn unreachable(words: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::NotConnected, words.to_string())
}
