//! What a task can have to wait for outside the queue: room on the disk, a lost secret, and another task's question.

use std::time::Duration;

use coli_protocol::{IssueKey, Task};
use coli_providers::Result;
use tokio::time::sleep;

use crate::entity;
use crate::kinds::task::Record;
use crate::kinds::task::state::{Wait, WaitCause};
use crate::world::World;
use crate::world::site::Site;

const DISK_INTERVAL: Duration = Duration::from_secs(2);
const ASKER_INTERVAL: Duration = Duration::from_millis(500);
const GB: f64 = 1e9;

/// If the task needs a new worktree, and its disk has less than `minFreeDiskGb` free.
pub async fn for_room(task: &Task, site: &Site, world: &World) -> Result<Option<Wait>> {
    let settings = world.settings();
    let root = site.worktree_root(&task.repo_path, &settings).await?;
    if !site.is_short_of_room(&root, &settings).await? {
        return Ok(None);
    }
    if let Some(worktree) = &task.worktree
        && site.git.exists(worktree).await?
    {
        return Ok(None);
    }
    let words = format!(
        "The disk of {} has less than {} GB free, so {} waits. Make room, as with `coli gc`, or lower `minFreeDiskGb`.",
        root.display(),
        settings.min_free_disk_bytes as f64 / GB,
        task.key
    );
    Ok(Some(Wait { cause: WaitCause::Disk, words }))
}

pub async fn until_over(cause: WaitCause, task: &Task, world: &World) -> Result<()> {
    match cause {
        WaitCause::Disk => {
            while for_room(task, &world.provision(task.workplace.as_ref()).await?, world).await?.is_some() {
                sleep(DISK_INTERVAL).await;
            }
        }
        WaitCause::Secret => {
            let shell = world.here.shells.of(&task.repo_path);
            if !shell.lacking().is_empty() {
                world.here.shells.changed(&task.repo_path, &shell).await;
            }
        }
        // The scheduler's news of its supports ends this one.
        WaitCause::Supports => std::future::pending().await,
        WaitCause::Commands => {
            while other_asker(task, world).await?.is_some() {
                sleep(ASKER_INTERVAL).await;
            }
        }
    }
    Ok(())
}

/// Makes the task the one that asks about its repository's commands, or gives the other that is.
pub async fn claim(task: &Task, world: &World) -> Result<Option<IssueKey>> {
    let _turn = world.turns.take("askers").await;
    let other = other_asker(task, world).await?;
    if other.is_none() {
        world.registry.store.save_asker(&task.repo_path, &task.key).await?;
    }
    Ok(other)
}

async fn other_asker(task: &Task, world: &World) -> Result<Option<IssueKey>> {
    let last = world.registry.store.asker(&task.repo_path).await?;
    let Some(key) = last.filter(|key| *key != task.key) else { return Ok(None) };
    let record = entity::load::<Record>(world, &key).await?;
    let is_asking =
        record.is_some_and(|it| it.state.mending.is_some() && it.task.repo_path == task.repo_path);
    Ok(is_asking.then_some(key))
}
