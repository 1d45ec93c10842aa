//! A task: the work on one issue.
//!
//! `rules` decides, with no I/O and no clock. `duty` says which effects a state calls for, and
//! `effects` carries them out.

pub mod adoption;
mod briefing;
mod checklist;
mod draft;
mod duty;
mod effects;
mod evidence;
mod flags;
mod inspection;
mod landing;
mod progress;
pub mod rebase_order;
mod results;
mod rules;
mod state;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Error, IssueKey, OperationId, RECENT_MESSAGES, SessionId, Task, Timestamp};
use coli_providers::ProviderError;
use coli_providers::git::Worktree;

pub use self::adoption::looks_for_pr;
use self::duty::Duty;
pub use self::effects::refresh_pull_request;
use self::progress::Progress;
pub use self::state::State;
use crate::entity::{Kind, Rules};
use crate::session::{SessionSpec, Terminal};
use crate::settings::{Agents, Settings};
use crate::support::prompts::BriefingError;
use crate::world::World;
use crate::world::environment::Checkout;
use crate::world::mail::task::Query;

/// All that is stored of a task.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    /// What clients see. The rules make it from the state.
    pub task: Task,
    state: State,
}

impl Record {
    /// The task's worktree, and the revision that its own work starts from.
    pub fn workspace(&self) -> Option<(Worktree, String)> {
        let worktree = Worktree { path: self.task.worktree.clone()?, branch: self.task.branch.clone()? };
        Some((worktree, self.start()?.clone()))
    }

    /// Its worktree at `dir`, as a place for the repository's programs.
    pub fn checkout(&self, dir: &Path) -> Checkout {
        Checkout::of(&self.task, dir, &self.state.recipe.layout)
    }

    pub fn terminal(&self) -> Option<&Terminal> {
        self.state.terminal.as_ref()
    }

    /// Whether some of its sub-issues may still lack their blockers.
    pub fn is_filing_sub_issues(&self) -> bool {
        self.state.has_split_to_file()
    }

    /// The branch on the forge. That of an adopted pull request has a name of its own.
    fn remote_branch(&self) -> Option<&str> {
        let own = self.state.workspace.remote_name.as_deref().or(self.task.branch.as_deref());
        self.task.open_pr().map(|pr| pr.branch.as_str()).or(own)
    }
}

impl Kind for Record {
    type Key = IssueKey;
    type Notes = State;
    type Duty = Duty;
    type Progress = Progress;

    const RULES: Rules<Self> = rules::decide;

    fn restore(state: &coli_protocol::State, notes: State) -> Option<Self> {
        Some(Self { task: state.tasks().next()?.clone(), state: notes })
    }

    fn notes(&self) -> &State {
        &self.state
    }

    fn outcome_of(&self, order: &OperationId) -> Option<Result<(), Error>> {
        self.state.agenda.outcome_of(order)
    }

    fn duties(&self) -> Vec<Duty> {
        self.state.duties()
    }

    fn alarm(&self, settings: &Settings) -> Option<Timestamp> {
        self.state.agenda.next_retry().into_iter().chain(self.state.parks_at(settings)).min()
    }

    async fn perform(&self, duty: &Duty, world: &Arc<World>) -> Result<Progress, ProviderError> {
        effects::perform(duty, self, world).await
    }

    async fn answer(key: IssueKey, query: Query, world: &World) {
        match query {
            Query::Snapshot(reply) => reply.send(inspection::snapshot_for_review(&key, world).await),
            Query::Promoted(reply) => reply.send(landing::promoted(&key, world).await),
        }
    }

    fn session(&self) -> Option<&SessionId> {
        self.state.run.as_ref().map(|run| &run.id)
    }

    fn session_inputs(&self, agents: &Agents) -> Vec<coli_runtimes::Input> {
        self.unconfirmed_inputs(agents)
    }

    async fn session_spec(&self, world: &World) -> Result<SessionSpec, BriefingError> {
        let is_resumed = self.state.run.as_ref().is_some_and(|run| run.resume.is_some());
        let messages = if is_resumed || self.task.messages.len() < RECENT_MESSAGES {
            self.task.messages.clone()
        } else {
            // A new conversation has to hear the messages that the record no longer keeps.
            world.registry.store.messages(&self.task.key, None, u32::MAX).await?.messages
        };
        briefing::session_spec(self, &messages, &world.settings(), &world.agents)
    }
}

pub fn has_expired(task: &Task, retention: Duration, now: Timestamp) -> bool {
    let is_over = task.status.is_finished() && task.hold.is_none();
    is_over && !retention.is_zero() && now.since(task.status_since) >= retention
}

pub fn no_task(key: &IssueKey) -> Error {
    Error::not_found(format!("No task {key}."))
}

/// A task that holds a slot for its work is moving its own branch, and asks the forge itself.
pub fn is_watched(task: &Task) -> bool {
    task.slot.as_ref().is_none_or(|claim| !claim.held) || !task.status.is_in_flight()
}
