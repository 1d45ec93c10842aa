//! Linear, through its GraphQL API.

mod api;
mod changes;
mod documents;
mod fetch;
mod filing;
mod graphql;
mod issues;
mod keys;
mod projects;
mod states;
mod workspace;

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use bon::Builder;
use coli_protocol::{
    Comment, Document, Issue, IssueFilter, IssueKey, IssueState, Milestone, NewIssue, OperationId, Project,
    ProjectHealth, ProjectId, ProjectUpdate, Team,
};
use tokio::sync::Mutex;

use self::api::Api;
use self::graphql::{Attach, Viewer, attach, viewer};
use self::keys::Keys;
use super::{Tracker, TrackerCapabilities, remote};
use crate::Result;
use crate::http::{self, Secret};

const LINEAR: &str = "Linear";

#[derive(Debug, Clone, Builder)]
#[builder(on(String, into), on(PathBuf, into))]
#[non_exhaustive]
pub struct LinearSettings {
    /// A personal key, or an OAuth token. Without one, every call says that it is missing.
    pub key: Option<Secret>,
    /// The GraphQL endpoint.
    #[builder(default = "https://api.linear.app/graphql")]
    pub url: String,
    /// The key of the team that is listed, and filed in, by default.
    pub team: Option<String>,
    /// A SQLite file of the tracker's own, in which it records the issue that each key stands for. By
    /// default nothing is written, and the record ends with the tracker.
    pub ids: Option<PathBuf>,
    #[builder(default = http::TIMEOUT)]
    pub timeout: Duration,
}

/// A Linear workspace. Names of teams, labels, projects, milestones and documents match in any case.
#[derive(Debug)]
pub struct LinearTracker {
    api: Api,
    team: Option<String>,
    keys: Keys,
    /// As they were last fetched.
    teams: Mutex<Vec<workspace::Team>>,
}

impl LinearTracker {
    pub const CAPABILITIES: TrackerCapabilities = TrackerCapabilities {
        workflow_states: true,
        blockers: true,
        sub_issues: true,
        comments: true,
        projects: true,
        priorities: true,
        assignees: true,
        branch_names: true,
        links: true,
    };

    /// Makes no request.
    pub async fn open(settings: LinearSettings) -> Result<Self> {
        Ok(Self {
            api: Api::new(&settings.url, settings.key, settings.timeout)?,
            team: settings.team,
            keys: Keys::open(settings.ids.as_deref()).await?,
            teams: Mutex::default(),
        })
    }
}

#[async_trait]
impl Tracker for LinearTracker {
    fn name(&self) -> &str {
        "linear"
    }

    fn capabilities(&self) -> TrackerCapabilities {
        Self::CAPABILITIES
    }

    async fn whoami(&self) -> Result<Option<String>> {
        Ok(Some(self.api.read::<Viewer>(viewer::Variables).await?.viewer.name))
    }

    async fn teams(&self) -> Result<Vec<Team>> {
        Ok(self.fetch_teams().await?.into_iter().map(|team| Team::new(team.key, team.name)).collect())
    }

    async fn issues(&self, keys: &[IssueKey]) -> Result<Vec<Issue>> {
        self.pinned(self.with_keys(keys).await?).await
    }

    async fn list_issues(&self, filter: &IssueFilter) -> Result<Vec<Issue>> {
        let mut issues = self.listed(self.matching(filter).await?).await?;
        remote::sort(&mut issues);
        Ok(issues)
    }

    async fn create_issue(&self, id: &OperationId, issue: &NewIssue) -> Result<IssueKey> {
        self.file(id, issue).await
    }

    async fn move_issue(&self, key: &IssueKey, state: IssueState) -> Result<()> {
        self.set_state(key, state).await
    }

    async fn add_blocker(&self, id: &OperationId, key: &IssueKey, blocker: &IssueKey) -> Result<()> {
        self.block(id, &self.issue_id(key).await?, std::slice::from_ref(blocker)).await
    }

    async fn assign_to_me(&self, key: &IssueKey) -> Result<()> {
        self.take(key).await
    }

    async fn link(&self, key: &IssueKey, url: &str, title: &str) -> Result<()> {
        let issue = self.issue_id(key).await?;
        self.api.write::<Attach>(attach::Variables { issue, url: url.into(), title: title.into() }).await
    }

    async fn comments(&self, key: &IssueKey) -> Result<Vec<Comment>> {
        self.comments_on(key).await
    }

    async fn comment(&self, id: &OperationId, key: &IssueKey, body: &str) -> Result<()> {
        self.post(id, key, body).await
    }

    async fn projects(&self) -> Result<Vec<Project>> {
        self.all_projects().await
    }

    async fn create_project(&self, id: &OperationId, name: &str, description: &str) -> Result<Project> {
        self.add_project(id, name, description).await
    }

    async fn save_milestone(&self, project: &ProjectId, milestone: &Milestone) -> Result<()> {
        self.put_milestone(project, milestone).await
    }

    async fn project_updates(&self, project: &ProjectId) -> Result<Vec<ProjectUpdate>> {
        self.updates_of(project).await
    }

    async fn post_project_update(
        &self,
        id: &OperationId,
        project: &ProjectId,
        body: &str,
        health: Option<ProjectHealth>,
    ) -> Result<()> {
        self.report(id, project, body, health).await
    }

    async fn documents(&self, project: &ProjectId) -> Result<Vec<Document>> {
        self.documents_of(project).await
    }

    async fn save_document(&self, project: &ProjectId, title: &str, content: &str) -> Result<()> {
        self.put_document(project, title, content).await
    }
}
