//! Where changes are reviewed and merged.

mod github;
mod landing;
mod local;
mod reviewing;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use coli_protocol::{OperationId, PullRequest};

pub use self::github::GithubForge;
pub(crate) use self::github::Memory as GithubMemory;
pub use self::landing::{Batch, Change, Clearance, MergeMethod, Merged, Protection};
pub use self::local::LocalForge;
pub use self::reviewing::{Reviewable, Reviewing, Submitted};
use crate::{ProviderError, Result};

/// A change to offer for review.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Draft {
    /// The branch on the forge, which has been [pushed](Forge::push).
    pub branch: String,
    pub base: String,
    /// The commit that the checks ran on.
    pub head: String,
    pub title: String,
    pub body: String,
    /// The title and the body that coli last gave this pull request. A forge on which people can edit
    /// them replaces each only while it still reads so, and otherwise only the evidence.
    pub last_written: Option<(String, String)>,
    /// The tip at which the operator's own copy of the branch is held back, because they have it checked out.
    pub held_at: Option<String>,
}

/// The first and the last line of the part of a body that says what the engine saw.
pub const EVIDENCE_LINES: (&str, &str) = ("## What coli saw", "A later commit voids all of this.");

impl Draft {
    /// Somebody's own description, with this draft's evidence in place of any that it has.
    fn evidence_in(&self, description: &str) -> Option<String> {
        let section = |body: &str| {
            let (first, last) = EVIDENCE_LINES;
            let start = body.rfind(first)?;
            Some(start..start + body[start..].find(last)? + last.len())
        };
        let evidence = &self.body[section(&self.body)?];
        Some(match section(description) {
            Some(old) => [&description[..old.start], evidence, &description[old.end..]].concat(),
            None => format!("{}\n\n{evidence}\n", description.trim_end()).trim_start().to_owned(),
        })
    }
}

/// A commit for a branch on the forge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Push {
    pub branch: String,
    pub head: String,
    /// The tip that may be overwritten. Any other is replaced only by its own descendant.
    pub expected_tip: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pushed {
    Done,
    /// The branch has commits that the push would lose, and is left as it was.
    BranchMoved,
}

/// An open pull request that a task might adopt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    pub number: u64,
    pub branch: String,
    pub title: String,
    pub body: String,
    /// The addresses of the issues that the forge will close with it.
    pub closes: Vec<String>,
    pub is_mine: bool,
}

/// A failed job's own account.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct JobLog {
    pub name: String,
    pub url: Option<String>,
    /// The end of its log without escape sequences, or else its summary. It may be empty.
    pub text: String,
}

/// An unresolved thread, the body of a review, or a plain comment.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Feedback {
    /// Absent for the body of a review, and for a plain comment.
    pub thread: Option<String>,
    pub path: Option<String>,
    pub line: Option<u64>,
    /// The whole thread but for coli's own posts, oldest first. At least one is trusted.
    pub comments: Vec<Remark>,
}

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Remark {
    pub id: String,
    pub author: String,
    pub body: String,
    /// Its author has no write access, and is not among `trustedAuthors`. [`PullRequest::feedback`] lists the others.
    #[serde(default)]
    pub is_untrusted: bool,
}

/// A forge. `repo` is the root of the operator's repository.
///
/// Every write may be repeated after a crash, so each looks before it acts. The caller sees to it
/// that the calls which write to `repo` take turns: `start_point`, `fetch`, `push` and `land`.
#[async_trait]
pub trait Forge: Send + Sync {
    /// What [`PullRequest::forge`] calls it.
    fn name(&self) -> &str;

    /// `None` if nobody else offers changes on it.
    fn reviewing(&self) -> Option<&(dyn Reviewing + 'static)> {
        None
    }

    /// Brings `base` up to date, and gives the revision that new work for it starts from. A branch
    /// that the forge lacks is `NotFound`.
    async fn start_point(&self, repo: &Path, base: &str) -> Result<String>;

    /// Fetches a pull request's branch and gives its tip, if it is where branches are pushed to.
    async fn fetch(&self, _repo: &Path, _pr: &PullRequest) -> Result<Option<String>> {
        Ok(None)
    }

    /// Whether a branch of this name is where branches are pushed to. It changes nothing.
    async fn has_branch(&self, _repo: &Path, _branch: &str) -> Result<bool> {
        Ok(false)
    }

    async fn push(&self, _repo: &Path, _push: &Push) -> Result<Pushed> {
        Ok(Pushed::Done)
    }

    /// Opens a draft, or updates the open pull request of that branch, its base included. One that
    /// was merged at this head is returned as it is. What it returns has the draft's head, even
    /// while the forge lags behind the push.
    async fn open_draft(&self, repo: &Path, draft: &Draft) -> Result<PullRequest>;

    /// The open pull requests that are the operator's or whose branch is in the repository itself.
    async fn candidates(&self, _repo: &Path) -> Result<Vec<Candidate>> {
        Ok(Vec::new())
    }

    /// Those among the pull requests that were updated last, in one request. This is for every tick.
    async fn recent_candidates(&self, repo: &Path) -> Result<Vec<Candidate>> {
        self.candidates(repo).await
    }

    /// One pull request, whole and as it stands now.
    async fn pull_request(&self, repo: &Path, number: u64) -> Result<PullRequest>;

    /// Those of the `known` pull requests that have changed, each with its place in that list, in a
    /// number of requests that hardly grows with theirs. Changes that do not fit come with a later
    /// call, merges and closings first. One repository's refusal is given in its pull requests'
    /// places, and hides no other's news.
    async fn refresh(&self, known: &[(PathBuf, PullRequest)]) -> Result<Vec<(usize, Result<PullRequest>)>>;

    async fn mark_ready(&self, repo: &Path, number: u64) -> Result<PullRequest>;

    /// Takes its promotion back. One that is no longer open is returned as it is.
    async fn mark_draft(&self, repo: &Path, number: u64) -> Result<PullRequest>;

    /// Closes it, and keeps its branch. One that is no longer open is returned as it is.
    async fn close(&self, repo: &Path, number: u64) -> Result<PullRequest>;

    /// The pull request as it stands now, and what the forge's own rules say of merging it.
    async fn clearance(&self, repo: &Path, number: u64) -> Result<Clearance> {
        let pr = self.pull_request(repo, number).await?;
        Ok(Clearance { pr, protection: Protection::Clear, is_in_merge_queue: false })
    }

    /// Whether it makes a batch's commits itself, and moves the base once. Stacked work then needs no rebase to land.
    fn lands_whole_batches(&self) -> bool {
        false
    }

    /// Merges the batch's first change, or [all of them](Self::lands_whole_batches), and says what became of each. An
    /// error is about the first. One that is merged or queued already is returned as it is.
    async fn land(&self, repo: &Path, batch: &Batch) -> Result<Vec<Merged>>;

    /// The operator's repository has moved. Safe to repeat.
    async fn follow_move(&self, _from: &Path, _to: &Path) -> Result<()> {
        Ok(())
    }

    /// The logs of the jobs that are [`Failed`](coli_protocol::CiCause::Failed) on its head.
    async fn failed_jobs(&self, _repo: &Path, _number: u64) -> Result<Vec<JobLog>> {
        Ok(Vec::new())
    }

    async fn feedback(&self, _repo: &Path, _number: u64) -> Result<Vec<Feedback>> {
        Ok(Vec::new())
    }

    /// Answers in a thread, or with `None` in a comment. A repeat of `id` posts nothing.
    async fn reply(
        &self,
        _id: &OperationId,
        _repo: &Path,
        _number: u64,
        _thread: Option<&str>,
        _body: &str,
    ) -> Result<()> {
        Err(ProviderError::Unsupported(format!("The {} forge has no comments.", self.name())))
    }
}
