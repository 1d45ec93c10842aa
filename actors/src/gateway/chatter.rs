//! The hardest load for the registry: publishers that wait for the commit of each single delta.

use coli_protocol::{Activity, Change, Error, Session, SessionChange};

use super::Gateway;
use crate::records::{Entity, Revision};
use crate::registry::Publication;
use crate::session::Notes;

impl Gateway {
    /// Publishes `session`, and then `line` so many times, as its actor would.
    pub async fn chatter(&self, session: Session, line: Activity, times: usize) -> Result<(), Error> {
        let id = session.id.clone();
        let mut revision = Revision::default();
        let created = SessionChange::Created { session: Box::new(session) };
        for change in [created].into_iter().chain(std::iter::repeat_n(SessionChange::Activity(line), times)) {
            let change = Change::Session { key: id.clone(), change };
            let publication = Publication::new(Entity::Session(id.clone()), revision, [change]);
            revision = self.world.registry.publish(publication.with_notes(&Notes::default())?).await?;
        }
        Ok(())
    }
}
