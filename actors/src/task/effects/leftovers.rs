//! What is seen to in a worktree between two sessions.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use coli_providers::Result;
use coli_providers::git::{Checkpointed, LeftBy, Tenant};

use super::{no_worktree, prepare, tenant};
use crate::pollers::Source;
use crate::session;
use crate::task::input::Progress;
use crate::task::notes::{Leftover, Place};
use crate::task::{Record, trial_environment};
use crate::teardown::Teardown;
use crate::world::World;

pub async fn clear(leftover: &Leftover, record: &Record, world: &Arc<World>) -> Result<Progress> {
    let (git, task) = (&world.git, &record.task);
    let left = async |dir, by, checked: Option<&String>| {
        let altered = match checked {
            Some(commit) => git.altered_since(dir, commit).await?,
            None => Vec::new(),
        };
        Ok(Progress::Left { set_aside: git.set_aside_untracked(dir, by).await?, altered })
    };
    match leftover {
        Leftover::Session(id) => session::discard(world, id).await?,
        Leftover::CheckOutput(dir) => return left(dir, LeftBy::Checks, task.checked_commit.as_ref()).await,
        Leftover::SetupOutput(dir) => return left(dir, LeftBy::Setup, None).await,
        Leftover::Trial(repo) => {
            clear_trial(world.tenant(&task.key, repo), trial_environment(task), world).await?
        }
        Leftover::Checkpoint { place, reason } => {
            let taken =
                git.checkpoint(&world.tenant(&task.key, &place.repo), &place.worktree(), reason).await?;
            if taken == Checkpointed::Gone {
                return Ok(Progress::WorktreeGone);
            }
            Source::Radar.nudge(world).await;
        }
        Leftover::Rewind { number, .. } => {
            let start_point = record.notes.start_point.clone().ok_or_else(|| no_worktree(task))?;
            let (worktree, _) = prepare::cut(record, String::new(), start_point, world).await?;
            let before = super::worktree_git(task, world)
                .await?
                .rewind(&tenant(task, world), &worktree, *number)
                .await?;
            Source::Radar.nudge(world).await;
            return Ok(Progress::Rewound { worktree, before });
        }
        Leftover::Workspace { place, start_point } => release(place, start_point, record, world).await?,
        Leftover::Checkpoints(place) => {
            git.drop_spent_checkpoints(&world.tenant(&task.key, &place.repo), &place.path).await?;
        }
    }
    Ok(Progress::Cleared)
}

/// It holds no work, so it goes even if its teardown fails.
async fn clear_trial(tenant: Tenant, variables: BTreeMap<String, String>, world: &Arc<World>) -> Result<()> {
    let torn_down = match world.git.trial_of(&tenant).await? {
        Some(dir) => tear_down(&tenant, &dir, variables, world).await,
        None => Ok(()),
    };
    let (git, repo) = (world.git.clone(), tenant.repo.clone());
    world.write_repo(&repo, async move { git.clear_trial(&tenant).await }).await.and(torn_down)
}

async fn release(place: &Place, start_point: &str, record: &Record, world: &Arc<World>) -> Result<()> {
    let (tenant, worktree) = (world.tenant(&record.task.key, &place.repo), place.worktree());
    if !world.git.is_unused(&place.repo, &worktree, start_point, &world.store_id).await? {
        return Ok(());
    }
    if world.git.owns(&tenant, &worktree.path).await? {
        let mut as_then = record.task.clone();
        as_then.repo_path.clone_from(&place.repo);
        tear_down(&tenant, &worktree.path, as_then.environment(), world).await?;
    }
    let (git, start_point) = (world.git.clone(), start_point.to_owned());
    let release = async move {
        if git.release_unused(&tenant.repo, &worktree, &start_point, &tenant.store_id).await? {
            git.drop_spent_checkpoints(&tenant, &worktree.path).await?;
        }
        Ok(())
    };
    world.write_repo(&place.repo, release).await
}

async fn tear_down(
    tenant: &Tenant,
    dir: &Path,
    variables: BTreeMap<String, String>,
    world: &World,
) -> Result<()> {
    let settings = world.settings();
    let teardown = Teardown {
        host: &*world.host,
        git: &world.git,
        settings: &settings,
        runners_dir: world.runners.dir(),
    };
    teardown.run(tenant, dir, variables).await
}
