//! Trying something in the operator's repository without leaving objects there.

use std::path::Path;

use tempfile::TempDir;
use tokio::task::spawn_blocking;

use super::Git;
use crate::host::Action;
use crate::{ProviderError, Result};

/// git on the daemon's machine, whose new objects last only as long as this does.
pub(super) struct Quarantine {
    pub git: Git,
    dir: Option<TempDir>,
}

impl Git {
    pub(super) async fn quarantine(&self, repo: &Path) -> Result<Quarantine> {
        let made = spawn_blocking(|| tempfile::Builder::new().prefix("coli-objects-").tempdir()).await;
        let dir = made.map_err(std::io::Error::from).flatten();
        let dir =
            dir.map_err(|cause| ProviderError::file("make a directory in", &std::env::temp_dir(), &cause))?;
        let (objects, alternates) =
            (self.common_dir(repo).await?.join("objects"), dir.path().join("info/alternates"));
        let quarantine =
            Quarantine { git: self.with_variable("GIT_OBJECT_DIRECTORY", dir.path()), dir: Some(dir) };
        self.edit(vec![Action::put(objects.into_os_string().into_encoded_bytes()).at(alternates)]).await?;
        Ok(quarantine)
    }
}

impl Drop for Quarantine {
    fn drop(&mut self) {
        let dir = self.dir.take();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(|| drop(dir));
        }
    }
}
