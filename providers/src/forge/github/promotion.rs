//! Promoting a draft, taking that back, and closing it.

use std::path::Path;

use coli_protocol::{Mergeability, PullRequest, PullRequestState};

use super::operations::{ClosePullRequest, MarkDraft, MarkReady, close_pull_request, mark_draft, mark_ready};
use super::{GithubForge, node_id};
use crate::forge::Forge;
use crate::github::Binding;
use crate::{ProviderError, Result};

impl GithubForge {
    pub(super) async fn promote(&self, binding: &Binding, number: u64) -> Result<PullRequest> {
        let mut pr = self.pull_request(&binding.path, number).await?;
        match pr.state {
            PullRequestState::Draft => {
                self.api.graphql::<MarkReady>(mark_ready::Variables { id: node_id(&pr) }).await?;
                pr.state = PullRequestState::Ready;
            }
            PullRequestState::Closed => return Err(closed(binding, number)),
            _ => {}
        }
        Ok(pr)
    }

    pub(super) async fn demote(&self, repo: &Path, number: u64) -> Result<PullRequest> {
        let mut pr = self.pull_request(repo, number).await?;
        if pr.state != PullRequestState::Ready {
            return Ok(pr);
        }
        if let Err(error) = self.api.graphql::<MarkDraft>(mark_draft::Variables { id: node_id(&pr) }).await {
            // The reply was lost, or somebody was quicker.
            let now = self.pull_request(repo, number).await;
            return now.ok().filter(|now| now.state != PullRequestState::Ready).ok_or(error);
        }
        pr.state = PullRequestState::Draft;
        Ok(pr)
    }

    pub(super) async fn withdraw(&self, repo: &Path, number: u64) -> Result<PullRequest> {
        let mut pr = self.pull_request(repo, number).await?;
        if !pr.state.is_open() {
            return Ok(pr);
        }
        let variables = close_pull_request::Variables { id: node_id(&pr) };
        if let Err(error) = self.api.graphql::<ClosePullRequest>(variables).await {
            // The reply was lost, or somebody has merged it.
            let now = self.pull_request(repo, number).await;
            return now.ok().filter(|now| !now.state.is_open()).ok_or(error);
        }
        pr.state = PullRequestState::Closed;
        pr.mergeability = Mergeability::Unknown;
        Ok(pr)
    }
}

pub(super) fn closed(binding: &Binding, number: u64) -> ProviderError {
    ProviderError::Refused(format!(
        "{}#{number} was closed. Reopen it, or resume the task to open another.",
        binding.repo
    ))
}
