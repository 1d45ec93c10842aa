//! The entities whose records cannot be read. Nothing is written over them.

use coli_protocol::Error;
use coli_providers::{ProviderError, Result};

use super::Registry;
use crate::records::Entity;
use crate::support::text::list;

impl Registry {
    pub fn require_readable(&self, entity: &Entity) -> Result<(), Error> {
        self.unreadable
            .lock()
            .get(entity)
            .map_or(Ok(()), |cause| Err(Error::wrong_state(self.way_back(format!("{entity} ({cause})")))))
    }

    /// For a search that has found nothing, as one of these may be what it looked for.
    pub fn require_each_readable(&self, which: impl Fn(&Entity) -> bool) -> Result<(), Error> {
        let first = self.unreadable.lock().keys().find(|entity| which(entity)).cloned();
        first.map_or(Ok(()), |entity| self.require_readable(&entity))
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
