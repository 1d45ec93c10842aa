//! Where changes are reviewed and merged.

mod local;

use std::path::Path;

use async_trait::async_trait;
use coli_protocol::PullRequest;

pub use self::local::LocalForge;
use crate::Result;

/// A change to offer for review.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Draft {
    pub branch: String,
    pub base: String,
    /// The commit that the checks ran on.
    pub head: String,
    pub title: String,
    pub body: String,
}

/// A forge. `repo` is the root of the operator's repository.
///
/// Every write may be repeated after a crash, so each looks before it acts.
#[async_trait]
pub trait Forge: Send + Sync {
    fn name(&self) -> &str;

    /// The revision that new work for `base` starts from.
    async fn start_point(&self, repo: &Path, base: &str) -> Result<String>;

    /// Opens a draft, or updates the open pull request of that branch. A promoted one whose head
    /// has moved is a draft again, since nobody has approved the new commits.
    async fn open_draft(&self, repo: &Path, draft: &Draft) -> Result<PullRequest>;

    async fn mark_ready(&self, repo: &Path, number: u64) -> Result<PullRequest>;

    /// Merges a promoted pull request. One that is merged already is returned as it is.
    async fn land(&self, repo: &Path, number: u64) -> Result<PullRequest>;

    /// These pull requests as they stand now. Writes nothing when nothing has changed.
    async fn refresh(&self, repo: &Path, numbers: &[u64]) -> Result<Vec<PullRequest>>;
}
