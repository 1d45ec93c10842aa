//! The scheduler grants slots, keeps what holds for all tasks (the pause, the curfew, the providers'
//! limits and the day's budget), and tells tasks when what they wait for has landed.
//!
//! It keeps nothing of its own: each round compares the stored grants with the tasks' stored
//! claims. A grant is committed before its task hears of it, so no crash can lead to one too many.

pub mod day;
pub mod limits;
mod pass;
mod scopes;
mod supports;

#[cfg(test)]
mod tests;
mod why;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Change, Error, Schedule, ScheduleChange, Timestamp};
use futures::FutureExt;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

pub use self::pass::room_for_new_work;
pub use self::pass::{Announcement, pass};
pub use self::why::why;
use crate::records::{Entity, Revision, Topic, View};
use crate::registry::{Publication, RegistryError};
use crate::settings::routing::Router;
use crate::support::actor::{Actor, Handled, Mailbox};
use crate::support::address::{Address, Reply};
use crate::support::alarm::sleep_until;
use crate::world::World;

/// The wait before a notice is sent again, to a task that could not take it.
const RESEND_AFTER: Duration = Duration::from_millis(250);

/// Gives the changes to make to the schedule as it then stands.
type Amendment = Box<dyn FnOnce(&Schedule) -> Vec<ScheduleChange> + Send>;

pub enum Message {
    Pass(Reply<()>),
    /// The notice has been taken or has failed. If it is still due, the next round sends it again.
    Sent {
        announcement: Announcement,
        was_heard: bool,
    },
    Alarm,
    Amend(Amendment, Reply<Result<(), Error>>),
}

pub struct Scheduler {
    myself: Mailbox<Message>,
    world: Arc<World>,
    sending: HashSet<Announcement>,
    heard: HashSet<Announcement>,
    alarm: Option<(Timestamp, AbortOnDropHandle<()>)>,
    background: JoinSet<()>,
}

pub fn address(world: &World) -> Address<Message> {
    world.addresses.of("scheduler")
}

/// Returns once the changes are stored.
pub async fn amend(
    world: &World,
    amendment: impl FnOnce(&Schedule) -> Vec<ScheduleChange> + Send + 'static,
) -> Result<(), Error> {
    address(world).call(|reply| Message::Amend(Box::new(amendment), reply)).await?
}

impl Actor for Scheduler {
    type Message = Message;

    async fn prepare(&mut self) -> Handled {
        let myself = self.myself.clone();
        let mut demand = self.world.registry.watch(Topic::Demand);
        let mut settings = self.world.settings.subscribe();
        let mut spending = self.world.registry.watch(Topic::Spending);
        // Waiting for each round folds a burst of changes into the next one.
        self.background.spawn(async move {
            while myself.call(Message::Pass).await.is_ok() {
                let has_day_budget = settings.borrow().budget.day_cost().is_some();
                tokio::select! {
                    Ok(()) = spending.changed(), if has_day_budget => {}
                    Ok(()) = demand.changed() => {}
                    Ok(()) = settings.changed() => {}
                    else => break,
                }
            }
        });
        Ok(())
    }

    async fn handle(&mut self, message: Message) -> Handled {
        match message {
            Message::Pass(reply) => reply.send(()),
            Message::Sent { announcement, was_heard } => {
                self.sending.remove(&announcement);
                if was_heard && announcement.outlasts_hearing() {
                    self.heard.insert(announcement);
                }
            }
            Message::Alarm => self.alarm = None,
            Message::Amend(amendment, reply) => reply.send(self.amend(amendment).await.map_err(Error::from)),
        }
        Ok(self.make_pass().await?)
    }
}

impl Scheduler {
    pub fn new(myself: Mailbox<Message>, world: Arc<World>) -> Self {
        Self { myself, world, sending: [].into(), heard: [].into(), alarm: None, background: JoinSet::new() }
    }

    async fn make_pass(&mut self) -> Result<(), RegistryError> {
        let settings = self.world.settings();
        let world = Arc::clone(&self.world);
        let planning = self.world.registry.read(move |view| {
            let state = view.state();
            let now = Timestamp::now();
            let router =
                Router { settings: &settings, agents: &world.agents, schedule: state.schedule(), now };
            (view.revision(&Entity::Schedule), pass(state, view.contending_tasks(), router))
        });
        let (revision, pass) = planning.await?;
        self.publish(revision, pass.changes).await?;

        if self.alarm.as_ref().map(|(at, _)| *at) != pass.wake_at {
            let ring = |at| self.myself.beside(sleep_until(at).map(|()| Message::Alarm));
            self.alarm = pass.wake_at.map(|at| (at, ring(at)));
        }
        while self.background.try_join_next().is_some() {}
        self.heard.retain(|announcement| pass.announcements.contains(announcement));
        for announcement in pass.announcements {
            if !self.heard.contains(&announcement) && self.sending.insert(announcement.clone()) {
                self.background.spawn(send(announcement, Arc::clone(&self.world), self.myself.clone()));
            }
        }
        Ok(())
    }

    async fn amend(&self, amendment: Amendment) -> Result<(), RegistryError> {
        let look = |view: &View| (view.revision(&Entity::Schedule), amendment(view.state().schedule()));
        let (revision, changes) = self.world.registry.read(look).await?;
        self.publish(revision, changes).await
    }

    async fn publish(&self, revision: Revision, changes: Vec<ScheduleChange>) -> Result<(), RegistryError> {
        if !changes.is_empty() {
            let changes = changes.into_iter().map(|change| Change::Schedule { change });
            self.world.registry.publish(Publication::new(Entity::Schedule, revision, changes)).await?;
        }
        Ok(())
    }
}

async fn send(announcement: Announcement, world: Arc<World>, scheduler: Mailbox<Message>) {
    let (task, news) = announcement.clone().addressed();
    let result = world.inform(&task, news).await;
    if let Err(error) = &result {
        tracing::warn!(%task, %error, "a task did not take the scheduler's notice");
        tokio::time::sleep(RESEND_AFTER).await;
    }
    scheduler.tell(Message::Sent { announcement, was_heard: result.is_ok() });
}
