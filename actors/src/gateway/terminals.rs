//! The operator's ways in: a conversation, an agent's window, and a shell.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use coli_protocol::command::handler::TerminalHandler;
use coli_protocol::command::{Attach, Detach, Pane, Shell};
use coli_protocol::reply::{self, Done};
use coli_protocol::{Attachment, Conversation, Error, ErrorCode, IssueKey, OperationId, Spend, Task};
use coli_providers::host::{HostCommand, ProcessId};
use coli_runtimes::PermissionMode;
use coli_runtimes::window::{self, TMUX, TMUX_VARIABLES};

use super::{Gateway, Result};
use crate::session::Terminal;
use crate::world::mail::task::Order;
use crate::world::site::Site;

const CAPTURE_LIMIT: Duration = Duration::from_secs(5);

#[async_trait]
impl TerminalHandler for Gateway {
    async fn attach(&self, id: &OperationId, command: Attach) -> Result<Attachment> {
        let key = &command.key;
        let client = Terminal::client(command.pid).await?;
        let task = self.task(key).await?;
        let site = self.visit(id, &task, client).await?;
        if let Some(Spend { runtime, session, .. }) = self.window_of(&task) {
            let dir = site.dir_of(session);
            capture(key, &site, &dir).await?;
            let attachment =
                Attachment::builder().runtime(runtime).program(TMUX).args(window::enter()).cwd(dir);
            let attachment =
                attachment.env(Default::default()).unset(TMUX_VARIABLES.map(String::from).into());
            return site.entrance(attachment.build());
        }
        self.world.order(key, id, Order::Attach { client }).await?;
        let record = self.record(key).await?;
        let mode = self.world.settings().attach_permission_mode;
        let task = &record.task;
        let terminal = record.terminal();
        let (Some(terminal), Some(conversation), Some(cwd)) = (terminal, &task.conversation, &task.worktree)
        else {
            return Err(cannot_open(key));
        };
        let variables = record.checkout(cwd).outfit(&site).await?.environment.for_terminal();
        let attachment = terminal.attachment(conversation, mode, cwd, variables, &site, &self.world);
        site.entrance(attachment.ok_or_else(|| cannot_open(key))?)
    }

    async fn detach(&self, id: &OperationId, command: Detach) -> Result<Done> {
        self.order(&command.key, id, Order::Detach).await
    }

    async fn shell(&self, id: &OperationId, command: Shell) -> Result<Attachment> {
        let key = &command.key;
        let client = Terminal::client(command.pid).await?;
        let task = self.task(key).await?;
        let Some(worktree) = task.worktree.clone() else {
            return Err(Error::wrong_state(format!(
                "{key} is {}, and has no worktree. `coli resume {key}` makes it.",
                task.status.phrase()
            )));
        };
        let site = self.visit(id, &task, client).await?;
        let variables =
            self.record(key).await?.checkout(&worktree).outfit(&site).await?.environment.for_terminal();
        let args = ["-c", r#"exec "${SHELL:-sh}""#].map(String::from).into();
        let shell = Attachment::builder().runtime("").program("sh").args(args).cwd(worktree);
        site.entrance(shell.env(variables).unset(Vec::new()).build())
    }

    async fn pane(&self, _: &OperationId, command: Pane) -> Result<reply::Pane> {
        let key = &command.key;
        let task = self.task(key).await?;
        let Some(Spend { session, .. }) = self.window_of(&task) else {
            return Err(Error::wrong_state(format!(
                "{key} is {}, and has no agent in a window.",
                task.status.phrase()
            )));
        };
        let site = self.world.connect(task.workplace.as_ref()).await?;
        let text = capture(key, &site, &site.dir_of(session)).await?;
        Ok(reply::Pane::new(self.world.secrets_of(&task).await.redact(&text)))
    }
}

impl Gateway {
    /// A planner and a reviewer only read, in a terminal too.
    pub(super) fn attach_to_read(
        &self,
        owner: &impl Display,
        terminal: Option<&Terminal>,
        conversation_in: Option<(&Conversation, &PathBuf)>,
    ) -> Result<Attachment> {
        let attachment = terminal.zip(conversation_in).and_then(|(terminal, (conversation, cwd))| {
            terminal.attachment(
                conversation,
                PermissionMode::Plan,
                cwd,
                [].into(),
                &self.world.here,
                &self.world,
            )
        });
        attachment.ok_or_else(|| cannot_open(owner))
    }

    /// Keeps the task's workplace up for `client`, and makes sure that its worktree is still there.
    async fn visit(&self, id: &OperationId, task: &Task, client: ProcessId) -> Result<Site> {
        let key = &task.key;
        let world = &self.world;
        let Some(worktree) = &task.worktree else { return Ok(world.here.clone()) };
        let site = match &task.workplace {
            Some(workplace) => {
                world.order(key, &OperationId::new(format!("{id}.visit")), Order::Visit { client }).await?;
                world.handle_of(workplace)?.provision_patiently(&world.here).await?
            }
            None => world.here.clone(),
        };
        let replica = world.replica(&site, key, &task.repo_path).await?;
        if replica.owns(worktree).await? {
            replica.renew_loan(worktree).await?;
            return Ok(site);
        }
        Err(Error::wrong_state(format!(
            "The worktree {} is gone. `coli resume {key}` makes it again from its last checkpoint.",
            worktree.display()
        )))
    }

    /// The ledger's entry for the session that runs, if that has a window.
    fn window_of<'a>(&self, task: &'a Task) -> Option<&'a Spend> {
        let entry = task.spend.iter().find(|entry| Some(&entry.session) == task.session.as_ref());
        entry.filter(|entry| self.world.agents.capabilities(&entry.runtime).window)
    }
}

fn cannot_open(owner: &impl Display) -> Error {
    Error::new(ErrorCode::Unsupported, format!("{owner} has no conversation that a terminal can open."))
}

async fn capture(key: &IssueKey, site: &Site, dir: &Path) -> Result<String> {
    let command = HostCommand {
        program: TMUX.into(),
        args: window::capture().into_iter().map(Into::into).collect(),
        cwd: dir.to_owned(),
        ..HostCommand::default()
    };
    let cause = match site.host.run(command, CAPTURE_LIMIT).await {
        Ok(output) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned());
        }
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Error::wrong_state(format!("The window of {key} is just opening or closing ({cause}). Try again.")))
}
