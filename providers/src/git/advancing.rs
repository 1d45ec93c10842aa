//! Moving a base in the operator's repository without putting anyone's uncommitted work at risk.

use std::path::{Path, PathBuf};

use super::checkout::{Untracked, name_files};
use super::{Git, branch_ref};
use crate::{ProviderError, Result};

impl Git {
    /// Moves `base` from `old` to its descendant `new`, in one step. Says no if it is no longer at `old`.
    pub(crate) async fn advance(&self, repo: &Path, base: &str, old: &str, new: &str) -> Result<bool> {
        let is_at_old = async || Ok(self.base(repo, base).await?.is_some_and(|(_, tip)| tip == old));
        let checkout = self.idle_checkout_of(repo, base).await?;
        if !is_at_old().await? {
            return Ok(false);
        }
        let moving = async {
            if let Some(checkout) = checkout {
                self.require_room(&checkout, base, new).await?;
                return self.fast_forward(&checkout, base, new).await;
            }
            // A base that only a remote has becomes a branch here.
            let expected = if self.commit_at(repo, &branch_ref(base)).await?.is_some() { old } else { "" };
            let update = self.command(repo, "update-ref").args(["-m", "coli: land", &branch_ref(base)]);
            update.args([new, expected]).run().await.map(drop)
        };
        match moving.await {
            Err(ProviderError::Refused(_)) if !is_at_old().await? => Ok(false),
            moved => moved.map(|()| true),
        }
    }

    /// The checkout that is on `branch`, if any. Refuses if work is under way there.
    pub(crate) async fn idle_checkout_of(&self, repo: &Path, branch: &str) -> Result<Option<PathBuf>> {
        let holders = self.holders_of(repo, branch).await?;
        for dir in holders.iter().take(2) {
            self.require_idle(dir, branch).await?;
        }
        if let [one, other, ..] = &holders[..] {
            return Err(ProviderError::Refused(format!(
                "{branch} is checked out in both {} and {}. Switch one of them to another branch.",
                one.display(),
                other.display()
            )));
        }
        Ok(holders.into_iter().next())
    }

    async fn require_idle(&self, dir: &Path, branch: &str) -> Result<()> {
        let place = dir.display();
        if let Some(operation) = self.unfinished_operation(dir).await? {
            return Err(ProviderError::Refused(format!(
                "{place} is in the middle of a `{operation}` on {branch}. Finish or abort it, then try again."
            )));
        }
        let changed = self.changed_files(dir, Untracked::Ignored).await?;
        if changed.is_empty() {
            return Ok(());
        }
        Err(ProviderError::Refused(format!(
            "{place} has uncommitted changes to {}. Commit or stash them, then try again.",
            name_files(&changed)
        )))
    }

    /// git would refuse too, but without saying what to do.
    async fn require_room(&self, checkout: &Path, branch: &str, commit: &str) -> Result<()> {
        let added = self.differing(checkout, &["--diff-filter=A", "HEAD", commit]).run().await?;
        let in_the_way = self.untracked_at(checkout, &Vec::from_iter(added.records()), &[]).await?;
        if in_the_way.is_empty() {
            return Ok(());
        }
        let files = name_files(&Vec::from_iter(in_the_way.iter().map(|it| it.display().to_string())));
        Err(ProviderError::Refused(format!(
            "Cannot update {branch} in {}: that would overwrite {files}. Move what is there, then try again.",
            checkout.display()
        )))
    }

    async fn fast_forward(&self, checkout: &Path, branch: &str, commit: &str) -> Result<()> {
        // Each flag overrides something that git's config, or its default, would do to the user's files.
        let flags = ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
        let moved = self.command(checkout, "merge").args(flags).arg(commit).slow().attempt().await?;
        if moved.succeeded() {
            return Ok(());
        }
        Err(ProviderError::Refused(format!(
            "Cannot update {branch} in {}: {}",
            checkout.display(),
            moved.words()
        )))
    }
}
