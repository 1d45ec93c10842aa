//! Looks for pull requests that were merged, closed or added to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use coli_protocol::{Error, IssueKey, PullRequest};

use crate::task::News;
use crate::world::World;

type Watched = Vec<(IssueKey, PullRequest)>;

pub async fn poll(world: &World) -> Result<(), Error> {
    let by_repo = (world.registry)
        .read(|view| {
            let mut by_repo = BTreeMap::<PathBuf, Watched>::new();
            // A task in flight is moving its own branch, and hears from the forge when it publishes.
            for task in view.state().tasks().filter(|task| !task.status.is_in_flight()) {
                if let Some(pr) = task.open_pr() {
                    by_repo.entry(task.repo_path.clone()).or_default().push((task.key.clone(), pr.clone()));
                }
            }
            by_repo
        })
        .await?;
    super::all(by_repo.into_iter().map(|(repo, watched)| poll_repo(world, repo, watched))).await
}

async fn poll_repo(world: &World, repo: PathBuf, watched: Watched) -> Result<(), Error> {
    let numbers: Vec<_> = watched.iter().map(|(_, pr)| pr.number).collect();
    let current = world.forge.refresh(&repo, &numbers).await?;
    for (key, was) in watched {
        if let Some(now) = current.iter().find(|now| now.number == was.number && **now != was) {
            world.inform(&key, News::PullRequest { was: Box::new(was), now: Box::new(now.clone()) }).await?;
        }
    }
    Ok(())
}
