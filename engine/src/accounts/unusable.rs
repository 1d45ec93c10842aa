//! The forge of a repository whose settings and remotes do not agree.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use coli_protocol::PullRequest;
use coli_providers::forge::{Batch, Draft, Forge, Merged};
use coli_providers::{ProviderError, Result};

/// Refuses with the cause. The local forge in its place would land work in the operator's checkout,
/// and a refusal to start would stop every other repository.
pub struct UnusableForge {
    name: String,
    refusal: ProviderError,
}

impl UnusableForge {
    pub fn new(repo: &str, cause: &ProviderError) -> Self {
        Self {
            name: format!("the forge of {repo}"),
            refusal: ProviderError::Refused(format!("{cause} Then run `coli config reload`.")),
        }
    }
}

#[async_trait]
impl Forge for UnusableForge {
    fn name(&self) -> &str {
        &self.name
    }

    async fn start_point(&self, _repo: &Path, _base: &str) -> Result<String> {
        Err(self.refusal.clone())
    }

    async fn open_draft(&self, _repo: &Path, _draft: &Draft) -> Result<PullRequest> {
        Err(self.refusal.clone())
    }

    async fn pull_request(&self, _repo: &Path, _number: u64) -> Result<PullRequest> {
        Err(self.refusal.clone())
    }

    async fn refresh(&self, _known: &[(PathBuf, PullRequest)]) -> Result<Vec<(usize, Result<PullRequest>)>> {
        Err(self.refusal.clone())
    }

    async fn mark_ready(&self, _repo: &Path, _number: u64) -> Result<PullRequest> {
        Err(self.refusal.clone())
    }

    async fn mark_draft(&self, _repo: &Path, _number: u64) -> Result<PullRequest> {
        Err(self.refusal.clone())
    }

    async fn close(&self, _repo: &Path, _number: u64) -> Result<PullRequest> {
        Err(self.refusal.clone())
    }

    async fn land(&self, _repo: &Path, _batch: &Batch) -> Result<Vec<Merged>> {
        Err(self.refusal.clone())
    }
}
