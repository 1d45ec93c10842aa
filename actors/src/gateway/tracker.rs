//! Commands on issues and projects.

use coli_protocol::{Error, IssueFilter, IssueKey, IssueState, NewIssue, OperationId, Outcome, Project};

use super::Gateway;
use crate::issues;
use crate::pollers::Source;
use crate::text::list;

impl Gateway {
    pub(super) async fn create_issue(&self, id: &OperationId, issue: &NewIssue) -> Result<Outcome, Error> {
        let key = self.world.tracker.create_issue(id, issue).await?;
        if issue.parent.is_some() {
            self.spread_news().await;
        }
        Ok(Outcome::Key { key })
    }

    pub(super) async fn list_issues(&self, mut filter: IssueFilter) -> Result<Outcome, Error> {
        let mut states = std::mem::take(&mut filter.states);
        states.extend(states.contains(&IssueState::Started).then_some(IssueState::InReview));
        filter.include_closed |= states.iter().any(|state| !state.is_open());
        let mut issues = self.world.tracker.list_issues(&filter).await?;
        issues.retain(|issue| states.is_empty() || states.contains(&issue.state));
        Ok(Outcome::Issues { issues })
    }

    pub(super) async fn close_issue(&self, key: &IssueKey, cancelled: bool) -> Result<(), Error> {
        self.move_issue(key, if cancelled { IssueState::Cancelled } else { IssueState::Completed }).await
    }

    pub(super) async fn reopen_issue(&self, key: &IssueKey) -> Result<(), Error> {
        if issues::require(&self.world, key).await?.state.is_open() {
            return Ok(());
        }
        self.move_issue(key, IssueState::Unstarted).await
    }

    async fn move_issue(&self, key: &IssueKey, state: IssueState) -> Result<(), Error> {
        let turn = self.world.issue_moves.lock().await;
        self.world.tracker.move_issue(key, state).await?;
        drop(turn);
        self.spread_news().await;
        Ok(())
    }

    /// Lets the tasks that a change concerns hear of it now. If that fails, the next poll tells them.
    async fn spread_news(&self) {
        if let Err(error) = Source::Tracker.refresh(&self.world).await {
            tracing::warn!(%error, "tasks have not heard of a change to an issue yet");
        }
    }

    pub(super) async fn get_issue(&self, key: &IssueKey) -> Result<Outcome, Error> {
        let issue = self.world.tracker.issues(std::slice::from_ref(key)).await?.pop();
        let issue = Box::new(issue.ok_or_else(|| issues::no_issue(key))?);
        Ok(Outcome::Issue { issue, comments: issues::comments(&self.world, key).await? })
    }

    pub(super) async fn get_project(&self, name: &str) -> Result<Outcome, Error> {
        let project = Box::new(self.project(name).await?);
        let documents = self.world.tracker.documents(&project.id).await?;
        Ok(Outcome::Project {
            updates: self.world.tracker.project_updates(&project.id).await?,
            documents,
            project,
        })
    }

    /// The project with this id, or this name in any letter case.
    pub(super) async fn project(&self, name: &str) -> Result<Project, Error> {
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
