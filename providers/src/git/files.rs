//! The host's files, with failures in words for the operator.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{FILE_LIMIT, Git};
use crate::host::{Action, Edit, Entry, EntryKind, Links};
use crate::{ProviderError, Result};

/// A record may name every ref of a repository.
const RECORD_LIMIT: u64 = 128 << 20;
/// git holds such a lock for an instant, and each attempt takes longer than that.
const REVISION_ATTEMPTS: usize = 20;

impl Git {
    pub async fn exists(&self, path: &Path) -> Result<bool> {
        self.host.exists(path).await.map_err(|cause| ProviderError::file("look at", path, &cause))
    }

    /// Whether `dir` is the root of a checkout.
    pub async fn is_repository(&self, dir: &Path) -> Result<bool> {
        self.exists(&dir.join(".git")).await
    }

    pub(super) async fn is_empty_or_absent(&self, dir: &Path) -> Result<bool> {
        match self.inspect(&[dir.to_owned()]).await?.pop().flatten() {
            Some(entry) => Ok(entry.is_dir() && self.list(dir, 1).await?.is_empty()),
            None => Ok(true),
        }
    }

    /// A file that is not there reads as empty.
    pub(super) async fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let content = self.host.read(path, FILE_LIMIT).await;
        Ok(content.map_err(|cause| ProviderError::file("read", path, &cause))?.unwrap_or_default())
    }

    /// A copy of a file, with its mode. There is none of what is not a file.
    pub(super) async fn copy_of(&self, path: &Path) -> Result<Option<Action>> {
        let found = self.inspect_targets(&[path.to_owned()]).await?.pop().flatten();
        let Some(EntryKind::File { mode }) = found.map(|found| found.kind) else { return Ok(None) };
        Ok(Some(Action::Put { content: self.read(path).await?, mode }))
    }

    pub(super) async fn read_part(&self, path: &Path, offset: u64, limit: u64) -> Result<Vec<u8>> {
        self.host
            .read_part(path, offset, limit)
            .await
            .map_err(|cause| ProviderError::file("read", path, &cause))
    }

    pub(super) async fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        self.host.write(path, content).await.map_err(|cause| ProviderError::file("write", path, &cause))
    }

    /// Changes a file that a git may be changing too, and loses neither change. `dir` is its repository.
    pub(super) async fn revise<F: Future<Output = Result<Vec<u8>>>>(
        &self,
        dir: &Path,
        (path, mode): (&Path, u32),
        change: impl Fn(Vec<u8>) -> F,
    ) -> Result<()> {
        let mut attempts = 1;
        loop {
            let old = self.read(path).await?;
            let new = change(old.clone()).await?;
            match self.host.edit(vec![Action::Swap { old, new, mode }.at(path)]).await {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists && attempts < REVISION_ATTEMPTS => {
                    self.clear_dead_locks(dir).await?;
                    attempts += 1;
                }
                swapped => return swapped.map_err(cannot_change),
            }
        }
    }

    /// One of coli's own records. One that a power cut has left unreadable is as good as none.
    pub async fn load<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>> {
        let content = self.host.read(path, RECORD_LIMIT).await;
        let Some(content) = content.map_err(|cause| ProviderError::file("read", path, &cause))? else {
            return Ok(None);
        };
        let record = serde_json::from_slice(&content);
        Ok(record
            .inspect_err(|error| tracing::warn!(path = %path.display(), %error, "a record is unreadable"))
            .ok())
    }

    pub async fn save(&self, path: &Path, record: &impl Serialize) -> Result<()> {
        let text =
            serde_json::to_vec(record).map_err(|cause| ProviderError::file("write", path, &cause.into()))?;
        self.write(path, &text).await
    }

    pub(super) async fn inspect(&self, paths: &[PathBuf]) -> Result<Vec<Option<Entry>>> {
        self.inspect_as(paths, Links::Kept).await
    }

    /// Like [`inspect`](Self::inspect), for what each link leads to.
    pub(super) async fn inspect_targets(&self, paths: &[PathBuf]) -> Result<Vec<Option<Entry>>> {
        self.inspect_as(paths, Links::Followed).await
    }

    pub(super) async fn list(&self, dir: &Path, depth: usize) -> Result<Vec<(PathBuf, Entry)>> {
        self.host.list(dir, depth).await.map_err(|cause| ProviderError::file("look into", dir, &cause))
    }

    pub(super) async fn edit(&self, edits: Vec<Edit>) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        self.host.edit(edits).await.map_err(cannot_change)
    }

    pub(crate) async fn remove_dir(&self, path: &Path) -> Result<()> {
        let removed = self.host.remove_dir(path).await;
        removed.map_err(|cause| ProviderError::system(format!("Cannot remove {cause}."), &cause))
    }

    async fn inspect_as(&self, paths: &[PathBuf], links: Links) -> Result<Vec<Option<Entry>>> {
        let Some(first) = paths.first() else { return Ok(Vec::new()) };
        self.host.inspect(paths, links).await.map_err(|cause| ProviderError::file("look at", first, &cause))
    }
}

fn cannot_change(cause: io::Error) -> ProviderError {
    ProviderError::system(format!("Cannot change {cause}."), &cause)
}
