//! Moving, assigning and discussing an issue.

use coli_protocol::{Comment, IssueKey, IssueState, OperationId};

use super::api::object_id;
use super::graphql::update_issue::{self, IssueUpdateInput};
use super::graphql::{Comments, CreateComment, UpdateIssue, Viewer, comments, create_comment, viewer};
use super::{LINEAR, LinearTracker, states};
use crate::http::timestamp;
use crate::tracker::remote::Pages;
use crate::tracker::text;
use crate::{ProviderError, Result};

impl LinearTracker {
    pub(super) async fn issue_id(&self, key: &IssueKey) -> Result<String> {
        Ok(self.with_key(key).await?.id)
    }

    pub(super) async fn set_state(&self, key: &IssueKey, wanted: IssueState) -> Result<()> {
        let issue = self.with_key(key).await?;
        let states = self.states_of(&issue.team.key).await?;
        let target = states::first(&states, wanted).ok_or_else(|| {
            ProviderError::Refused(format!(
                "Team {} has no {wanted} state for {key}. Add one to its workflow in Linear.",
                issue.team.key
            ))
        })?;
        let current = states.iter().find(|it| it.name == issue.state.name && it.type_ == issue.state.type_);
        if issue.trashed == Some(true) || current.is_some_and(|current| states::stays(current, target)) {
            return Ok(());
        }
        let input = IssueUpdateInput { state_id: Some(target.id.clone()), assignee_id: None };
        self.api.write::<UpdateIssue>(update_issue::Variables { id: issue.id, input }).await
    }

    pub(super) async fn take(&self, key: &IssueKey) -> Result<()> {
        let issue = self.with_key(key).await?;
        if issue.assignee.is_some_and(|assignee| assignee.is_me) {
            return Ok(());
        }
        let me = self.api.read::<Viewer>(viewer::Variables).await?.viewer;
        let input = IssueUpdateInput { assignee_id: Some(me.id), state_id: None };
        self.api.write::<UpdateIssue>(update_issue::Variables { id: issue.id, input }).await
    }

    pub(super) async fn comments_on(&self, key: &IssueKey) -> Result<Vec<Comment>> {
        let issue = self.issue_id(key).await?;
        let (mut all, mut pages) = (Vec::new(), Pages::new(LINEAR));
        while pages.more() {
            let variables = comments::Variables { issue: issue.clone(), after: pages.after() };
            let page = self.api.read::<Comments>(variables).await?.issue.comments;
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            for node in page.nodes {
                let author = (node.user.map(|user| user.name))
                    .or(node.external_user.map(|user| user.name))
                    .or(node.bot_actor.and_then(|bot| bot.name));
                let at = timestamp(LINEAR, &node.created_at)?;
                all.push(Comment::builder().maybe_author(author).body(node.body).at(at).build());
            }
        }
        all.sort_by_key(|comment| comment.at);
        Ok(all)
    }

    pub(super) async fn post(&self, operation: &OperationId, key: &IssueKey, body: &str) -> Result<()> {
        let body = text::filled("A comment", body)?.into();
        let (id, issue) = (object_id(operation, "comment"), self.issue_id(key).await?);
        self.api.write::<CreateComment>(create_comment::Variables { id, issue, body }).await
    }
}
