//! Linear, through its GraphQL API.

mod api;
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

use self::api::{Api, object_id};
use self::graphql::update_issue::{self, IssueUpdateInput};
use self::graphql::{
    Attach, Comments, CreateComment, CreateDocument, RewriteDocument, UpdateIssue, Viewer, attach, comments,
    create_comment, create_document, rewrite_document, viewer,
};
use self::keys::Keys;
use super::{Tracker, TrackerCapabilities, text};
use crate::http::{self, Secret, all_pages, timestamp};
use crate::{ProviderError, Result};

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
    pub const CAPABILITIES: TrackerCapabilities = TrackerCapabilities::ALL;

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
        // Urgent first and no priority last, and then by key.
        issues.sort_by_cached_key(|issue| (u8::from(issue.priority).wrapping_sub(1), issue.key.clone()));
        Ok(issues)
    }

    async fn create_issue(&self, id: &OperationId, issue: &NewIssue) -> Result<IssueKey> {
        self.file(id, issue).await
    }

    async fn move_issue(&self, key: &IssueKey, wanted: IssueState) -> Result<()> {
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

    async fn add_blocker(&self, id: &OperationId, key: &IssueKey, blocker: &IssueKey) -> Result<()> {
        self.block(id, &self.with_key(key).await?.id, std::slice::from_ref(blocker)).await
    }

    async fn assign_to_me(&self, key: &IssueKey) -> Result<()> {
        let issue = self.with_key(key).await?;
        if issue.assignee.is_some_and(|assignee| assignee.is_me) {
            return Ok(());
        }
        let me = self.api.read::<Viewer>(viewer::Variables).await?.viewer;
        let input = IssueUpdateInput { assignee_id: Some(me.id), state_id: None };
        self.api.write::<UpdateIssue>(update_issue::Variables { id: issue.id, input }).await
    }

    async fn link(&self, key: &IssueKey, url: &str, title: &str) -> Result<()> {
        let issue = self.with_key(key).await?.id;
        self.api.write::<Attach>(attach::Variables { issue, url: url.into(), title: title.into() }).await
    }

    async fn comments(&self, key: &IssueKey) -> Result<Vec<Comment>> {
        let issue = self.with_key(key).await?.id;
        let ask = |after| self.api.read::<Comments>(comments::Variables { issue: issue.clone(), after });
        let mut all = Vec::new();
        for node in all_pages!(LINEAR, |after| ask(after).await?.issue.comments).concat() {
            let author = (node.user.map(|user| user.name))
                .or(node.external_user.map(|user| user.name))
                .or(node.bot_actor.and_then(|bot| bot.name));
            let at = timestamp(LINEAR, &node.created_at)?;
            all.push(Comment::builder().maybe_author(author).body(node.body).at(at).build());
        }
        all.sort_by_key(|comment| comment.at);
        Ok(all)
    }

    async fn comment(&self, operation: &OperationId, key: &IssueKey, body: &str) -> Result<()> {
        let body = text::filled("A comment", body)?.into();
        let (id, issue) = (object_id(operation, "comment"), self.with_key(key).await?.id);
        self.api.write::<CreateComment>(create_comment::Variables { id, issue, body }).await
    }

    async fn projects(&self) -> Result<Vec<Project>> {
        let mut all = Vec::from_iter(self.fetch_projects().await?.into_iter().map(projects::project));
        all.sort_by_cached_key(|project| text::folded(&project.name));
        Ok(all)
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
        let project = self.find_project(project.as_str()).await?.id;
        Ok(self.fetch_documents(&project).await?.into_iter().map(|(_, document)| document).collect())
    }

    async fn save_document(&self, project: &ProjectId, title: &str, content: &str) -> Result<()> {
        let title = text::filled("A document's title", title)?.trim();
        let content = text::bounded("A document", content)?.to_owned();
        let project = self.find_project(project.as_str()).await?.id;
        let mut documents = self.fetch_documents(&project).await?.into_iter();
        match documents.find(|(_, document)| text::folded(&document.title) == text::folded(title)) {
            Some((_, document)) if document.content == content => Ok(()),
            // Linear would report success, and keep the old text.
            Some(_) if content.trim().is_empty() => Err(ProviderError::Refused(format!(
                "Linear's API cannot empty the document {title:?}. Clear it or delete it in Linear."
            ))),
            Some((id, _)) => {
                self.api.write::<RewriteDocument>(rewrite_document::Variables { id, content }).await
            }
            None => {
                let variables = create_document::Variables { project, title: title.into(), content };
                self.api.write::<CreateDocument>(variables).await
            }
        }
    }
}
