//! Opens a window, tells its session what is seen there, and does what that says.

use std::io::{self, ErrorKind};
use std::time::Duration;

use coli_os::ProcessId;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::collar::Collar;
use super::inbox::Inbox;
use super::session::{Act, Session};
use super::{NO_TMUX, dialect, transcript, window};
use crate::cli::failure::needs;
use crate::{Brief, Ending, Link, PermissionMode, Setup};

/// Each look starts one short process.
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
const TYPING_INTERVAL: Duration = Duration::from_millis(50);

pub async fn run(
    collar: &Collar,
    brief: &Brief,
    mode: PermissionMode,
    link: &mut Link,
) -> io::Result<Ending> {
    let inbox = Inbox::create(link.scratch_dir()).await?;
    if let Some(dialect) = collar.dialect {
        dialect.lend_settings(link).await;
    }
    let command_line = dialect::command_line(collar, brief, mode, link).await?;
    let launched_at = jiff::Timestamp::now();
    let pid = match window::open(link, &brief.cwd, &command_line, &inbox.script()).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(needs(Setup::Tmux, NO_TMUX.to_owned()));
        }
        opened => opened?,
    };
    let process = spawn_blocking(move || ProcessId::of(pid)).await?;
    let session = Session::new(collar, brief, Uuid::new_v4());
    let ending = Driver { session, inbox, process, launched_at, start: Instant::now() }.follow(link).await;
    if let Err(error) = window::dismiss(link).await {
        tracing::debug!(%error, "the window had gone already");
    }
    ending
}

struct Driver<'a> {
    session: Session<'a>,
    inbox: Inbox,
    process: Option<ProcessId>,
    launched_at: jiff::Timestamp,
    start: Instant,
}

impl Driver<'_> {
    async fn follow(mut self, link: &mut Link) -> io::Result<Ending> {
        loop {
            let interval = if self.session.is_typing() { TYPING_INTERVAL } else { LOOK_INTERVAL };
            let input = tokio::select! {
                input = link.next_input() => Some(input),
                () = sleep(interval) => None,
            };
            self.read_inbox().await?;
            input.into_iter().for_each(|input| self.session.on_input(input));
            if let Some(ending) = self.act(link).await? {
                return Ok(ending);
            }
            // Last, so that nothing comes between a look and the keys that it allows.
            self.look(link).await?;
            if let Some(ending) = self.act(link).await? {
                return Ok(ending);
            }
        }
    }

    async fn read_inbox(&mut self) -> io::Result<()> {
        // A hook's end of a turn comes after the transcript's account of it.
        let hooks = self.inbox.hooks().await?;
        for record in self.inbox.records().await? {
            match record {
                Ok(record) if transcript::is_before(&record, self.launched_at) => {}
                Ok(record) => self.session.on_record(&record),
                Err(error) => tracing::warn!(%error, "a line of the transcript is not JSON"),
            }
        }
        for payload in hooks {
            match payload {
                Ok(payload) => self.session.on_hook(&payload),
                Err(error) if error.is_eof() => tracing::debug!("a hook was called off"),
                Err(error) => {
                    self.session.warn(format!("A hook was given something that is not JSON: {error}"))
                }
            }
        }
        Ok(())
    }

    async fn look(&mut self, link: &Link) -> io::Result<()> {
        let (pane, process) = (window::look(link).await, self.process);
        if pane.is_err() && !spawn_blocking(move || process.is_some_and(|it| it.is_alive())).await? {
            self.session.on_vanished();
        } else {
            self.session.on_look(pane.map_err(|error| error.to_string()), self.start.elapsed());
        }
        Ok(())
    }

    /// A paste that fails ends the session, so that half an envelope is never sent.
    async fn act(&mut self, link: &Link) -> io::Result<Option<Ending>> {
        for act in self.session.take_acts() {
            match act {
                Act::Emit(event) => link.emit(event).await,
                Act::Signal(sign) => link.signal(sign).await,
                Act::PromptTyped => link.prompt_is_typed().await,
                Act::PromptRead => link.prompt_was_read().await,
                Act::Record => link.recorded().await,
                Act::Paste(texts) => window::paste(link, &texts).await?,
                Act::Enter => window::press_enter(link).await?,
                Act::End(ending) => return Ok(Some(ending)),
            }
        }
        Ok(None)
    }
}
