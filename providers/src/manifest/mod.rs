//! The test command that a project's manifest implies.

mod rule;

use std::path::Path;

use crate::host::Host;
use crate::{ProviderError, Result};

/// The most that is read of a manifest.
const MANIFEST_LIMIT: u64 = 4 << 20;

/// A check that nobody configured.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ImpliedCheck {
    pub name: String,
    /// For a shell, at the root of the repository.
    pub command: String,
    /// The file that implies it, such as `Cargo.toml`.
    pub source: String,
}

/// The one test command that the files at the root of `repo` imply, or none.
pub async fn implied_checks(host: &dyn Host, repo: &Path) -> Result<Vec<ImpliedCheck>> {
    let mut files = rule::Files::new();
    for &name in rule::READ {
        let path = repo.join(name);
        let content = host.read(&path, MANIFEST_LIMIT).await;
        if let Some(content) = content.map_err(|cause| ProviderError::file("read", &path, &cause))? {
            files.insert(name, String::from_utf8_lossy(&content).into_owned());
        }
    }
    for &name in rule::NOTICED {
        let path = repo.join(name);
        if host.exists(&path).await.map_err(|cause| ProviderError::file("look at", &path, &cause))? {
            files.insert(name, String::new());
        }
    }
    Ok(rule::implied_check(&files).into_iter().collect())
}
