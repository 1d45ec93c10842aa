//! Following a repository that has moved, once the config names its new path.

use std::collections::BTreeSet;

use coli_providers::Result;

use crate::kinds::review;
use crate::world::World;
use crate::world::mail::{plan, task};
use crate::world::moves::{Moved, destination};

/// Safe to repeat: whatever still names an old path has it found again.
pub async fn follow(world: &World) -> Result<()> {
    if world.settings().repos.is_empty() {
        return Ok(());
    }
    let in_use = world.registry.read(|view| {
        let tasks = view.state().tasks();
        let plans = view.state().plans();
        let paths = tasks.map(|task| &task.repo_path).chain(plans.map(|plan| &plan.repo_path));
        Vec::from_iter(BTreeSet::from_iter(paths).into_iter().cloned())
    });
    let known = world.registry.store.repositories().await?;
    for from in BTreeSet::from_iter(in_use.await?.into_iter().chain(known)) {
        if let Some(moved) = destination(&from, world).await? {
            tracing::info!(from = %from.display(), to = %moved.to.display(), "a repository has moved");
            carry_over(&moved, world).await?;
        }
    }
    Ok(())
}

/// The tasks come last, since it is by them that a repeat knows where the repository has gone.
async fn carry_over(moved: &Moved, world: &World) -> Result<()> {
    let Moved { from, to, .. } = moved;
    let store = &world.registry.store;
    let mut replicas = world.replicas_here(to).await?;
    let old_root = world.settings().repo_options(to).worktree_root_for(from);
    for root in store.roots().await?.into_iter().chain([old_root, replicas.root.clone()]) {
        replicas.root = root;
        replicas.follow_move(from, to).await?;
    }
    world.local_forge.follow_move(from, to).await?;
    world.here.shells.follow_move(from, to).await?;
    store.follow_move(from, to).await?;

    let state = world.registry.read(|view| view.state().clone()).await?;
    for review in state.reviews() {
        world.inform(&review.key, review::News::RepoMoved(moved.clone())).await?;
    }
    for plan in state.plans().filter(|plan| plan.repo_path == *from) {
        world.inform(&plan.id, plan::News::RepoMoved(moved.clone())).await?;
    }
    for task in state.tasks().filter(|task| task.repo_path == *from) {
        world.inform(&task.key, task::News::RepoMoved(moved.clone())).await?;
    }
    Ok(())
}
