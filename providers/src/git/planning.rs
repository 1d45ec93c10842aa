//! The worktree that a planner reads. It is on no branch.

use std::path::{Path, PathBuf};

use coli_protocol::PlanId;

use super::Git;
use crate::Result;

/// One plan of one store, in one repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanTenant {
    pub repo: PathBuf,
    pub store_id: String,
    pub id: PlanId,
}

impl PlanTenant {
    /// The reason on the lock that marks its worktree.
    fn lock(&self) -> String {
        format!("coli's {}, in store {}", self.id, self.store_id)
    }
}

impl Git {
    /// Brings the plan's worktree to `revision`, and gives its path: where it was, or else at `wanted` or beside that.
    pub async fn stage_plan(&self, tenant: &PlanTenant, wanted: &Path, revision: &str) -> Result<PathBuf> {
        let (repo, commit) = (&tenant.repo, self.require_commit(&tenant.repo, revision).await?);
        // Nobody works here, so there is nothing for a post-checkout hook to set up.
        let no_hooks = ["core.hooksPath=/dev/null"];
        let dir = match self.locked_as(repo, &tenant.lock()).await? {
            Some(dir) if self.linked_git_dir(repo, &dir).await?.is_some() => {
                self.command(&dir, "checkout")
                    .settings(&no_hooks)
                    .args(["--quiet", "--detach", &commit])
                    .slow()
                    .run()
                    .await?;
                return Ok(dir);
            }
            Some(dir) => self.discard(repo, &dir).await.map(|()| dir)?,
            None => self.vacancy(repo, wanted).await?,
        };
        let add = self
            .command(repo, "worktree")
            .settings(&no_hooks)
            .args(["add", "--quiet", "--detach", "--lock", "--reason"]);
        add.arg(tenant.lock()).arg("--").arg(&dir).arg(commit).slow().run().await?;
        Ok(dir)
    }

    /// One that somebody has worked in after all is only unlocked, and left to them.
    pub async fn clear_plan(&self, tenant: &PlanTenant) -> Result<()> {
        let repo = &tenant.repo;
        let Some(dir) = self.locked_as(repo, &tenant.lock()).await? else { return Ok(()) };
        if self.linked_git_dir(repo, &dir).await?.is_some() && self.unsaved_work(repo, &dir).await?.is_some()
        {
            return self.command(repo, "worktree").args(["unlock", "--"]).arg(&dir).run().await.map(drop);
        }
        self.discard(repo, &dir).await
    }
}
