//! Removing a replica with its worktree. Its deed goes last, so a removal that fails is found again and finished.

use std::path::Path;

use super::deed::Phase;
use super::{Found, Replica, TaskReplica, Worktree};
use crate::Result;
use crate::git::branch_ref;
use crate::git::loss::Held;

impl TaskReplica {
    /// Removes the worktree once a checkpoint has its work, and all else that matters in it is kept. The branch stays.
    /// Nothing may run in it.
    pub async fn remove(&self, known: &Worktree, reason: &str) -> Result<()> {
        let Some(found) = self.settled_task(Some(known)).await? else { return Ok(()) };
        let branch = found.deed.branch.clone().unwrap_or_else(|| known.branch.clone());
        let path = found.worktree.clone().unwrap_or_else(|| known.path.clone());
        let worktree = Worktree { path, branch };
        self.checkpoint(&worktree, reason).await?;
        self.follow(&worktree).await?;
        let _turn = self.turn().await;
        let Some(found) = self.find(Some(&worktree.path)).await? else { return Ok(()) };
        self.remove_found(found, Held::InCheckpoint).await
    }

    /// Whether the worktree and the branch hold nothing: no work, committed or not, and no file that somebody made.
    pub async fn is_unused(&self, worktree: &Worktree, start_point: &str) -> Result<bool> {
        let (home, repo, Worktree { path, branch }) = (&self.home, self.repo(), worktree);
        let found = self.settled_task(Some(worktree)).await?;
        let ours = match &found {
            Some(found) => self.there.own_tip(&found.dir, branch).await?,
            None => None,
        };
        for tip in ours.into_iter().chain(home.tip(repo, branch).await?) {
            let start = home.require_commit(repo, start_point).await?;
            if home.commit_at(repo, &tip).await?.is_none() || !home.is_ancestor(repo, &tip, &start).await? {
                return Ok(false);
            }
        }
        if !home.holders_of(repo, branch).await?.is_empty() {
            return Ok(false);
        }
        let Some(found) = found else { return Ok(!self.there.exists(path).await?) };
        if found.deed.branch.as_ref() != Some(branch) || self.there.lock_in(&found.admin()).await?.is_some() {
            return Ok(false);
        }
        let is_untouched = match found.whole_worktree() {
            Some(dir) => {
                self.there.current_branch(dir).await?.as_ref() == Some(branch)
                    && self.unsaved_work(dir).await?.is_none()
            }
            None => found.worktree.is_some() || self.there.is_empty_or_absent(path).await?,
        };
        Ok(is_untouched && self.stake(&found, Held::InCheckpoint).await?.is_empty())
    }

    /// Removes the worktree and the branch if they are [unused](Self::is_unused). Says whether they are gone.
    pub async fn release_unused(&self, worktree: &Worktree, start_point: &str) -> Result<bool> {
        if !self.is_unused(worktree, start_point).await? {
            return Ok(false);
        }
        let (home, repo) = (&self.home, self.repo());
        let _turn = self.turn().await;
        if let Some(found) = self.find(Some(&worktree.path)).await? {
            self.remove_found(found, Held::InCheckpoint).await?;
        }
        if home.commit_at(repo, &branch_ref(&worktree.branch)).await?.is_some() {
            home.command(repo, "branch").args(["--delete", "--force", "--", &worktree.branch]).run().await?;
        }
        Ok(true)
    }
}

impl Replica {
    /// Removes a worktree that is only for reading. Whatever somebody has done there after all is kept.
    pub async fn clear(&self, known: Option<&Path>) -> Result<()> {
        let _turn = self.turn().await;
        match self.settled(known).await? {
            Some(found) => self.remove_found(found, Held::Nowhere).await,
            None => Ok(()),
        }
    }

    /// Removes a worktree that only commands have been in.
    pub async fn discard(&self, known: Option<&Path>) -> Result<()> {
        let _turn = self.turn().await;
        match self.settled(known).await? {
            Some(found) => self.begin_removal(found).await,
            None => Ok(()),
        }
    }

    async fn remove_found(&self, found: Found, held: Held) -> Result<()> {
        self.rescue(&found, held).await?;
        self.begin_removal(found).await
    }

    async fn begin_removal(&self, mut found: Found) -> Result<()> {
        let worktree = found.worktree.clone();
        self.set_phase(&mut found, Phase::Removing { worktree: worktree.clone() }).await?;
        self.remove_all(found, worktree.as_deref()).await
    }

    /// Somebody may have used what was left of the worktree since.
    pub(super) async fn finish_removal(&self, found: Found) -> Result<()> {
        let Phase::Removing { worktree: Some(dir) } = found.deed.phase.clone() else {
            return self.remove_all(found, None).await;
        };
        let is_anothers = found.worktree.is_none() && self.there.is_repository(&dir).await?;
        if is_anothers {
            return self.remove_all(found, None).await;
        }
        let deed = self.there.inspect(&[found.deed_file()]).await?.pop().flatten();
        self.rescue_since(&dir, deed.map_or(0, |deed| deed.stamp.changed_at)).await?;
        self.remove_all(found, Some(&dir)).await
    }

    async fn remove_all(&self, mut found: Found, worktree: Option<&Path>) -> Result<()> {
        if let Some(dir) = worktree {
            self.there.remove_dir(dir).await?;
            self.set_phase(&mut found, Phase::Removing { worktree: None }).await?;
        }
        self.there.remove_dir(&found.dir).await?;
        self.there.remove_dir(&found.deed_file()).await
    }
}
