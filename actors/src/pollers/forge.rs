//! Looks for pull requests that were merged, closed or added to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use coli_protocol::{Error, IssueKey, PullRequest, Task};
use coli_providers::ProviderError;

use crate::task::News;
use crate::text::list;
use crate::world::World;

type Watched = Vec<(IssueKey, PullRequest)>;

pub async fn poll(world: &World) -> Result<(), Error> {
    let by_repo = (world.registry)
        .read(|view| {
            let mut by_repo = BTreeMap::<PathBuf, Watched>::new();
            for task in view.state().tasks().filter(|task| is_watched(task)) {
                if let Some(pr) = task.open_pr() {
                    by_repo.entry(task.repo_path.clone()).or_default().push((task.key.clone(), pr.clone()));
                }
            }
            by_repo
        })
        .await?;
    super::all(by_repo.into_iter().map(|(repo, watched)| poll_repo(world, repo, watched))).await
}

pub async fn refresh_pull_request(world: &World, task: &Task) -> Result<(), Error> {
    let Some(pr) = task.open_pr().filter(|_| is_watched(task)) else { return Ok(()) };
    poll_repo(world, task.repo_path.clone(), vec![(task.key.clone(), pr.clone())]).await
}

/// A task that holds a slot is moving its own branch, and asks the forge itself before and after.
fn is_watched(task: &Task) -> bool {
    task.slot.is_none_or(|claim| !claim.held) || !task.status.is_in_flight()
}

async fn poll_repo(world: &World, repo: PathBuf, watched: Watched) -> Result<(), Error> {
    let numbers: Vec<_> = watched.iter().map(|(_, pr)| pr.number).collect();
    let current = world.forge.refresh(&repo, &numbers).await.map_err(|cause| match cause {
        ProviderError::Unavailable { .. } => cause,
        _ => ProviderError::Refused(format!(
            "Cannot follow the pull requests of {}. If their repository is gone, `coli forget` them. {cause}",
            list(watched.iter().map(|(key, _)| key))
        )),
    })?;
    for (key, was) in watched {
        if let Some(now) = current.iter().find(|now| now.number == was.number && **now != was) {
            world.inform(&key, News::PullRequest { was: Box::new(was), now: Box::new(now.clone()) }).await?;
        }
    }
    Ok(())
}
