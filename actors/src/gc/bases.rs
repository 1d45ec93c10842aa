//! Prepared bases. One holds no work, so it may go once no task has had a use for it for a while.

use std::path::Path;

use coli_protocol::{State, Timestamp, WorktreeStanding};
use coli_providers::git::Listed;
use coli_providers::{ProviderError, Result};

use super::Collector;
use crate::checking::{Base, remove_base};
use crate::world::World;

impl Collector {
    /// How the bases that `is_meant` picks stand together.
    pub(super) async fn standing_of_bases(
        &self,
        is_meant: impl Fn(&Base) -> bool,
        state: &State,
    ) -> Result<(WorktreeStanding, String)> {
        let mut bases = self.store.bases().await?;
        bases.retain(is_meant);
        let is_in_use = |base: &Base| {
            let mut tasks = state
                .tasks()
                .filter(|task| task.repo_path == base.repo && task.host() == base.host.as_deref());
            tasks.any(|task| task.slot.is_some() || base.holder.is_some() && !task.status.is_finished())
        };
        let is_recent = |base: &Base| Timestamp::now().since(base.used_at) < self.keep;
        let (standing, reason) = if bases.iter().any(is_in_use) {
            (WorktreeStanding::Live, "It is a prepared base, and tasks are using it.")
        } else if bases.iter().any(is_recent) {
            (WorktreeStanding::Recent, "It is a prepared base, which the next task starts from.")
        } else {
            (WorktreeStanding::Finished, "It is a prepared base. The next task that needs one makes another.")
        };
        Ok((standing, reason.to_owned()))
    }

    pub(super) async fn remove_base(&self, repo: &Path, listed: Listed, world: Option<&World>) -> Result<()> {
        let report = self.judge(repo, &listed, &self.store.state().await?).await?;
        if !report.removable {
            return Err(ProviderError::Refused(report.reason));
        }
        let replicas = self.here.replicas(repo, &self.settings, self.notice_log.clone()).await?;
        let store = self.store.clone();
        let repo = repo.to_owned();
        let dir = listed.worktree.clone();
        let removal = async move {
            remove_base(&listed.base.unwrap_or_default(), &repo, Some(&listed.worktree), replicas, &store)
                .await
        };
        match world {
            Some(world) => world.write_repo(&dir, removal).await,
            None => removal.await,
        }
    }
}
