//! The SQLite file behind the registry.

pub mod audit;
mod audit_log;
mod command_log;
mod loading;
mod messages;
#[cfg(test)]
mod releases;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use coli_protocol::{
    Activity, ActivityKind, ActivityPage, Change, Delta, IssueKey, LoggedActivity, Owner, SessionChange,
    SessionId, State, TaskChange, Timestamp, Version,
};
use coli_providers::Result;
use coli_providers::sqlite::Database;
use rusqlite::types::Type;
use rusqlite::{Connection, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::audit_log::NewEntry;
pub use self::command_log::{Begun, flush_before};
pub use self::loading::{Contents, NotesCheck};
use crate::records::{Entity, Revision};

/// Each entry takes the store from the format of its index to the next.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql"), include_str!("format_2.sql")];

/// Deltas kept for clients that are behind. Past this, a snapshot is the quicker way to catch up.
const TAIL: u64 = 10_000;
/// Old deltas go this many at a time, so that most commits delete nothing.
const PRUNE_EVERY: u64 = 1_000;

#[derive(Debug, Clone)]
pub struct Store(pub(crate) Database);

/// What one transaction writes.
#[derive(Debug, Default)]
pub struct Batch {
    pub version: Version,
    pub deltas: Vec<Delta>,
    pub rows: HashMap<Entity, Row>,
    /// Of the sessions that it changes.
    pub owners: HashMap<SessionId, Owner>,
}

/// An entity as the batch leaves it.
#[derive(Debug)]
pub struct Row {
    pub revision: Revision,
    /// Empty if the entity is gone.
    pub record: Vec<Change>,
    pub notes: Option<String>,
    pub busy: bool,
}

impl Store {
    pub async fn open(path: &Path) -> Result<Self> {
        Database::open(path, MIGRATIONS).await.map(Self)
    }

    pub async fn id(&self) -> Result<String> {
        self.0.call(|db| db.query_row("SELECT id FROM store", [], |row| row.get(0))).await
    }

    /// The state as last committed, whether or not an engine is running.
    pub async fn state(&self) -> Result<State> {
        Ok(self.load(|_, _| Ok(())).await?.snapshot.state)
    }

    pub(crate) async fn remember_repository(&self, path: &Path) -> Result<()> {
        self.0.execute("INSERT OR IGNORE INTO repositories VALUES (?)", [path.display().to_string()]).await
    }

    pub(crate) async fn remember_roots(&self, roots: impl IntoIterator<Item = &Path>) -> Result<()> {
        for root in Vec::from_iter(roots.into_iter().map(|root| root.display().to_string())) {
            self.0.execute("INSERT OR IGNORE INTO roots VALUES (?)", [root]).await?;
        }
        Ok(())
    }

    pub(crate) async fn follow_move(&self, from: &Path, to: &Path) -> Result<()> {
        let paths = [to, from].map(|path| path.to_string_lossy().into_owned());
        self.0.execute("UPDATE OR REPLACE repositories SET path = ? WHERE path = ?", paths).await
    }

    pub async fn repositories(&self) -> Result<Vec<PathBuf>> {
        self.0
            .rows("SELECT path FROM repositories", [], |row| row.get::<_, String>(0).map(PathBuf::from))
            .await
    }

    /// The directories on this machine in which worktrees were made.
    pub async fn roots(&self) -> Result<Vec<PathBuf>> {
        self.0.rows("SELECT path FROM roots", [], |row| row.get::<_, String>(0).map(PathBuf::from)).await
    }

    pub(crate) async fn notes(&self, entity: &Entity) -> Result<Option<String>> {
        let select = "SELECT notes FROM entities WHERE entity = ?";
        Ok(self.0.rows(select, [entity.to_string()], |row| row.get(0)).await?.pop().flatten())
    }

    /// The entities that need their actors.
    pub async fn busy(&self) -> Result<Vec<Entity>> {
        let keys = self.0.rows("SELECT entity FROM entities WHERE busy", [], |row| {
            Ok(Entity::keyed(&String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?)))
        });
        Ok(keys.await?.into_iter().flatten().collect())
    }

    /// Those of `keys` that have never had a task which was removed.
    pub async fn never_removed(&self, keys: Vec<IssueKey>) -> Result<Vec<IssueKey>> {
        self.0
            .call(|db| {
                let mut select = db.prepare_cached("SELECT 1 FROM removed_tasks WHERE task = ?")?;
                let kept = keys.into_iter().map(|key| Ok((!select.exists([key.as_str()])?).then_some(key)));
                kept.filter_map(rusqlite::Result::transpose).collect()
            })
            .await
    }

    /// Writes the whole batch in one transaction, and hands it back once that is on disk.
    pub(crate) async fn write(&self, mut batch: Batch) -> Result<Batch> {
        self.0
            .write(move |db| {
                write_deltas(db, &batch.deltas)?;
                write_rows(db, &mut batch)?;
                write_log(db, &batch)?;
                Ok(batch)
            })
            .await
    }

    /// The deltas after `since` up to `latest`, or `None` if the store does not have them all.
    pub(crate) async fn tail(&self, since: Version, latest: Version) -> Result<Option<Vec<Delta>>> {
        let Some(wanted) = latest.0.checked_sub(since.0).filter(|wanted| *wanted <= TAIL) else {
            return Ok(None);
        };
        self.0
            .call(move |db| {
                let deltas = db
                    .prepare_cached("SELECT version, change FROM deltas WHERE version > ? ORDER BY version")?
                    .query_map([since.0], |row| Ok(Delta::new(Version(row.get(0)?), json(row, 1)?)))?
                    .collect::<rusqlite::Result<Vec<_>>>()
                    .inspect_err(|error| tracing::error!(%error, "a snapshot takes the place of the deltas"));
                Ok(deltas.ok().filter(|deltas| deltas.len() as u64 == wanted))
            })
            .await
    }

    pub async fn activity(&self, task: &IssueKey, after: Version, limit: u32) -> Result<ActivityPage> {
        let after = i64::try_from(after.0).unwrap_or(i64::MAX);
        let select =
            "SELECT version, line FROM activity WHERE task = ? AND version > ? ORDER BY version LIMIT ?";
        let line = |row: &rusqlite::Row<'_>| {
            let line = json(row, 1).unwrap_or_else(|_| {
                Activity::new(Timestamp::default(), ActivityKind::Warning, "[This line cannot be read.]")
            });
            Ok(LoggedActivity::new(Version(row.get(0)?), line))
        };
        let mut lines = self.0.rows(select, (task.to_string(), after, limit + 1), line).await?;
        let more = lines.len() > limit as usize;
        lines.truncate(limit as usize);
        Ok(ActivityPage::builder().activity(lines).more(more).build())
    }
}

fn write_deltas(db: &Connection, deltas: &[Delta]) -> rusqlite::Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO deltas VALUES (?, ?)")?;
    for Delta { version, change, .. } in deltas {
        insert.execute(params![version.0, to_json(change)?])?;
        if version.0.is_multiple_of(PRUNE_EVERY) {
            db.execute("DELETE FROM deltas WHERE version <= ?", [version.0.saturating_sub(TAIL)])?;
        }
    }
    Ok(())
}

fn write_rows(db: &Connection, batch: &mut Batch) -> rusqlite::Result<()> {
    let mut save = db.prepare_cached(
        "INSERT INTO entities VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT DO UPDATE SET revision = ?2, busy = ?3, record = ?4, notes = ?5",
    )?;
    for (entity, row) in &mut batch.rows {
        if let Some(Change::Task { change: TaskChange::Created { task }, .. }) = row.record.first_mut() {
            // These have a table of their own.
            task.messages.clear();
        }
        if row.record.is_empty() {
            db.execute("DELETE FROM entities WHERE entity = ?", [entity.to_string()])?;
        } else {
            save.execute(params![
                entity.to_string(),
                row.revision.0,
                row.busy,
                to_json(&row.record)?,
                row.notes
            ])?;
        }
    }
    Ok(())
}

/// A task's messages and its log have rows of their own. The log holds its sessions' lines too.
fn write_log(db: &Connection, batch: &Batch) -> rusqlite::Result<()> {
    let mut append = db.prepare_cached("INSERT INTO activity VALUES (?, ?, ?)")?;
    for Delta { version, change, .. } in &batch.deltas {
        match change {
            Change::Task { key, change: TaskChange::Activity(line) } => {
                append.execute(params![version.0, key.as_str(), to_json(line)?])?
            }
            Change::Session { key, change: SessionChange::Activity(line) } => {
                let Some(task) = batch.owners.get(key).and_then(Owner::task) else { continue };
                append.execute(params![version.0, task.as_str(), to_json(line)?])?
            }
            Change::Task { key, change: TaskChange::Message { message } } => {
                messages::save(db, key, message)?
            }
            Change::Task { key, change: TaskChange::Removed } => {
                db.execute("DELETE FROM messages WHERE task = ?", [key.as_str()])?;
                db.execute("INSERT OR IGNORE INTO removed_tasks VALUES (?)", [key.as_str()])?;
                db.execute("DELETE FROM activity WHERE task = ?", [key.as_str()])?
            }
            _ => continue,
        };
    }
    Ok(())
}

pub(crate) fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))
}

/// A column of JSON. SQL's NULL reads as JSON's.
pub(crate) fn json<T: DeserializeOwned>(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<T> {
    let text = row.get_ref(column)?.as_str_or_null().map_err(|cause| unreadable(column, cause))?;
    serde_json::from_str(text.unwrap_or("null")).map_err(|cause| unreadable(column, cause))
}

fn unreadable(column: usize, cause: impl std::error::Error + Send + Sync + 'static) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Text, Box::new(cause))
}
