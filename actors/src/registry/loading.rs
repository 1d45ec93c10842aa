//! Reading every record back. One that cannot be read hides no others.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use coli_protocol::{Change, Error, Pause, ScheduleChange, Snapshot, State, TaskChange, Version};
use coli_providers::{ProviderError, Result};
use rusqlite::{Connection, Row};

use super::store::json;
use super::{Entity, Registry, Revision, Store, messages};
use crate::text::list;
use crate::{plan, proposal, review, session, task, todo};

/// A schedule that cannot be read may have been paused, and no agent may start on a guess.
const PAUSED: Change = Change::Schedule { change: ScheduleChange::Pause { pause: Some(Pause::Requested) } };

pub(super) struct Contents {
    pub snapshot: Snapshot,
    pub revisions: Vec<(Entity, Revision)>,
    /// With the causes.
    pub unreadable: HashMap<Entity, String>,
}

impl Store {
    pub(super) async fn load(&self) -> Result<Contents> {
        let read = self.0.call(|db| {
            let version =
                db.query_row("SELECT coalesce(max(version), 0) FROM deltas", [], |row| row.get(0))?;
            let (mut state, mut revisions, mut unreadable) = (State::default(), Vec::new(), HashMap::new());
            let mut select = db.prepare("SELECT entity, revision, record, notes FROM entities")?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                let key = String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?);
                let Some(entity) = Entity::keyed(&key) else {
                    tracing::error!(%key, "a record of no known kind is passed over");
                    continue;
                };
                match take(db, row, &entity, &mut state) {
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
                            | Entity::Todo
                            | Entity::Channel(_)
                            | Entity::Leases => {}
                        }
                    }
                }
            }
            Ok(Contents { snapshot: Snapshot::new(Version(version), state), revisions, unreadable })
        });
        read.await
    }

    async fn set_aside(&self, entity: &Entity) -> Result<()> {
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
    state: &mut State,
) -> Result<Revision, Box<dyn std::error::Error>> {
    let revision = Revision(row.get(1)?);
    let mut record = json::<Vec<Change>>(row, 2)?;
    if let Some(Change::Task { key, change: TaskChange::Created { task } }) = record.first_mut() {
        task.messages = messages::kept(db, key)?;
    }
    match entity {
        Entity::Task(_) => _ = json::<task::State>(row, 3)?,
        Entity::Proposal(_) => _ = json::<proposal::Notes>(row, 3)?,
        Entity::Review(_) => _ = json::<review::Notes>(row, 3)?,
        Entity::Plan(_) => _ = json::<plan::Notes>(row, 3)?,
        Entity::Todo => _ = json::<todo::Notes>(row, 3)?,
        Entity::Session(_) => _ = json::<session::Notes>(row, 3)?,
        Entity::Schedule | Entity::Health(_) | Entity::Channel(_) | Entity::Leases => {}
    }
    if record.is_empty() || record.iter().any(|change| Entity::of(change).as_ref() != Some(entity)) {
        return Err("it is another entity's".into());
    }
    record.iter().try_for_each(|change| state.apply(change))?;
    Ok(revision)
}

/// The entities whose records cannot be read. Nothing is written over them.
#[derive(Default)]
pub struct Unreadable(Mutex<HashMap<Entity, String>>);

impl Unreadable {
    pub(super) fn lock(&self) -> MutexGuard<'_, HashMap<Entity, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Registry {
    pub fn require_readable(&self, entity: &Entity) -> Result<(), Error> {
        self.unreadable
            .lock()
            .get(entity)
            .map_or(Ok(()), |cause| Err(Error::wrong_state(self.way_back(format!("{entity} ({cause})")))))
    }

    pub fn require_all_readable(&self) -> Result<()> {
        let mut entities = Vec::from_iter(self.unreadable.lock().keys().map(Entity::to_string));
        entities.sort();
        if entities.is_empty() { Ok(()) } else { Err(ProviderError::Refused(self.way_back(list(entities)))) }
    }

    /// Lets the entity be made afresh.
    pub async fn give_up_on(&self, entity: &Entity) -> Result<()> {
        self.store.set_aside(entity).await?;
        self.unreadable.lock().remove(entity);
        Ok(())
    }

    fn way_back(&self, what: String) -> String {
        format!(
            "Cannot read {what} in {}. `coli restore FILE` brings back a backup. Or forget the task, review or plan, or discard \
             the proposal: its record is set aside, and its worktree stays for the next dispatch.",
            self.store.0.path().display()
        )
    }
}
