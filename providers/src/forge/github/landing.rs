//! Promoting and merging, on the operator's word.

use coli_protocol::{Mergeability, PullRequest, PullRequestState};

use super::drafts::says;
use super::operations::merge_pull_request::{PullRequestMergeMethod as Method, PullRequestState as Outcome};
use super::operations::{MarkReady, MergePullRequest, mark_ready, merge_pull_request};
use super::{GithubForge, node_id};
use crate::forge::Forge;
use crate::github::Binding;
use crate::http::failing;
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

    pub(super) async fn merge(&self, binding: &Binding, number: u64, head: &str) -> Result<PullRequest> {
        let mut pr = self.read(binding, number).await?;
        let name = format!("{}#{number}", binding.repo);
        match pr.state {
            PullRequestState::Ready => {}
            PullRequestState::Merged => return Ok(pr),
            PullRequestState::Closed => return Err(closed(binding, number)),
            _ => {
                return Err(ProviderError::Refused(format!(
                    "{name} is a draft. Promote it with `coli ready` first."
                )));
            }
        }
        let ahead = self.tip_ahead(&binding.path, &pr, Some(head)).await;
        if ahead.as_ref().unwrap_or(&pr.head) != head {
            return Err(ProviderError::Refused(format!(
                "{name} has changed since coli last saw it. Look at its new commits, then land it again."
            )));
        }
        if ahead.is_some() {
            return Err(failing(self.api.service(), "has not caught up with the last push"));
        }
        // The reply was lost, or somebody was quicker.
        if let Err(error) = self.merge_somehow(binding, &pr).await {
            let now = self.read(binding, number).await;
            return now.ok().filter(|now| now.state == PullRequestState::Merged).ok_or(error);
        }
        pr.state = PullRequestState::Merged;
        pr.mergeability = Mergeability::Unknown;
        Ok(pr)
    }

    /// A branch's rules can forbid a method that its repository allows, so each is tried in turn.
    async fn merge_somehow(&self, binding: &Binding, pr: &PullRequest) -> Result<()> {
        let (_, allows) = self.access(binding).await?;
        let methods = [
            (allows.squash_merge_allowed, Method::SQUASH),
            (allows.merge_commit_allowed, Method::MERGE),
            (allows.rebase_merge_allowed, Method::REBASE),
        ];
        let mut refusal =
            ProviderError::Refused(format!("{} allows no way to merge. Check its settings.", binding.repo));
        for (_, method) in methods.into_iter().filter(|(is_allowed, _)| *is_allowed) {
            let variables = merge_pull_request::Variables { id: node_id(pr), head: pr.head.clone(), method };
            match self.api.graphql::<MergePullRequest>(variables).await {
                Ok(data) => {
                    let state = data.merge_pull_request.and_then(|it| it.pull_request).map(|it| it.state);
                    return if state == Some(Outcome::MERGED) { Ok(()) } else { Err(self.api.incomplete()) };
                }
                Err(error) if says(&error, "base branch was modified") => {
                    return Err(failing(
                        self.api.service(),
                        "was busy with another merge into the same base",
                    ));
                }
                Err(error) if says(&error, "are not allowed") => refusal = error,
                Err(error) => return Err(error),
            }
        }
        Err(refusal)
    }
}

fn closed(binding: &Binding, number: u64) -> ProviderError {
    ProviderError::Refused(format!(
        "{}#{number} was closed. Reopen it, or resume the task to open another.",
        binding.repo
    ))
}
