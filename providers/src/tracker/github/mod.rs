//! GitHub Issues, through its GraphQL API.

mod batch;
mod body;
mod changes;
mod fetch;
mod filing;
mod graphql;
mod relations;
mod repos;

use async_trait::async_trait;
use coli_protocol::{Comment, Issue, IssueFilter, IssueKey, IssueState, NewIssue, OperationId, Team};

use self::graphql::{Viewer, viewer};
use self::relations::{Lacking, Relation};
use self::repos::Repos;
use super::{Tracker, TrackerCapabilities};
use crate::Result;
use crate::github::{GithubApi, RepoName};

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
        blockers: true,
        sub_issues: true,
        comments: true,
        projects: false,
        priorities: false,
        assignees: true,
        branch_names: false,
        links: false,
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
        Ok(self
            .repos
            .configured()
            .iter()
            .map(|repo| Team::new(&repo.prefix, repo.name.to_string()))
            .collect())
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

    async fn move_issue(&self, key: &IssueKey, state: IssueState) -> Result<()> {
        self.set_state(key, state).await
    }

    async fn assign_to_me(&self, key: &IssueKey) -> Result<()> {
        self.take(key).await
    }

    async fn comments(&self, key: &IssueKey) -> Result<Vec<Comment>> {
        self.comments_on(key).await
    }

    async fn comment(&self, id: &OperationId, key: &IssueKey, body: &str) -> Result<()> {
        self.post(id, key, body).await
    }
}
