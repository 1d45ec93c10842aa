//! A task: the work on one issue.
//!
//! `rules` decides, with no I/O and no clock. `duty` says which effects a state calls for, `effects`
//! carries them out, and `actor` joins the three to the registry.

mod actor;
mod briefing;
mod checklist;
mod draft;
mod duty;
mod effects;
mod input;
mod notes;
mod results;
mod rules;
mod split;

use coli_protocol::{Error, IssueKey, Task};
use coli_providers::git::Worktree;

pub use self::actor::{Message, TaskActor, park};
pub use self::input::{Input, IssueFacts, News, Order, RepoChoice};
use self::notes::Notes;
use crate::registry::{Loaded, RegistryError};

/// All that is stored of a task.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub task: Task,
    notes: Notes,
}

impl Record {
    pub fn from_loaded(loaded: &Loaded) -> Result<Option<Self>, RegistryError> {
        let Some(task) = loaded.state.tasks().next() else { return Ok(None) };
        Ok(Some(Self { task: task.clone(), notes: loaded.notes()?.unwrap_or_default() }))
    }

    /// The task's worktree, and the revision that its work starts from.
    pub fn workspace(&self) -> Option<(Worktree, String)> {
        let worktree = Worktree { path: self.task.worktree.clone()?, branch: self.task.branch.clone()? };
        Some((worktree, self.notes.start_point.clone()?))
    }

    pub fn terminal_session(&self) -> Option<&coli_protocol::SessionId> {
        self.notes.terminal.as_ref().map(|terminal| &terminal.session)
    }
}

pub fn no_task(key: &IssueKey) -> Error {
    Error::not_found(format!("No task {key}."))
}
