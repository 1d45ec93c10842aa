//! Reading all that the list is made from, on the caller's task.

use coli_protocol::{Error, ErrorCode, IssueFilter, OperationId, Timestamp, Todo};
use coli_providers::ProviderError;

use super::scoring::{Sources, score};
use super::{Order, TodoList};
use crate::world::World;
use crate::world::mail::pollers::Source;

/// A source that cannot be read leaves a gap, which the list names.
pub async fn refresh(world: &World, id: &OperationId, rank: bool) -> Result<(), Error> {
    let settings = world.settings();
    require_enabled(world)?;
    let mine = IssueFilter::builder().mine(true).build();
    let projects = async {
        if world.tracker.capabilities().projects { world.tracker.projects().await } else { Ok(Vec::new()) }
    };
    let (reviews, issues, projects) =
        tokio::join!(Source::Reviews.refresh(world), world.tracker.list_issues(&mine), projects);
    let gaps = [
        reviews.err().map(|error| format!("Reviews may be out of date. {error}")),
        issues.as_ref().err().map(|error| format!("Issues are missing. {error}")),
        projects.as_ref().err().map(|error| format!("Projects and milestones are missing. {error}")),
    ];
    let state = world.registry.read(|view| view.state().clone()).await?;
    let issues = issues.unwrap_or_default();
    let projects = projects.unwrap_or_default();
    let items = score(&Sources {
        state: &state,
        issues: &issues,
        projects: &projects,
        settings: &settings,
        now: Timestamp::now(),
    });
    let rank_in = if rank { Some(world.empty_dir().await?) } else { None };
    world
        .order(&TodoList, id, Order::Land { items, gaps: gaps.into_iter().flatten().collect(), rank_in })
        .await
}

/// Nobody has asked for this one, so whatever holds agents back holds its ranking back too.
pub async fn refresh_if_due(world: &World) -> Result<(), ProviderError> {
    let settings = world.settings();
    let now = Timestamp::now();
    if !settings.todo.enabled || settings.todo.refresh.is_zero() {
        return Ok(());
    }
    let last = world
        .registry
        .read(|view| view.state().todo().map(|it| (it.gathered_at, it.session.is_some())))
        .await?;
    if last.is_some_and(|(at, is_ranking)| is_ranking || now.since(at) < settings.todo.refresh) {
        return Ok(());
    }
    let schedule = world.registry.schedule();
    let may_rank =
        schedule.pause.is_none() && !schedule.is_past_curfew(now) && schedule.day_spent_until.is_none();
    let refreshed = refresh(world, &OperationId::new(uuid::Uuid::new_v4()), may_rank).await;
    refreshed.map_err(|error| ProviderError::unavailable(error.message))
}

pub async fn stop_ranking(world: &World, id: &OperationId) -> Result<(), Error> {
    world.order(&TodoList, id, Order::StopRanking).await
}

pub async fn latest(world: &World) -> Result<Todo, Error> {
    require_enabled(world)?;
    let todo = world.registry.read(|view| view.state().todo().cloned()).await?;
    todo.ok_or_else(|| Error::not_found("There is no todo list yet."))
}

fn require_enabled(world: &World) -> Result<(), Error> {
    let off = "The todo list is off. Set `todo.enabled` to true, and run `coli config reload`.";
    if world.settings().todo.enabled { Ok(()) } else { Err(Error::new(ErrorCode::Config, off)) }
}
