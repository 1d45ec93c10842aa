//! Looks for issues that were closed, deleted, renamed, blocked, unblocked or split.

use std::collections::HashMap;

use coli_providers::Result;

use super::{Source, inform_all};
use crate::world::mail::task::{IssueFacts, News};
use crate::world::{World, issues};

pub async fn poll(world: &World) -> Result<()> {
    let unfinished = world.tasks(|task| !task.status.is_finished()).await?;
    let mut known: HashMap<_, _> = unfinished.iter().map(|task| (&task.key, task)).collect();
    if known.is_empty() {
        return Ok(());
    }
    let mut news = Vec::new();
    let mut may_have_merged = false;
    for issue in issues::read(world, &Vec::from_iter(unfinished.iter().map(|task| task.key.clone()))).await? {
        let Some(task) = known.remove(&issue.key) else { continue };
        let was = IssueFacts::known_to(task);
        if was != IssueFacts::of(&issue) {
            if task.open_pr().is_some() && !issue.state.is_open() {
                may_have_merged = true;
            }
            news.push((issue.key.clone(), News::Issue { was, issue: Box::new(issue) }));
        }
    }
    let missing = known.into_values().filter(|task| !IssueFacts::known_to(task).is_missing);
    news.extend(missing.map(|task| (task.key.clone(), News::IssueMissing)));

    // A tracker closes an issue by itself when its pull request merges, and that is no cancellation.
    if may_have_merged && let Err(error) = Source::Forge.refresh(world).await {
        tracing::debug!(%error, "cannot tell whether a closed issue was merged");
    }
    inform_all(news, world).await
}
