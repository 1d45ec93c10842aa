//! Looks for issues that were closed, renamed, blocked, unblocked or split.

use std::collections::HashMap;

use coli_protocol::Error;

use crate::issues;
use crate::task::{IssueFacts, News};
use crate::world::World;

pub async fn poll(world: &World) -> Result<(), Error> {
    let mut known: HashMap<_, _> = (world.registry)
        .read(|view| {
            let unfinished = view.state().tasks().filter(|task| !task.status.is_finished());
            unfinished.map(|task| (task.key.clone(), IssueFacts::known_to(task))).collect()
        })
        .await?;
    if known.is_empty() {
        return Ok(());
    }
    let issues = issues::read(world, &Vec::from_iter(known.keys().cloned())).await?;
    let news = issues.into_iter().filter_map(|issue| {
        let was = known.remove(&issue.key).filter(|was| *was != IssueFacts::of(&issue))?;
        Some((issue.key.clone(), News::Issue { was, issue: Box::new(issue) }))
    });
    let news: Vec<_> = news.collect();
    super::all(news.into_iter().map(|(key, news)| async move { world.inform(&key, news).await })).await
}
