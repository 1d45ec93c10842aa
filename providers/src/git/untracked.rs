//! A worktree's untracked files, and which of them are work.
//!
//! A repository that does not ignore what its setup leaves would have that committed with the next change. So those
//! files are listed in the worktree's git directory, and left out. One that is edited afterwards, such as a lock file, is
//! work again.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::checkout::name_files;
use super::replica::Moment;
use super::{FILE_LIMIT, Git, is_directory, nul_terminated, paths_in};
use crate::host::Stamp;
use crate::{ProviderError, Result};

const BUILT_FILE: &str = "coli-built";
const SPARED_FILE: &str = "coli-spared";
const ASIDE_FILE: &str = "coli-aside";
/// An index of its own, which has the setup's files as it left them.
const SETUP_INDEX: &str = "coli-setup-index";

/// The directories that a setup has made, ignored or not.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Built {
    /// Those that git did not track before it ran.
    earlier: BTreeSet<String>,
    /// Each with the time for which it ran.
    dirs: BTreeMap<String, Range<i64>>,
}

impl Built {
    /// Whether this file is as a setup left it. One that is older has been moved there with its directory.
    pub fn has(&self, file: &Path, stamp: Stamp) -> bool {
        let mut runs = file.ancestors().filter_map(|dir| self.dirs.get(&format!("{}/", dir.display())));
        runs.any(|run| run.contains(&stamp.changed_at))
    }
}

impl Git {
    /// Notes which untracked files are work, before a setup adds its own.
    pub async fn spare_untracked(&self, dir: &Path) -> Result<()> {
        let built = Built { earlier: self.untracked_dirs(dir).await?, ..self.built(dir).await? };
        self.save(&self.own_file(dir, BUILT_FILE).await?, &built).await?;
        self.note_additions(dir, Moment::BeforeSetup).await?;
        self.write(&self.own_file(dir, SPARED_FILE).await?, &self.untracked_work(dir).await?).await
    }

    /// Sets what a setup has left aside as no part of the work, until somebody adds them to the index.
    /// Names those that were not set aside before, if there are any.
    pub async fn set_aside_untracked(&self, dir: &Path) -> Result<Option<String>> {
        if !self.exists(dir).await? {
            return Ok(None);
        }
        let spared = self.read(&self.own_file(dir, SPARED_FILE).await?).await?;
        self.note_built(dir).await?;
        self.note_additions(dir, Moment::AfterSetup).await?;
        let new = self.set_aside_all_but(dir, &spared).await?;
        if !new.is_empty() {
            let watch = self.command(dir, "update-index").settings(&["core.splitIndex=false"]);
            let flags = ["--add", "--remove", "--replace", "--info-only", "-z", "--stdin"];
            let watch = watch.env("GIT_INDEX_FILE", self.own_file(dir, SETUP_INDEX).await?).args(flags);
            watch.stdin(nul_terminated(paths_in(&new).filter(|it| !is_directory(it)))).slow().run().await?;
        }
        let new: Vec<_> = paths_in(&new).map(|path| path.to_string_lossy().into_owned()).collect();
        Ok((!new.is_empty()).then(|| name_files(&new)))
    }

    /// Takes and gives paths that are each followed by a NUL: the work, and what is newly set aside.
    pub(super) async fn set_aside_all_but(&self, dir: &Path, work: &[u8]) -> Result<Vec<u8>> {
        let spared: BTreeSet<_> = paths(work).collect();
        let is_left = |path: &&[u8]| {
            let first = spared.range(*path..).next();
            !first.is_some_and(|work| work == path || path.ends_with(b"/") && work.starts_with(path))
        };
        let new = self.untracked_work(dir).await?;
        let new = nul_terminated(paths(&new).filter(is_left).map(OsStr::from_bytes));
        if new.is_empty() {
            return Ok(new);
        }
        let mut listing = self.untracked(dir, &[]).await?;
        if listing.len() as u64 > FILE_LIMIT {
            listing = self.untracked(dir, &["--directory", "--no-empty-directory"]).await?;
        }
        let listing = nul_terminated(paths(&listing).filter(is_left).map(OsStr::from_bytes));
        self.write(&self.own_file(dir, ASIDE_FILE).await?, &listing).await?;
        Ok(new)
    }

    pub(super) async fn built(&self, dir: &Path) -> Result<Built> {
        Ok(self.load(&self.own_file(dir, BUILT_FILE).await?).await?.unwrap_or_default())
    }

    async fn note_built(&self, dir: &Path) -> Result<()> {
        let file = self.own_file(dir, BUILT_FILE).await?;
        let Some(mut built) = self.load::<Built>(&file).await? else { return Ok(()) };
        let dirs = self.untracked_dirs(dir).await?;
        // A file's time tells the host's, which may differ from the daemon's.
        let written_at = async || {
            let written = self.inspect(std::slice::from_ref(&file)).await?.pop().flatten();
            Ok::<_, ProviderError>(written.map_or(0, |written| written.stamp.changed_at))
        };
        let start = written_at().await?;
        self.save(&file, &built).await?;
        let run = start..written_at().await?;
        built.dirs.extend(dirs.difference(&built.earlier).map(|dir| (dir.clone(), run.clone())));
        built.earlier = dirs;
        self.save(&file, &built).await
    }

    /// The outermost of those in which git tracks nothing, each with a slash at its end.
    async fn untracked_dirs(&self, dir: &Path) -> Result<BTreeSet<String>> {
        let listing = self.command(dir, "ls-files").args(["--others", "--directory", "-z"]).run().await?;
        Ok(listing.names().filter(|name| name.ends_with('/')).collect())
    }

    /// The files that are set aside and are not the setup's, each followed by a NUL. A worktree of format 1 has them.
    pub(super) async fn left_by_checks(&self, dir: &Path) -> Result<Vec<u8>> {
        if self.read(&self.own_file(dir, ASIDE_FILE).await?).await?.is_empty() {
            return Ok(Vec::new());
        }
        let setups = self
            .command(dir, "ls-files")
            .env("GIT_INDEX_FILE", self.own_file(dir, SETUP_INDEX).await?)
            .arg("-z");
        let (setups, work, all) =
            tokio::try_join!(setups.run(), self.untracked_work(dir), self.untracked(dir, &[]))?;
        let others = HashSet::<&OsStr>::from_iter(setups.records().chain(paths_in(&work)));
        Ok(nul_terminated(paths_in(&all).filter(|path| !others.contains(path))))
    }

    async fn edited_since_setup(&self, dir: &Path) -> Result<Vec<u8>> {
        let index = self.own_file(dir, SETUP_INDEX).await?;
        if !self.exists(&index).await? {
            return Ok(Vec::new());
        }
        let listing = self.command(dir, "ls-files").env("GIT_INDEX_FILE", index).args(["--modified", "-z"]);
        Ok(listing.slow().run().await?.bytes().to_vec())
    }

    /// The tracked files that are not as `commit` has them.
    pub async fn altered_since(&self, dir: &Path, commit: &str) -> Result<Vec<String>> {
        if !self.exists(dir).await? {
            return Ok(Vec::new());
        }
        let flags = ["--name-only", "-z", "--no-renames", "--ignore-submodules=untracked", commit, "--"];
        Ok(self.command(dir, "diff").args(flags).slow().run().await?.names().collect())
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
        let aside = self.read(&self.own_file(dir, ASIDE_FILE).await?).await?;
        let (directories, files): (HashSet<_>, HashSet<_>) =
            paths(&aside).partition(|path| path.ends_with(b"/"));
        let edited = self.edited_since_setup(dir).await?;
        let edited: HashSet<_> = paths(&edited).collect();
        let is_aside = |path: &[u8]| {
            !edited.contains(path)
                && (files.contains(path) || directories.iter().any(|dir| path.starts_with(dir)))
        };
        Ok(nul_terminated(paths(&listing).filter(|path| !is_aside(path)).map(OsStr::from_bytes)))
    }

    pub(super) async fn untracked(&self, dir: &Path, flags: &[&str]) -> Result<Vec<u8>> {
        let listing =
            self.command(dir, "ls-files").args(["--others", "--exclude-standard", "-z"]).args(flags);
        Ok(listing.run().await?.bytes().to_vec())
    }
}

fn paths(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    paths_in(listing).map(OsStr::as_bytes)
}
