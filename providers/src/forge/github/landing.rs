//! Merging, on the operator's word and within the base's rules.

use coli_protocol::{MergeMethod, Mergeability, PullRequest, PullRequestState};

use super::drafts::says;
use super::merge_queue::MergeQueue;
use super::operations::merge_pull_request::{PullRequestMergeMethod as Method, PullRequestState as Outcome};
use super::operations::{MergePullRequest, merge_pull_request};
use super::promotion::closed;
use super::standing::Standing;
use super::{GithubForge, node_id};
use crate::forge::{Batch, Change, Merged, Protection};
use crate::github::Binding;
use crate::http::failing;
use crate::{ProviderError, Result};

impl GithubForge {
    /// Merges the first change, or has the merge queue take it.
    pub(super) async fn merge(&self, binding: &Binding, batch: &Batch) -> Result<Merged> {
        let change = &batch.first;
        let standing = self.standing(binding, change.number).await?;
        if let Some(merged) = done_already(&standing, change) {
            return Ok(merged);
        }
        self.admit(binding, &standing, batch)?;
        let outcome = if standing.queue == MergeQueue::LacksIt && !change.is_admin {
            self.enqueue(&standing.pr).await.map(|()| Merged::Queued)
        } else {
            self.merge_directly(binding, standing, batch.method).await
        };
        let Err(error) = outcome else { return outcome };
        // The reply was lost, or somebody was quicker.
        let now = self.standing(binding, change.number).await;
        now.ok().and_then(|now| done_already(&now, change)).ok_or(error)
    }

    /// GitHub lets an admin's token past the base's rules unasked, so it is here that they hold.
    fn admit(&self, binding: &Binding, standing: &Standing, batch: &Batch) -> Result<()> {
        let change = &batch.first;
        let Standing { pr, protection, .. } = standing;
        let name = format!("{}#{}", binding.repo, pr.number);
        let refusal = match protection {
            _ if pr.state == PullRequestState::Closed => return Err(closed(binding, pr.number)),
            _ if pr.state == PullRequestState::Draft => {
                format!("{name} is a draft. Promote it with `coli ready` first.")
            }
            _ if pr.head != change.head => {
                format!(
                    "{name} has changed since coli last saw it. Look at its new commits, then land it again."
                )
            }
            _ if pr.base != batch.base => format!(
                "{name} now merges into {}, but it was checked on {}. Land it again.",
                pr.base, batch.base
            ),
            Protection::Unknown => {
                return Err(failing(
                    self.api.service(),
                    format!("has not worked out whether {name} may merge"),
                ));
            }
            _ if standing.conflicts => format!("{name} is not mergeable, as it conflicts with {}.", pr.base),
            Protection::Blocked(reasons) | Protection::Behind(reasons) if !change.is_admin => {
                format!("{name} may not merge yet. {reasons}")
            }
            Protection::Clear | Protection::Blocked(_) | Protection::Behind(_) => return Ok(()),
        };
        Err(ProviderError::Refused(refusal))
    }

    /// A branch's rules can forbid a method that its repository allows, so each is tried in turn.
    async fn merge_directly(
        &self,
        binding: &Binding,
        standing: Standing,
        wanted: Option<MergeMethod>,
    ) -> Result<Merged> {
        let Standing { mut pr, mut methods, .. } = standing;
        methods.retain(|method| wanted.is_none_or(|wanted| wanted == *method));
        let mut refusal = None;
        for method in methods {
            match self.merge_by(&pr, method).await {
                Ok(commit) => {
                    pr.state = PullRequestState::Merged;
                    pr.mergeability = Mergeability::Unknown;
                    return Ok(Merged::Landed { pr: Box::new(pr), commit });
                }
                Err(error) if says(&error, "base branch was modified") => {
                    return Err(failing(
                        self.api.service(),
                        "was busy with another merge into the same base",
                    ));
                }
                Err(error) if says(&error, "are not allowed") => refusal = Some(error),
                Err(error) => return Err(error),
            }
        }
        let repo = &binding.repo;
        Err(match (wanted, refusal) {
            (Some(method), _) => ProviderError::Refused(format!(
                "{repo} does not allow the method `{method}` on {}. Set `mergeMethod` to another, or remove it.",
                pr.base
            )),
            (None, Some(refusal)) => refusal,
            (None, None) => {
                ProviderError::Refused(format!("{repo} allows no way to merge. Check its settings."))
            }
        })
    }

    /// Gives the merge commit, if GitHub tells.
    async fn merge_by(&self, pr: &PullRequest, method: MergeMethod) -> Result<Option<String>> {
        let method = match method {
            MergeMethod::Squash => Method::SQUASH,
            MergeMethod::Merge => Method::MERGE,
            MergeMethod::Rebase => Method::REBASE,
            _ => return Err(ProviderError::Unsupported(format!("GitHub has no `mergeMethod` {method}."))),
        };
        let variables = merge_pull_request::Variables { id: node_id(pr), head: pr.head.clone(), method };
        let data = self.api.graphql::<MergePullRequest>(variables).await?;
        let now = data.merge_pull_request.and_then(|it| it.pull_request);
        let merged = now.filter(|it| it.state == Outcome::MERGED).ok_or_else(|| self.api.incomplete())?;
        Ok(merged.merge_commit.map(|commit| commit.oid))
    }
}

fn done_already(standing: &Standing, change: &Change) -> Option<Merged> {
    let Standing { pr, queue, merge_commit, .. } = standing;
    if pr.state == PullRequestState::Merged {
        return Some(Merged::Landed { pr: Box::new(pr.clone()), commit: merge_commit.clone() });
    }
    (*queue == MergeQueue::HasIt && pr.head == change.head).then_some(Merged::Queued)
}
