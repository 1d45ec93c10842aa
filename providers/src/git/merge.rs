//! Merging a branch into its base without putting anyone's uncommitted work at risk.

use std::path::{Path, PathBuf};

use super::checkout::{Untracked, name_files};
use super::{Git, Keeper, ReplicaOwner, Replicas, branch_ref};
use crate::forge::Hooks;
use crate::{ProviderError, Result};

/// A merge to make.
pub(crate) struct Merge<'a> {
    pub repo: &'a Path,
    pub base: &'a str,
    pub branch: &'a str,
    /// The commit of `branch` that is merged.
    pub head: &'a str,
    /// The body of the merge commit, if one is needed.
    pub description: &'a str,
    /// A directory that only this merge uses.
    pub scratch: &'a Path,
    pub hooks: Hooks,
}

impl Git {
    /// The base only ever moves by a fast-forward, so it is either as it was or merged.
    pub(crate) async fn merge(&self, merge: &Merge<'_>) -> Result<()> {
        let Merge { repo, base, head, .. } = *merge;
        let local = self.commit_at(repo, &branch_ref(base)).await?;
        let start = self.base(repo, base).await?.map_or_else(|| branch_ref(base), |(name, _)| name);
        let old = self.require_commit(repo, &start).await?;
        if let Some(checkout) = self.idle_checkout_of(repo, base).await? {
            self.require_room(&checkout, base, head).await?;
        }
        let new = if self.is_ancestor(repo, &old, head).await? {
            head.to_owned()
        } else {
            let made = self.make_merge_commit(merge, &old).await;
            self.remove_dir(merge.scratch).await?;
            made?
        };
        // Looked for again, since the merge may have taken a while.
        match self.idle_checkout_of(repo, base).await? {
            Some(checkout) => self.fast_forward(&checkout, base, &new).await,
            None => {
                let reason = format!("coli: land {}", merge.branch);
                let update = self.command(repo, "update-ref").args(["-m", &reason, &branch_ref(base), &new]);
                update.arg(if local.is_some() { &old } else { "" }).run().await.map(drop)
            }
        }
    }

    async fn make_merge_commit(&self, merge: &Merge<'_>, onto: &str) -> Result<String> {
        let Merge { repo, base, branch, head, description, scratch, hooks } = *merge;
        let (root, keeper) = (scratch.to_owned(), Keeper::logging(scratch.with_extension("kept")));
        let replicas = Replicas { home: self.clone(), there: self.clone(), depot: None, root, keeper };
        let replica = replicas.of(ReplicaOwner::landing(repo));
        let scratch = &replica.stage(None, onto).await?;

        let message = self.git_dir(scratch).await?.join("coli-message");
        let text = format!("Merge branch '{branch}' into {base}\n\n{description}\n").replace('\0', "");
        self.write(&message, text.as_bytes()).await?;
        let identity = self.missing_identity(scratch).await?;
        let git = if hooks == Hooks::Run { self.clone() } else { self.without_hooks() };
        let command = git.command(scratch, "merge").settings(&identity).settings(&["rerere.enabled=false"]);
        let flags = ["--quiet", "--no-ff", "--no-edit", "--no-autostash", "--cleanup=whitespace", "--file"];
        let merged = command.args(flags).arg(&message).arg(head).slow().attempt().await?;
        if merged.succeeded() {
            let commit = self.require_commit(scratch, "HEAD").await?;
            return replica.bring_home(scratch, &commit).await.map(|()| commit);
        }
        let conflicts = self.unmerged_files(scratch).await?;
        if conflicts.is_empty() {
            return Err(ProviderError::Refused(format!(
                "Cannot merge {branch} into {base}: {}",
                merged.words()
            )));
        }
        Err(ProviderError::Refused(format!(
            "{branch} conflicts with {base} in {}. Merge {base} into it and resolve them, then have it checked again with `coli resume`.",
            name_files(&conflicts)
        )))
    }

    /// The checkout that is on `branch`, if any. Refuses if work is under way there.
    async fn idle_checkout_of(&self, repo: &Path, branch: &str) -> Result<Option<PathBuf>> {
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

    /// git would refuse too, but only once a merge commit had been brought home for nothing.
    async fn require_room(&self, checkout: &Path, branch: &str, head: &str) -> Result<()> {
        let flags = ["--diff-filter=A", "--merge-base", "HEAD", head];
        // Histories that have nothing in common are left to the merge to refuse.
        let added = self.differing(checkout, &flags).attempt().await?.if_succeeded();
        let added = Vec::from_iter(added.iter().flat_map(|added| added.records()));
        let in_the_way = self.untracked_at(checkout, &added, &[]).await?;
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
