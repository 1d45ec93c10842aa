//! The state of a checkout: where it is, what it is on, and what is unfinished in it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::Git;
use super::command::Finished;
use crate::{ProviderError, Result};

/// How many files a message names.
const FILES_NAMED: usize = 20;

/// What git keeps in its directory while an operation is unfinished, and the command that began it.
const OPERATIONS: &[(&str, &str)] = &[
    ("rebase-apply/applying", "git am"),
    ("rebase-apply", "git rebase"),
    ("rebase-merge", "git rebase"),
    ("MERGE_HEAD", "git merge"),
    ("CHERRY_PICK_HEAD", "git cherry-pick"),
    ("REVERT_HEAD", "git revert"),
];

/// One worktree as the repository has it registered.
#[derive(Debug, Default)]
pub(super) struct Checkout {
    pub path: PathBuf,
    pub branch: Option<String>,
    /// The reason given, if it is locked.
    pub lock: Option<String>,
    pub is_bare: bool,
    /// Its directory, or the `.git` in it, is gone.
    pub is_prunable: bool,
}

pub(super) fn parse_list(listing: &Finished) -> Vec<Checkout> {
    let mut checkouts: Vec<Checkout> = Vec::new();
    for record in listing.records() {
        if let Some(path) = record.as_bytes().strip_prefix(b"worktree ") {
            checkouts.push(Checkout { path: OsStr::from_bytes(path).into(), ..Checkout::default() });
        } else if let Some(checkout) = checkouts.last_mut() {
            let record = record.to_string_lossy();
            match record.split_once(' ').unwrap_or((&record, "")) {
                ("branch", name) => checkout.branch = name.strip_prefix("refs/heads/").map(str::to_owned),
                ("locked", reason) => checkout.lock = Some(reason.to_owned()),
                ("bare", _) => checkout.is_bare = true,
                ("prunable", _) => checkout.is_prunable = true,
                _ => {}
            }
        }
    }
    checkouts
}

impl Git {
    /// Those of the main worktree and of each linked one.
    pub async fn worktree_paths(&self, repo: &Path) -> Result<Vec<PathBuf>> {
        Ok(self.checkouts(repo).await?.into_iter().filter(|it| !it.is_bare).map(|it| it.path).collect())
    }

    pub(super) async fn checkouts(&self, repo: &Path) -> Result<Vec<Checkout>> {
        let listing = self.command(repo, "worktree").args(["list", "--porcelain", "-z"]).run().await?;
        let (mut checkouts, config) =
            (parse_list(&listing), self.common_dir(repo).await?.join("config.worktree"));
        // `git sparse-checkout` moves `core.bare` to this file, where the listing overlooks it.
        if let [main, _, ..] = &mut checkouts[..]
            && self.exists(&config).await?
        {
            let is_bare =
                self.command(repo, "config").args(["--type=bool", "--file"]).arg(&config).arg("core.bare");
            if is_bare.ask().await?.is_some_and(|answer| answer.text() == "true") {
                main.is_bare = true;
                main.branch = None;
            }
        }
        Ok(checkouts)
    }

    /// The checkouts in which `branch` must not be moved: those that are on it, or are rebasing or bisecting it.
    pub(super) async fn holders_of(&self, repo: &Path, branch: &str) -> Result<Vec<PathBuf>> {
        let mut holders = Vec::new();
        for checkout in self.checkouts(repo).await? {
            let is_holder = match &checkout.branch {
                _ if checkout.is_bare || checkout.is_prunable => false,
                Some(current) => current == branch,
                None => {
                    self.is_repository(&checkout.path).await?
                        && self.is_away_from(&checkout.path, branch).await?
                }
            };
            if is_holder {
                holders.push(checkout.path);
            }
        }
        Ok(holders)
    }

    /// The directory that the file `.git` in `dir` names. A main checkout has no such file.
    pub(super) async fn link_of(&self, dir: &Path) -> Result<Option<PathBuf>> {
        let link = self.read(&dir.join(".git")).await?;
        Ok(link.strip_prefix(b"gitdir: ").map(|path| dir.join(OsStr::from_bytes(path.trim_ascii_end()))))
    }

    /// The directory that holds this checkout's own HEAD and index.
    pub async fn git_dir(&self, dir: &Path) -> Result<PathBuf> {
        // A task asks many times, and the files say it without a run of git.
        let usual = self.link_of(dir).await?.unwrap_or_else(|| dir.join(".git"));
        if !usual.components().any(|part| part == Component::ParentDir)
            && self.exists(&usual.join("HEAD")).await?
        {
            return Ok(usual.components().collect());
        }
        Ok(self.command(dir, "rev-parse").arg("--absolute-git-dir").run().await?.path())
    }

    /// One of coli's own files about a checkout.
    pub(super) async fn own_file(&self, dir: &Path, name: &str) -> Result<PathBuf> {
        Ok(self.git_dir(dir).await?.join(name))
    }

    /// The directory that all the worktrees of a repository share.
    pub async fn common_dir(&self, repo: &Path) -> Result<PathBuf> {
        let git_dir = self.git_dir(repo).await?;
        match (self.read(&git_dir.join("commondir")).await?.trim_ascii_end(), git_dir.ancestors().nth(2)) {
            (b"", _) => Ok(git_dir),
            (b"../..", Some(dir)) => Ok(dir.to_owned()),
            _ => {
                let asking =
                    self.command(repo, "rev-parse").args(["--path-format=absolute", "--git-common-dir"]);
                Ok(asking.run().await?.path())
            }
        }
    }

    /// Clears the locks in the repository of `dir` whose owners are confirmed dead. Says whether there were any.
    pub async fn clear_dead_locks(&self, dir: &Path) -> Result<bool> {
        if !self.is_repository(dir).await? {
            return Ok(false);
        }
        let common_dir = self.common_dir(dir).await?;
        let cleared = self.host.clear_dead_git_locks(&common_dir).await;
        Ok(cleared.map_err(|cause| ProviderError::file("clear the locks in", &common_dir, &cause))? > 0)
    }

    pub(super) async fn current_branch(&self, dir: &Path) -> Result<Option<String>> {
        let head = self.command(dir, "symbolic-ref").args(["--quiet", "HEAD"]).ask().await?;
        Ok(head.and_then(|head| head.text().strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// The command that this checkout is in the middle of, such as `git rebase`.
    pub(super) async fn unfinished_operation(&self, dir: &Path) -> Result<Option<&'static str>> {
        let git_dir = self.git_dir(dir).await?;
        for (file, operation) in OPERATIONS {
            if self.exists(&git_dir.join(file)).await? {
                return Ok(Some(operation));
            }
        }
        // Between two commits of a series, only its list is left.
        let series = self.read(&git_dir.join("sequencer/todo")).await?;
        let operation = if series.starts_with(b"revert") { "git revert" } else { "git cherry-pick" };
        Ok((!series.is_empty()).then_some(operation))
    }

    /// Whether this checkout is rebasing or bisecting `branch`. Meanwhile git lists it as on no branch.
    pub(super) async fn is_away_from(&self, dir: &Path, branch: &str) -> Result<bool> {
        let git_dir = self.git_dir(dir).await?;
        for file in ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"] {
            let name = self.read(&git_dir.join(file)).await?;
            let name = name.trim_ascii();
            if name.strip_prefix(b"refs/heads/").unwrap_or(name) == branch.as_bytes() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) async fn unmerged_files(&self, dir: &Path) -> Result<Vec<String>> {
        let listing = self.command(dir, "ls-files").args(["--unmerged", "-z"]).run().await?;
        let mut files =
            Vec::from_iter(listing.names().filter_map(|it| Some(it.split_once('\t')?.1.to_owned())));
        files.dedup();
        Ok(files)
    }

    /// The files with uncommitted changes, staged or not.
    pub(super) async fn changed_files(&self, dir: &Path, untracked: Untracked) -> Result<Vec<String>> {
        let scope = match untracked {
            Untracked::InSubmodules => ["--untracked-files=no", "--ignore-submodules=none"],
            Untracked::Ignored => ["--untracked-files=no", "--ignore-submodules=untracked"],
        };
        let status = self.command(dir, "status").args(["--porcelain", "-z", "--no-renames"]).args(scope);
        let status = status.run().await?;
        Ok(status.records().filter_map(|entry| Some(entry.to_string_lossy().get(3..)?.to_owned())).collect())
    }
}

/// Where untracked files count as a change.
#[derive(Clone, Copy)]
pub(super) enum Untracked {
    InSubmodules,
    Ignored,
}

/// Files for a message, as in "a, b and 3 more".
pub(super) fn name_files(files: &[String]) -> String {
    match files.split_at_checked(FILES_NAMED) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => files.join(", "),
    }
}
