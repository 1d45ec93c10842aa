//! What is seen to in a worktree between two sessions.

use std::path::Path;
use std::sync::Arc;

use coli_protocol::{SessionId, Task};
use coli_providers::git::{Checkpointed, Drift, Effort, Intake, LeftBy, Owner, trial_dir};
use coli_providers::{ProviderError, Result};

use super::cutting::cut;
use super::{leave_host, no_worktree, worktree_git};
use crate::pollers::Source;
use crate::session;
use crate::site::Site;
use crate::task::input::Progress;
use crate::task::notes::{Leftover, Place};
use crate::task::{Record, trial_environment};
use crate::teardown::tear_down;
use crate::world::World;

pub async fn clear(leftover: &Leftover, record: &Record, world: &Arc<World>) -> Result<Progress> {
    let task = &record.task;
    let site = || world.arrive(task.workplace.as_ref());
    let left = async |dir, by, checked: Option<&String>| {
        let git = site().await?.git;
        let altered = match checked {
            Some(commit) => git.altered_since(dir, commit).await?,
            None => Vec::new(),
        };
        Ok(Progress::Left { set_aside: git.set_aside_untracked(dir, by).await?, altered })
    };
    match leftover {
        Leftover::Session(id) => end_session(id, record, world).await?,
        Leftover::CheckOutput(dir) => return left(dir, LeftBy::Checks, task.checked_commit.as_ref()).await,
        Leftover::SetupOutput(dir) => return left(dir, LeftBy::Setup, None).await,
        Leftover::Trial(repo) => clear_trial(repo, task, &site().await?, world).await?,
        Leftover::Checkpoint { place, reason } => {
            let replica = world.replica(&site().await?, &task.key, &place.repo).await?;
            if replica.checkpoint(&place.worktree(), reason).await? == Checkpointed::Gone {
                return Ok(Progress::WorktreeGone);
            }
            Source::Radar.nudge(world).await;
        }
        Leftover::Drift(place) => return settle(place, task, &site().await?, world).await,
        Leftover::Rewind { number, .. } => return rewind(*number, record, &site().await?, world).await,
        Leftover::Workspace { place, start_point } => {
            release(place, start_point, task, &site().await?, world).await?
        }
        Leftover::Move { .. } => vacate(record, world).await?,
        Leftover::Checkpoints(place) => {
            let replica = world.replica(&world.here(), &task.key, &place.repo).await?;
            replica.drop_spent_checkpoints(&place.path).await?;
        }
    }
    Ok(Progress::Cleared)
}

/// Another session may follow at once, which must find neither a dead git's lock nor a worktree of 0.1.0.
async fn end_session(id: &SessionId, record: &Record, world: &World) -> Result<()> {
    let Record { task, notes } = record;
    if notes.is_stationed {
        session::end_at(&world.arrive(task.workplace.as_ref()).await?, world, id).await?;
    }
    session::discard(world, id).await?;
    let is_in_reach = task.workplace.is_none() || notes.is_stationed;
    let Some((worktree, _)) = record.workspace().filter(|_| is_in_reach) else { return Ok(()) };
    let tidying = async {
        let replica =
            world.replica(&world.arrive(task.workplace.as_ref()).await?, &task.key, &task.repo_path).await?;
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

async fn settle(place: &Place, task: &Task, site: &Site, world: &World) -> Result<Progress> {
    remember_root(&place.path, task, world).await?;
    let (replica, worktree) = (world.replica(site, &task.key, &place.repo).await?, place.worktree());
    let (lender, replica) = (replica.lender().to_owned(), replica.with_git(site.git.without_hooks()));
    let settling = async move {
        let is_taken_in = replica.renew(&worktree).await?
            && replica.take_in_from_home(&worktree, Effort::Plain).await? == Intake::Taken;
        Ok(if is_taken_in { Progress::TakenIn } else { Progress::Cleared })
    };
    world.write_repo(&lender, settling).await
}

/// So that `gc` finds the replica which a conversion makes beside it.
async fn remember_root(worktree: &Path, task: &Task, world: &World) -> Result<()> {
    world.registry.store.remember_roots(worktree.parent().filter(|_| task.workplace.is_none())).await
}

async fn rewind(number: u32, record: &Record, site: &Site, world: &World) -> Result<Progress> {
    let start_point = record.notes.start_point.clone().ok_or_else(|| no_worktree(&record.task))?;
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

/// It holds no work, so it goes even if its teardown fails.
async fn clear_trial(repo: &Path, task: &Task, site: &Site, world: &World) -> Result<()> {
    let (tenant, known) = (world.tenant(&task.key, repo), task.worktree.as_deref().map(trial_dir));
    let replica = world.replicas(site, repo, Some(&task.key)).await?.of(Owner::trial(&tenant));
    let torn_down = match replica.worktree(known.as_deref()).await? {
        Some(dir) => tear_down(site, &tenant, &dir, trial_environment(task), &world.settings()).await,
        None => Ok(()),
    };
    let discarding = async move { replica.discard(known.as_deref()).await };
    world.write_repo(&site.lender(repo), discarding).await.and(torn_down)
}

async fn release(place: &Place, start_point: &str, task: &Task, site: &Site, world: &World) -> Result<()> {
    remember_root(&place.path, task, world).await?;
    let (replica, worktree) = (world.replica(site, &task.key, &place.repo).await?, place.worktree());
    if !replica.is_unused(&worktree, start_point).await? {
        return Ok(());
    }
    if replica.owns(&worktree.path).await? {
        let mut as_then = task.clone();
        as_then.repo_path.clone_from(&place.repo);
        let tenant = world.tenant(&task.key, &place.repo);
        tear_down(site, &tenant, &worktree.path, as_then.environment(), &world.settings()).await?;
    }
    let start_point = start_point.to_owned();
    let releasing = async move {
        if replica.release_unused(&worktree, &start_point).await? {
            replica.drop_spent_checkpoints(&worktree.path).await?;
        }
        Ok(())
    };
    world.write_repo(&site.lender(&place.repo), releasing).await
}

/// The replica goes, since its checkpoint has its work. The rest of a workplace is for `gc`.
async fn vacate(record: &Record, world: &World) -> Result<()> {
    let Record { task, notes } = record;
    if let Some((worktree, _)) = record.workspace() {
        let (site, tenant) =
            (world.arrive(task.workplace.as_ref()).await?, world.tenant(&task.key, &task.repo_path));
        let replica = world.replica(&site, &task.key, &task.repo_path).await?;
        // The one that was due may have failed, with only a warning.
        if replica.checkpoint(&worktree, "before it moved").await? != Checkpointed::Gone {
            if let Some(work) = replica.immovable_work(&worktree.path).await? {
                return Err(ProviderError::Refused(format!(
                    "Its worktree {work}, which cannot move with it. See to that in `coli shell {}`, and try again.",
                    task.key
                )));
            }
            tear_down(&site, &tenant, &worktree.path, task.environment(), &world.settings()).await?;
        }
        let removal = async move { replica.remove(&worktree, "before it moved").await };
        world.write_repo(&site.lender(&task.repo_path), removal).await?;
    }
    if notes.is_stationed { leave_host(task, world).await } else { Ok(()) }
}
