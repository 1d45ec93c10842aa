//! Closing, assigning and discussing an issue.

use coli_protocol::{Comment, IssueKey, IssueState, OperationId};

use super::fetch::Fetched;
use super::graphql::close::IssueClosedStateReason as Reason;
use super::graphql::comments::CommentsRepositoryIssueCommentsNodes as Node;
use super::graphql::{
    AddComment, Assign, Close, Comments, Reopen, add_comment, assign, close, comments, reopen,
};
use super::{GithubTracker, body};
use crate::Result;
use crate::github::posts;
use crate::http::timestamp;
use crate::tracker::remote::Pages;
use crate::tracker::text;

impl GithubTracker {
    /// An issue is only open or closed. News that work has begun reopens nothing.
    pub(super) async fn set_state(&self, key: &IssueKey, wanted: IssueState) -> Result<()> {
        let Fetched { id: issue, issue: current, .. } = self.with_key(key).await?;
        let reason = match wanted {
            _ if wanted == current.state => return Ok(()),
            IssueState::Completed => Some(Reason::COMPLETED),
            IssueState::Cancelled => Some(Reason::NOT_PLANNED),
            IssueState::Started | IssueState::InReview => return Ok(()),
            _ if current.state.is_open() => return Ok(()),
            _ => return self.api.graphql::<Reopen>(reopen::Variables { issue }).await.map(drop),
        };
        self.api.graphql::<Close>(close::Variables { issue, reason }).await.map(drop)
    }

    pub(super) async fn take(&self, key: &IssueKey) -> Result<()> {
        let Fetched { id, issue, .. } = self.with_key(key).await?;
        if issue.assignee.is_some_and(|assignee| assignee.is_me) {
            return Ok(());
        }
        let user = self.viewer().await?.id;
        self.api.graphql::<Assign>(assign::Variables { issue: id, user }).await.map(drop)
    }

    pub(super) async fn comments_on(&self, key: &IssueKey) -> Result<Vec<Comment>> {
        let comment = |node: Node| {
            Ok(Comment::builder()
                .maybe_author(node.author.map(|author| author.login))
                .body(body::without_marks(node.body))
                .at(timestamp(self.api.service(), &node.created_at)?)
                .build())
        };
        self.fetch_comments(&self.with_key(key).await?).await?.into_iter().map(comment).collect()
    }

    pub(super) async fn post(&self, operation: &OperationId, key: &IssueKey, text: &str) -> Result<()> {
        let body = posts::body(&body::with_mark(text::filled("A comment", text)?, operation));
        let issue = self.with_key(key).await?;
        let is_this_one = |node: &Node| node.viewer_did_author && posts::has_mark(&node.body, operation);
        if self.fetch_comments(&issue).await?.iter().any(is_this_one) {
            return Ok(());
        }
        self.api.graphql::<AddComment>(add_comment::Variables { issue: issue.id, body }).await.map(drop)
    }

    async fn fetch_comments(&self, issue: &Fetched) -> Result<Vec<Node>> {
        let (mut all, mut pages) = (Vec::new(), Pages::new("GitHub"));
        while pages.more() {
            let (owner, name) = issue.repo.owner_and_name();
            let variables = comments::Variables { owner, name, number: issue.number, after: pages.after() };
            let repository = self.api.graphql::<Comments>(variables).await?.repository;
            let page = self.whole(repository.and_then(|repository| repository.issue))?.comments;
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            all.extend(self.whole(page.nodes)?.into_iter().flatten());
        }
        Ok(all)
    }
}
