//! Answering reviewers, once each.

use coli_protocol::OperationId;

use super::gaps::remarks;
use super::operations::{
    CommentOnPullRequest, PullRequestComments, PullRequestReviewCommentState as CommentState, ReplyInThread,
    comment_on_pull_request, present, pull_request_comments, reply_in_thread,
};
use super::{GithubForge, graphql_number};
use crate::github::{Binding, GITHUB, posts};
use crate::http::all_pages;
use crate::{ProviderError, Result};

impl GithubForge {
    pub(super) async fn comment(
        &self,
        id: &OperationId,
        binding: &Binding,
        number: u64,
        body: &str,
    ) -> Result<()> {
        let number = graphql_number(binding, number)?;
        let mut subject = String::new();
        let pages = all_pages!(GITHUB, |after| {
            let (owner, name) = binding.repo.owner_and_name();
            let variables = pull_request_comments::Variables { owner, name, number, after };
            let data = self.api.graphql::<PullRequestComments>(variables).await?;
            let pr = data.repository.and_then(|it| it.pull_request).ok_or_else(|| self.api.incomplete())?;
            subject = pr.id;
            pr.comments
        });
        if pages.iter().flat_map(present).any(|comment| posts::has_mark(&comment.body, id)) {
            return Ok(());
        }
        let variables = comment_on_pull_request::Variables { id: subject, body: posts::marked(body, id) };
        self.api.graphql::<CommentOnPullRequest>(variables).await.map(drop)
    }

    pub(super) async fn reply_in_thread(&self, id: &OperationId, thread: &str, body: &str) -> Result<()> {
        let pages = all_pages!(GITHUB, |after| remarks(&self.api, thread, after).await?);
        if let Some(posted) =
            pages.iter().flat_map(present).find(|comment| posts::has_mark(&comment.body, id))
        {
            return require_sent(posted.state == CommentState::PENDING);
        }
        let variables = reply_in_thread::Variables { id: thread.to_owned(), body: posts::marked(body, id) };
        let data = self.api.graphql::<ReplyInThread>(variables).await?;
        let posted = data.add_pull_request_review_thread_reply.and_then(|it| it.comment);
        let state = posted.ok_or_else(|| self.api.incomplete())?.state;
        require_sent(state == reply_in_thread::PullRequestReviewCommentState::PENDING)
    }
}

/// While the operator has a review under way, GitHub files replies in it, where nobody else sees them.
fn require_sent(is_pending: bool) -> Result<()> {
    if is_pending {
        return Err(ProviderError::Refused(
            "The reply went into a review of yours that is still pending. Submit that review to send it."
                .into(),
        ));
    }
    Ok(())
}
