//! Files in Git LFS. It takes them from the store beside the objects that a repository borrows, so a replica
//! downloads none that its lender has.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::Replica;
use crate::git::Git;
use crate::git::carrying::Purpose;
use crate::git::checkout::name_files;
use crate::host::{Action, EntryKind};
use crate::{ProviderError, Result};

/// No pointer is longer.
const POINTER_BYTES: u64 = 1024;
const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/";
const ID_DIGITS: usize = 64;
/// So many small objects stay within the limit on git's output.
const OBJECTS_AT_ONCE: usize = 8000;
/// In bytes. More would hold up a thread of the runtime.
const HASHED_AT_ONCE: u64 = 1 << 20;
/// Enough to show that there are some.
const POINTERS_READ: usize = 50;

impl Replica {
    /// Sees to it that the lender has the large files of `commit`, as far as they can be had.
    pub(in crate::git) async fn supply_large_files(&self, commit: &str) -> Result<()> {
        let (home, repo) = (&self.home, self.repo());
        if !home.exists(&home.common_dir(repo).await?.join("lfs")).await? && self.depot.is_none() {
            return Ok(());
        }
        let config = home.config(repo).await?;
        let is_skipped = home.variable(repo, "GIT_LFS_SKIP_SMUDGE").is_some();
        if is_skipped || config.get("filter.lfs.smudge").is_none_or(|smudge| smudge.contains("--skip")) {
            return Ok(());
        }
        // A failure shows when the files are checked out.
        let listing = home.command(repo, "lfs").args(["ls-files", "--long", commit]).slow().attempt().await?;
        let files = files_of(listing.text().lines().filter_map(|line| line.get(..ID_DIGITS)));
        let store = self.home_store().await?;
        // Otherwise each task would download the same. One that checks out a part downloads only that.
        if let Some(remote) = config.main_remote()
            && (!config.is_sparse() || self.depot.is_some())
            && !home.lacking(&store, &files).await?.is_empty()
        {
            let fetch = home.command(repo, "lfs").args(["fetch", "--", remote, commit]);
            let fetched = fetch.over_network().attempt().await?;
            if !fetched.succeeded() {
                tracing::warn!(words = fetched.words(), "some large files could not be downloaded");
            }
        }
        let Some(depot) = &self.depot else { return Ok(()) };
        let there = self.lfs_depot(depot).await?.join(".git/lfs/objects");
        home.carry_lacking(&store, &files, &self.there, &there).await
    }

    /// Home pushes a task's commits and lands them, so it needs the large files that they add.
    pub(super) async fn bring_large_files_home(&self, dir: &Path, commit: &str) -> Result<()> {
        let (home, repo) = (&self.home, self.repo());
        let store = self.there.common_dir(dir).await?.join("lfs/objects");
        if self.there.list(&store, 1).await?.is_empty() {
            return Ok(());
        }
        let filter = format!("--filter=combine:object:type=blob+blob:limit={POINTER_BYTES}");
        let flags =
            ["--objects", "--no-object-names", "--missing=allow-promisor", "--filter-provided-objects"];
        let small = home.command(repo, "rev-list").args(flags).args([&filter, commit]);
        let small =
            small.args(["--not", "--branches", "--tags", "--remotes", "--"]).slow().run().await?.text();
        let mut files = Vec::new();
        for some in Vec::from_iter(small.lines()).chunks(OBJECTS_AT_ONCE) {
            let contents = home.command(repo, "cat-file").arg("--batch").stdin(some.join("\n") + "\n");
            let contents = contents.slow().run().await?.text();
            files.extend(files_of(contents.lines().filter_map(|line| line.strip_prefix("oid sha256:"))));
        }
        self.admit_large_files(&store, &files).await
    }

    /// Those that a replica has and home lacks, by their paths from its git directory.
    pub(in crate::git) async fn own_large_files(&self, git_dir: &Path) -> Result<Vec<PathBuf>> {
        let store = Path::new("lfs/objects");
        let files = self.there.list(&git_dir.join(store), usize::MAX).await?.into_iter();
        let files = Vec::from_iter(files.filter(|(_, entry)| !entry.is_dir()).map(|(name, _)| name));
        let lacking = self.home.lacking(&self.home_store().await?, &files).await?;
        Ok(lacking.into_iter().map(|name| store.join(name)).collect())
    }

    /// Git LFS believes a file's name, so one that is damaged would stand for the real one in every checkout at home.
    async fn admit_large_files(&self, from: &Path, files: &[PathBuf]) -> Result<()> {
        let (home, store) = (&self.home, self.home_store().await?);
        let lacking = home.lacking(&store, files).await?;
        if lacking.is_empty() {
            return Ok(());
        }
        // Git LFS clears away what a crash leaves there.
        let porch = store.with_file_name("tmp").join(format!("coli-{}", uuid::Uuid::new_v4()));
        let admitting = async {
            self.there.carry_lacking(from, &lacking, home, &porch).await?;
            for (name, _) in home.entries(&porch, lacking.clone()).await? {
                let file = porch.join(&name);
                if name.ends_with(home.sha256_of(&file).await?) {
                    home.edit(vec![Action::MoveFrom(file).at(store.join(name))]).await?;
                } else {
                    tracing::warn!(file = %from.join(name).display(), "a large file is damaged");
                }
            }
            Ok(())
        };
        let admitted = admitting.await;
        home.remove_dir(&porch).await.and(admitted)
    }

    /// Names the files of a new worktree that are only pointers, if any are. Without its filter, git would also commit
    /// new large files whole, so that is refused.
    pub(super) async fn lfs_pointers(&self, dir: &Path) -> Result<Option<String>> {
        let git = &self.there;
        let large =
            git.command(dir, "ls-files").args(["-z", "--", ":(attr:filter=lfs)"]).slow().run().await?;
        let names = Vec::from_iter(large.records());
        let Some(example) = names.first() else { return Ok(None) };
        let filter = git.command(dir, "config").args(["--get-regexp", r"^filter\.lfs\.(process|smudge)$"]);
        if filter.ask().await?.is_none() {
            return Err(ProviderError::Refused(format!(
                "The repository keeps files such as {} in Git LFS, which is not set up here. Install git-lfs, \
                 and run `git lfs install`.",
                example.display()
            )));
        }
        let paths = Vec::from_iter(names.iter().map(|name| dir.join(name)));
        let mut pointers = Vec::new();
        for ((name, path), entry) in names.iter().zip(&paths).zip(git.inspect(&paths).await?) {
            if pointers.len() < POINTERS_READ
                && entry.is_some_and(|entry| entry.stamp.size < POINTER_BYTES)
                && git.read(path).await?.starts_with(POINTER_START)
            {
                pointers.push(name.to_string_lossy().into_owned());
            }
        }
        Ok((!pointers.is_empty()).then(|| name_files(&pointers)))
    }

    async fn home_store(&self) -> Result<PathBuf> {
        let (home, repo) = (&self.home, self.repo());
        let storage = home.command(repo, "config").args(["--get", "lfs.storage"]).ask().await?;
        let storage = storage.map_or("lfs".into(), |storage| storage.path());
        Ok(home.common_dir(repo).await?.join(storage).join("objects"))
    }
}

impl Git {
    async fn lacking(&self, store: &Path, files: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let found = self.inspect(&Vec::from_iter(files.iter().map(|file| store.join(file)))).await?;
        Ok(files
            .iter()
            .zip(found)
            .filter(|(_, found)| found.is_none())
            .map(|(file, _)| file.clone())
            .collect())
    }

    async fn sha256_of(&self, file: &Path) -> Result<String> {
        let (mut digest, mut offset) = (Sha256::new(), 0);
        loop {
            let part = self.read_part(file, offset, HASHED_AT_ONCE).await?;
            if part.is_empty() {
                return Ok(hex::encode(digest.finalize()));
            }
            offset += part.len() as u64;
            digest.update(part);
        }
    }

    /// Copies those of `files` that the one store has and the other lacks.
    async fn carry_lacking(&self, from: &Path, files: &[PathBuf], other: &Git, to: &Path) -> Result<()> {
        let mut entries = self.entries(from, other.lacking(to, files).await?).await?;
        entries.retain(|(_, entry)| matches!(entry.kind, EntryKind::File { .. }));
        self.carry(from, &entries, other, to, Purpose::Copy).await
    }
}

/// Where the files with these ids are in a store. A pointer may have been written by anybody.
fn files_of<'a>(ids: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
    let ids = ids.filter(|id| id.len() == ID_DIGITS && id.bytes().all(|digit| digit.is_ascii_hexdigit()));
    BTreeSet::from_iter(ids).into_iter().map(|id| [&id[..2], &id[2..4], id].iter().collect()).collect()
}
