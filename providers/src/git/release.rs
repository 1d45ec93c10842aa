//! Taking back worktrees, and telling which can go with nothing lost.

use std::path::{Path, PathBuf};

use coli_protocol::IssueKey;

use super::checkout::{Untracked, name_files};
use super::{Git, Worktree, branch_ref, paths_in};
use crate::Result;

/// A worktree beside a repository's main one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Linked {
    pub path: PathBuf,
    pub branch: Option<String>,
    /// The reason given, if it is locked.
    pub lock: Option<String>,
    /// The task of this store's that it was made for.
    pub key: Option<IssueKey>,
}

impl Git {
    /// Those whose directories are there.
    pub async fn linked_worktrees(&self, repo: &Path, store_id: &str) -> Result<Vec<Linked>> {
        let mut linked = Vec::new();
        for checkout in self.checkouts(repo).await?.into_iter().skip(1) {
            if self.exists(&checkout.path).await? {
                let key = self.worktree_owner(repo, &checkout.path).await?.and_then(|it| it.key_in(store_id));
                linked.push(Linked {
                    path: checkout.path,
                    branch: checkout.branch,
                    lock: checkout.lock,
                    key,
                });
            }
        }
        Ok(linked)
    }

    /// What would be lost with the worktree, in words that go on from "It". Ignored files do not count.
    pub async fn unsaved_work(&self, repo: &Path, dir: &Path) -> Result<Option<String>> {
        if let Some(operation) = self.unfinished_operation(dir).await? {
            return Ok(Some(format!("is in the middle of a `{operation}`")));
        }
        let mut files = self.changed_files(dir, Untracked::InSubmodules).await?;
        let untracked = self.untracked_work(dir).await?;
        files.extend(paths_in(&untracked).map(|path| path.to_string_lossy().into_owned()));
        if files.is_empty() {
            files = self.hidden_edits(dir).await?;
        }
        if !files.is_empty() {
            return Ok(Some(format!("has uncommitted work in {}", name_files(&files))));
        }
        if !self.is_on_some_branch(dir, "HEAD").await? {
            return Ok(Some("has commits that are on no branch".to_owned()));
        }
        if let Some(path) = self.unpushed_submodule(repo, dir).await? {
            return Ok(Some(format!("has unpushed commits in the submodule {}", path.display())));
        }
        let checkouts = self.checkouts(repo).await?;
        let inner = checkouts.iter().find(|other| other.path != dir && other.path.starts_with(dir));
        Ok(inner.map(|inner| format!("holds another worktree, {}", inner.path.display())))
    }

    /// `--skip-worktree` and `--assume-unchanged` hide an edit from everything but another index.
    async fn hidden_edits(&self, dir: &Path) -> Result<Vec<String>> {
        let index = self.git_dir(dir).await?.join("coli-plain-index");
        let plain = [
            "core.sparseCheckout=false",
            "index.sparse=false",
            "core.splitIndex=false",
            "core.ignoreStat=false",
        ];
        let git =
            |subcommand| self.command(dir, subcommand).settings(&plain).env("GIT_INDEX_FILE", &index).slow();
        git("read-tree").arg("HEAD").run().await?;
        git("update-index").args(["-q", "--ignore-submodules", "--refresh"]).run().await?;
        let flags = ["--name-only", "-z", "--diff-filter=d", "--ignore-submodules=all"];
        let edited = git("diff-files").args(flags).run().await?;
        Ok(edited.records().map(|path| path.to_string_lossy().into_owned()).collect())
    }

    /// Leaves its branch. Ask [`Self::unsaved_work`] first: git refuses only one that is locked.
    pub async fn remove_worktree(&self, repo: &Path, dir: &Path) -> Result<()> {
        self.command(repo, "worktree").args(["remove", "--force", "--"]).arg(dir).slow().run().await.map(drop)
    }

    /// Whether the worktree and its branch are this store's and hold no work, committed or not.
    pub async fn is_unused(
        &self,
        repo: &Path,
        worktree: &Worktree,
        start_point: &str,
        store_id: &str,
    ) -> Result<bool> {
        let Worktree { path, branch } = worktree;
        if let Some(tip) = self.commit_at(repo, &branch_ref(branch)).await? {
            let start = self.require_commit(repo, start_point).await?;
            if !self.is_own_branch(repo, branch, store_id).await?
                || !self.is_ancestor(repo, &tip, &start).await?
            {
                return Ok(false);
            }
        }
        if self
            .checkouts(repo)
            .await?
            .iter()
            .any(|checkout| checkout.is_on(branch) && checkout.lock.is_some())
        {
            return Ok(false);
        }
        Ok(!self.exists(path).await? || self.is_own_and_untouched(repo, worktree, store_id).await?)
    }

    /// Removes the worktree and its branch if they are [unused](Self::is_unused). Gives `true` if they are gone.
    pub async fn release_unused(
        &self,
        repo: &Path,
        worktree: &Worktree,
        start_point: &str,
        store_id: &str,
    ) -> Result<bool> {
        let Worktree { path, branch } = worktree;
        if !self.is_unused(repo, worktree, start_point, store_id).await? {
            return Ok(false);
        }
        let is_present = self.exists(path).await?;
        let checkouts = self.checkouts(repo).await?;
        match checkouts.iter().filter(|checkout| checkout.is_on(branch)).collect::<Vec<_>>()[..] {
            [] => {}
            [holder] if holder.path.file_name() == path.file_name() && holder.is_prunable != is_present => {
                self.remove_worktree(repo, &holder.path).await?;
            }
            _ => return Ok(false),
        }
        if self.commit_at(repo, &branch_ref(branch)).await?.is_some() {
            self.command(repo, "branch").args(["--delete", "--force", "--", branch]).run().await?;
        } else if self.is_own_branch(repo, branch, store_id).await? {
            self.unmark_branch(repo, branch).await?;
        }
        Ok(true)
    }

    async fn is_own_branch(&self, repo: &Path, branch: &str, store_id: &str) -> Result<bool> {
        Ok(self.branch_owners(repo).await?.get(branch).is_some_and(|owner| owner.is_of_store(store_id)))
    }

    async fn is_own_and_untouched(&self, repo: &Path, worktree: &Worktree, store_id: &str) -> Result<bool> {
        let path = &worktree.path;
        Ok(self.worktree_owner(repo, path).await?.is_some_and(|owner| owner.is_of_store(store_id))
            && self.current_branch(path).await?.as_ref() == Some(&worktree.branch)
            && self.unsaved_work(repo, path).await?.is_none())
    }
}
