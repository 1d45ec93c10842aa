//! Looks for news of pull requests: their state, CI, reviews and conflicts, and ones opened by hand.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use coli_protocol::{IssueKey, PullRequest, Task};
use coli_providers::forge::Forge;
use coli_providers::{ProviderError, Result};

use super::{all, inform};
use crate::owner;
use crate::task::{News, Record, adoption, looks_for_pr, rebase_order};
use crate::text::list;
use crate::world::World;

pub async fn poll(world: &World) -> Result<()> {
    let followed = follow_pull_requests(world).await;
    followed.and(look_for_new_ones(world).await).and(give_rebase_turns(world).await)
}

pub async fn follow_pull_requests(world: &World) -> Result<()> {
    let watched = tasks(world, |task| task.open_pr().is_some() && is_watched(task)).await?;
    let (groups, unreachable) = by_forge(watched, |_| (), world);
    all(groups.into_iter().map(|(forge, tasks)| follow(forge, tasks, world))).await.and(unreachable)
}

/// One task's pull request, at once and whole.
pub async fn refresh_pull_request(world: &World, task: &Task) -> Result<()> {
    let Some(was) = task.open_pr().filter(|_| is_watched(task)) else { return Ok(()) };
    let now = world.forge_of(task)?.pull_request(&task.repo_path, was.number).await?;
    if now == *was { Ok(()) } else { tell(&task.key, was, now, world).await }
}

/// A task that holds a slot for its work is moving its own branch, and asks the forge itself.
fn is_watched(task: &Task) -> bool {
    task.slot.is_none_or(|claim| !claim.held) || !task.status.is_in_flight()
}

async fn follow(forge: Arc<dyn Forge>, tasks: Vec<Task>, world: &World) -> Result<()> {
    let known: Vec<(PathBuf, PullRequest)> =
        tasks.iter().filter_map(|task| Some((task.repo_path.clone(), task.open_pr()?.clone()))).collect();
    let (mut lost, mut cause, mut told) = (Vec::new(), None, Vec::new());
    for (place, now) in forge.refresh(&known).await? {
        let Some((task, (_, was))) = tasks.get(place).zip(known.get(place)) else { continue };
        match now {
            Ok(now) => told.push(tell(&task.key, was, now, world)),
            Err(error) => {
                lost.push(&task.key);
                cause.get_or_insert(error);
            }
        }
    }
    all(told).await?;
    match cause {
        None => Ok(()),
        Some(outage @ ProviderError::Unavailable { .. }) => Err(outage),
        Some(cause) => Err(ProviderError::Refused(format!(
            "Cannot follow the pull requests of {}. If their repository is gone, `coli forget` them. {cause}",
            list(lost)
        ))),
    }
}

async fn tell(key: &IssueKey, was: &PullRequest, now: PullRequest, world: &World) -> Result<()> {
    inform(world, key, News::PullRequest { was: Box::new(was.clone()), now: Box::new(now) }).await
}

async fn look_for_new_ones(world: &World) -> Result<()> {
    let (groups, unreachable) =
        by_forge(tasks(world, looks_for_pr).await?, |task| task.repo_path.clone(), world);
    all(groups.into_iter().map(|(forge, tasks)| look_in_repo(forge, tasks, world))).await.and(unreachable)
}

async fn look_in_repo(forge: Arc<dyn Forge>, tasks: Vec<Task>, world: &World) -> Result<()> {
    let Some(repo) = tasks.first().map(|task| &task.repo_path) else { return Ok(()) };
    let candidates = forge.candidates(repo).await?;
    if candidates.is_empty() {
        return Ok(());
    }
    for record in records(&tasks, world).await? {
        if let Some(found) = adoption::pick(&record, &candidates) {
            let pr = forge.pull_request(repo, found.number).await?;
            inform(world, &record.task.key, News::PullRequestFound(Box::new(pr))).await?;
        }
    }
    Ok(())
}

async fn give_rebase_turns(world: &World) -> Result<()> {
    let settings = world.settings();
    let in_line = tasks(world, move |task| rebase_order::is_in_line(task, &settings)).await?;
    if in_line.is_empty() {
        return Ok(());
    }
    let open = tasks(world, |task| task.open_pr().is_some() && !task.status.is_finished()).await?;
    let open = records(&open, world).await?;
    for record in &open {
        let is_in_line = in_line.iter().any(|task| task.key == record.task.key);
        if let Some(news) = is_in_line.then(|| rebase_order::news(record, &open)).flatten() {
            inform(world, &record.task.key, news).await?;
        }
    }
    Ok(())
}

type Groups = Vec<(Arc<dyn Forge>, Vec<Task>)>;

/// Groups tasks by their forge and by `also`. A task whose forge is gone holds up no other.
fn by_forge<K: Ord>(tasks: Vec<Task>, also: impl Fn(&Task) -> K, world: &World) -> (Groups, Result<()>) {
    let (mut groups, mut unreachable) = (BTreeMap::new(), Ok(()));
    for task in tasks {
        match world.forge_of(&task) {
            Ok(forge) => groups
                .entry((forge.name().to_owned(), also(&task)))
                .or_insert((forge, Vec::new()))
                .1
                .push(task),
            Err(error) => unreachable = unreachable.and(Err(error)),
        }
    }
    (groups.into_values().collect(), unreachable)
}

async fn tasks(world: &World, which: impl Fn(&Task) -> bool + Send + 'static) -> Result<Vec<Task>> {
    Ok(world
        .registry
        .read(move |view| view.state().tasks().filter(|task| which(task)).cloned().collect())
        .await?)
}

async fn records(tasks: &[Task], world: &World) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for task in tasks {
        records.extend(owner::load::<Record>(world, &task.key).await?);
    }
    Ok(records)
}
