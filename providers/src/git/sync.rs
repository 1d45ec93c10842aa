//! Bringing a task's worktree up to date: with what others pushed to its branch, and with its base.
//!
//! Each either succeeds without a conflict or leaves the worktree as it found it, for an agent.

use std::path::Path;

use super::checkout::Untracked;
use super::raw::DURABLE;
use super::{Git, TaskReplica, Worktree};
use crate::Result;

impl Git {
    /// Whether `commit` is in the history of what `dir` has checked out.
    pub async fn contains(&self, dir: &Path, commit: &str) -> Result<bool> {
        match self.commit_at(dir, commit).await? {
            Some(commit) => self.is_ancestor(dir, &commit, "HEAD").await,
            None => Ok(false),
        }
    }

    /// Whether the history of `dir` has every commit from `after` to `tip` that `base` lacks, or its
    /// rebased copy. A rebase keeps a commit's author, date and subject.
    pub async fn has_kept(&self, dir: &Path, after: Option<&str>, tip: &str, base: &str) -> Result<bool> {
        let (tip, base) = (self.require_commit(dir, tip).await?, self.require_commit(dir, base).await?);
        let signatures = async |range: &[&str]| {
            let log =
                self.command(dir, "log").args(["--no-merges", "--no-show-signature", "--format=%ae %at %s"]);
            Ok::<_, crate::ProviderError>(log.args(range).arg("--").run().await?.text())
        };
        // Those whose change the base has by now are gone with good reason.
        let (range, after) = (format!("{base}...{tip}"), format!("^{}", after.unwrap_or(&base)));
        let theirs =
            signatures(&["--ignore-missing", "--cherry-pick", "--right-only", &range, &after]).await?;
        let ours = signatures(&["HEAD", "--not", &base]).await?;
        Ok(theirs.lines().all(|commit| ours.lines().any(|own| own == commit)))
    }

    /// The commit at which what `dir` has checked out left `start_point`.
    pub async fn branch_point(&self, dir: &Path, start_point: &str) -> Result<String> {
        self.fork_point(dir, "HEAD", &self.require_commit(dir, start_point).await?).await
    }

    /// Whether there is a merge among the commits that `base` and `fork_point` lack. A rebase would drop whatever was
    /// changed in it.
    pub async fn has_merges(&self, dir: &Path, base: &str, fork_point: Option<&str>) -> Result<bool> {
        let base = self.require_commit(dir, base).await?;
        let merges = self.command(dir, "rev-list").args(["--merges", "--max-count=1", "--ignore-missing"]);
        let merges = merges.args(["HEAD", "--not", &base]).args(fork_point).arg("--");
        Ok(!merges.run().await?.bytes().is_empty())
    }

    /// Whether the worktree is on its branch, with nothing unfinished and no tracked file changed.
    pub(super) async fn is_settled(&self, Worktree { path, branch }: &Worktree) -> Result<bool> {
        Ok(self.unfinished_operation(path).await?.is_none()
            && self.current_branch(path).await?.as_ref() == Some(branch)
            && self.changed_files(path, Untracked::Ignored).await?.is_empty())
    }
}

impl TaskReplica {
    /// Takes in the branch as the forge has it at `tip`. `known` is the tip that was last pushed or
    /// taken in. Gives `false` if that needs an agent.
    pub async fn take_in(
        &self,
        worktree: &Worktree,
        tip: &str,
        known: Option<&str>,
        start_point: &str,
    ) -> Result<bool> {
        let dir = &worktree.path;
        let (tip, head) = (self.commit_of(tip).await?, self.there.require_commit(dir, "HEAD").await?);
        if self.there.is_ancestor(dir, &tip, &head).await? {
            return Ok(true);
        }
        if !self.there.is_settled(worktree).await? {
            return Ok(false);
        }
        let start = self.commit_of(start_point).await?;
        let has_nothing_unpushed = known == Some(&head)
            || self.there.is_ancestor(dir, &head, &tip).await?
            || self.there.is_ancestor(dir, &head, &start).await?;
        if has_nothing_unpushed {
            return self.shift(dir, &tip, "reset", &["--keep", &tip, "--"]).await;
        }
        let known = match known {
            Some(known) => self.there.commit_at(dir, known).await?,
            None => None,
        };
        match known {
            // What is not pushed yet goes on top of theirs, even if they rewrote the branch.
            Some(known) if self.there.is_ancestor(dir, &known, &head).await? => {
                self.shift(dir, &tip, "rebase", &["--onto", &tip, &known]).await
            }
            // The work was rebased here meanwhile, so their commits are carried over to it.
            Some(known) if self.there.is_ancestor(dir, &known, &tip).await? => {
                self.shift(dir, &tip, "cherry-pick", &[&format!("{known}..{tip}")]).await
            }
            _ => self.merge_in(worktree, &tip).await,
        }
    }

    /// Moves the branch to `tip`, and keeps what it held at home, under `refs/coli/set-aside/`. Gives `false`
    /// if the worktree is not clean.
    pub async fn start_over_at(&self, worktree: &Worktree, tip: &str) -> Result<bool> {
        let dir = &worktree.path;
        let (tip, head) = (self.commit_of(tip).await?, self.there.require_commit(dir, "HEAD").await?);
        if !self.there.is_settled(worktree).await? {
            return Ok(false);
        }
        self.bring_home(dir, &head).await?;
        let set_aside = self.home.command(self.repo(), "update-ref").settings(&DURABLE);
        set_aside.args([&format!("refs/coli/set-aside/{head}"), &head]).run().await?;
        self.shift(dir, &tip, "reset", &["--keep", &tip, "--"]).await
    }

    /// Gives `false` if that needs an agent.
    pub async fn merge_in(&self, worktree: &Worktree, commit: &str) -> Result<bool> {
        let commit = self.there.require_commit(&worktree.path, commit).await?;
        Ok(self.there.is_settled(worktree).await?
            && self
                .shift(&worktree.path, &commit, "merge", &["--no-edit", "--no-autostash", &commit])
                .await?)
    }

    /// Puts the task's own commits on `onto`: those after `from`, or else those that `onto` lacks.
    /// Gives `false` if that needs an agent.
    pub async fn rebase(&self, worktree: &Worktree, onto: &str, from: Option<&str>) -> Result<bool> {
        let dir = &worktree.path;
        let onto = self.commit_of(onto).await?;
        let from = match from {
            Some(from) if self.there.contains(dir, from).await? => {
                self.there.require_commit(dir, from).await?
            }
            _ => onto.clone(),
        };
        if !self.there.is_settled(worktree).await? {
            return Ok(false);
        }
        let is_there = self.there.is_ancestor(dir, &onto, "HEAD").await?
            && self.there.is_ancestor(dir, &from, &onto).await?;
        Ok(is_there || self.shift(dir, &onto, "rebase", &["--onto", &onto, &from]).await?)
    }

    /// Has git take the worktree to the commit `toward`, or bring the two together. If that fails, it is given up.
    pub(super) async fn shift(
        &self,
        dir: &Path,
        toward: &str,
        subcommand: &'static str,
        args: &[&str],
    ) -> Result<bool> {
        let git = &self.there;
        self.make_way(dir, toward).await?;
        let identity = git.missing_identity(dir).await?;
        // With `updateRefs`, a rebase would move the branches that this one is stacked on.
        let settings = ["rebase.updateRefs=false", "rebase.autoSquash=false", "rerere.enabled=false"];
        let command = git.command(dir, subcommand).settings(&identity).settings(&settings);
        if command.args(args).slow().attempt().await?.succeeded() {
            return git.follow_submodules(self.lender(), dir).await.map(|()| true);
        }
        if git.unfinished_operation(dir).await?.is_some() {
            git.command(dir, subcommand).arg("--abort").slow().run().await?;
        }
        Ok(false)
    }
}
