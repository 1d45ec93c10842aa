//! Looks for issues that were closed, deleted, renamed, blocked, unblocked or split.

use std::collections::HashMap;

use coli_providers::Result;

use super::{Source, all};
use crate::world::mail::task::{IssueFacts, News};
use crate::world::{World, issues};

pub async fn poll(world: &World) -> Result<()> {
    let mut known: HashMap<_, _> = (world.registry)
        .read(|view| {
            let unfinished = view.state().tasks().filter(|task| !task.status.is_finished());
            unfinished
                .map(|task| (task.key.clone(), (IssueFacts::known_to(task), task.open_pr().is_some())))
                .collect()
        })
        .await?;
    if known.is_empty() {
        return Ok(());
    }
    let mut news = Vec::new();
    let mut may_have_merged = false;
    for issue in issues::read(world, &Vec::from_iter(known.keys().cloned())).await? {
        if let Some((was, has_pr)) =
            known.remove(&issue.key).filter(|(was, _)| *was != IssueFacts::of(&issue))
        {
            if has_pr && !issue.state.is_open() {
                may_have_merged = true;
            }
            news.push((issue.key.clone(), News::Issue { was, issue: Box::new(issue) }));
        }
    }
    news.extend(
        known.into_iter().filter(|(_, (was, _))| !was.is_missing).map(|(key, _)| (key, News::IssueMissing)),
    );

    // A tracker closes an issue by itself when its pull request merges, and that is no cancellation.
    if may_have_merged && let Err(error) = Source::Forge.refresh(world).await {
        tracing::debug!(%error, "cannot tell whether a closed issue was merged");
    }
    all(news.into_iter().map(|(key, news)| async move { world.inform(&key, news).await })).await
}
