//! Taking back a worktree in which nothing was done.

use std::path::Path;

use super::checkout::Untracked;
use super::{Git, Worktree, branch_ref};
use crate::Result;

impl Git {
    /// Removes the worktree and its branch if they are this store's and hold no work, committed or not.
    /// Gives `true` if they are gone.
    pub async fn release_unused(
        &self,
        repo: &Path,
        worktree: &Worktree,
        start_point: &str,
        store_id: &str,
    ) -> Result<bool> {
        let Worktree { path, branch } = worktree;
        let is_marked =
            self.branch_owners(repo).await?.get(branch).is_some_and(|owner| owner.is_of_store(store_id));
        let tip = self.commit_at(repo, &branch_ref(branch)).await?;
        if let Some(tip) = &tip {
            let start = self.require_commit(repo, start_point).await?;
            if !is_marked || !self.is_ancestor(repo, tip, &start).await? {
                return Ok(false);
            }
        }
        let is_present = self.exists(path).await?;
        if is_present && !self.is_own_and_untouched(repo, worktree, store_id).await? {
            return Ok(false);
        }

        let checkouts = self.checkouts(repo).await?;
        match checkouts.iter().filter(|checkout| checkout.is_on(branch)).collect::<Vec<_>>()[..] {
            [] => {}
            [holder]
                if holder.lock.is_none()
                    && holder.path.file_name() == path.file_name()
                    && holder.is_prunable != is_present =>
            {
                // Not forced, so git has the last word: it keeps a worktree with submodules, for one.
                let removal = self.command(repo, "worktree").args(["remove", "--"]).arg(&holder.path);
                if let Err(error) = removal.slow().attempt().await?.checked() {
                    tracing::info!(%error, "kept an unused worktree");
                    return Ok(false);
                }
            }
            _ => return Ok(false),
        }
        if tip.is_some() {
            self.command(repo, "branch").args(["--delete", "--force", "--", branch]).run().await?;
        } else if is_marked {
            self.unmark_branch(repo, branch).await?;
        }
        Ok(true)
    }

    async fn is_own_and_untouched(&self, repo: &Path, worktree: &Worktree, store_id: &str) -> Result<bool> {
        let path = &worktree.path;
        Ok(self.worktree_owner(repo, path).await?.is_some_and(|owner| owner.is_of_store(store_id))
            && self.current_branch(path).await?.as_ref() == Some(&worktree.branch)
            && self.unfinished_operation(path).await?.is_none()
            && self.changed_files(path, Untracked::Counted).await?.is_empty())
    }
}
