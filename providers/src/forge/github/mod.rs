//! Pull requests on one GitHub host.

mod branches;
mod ci;
mod details;
mod drafts;
mod feedback;
mod gaps;
mod landing;
mod logs;
mod memory;
mod merge_queue;
mod operations;
mod promotion;
mod protection;
mod queue;
mod reading;
mod refresh;
mod replies;
mod reviewing;
mod reviews;
mod rules;
mod standing;
mod starts;
mod trust;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use coli_protocol::{Ci, Mergeability, OperationId, PullRequest};
use serde_json::{Value, json};

use self::details::Details;
use self::drafts::says;
use self::gaps::Bases;
pub(crate) use self::memory::Memory;
use self::operations::open_pull_requests::{IssueOrder, IssueOrderField, OrderDirection};
use self::operations::repository_access::{RepositoryAccessRepository, RepositoryPermission};
use self::operations::{PullRequestByNumber, RepositoryAccess, pull_request_by_number, repository_access};
use self::trust::TrustedAuthors;
use super::{Batch, Candidate, Clearance, Draft, Feedback, Forge, JobLog, Merged, Push, Pushed, Reviewing};
use crate::git::Git;
use crate::github::{Binding, GITHUB, GithubApi};
use crate::http::{Method, all_pages};
use crate::{ProviderError, Result};

/// Serves every repository on its API client's host. It holds no state, so a new one can take its
/// place at any time.
pub struct GithubForge {
    api: GithubApi,
    git: Git,
    bindings: HashMap<PathBuf, Binding>,
    trusted: TrustedAuthors,
}

impl GithubForge {
    pub fn new(api: GithubApi, git: Git, bindings: Vec<Binding>) -> Self {
        let bindings = bindings.into_iter().map(|binding| (binding.path.clone(), binding)).collect();
        Self { api, git, bindings, trusted: TrustedAuthors::default() }
    }

    /// Also takes feedback from these people and bots, as `trustedAuthors` spells them.
    pub fn trusting(self, authors: &[String]) -> Self {
        Self { trusted: TrustedAuthors::new(authors), ..self }
    }

    /// Uses the token on this repository, and says whose it is.
    pub async fn whoami(&self, repo: &Path) -> Result<String> {
        let binding = self.binding(repo)?;
        let (login, allows) = self.access(binding).await?;
        let only_reads = matches!(
            allows.viewer_permission,
            Some(RepositoryPermission::READ | RepositoryPermission::TRIAGE)
        );
        if only_reads && binding.fork.is_none() {
            return Err(ProviderError::Refused(format!(
                "{login} may not push to {}. Ask for write access, or fork it and set `pushRemote`.",
                binding.repo
            )));
        }
        Ok(login)
    }

    /// Whether the token may read this repository's check runs, which the jobs of Actions are.
    pub async fn can_read_checks(&self, repo: &Path) -> Result<bool> {
        // Unlike GraphQL, this route refuses even while there is no check to hide.
        let route = format!("/repos/{}/commits/HEAD/check-runs?per_page=1", self.binding(repo)?.repo);
        match self.api.rest::<Value>(Method::GET, &route, None).await {
            Ok(_) => Ok(true),
            Err(error) if says(&error, "not accessible") => Ok(false),
            Err(error @ ProviderError::Unavailable { .. }) => Err(error),
            Err(error) => {
                tracing::info!(%error, "a repository has no commit whose checks could be tried");
                Ok(true)
            }
        }
    }

    fn binding(&self, repo: &Path) -> Result<&Binding> {
        self.bindings.get(repo).ok_or_else(|| {
            ProviderError::Refused(format!(
                "{} is not configured as a repository on {}. Add it to `repos`.",
                repo.display(),
                self.name()
            ))
        })
    }

    /// Whose the token is, and what it may do in the repository.
    async fn access(&self, binding: &Binding) -> Result<(String, RepositoryAccessRepository)> {
        let (owner, name) = binding.repo.owner_and_name();
        let data = self.api.graphql::<RepositoryAccess>(repository_access::Variables { owner, name }).await?;
        Ok((data.viewer.login, data.repository.ok_or_else(|| self.api.incomplete())?))
    }

    async fn read(&self, binding: &Binding, number: u64) -> Result<PullRequest> {
        Ok(self.details(binding, number).await?.pull_request(self.name()))
    }

    async fn details(&self, binding: &Binding, number: u64) -> Result<Details> {
        let ((owner, name), number) = (binding.repo.owner_and_name(), graphql_number(binding, number)?);
        let variables = pull_request_by_number::Variables { owner, name, number };
        let reply = reading::ask::<PullRequestByNumber>(&self.api, variables).await?;
        let mut details = Details::at(self, &reply, &[json!("repository"), json!("pullRequest")])?;
        let mut bases = Bases::new();
        while let Some(gap) = details.next_gap(&bases, self.api.forge_memory()) {
            details.fill(&self.api, gap, &mut bases).await?;
        }
        Ok(details)
    }
}

#[async_trait]
impl Forge for GithubForge {
    fn name(&self) -> &str {
        self.api.host().name()
    }

    fn reviewing(&self) -> Option<&(dyn Reviewing + 'static)> {
        Some(self)
    }

    async fn start_point(&self, repo: &Path, base: &str) -> Result<String> {
        let binding = self.binding(repo)?;
        let remote = &self.remote(repo, &binding.remote).await?;
        let fetch = |git: Git| async move { git.fetch_base(repo, remote, base).await };
        self.with_login(&remote.fetch.effective, fetch).await?.ok_or_else(|| {
            ProviderError::NotFound(format!(
                "{} has no branch {base:?}. Push it, or set `defaultBranch` or `prBase` to one that exists.",
                binding.repo
            ))
        })
    }

    async fn fetch(&self, repo: &Path, pr: &PullRequest) -> Result<Option<String>> {
        // A branch of the same name in another repository is another branch, and may well be its `main`.
        if self.bindings.get(repo).is_none_or(|binding| pr.from_fork != binding.fork.is_some()) {
            return Ok(None);
        }
        let remote = &self.push_remote(repo).await?;
        let fetch = |git: Git| async move { git.fetch_pushed(repo, remote, &pr.branch).await };
        self.with_login(&remote.push.effective, fetch).await
    }

    async fn has_branch(&self, repo: &Path, branch: &str) -> Result<bool> {
        Ok(self.pushed_tip(repo, branch).await?.is_some())
    }

    async fn push(&self, repo: &Path, push: &Push) -> Result<Pushed> {
        let remote = &self.push_remote(repo).await?;
        let send = |git: Git| async move { git.push(repo, remote, push).await };
        let pushed = self.with_login(&remote.push.effective, send).await?;
        if pushed == Pushed::Done {
            self.api.forge_memory().note_push(repo.to_owned(), push.branch.clone(), push.head.clone());
        }
        Ok(pushed)
    }

    async fn open_draft(&self, repo: &Path, draft: &Draft) -> Result<PullRequest> {
        self.open_or_adopt(self.binding(repo)?, draft).await
    }

    async fn candidates(&self, repo: &Path) -> Result<Vec<Candidate>> {
        let binding = self.binding(repo)?;
        let pages = all_pages!(GITHUB, |after| self.page_of_candidates(binding, None, after).await?);
        Ok(pages.iter().flat_map(drafts::candidates).collect())
    }

    async fn recent_candidates(&self, repo: &Path) -> Result<Vec<Candidate>> {
        let order = IssueOrder { field: IssueOrderField::UPDATED_AT, direction: OrderDirection::DESC };
        let page = self.page_of_candidates(self.binding(repo)?, Some(order), None).await?;
        Ok(drafts::candidates(&page.nodes).collect())
    }

    async fn pull_request(&self, repo: &Path, number: u64) -> Result<PullRequest> {
        let pr = self.read(self.binding(repo)?, number).await?;
        Ok(match self.tip_ahead(repo, &pr, None).await {
            Some(tip) => at_head(pr, &tip),
            None => pr,
        })
    }

    async fn refresh(&self, known: &[(PathBuf, PullRequest)]) -> Result<Vec<(usize, Result<PullRequest>)>> {
        refresh::refresh(self, known).await
    }

    async fn mark_ready(&self, repo: &Path, number: u64) -> Result<PullRequest> {
        self.promote(self.binding(repo)?, number).await
    }

    async fn mark_draft(&self, repo: &Path, number: u64) -> Result<PullRequest> {
        self.demote(repo, number).await
    }

    async fn close(&self, repo: &Path, number: u64) -> Result<PullRequest> {
        self.withdraw(repo, number).await
    }

    async fn clearance(&self, repo: &Path, number: u64) -> Result<Clearance> {
        Ok(self.standing(self.binding(repo)?, number).await?.into_clearance())
    }

    async fn land(&self, repo: &Path, batch: &Batch) -> Result<Vec<Merged>> {
        Ok(vec![self.merge(self.binding(repo)?, batch).await?])
    }

    async fn failed_jobs(&self, repo: &Path, number: u64) -> Result<Vec<JobLog>> {
        self.logs(self.binding(repo)?, number).await
    }

    async fn feedback(&self, repo: &Path, number: u64) -> Result<Vec<Feedback>> {
        Ok(self.details(self.binding(repo)?, number).await?.feedback())
    }

    async fn reply(
        &self,
        id: &OperationId,
        repo: &Path,
        number: u64,
        thread: Option<&str>,
        body: &str,
    ) -> Result<()> {
        let binding = self.binding(repo)?;
        match thread {
            Some(thread) => self.reply_in_thread(id, thread, body).await,
            None => self.comment(id, binding, number, body).await,
        }
    }
}

/// What was known of one head says nothing of another.
fn at_head(mut pr: PullRequest, head: &str) -> PullRequest {
    if pr.head != head {
        head.clone_into(&mut pr.head);
        pr.ci = Ci::default();
        pr.mergeability = Mergeability::Unknown;
    }
    pr
}

/// Every pull request that this forge has read has one.
fn node_id(pr: &PullRequest) -> String {
    pr.id.clone().unwrap_or_default()
}

/// GraphQL's `Int` has 32 bits.
fn graphql_number(binding: &Binding, number: u64) -> Result<i64> {
    i32::try_from(number).map(i64::from).map_err(|_too_big| {
        ProviderError::NotFound(format!("There is no pull request #{number} in {}.", binding.repo))
    })
}
