//! An adapter's end of its runner.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};

use crate::{Event, Input};

/// Takes a session's events, yields its inputs and starts its programs.
pub struct Link {
    pub(crate) reports: mpsc::Sender<FromAdapter>,
    pub(crate) inputs: mpsc::UnboundedReceiver<Input>,
    pub(crate) launcher: Launcher,
}

/// What an adapter tells its runner.
pub(crate) enum FromAdapter {
    Event(Event),
    PromptTyped,
    PromptRead,
    Sign(Sign),
    /// Dropped once all that came before it is on its way to the spool.
    Barrier(oneshot::Sender<()>),
}

/// What the watchdog cannot tell from a session's events.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sign {
    /// The agent is thinking or writing, and has nothing to show yet.
    Alive,
    /// Whether a command of the agent's is running. While one is, the session is not stalled.
    CommandRunning(bool),
    /// A digest of a tool call with all its input. One that the session has not had is progress.
    Step(u64),
}

impl Sign {
    /// The [`Step`](Self::Step) for a call. Give the tool's name with all its input.
    pub fn step(call: impl Hash) -> Self {
        Self::Step(digest(call))
    }
}

pub(crate) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Link {
    /// Records an event. This waits for the disk at times, and never for the daemon.
    pub async fn emit(&self, event: Event) {
        self.report(FromAdapter::Event(event)).await;
    }

    /// Says that the model has read the prompt, which delivers the messages that it carries.
    /// [`Ending::Finished`](crate::Ending::Finished) says so too.
    pub async fn prompt_was_read(&self) {
        self.report(FromAdapter::PromptRead).await;
    }

    /// From here on, only [`Self::prompt_was_read`] delivers the messages that the prompt carries.
    pub(crate) async fn prompt_is_typed(&self) {
        self.report(FromAdapter::PromptTyped).await;
    }

    /// Returns once every earlier event is in the spool: a runner does not poll its job while it writes.
    pub(crate) async fn recorded(&self) {
        let (barrier, passed) = oneshot::channel();
        self.report(FromAdapter::Barrier(barrier)).await;
        passed.await.unwrap_or_default();
    }

    /// Tells the watchdog something. It is not recorded.
    pub async fn signal(&self, sign: Sign) {
        self.report(FromAdapter::Sign(sign)).await;
    }

    /// A private directory, which is removed with the session.
    pub fn scratch_dir(&self) -> &Path {
        &self.launcher.dir
    }

    /// Waits for the next message, answer or stop. Cancel-safe, so it can be a branch of `select!`.
    pub async fn next_input(&mut self) -> Input {
        self.inputs.recv().await.unwrap_or(Input::Stop)
    }

    /// A command that runs in the session's directory, with the session's environment and no other.
    ///
    /// Its process is killed when dropped, and whatever that started is ended with the session.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.launcher.command(program)
    }

    async fn report(&self, report: FromAdapter) {
        if self.reports.send(report).await.is_err() {
            tracing::debug!("an adapter reported after its session had ended");
        }
    }
}

/// Where a session's programs run, and with what environment.
#[derive(Clone)]
pub(crate) struct Launcher {
    pub cwd: PathBuf,
    /// The runner's own directory, by which their processes are found again.
    pub dir: PathBuf,
    /// Of two entries with one name, the later counts.
    pub environment: Arc<[(OsString, OsString)]>,
}

impl Launcher {
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment.iter().cloned()).current_dir(&self.cwd).kill_on_drop(true);
        command
    }
}
