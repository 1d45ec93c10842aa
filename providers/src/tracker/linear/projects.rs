//! Projects, with their milestones and status reports.

use coli_protocol::{Document, Milestone, OperationId, Project, ProjectHealth, ProjectId, ProjectUpdate};

use super::api::object_id;
use super::graphql::projects::{IDComparator, ProjectFilter, ProjectsProjectsNodes as Node};
use super::graphql::{
    CreateMilestone, CreateProject, DateMilestone, Documents, PostUpdate, Projects, UndateMilestone, Updates,
    create_milestone, create_project, date_milestone, documents, post_update, projects, undate_milestone,
    updates,
};
use super::{LINEAR, LinearTracker};
use crate::http::{Pages, all_pages, timestamp};
use crate::tracker::{refusals, text};
use crate::{ProviderError, Result, http};

/// Linear's `description` is one short line. The whole text is the project's `content`.
const MAX_SUMMARY: usize = 255;

/// Each operation has its own copy of the enum.
macro_rules! health {
    ($operation:ident, $value:expr) => {
        match $value {
            $operation::ProjectUpdateHealthType::onTrack => Some(ProjectHealth::OnTrack),
            $operation::ProjectUpdateHealthType::atRisk => Some(ProjectHealth::AtRisk),
            $operation::ProjectUpdateHealthType::offTrack => Some(ProjectHealth::OffTrack),
            $operation::ProjectUpdateHealthType::Other(_) => None,
        }
    };
}

impl LinearTracker {
    pub(super) async fn fetch_projects(&self) -> Result<Vec<Node>> {
        let mut all = Vec::new();
        let ask = |after| self.api.read::<Projects>(projects::Variables { after, ..<_>::default() });
        for node in all_pages!(LINEAR, |after| ask(after).await?.projects).concat() {
            all.extend(self.with_all_milestones(node).await?);
        }
        Ok(all)
    }

    /// Gives `None` if the project is deleted on the way.
    async fn with_all_milestones(&self, mut node: Node) -> Result<Option<Node>> {
        let (mut pages, first) = (Pages::new(LINEAR), &mut node.project_milestones.page_info);
        pages.turn(first.has_next_page, first.end_cursor.take())?;
        while pages.more() {
            let filter = Some(ProjectFilter { id: Some(IDComparator { eq: Some(node.id.clone()) }) });
            let variables = projects::Variables { filter, after: None, milestones_after: pages.after() };
            let rest = self.api.read::<Projects>(variables).await?.projects.nodes.pop();
            let Some(page) = rest.map(|rest| rest.project_milestones) else { return Ok(None) };
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            node.project_milestones.nodes.extend(page.nodes);
        }
        node.project_milestones.nodes.sort_by(|a, b| a.sort_order.total_cmp(&b.sort_order));
        Ok(Some(node))
    }

    /// The project with this id or this name.
    pub(super) async fn find_project(&self, id_or_name: &str) -> Result<Node> {
        let wanted = text::folded(id_or_name);
        let is_it = |node: &Node| node.id == wanted || text::folded(&node.name) == wanted;
        let (found, others): (Vec<Node>, Vec<Node>) =
            self.fetch_projects().await?.into_iter().partition(is_it);
        match <[Node; 1]>::try_from(found) {
            Ok([only]) => Ok(only),
            Err(none) if none.is_empty() => {
                Err(refusals::no_project(id_or_name, others.iter().map(|node| &node.name)))
            }
            Err(several) => Err(ProviderError::Refused(format!(
                "Several projects are called {id_or_name:?}. Use one of their ids: {}.",
                several.iter().map(|node| &*node.id).collect::<Vec<_>>().join(", ")
            ))),
        }
    }

    pub(super) async fn add_project(
        &self,
        operation: &OperationId,
        name: &str,
        text: &str,
    ) -> Result<Project> {
        let name = text::filled("A project's name", name)?.trim();
        let content = text::bounded("A project's description", text)?;
        let id = object_id(operation, "project");
        let mut all = self.fetch_projects().await?;
        if all.iter().all(|node| node.id != id) {
            if all.iter().any(|node| text::folded(&node.name) == text::folded(name)) {
                return Err(refusals::project_exists(name));
            }
            let first_line = content.trim().lines().next().unwrap_or_default();
            let variables = create_project::Variables {
                id: id.clone(),
                team: self.home_team(None).await?.id,
                name: name.into(),
                summary: http::cut_to(first_line, MAX_SUMMARY).into(),
                content: content.into(),
            };
            self.api.write::<CreateProject>(variables).await?;
            all = self.fetch_projects().await?;
        }
        let made = all.into_iter().find(|node| node.id == id);
        made.map(project).ok_or_else(|| http::failing(LINEAR, "does not show the new project yet"))
    }

    pub(super) async fn put_milestone(&self, project: &ProjectId, milestone: &Milestone) -> Result<()> {
        let name = text::filled("A milestone's name", &milestone.name)?.trim();
        let day = milestone.target_date.as_deref().map(text::day).transpose()?.map(String::from);
        let project = self.find_project(project.as_str()).await?;
        let mut milestones = project.project_milestones.nodes.into_iter();
        let existing = milestones.find(|it| text::folded(&it.name) == text::folded(name));
        match (existing.map(|it| it.id), day) {
            (Some(id), Some(day)) => {
                self.api.write::<DateMilestone>(date_milestone::Variables { id, day }).await
            }
            (Some(id), None) => self.api.write::<UndateMilestone>(undate_milestone::Variables { id }).await,
            (None, day) => {
                let variables = create_milestone::Variables { project: project.id, name: name.into(), day };
                self.api.write::<CreateMilestone>(variables).await
            }
        }
    }

    pub(super) async fn updates_of(&self, project: &ProjectId) -> Result<Vec<ProjectUpdate>> {
        let project = self.find_project(project.as_str()).await?.id;
        let ask = |after| self.api.read::<Updates>(updates::Variables { project: project.clone(), after });
        let mut all = Vec::new();
        for node in all_pages!(LINEAR, |after| ask(after).await?.project.project_updates).concat() {
            let (at, health) = (timestamp(LINEAR, &node.created_at)?, health!(updates, node.health));
            all.push(ProjectUpdate::builder().body(node.body).maybe_health(health).at(at).build());
        }
        all.sort_by_key(|update| update.at);
        Ok(all)
    }

    /// With their ids, oldest first.
    pub(super) async fn fetch_documents(&self, project: &str) -> Result<Vec<(String, Document)>> {
        let ask = |after| self.api.read::<Documents>(documents::Variables { project: project.into(), after });
        let mut all = Vec::new();
        for node in all_pages!(LINEAR, |after| ask(after).await?.project.documents).concat().into_iter().rev()
        {
            let document = Document::builder()
                .title(node.title)
                .content(node.content.unwrap_or_default())
                .updated_at(timestamp(LINEAR, &node.updated_at)?);
            all.push((node.id, document.build()));
        }
        Ok(all)
    }

    pub(super) async fn report(
        &self,
        operation: &OperationId,
        project: &ProjectId,
        body: &str,
        health: Option<ProjectHealth>,
    ) -> Result<()> {
        use post_update::ProjectUpdateHealthType as Sent;
        let body = text::filled("A project update", body)?.into();
        let project = self.find_project(project.as_str()).await?;
        // Linear takes a report with no health as "on track", and sets the project's to that.
        let health = match health.or(project.health.and_then(|health| health!(projects, health))) {
            Some(ProjectHealth::OnTrack) => Some(Sent::onTrack),
            Some(ProjectHealth::AtRisk) => Some(Sent::atRisk),
            Some(ProjectHealth::OffTrack) => Some(Sent::offTrack),
            _ => None,
        };
        let id = object_id(operation, "project update");
        self.api.write::<PostUpdate>(post_update::Variables { id, project: project.id, body, health }).await
    }
}

pub(super) fn project(node: Node) -> Project {
    let milestones = node.project_milestones.nodes.into_iter();
    let milestones =
        milestones.map(|it| Milestone::builder().name(it.name).maybe_target_date(it.target_date));
    Project::builder()
        .id(ProjectId::new(node.id))
        .name(node.name)
        .description(node.content.filter(|content| !content.is_empty()).unwrap_or(node.description))
        .milestones(milestones.map(|milestone| milestone.build()).collect())
        .status(node.status.name)
        .maybe_health(node.health.and_then(|health| health!(projects, health)))
        .url(node.url)
        .build()
}
