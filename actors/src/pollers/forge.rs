//! Looks for news of pull requests: their state, CI, reviews and conflicts, and ones opened by hand.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use coli_protocol::{IssueKey, PullRequest, Task};
use coli_providers::forge::Forge;
use coli_providers::{ProviderError, Result};

use super::all;
use crate::entity;
use crate::kinds::task::{Record, adoption, is_watched, looks_for_pr, rebase_order};
use crate::support::text::list;
use crate::world::World;
use crate::world::mail::task::News;

/// How each forge fared, by its name.
pub async fn poll(world: &World) -> Result<Vec<(String, Result<()>)>> {
    let concerned =
        world.tasks(|task| looks_for_pr(task) || task.open_pr().is_some() && is_watched(task)).await?;
    let by_forge = group(concerned, |task| world.forge_name(task));
    let polls = by_forge.into_iter().map(|(name, tasks)| async { (name, poll_forge(tasks, world).await) });
    let outcomes = futures::future::join_all(polls).await;
    give_rebase_turns(world).await.map(|()| outcomes)
}

async fn poll_forge(tasks: Vec<Arc<Task>>, world: &World) -> Result<()> {
    let Some(forge) = tasks.first().map(|task| world.forge_of(task)).transpose()? else { return Ok(()) };
    let (without_pr, with_pr): (Vec<_>, Vec<_>) = tasks.into_iter().partition(|task| looks_for_pr(task));
    let followed = follow(&*forge, with_pr, world).await;
    let by_repo = group(without_pr, |task| task.repo_path.clone());
    followed.and(all(by_repo.into_values().map(|tasks| look_in_repo(&*forge, tasks, world))).await)
}

async fn follow(forge: &dyn Forge, tasks: Vec<Arc<Task>>, world: &World) -> Result<()> {
    if tasks.is_empty() {
        return Ok(());
    }
    let known: Vec<(PathBuf, PullRequest)> =
        tasks.iter().filter_map(|task| Some((task.repo_path.clone(), task.open_pr()?.clone()))).collect();
    let mut lost = Vec::new();
    let mut cause = None;
    let mut told = Vec::new();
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
    world.inform(key, News::PullRequest { was: Box::new(was.clone()), now: Box::new(now) }).await
}

async fn look_in_repo(forge: &dyn Forge, tasks: Vec<Arc<Task>>, world: &World) -> Result<()> {
    let Some(repo) = tasks.first().map(|task| &task.repo_path) else { return Ok(()) };
    let candidates = forge.recent_candidates(repo).await?;
    if candidates.is_empty() {
        return Ok(());
    }
    for record in records(&tasks, world).await? {
        if let Some(found) = adoption::pick(&record, &candidates) {
            let pr = forge.pull_request(repo, found.number).await?;
            world.inform(&record.task.key, News::PullRequestFound(Box::new(pr))).await?;
        }
    }
    Ok(())
}

async fn give_rebase_turns(world: &World) -> Result<()> {
    let settings = world.settings();
    let in_line = world.tasks(move |task| rebase_order::is_in_line(task, &settings)).await?;
    if in_line.is_empty() {
        return Ok(());
    }
    let open = world.tasks(|task| task.open_pr().is_some() && !task.status.is_finished()).await?;
    let open = records(&open, world).await?;
    for record in &open {
        let is_in_line = in_line.iter().any(|task| task.key == record.task.key);
        if let Some(news) = is_in_line.then(|| rebase_order::news(record, &open)).flatten() {
            world.inform(&record.task.key, news).await?;
        }
    }
    Ok(())
}

fn group<K: Ord>(tasks: Vec<Arc<Task>>, by: impl Fn(&Task) -> K) -> BTreeMap<K, Vec<Arc<Task>>> {
    let mut groups = BTreeMap::<K, Vec<Arc<Task>>>::new();
    tasks.into_iter().for_each(|task| groups.entry(by(&task)).or_default().push(task));
    groups
}

async fn records(tasks: &[Arc<Task>], world: &World) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for task in tasks {
        records.extend(entity::load::<Record>(world, &task.key).await?);
    }
    Ok(records)
}
