//! Questions about commits, among them whether a change has reached a branch under another name.

use std::collections::HashSet;
use std::path::Path;

use super::{Git, TrialMerge, branch_ref, reflog_verb};
use crate::{ProviderError, Result};

/// Past this many files, a change is looked for in every commit: a command line is only so long.
const PATHS_LIMIT: usize = 200;

impl Git {
    /// The commit that `revision` names. Other commands are given this, and never the caller's text.
    pub(crate) async fn commit_at(&self, dir: &Path, revision: &str) -> Result<Option<String>> {
        let flags = ["--verify", "--quiet", "--end-of-options"];
        let found =
            self.command(dir, "rev-parse").args(flags).arg(format!("{revision}^{{commit}}")).ask().await?;
        Ok(found.map(|commit| commit.text()))
    }

    pub async fn require_commit(&self, dir: &Path, revision: &str) -> Result<String> {
        self.commit_at(dir, revision).await?.ok_or_else(|| no_such_commit(dir, revision))
    }

    pub(crate) async fn is_ancestor(&self, dir: &Path, commit: &str, of: &str) -> Result<bool> {
        Ok(self.command(dir, "merge-base").args(["--is-ancestor", commit, of]).ask().await?.is_some())
    }

    /// Whether any of the refs that `holders` select, as `rev-list` takes them, keeps `commit` alive.
    pub(super) async fn is_held_by(&self, dir: &Path, commit: &str, holders: &[&str]) -> Result<bool> {
        let walk = self.command(dir, "rev-list").args(["--max-count=1", commit, "--not"]);
        Ok(walk.args(holders).arg("--").run().await?.bytes().is_empty())
    }

    pub(super) async fn is_on_some_branch(&self, dir: &Path, commit: &str) -> Result<bool> {
        // A replica may have a ref to a commit that the operator has pruned.
        self.is_held_by(dir, commit, &["--ignore-missing", "--branches", "--tags", "--remotes"]).await
    }

    /// Where `tip` left `base`. If they share no history, that is the empty tree.
    pub async fn fork_point(&self, dir: &Path, tip: &str, base: &str) -> Result<String> {
        match self.command(dir, "merge-base").args([tip, base]).ask().await? {
            Some(commit) => Ok(commit.text()),
            None => Ok(self.command(dir, "hash-object").args(["-t", "tree", "--stdin"]).run().await?.text()),
        }
    }

    /// Those of `commits` that no other has in its history.
    pub async fn independent(&self, repo: &Path, commits: &[&str]) -> Result<Vec<String>> {
        let found = self.command(repo, "merge-base").arg("--independent").args(commits).run().await?;
        Ok(found.text().lines().map(str::to_owned).collect())
    }

    /// Where `head` left the ref `base`, even if that has merged it since. `None` if the ref's log no longer tells.
    pub async fn fork_before_merge(&self, repo: &Path, head: &str, base: &str) -> Result<Option<String>> {
        let tip = self.require_commit(repo, base).await?;
        if !self.is_ancestor(repo, head, &tip).await? {
            return self.fork_point(repo, head, &tip).await.map(Some);
        }
        let since = self.command(repo, "rev-list").args(["--ancestry-path", &tip, "--not", head, "--"]);
        let earlier = self.command(repo, "rev-list").args(["--walk-reflogs", "--end-of-options", base, "--"]);
        let (since, earlier) = tokio::try_join!(since.run(), earlier.run())?;
        let since = since.text();
        let has_it = HashSet::<&str>::from_iter(since.lines().chain([head]));
        match earlier.text().lines().find(|commit| !has_it.contains(commit)) {
            Some(before) => self.fork_point(repo, head, before).await.map(Some),
            None => Ok(None),
        }
    }

    /// Whether the files at `tip` differ from those where it left `base`.
    pub(crate) async fn has_own_changes(&self, dir: &Path, tip: &str, base: &str) -> Result<bool> {
        let fork = self.fork_point(dir, tip, base).await?;
        Ok(self.command(dir, "diff-tree").args(["--quiet", &fork, tip, "--"]).ask().await?.is_none())
    }

    /// Whether the change at `work` has reached `base`: merged, rebased, cherry-picked or squashed.
    /// The history of `searched` is known not to have it.
    pub async fn has_absorbed(
        &self,
        repo: &Path,
        base: &str,
        work: &str,
        searched: Option<&str>,
    ) -> Result<bool> {
        if self.is_ancestor(repo, work, base).await? {
            return Ok(true);
        }
        let fork = self.fork_point(repo, work, base).await?;
        let changed = self.differing(repo, &[&fork, work]).run().await?;
        let paths: Vec<_> = changed.records().collect();
        if paths.is_empty() {
            return Ok(false);
        }
        let unsearched = || {
            let walk = self.command(repo, "rev-list").env("GIT_LITERAL_PATHSPECS", "1");
            walk.args(["--ignore-missing", base, "--not", work]).args(searched)
        };

        // Resolving conflicts changes a squash's content, but git's own message for it lists the commits.
        if !unsearched().arg(format!("--grep=^commit {work}$")).arg("--").run().await?.bytes().is_empty() {
            return Ok(true);
        }
        // Later commits may have rewritten the same lines, so each that touched these files is tried.
        let filter = if paths.len() <= PATHS_LIMIT { &paths[..] } else { &[] };
        let touching = unsearched().args(["--full-history", "--"]).args(filter).run().await?.text();
        for commit in [base].into_iter().chain(touching.lines().filter(|commit| *commit != base)) {
            if self.merge_adds_nothing(repo, commit, work).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a branch that was at `work` got to `tip` by being worked on. A reset moves it too.
    pub(crate) async fn was_reworked(
        &self,
        repo: &Path,
        branch: &str,
        work: &str,
        tip: &str,
    ) -> Result<bool> {
        let last_move = self.describe(repo, &branch_ref(branch), &["--walk-reflogs", "--format=%gs"]).await?;
        if reflog_verb(&last_move) != "rebase" {
            return Ok(reflog_verb(&last_move) == "commit");
        }
        // A rebase keeps these, unless it dropped the commit.
        let signature = &["--format=%ae %at %s"];
        Ok(self.describe(repo, work, signature).await? == self.describe(repo, tip, signature).await?)
    }

    async fn describe(&self, repo: &Path, revision: &str, flags: &[&str]) -> Result<String> {
        let log = self.command(repo, "log").args(["--max-count=1", "--no-show-signature"]).args(flags);
        Ok(log.args(["--end-of-options", revision, "--"]).run().await?.text())
    }

    async fn merge_adds_nothing(&self, repo: &Path, commit: &str, work: &str) -> Result<bool> {
        let TrialMerge::Clean(merged) = self.trial_merge(repo, commit, work).await? else { return Ok(false) };
        Ok(merged == self.tree_of(repo, commit).await?)
    }
}

pub(super) fn no_such_commit(dir: &Path, revision: &str) -> ProviderError {
    ProviderError::Refused(format!(
        "There is no commit or branch {revision:?} in {}. Restore it if it was deleted or renamed.",
        dir.display()
    ))
}
