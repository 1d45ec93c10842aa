//! What the TUI is given by the program that runs it. It reads no file and starts no program itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use coli_protocol::{Attachment, IssueFilter};
use jiff::tz::TimeZone;

/// The operator's machine. While an async method runs, it has the terminal. An error is words
/// for the operator.
#[async_trait]
pub trait Desktop: Send + Sync {
    /// Runs the agent's program until the operator leaves it.
    async fn attach(&self, attachment: &Attachment) -> Result<(), String>;

    async fn shell(&self, worktree: &Path, variables: &BTreeMap<String, String>) -> Result<(), String>;

    /// Runs `coli ARGS` on the daemon's machine, at this terminal.
    async fn run_coli(&self, args: &[String]) -> Result<(), String>;

    /// Has the operator's editor change `text`.
    async fn edit_text(&self, text: &str) -> Result<String, String>;

    /// Opens the config file in the operator's editor.
    async fn edit_config(&self) -> Result<(), String>;

    /// Shows a desktop notification, without waiting for it.
    fn notify(&self, title: &str, body: &str);

    /// Keeps `place` for the next start's [`Options::place`].
    fn remember(&self, place: &str);
}

#[derive(Debug, Clone)]
pub struct Options {
    pub context: String,
    /// Where coli was run.
    pub root: PathBuf,
    /// The name of the repository that `root` is in.
    pub repo: Option<String>,
    /// Shown in the header throughout, such as that the agent is scripted.
    pub label: Option<String>,
    /// The daemon is on another machine, whose files and processes are out of reach from here.
    pub is_remote: bool,
    /// What [`Desktop::remember`] was last given.
    pub place: Option<String>,
    pub views: Vec<CustomView>,
    /// Shown once at the start, such as a view's file that cannot be read.
    pub warnings: Vec<String>,
    pub color: bool,
    /// How often a running clock is redrawn.
    pub tick: Duration,
    /// How far back the header's figures go. `None` is all the way.
    pub retention: Option<Duration>,
    pub zone: TimeZone,
}

/// A named list of issues, which `:NAME` opens.
#[derive(Debug, Clone)]
pub struct CustomView {
    pub name: String,
    pub aliases: Vec<String>,
    pub description: String,
    pub filter: IssueFilter,
}

/// Why the TUI has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Quit,
    /// The operator wants it started again, from the program as it is on disk now.
    Restart,
}
