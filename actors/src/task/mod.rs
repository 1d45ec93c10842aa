//! A task: the work on one issue.
//!
//! `rules` decides, with no I/O and no clock. `duty` says which effects a state calls for, and
//! `effects` carries them out.

pub mod adoption;
mod blame;
mod briefing;
mod checklist;
mod draft;
mod duty;
mod effects;
mod evidence;
mod flags;
mod glance;
mod input;
mod notes;
pub mod rebase_order;
mod results;
mod rules;
mod split;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Error, IssueKey, OperationId, SessionId, Task, Timestamp};
use coli_providers::ProviderError;
use coli_providers::git::Worktree;
use serde::Serialize;

pub use self::adoption::looks_for_pr;
use self::duty::Duty;
pub use self::flags::broken;
use self::input::Progress;
pub use self::input::{Approval, Edit, IssueFacts, News, Order, RepoChoice, Stack};
pub use self::notes::Notes;
use self::notes::Usage;
pub use self::results::{ProposedIssue, proposed_split};
use crate::address::Address;
use crate::checking::Side;
use crate::environment::Checkout;
use crate::owner::{Context, Decision, Input, Kind, supervisor};
use crate::ports::PORTS_PER_WORKTREE;
use crate::prompts::BriefingError;
use crate::registry::{Entity, Loaded, RegistryError};
use crate::session::{Commission, Terminal};
use crate::world::World;
use crate::{Agents, Settings};

/// All that is stored of a task.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub task: Task,
    notes: Notes,
}

impl Record {
    /// The task's worktree, and the revision that its own work starts from.
    pub fn workspace(&self) -> Option<(Worktree, String)> {
        let worktree = Worktree { path: self.task.worktree.clone()?, branch: self.task.branch.clone()? };
        Some((worktree, self.start()?.clone()))
    }

    /// Its worktree at `dir`, as a place for the repository's programs.
    pub fn checkout(&self, dir: &Path) -> Checkout {
        Checkout {
            repo: self.task.repo_path.clone(),
            dir: dir.to_owned(),
            layout: self.notes.recipe.layout.clone(),
            variables: self.task.environment(),
        }
    }

    pub fn terminal(&self) -> Option<&Terminal> {
        self.notes.terminal.as_ref()
    }

    /// Whether some of its sub-issues may still lack their blockers.
    pub fn is_filing_sub_issues(&self) -> bool {
        self.notes.has_split_to_file()
    }

    /// The branch on the forge. That of an adopted pull request has a name of its own.
    fn remote_branch(&self) -> Option<&str> {
        let own = self.notes.remote_name.as_deref().or(self.task.branch.as_deref());
        self.task.open_pr().map(|pr| pr.branch.as_str()).or(own)
    }
}

impl Kind for Record {
    type Key = IssueKey;
    type Order = Order;
    type News = News;
    type Duty = Duty;
    type Progress = Progress;

    fn supervisor(world: &World) -> &Address<supervisor::Message<Self>> {
        &world.tasks
    }

    fn entity(key: &IssueKey) -> Entity {
        Entity::Task(key.clone())
    }

    fn key_of(entity: Entity) -> Option<IssueKey> {
        if let Entity::Task(key) = entity { Some(key) } else { None }
    }

    fn from_loaded(loaded: &Loaded) -> Result<Option<Self>, RegistryError> {
        let Some(task) = loaded.state.tasks().next() else { return Ok(None) };
        Ok(Some(Self { task: task.clone(), notes: loaded.notes()?.unwrap_or_default() }))
    }

    fn notes(&self) -> &impl Serialize {
        &self.notes
    }

    fn decide(
        key: &IssueKey,
        before: Option<&Self>,
        input: Input<Self>,
        cx: &Context<'_>,
    ) -> Result<Decision<Self>, Error> {
        rules::decide(key, before, input, cx)
    }

    fn outcome_of(&self, order: &OperationId) -> Option<Result<(), Error>> {
        self.standing_of(order)
    }

    fn duties(&self, settings: &Settings) -> Vec<Duty> {
        self.due(settings)
    }

    async fn perform(&self, duty: &Duty, world: &Arc<World>) -> Result<Progress, ProviderError> {
        effects::perform(duty, self, world).await
    }

    fn session(&self) -> Option<&SessionId> {
        self.notes.run.as_ref().map(|run| &run.id)
    }

    fn session_inputs(&self, agents: &Agents) -> Vec<coli_runtimes::Input> {
        self.unconfirmed_inputs(agents)
    }

    fn commission(&self, settings: &Settings, agents: &Agents) -> Result<Commission, BriefingError> {
        briefing::commission(self, settings, agents)
    }
}

/// Whether the task is stacked on a blocker that is no longer open.
fn is_due_to_restack(task: &Task) -> bool {
    task.stacked_on
        .as_ref()
        .is_some_and(|on| !task.blockers.iter().any(|blocker| blocker.open && blocker.key == *on))
}

/// All that the task's sessions have used.
fn total_used(task: &Task, notes: &Notes) -> Usage {
    let entries = task
        .spend
        .iter()
        .map(|it| Usage { tokens: it.tokens.fresh(), micro_usd: it.cost_micro_usd.unwrap_or_default() });
    entries.fold(notes.unreported, Usage::plus)
}

/// What they have used of its present budget.
fn budget_used(task: &Task, notes: &Notes) -> Usage {
    let (total, start) = (total_used(task, notes), notes.budget_start);
    Usage {
        tokens: total.tokens.saturating_sub(start.tokens),
        micro_usd: total.micro_usd.saturating_sub(start.micro_usd),
    }
}

pub fn has_expired(task: &Task, retention: Duration, now: Timestamp) -> bool {
    let is_over = task.status.is_finished() && task.hold.is_none();
    is_over && !retention.is_zero() && now.since(task.status_since) >= retention
}

/// For a checkout that has a name and ports of its own, so that its setup and teardown leave the task's alone.
pub fn variables_beside(task: &Task, side: Side) -> BTreeMap<String, String> {
    let mut beside = task.clone();
    beside.port = task.port.map(|port| port + PORTS_PER_WORKTREE);
    let mut variables = beside.environment();
    variables.insert("COLI_TASK".to_owned(), format!("{}-{}", task.key, side.name()));
    variables
}

pub fn no_task(key: &IssueKey) -> Error {
    Error::not_found(format!("No task {key}."))
}

/// The command that a task's question waits for.
pub fn way_to_answer(task: &Task) -> &'static str {
    match &task.question {
        Some(set) if set.kind == coli_protocol::QuestionKind::Window => "attach",
        _ => "answer",
    }
}
