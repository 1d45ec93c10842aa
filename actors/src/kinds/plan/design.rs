//! The tracker's copy of a project's design: reading it, publishing to it, and noticing that it has moved.

use coli_protocol::{OperationId, Plan, Project};
use coli_providers::{ProviderError, Result};
use serde_json::json;

use super::effects::audited;
use super::graph::{folded, validate};
use super::{Progress, Record};
use crate::entity::load;
use crate::support::digest::Digest;
use crate::world::World;
use crate::world::mail::plan::{Design, News};

const DOCUMENT: &str = "Design";

impl Design {
    /// The project's document of that name, or else its description.
    pub async fn of(project: Project, world: &World) -> Result<Self> {
        let mut documents = world.tracker.documents(&project.id).await?.into_iter();
        let document = documents.find(|document| folded(&document.title) == folded(DOCUMENT));
        Ok(Self {
            text: document.as_ref().map_or(&project.description, |it| &it.content).trim().to_owned(),
            project,
        })
    }
}

/// A name alone does not make somebody's project, with its issues, the plan's.
pub(super) async fn require_free_name(Plan { id, title, .. }: &Plan, world: &World) -> Result<()> {
    if world.tracker.projects().await?.iter().all(|project| folded(&project.name) != folded(title)) {
        return Ok(());
    }
    Err(ProviderError::Refused(format!(
        "There is a project {title:?} already, so nothing was written. For a new one, change the draft's heading. \
         For that one, run `coli plan show {id} --draft | coli plan new --file - --project NAME`."
    )))
}

/// The plan's project. A new one is made, unless an earlier attempt has done that.
pub(super) async fn project_for(plan: &Plan, id: &OperationId, world: &World) -> Result<Project> {
    let is_it = |project: &Project| {
        plan.project
            .as_ref()
            .map_or_else(|| folded(&project.name) == folded(&plan.title), |id| *id == project.id)
    };
    match (world.tracker.projects().await?.into_iter().find(is_it), &plan.project) {
        (Some(project), _) => Ok(project),
        (None, Some(_)) => {
            Err(ProviderError::NotFound(format!("The tracker no longer shows the project {:?}.", plan.title)))
        }
        (None, None) => {
            let name = world.settings().secrets.redact(&plan.title);
            audited(
                "create_project",
                json!({"name": name}),
                plan,
                world,
                world.tracker.create_project(id, &name, ""),
            )
            .await
        }
    }
}

pub(super) async fn publish(
    Record { plan, notes }: &Record,
    id: &OperationId,
    world: &World,
) -> Result<Progress> {
    let design = Design::of(project_for(plan, id, world).await?, world).await?;
    let prose = world.settings().secrets.redact(&plan.prose());
    let project = &design.project;
    let text = &design.text;
    if Digest::of(text) != notes.base {
        // Before a crash, it may have been this very intent that moved it.
        return Ok(if *text == prose { Progress::Published(design) } else { Progress::Moved(design) });
    }
    let details = json!({"project": project.name, "revision": plan.revision});
    audited(
        "publish_design",
        details,
        plan,
        world,
        world.tracker.save_document(&project.id, DOCUMENT, &prose),
    )
    .await?;
    Design::of(design.project, world).await.map(Progress::Published)
}

pub async fn look_for_outside_edits(world: &World) -> Result<()> {
    let ids = world
        .registry
        .read(|view| {
            Vec::from_iter(view.state().plans().filter(|it| it.project.is_some()).map(|it| it.id.clone()))
        })
        .await?;
    let projects = if ids.is_empty() { Vec::new() } else { world.tracker.projects().await? };
    for id in ids {
        let Some(Record { plan, notes }) = load(world, &id).await? else { continue };
        let Some(project) = projects.iter().find(|it| Some(&it.id) == plan.project.as_ref()) else {
            continue;
        };
        if project.name != plan.title {
            world.inform(&id, News::Renamed(project.name.clone())).await?;
        }
        let Design { text, .. } = Design::of(project.clone(), world).await?;
        let is_known = plan
            .outside_edit
            .as_ref()
            .map_or_else(|| Digest::of(&text) == notes.base, |known| *known == text);
        if !is_known || notes.glimpsed.is_some() {
            world.inform(&id, News::Design { base: notes.base, text }).await?;
        }
    }
    Ok(())
}

/// Has each plan validated again whose repositories or models the settings no longer have, or have at last.
pub async fn reconsider(world: &World) -> Result<()> {
    for plan in world.registry.read(|view| Vec::from_iter(view.state().plans().cloned())).await? {
        let mut again = plan.clone();
        validate(&mut again, &world.settings(), &world.agents);
        if again != plan {
            world.inform(&plan.id, News::SettingsChanged).await?;
        }
    }
    Ok(())
}
