//! Has the tasks' branches in the operator's repository follow their replicas on this machine, whoever commits there.
//! Each replica's copies of its base and of the config follow the operator's.
//!
//! A look reads the times of a few files for each task, and runs git only if one of those has changed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use coli_protocol::{Hold, IssueKey, Task};
use coli_providers::git::{Drift, Lag, Worktree};
use coli_providers::host::{Links, Stamp};
use coli_providers::{ProviderError, Result};

use super::Source;
use crate::world::World;
use crate::world::mail::task::News;

pub const INTERVAL: Duration = Duration::from_secs(2);
/// A finished task is seldom committed to, and there may be thousands.
const LOOKS_PER_FULL_LOOK: u32 = 30;

#[derive(Default)]
pub struct Memory {
    watches: HashMap<IssueKey, Watch>,
    looks: u32,
}

/// What a task's worktree was last like.
struct Watch {
    worktree: PathBuf,
    files: Vec<PathBuf>,
    /// Of those files, from before it was seen to.
    stamps: Vec<Option<Stamp>>,
    again: Again,
}

/// When it has to be seen to again, though no file changes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Again {
    Never,
    WhenQuiet,
    /// Something failed, which may have been mended.
    AtFullLook,
    /// The operator may switch away from its branch at any time.
    Always,
}

/// `is_asked_for` has it look at every task, and into each.
pub async fn look(world: &World, memory: &mut Memory, is_asked_for: bool) -> Result<()> {
    let is_full = is_asked_for || memory.looks.is_multiple_of(LOOKS_PER_FULL_LOOK);
    memory.looks = memory.looks.wrapping_add(1);
    let is_here = |task: &Task| task.worktree.is_some() && task.workplace.is_none();
    let tasks = world.tasks(move |task| is_here(task) && (is_full || !task.status.is_finished())).await?;
    let mut forgotten = if is_full { std::mem::take(&mut memory.watches) } else { HashMap::new() };
    memory.watches.extend(tasks.iter().filter_map(|task| forgotten.remove_entry(&task.key)));

    let watched = tasks.iter().filter_map(|task| memory.watches.get(&task.key));
    let mut stamps =
        stamps_of(Vec::from_iter(watched.flat_map(|it| it.files.clone())), world).await.into_iter();
    let mut due = Vec::new();
    for task in &tasks {
        let is_unchanged = memory.watches.get(&task.key).is_some_and(|watch| {
            let now = Vec::from_iter(stamps.by_ref().take(watch.files.len()));
            let is_put_off = match watch.again {
                Again::Never => false,
                Again::WhenQuiet => is_quiet(task),
                Again::AtFullLook => is_full,
                Again::Always => true,
            };
            now == watch.stamps && Some(&watch.worktree) == task.worktree.as_ref() && !is_put_off
        });
        due.extend((is_asked_for || !is_unchanged).then_some(task));
    }
    for task in due {
        match see_to(task, world).await {
            Ok(watch) => drop(memory.watches.insert(task.key.clone(), watch)),
            Err(error @ ProviderError::Unavailable { .. }) => return Err(error),
            Err(error) => {
                // A repository that is gone or broken fails its own tasks, with the reason.
                tracing::debug!(task = %task.key, %error, "a branch cannot be followed");
                let worktree = task.worktree.clone().unwrap_or_default();
                let last = memory.watches.remove(&task.key).map(|last| last.files);
                let files = last.unwrap_or_else(|| vec![task.repo_path.join(".git")]);
                let watch = Watch { again: Again::AtFullLook, ..watch(worktree, files, world).await };
                memory.watches.insert(task.key.clone(), watch);
            }
        }
    }
    Ok(())
}

async fn see_to(task: &Task, world: &World) -> Result<Watch> {
    let path = task.worktree.clone().unwrap_or_default();
    let branch = task.branch.clone().unwrap_or_default();
    let worktree = Worktree { path: path.clone(), branch };
    let replica = world.replica(&world.here, &task.key, &task.repo_path).await?;
    let base = if task.status.is_finished() { None } else { task.base.as_deref() };
    let mut watch = watch(path, replica.signs_of_drift(&worktree, base).await?, world).await;
    if let Err(error) = replica.keep_up(&worktree.path, base).await {
        tracing::warn!(task = %task.key, %error, "a replica cannot keep up with its repository");
        watch.again = Again::AtFullLook;
    }
    let needs_its_task = match replica.drift(&worktree).await? {
        Drift::None => false,
        Drift::Unsettled => true,
        Drift::Apart => match replica.follow(&worktree).await? {
            Some(Lag::Operators { .. }) => true,
            Some(Lag::CheckedOut { .. }) => {
                watch.again = Again::Always;
                false
            }
            None => false,
        },
    };
    if needs_its_task && is_quiet(task) {
        world.inform(&task.key, News::Drifted).await?;
    } else if needs_its_task {
        watch.again = Again::WhenQuiet;
    }
    // On the local forge, that branch is the pull request.
    if let Some(pr) = task.open_pr().filter(|pr| pr.forge == world.local_forge.name() && is_quiet(task))
        && world.here.git.tip(&task.repo_path, &pr.branch).await?.as_ref() != Some(&pr.head)
        && watch.again != Again::Always
    {
        Source::Forge.nudge(world).await;
    }
    Ok(watch)
}

async fn watch(worktree: PathBuf, files: Vec<PathBuf>, world: &World) -> Watch {
    Watch { worktree, stamps: stamps_of(files.clone(), world).await, files, again: Again::Never }
}

async fn stamps_of(files: Vec<PathBuf>, world: &World) -> Vec<Option<Stamp>> {
    if files.is_empty() {
        return Vec::new();
    }
    // One that cannot be looked at must not hide the others.
    let entries = match world.here.host.inspect(&files, Links::Kept).await {
        Ok(entries) => entries,
        Err(_) => {
            let each =
                files.iter().map(|file| world.here.host.inspect(std::slice::from_ref(file), Links::Kept));
            let each = futures::future::join_all(each).await.into_iter();
            each.map(|found| found.ok().and_then(|mut found| found.pop()?)).collect()
        }
    };
    entries.into_iter().map(|entry| Some(entry?.stamp)).collect()
}

fn is_quiet(task: &Task) -> bool {
    task.session.is_none()
        && task.hold != Some(Hold::Attached)
        && task.slot.as_ref().is_none_or(|it| !it.held)
}
