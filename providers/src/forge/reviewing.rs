//! The operator as a reviewer on a forge.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use coli_protocol::{OperationId, ReviewKey, ReviewPayload, ReviewedPull};

use super::Forge;
use crate::Result;

/// A pull request that is, or may be, reviewed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reviewable {
    pub key: ReviewKey,
    pub title: String,
    pub pr: ReviewedPull,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Submitted {
    Done {
        url: Option<String>,
    },
    /// The operator has a review there that they have not sent. Nothing was posted or deleted.
    UnsentInTheWay,
    /// The forge no longer knows the commit or one of the lines, in these words. Nothing was posted.
    AnchorsRefused(String),
}

/// `repo` is a repository's `owner/name`, and `clone` the root of the operator's clone of it.
#[async_trait]
pub trait Reviewing: Forge {
    fn clone_of(&self, repo: &str) -> Option<PathBuf>;

    /// The pull requests that wait for the operator's review, and then those others of the `known` ids
    /// that can still be seen.
    async fn requests(&self, known: &[String]) -> Result<Vec<Reviewable>>;

    /// One pull request, with its description.
    async fn look_up(&self, repo: &str, number: u32) -> Result<(Reviewable, String)>;

    /// Fetches a pull request's head, into a replica of the clone, and gives that commit.
    async fn fetch_head(&self, clone: &Path, replica: &Path, number: u32) -> Result<String>;

    /// The id of the review that the operator has begun on the forge and not sent.
    async fn unsent_review(&self, repo: &str, number: u32) -> Result<Option<u64>>;

    /// The review that was submitted as `id`, if it has arrived.
    async fn find_submitted(&self, id: &OperationId, repo: &str, number: u32) -> Result<Option<Submitted>>;

    /// A repeat of `id` posts nothing. No unsent review is deleted but `discard_unsent`.
    async fn submit(
        &self,
        id: &OperationId,
        repo: &str,
        number: u32,
        payload: &ReviewPayload,
        discard_unsent: Option<u64>,
    ) -> Result<Submitted>;
}
