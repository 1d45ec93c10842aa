//! Requests whose outcome has one known shape.

use std::path::PathBuf;

use std::sync::Arc;

use coli_protocol::{
    ActivityPage, Attachment, AuditEntry, AuditVerdict, Backup, Channel, Checkpoint, Command, Comment,
    Document, EngineStatus, Integration, Issue, IssueFilter, IssueKey, Lease, NewIssue, Outcome, Plan,
    PlanId, Project, ProjectId, ProjectUpdate, Proposal, Review, ReviewKey, ReviewPreview, ReviewVerdict,
    Task, Team, Todo, Version, Wait,
};

use crate::{Client, ClientError};

macro_rules! ask {
    ($client:ident, $command:expr, $shape:pat => $value:expr) => {
        match $client.request($command).await? {
            $shape => Ok($value),
            _ => Err(ClientError::Unexpected),
        }
    };
}

impl Client {
    pub async fn create_issue(&mut self, issue: NewIssue) -> Result<IssueKey, ClientError> {
        self.key_from(Command::CreateIssue(issue)).await
    }

    /// Sends a command that gives `Key`.
    pub async fn key_from(&mut self, command: Command) -> Result<IssueKey, ClientError> {
        ask!(self, command, Outcome::Key { key } => key)
    }

    pub async fn issue(&mut self, key: &IssueKey) -> Result<(Issue, Vec<Comment>), ClientError> {
        let command = Command::GetIssue { key: key.clone() };
        ask!(self, command, Outcome::Issue { issue, comments } => (*issue, comments))
    }

    pub async fn issues(&mut self, filter: IssueFilter) -> Result<Vec<Issue>, ClientError> {
        ask!(self, Command::ListIssues(filter), Outcome::Issues { issues } => issues)
    }

    /// Sends a command that gives `Project`.
    pub async fn project_from(
        &mut self,
        command: Command,
    ) -> Result<(Project, Vec<Document>, Vec<ProjectUpdate>), ClientError> {
        ask!(self, command, Outcome::Project { project, documents, updates } => (*project, documents, updates))
    }

    pub async fn teams(&mut self) -> Result<Vec<Team>, ClientError> {
        ask!(self, Command::ListTeams, Outcome::Teams { teams } => teams)
    }

    /// Sends a command that gives `Proposal`.
    pub async fn proposal_from(&mut self, command: Command) -> Result<Proposal, ClientError> {
        ask!(self, command, Outcome::Proposal { proposal } => *proposal)
    }

    /// Sends a command that gives `Review`.
    pub async fn review_from(&mut self, command: Command) -> Result<Review, ClientError> {
        ask!(self, command, Outcome::Review { review } => *review)
    }

    pub async fn review(&mut self, key: &ReviewKey) -> Result<Review, ClientError> {
        self.review_from(Command::GetReview { key: key.clone() }).await
    }

    pub async fn reviews(&mut self) -> Result<Vec<Review>, ClientError> {
        ask!(self, Command::ListReviews, Outcome::Reviews { reviews } => reviews)
    }

    pub async fn review_diff(&mut self, key: &ReviewKey) -> Result<String, ClientError> {
        ask!(self, Command::ReviewDiff { key: key.clone() }, Outcome::Diff { diff } => diff)
    }

    pub async fn preview_review(
        &mut self,
        key: &ReviewKey,
        verdict: ReviewVerdict,
        note: Option<String>,
    ) -> Result<ReviewPreview, ClientError> {
        ask!(self, Command::PreviewReview { key: key.clone(), verdict, note }, Outcome::ReviewPreview { preview } => *preview)
    }

    /// Sends a command that gives `Plan`.
    pub async fn plan_from(&mut self, command: Command) -> Result<Plan, ClientError> {
        ask!(self, command, Outcome::Plan { plan } => *plan)
    }

    pub async fn plan(&mut self, plan: PlanId) -> Result<Plan, ClientError> {
        self.plan_from(Command::GetPlan { plan }).await
    }

    pub async fn plans(&mut self) -> Result<Vec<Plan>, ClientError> {
        ask!(self, Command::ListPlans, Outcome::Plans { plans } => plans)
    }

    pub async fn plan_update(&mut self, plan: PlanId) -> Result<(ProjectId, ProjectUpdate), ClientError> {
        ask!(self, Command::ComposePlanUpdate { plan }, Outcome::ProjectUpdate { project, update } => (project, update))
    }

    pub async fn preview_integration(&mut self, keys: Vec<IssueKey>) -> Result<Integration, ClientError> {
        ask!(self, Command::PreviewIntegration { keys }, Outcome::Integration { integration } => *integration)
    }

    pub async fn refresh_todo(&mut self, rank: bool) -> Result<Todo, ClientError> {
        ask!(self, Command::RefreshTodo { rank }, Outcome::Todo { todo } => *todo)
    }

    pub async fn projects(&mut self) -> Result<Vec<Project>, ClientError> {
        ask!(self, Command::ListProjects, Outcome::Projects { projects } => projects)
    }

    /// Sends a command that gives `Keys`.
    pub async fn keys_from(&mut self, command: Command) -> Result<Vec<IssueKey>, ClientError> {
        ask!(self, command, Outcome::Keys { keys } => keys)
    }

    pub async fn task(&mut self, key: &IssueKey) -> Result<Task, ClientError> {
        ask!(self, Command::GetTask { key: key.clone() }, Outcome::Task { task } => *task)
    }

    pub async fn tasks(&mut self) -> Result<Vec<Task>, ClientError> {
        ask!(self, Command::ListTasks, Outcome::Tasks { tasks } => tasks.into_iter().map(Arc::unwrap_or_clone).collect())
    }

    pub async fn logs(
        &mut self,
        key: &IssueKey,
        after: Option<Version>,
    ) -> Result<ActivityPage, ClientError> {
        ask!(self, Command::Logs { key: key.clone(), after, limit: None }, Outcome::Activity(page) => page)
    }

    pub async fn diff(&mut self, key: &IssueKey) -> Result<String, ClientError> {
        ask!(self, Command::Diff { key: key.clone() }, Outcome::Diff { diff } => diff)
    }

    pub async fn pane(&mut self, key: &IssueKey) -> Result<String, ClientError> {
        ask!(self, Command::Pane { key: key.clone() }, Outcome::Pane { pane } => pane)
    }

    pub async fn why(&mut self, key: &IssueKey) -> Result<Wait, ClientError> {
        ask!(self, Command::Why { key: key.clone() }, Outcome::Wait(wait) => wait)
    }

    /// Sends a command that gives `Attachment`.
    pub async fn attachment_from(&mut self, command: Command) -> Result<Attachment, ClientError> {
        ask!(self, command, Outcome::Attachment(attachment) => attachment)
    }

    pub async fn checkpoints(&mut self, key: &IssueKey) -> Result<Vec<Checkpoint>, ClientError> {
        ask!(self, Command::Checkpoints { key: key.clone() }, Outcome::Checkpoints { checkpoints } => checkpoints)
    }

    pub async fn backup(&mut self, file: PathBuf) -> Result<Backup, ClientError> {
        ask!(self, Command::Backup { file }, Outcome::Backup(backup) => backup)
    }

    pub async fn audit(&mut self, after: u64) -> Result<Vec<AuditEntry>, ClientError> {
        ask!(self, Command::Audit { after: Some(after) }, Outcome::Audit { audit } => audit)
    }

    pub async fn channels(&mut self) -> Result<Vec<Channel>, ClientError> {
        ask!(self, Command::ListChannels, Outcome::Channels { channels } => channels)
    }

    /// Sends a command that gives `Channel`.
    pub async fn channel_from(&mut self, command: Command) -> Result<Channel, ClientError> {
        ask!(self, command, Outcome::Channel { channel } => *channel)
    }

    pub async fn leases(&mut self) -> Result<Vec<Lease>, ClientError> {
        ask!(self, Command::ListLeases, Outcome::Leases { leases } => leases)
    }

    pub async fn verify_audit(&mut self) -> Result<AuditVerdict, ClientError> {
        ask!(self, Command::VerifyAudit, Outcome::AuditVerdict(verdict) => verdict)
    }

    pub async fn status(&mut self) -> Result<EngineStatus, ClientError> {
        ask!(self, Command::Status, Outcome::Status(status) => *status)
    }
}
