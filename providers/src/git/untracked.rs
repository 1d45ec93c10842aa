//! A worktree's untracked files, and which of them are work.
//!
//! A repository that does not ignore what its checks leave, such as caches, would have that committed
//! with the next change. So those files are listed in the worktree's git directory, and left out.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::checkout::name_files;
use super::{FILE_LIMIT, Git};
use crate::Result;

impl Git {
    /// Sets every untracked file aside as no part of the work, until somebody adds it to the index.
    /// Names those that were not set aside before, if there are any.
    pub async fn set_aside_untracked(&self, dir: &Path) -> Result<Option<String>> {
        let new = self.untracked_work(dir).await?;
        if new.is_empty() {
            return Ok(None);
        }
        let mut listing = self.untracked(dir, &[]).await?;
        if listing.len() as u64 > FILE_LIMIT {
            listing = self.untracked(dir, &["--directory", "--no-empty-directory"]).await?;
        }
        self.write(&self.aside_file(dir).await?, &listing).await?;
        Ok(Some(name_files(
            &paths(&new).map(|path| String::from_utf8_lossy(path).into_owned()).collect::<Vec<_>>(),
        )))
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
        Ok(paths(&listing)
            .filter(|path| !is_aside(path))
            .flat_map(|path| [path, b"\0"])
            .flatten()
            .copied()
            .collect())
    }

    async fn untracked(&self, dir: &Path, flags: &[&str]) -> Result<Vec<u8>> {
        let listing =
            self.command(dir, "ls-files").args(["--others", "--exclude-standard", "-z"]).args(flags);
        Ok(listing.run().await?.bytes().to_vec())
    }

    async fn aside_file(&self, dir: &Path) -> Result<PathBuf> {
        Ok(self.git_dir(dir).await?.join("coli-aside"))
    }
}

fn paths(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|byte| *byte == 0).filter(|path| !path.is_empty())
}
