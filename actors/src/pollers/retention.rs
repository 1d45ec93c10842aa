//! Drops the tasks that finished more than `retentionDays` ago, and their channels. Worktrees are left to `gc`.

use std::collections::HashSet;
use std::time::Duration;

use coli_protocol::{IssueKey, State, Timestamp};
use coli_providers::Result;

use crate::kinds::channel;
use crate::kinds::task::has_expired;
use crate::world::World;
use crate::world::mail::task::News;

pub async fn sweep(world: &World) -> Result<()> {
    let retention = world.settings().retention;
    for key in world.registry.read(move |view| expired(view.state(), retention, Timestamp::now())).await? {
        world.inform(&key, News::Expired).await?;
    }
    for (name, news) in
        world.registry.read(move |view| channel::expired(view.state(), retention, Timestamp::now())).await?
    {
        world.inform(&name, news).await?;
    }
    Ok(())
}

/// An unfinished task goes by its blockers' and its sub-issues' tasks, so those stay.
fn expired(state: &State, retention: Duration, now: Timestamp) -> Vec<IssueKey> {
    let unfinished = state.tasks().filter(|task| !task.status.is_finished());
    let needed: HashSet<_> = unfinished
        .flat_map(|task| {
            task.blockers.iter().map(|it| &it.key).chain(task.sub_issues.iter().map(|it| &it.key))
        })
        .collect();
    let expired =
        state.tasks().filter(|task| has_expired(task, retention, now) && !needed.contains(&task.key));
    expired.map(|task| task.key.clone()).collect()
}
