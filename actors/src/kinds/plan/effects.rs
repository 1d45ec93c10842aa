//! Carries out a plan's duties.

use coli_protocol::{ChannelName, Issue, IssueFilter, IssueLink, OperationId, Plan, ProjectId, Sender};
use coli_providers::git::{Replica, ReplicaOwner};
use coli_providers::{ProviderError, Result};
use serde_json::Value;

use super::notes::WritingStep;
use super::{Duty, Progress, Record, design, filing, tasks};
use crate::session::{self, Terminal};
use crate::world::World;
use crate::world::mail::channel::Say;

/// Enough for the planner to know what is there.
const MAX_LISTED_ISSUES: usize = 200;
const DESIGN_CHANGED: &str = "Somebody has changed this project's design in the tracker, and the operator has not taken \
                              that in. Finish on the brief that you have, and say so in your result.";

pub async fn perform(record: &Record, duty: &Duty, world: &World) -> Result<Progress> {
    let Record { plan, notes } = record;
    match duty {
        Duty::Clear(session) => session::discard(world, session).await?,
        Duty::WatchTerminal(client) => Terminal::gone(*client).await,
        Duty::PostEdit(at) => {
            let name = ChannelName::of_project(&plan.title);
            let id = OperationId::new(format!("{}.{}", plan.id, at.0));
            let post = Say { from: Sender::Coli, text: DESIGN_CHANGED.to_owned() };
            world.order_unless_overtaken(&name, &id, post).await?;
        }
        Duty::RemoveWorktree => {
            let replica = replica(plan, world).await?;
            let known = plan.worktree.clone();
            world.write_repo(&plan.repo_path, async move { replica.clear(known.as_deref()).await }).await?;
        }
        Duty::Prepare(_) => return prepare(plan, world).await,
        Duty::Write(id) => {
            let writing = notes
                .agenda
                .intent(id)
                .ok_or_else(|| ProviderError::Refused("The plan has nothing to write.".into()))?;
            if plan.project.is_none() && notes.free_name.as_ref() != Some(&plan.title) {
                return design::require_free_name(plan, world).await.map(|()| Progress::NameIsFree);
            }
            match &writing.step {
                WritingStep::Publish => return design::publish(record, id, world).await,
                WritingStep::File { approval, milestones } => {
                    return filing::file(plan, &approval.issues, milestones, id, world)
                        .await
                        .map(Progress::Filed);
                }
                WritingStep::Revise => tasks::revise(plan, &notes.revised, world).await?,
                WritingStep::Dispatch => tasks::dispatch(plan, id, world).await?,
            }
        }
    }
    Ok(Progress::Done)
}

async fn prepare(plan: &Plan, world: &World) -> Result<Progress> {
    let repo = &plan.repo_path;
    world.here.git.require_usable(repo).await?;
    let start = world.start_point(world.forge_for(repo)?, repo, &world.default_base(repo).await?).await?;
    let replica = replica(plan, world).await?;
    let known = plan.worktree.clone();
    let worktree =
        world.write_repo(repo, async move { replica.stage(known.as_deref(), &start).await }).await?;
    let issues = match &plan.project {
        Some(project) => issues_of(project, world).await?,
        None => Vec::new(),
    };
    Ok(Progress::Prepared(worktree, issues.iter().take(MAX_LISTED_ISSUES).map(link).collect()))
}

pub async fn issues_of(project: &ProjectId, world: &World) -> Result<Vec<Issue>> {
    world
        .tracker
        .list_issues(&IssueFilter::builder().project(project.as_str()).include_closed(true).build())
        .await
}

pub fn link(issue: &Issue) -> IssueLink {
    IssueLink::new(issue.key.clone(), &issue.title, issue.state)
}

/// Writes to the tracker, with that in the audit log.
pub async fn audited<T>(
    action: &str,
    mut details: Value,
    plan: &Plan,
    world: &World,
    write: impl Future<Output = Result<T>>,
) -> Result<T> {
    details["plan"] = plan.id.as_str().into();
    world.audit().effect(action, details, write, |_| Value::Null).await
}

async fn replica(plan: &Plan, world: &World) -> Result<Replica> {
    Ok(world.replicas_here(&plan.repo_path).await?.of(ReplicaOwner::plan(
        &plan.repo_path,
        &world.store_id,
        &plan.id,
    )))
}
