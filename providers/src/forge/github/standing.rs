//! Reading all that decides whether a pull request may merge. It is too costly for a poll.

use coli_protocol::{MergeMethod, PullRequest};

use super::merge_queue::MergeQueue;
use super::operations::merge_state::{MergeStateStatus as Status, PullRequestState as GithubState};
use super::operations::{MergeState, merge_state};
use super::{GithubForge, at_head, graphql_number, protection};
use crate::Result;
use crate::forge::{Clearance, Protection};
use crate::github::Binding;

pub(super) struct Standing {
    /// Its head is the branch's tip, even if GitHub lags behind that.
    pub pr: PullRequest,
    pub protection: Protection,
    pub queue: MergeQueue,
    /// While it does, GitHub says nothing of the rules.
    pub conflicts: bool,
    /// Those that the repository allows, the preferred first.
    pub methods: Vec<MergeMethod>,
    pub merge_commit: Option<String>,
}

impl Standing {
    pub fn into_clearance(self) -> Clearance {
        let is_in_merge_queue = self.queue == MergeQueue::HasIt;
        Clearance { pr: self.pr, protection: self.protection, is_in_merge_queue }
    }
}

impl GithubForge {
    pub(super) async fn standing(&self, binding: &Binding, number: u64) -> Result<Standing> {
        // The queue comes first, so that one which it merges meanwhile does not look dropped.
        let queue = self.merge_queue(binding, number).await?;
        let details = self.details(binding, number).await?;
        let pr = details.pull_request(self.api.host().name());
        let mut tip = pr.head.clone();
        if self.pushes_to(&binding.path, &pr) {
            tip = self.pushed_tip(&binding.path, &pr.branch).await?.unwrap_or(tip);
        }

        // The status comes last, so that it is as fresh as can be when a merge follows.
        let (owner, name) = binding.repo.owner_and_name();
        let variables = merge_state::Variables { owner, name, number: graphql_number(binding, number)? };
        let data = self.api.graphql::<MergeState>(variables).await?;
        let repo = data.repository.ok_or_else(|| self.api.incomplete())?;
        let now = repo.pull_request.ok_or_else(|| self.api.incomplete())?;

        let is_current = now.state == GithubState::OPEN
            && now.base_ref_name == pr.base
            && now.head_ref_oid == tip
            && pr.head == tip;
        let protection = match queue {
            _ if !pr.state.is_open() => Protection::Clear,
            _ if !is_current => Protection::Unknown,
            MergeQueue::HasIt => Protection::Clear,
            MergeQueue::Absent | MergeQueue::LacksIt => {
                let unmet = protection::unmet(&details, &pr);
                protection::judge(&now.merge_state_status, &unmet, &pr.base, queue != MergeQueue::Absent)
            }
        };
        let methods = [
            (repo.squash_merge_allowed, MergeMethod::Squash),
            (repo.merge_commit_allowed, MergeMethod::Merge),
            (repo.rebase_merge_allowed, MergeMethod::Rebase),
        ];
        Ok(Standing {
            queue: if pr.state.is_open() { queue } else { MergeQueue::Absent },
            pr: at_head(pr, &tip),
            protection,
            conflicts: now.merge_state_status == Status::DIRTY,
            methods: methods
                .into_iter()
                .filter_map(|(is_allowed, method)| is_allowed.then_some(method))
                .collect(),
            merge_commit: now.merge_commit.map(|commit| commit.oid),
        })
    }
}
