//! Finding a task's worktree or making it, on this machine or from a replica on its host.

use std::path::PathBuf;

use coli_providers::Result;
use coli_providers::git::{Tenant, Worktree, WorktreeRequest};

use super::tenant;
use crate::site::Site;
use crate::task::Record;
use crate::world::World;

/// With its submodules and copied files. Gives warnings too.
pub async fn cut(
    Record { task, .. }: &Record,
    branch: String,
    start_point: String,
    site: &Site,
    world: &World,
) -> Result<(Worktree, Vec<String>)> {
    let (settings, tenant) = (world.settings(), tenant(task, world));
    let root = site.worktree_root(&task.repo_path, &settings);
    // A task that has moved has its branch and its checkpoints, and no directory yet.
    let path = task.worktree.clone().unwrap_or_else(|| root.join(task.key.as_str()));
    let mut request = WorktreeRequest {
        repo: task.repo_path.clone(),
        root,
        key: task.key.clone(),
        branch,
        start_point,
        store_id: world.store_id.clone(),
        known: task.branch.clone().map(|branch| Worktree { path, branch }),
    };
    world.registry.store.remember_repository(&task.repo_path).await?;
    if let Some(branch) = task.branch.as_ref().filter(|_| task.worktree.is_none()) {
        world.git.require_branch_current(&tenant, branch).await?;
    }
    let (copy, replica) = (settings.repo_options(&task.repo_path).copy.clone(), site.replica(&tenant));
    if replica.is_some() {
        request.branch = branch_at_home(&request, world).await?;
        request.repo = site.repo(&task.repo_path);
    }
    let shared = share_history(&request.start_point, &tenant, site, world).await?;
    let (site, repo) = (site.clone(), request.repo.clone());
    let cutting = async move {
        let mut warnings = Vec::new();
        if let Some(replica) = &replica {
            site.end_stray_git().await?;
            replica.seed(&request.branch, shared.as_deref()).await?;
            replica.send(&[&request.start_point]).await?;
            warnings.extend(replica.send_files(&copy).await?);
        }
        let worktree = site.git.ensure_worktree(&request).await?;
        if let Some(replica) = &replica
            && replica.take_in_from_home(&worktree, &request.start_point).await?
        {
            site.checkpoint(&tenant, &worktree, "with the operator's commits").await?;
        }
        warnings.extend(site.git.furnish(&request.repo, &worktree.path, &copy).await?);
        Ok((worktree, warnings))
    };
    world.write_repo(&repo, cutting).await
}

/// The operator's repository names the branch, so that it is free there when the work comes back.
async fn branch_at_home(request: &WorktreeRequest, world: &World) -> Result<String> {
    let (git, own) = (world.git.clone(), request.clone());
    world.write_repo(&request.repo, async move { git.ensure_branch(&own).await }).await
}

/// Gives the place, if the host has one. Its tasks take turns, so that only the first sends it all.
async fn share_history(
    start_point: &str,
    tenant: &Tenant,
    site: &Site,
    world: &World,
) -> Result<Option<PathBuf>> {
    let (Some(replica), Some((dir, name))) = (site.replica(tenant), site.shared_history(&tenant.repo)) else {
        return Ok(None);
    };
    let start_point = start_point.to_owned();
    world.write_repo(&name, async move { Ok(replica.share(&dir, &start_point).await?.then_some(dir)) }).await
}
