//! The one rule for loss: coli removes or overwrites nothing that only a worktree has, unless it has kept a copy and
//! said where. Whatever removes a worktree or writes over its files asks here first.
//!
//! Nothing tells a person's file from an agent's, so both count. What does not count is in [`disposable`].

mod commits;
mod disposable;
mod files;
mod keeping;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use self::commits::LooseCommit;
pub use self::keeping::{Keeper, Notice, Witness};
use super::carrying::Purpose;
use super::checkout::{Untracked, name_files};
use super::replica::{Addition, Found};
use super::{Replica, paths_in};
use crate::Result;
use crate::host::Entry;

/// Where a worktree's uncommitted work is, beside the worktree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Held {
    InCheckpoint,
    Nowhere,
}

/// What would be lost with a replica.
#[derive(Default)]
pub(super) struct Stake {
    /// By their paths from the worktree.
    files: Vec<(PathBuf, Entry)>,
    commits: Vec<LooseCommit>,
    additions: Vec<Addition>,
}

impl Stake {
    fn of_files(files: Vec<(PathBuf, Entry)>) -> Self {
        Self { files, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.commits.is_empty() && self.additions.is_empty()
    }

    fn names(&self) -> String {
        let files = self.files.iter().filter(|(_, entry)| !entry.is_dir());
        let files =
            files.map(|(path, _)| disposable::repository_of(path).unwrap_or(path).display().to_string());
        let commits = self
            .commits
            .iter()
            .map(|it| format!("the commits of {}", it.name.splitn(3, '/').nth(2).unwrap_or(&it.name)));
        let mut names = Vec::from_iter(commits.chain(files));
        if !self.additions.is_empty() {
            names.push("what was added to git's settings, excludes or hooks".to_owned());
        }
        names.dedup();
        name_files(&names)
    }
}

impl Replica {
    /// Why a worktree has to stay until somebody has seen to it, in words that go on from "It".
    pub async fn unsaved_work(&self, dir: &Path) -> Result<Option<String>> {
        let git = &self.there;
        if let Some(operation) = git.unfinished_operation(dir).await? {
            return Ok(Some(format!("is in the middle of a `{operation}`")));
        }
        let mut files = git.changed_files(dir, Untracked::InSubmodules).await?;
        let untracked = git.untracked_work(dir).await?;
        files.extend(paths_in(&untracked).map(|path| path.to_string_lossy().into_owned()));
        if files.is_empty() {
            files.extend(git.hidden_edits(dir).await?.iter().map(|path| path.display().to_string()));
        }
        if !files.is_empty() {
            return Ok(Some(format!("has uncommitted work in {}", name_files(&files))));
        }
        if !git.is_on_some_branch(dir, "HEAD").await? {
            return Ok(Some("has commits that are on no branch".to_owned()));
        }
        self.immovable_work(dir).await
    }

    /// Like [`unsaved_work`](Self::unsaved_work), for what no checkpoint and no copy could take along.
    pub async fn immovable_work(&self, dir: &Path) -> Result<Option<String>> {
        let git = &self.there;
        if let Some(path) = git.unpushed_submodule(self.lender(), dir).await? {
            return Ok(Some(format!("has unpushed commits in the submodule {}", path.display())));
        }
        let top = git.command(dir, "rev-parse").arg("--show-toplevel").run().await?.path();
        let mut others = git.checkouts(self.lender()).await?;
        others.retain(|other| other.path.starts_with(&top));
        if self.find(Some(dir)).await?.is_some() {
            others.extend(git.checkouts(dir).await?.into_iter().skip(1));
        }
        let other = others.iter().find(|other| other.path != top && !other.is_prunable);
        Ok(other.map(|other| format!("has another worktree, {}", other.path.display())))
    }

    /// Names what a removal would keep a copy of, if anything.
    pub async fn to_keep(&self, known: &Path) -> Result<Option<String>> {
        let stake = match self.find(Some(known)).await? {
            Some(found) => self.stake(&found, Held::InCheckpoint).await?,
            None if !self.owns(known).await? => Stake::default(),
            None => Stake::of_files(self.files_at_stake(known, Held::InCheckpoint).await?),
        };
        Ok((!stake.is_empty()).then(|| stake.names()))
    }

    pub(super) async fn stake(&self, found: &Found, held: Held) -> Result<Stake> {
        let files = match found.whole_worktree() {
            Some(dir) => self.files_at_stake(dir, held).await?,
            None => Vec::new(),
        };
        let (git, git_dir) = (&self.there, found.git_dir());
        if !git.exists(&git_dir.join("HEAD")).await? {
            return Ok(Stake::of_files(files));
        }
        let mut additions = git.additions(&git_dir, &found.admin(), found.whole_worktree()).await?;
        let installed = git.installed(&git_dir).await?;
        additions.retain(|addition| !installed.has(addition));
        Ok(Stake { files, commits: self.loose_commits(found).await?, additions })
    }

    /// Before a replica goes, or its worktree is made afresh.
    pub(super) async fn rescue(&self, found: &Found, held: Held) -> Result<()> {
        let stake = self.stake(found, held).await?;
        let dir = found.worktree.clone().unwrap_or_else(|| found.usual_worktree());
        self.keep(&dir, Some(found), &stake, Purpose::Rescue, "before its worktree was removed").await
    }

    /// Before the rest of a worktree goes, whose removal began at this time.
    pub(super) async fn rescue_since(&self, dir: &Path, time: i64) -> Result<()> {
        let mut files = self.there.list(dir, usize::MAX).await?;
        files.retain(|(path, entry)| {
            !entry.is_dir() && entry.stamp.changed_at > time && !disposable::is_output(path) && path != ".git"
        });
        let stake = Stake::of_files(files);
        self.keep(dir, None, &stake, Purpose::Rescue, "before its worktree was removed").await
    }

    /// Before a directory in a worktree is removed.
    pub(super) async fn rescue_dir(&self, dir: &Path, inner: &Path, occasion: &str) -> Result<()> {
        let files = self.there.list(&dir.join(inner), usize::MAX).await?;
        let files = files.into_iter().map(|(path, entry)| (inner.join(path), entry)).collect();
        self.keep(dir, None, &Stake::of_files(files), Purpose::Rescue, occasion).await
    }

    /// Before git takes a worktree to `commit`, or brings the two together. It overwrites ignored files unasked.
    pub(super) async fn make_way(&self, dir: &Path, commit: &str) -> Result<()> {
        self.supply_large_files(commit).await?;
        let (mut files, edited) = self.overlooked_files(dir).await?;
        if !files.is_empty() {
            let touched = self.there.paths_between(dir, commit).await?;
            let leading = HashSet::<&Path>::from_iter(touched.iter().flat_map(|path| path.ancestors()));
            files.retain(|(path, _)| {
                leading.contains(&**path) || path.ancestors().any(|it| touched.contains(it))
            });
        }
        // To give an operation up resets every file, whichever it had touched.
        files.extend(edited);
        let stake = Stake::of_files(files);
        self.keep(dir, None, &stake, Purpose::Copy, "before git wrote over that").await
    }
}
