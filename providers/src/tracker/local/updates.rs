//! Status reports on projects.

use coli_protocol::{OperationId, ProjectHealth, ProjectId, ProjectUpdate, Timestamp};
use rusqlite::{Connection, OptionalExtension, Row};

use super::issues::parsed;
use super::{projects, text};
use crate::sqlite::Abort;

pub(super) fn of(db: &Connection, project: &ProjectId) -> Result<Vec<ProjectUpdate>, Abort> {
    let update = |row: &Row| {
        let (body, at): (String, u64) = (row.get("body")?, row.get("at")?);
        Ok(ProjectUpdate::builder().body(body).maybe_health(health_in(row)?).at(Timestamp(at)).build())
    };
    let mut select = db.prepare("SELECT * FROM updates WHERE project = ?1 ORDER BY id")?;
    Ok(select.query_map([projects::find(db, project.as_str())?], update)?.collect::<Result<_, _>>()?)
}

/// A project's health is that of its latest report.
pub(super) fn health(db: &Connection, project: &str) -> rusqlite::Result<Option<ProjectHealth>> {
    let mut select = db.prepare_cached("SELECT health FROM updates WHERE project = ?1 ORDER BY id DESC")?;
    Ok(select.query_row([project], health_in).optional()?.flatten())
}

fn health_in(row: &Row) -> rusqlite::Result<Option<ProjectHealth>> {
    row.get::<_, Option<String>>("health")?.map(|_| parsed(row, "health")).transpose()
}

pub(super) fn post(
    db: &Connection,
    id: &OperationId,
    project: &ProjectId,
    body: &str,
    new_health: Option<ProjectHealth>,
) -> Result<(), Abort> {
    let body = text::filled("A project update", body)?;
    let project = projects::find(db, project.as_str())?;
    let health = new_health.or(health(db, &project)?).map(|health| health.to_string());
    db.execute(
        "INSERT INTO updates (project, operation, body, health, at) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (operation) DO NOTHING",
        (project, id.as_str(), body, health, Timestamp::now().0),
    )?;
    Ok(())
}
