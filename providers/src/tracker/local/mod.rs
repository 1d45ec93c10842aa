//! The tracker that needs no account: issues in a SQLite file.

mod comments;
mod filing;
mod issues;
mod projects;
mod updates;

use std::path::Path;

use async_trait::async_trait;
use coli_protocol::{
    Comment, Document, Issue, IssueFilter, IssueKey, IssueState, Milestone, NewIssue, OperationId, Project,
    ProjectHealth, ProjectId, ProjectUpdate, Team,
};

use super::{Tracker, TrackerCapabilities, refusals, text};
use crate::sqlite::Database;
use crate::{ProviderError, Result};

const MIGRATIONS: &[&str] = &[include_str!("001_schema.sql")];

/// Issues in a SQLite file. Names of projects, milestones, documents and labels match in any case.
#[derive(Debug, Clone)]
pub struct LocalTracker {
    database: Database,
    prefix: String,
}

impl LocalTracker {
    pub const CAPABILITIES: TrackerCapabilities = TrackerCapabilities {
        assignees: false,
        branch_names: false,
        links: false,
        ..TrackerCapabilities::ALL
    };

    /// Opens the file, or creates it. New issues are `prefix-N`; older ones keep their keys.
    pub async fn open(path: &Path, prefix: &str) -> Result<Self> {
        let prefix = prefix.trim();
        if format!("{prefix}-{}", u32::MAX).parse::<IssueKey>().is_err() {
            return Err(ProviderError::Refused(format!(
                "An issue key cannot start with {prefix:?}. Use a few ASCII letters or digits, such as LOC."
            )));
        }
        Ok(Self { database: Database::open(path, MIGRATIONS).await?, prefix: prefix.to_owned() })
    }

    /// No issue that is filed from now on gets the number of one of these.
    pub async fn reserve(&self, keys: &[IssueKey]) -> Result<()> {
        let numbers = keys.iter().filter_map(|key| key.number().parse::<u32>().ok());
        let Some(highest) = numbers.max() else { return Ok(()) };
        self.database.write(move |db| issues::reserve_up_to(db, highest)).await
    }
}

#[async_trait]
impl Tracker for LocalTracker {
    fn name(&self) -> &str {
        "sqlite"
    }

    fn capabilities(&self) -> TrackerCapabilities {
        Self::CAPABILITIES
    }

    /// A team is a prefix: the configured one, or one that an issue was filed under.
    async fn teams(&self) -> Result<Vec<Team>> {
        let prefix = self.prefix.clone();
        let prefixes = self.database.read(move |db| issues::prefixes(db, &prefix)).await?;
        Ok(prefixes.into_iter().map(|prefix| Team::new(&prefix, &prefix)).collect())
    }

    async fn issues(&self, keys: &[IssueKey]) -> Result<Vec<Issue>> {
        let keys = keys.to_vec();
        self.database.read(move |db| issues::with_keys(db, &keys)).await
    }

    async fn list_issues(&self, filter: &IssueFilter) -> Result<Vec<Issue>> {
        let (filter, prefix) = (filter.clone(), self.prefix.clone());
        self.database.read(move |db| issues::matching(db, &prefix, &filter)).await
    }

    async fn create_issue(&self, id: &OperationId, issue: &NewIssue) -> Result<IssueKey> {
        let (id, issue, prefix) = (id.clone(), issue.clone(), self.prefix.clone());
        self.database.write(move |db| filing::file(db, &id, &prefix, &issue)).await
    }

    async fn move_issue(&self, key: &IssueKey, state: IssueState) -> Result<()> {
        let key = key.clone();
        self.database.write(move |db| issues::set_state(db, &key, state)).await
    }

    async fn add_blocker(&self, _: &OperationId, key: &IssueKey, blocker: &IssueKey) -> Result<()> {
        let (key, blocker) = (key.clone(), blocker.clone());
        self.database.write(move |db| filing::block(db, &key, &blocker)).await
    }

    async fn comments(&self, key: &IssueKey) -> Result<Vec<Comment>> {
        let key = key.clone();
        self.database.read(move |db| comments::on(db, &key)).await
    }

    async fn comment(&self, id: &OperationId, key: &IssueKey, body: &str) -> Result<()> {
        let (id, key, body) = (id.clone(), key.clone(), body.to_owned());
        self.database.write(move |db| comments::add(db, &id, &key, &body)).await
    }

    async fn projects(&self) -> Result<Vec<Project>> {
        self.database.read(|db| projects::all(db)).await
    }

    async fn create_project(&self, id: &OperationId, name: &str, description: &str) -> Result<Project> {
        let (id, name, description) = (id.clone(), name.to_owned(), description.to_owned());
        self.database.write(move |db| projects::create(db, &id, &name, &description)).await
    }

    async fn save_milestone(&self, project: &ProjectId, milestone: &Milestone) -> Result<()> {
        let (project, milestone) = (project.clone(), milestone.clone());
        self.database.write(move |db| projects::save_milestone(db, &project, &milestone)).await
    }

    async fn project_updates(&self, project: &ProjectId) -> Result<Vec<ProjectUpdate>> {
        let project = project.clone();
        self.database.read(move |db| updates::of(db, &project)).await
    }

    async fn post_project_update(
        &self,
        id: &OperationId,
        project: &ProjectId,
        body: &str,
        health: Option<ProjectHealth>,
    ) -> Result<()> {
        let (id, project, body) = (id.clone(), project.clone(), body.to_owned());
        self.database.write(move |db| updates::post(db, &id, &project, &body, health)).await
    }

    async fn documents(&self, project: &ProjectId) -> Result<Vec<Document>> {
        let project = project.clone();
        self.database.read(move |db| projects::documents(db, &project)).await
    }

    async fn save_document(&self, project: &ProjectId, title: &str, content: &str) -> Result<()> {
        let (project, title, content) = (project.clone(), title.to_owned(), content.to_owned());
        self.database.write(move |db| projects::save_document(db, &project, &title, &content)).await
    }
}
