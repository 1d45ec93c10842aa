//! A worktree's untracked files, and which of them are work.
//!
//! A repository that does not ignore what its setup or its checks leave, such as caches, would have that committed
//! with the next change. So those files are listed in the worktree's git directory, and left out.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::checkout::name_files;
use super::{FILE_LIMIT, Git, nul_terminated, paths_in};
use crate::Result;

/// What has just run in a worktree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LeftBy {
    /// All the work was committed before they ran.
    Checks,
    /// The files that [`Git::spare_untracked`] found before it ran are work.
    Setup,
}

impl Git {
    /// Notes which untracked files are work, before a setup adds its own.
    pub async fn spare_untracked(&self, dir: &Path) -> Result<()> {
        self.write(&self.spared_file(dir).await?, &self.untracked_work(dir).await?).await
    }

    /// Sets untracked files aside as no part of the work, until somebody adds them to the index.
    /// Names those that were not set aside before, if there are any.
    pub async fn set_aside_untracked(&self, dir: &Path, by: LeftBy) -> Result<Option<String>> {
        if !self.exists(dir).await? {
            return Ok(None);
        }
        let spared = match by {
            LeftBy::Checks => Vec::new(),
            LeftBy::Setup => self.read(&self.spared_file(dir).await?).await?,
        };
        let spared: BTreeSet<_> = paths(&spared).collect();
        let is_left = |path: &&[u8]| {
            let first = spared.range(*path..).next();
            !first.is_some_and(|work| work == path || path.ends_with(b"/") && work.starts_with(path))
        };
        let new = self.untracked_work(dir).await?;
        let new: Vec<_> =
            paths(&new).filter(is_left).map(|it| String::from_utf8_lossy(it).into_owned()).collect();
        if new.is_empty() {
            return Ok(None);
        }
        let mut listing = self.untracked(dir, &[]).await?;
        if listing.len() as u64 > FILE_LIMIT {
            listing = self.untracked(dir, &["--directory", "--no-empty-directory"]).await?;
        }
        let listing = nul_terminated(paths(&listing).filter(is_left).map(OsStr::from_bytes));
        self.write(&self.aside_file(dir).await?, &listing).await?;
        Ok(Some(name_files(&new)))
    }

    /// Whether a commit of everything would hold anything. A worktree that is gone has nothing.
    pub async fn has_uncommitted_work(&self, dir: &Path) -> Result<bool> {
        if !self.exists(dir).await? {
            return Ok(false);
        }
        let tracked = self.command(dir, "status").args(["--porcelain", "--untracked-files=no"]).run().await?;
        Ok(!tracked.bytes().is_empty() || !self.untracked_work(dir).await?.is_empty())
    }

    /// The untracked files that are neither ignored nor set aside, each followed by a NUL.
    pub(super) async fn untracked_work(&self, dir: &Path) -> Result<Vec<u8>> {
        let listing = self.untracked(dir, &[]).await?;
        if listing.is_empty() {
            return Ok(listing);
        }
        let aside = self.read(&self.aside_file(dir).await?).await?;
        let (directories, files): (HashSet<_>, HashSet<_>) =
            paths(&aside).partition(|path| path.ends_with(b"/"));
        let is_aside =
            |path: &[u8]| files.contains(path) || directories.iter().any(|dir| path.starts_with(dir));
        Ok(nul_terminated(paths(&listing).filter(|path| !is_aside(path)).map(OsStr::from_bytes)))
    }

    pub(super) async fn untracked(&self, dir: &Path, flags: &[&str]) -> Result<Vec<u8>> {
        let listing =
            self.command(dir, "ls-files").args(["--others", "--exclude-standard", "-z"]).args(flags);
        Ok(listing.run().await?.bytes().to_vec())
    }

    async fn spared_file(&self, dir: &Path) -> Result<PathBuf> {
        Ok(self.git_dir(dir).await?.join("coli-spared"))
    }

    async fn aside_file(&self, dir: &Path) -> Result<PathBuf> {
        Ok(self.git_dir(dir).await?.join("coli-aside"))
    }
}

fn paths(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    paths_in(listing).map(OsStr::as_bytes)
}
