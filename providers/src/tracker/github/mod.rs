//! GitHub Issues, through its GraphQL API.

mod batch;
mod body;
mod fetch;
mod filing;
mod graphql;
mod relations;
mod repos;

use async_trait::async_trait;
use coli_protocol::{Comment, Issue, IssueFilter, IssueKey, IssueState, NewIssue, OperationId, Team};

use self::fetch::Fetched;
use self::graphql::close::IssueClosedStateReason as Reason;
use self::graphql::comments::CommentsRepositoryIssueCommentsNodes as Node;
use self::graphql::{AddComment, Assign, Close, Reopen, Viewer, add_comment, assign, close, reopen, viewer};
use self::relations::{Lacking, Relation};
use self::repos::Repos;
use super::{Tracker, TrackerCapabilities, text};
use crate::Result;
use crate::github::{GithubApi, RepoName, posts};
use crate::http::timestamp;

const NAME: &str = "github";

/// The issues of some repositories on one host. Each repository is a team.
pub struct GithubTracker {
    api: GithubApi,
    repos: Repos,
    lacking: Lacking,
}

impl GithubTracker {
    /// Those of github.com. An older Enterprise Server loses sub-issues or blockers at the first read.
    pub const CAPABILITIES: TrackerCapabilities = TrackerCapabilities {
        workflow_states: false,
        projects: false,
        priorities: false,
        branch_names: false,
        links: false,
        ..TrackerCapabilities::ALL
    };

    /// Takes each repository with the prefix of its keys: `app` gives `app-7`. The first is the default
    /// team. Makes no request.
    pub fn new(api: GithubApi, repos: Vec<(String, RepoName)>) -> Result<Self> {
        Ok(Self { api, repos: Repos::new(repos)?, lacking: Lacking::default() })
    }

    async fn viewer(&self) -> Result<viewer::ViewerViewer> {
        Ok(self.api.graphql::<Viewer>(viewer::Variables).await?.viewer)
    }

    /// For a part that GitHub's schema lets be null, and that a whole reply has.
    fn whole<T>(&self, part: Option<T>) -> Result<T> {
        part.ok_or_else(|| self.api.incomplete())
    }
}

#[async_trait]
impl Tracker for GithubTracker {
    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> TrackerCapabilities {
        TrackerCapabilities {
            sub_issues: !self.lacking.contains(Relation::SubIssues),
            blockers: !self.lacking.contains(Relation::Blockers),
            ..Self::CAPABILITIES
        }
    }

    async fn whoami(&self) -> Result<Option<String>> {
        Ok(Some(self.viewer().await?.login))
    }

    async fn teams(&self) -> Result<Vec<Team>> {
        let teams = self.repos.configured().iter().map(|repo| Team::new(&repo.prefix, repo.name.to_string()));
        Ok(teams.collect())
    }

    async fn issues(&self, keys: &[IssueKey]) -> Result<Vec<Issue>> {
        self.with_relations(self.with_keys(keys).await?).await
    }

    async fn list_issues(&self, filter: &IssueFilter) -> Result<Vec<Issue>> {
        self.with_relations(self.matching(filter).await?).await
    }

    async fn create_issue(&self, id: &OperationId, issue: &NewIssue) -> Result<IssueKey> {
        self.file(id, issue).await
    }

    /// An issue is only open or closed. News that work has begun reopens nothing.
    async fn move_issue(&self, key: &IssueKey, wanted: IssueState) -> Result<()> {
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

    async fn assign_to_me(&self, key: &IssueKey) -> Result<()> {
        let Fetched { id, issue, .. } = self.with_key(key).await?;
        if issue.assignee.is_some_and(|assignee| assignee.is_me) {
            return Ok(());
        }
        let user = self.viewer().await?.id;
        self.api.graphql::<Assign>(assign::Variables { issue: id, user }).await.map(drop)
    }

    async fn comments(&self, key: &IssueKey) -> Result<Vec<Comment>> {
        let comment = |node: Node| {
            Ok(Comment::builder()
                .maybe_author(node.author.map(|author| author.login))
                .body(body::without_marks(node.body))
                .at(timestamp(self.api.service(), &node.created_at)?)
                .build())
        };
        self.fetch_comments(&self.with_key(key).await?).await?.into_iter().map(comment).collect()
    }

    async fn comment(&self, operation: &OperationId, key: &IssueKey, text: &str) -> Result<()> {
        let body = posts::body(&body::with_mark(text::filled("A comment", text)?, operation));
        let issue = self.with_key(key).await?;
        let is_this_one = |node: &Node| node.viewer_did_author && posts::has_mark(&node.body, operation);
        if self.fetch_comments(&issue).await?.iter().any(is_this_one) {
            return Ok(());
        }
        self.api.graphql::<AddComment>(add_comment::Variables { issue: issue.id, body }).await.map(drop)
    }
}
