//! Reading every record back. One that cannot be read hides no others.

use std::collections::HashMap;

use coli_protocol::{Change, Pause, ScheduleChange, Snapshot, State, TaskChange, Version};
use coli_providers::Result;
use rusqlite::{Connection, Row};

use super::{Store, json, messages};
use crate::records::{Entity, Revision};

/// A schedule that cannot be read may have been paused, and no agent may start on a guess.
const PAUSED: Change = Change::Schedule { change: ScheduleChange::Pause { pause: Some(Pause::Requested) } };

/// Fails if an entity's notes, as JSON, are not what its actor can read.
pub type NotesCheck = fn(&Entity, &str) -> serde_json::Result<()>;

pub struct Contents {
    pub snapshot: Snapshot,
    pub revisions: Vec<(Entity, Revision)>,
    /// With the causes.
    pub unreadable: HashMap<Entity, String>,
}

impl Store {
    pub(crate) async fn load(&self, check_notes: NotesCheck) -> Result<Contents> {
        let read = self.0.call(move |db| {
            let version =
                db.query_row("SELECT coalesce(max(version), 0) FROM deltas", [], |row| row.get(0))?;
            let mut state = State::default();
            let mut revisions = Vec::new();
            let mut unreadable = HashMap::new();
            let mut select = db.prepare("SELECT entity, revision, record, notes FROM entities")?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                let key = String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?);
                let Some(entity) = Entity::keyed(&key) else {
                    tracing::error!(%key, "a record of no known kind is passed over");
                    continue;
                };
                match take(db, row, &entity, check_notes, &mut state) {
                    Ok(revision) => revisions.push((entity, revision)),
                    Err(cause) => {
                        tracing::error!(%entity, %cause, "a record cannot be read");
                        match entity {
                            Entity::Task(_) | Entity::Proposal(_) | Entity::Review(_) | Entity::Plan(_) => {
                                _ = unreadable.insert(entity, cause.to_string())
                            }
                            Entity::Schedule => state.apply(&PAUSED).expect("any state can be paused"),
                            // These hold no work, and their owners publish them afresh.
                            Entity::Session(_)
                            | Entity::Health(_)
                            | Entity::Todo(_)
                            | Entity::Channel(_)
                            | Entity::Queue(_)
                            | Entity::Leases(_) => {}
                        }
                    }
                }
            }
            Ok(Contents { snapshot: Snapshot::new(Version(version), state), revisions, unreadable })
        });
        read.await
    }

    pub(crate) async fn set_aside(&self, entity: &Entity) -> Result<()> {
        let entity = entity.to_string();
        let write = self.0.write(move |db| {
            db.execute(
                "INSERT INTO set_aside SELECT entity, record, notes FROM entities WHERE entity = ?",
                [&entity],
            )?;
            let messages = "FROM messages WHERE 'task/' || task = ? COLLATE NOCASE";
            db.execute(
                &format!("INSERT INTO set_aside SELECT 'message/' || task, message, NULL {messages}"),
                [&entity],
            )?;
            db.execute(&format!("DELETE {messages}"), [&entity])?;
            Ok(db.execute("DELETE FROM entities WHERE entity = ?", [&entity]).map(drop)?)
        });
        write.await
    }
}

fn take(
    db: &Connection,
    row: &Row<'_>,
    entity: &Entity,
    check_notes: NotesCheck,
    state: &mut State,
) -> Result<Revision, Box<dyn std::error::Error>> {
    let revision = Revision(row.get(1)?);
    let mut record = json::<Vec<Change>>(row, 2)?;
    if let Some(Change::Task { key, change: TaskChange::Created { task } }) = record.first_mut() {
        task.messages = messages::kept(db, key)?;
    }
    check_notes(entity, row.get_ref(3)?.as_str_or_null()?.unwrap_or("null"))?;
    if record.is_empty() || record.iter().any(|change| Entity::of(change).as_ref() != Some(entity)) {
        return Err("it is another entity's".into());
    }
    record.iter().try_for_each(|change| state.apply(change))?;
    Ok(revision)
}
