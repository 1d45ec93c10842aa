//! Moving commits to and from GitHub, with git.

use std::path::Path;

use coli_protocol::{Outage, PullRequest};

use super::GithubForge;
use crate::git::{Git, Remote};
use crate::{ProviderError, Result};

impl GithubForge {
    /// Runs a git transfer with the operator's own credentials, and with the token only if those fail.
    pub(super) async fn with_login<T, F: Future<Output = Result<T>>>(
        &self,
        url: &str,
        transfer: impl Fn(Git) -> F,
    ) -> Result<T> {
        let origin = match (transfer(self.git.clone()).await, self.api.host().login_origin(url)) {
            (outcome, Some(origin)) if is_logged_out(&outcome) => origin,
            (outcome, _) => return outcome,
        };
        match transfer(self.git.logged_in(origin, self.api.token().await?)).await {
            outcome if is_logged_out(&outcome) => Err(self.api.token_rejected().await),
            outcome => outcome,
        }
    }

    /// The branch's tip, if GitHub's account of `pr` lags behind it. The remote is asked only if `pr`
    /// has another head than this forge has pushed, or else than the task has `stored`.
    pub(super) async fn tip_ahead(
        &self,
        repo: &Path,
        pr: &PullRequest,
        stored: Option<&str>,
    ) -> Option<String> {
        if !self.pushes_to(repo, pr) {
            return None;
        }
        let memory = self.api.forge_memory();
        let pushed = memory.pushed(repo.to_owned(), pr.branch.clone());
        if pushed.as_deref().or(stored)? == pr.head {
            return None;
        }
        match self.pushed_tip(repo, &pr.branch).await {
            Ok(Some(tip)) if tip != pr.head => Some(tip),
            Ok(_) => {
                memory.note_push(repo.to_owned(), pr.branch.clone(), pr.head.clone());
                None
            }
            Err(error) => {
                tracing::warn!(number = pr.number, %error, "cannot check a pull request's head");
                pushed
            }
        }
    }

    /// Whether `pr` is open, and its branch is one that this forge pushes to.
    pub(super) fn pushes_to(&self, repo: &Path, pr: &PullRequest) -> bool {
        let is_there = self.bindings.get(repo).is_some_and(|binding| pr.from_fork == binding.fork.is_some());
        is_there && pr.state.is_open() && pr.opened_by.is_none()
    }

    pub(super) async fn pushed_tip(&self, repo: &Path, branch: &str) -> Result<Option<String>> {
        let remote = &self.push_remote(repo).await?;
        let look = |git: Git| async move { git.pushed_tip(repo, remote, branch).await };
        self.with_login(&remote.push.effective, look).await
    }

    pub(super) async fn push_remote(&self, repo: &Path) -> Result<Remote> {
        self.remote(repo, &self.binding(repo)?.push_remote).await
    }

    /// Read each time, so that the token follows what the remote points at now.
    pub(super) async fn remote(&self, repo: &Path, name: &str) -> Result<Remote> {
        self.git.remote(repo, name).await?.ok_or_else(|| {
            ProviderError::Refused(format!(
                "{} no longer has the remote {name:?}. Add it again with `git remote add`.",
                repo.display()
            ))
        })
    }
}

fn is_logged_out<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(ProviderError::Unavailable { cause: Outage::LoggedOut, .. }))
}
