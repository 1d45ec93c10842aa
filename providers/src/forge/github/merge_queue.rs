//! GitHub's own merge queue.

use coli_protocol::PullRequest;

use super::operations::{Enqueue, MergeQueueState, enqueue, merge_queue_state};
use super::reading::lacks_a_field;
use super::{GithubForge, graphql_number, node_id};
use crate::Result;
use crate::github::Binding;

/// The queue of a pull request's base.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum MergeQueue {
    Absent,
    LacksIt,
    HasIt,
}

impl GithubForge {
    pub(super) async fn merge_queue(&self, binding: &Binding, number: u64) -> Result<MergeQueue> {
        let (owner, name) = binding.repo.owner_and_name();
        let variables =
            merge_queue_state::Variables { owner, name, number: graphql_number(binding, number)? };
        let reply = self.api.graphql_partial::<MergeQueueState>(variables).await?;
        if lacks_a_field(&reply) {
            return Ok(MergeQueue::Absent);
        }
        self.api.check(&reply, |_| false)?;
        let data: merge_queue_state::ResponseData = reply.decode(self.api.service())?;
        let pr = data.repository.and_then(|it| it.pull_request).ok_or_else(|| self.api.incomplete())?;
        Ok(match (pr.is_in_merge_queue, pr.is_merge_queue_enabled) {
            (true, _) => MergeQueue::HasIt,
            (false, true) => MergeQueue::LacksIt,
            (false, false) => MergeQueue::Absent,
        })
    }

    pub(super) async fn enqueue(&self, pr: &PullRequest) -> Result<()> {
        let variables = enqueue::Variables { id: node_id(pr), head: pr.head.clone() };
        let data = self.api.graphql::<Enqueue>(variables).await?;
        let entry = data.enqueue_pull_request.and_then(|it| it.merge_queue_entry);
        entry.map(drop).ok_or_else(|| self.api.incomplete())
    }
}
