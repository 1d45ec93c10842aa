//! Commands on issues and projects.

use async_trait::async_trait;
use coli_protocol::command::handler::TrackerHandler;
use coli_protocol::command::{
    AddMilestone, CloseIssue, CommentIssue, CreateIssue, CreateProject, GetIssue, GetProject, ListIssues,
    ListProjects, ListTeams, PostProjectUpdate, ReopenIssue, SaveDocument,
};
use coli_protocol::reply::{self, Done};
use coli_protocol::{Error, IssueKey, IssueState, OperationId, Project};

use super::{Gateway, Result};
use crate::support::text::list;
use crate::world::issues;
use crate::world::mail::pollers::Source;

#[async_trait]
impl TrackerHandler for Gateway {
    async fn create_issue(&self, id: &OperationId, command: CreateIssue) -> Result<reply::Key> {
        let key = self.world.tracker.create_issue(id, &command.issue).await?;
        if command.issue.parent.is_some() {
            self.spread_news().await;
        }
        Ok(reply::Key::new(key))
    }

    async fn close_issue(&self, _: &OperationId, command: CloseIssue) -> Result<Done> {
        let state = if command.cancelled { IssueState::Cancelled } else { IssueState::Completed };
        self.move_issue(&command.key, state).await
    }

    async fn reopen_issue(&self, _: &OperationId, command: ReopenIssue) -> Result<Done> {
        if issues::require(&self.world, &command.key).await?.state.is_open() {
            return Ok(Done::default());
        }
        self.move_issue(&command.key, IssueState::Unstarted).await
    }

    async fn comment_issue(&self, id: &OperationId, command: CommentIssue) -> Result<Done> {
        self.world.tracker.comment(id, &command.key, &command.text).await?;
        Ok(Done::default())
    }

    async fn list_issues(&self, _: &OperationId, command: ListIssues) -> Result<reply::Issues> {
        let mut filter = command.filter;
        let mut states = std::mem::take(&mut filter.states);
        if states.contains(&IssueState::Started) {
            states.push(IssueState::InReview);
        }
        if states.iter().any(|state| !state.is_open()) {
            filter.include_closed = true;
        }
        let mut issues = self.world.tracker.list_issues(&filter).await?;
        issues.retain(|issue| states.is_empty() || states.contains(&issue.state));
        Ok(reply::Issues::new(issues))
    }

    async fn get_issue(&self, _: &OperationId, GetIssue { key, .. }: GetIssue) -> Result<reply::Issue> {
        let issue = self.world.tracker.issues(std::slice::from_ref(&key)).await?.pop();
        let issue = issue.ok_or_else(|| issues::no_issue(&key))?;
        Ok(reply::Issue::new(issue, issues::comments(&self.world, &key).await?))
    }

    async fn list_teams(&self, _: &OperationId, _: ListTeams) -> Result<reply::Teams> {
        Ok(reply::Teams::new(self.world.tracker.teams().await?))
    }

    async fn create_project(&self, id: &OperationId, command: CreateProject) -> Result<reply::Project> {
        let project = self.world.tracker.create_project(id, &command.name, &command.description).await?;
        Ok(reply::Project::new(project, Vec::new(), Vec::new()))
    }

    async fn add_milestone(&self, _: &OperationId, command: AddMilestone) -> Result<Done> {
        let project = self.project(&command.project).await?;
        self.world.tracker.save_milestone(&project.id, &command.milestone).await?;
        Ok(Done::default())
    }

    async fn save_document(&self, _: &OperationId, command: SaveDocument) -> Result<Done> {
        let project = self.project(&command.project).await?;
        self.world.tracker.save_document(&project.id, &command.title, &command.content).await?;
        Ok(Done::default())
    }

    async fn post_project_update(&self, id: &OperationId, command: PostProjectUpdate) -> Result<Done> {
        let project = self.project(&command.project).await?;
        self.world.tracker.post_project_update(id, &project.id, &command.text, command.health).await?;
        Ok(Done::default())
    }

    async fn list_projects(&self, _: &OperationId, _: ListProjects) -> Result<reply::Projects> {
        Ok(reply::Projects::new(self.world.tracker.projects().await?))
    }

    async fn get_project(&self, _: &OperationId, command: GetProject) -> Result<reply::Project> {
        let project = self.project(&command.project).await?;
        let documents = self.world.tracker.documents(&project.id).await?;
        let updates = self.world.tracker.project_updates(&project.id).await?;
        Ok(reply::Project::new(project, documents, updates))
    }
}

impl Gateway {
    async fn move_issue(&self, key: &IssueKey, state: IssueState) -> Result<Done> {
        let turn = self.world.issue_moves.lock().await;
        self.world.tracker.move_issue(key, state).await?;
        drop(turn);
        self.spread_news().await;
        Ok(Done::default())
    }

    /// Lets the tasks that a change concerns hear of it now. If that fails, the next poll tells them.
    async fn spread_news(&self) {
        if let Err(error) = Source::Tracker.refresh(&self.world).await {
            tracing::warn!(%error, "tasks have not heard of a change to an issue yet");
        }
    }

    /// The project with this id, or this name in any letter case.
    pub(super) async fn project(&self, name: &str) -> Result<Project> {
        let projects = self.world.tracker.projects().await?;
        let wanted = name.trim().to_lowercase();
        let found = projects.iter().find(|project| project.id.as_str() == name);
        found
            .or_else(|| projects.iter().find(|project| project.name.to_lowercase() == wanted))
            .cloned()
            .ok_or_else(|| match list(projects.iter().map(|project| &project.name)).as_str() {
                "" => Error::not_found(format!("No project {name:?}. There are none yet.")),
                names => Error::not_found(format!("No project {name:?}. There are: {names}.")),
            })
    }
}
