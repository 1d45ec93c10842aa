//! A task's whole change as one patch.
//!
//! Only git's plumbing is used: it never refreshes the index, and the user's diff settings do not reach it.

use std::path::Path;

use super::command::Invocation;
use super::{Git, TaskReplica, Worktree, branch_ref, paths_in};
use crate::{ProviderError, Result};

/// How many bytes of a patch are shown.
pub const DIFF_LIMIT: usize = 8_000_000;

impl TaskReplica {
    /// What the task has changed since it left `start_point`, committed or not, untracked files last.
    pub async fn diff(&self, worktree: &Worktree, start_point: &str) -> Result<String> {
        let (start, dir) = (self.commit_of(start_point).await?, &worktree.path);
        self.follow(worktree).await?;
        if !self.owns(dir).await? {
            return self.home.branch_diff(self.repo(), worktree, &start).await;
        }
        Ok(truncated(&self.there.checkout_patch(dir, &start).await?))
    }
}

impl Git {
    /// The change from one commit to another.
    pub async fn diff_between(&self, repo: &Path, from: &str, to: &str) -> Result<String> {
        let patch = self
            .patch(repo, "diff-tree")
            .args(["--end-of-options", from, to, "--"])
            .run_for_excerpt()
            .await?;
        Ok(truncated(patch.bytes()))
    }

    async fn branch_diff(&self, repo: &Path, worktree: &Worktree, start: &str) -> Result<String> {
        let Some(tip) = self.commit_at(repo, &branch_ref(&worktree.branch)).await? else {
            return Err(ProviderError::NotFound(format!(
                "The worktree {} and the branch {} are both gone, so there is no change to show.",
                worktree.path.display(),
                worktree.branch
            )));
        };
        self.diff_between(repo, &self.fork_point(repo, &tip, start).await?, &tip).await
    }

    async fn checkout_patch(&self, dir: &Path, start: &str) -> Result<Vec<u8>> {
        let fork = self.fork_point(dir, &self.require_commit(dir, "HEAD").await?, start).await?;
        let mut patch =
            self.patch(dir, "diff-index").args([&fork, "--"]).run_for_excerpt().await?.bytes().to_vec();
        let untracked = self.untracked_work(dir).await?;
        if !untracked.is_empty() && patch.len() <= DIFF_LIMIT {
            let index = self.own_file(dir, &format!("coli-diff-{}", uuid::Uuid::new_v4())).await?;
            let additions = self.untracked_patch(dir, &index, &untracked).await;
            self.remove_dir(&index).await?;
            patch.extend(additions?);
        }
        Ok(patch)
    }

    /// Announces the files in an index of their own, against which they are all new.
    async fn untracked_patch(&self, dir: &Path, index: &Path, paths: &[u8]) -> Result<Vec<u8>> {
        let add = self.command(dir, "add").settings(&["core.splitIndex=false"]);
        let flags = ["--intent-to-add", "--sparse", "--ignore-errors"];
        let added = add.env("GIT_INDEX_FILE", index).args(flags).paths(paths_in(paths)).attempt().await?;
        let shown =
            self.patch(dir, "diff-files").env("GIT_INDEX_FILE", index).arg("--ita-invisible-in-index");
        let mut patch = shown.run_for_excerpt().await?.bytes().to_vec();
        // An agent at work can delete a file between the two steps, which is no reason to show nothing.
        if !added.succeeded() {
            patch.extend(format!("[Some untracked files are not shown: {}]\n", added.words()).bytes());
        }
        Ok(patch)
    }

    fn patch<'a>(&'a self, dir: &'a Path, subcommand: &'static str) -> Invocation<'a> {
        let flags = ["--patch", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv"];
        self.command(dir, subcommand).settings(&["core.quotePath=false"]).args(flags)
    }
}

/// Cuts at the end of a line, and says so.
fn truncated(patch: &[u8]) -> String {
    let mut patch = String::from_utf8_lossy(patch).into_owned();
    if patch.len() > DIFF_LIMIT {
        patch.truncate(patch.floor_char_boundary(DIFF_LIMIT));
        patch.truncate(patch.rfind('\n').map_or(0, |end| end + 1));
        patch.push_str("[The diff is truncated here. Use `git diff` to see all of it.]\n");
    }
    patch
}
