//! Gathers publications into one transaction. It works on copies, so a publication that is refused,
//! or a transaction that fails, leaves the registry's state as it was.

use coli_protocol::{Delta, State};

use super::{Publication, RegistryError};
use crate::records::{Entity, Revision, View};
use crate::store::{Batch, Row};

impl Batch {
    /// Takes in a publication if it fits, and returns the revision that it will have made.
    pub fn add(&mut self, view: &View, publication: Publication) -> Result<Revision, RegistryError> {
        let Publication { entity, revision, changes, notes, busy } = publication;
        if revision != self.rows.get(&entity).map_or_else(|| view.revision(&entity), |row| row.revision) {
            return Err(RegistryError::Stale(entity));
        }
        if changes.iter().any(|change| Entity::of(change).as_ref() != Some(&entity)) {
            return Err(RegistryError::Invalid(format!("{entity} published a change to another entity")));
        }
        let before =
            self.rows.get(&entity).map_or_else(|| entity.record(view.state()), |row| row.record.clone());
        let mut copy = State::default();
        before
            .iter()
            .chain(&changes)
            .try_for_each(|change| copy.apply(change))
            .map_err(RegistryError::invalid)?;

        for change in changes {
            self.version = self.version.next();
            self.deltas.push(Delta::new(self.version, change));
        }
        self.owners.extend(copy.sessions().map(|session| (session.id.clone(), session.owner.clone())));
        let record = entity.record(&copy);
        let revision = if record.is_empty() { Revision::default() } else { Revision(revision.0 + 1) };
        self.rows.insert(entity, Row { revision, record, notes, busy });
        Ok(revision)
    }
}
