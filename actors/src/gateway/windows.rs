//! The window of an agent that runs in its own interface: looking at it, and the way in.

use std::path::{Path, PathBuf};
use std::time::Duration;

use coli_protocol::{Attachment, Error, IssueKey, Outcome, Task};
use coli_providers::host::HostCommand;
use coli_runtimes::window::{self, TMUX, TMUX_VARIABLES};

use super::Gateway;

const CAPTURE_LIMIT: Duration = Duration::from_secs(5);

impl Gateway {
    pub(super) async fn pane(&self, key: &IssueKey) -> Result<Outcome, Error> {
        let task = self.task(key).await?;
        let Some((_, dir)) = self.window_of(&task) else {
            return Err(Error::wrong_state(format!(
                "{key} is {}, and has no agent in a window.",
                task.status
            )));
        };
        let text = self.capture(key, &dir).await?;
        Ok(Outcome::Pane { pane: self.world.secrets_at(task.worktree.as_deref()).await.redact(&text) })
    }

    /// `None` if the task has no window.
    pub(super) async fn entrance(&self, task: &Task) -> Result<Option<Attachment>, Error> {
        let Some((runtime, dir)) = self.window_of(task) else { return Ok(None) };
        self.capture(&task.key, &dir).await?;
        let attachment = Attachment::builder().runtime(runtime).program(TMUX).args(window::enter()).cwd(dir);
        Ok(Some(attachment.env(Default::default()).unset(TMUX_VARIABLES.map(String::from).into()).build()))
    }

    /// Its runtime, and its runner's directory.
    fn window_of(&self, task: &Task) -> Option<(String, PathBuf)> {
        let entry = task.spend.iter().find(|entry| Some(&entry.session) == task.session.as_ref());
        let entry = entry.filter(|entry| self.world.agents.capabilities(&entry.runtime).window);
        entry.map(|entry| (entry.runtime.clone(), self.world.runners.dir_of(&entry.session)))
    }

    async fn capture(&self, key: &IssueKey, dir: &Path) -> Result<String, Error> {
        let command = HostCommand {
            program: TMUX.into(),
            args: window::capture().into_iter().map(Into::into).collect(),
            cwd: dir.to_owned(),
            ..HostCommand::default()
        };
        let cause = match self.world.host.run(command, CAPTURE_LIMIT).await {
            Ok(output) if output.status.success() => {
                return Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned());
            }
            Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            Err(error) => error.to_string(),
        };
        Err(Error::wrong_state(format!(
            "The window of {key} is just opening or closing ({cause}). Try again."
        )))
    }
}
