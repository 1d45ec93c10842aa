//! The tracker's issues as tasks need them.

use coli_protocol::{
    Comment, Issue, IssueKey, IssueLink, IssueState, Plan, PlannedIssue, PullRequestState, State, Status,
    Task,
};
use coli_providers::{ProviderError, Result};
use serde::{Deserialize, Serialize};

use crate::support::text::clip;
use crate::world::World;
use crate::world::mail::plan::Query;

/// A prompt holds the latest comments. Older ones are rarely worth their tokens.
const RECENT_COMMENTS: usize = 20;
const MAX_DESIGN_CHARS: usize = 20_000;

/// What an agent is told about its issue, beyond what the task's record holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Background {
    pub description: String,
    pub labels: Vec<String>,
    pub comments: Vec<Comment>,
    pub parent: Option<Parent>,
    pub siblings: Vec<Relative>,
    pub blockers: Vec<Relative>,
    /// The prose of the plan that it was approved in.
    pub design: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    pub key: IssueKey,
    pub title: String,
    pub description: String,
}

/// A related issue, and its pull request if coli opened one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relative {
    pub issue: IssueLink,
    pub pr: Option<RelatedPr>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RelatedPr {
    pub number: u64,
    pub state: PullRequestState,
    pub repo: String,
    pub branch: String,
}

impl Background {
    /// The background that the issue alone tells.
    pub fn of(issue: &Issue) -> Self {
        Self { description: issue.description.clone(), labels: issue.labels.clone(), ..Self::default() }
    }
}

/// The issues that exist among `keys`. A related issue whose task is done counts as completed, since
/// the tracker may lag behind, or with `stateSync` off never hear of it.
pub async fn read(world: &World, keys: &[IssueKey]) -> Result<Vec<Issue>> {
    let mut issues = world.tracker.issues(keys).await?;
    let settled = world.registry.read(move |view| {
        let links =
            issues.iter_mut().flat_map(|issue| issue.blocked_by.iter_mut().chain(&mut issue.sub_issues));
        for link in links.filter(|link| link.state.is_open()) {
            if view.state().task(&link.key).is_some_and(has_landed_unrecorded) {
                link.state = IssueState::Completed;
            }
        }
        issues
    });
    Ok(settled.await?)
}

/// Whether the task is done, and the tracker does not know. Once it does, its word counts again, so
/// that an issue which is reopened blocks.
pub fn has_landed_unrecorded(task: &Task) -> bool {
    task.status == Status::Done && !task.issue_closed
}

pub async fn require(world: &World, key: &IssueKey) -> Result<Issue> {
    read(world, std::slice::from_ref(key)).await?.pop().ok_or_else(|| no_issue(key))
}

pub fn no_issue(key: &IssueKey) -> ProviderError {
    ProviderError::NotFound(format!("No issue {key}. `coli issue list` shows those that are open."))
}

pub async fn comments(world: &World, key: &IssueKey) -> Result<Vec<Comment>> {
    if world.tracker.capabilities().comments { world.tracker.comments(key).await } else { Ok(Vec::new()) }
}

pub async fn background(world: &World, issue: &Issue) -> Result<Background> {
    let mut comments = comments(world, &issue.key).await?;
    comments.drain(..comments.len().saturating_sub(RECENT_COMMENTS));
    let parent = match &issue.parent {
        Some(parent) => read(world, std::slice::from_ref(&parent.key)).await?.pop(),
        None => None,
    };
    let family = parent.iter().flat_map(|parent| &parent.sub_issues);
    let siblings: Vec<_> = family.filter(|link| link.key != issue.key).cloned().collect();
    let blockers = issue.blocked_by.clone();
    let with_prs = move |state: &State| (relatives(siblings, state), relatives(blockers, state));
    let (siblings, blockers) = world.registry.read(|view| with_prs(view.state())).await?;
    let parent = parent.map(|it| Parent { key: it.key, title: it.title, description: it.description });
    let key = issue.key.clone();
    let design =
        match world.registry.read(move |view| Some(approved(view.state(), &key)?.0.id.clone())).await? {
            Some(plan) => {
                world.ask(&plan, Query::ApprovedProse).await?.map(|prose| clip(&prose, MAX_DESIGN_CHARS))
            }
            None => None,
        };
    Ok(Background { comments, design, parent, siblings, blockers, ..Background::of(issue) })
}

pub async fn never_dispatched(mut keys: Vec<IssueKey>, world: &World) -> Result<Vec<IssueKey>> {
    let without_task = world.registry.read(move |view| {
        keys.retain(|key| view.state().task(key).is_none());
        keys
    });
    world.registry.store.never_removed(without_task.await?).await
}

/// Moves an issue on a task's behalf, unless it has been closed meanwhile.
pub async fn follow_task(world: &World, key: &IssueKey, state: IssueState) -> Result<()> {
    let _turn = world.issue_moves.lock().await;
    let issue = require(world, key).await?;
    if issue.state.is_open() && issue.state != state {
        world.tracker.move_issue(key, state).await?;
    }
    Ok(())
}

/// The plan that last approved the issue, and the issue as it was planned there.
pub fn approved<'a>(state: &'a State, key: &IssueKey) -> Option<(&'a Plan, &'a PlannedIssue)> {
    let mentions =
        state.plans().filter_map(|plan| Some((plan, plan.filed().find(|(own, _)| *own == key)?.1)));
    mentions.max_by_key(|(plan, _)| plan.approval.as_ref().map(|it| it.at))
}

fn relatives(links: Vec<IssueLink>, state: &State) -> Vec<Relative> {
    let pr_of = |key: &IssueKey| {
        let task = state.task(key)?;
        let pr = task.pr.as_ref()?;
        Some(RelatedPr {
            number: pr.number,
            state: pr.state,
            repo: task.repo.clone(),
            branch: pr.branch.clone(),
        })
    };
    links.into_iter().map(|issue| Relative { pr: pr_of(&issue.key), issue }).collect()
}
