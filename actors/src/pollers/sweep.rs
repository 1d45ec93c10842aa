//! Dispatches issues that nobody has asked for by name: sub-issues, and those with certain labels.

use coli_protocol::{DispatchOptions, Issue, IssueFilter, IssueKey, IssueState, OperationId, Status, Task};
use coli_providers::{ProviderError, Result};
use uuid::Uuid;

use crate::entity;
use crate::kinds::plan;
use crate::kinds::task::Record;
use crate::scheduler::room_for_new_work;
use crate::settings::Settings;
use crate::world::mail::task::Order;
use crate::world::{World, issues};

/// A label or a parent that is applied by mistake to a whole backlog must not start all of it.
const SUB_ISSUES_A_SWEEP: usize = 5;
const LABELLED_A_SWEEP: usize = 3;

pub async fn sweep(world: &World) -> Result<()> {
    let settings = world.settings();
    let by_default = settings.auto_dispatch_subs;
    let max_open_prs = settings.max_open_prs;
    let (parents, is_held) = (world.registry)
        .read(move |view| {
            let sweeps = |task: &&Task| {
                task.status == Status::Tracking && task.auto_dispatch_subs.unwrap_or(by_default)
            };
            let tasks: Vec<&Task> = view.contending_tasks().collect();
            // What would only wait in the queue is left for somebody else to pick up.
            let is_full = room_for_new_work(&tasks, |task| task.slot.is_some(), max_open_prs) == 0;
            (
                Vec::from_iter(tasks.into_iter().filter(sweeps).cloned()),
                is_full || view.state().schedule().pause.is_some(),
            )
        })
        .await?;
    if is_held {
        return Ok(());
    }
    sub_issues(&parents, world).await.and(labelled(&settings, world).await)
}

async fn sub_issues(parents: &[Task], world: &World) -> Result<()> {
    let links = parents.iter().flat_map(|parent| &parent.sub_issues).filter(|link| is_waiting(link.state));
    let keys = issues::never_dispatched(links.map(|link| link.key.clone()).collect(), world).await?;
    if keys.is_empty() {
        return Ok(());
    }
    for issue in pick(issues::read(world, &keys).await?, SUB_ISSUES_A_SWEEP) {
        let Some(parent) =
            parents.iter().find(|parent| parent.sub_issues.iter().any(|link| link.key == issue.key))
        else {
            continue;
        };
        if entity::load::<Record>(world, &parent.key)
            .await?
            .is_some_and(|parent| !parent.is_filing_sub_issues())
        {
            dispatch(Order::dispatch_under(parent, issue.clone(), &world.settings()), &issue.key, world)
                .await?;
        }
    }
    Ok(())
}

async fn labelled(settings: &Settings, world: &World) -> Result<()> {
    let mut found = Vec::new();
    for (team, labels) in &settings.auto_dispatch_labels {
        for label in labels {
            let filter = IssueFilter::builder().team(team).labels(vec![label.clone()]).build();
            found.extend(world.tracker.list_issues(&filter).await?);
        }
    }
    let new = issues::never_dispatched(found.iter().map(|issue| issue.key.clone()).collect(), world).await?;
    found.retain(|issue| new.contains(&issue.key));
    let keys: Vec<_> = pick(found, LABELLED_A_SWEEP).into_iter().map(|issue| issue.key).collect();
    if keys.is_empty() {
        return Ok(());
    }
    for issue in pick(issues::read(world, &keys).await?, LABELLED_A_SWEEP) {
        let mut options = DispatchOptions::default();
        let repo = (plan::follow_approval(world, &issue.key, &mut options).await?)
            .or_else(|| settings.home_of(&issue.key))
            .or_else(|| Some(settings.repos.first()?.choice(false)))
            .ok_or_else(|| {
                ProviderError::Refused(
                    "`autoDispatchLabels` needs a repository to work in. List one under `repos`.".into(),
                )
            })?;
        let key = issue.key.clone();
        dispatch(Order::Dispatch { issue: Box::new(issue), repo: Some(repo), options }, &key, world).await?;
    }
    Ok(())
}

/// The most urgent, and then the oldest, of the issues that are free to take.
fn pick(mut issues: Vec<Issue>, limit: usize) -> Vec<Issue> {
    issues.retain(|issue| {
        is_waiting(issue.state) && issue.assignee.as_ref().is_none_or(|assignee| assignee.is_me)
    });
    // No priority is 0, and comes last.
    issues
        .sort_by_key(|issue| (u8::from(issue.priority).wrapping_sub(1), issue.created_at, issue.key.clone()));
    issues.dedup_by(|a, b| a.key == b.key);
    issues.truncate(limit);
    issues
}

/// An issue in triage has not been accepted yet, and any later state means that somebody is on it.
fn is_waiting(state: IssueState) -> bool {
    matches!(state, IssueState::Backlog | IssueState::Unstarted)
}

async fn dispatch(order: Order, key: &IssueKey, world: &World) -> Result<()> {
    tracing::info!(task = %key, "a sweep dispatches an issue");
    world.order_unless_overtaken(key, &OperationId::new(Uuid::new_v4()), order).await
}
