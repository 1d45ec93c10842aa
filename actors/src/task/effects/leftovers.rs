//! What is seen to in a worktree between two sessions.

use std::collections::BTreeMap;
use std::sync::Arc;

use coli_providers::Result;
use coli_providers::git::{Checkpointed, LeftBy, Tenant};

use super::cutting::cut;
use super::{leave_host, no_worktree, tenant, worktree_git};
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
        Leftover::Session(id) => {
            if record.notes.is_stationed {
                session::end_at(&site().await?, world, id).await?;
            }
            session::discard(world, id).await?;
        }
        Leftover::CheckOutput(dir) => return left(dir, LeftBy::Checks, task.checked_commit.as_ref()).await,
        Leftover::SetupOutput(dir) => return left(dir, LeftBy::Setup, None).await,
        Leftover::Trial(repo) => {
            clear_trial(world.tenant(&task.key, repo), trial_environment(task), site().await?, world).await?
        }
        Leftover::Checkpoint { place, reason } => {
            let tenant = world.tenant(&task.key, &place.repo);
            if site().await?.checkpoint(&tenant, &place.worktree(), reason).await?.0 == Checkpointed::Gone {
                return Ok(Progress::WorktreeGone);
            }
            Source::Radar.nudge(world).await;
        }
        Leftover::Rewind { number, .. } => return rewind(*number, record, &site().await?, world).await,
        Leftover::Workspace { place, start_point } => {
            release(place, start_point, record, site().await?, world).await?
        }
        Leftover::Move { .. } => vacate(record, world).await?,
        Leftover::Checkpoints(place) => {
            world.git.drop_spent_checkpoints(&world.tenant(&task.key, &place.repo), &place.path).await?;
        }
    }
    Ok(Progress::Cleared)
}

async fn rewind(number: u32, record: &Record, site: &Site, world: &World) -> Result<Progress> {
    let (task, tenant) = (&record.task, tenant(&record.task, world));
    let start_point = record.notes.start_point.clone().ok_or_else(|| no_worktree(task))?;
    let (worktree, _) = cut(record, String::new(), start_point, site, world).await?;
    let before =
        worktree_git(task, site, world).await?.rewind(&site.tenant(&tenant), &worktree, number).await?;
    if task.workplace.is_some() {
        site.checkpoint(&tenant, &worktree, "after the rewind").await?;
    }
    Source::Radar.nudge(world).await;
    Ok(Progress::Rewound { worktree, before })
}

/// It holds no work, so it goes even if its teardown fails.
async fn clear_trial(
    tenant: Tenant,
    variables: BTreeMap<String, String>,
    site: Site,
    world: &World,
) -> Result<()> {
    let there = site.tenant(&tenant);
    let torn_down = match site.git.trial_of(&there).await? {
        Some(dir) => tear_down(&site, &tenant, &dir, variables, &world.settings()).await,
        None => Ok(()),
    };
    let repo = there.repo.clone();
    world.write_repo(&repo, async move { site.git.clear_trial(&there).await }).await.and(torn_down)
}

async fn release(place: &Place, start_point: &str, record: &Record, site: Site, world: &World) -> Result<()> {
    let (tenant, worktree) = (world.tenant(&record.task.key, &place.repo), place.worktree());
    let there = site.tenant(&tenant);
    if !site.git.is_unused(&there.repo, &worktree, start_point, &world.store_id).await? {
        return Ok(());
    }
    if site.git.owns(&there, &worktree.path).await? {
        let mut as_then = record.task.clone();
        as_then.repo_path.clone_from(&place.repo);
        tear_down(&site, &tenant, &worktree.path, as_then.environment(), &world.settings()).await?;
    }
    // A task on a host has a branch at home too.
    let at_home = record.task.workplace.as_ref().map(|_| (world.git.clone(), tenant));
    for (git, tenant) in [(site.git, there)].into_iter().chain(at_home) {
        let (repo, worktree, start_point) = (tenant.repo.clone(), worktree.clone(), start_point.to_owned());
        let release = async move {
            if git.release_unused(&tenant.repo, &worktree, &start_point, &tenant.store_id).await? {
                git.drop_spent_checkpoints(&tenant, &worktree.path).await?;
            }
            Ok(())
        };
        world.write_repo(&repo, release).await?;
    }
    Ok(())
}

/// The worktree goes, since its checkpoint has it all. The rest of a workplace is for `gc`.
async fn vacate(record: &Record, world: &World) -> Result<()> {
    let Record { task, notes } = record;
    if let Some((worktree, _)) = record.workspace() {
        let (site, tenant) = (world.arrive(task.workplace.as_ref()).await?, tenant(task, world));
        // The one that was due may have failed, with only a warning.
        if site.checkpoint(&tenant, &worktree, "before it moved").await?.0 != Checkpointed::Gone {
            site.require_all_to_travel(&tenant, &worktree).await?;
            tear_down(&site, &tenant, &worktree.path, task.environment(), &world.settings()).await?;
            let repo = site.repo(&task.repo_path);
            let at = repo.clone();
            world
                .write_repo(&repo, async move { site.git.remove_worktree(&at, &worktree.path).await })
                .await?;
        }
    }
    if notes.is_stationed { leave_host(task, world).await } else { Ok(()) }
}
