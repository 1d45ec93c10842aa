//! What every command is given.

use std::cell::Cell;
use std::fmt::Display;
use std::path::PathBuf;

use coli_client::Client;
use coli_client::present::Text;
use coli_engine::config::Config;
use coli_engine::inspect::Inspector;
use coli_protocol::reply::Done;
use coli_protocol::{Call, IssueKey, Task, command};
use serde::Serialize;

use crate::daemon;
use crate::failure::{Context, Result};
use crate::paths::Paths;
use crate::remote::{GiveUp, Remote};
use crate::{terminal, views};

/// The context and the global flags.
#[derive(derive_new::new)]
pub struct App {
    pub paths: Paths,
    pub json: bool,
    /// Present if this context's daemon is on another machine.
    pub remote: Option<Remote>,
    /// The connection of the last request, kept for the next.
    #[new(default)]
    idle: Cell<Option<Client>>,
}

impl App {
    /// A client of this context's daemon, which is started if need be.
    pub async fn client(&self) -> Result<Client> {
        self.connect(GiveUp::OnceStopped).await
    }

    pub async fn connect(&self, give_up: GiveUp) -> Result<Client> {
        match &self.remote {
            Some(remote) => remote.client(give_up).await,
            None => daemon::client(&self.paths, give_up).await,
        }
    }

    /// The config as its files have it now. A running daemon has the one that it last loaded.
    pub fn config(&self) -> Result<Config> {
        Ok(self.paths.config_source().load()?)
    }

    /// Looks at this machine with the caller's environment, and needs no daemon.
    pub fn inspector(&self) -> Inspector {
        Inspector::new(self.paths.environment())
    }

    /// Where the operator stands on the daemon's machine. From another, that is nowhere.
    pub fn cwd(&self) -> Result<PathBuf> {
        if self.remote.is_some() {
            return Ok("/".into());
        }
        std::env::current_dir().context("Cannot read the current directory")
    }

    /// A command line to suggest, in this context.
    pub fn command(&self, rest: impl Display) -> String {
        match &self.paths.context {
            Some(name) => format!("coli -c {name} {rest}"),
            None => format!("coli {rest}"),
        }
    }

    /// Prints a command's result, for a program or for a person.
    pub fn result<T: Into<Text>>(&self, json: &impl Serialize, text: impl FnOnce() -> T) -> Result {
        if self.json { terminal::print_json(json) } else { terminal::print(text()) }
    }

    /// Like [`result`](Self::result), for what a pipe gets byte for byte.
    pub fn content(&self, json: &impl Serialize, content: &str, styled: impl FnOnce() -> Text) -> Result {
        if self.json { terminal::print_json(json) } else { terminal::print_content(content, styled) }
    }

    pub async fn request<C: Call>(&self, command: C) -> Result<C::Reply> {
        let mut client = match self.idle.take() {
            Some(client) => client,
            None => self.client().await?,
        };
        let reply = client.request(command).await?;
        self.idle.set(Some(client));
        Ok(reply)
    }

    pub async fn task(&self, key: &IssueKey) -> Result<Task> {
        Ok(self.request(command::GetTask::new(key.clone())).await?.task)
    }

    /// Tells a person what is failing, since what they are shown may be stale or incomplete for that.
    pub async fn note_health(&self) -> Result {
        if self.json {
            return Ok(());
        }
        terminal::note_any(views::health::lines(&self.request(command::Status::new()).await?.health))
    }

    /// Sends a command whose only result is that it is `done`.
    pub async fn tell(&self, command: impl Call<Reply = Done>, done: impl Into<Text>) -> Result {
        self.result(&self.request(command).await?, || done)
    }

    /// Prints a list. That it is empty is not a result, so those words go to stderr.
    pub fn list<T: Serialize>(&self, items: &[T], view: impl FnOnce(&[T]) -> Text, none: &str) -> Result {
        if items.is_empty() && !self.json {
            terminal::note(none)
        } else {
            self.result(&items, || view(items))
        }
    }
}
