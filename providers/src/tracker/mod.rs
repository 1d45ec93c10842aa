//! Where issues live.

mod deadlock;
mod github;
mod linear;
mod local;
mod refusals;
mod text;

use async_trait::async_trait;
use bon::Builder;
use coli_protocol::{
    Comment, Document, Issue, IssueFilter, IssueKey, IssueState, Milestone, NewIssue, OperationId, Project,
    ProjectHealth, ProjectId, ProjectUpdate, Team,
};

pub use self::github::GithubTracker;
pub use self::linear::{LinearSettings, LinearTracker};
pub use self::local::LocalTracker;
use crate::{ProviderError, Result};

/// What a tracker can do. A feature that needs a missing one is switched off.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Builder)]
#[builder(on(bool, default))]
#[non_exhaustive]
#[warn(missing_docs, reason = "the engine exports it")]
pub struct TrackerCapabilities {
    /// Its issues can be moved to started and to in review.
    pub workflow_states: bool,
    /// One issue can block another.
    pub blockers: bool,
    /// An issue can have a parent.
    pub sub_issues: bool,
    /// An issue's comments can be read and added to.
    pub comments: bool,
    /// It has projects, with their milestones, documents and status reports.
    pub projects: bool,
    /// Its issues have priorities.
    pub priorities: bool,
    /// An issue can be assigned to the account that coli uses.
    pub assignees: bool,
    /// It suggests a branch's name for each issue.
    pub branch_names: bool,
    /// It keeps a link to an issue's pull request.
    pub links: bool,
}

impl TrackerCapabilities {
    const ALL: Self = Self {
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
}

/// An issue tracker.
///
/// A write may be repeated after a crash. One that takes an [`OperationId`] must then find what
/// the first call made, and make nothing new.
#[async_trait]
#[warn(missing_docs, reason = "the engine exports it")]
pub trait Tracker: Send + Sync {
    /// What messages call it, such as `linear` or `sqlite`.
    fn name(&self) -> &str;

    /// What it can do. The engine switches off each feature that needs more.
    fn capabilities(&self) -> TrackerCapabilities;

    /// Uses the tracker's key, and says whose it is. One that needs none gives `None`.
    async fn whoami(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// What issues can be filed in. By default, there are none.
    async fn teams(&self) -> Result<Vec<Team>> {
        Ok(Vec::new())
    }

    /// The issues that exist among `keys`, in any order and in few requests. One that has moved keeps
    /// the key under which it was first asked for, here and in every link to it.
    async fn issues(&self, keys: &[IssueKey]) -> Result<Vec<Issue>>;

    /// The issues that match the filter.
    async fn list_issues(&self, filter: &IssueFilter) -> Result<Vec<Issue>>;

    /// Files an issue, with its parent and its blockers.
    async fn create_issue(&self, id: &OperationId, issue: &NewIssue) -> Result<IssueKey>;

    /// Puts the issue in this state, which may close or reopen it.
    async fn move_issue(&self, key: &IssueKey, state: IssueState) -> Result<()>;

    /// Has an issue that exists wait for `blocker`.
    async fn add_blocker(&self, _id: &OperationId, _key: &IssueKey, _blocker: &IssueKey) -> Result<()> {
        Err(lacks(self.name(), "way to add a blocker to an issue"))
    }

    /// Assigns the issue to the account that coli uses.
    async fn assign_to_me(&self, _key: &IssueKey) -> Result<()> {
        Err(lacks(self.name(), "assignees"))
    }

    /// Adds a link to the issue, or updates the one with this address.
    async fn link(&self, _key: &IssueKey, _url: &str, _title: &str) -> Result<()> {
        Err(lacks(self.name(), "links"))
    }

    /// An issue's comments, oldest first.
    async fn comments(&self, _key: &IssueKey) -> Result<Vec<Comment>> {
        Err(lacks(self.name(), "comments"))
    }

    /// Posts a comment on the issue.
    async fn comment(&self, _id: &OperationId, _key: &IssueKey, _body: &str) -> Result<()> {
        Err(lacks(self.name(), "comments"))
    }

    /// Every project, with its milestones.
    async fn projects(&self) -> Result<Vec<Project>> {
        Err(lacks(self.name(), "projects"))
    }

    /// Makes a project, and gives it as the tracker now has it.
    async fn create_project(&self, _id: &OperationId, _name: &str, _description: &str) -> Result<Project> {
        Err(lacks(self.name(), "projects"))
    }

    /// Adds the milestone, or updates the project's milestone of that name.
    async fn save_milestone(&self, _project: &ProjectId, _milestone: &Milestone) -> Result<()> {
        Err(lacks(self.name(), "projects"))
    }

    /// A project's status reports, oldest first.
    async fn project_updates(&self, _project: &ProjectId) -> Result<Vec<ProjectUpdate>> {
        Err(lacks(self.name(), "projects"))
    }

    /// Without `health`, the project keeps the one that it has.
    async fn post_project_update(
        &self,
        _id: &OperationId,
        _project: &ProjectId,
        _body: &str,
        _health: Option<ProjectHealth>,
    ) -> Result<()> {
        Err(lacks(self.name(), "projects"))
    }

    /// A project's documents, with their content.
    async fn documents(&self, _project: &ProjectId) -> Result<Vec<Document>> {
        Err(lacks(self.name(), "projects"))
    }

    /// Adds the document, or replaces the content of the project's document of that title.
    async fn save_document(&self, _project: &ProjectId, _title: &str, _content: &str) -> Result<()> {
        Err(lacks(self.name(), "projects"))
    }
}

fn lacks(tracker: &str, feature: &str) -> ProviderError {
    ProviderError::Unsupported(format!("The {tracker} tracker has no {feature}."))
}
