//! Projects, with their milestones and documents.

use coli_protocol::{Document, Milestone, OperationId, Project, ProjectId, Timestamp};
use rusqlite::{Connection, OptionalExtension, Row};

use super::{refusals, text, updates};
use crate::sqlite::Abort;

/// The id of the project with this id or, failing that, this name.
pub(super) fn find(db: &Connection, id_or_name: &str) -> Result<String, Abort> {
    let select = "SELECT id FROM projects WHERE id = ?1 OR folded = ?1 ORDER BY id = ?1 DESC";
    if let Some(id) = db.query_row(select, [text::folded(id_or_name)], |row| row.get(0)).optional()? {
        return Ok(id);
    }
    Err(refusals::no_project(id_or_name, all(db)?.iter().map(|project| &project.name)).into())
}

pub(super) fn find_milestone(db: &Connection, project: Option<&str>, name: &str) -> Result<i64, Abort> {
    let Some(project) = project else {
        return Err(refusals::milestone_without_project(name).into());
    };
    let select = "SELECT id FROM milestones WHERE project = ?1 AND folded = ?2";
    if let Some(id) = db.query_row(select, (project, text::folded(name)), |row| row.get(0)).optional()? {
        return Ok(id);
    }
    Err(refusals::no_milestone(name, milestones(db, project)?.iter().map(|it| &it.name)).into())
}

pub(super) fn all(db: &Connection) -> Result<Vec<Project>, Abort> {
    let mut select = db.prepare("SELECT * FROM projects ORDER BY folded")?;
    Ok(select.query_map([], |row| project(db, row))?.collect::<Result<_, _>>()?)
}

pub(super) fn create(
    db: &Connection,
    id: &OperationId,
    name: &str,
    description: &str,
) -> Result<Project, Abort> {
    let name = text::filled("A project's name", name)?.trim();
    db.execute(
        "INSERT INTO projects (operation, name, folded, description) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT DO NOTHING",
        (id.as_str(), name, text::folded(name), text::bounded("A project's description", description)?),
    )?;
    // Either this operation has made a project, now or before, or the name was taken.
    let made =
        db.query_row("SELECT * FROM projects WHERE operation = ?1", [id.as_str()], |row| project(db, row));
    made.optional()?.ok_or_else(|| refusals::project_exists(name).into())
}

fn project(db: &Connection, row: &Row) -> rusqlite::Result<Project> {
    let id: String = row.get("id")?;
    Ok(Project::builder()
        .milestones(milestones(db, &id)?)
        .maybe_health(updates::health(db, &id)?)
        .id(ProjectId::new(id))
        .name(row.get::<_, String>("name")?)
        .description(row.get::<_, String>("description")?)
        .build())
}

fn milestones(db: &Connection, project: &str) -> rusqlite::Result<Vec<Milestone>> {
    let milestone = |row: &Row| {
        let (name, target_date): (String, Option<String>) = row.try_into()?;
        Ok(Milestone::builder().name(name).maybe_target_date(target_date).build())
    };
    db.prepare_cached("SELECT name, target_date FROM milestones WHERE project = ?1 ORDER BY id")?
        .query_map([project], milestone)?
        .collect()
}

pub(super) fn save_milestone(
    db: &Connection,
    project: &ProjectId,
    milestone: &Milestone,
) -> Result<(), Abort> {
    let name = text::filled("A milestone's name", &milestone.name)?.trim();
    let target_date = milestone.target_date.as_deref().map(text::day).transpose()?;
    db.execute(
        "INSERT INTO milestones (project, name, folded, target_date) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT (project, folded) DO UPDATE SET target_date = ?4",
        (find(db, project.as_str())?, name, text::folded(name), target_date),
    )?;
    Ok(())
}

pub(super) fn documents(db: &Connection, project: &ProjectId) -> Result<Vec<Document>, Abort> {
    let document = |row: &Row| {
        let (title, content, updated_at): (String, String, u64) = row.try_into()?;
        Ok(Document::builder().title(title).content(content).updated_at(Timestamp(updated_at)).build())
    };
    let mut select =
        db.prepare("SELECT title, content, updated_at FROM documents WHERE project = ?1 ORDER BY id")?;
    Ok(select.query_map([find(db, project.as_str())?], document)?.collect::<Result<_, _>>()?)
}

pub(super) fn save_document(
    db: &Connection,
    project: &ProjectId,
    title: &str,
    content: &str,
) -> Result<(), Abort> {
    let title = text::filled("A document's title", title)?.trim();
    let content = text::bounded("A document", content)?;
    db.execute(
        "INSERT INTO documents (project, title, folded, content, updated_at) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (project, folded) DO UPDATE SET content = ?4, updated_at = ?5 WHERE content != ?4",
        (find(db, project.as_str())?, title, text::folded(title), content, Timestamp::now().0),
    )?;
    Ok(())
}
