//! Filing an issue, with everything that it refers to.

use coli_protocol::{IssueKey, IssueState, NewIssue, OperationId};

use super::api::object_id;
use super::fetch::Node;
use super::graphql::create_issue::{self, IssueCreateInput};
use super::graphql::{Block, CreateIssue, block};
use super::workspace::Team;
use super::{LINEAR, LinearTracker, states};
use crate::tracker::deadlock::refuse_deadlock;
use crate::tracker::{refusals, text};
use crate::{Result, http};

impl LinearTracker {
    /// An issue and each of its relations are separate writes, so a repeat finishes what is left.
    pub(super) async fn file(&self, operation: &OperationId, issue: &NewIssue) -> Result<IssueKey> {
        let id = [object_id(operation, "issue")];
        let mut filed = self.with_ids(&id).await?;
        if filed.is_empty() {
            let input = IssueCreateInput { id: Some(id[0].clone()), ..self.input(issue).await? };
            self.api.write::<CreateIssue>(create_issue::Variables { input }).await?;
        }
        self.block(operation, &id[0], &issue.blocked_by).await?;
        if filed.is_empty() {
            filed = self.with_ids(&id).await?;
        }
        let issue = self.pinned(filed).await?.pop();
        issue.map(|issue| issue.key).ok_or_else(|| http::failing(LINEAR, "does not show the new issue yet"))
    }

    pub(super) async fn block(
        &self,
        operation: &OperationId,
        issue_id: &str,
        blockers: &[IssueKey],
    ) -> Result<()> {
        for blocker in self.with_keys(blockers).await? {
            let relation = object_id(operation, &format!("blocked by {}", blocker.id));
            let variables =
                block::Variables { id: relation, blocker: blocker.id, blocked: issue_id.to_owned() };
            self.api.write::<Block>(variables).await?;
        }
        Ok(())
    }

    /// Finds everything that the issue names, so that a mistake files nothing.
    async fn input(&self, issue: &NewIssue) -> Result<IssueCreateInput> {
        let title = text::filled("An issue's title", &issue.title)?.trim();
        let description = text::bounded("An issue's description", &issue.description)?;
        for blocker in &issue.blocked_by {
            self.with_key(blocker).await?;
        }
        let mut parent = None;
        if let Some(key) = &issue.parent {
            parent = Some(self.with_key(key).await?);
            refuse_deadlock(self, key, &issue.blocked_by).await?;
        }
        let team = issue.team.as_deref().or(parent.as_ref().map(|parent| &*parent.team.key));
        let team = self.home_team(team).await?;
        let mut labels = Vec::new();
        for label in &issue.labels {
            let id = self.label_id(&team, text::filled("A label", label)?.trim()).await?;
            if !labels.contains(&id) {
                labels.push(id);
            }
        }
        let (project_id, project_milestone_id) = self.place(issue, &team, parent.as_ref()).await?;
        // The team's own default may be triage or the backlog, from which nothing is dispatched.
        let states = self.states_of(&team.key).await?;
        Ok(IssueCreateInput {
            id: None,
            team_id: team.id,
            title: Some(title.into()),
            description: Some(description.into()),
            priority: Some(u8::from(issue.priority).into()),
            state_id: states::first(&states, IssueState::Unstarted).map(|state| state.id.clone()),
            parent_id: parent.map(|parent| parent.id),
            label_ids: Some(labels),
            project_id,
            project_milestone_id,
        })
    }

    /// The ids of its project and its milestone.
    async fn place(
        &self,
        issue: &NewIssue,
        team: &Team,
        parent: Option<&Node>,
    ) -> Result<(Option<String>, Option<String>)> {
        // A project takes issues only from its own teams, which another team need not be among.
        let inherited = parent.filter(|it| it.team.key == team.key).and_then(|it| it.project.as_ref());
        let project = match (&issue.project, inherited, &issue.milestone) {
            (Some(name), _, _) => self.find_project(name).await?,
            (None, Some(project), Some(_)) => self.find_project(&project.id).await?,
            (None, inherited, None) => return Ok((inherited.map(|project| project.id.clone()), None)),
            (None, None, Some(name)) => return Err(refusals::milestone_without_project(name)),
        };
        let Some(name) = &issue.milestone else { return Ok((Some(project.id), None)) };
        let milestones = project.project_milestones.nodes;
        match milestones.iter().find(|milestone| text::folded(&milestone.name) == text::folded(name)) {
            Some(milestone) => Ok((Some(project.id), Some(milestone.id.clone()))),
            None => Err(refusals::no_milestone(name, milestones.iter().map(|milestone| &milestone.name))),
        }
    }
}
