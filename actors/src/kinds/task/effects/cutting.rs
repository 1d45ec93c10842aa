//! Finding a task's worktree or making it.

use coli_providers::Result;
use coli_providers::git::{TaskReplica, Worktree, WorktreeRequest};

use crate::kinds::task::Record;
use crate::world::World;
use crate::world::site::Site;

/// With its submodules and copied files. Gives warnings too.
pub async fn cut(
    Record { task, .. }: &Record,
    branch: String,
    start_point: String,
    site: &Site,
    world: &World,
) -> Result<(TaskReplica, Worktree, Vec<String>)> {
    let replica = world.replica(site, &task.key, &task.repo_path).await?;
    // A task that has moved has its branch and its checkpoints, and no directory yet.
    let path = task.worktree.clone().unwrap_or_else(|| replica.root.join(task.key.as_str()));
    let store = &world.registry.store;
    store.remember_repository(&task.repo_path).await?;
    if task.workplace.is_none() {
        store.remember_roots([Some(&*replica.root), path.parent()].into_iter().flatten()).await?;
    }
    let known = task.branch.clone().map(|branch| Worktree { path, branch });
    let request = WorktreeRequest { branch, start_point, known };
    let site = site.clone();
    let copy = world.settings().repo_options(&task.repo_path).copy.clone();
    let lender = replica.lender().to_owned();
    let cutting = async move {
        site.end_stray_git().await?;
        let worktree = replica.cut(&request).await?;
        let warnings = replica.add_extras(&worktree.path, &copy).await?;
        Ok((replica, worktree, warnings))
    };
    world.write_repo(&lender, cutting).await
}
