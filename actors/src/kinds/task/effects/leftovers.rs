//! What is seen to in a worktree between two sessions.

use std::path::Path;
use std::sync::Arc;

use coli_protocol::{SessionId, Task};
use coli_providers::git::{Checkpointed, Drift, Effort, Intake};
use coli_providers::{ProviderError, Result};

use super::cutting::cut;
use super::{leave_host, no_worktree, worktree_git};
use crate::checking::{Side, end_sessions};
use crate::kinds::task::Record;
use crate::kinds::task::progress::Progress;
use crate::kinds::task::state::{Leftover, WorktreeRef};
use crate::session;
use crate::world::World;
use crate::world::mail::pollers::Source;
use crate::world::site::Site;
use crate::world::teardown::tear_down;

pub async fn clear(leftover: &Leftover, record: &Record, world: &Arc<World>) -> Result<Progress> {
    let task = &record.task;
    let site = || world.provision(task.workplace.as_ref());
    match leftover {
        Leftover::Session(id) => end_session(id, record, world).await?,
        Leftover::SetupOutput(dir) => {
            return site().await?.git.set_aside_untracked(dir).await.map(Progress::SetAside);
        }
        Leftover::Checks(id) => {
            let site = if record.state.is_workplace_in_use() { Some(site().await?) } else { None };
            end_sessions(world, site.as_ref(), id).await?;
        }
        Leftover::CheckCheckout(repo) => as_then(record, repo).examiner(world).clear(Side::Check).await?,
        Leftover::BaseCheckout(repo) => as_then(record, repo).examiner(world).clear(Side::Base).await?,
        Leftover::Bases => record.examiner(world).release_bases().await?,
        Leftover::Checkpoint { target, reason } => {
            let replica = world.replica(&site().await?, &task.key, &target.repo).await?;
            if replica.checkpoint(&target.worktree, reason).await? == Checkpointed::Gone {
                return Ok(Progress::WorktreeGone);
            }
            Source::Radar.nudge(world).await;
        }
        Leftover::Drift(target) => return settle(target, task, &site().await?, world).await,
        Leftover::Rewind { number, .. } => return rewind(*number, record, &site().await?, world).await,
        Leftover::Workspace { target, start_point } => {
            release(target, start_point, record, &site().await?, world).await?
        }
        Leftover::Move { .. } => vacate(record, world).await?,
        Leftover::Checkpoints(target) => {
            let replica = world.replica(&world.here, &task.key, &target.repo).await?;
            replica.drop_spent_checkpoints(&target.worktree.path).await?;
        }
    }
    Ok(Progress::Done)
}

/// Another session may follow at once, which must find neither a dead git's lock nor a worktree of 0.1.0.
async fn end_session(id: &SessionId, record: &Record, world: &World) -> Result<()> {
    let Record { task, state } = record;
    if state.is_workplace_in_use() {
        session::end_at(&world.provision(task.workplace.as_ref()).await?, world, id).await?;
    }
    session::discard(world, id).await?;
    let is_in_reach = task.workplace.is_none() || state.is_workplace_in_use();
    let (Some((worktree, _)), true) = (record.workspace(), is_in_reach) else { return Ok(()) };
    let tidying = async {
        let replica = world
            .replica(&world.provision(task.workplace.as_ref()).await?, &task.key, &task.repo_path)
            .await?;
        if replica.drift(&worktree).await? == Drift::Unsettled {
            remember_root(&worktree.path, task, world).await?;
            replica.renew(&worktree).await?;
        }
        replica.git().clear_dead_locks(&worktree.path).await.map(drop)
    };
    match tidying.await {
        // The next step that needs the worktree says what is wrong with it.
        Err(ProviderError::Refused(words) | ProviderError::NotFound(words)) => {
            tracing::debug!(task = %task.key, words, "a worktree was not tidied");
            Ok(())
        }
        tidied => tidied,
    }
}

async fn settle(target: &WorktreeRef, task: &Task, site: &Site, world: &World) -> Result<Progress> {
    remember_root(&target.worktree.path, task, world).await?;
    let replica = world.replica(site, &task.key, &target.repo).await?;
    let worktree = target.worktree.clone();
    let lender = replica.lender().to_owned();
    let replica = replica.with_git(site.git.without_hooks());
    let settling = async move {
        let is_taken_in = replica.renew(&worktree).await?
            && replica.take_in_from_home(&worktree, Effort::Plain).await? == Intake::Taken;
        Ok(if is_taken_in { Progress::TakenIn } else { Progress::Done })
    };
    world.write_repo(&lender, settling).await
}

/// So that `gc` finds the replica which a conversion makes beside it.
async fn remember_root(worktree: &Path, task: &Task, world: &World) -> Result<()> {
    world.registry.store.remember_roots(if task.workplace.is_none() { worktree.parent() } else { None }).await
}

async fn rewind(number: u32, record: &Record, site: &Site, world: &World) -> Result<Progress> {
    let start_point = record.state.workspace.start_point.clone().ok_or_else(|| no_worktree(&record.task))?;
    let (replica, worktree, _) = cut(record, String::new(), start_point, site, world).await?;
    let replica = replica.with_git(worktree_git(&record.task, site, world).await?);
    let before = replica.rewind(&worktree, number).await?;
    if record.task.workplace.is_some() {
        // A host's last checkpoint stands for its worktree while that is out of reach.
        replica.checkpoint(&worktree, "after the rewind").await?;
    }
    Source::Radar.nudge(world).await;
    Ok(Progress::Rewound { worktree, before })
}

/// The task as it was before it left `repo`, if it has.
fn as_then(record: &Record, repo: &Path) -> Record {
    let mut then = record.clone();
    repo.clone_into(&mut then.task.repo_path);
    then
}

async fn tear_down_worktree(record: &Record, dir: &Path, site: &Site, world: &World) -> Result<()> {
    let settings = world.settings();
    let teardown = record.state.recipe.teardown_under(&settings, &record.task.repo_path);
    tear_down(site, &record.checkout(dir), teardown, &settings).await
}

async fn release(
    target: &WorktreeRef,
    start_point: &str,
    record: &Record,
    site: &Site,
    world: &World,
) -> Result<()> {
    let task = &record.task;
    remember_root(&target.worktree.path, task, world).await?;
    let replica = world.replica(site, &task.key, &target.repo).await?;
    let worktree = target.worktree.clone();
    if !replica.is_unused(&worktree, start_point).await? {
        return Ok(());
    }
    if replica.owns(&worktree.path).await? {
        tear_down_worktree(&as_then(record, &target.repo), &worktree.path, site, world).await?;
    }
    let start_point = start_point.to_owned();
    let releasing = async move {
        if replica.release_unused(&worktree, &start_point).await? {
            replica.drop_spent_checkpoints(&worktree.path).await?;
        }
        Ok(())
    };
    world.write_repo(&site.lender(&target.repo), releasing).await
}

/// The replica goes, since its checkpoint has its work. The rest of a workplace is for `gc`.
async fn vacate(record: &Record, world: &World) -> Result<()> {
    let Record { task, state } = record;
    if let Some((worktree, _)) = record.workspace() {
        let site = world.provision(task.workplace.as_ref()).await?;
        let replica = world.replica(&site, &task.key, &task.repo_path).await?;
        // The one that was due may have failed, with only a warning.
        if replica.checkpoint(&worktree, "before it moved").await? != Checkpointed::Gone {
            if let Some(work) = replica.immovable_work(&worktree.path).await? {
                return Err(ProviderError::Refused(format!(
                    "Its worktree {work}, which cannot move with it. See to that in `coli shell {}`, and try again.",
                    task.key
                )));
            }
            tear_down_worktree(record, &worktree.path, &site, world).await?;
        }
        let removal = async move { replica.remove(&worktree, "before it moved").await };
        world.write_repo(&site.lender(&task.repo_path), removal).await?;
    }
    if state.is_workplace_in_use() { leave_host(task, world).await } else { Ok(()) }
}
