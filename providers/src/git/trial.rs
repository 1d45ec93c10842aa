//! The scratch worktree in which a task's tests are tried without the rest of its change.

use std::path::{Path, PathBuf};

use super::{Git, Tenant};
use crate::{ProviderError, Result};

/// Beside the task's own worktree, so that paths which lead out of it lead to the same places.
pub fn trial_dir(worktree: &Path) -> PathBuf {
    worktree.with_added_extension("base")
}

impl Git {
    /// Makes `dir` a worktree of `base`, with the files `tests` as `head` has them.
    pub async fn stage_trial(
        &self,
        tenant: &Tenant,
        dir: &Path,
        base: &str,
        head: &str,
        tests: &[String],
    ) -> Result<()> {
        self.clear_trial(tenant).await?;
        if self.exists(dir).await? {
            return Err(ProviderError::Refused(format!("{} is in the way. Move it.", dir.display())));
        }
        let add =
            self.command(&tenant.repo, "worktree").args(["add", "--quiet", "--detach", "--lock", "--reason"]);
        add.arg(tenant.owner().trial_lock()).arg("--").arg(dir).arg(base).slow().run().await?;
        let flags = ["--staged", "--worktree", "--ignore-skip-worktree-bits", "--source", head];
        self.command(dir, "restore").args(flags).paths(tests).slow().run().await.map(drop)
    }

    /// The task's scratch worktree, if it has one.
    pub async fn trial_of(&self, tenant: &Tenant) -> Result<Option<PathBuf>> {
        self.locked_as(&tenant.repo, &tenant.owner().trial_lock()).await
    }

    pub async fn clear_trial(&self, tenant: &Tenant) -> Result<()> {
        match self.trial_of(tenant).await? {
            Some(dir) => self.discard(&tenant.repo, &dir).await,
            None => Ok(()),
        }
    }
}
