//! The committed state, and what is indexed of it.

use std::collections::{BTreeSet, HashMap};

use coli_protocol::{IssueKey, Mirror, State, Status, Task};

use super::{Entity, Revision};

/// The committed state.
#[derive(Debug, Default)]
pub struct View {
    pub mirror: Mirror,
    revisions: HashMap<Entity, Revision>,
    contending: BTreeSet<IssueKey>,
}

impl View {
    pub fn state(&self) -> &State {
        self.mirror.state()
    }

    pub fn revision(&self, entity: &Entity) -> Revision {
        self.revisions.get(entity).copied().unwrap_or_default()
    }

    /// The tasks that claim a slot, wait for other tasks or have a pull request open. They are indexed so that the scheduler
    /// does not slow down as finished ones pile up.
    pub fn contending_tasks(&self) -> impl Iterator<Item = &Task> {
        self.contending.iter().filter_map(|key| self.state().task(key))
    }

    pub fn index(&mut self, entity: Entity, revision: Revision) {
        if let Entity::Task(key) = &entity {
            let contends = self.state().task(key).is_some_and(|task| {
                task.slot.is_some()
                    || task.open_pr().is_some() && !task.status.is_finished()
                    || task.status == Status::Tracking
                    || !task.supports.is_empty() && !task.status.is_finished()
                    || task.blockers.iter().any(|it| it.open)
            });
            if contends {
                self.contending.insert(key.clone());
            } else {
                self.contending.remove(key);
            }
        }
        if revision == Revision::default() {
            self.revisions.remove(&entity);
        } else {
            self.revisions.insert(entity, revision);
        }
    }
}
