//! What the TUI may ask of the operator's machine.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use coli_client::present::Tone;
use coli_engine::config::{Config, ConfigSource};
use coli_protocol::Attachment;
use coli_tui::Desktop;
use tokio::time::timeout;

use super::notification;
use crate::failure::{Context, Failure, Result};
use crate::programs;
use crate::remote::Remote;
use crate::terminal;

/// A terminal's command may last as long as its window. One that cannot start has failed by then.
const WINDOW_OPENING: Duration = Duration::from_millis(500);

#[derive(derive_new::new)]
pub struct ThisMachine {
    /// As it was at the start, so that the editor still opens on a config that is broken.
    config: Config,
    source: ConfigSource,
    place_file: Option<PathBuf>,
    #[new(default)]
    place_failure: OnceLock<Failure>,
    #[new(default)]
    pub remote: Option<Remote>,
    /// Variables to set or remove for each program that gets the terminal.
    #[new(default)]
    pub environment: Vec<(&'static str, Option<OsString>)>,
}

impl ThisMachine {
    /// Says what could not be said while the TUI had the screen.
    pub fn finish(self) -> Result {
        let failure = self.place_failure.into_inner();
        failure.map_or(Ok(()), |failure| terminal::note(Tone::Attention.of(failure.message)))
    }

    async fn run(&self, mut command: Command) -> Result<ExitStatus> {
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        programs::outlive(command).await
    }

    async fn edit(&self, file: &Path) -> Result {
        programs::editor_result(self.run(programs::editor(&self.config, file)).await?)
    }
}

#[async_trait]
impl Desktop for ThisMachine {
    async fn attach(&self, attachment: &Attachment) -> std::result::Result<(), String> {
        let config = self.source.load().map_err(|error| error.to_string())?;
        match self.run(programs::agent(attachment, &config)).await? {
            status if status.success() => Ok(()),
            status => Err(format!("{} ended with {status}.", attachment.program)),
        }
    }

    async fn shell(
        &self,
        worktree: &Path,
        variables: &BTreeMap<String, String>,
    ) -> std::result::Result<(), String> {
        if let Some(terminal) = &self.config.terminal {
            return Ok(open_window(programs::shell_in_window(terminal, worktree, variables)?).await?);
        }
        let shell = programs::shell(worktree, variables)?;
        terminal::note(Tone::Quiet.of(format!("In {}. `exit` comes back.", worktree.display())))?;
        // A shell's status is only that of the last thing typed into it.
        self.run(shell).await?;
        Ok(())
    }

    async fn edit_text(&self, text: &str) -> std::result::Result<String, String> {
        let mut file = programs::file_to_edit(text)?;
        self.edit(&file).await?;
        let edited = programs::read_text(&file);
        // The refusal names the file, which holds the only copy of the operator's words.
        file.disable_cleanup(edited.is_err());
        Ok(edited?.trim_end().to_owned())
    }

    async fn edit_config(&self) -> std::result::Result<(), String> {
        if self.remote.is_some() {
            return self.run_coli(&["config".to_owned(), "edit".to_owned()]).await;
        }
        Ok(self.edit(&programs::config_file(&self.source)?).await?)
    }

    async fn run_coli(&self, args: &[String]) -> std::result::Result<(), String> {
        let args = Vec::from_iter(args.iter().map(String::as_str));
        let command = match &self.remote {
            Some(remote) => remote.command(&args)?,
            None => {
                let mut command = Command::new(programs::own_path()?);
                command.args(self.source.context.iter().map(|name| format!("--context={name}"))).args(&args);
                command
            }
        };
        match self.run(command).await? {
            status if status.success() => Ok(()),
            status => Err(format!(
                "`coli {}` ended with {status}. What it printed is behind the board.",
                args.join(" ")
            )),
        }
    }

    fn notify(&self, title: &str, body: &str) {
        if self.config.notifications {
            notification::show(title, body);
        }
    }

    fn remember(&self, place: &str) {
        let Some(file) = &self.place_file else { return };
        if let Err(failure) = fs::write(file, place).context(format!("Cannot write {}", file.display())) {
            self.place_failure.get_or_init(|| failure);
        }
    }
}

async fn open_window(mut command: Command) -> Result {
    const DOING: &str = "Cannot run the `terminal` command";
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut window = coli_os::spawn_detached(command.into()).context(DOING)?;
    match timeout(WINDOW_OPENING, window.wait()).await.ok().transpose().context(DOING)? {
        Some(status) if !status.success() => Err(Failure::new(format!(
            "The `terminal` command ended with {status}. Correct that key, or remove it for a shell in place."
        ))),
        _ => Ok(()),
    }
}
