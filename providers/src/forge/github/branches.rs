//! Moving commits to and from GitHub, with git.

use std::path::Path;

use coli_protocol::{Outage, PullRequest};

use super::GithubForge;
use crate::forge::{Push, Pushed};
use crate::git::{Login, Remote};
use crate::http::Secret;
use crate::{ProviderError, Result};

/// Runs a git transfer with the operator's own credentials, and with the token only if those fail.
macro_rules! with_login {
    ($forge:expr, $url:expr, |$login:ident| $transfer:expr) => {{
        let $login = None;
        let outcome = $transfer.await;
        match $forge.last_resort($url, is_logged_out(&outcome)).await? {
            None => outcome,
            Some((origin, token)) => {
                let $login = Some(Login { origin: &origin, password: &token });
                match $transfer.await {
                    outcome if is_logged_out(&outcome) => Err($forge.api.token_rejected().await),
                    outcome => outcome,
                }
            }
        }
    }};
}

impl GithubForge {
    pub(super) async fn fetch_base(&self, repo: &Path, base: &str) -> Result<String> {
        let binding = self.binding(repo)?;
        let remote = self.remote(repo, &binding.remote).await?;
        let fetched = with_login!(self, &remote.fetch.effective, |login| self
            .git
            .fetch_base(repo, &remote, base, login))?;
        fetched.ok_or_else(|| {
            ProviderError::NotFound(format!(
                "{} has no branch {base:?}. Push it, or set `defaultBranch` or `prBase` to one that exists.",
                binding.repo
            ))
        })
    }

    pub(super) async fn fetch_pull(&self, repo: &Path, replica: &Path, number: u32) -> Result<String> {
        let remote = self.remote(repo, &self.binding(repo)?.remote).await?;
        with_login!(self, &remote.fetch.effective, |login| self
            .git
            .fetch_pull(repo, replica, &remote, number, login))
    }

    pub(super) async fn fetch_branch(&self, repo: &Path, branch: &str) -> Result<Option<String>> {
        let remote = self.push_remote(repo).await?;
        with_login!(self, &remote.push.effective, |login| self.git.fetch_pushed(repo, &remote, branch, login))
    }

    pub(super) async fn push_branch(&self, repo: &Path, push: &Push) -> Result<Pushed> {
        let remote = self.push_remote(repo).await?;
        let pushed =
            with_login!(self, &remote.push.effective, |login| self.git.push(repo, &remote, push, login))?;
        if pushed == Pushed::Done {
            self.api.forge_memory().note_push(repo.to_owned(), push.branch.clone(), push.head.clone());
        }
        Ok(pushed)
    }

    /// The branch's tip, if GitHub's account of `pr` lags behind it. The remote is asked only if `pr`
    /// has another head than this forge has pushed, or else than the task has `stored`.
    pub(super) async fn tip_ahead(
        &self,
        repo: &Path,
        pr: &PullRequest,
        stored: Option<&str>,
    ) -> Option<String> {
        let binding = self.bindings.get(repo)?;
        if !pr.state.is_open() || pr.opened_by.is_some() || pr.from_fork != binding.fork.is_some() {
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

    pub(super) async fn pushed_tip(&self, repo: &Path, branch: &str) -> Result<Option<String>> {
        let remote = self.push_remote(repo).await?;
        with_login!(self, &remote.push.effective, |login| self.git.pushed_tip(repo, &remote, branch, login))
    }

    async fn push_remote(&self, repo: &Path) -> Result<Remote> {
        self.remote(repo, &self.binding(repo)?.push_remote).await
    }

    /// Read each time, so that the token follows what the remote points at now.
    async fn remote(&self, repo: &Path, name: &str) -> Result<Remote> {
        self.git.remote(repo, name).await?.ok_or_else(|| {
            ProviderError::Refused(format!(
                "{} no longer has the remote {name:?}. Add it again with `git remote add`.",
                repo.display()
            ))
        })
    }

    async fn last_resort(&self, url: &str, is_needed: bool) -> Result<Option<(String, Secret)>> {
        match self.api.host().login_origin(url) {
            Some(origin) if is_needed => Ok(Some((origin, self.api.token().await?))),
            _ => Ok(None),
        }
    }
}

fn is_logged_out<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(ProviderError::Unavailable { cause: Outage::LoggedOut, .. }))
}
