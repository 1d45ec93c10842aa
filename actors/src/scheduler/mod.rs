//! The scheduler grants slots, and tells tasks when what they wait for has landed.
//!
//! It keeps nothing of its own: each round compares the stored grants with the tasks' stored
//! claims. A grant is committed before its task hears of it, so no crash can lead to one too many.

mod plan;
mod why;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Change, Error, Pause, ScheduleChange};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::task::JoinSet;

pub use self::plan::{Limits, room_for_new_work};
use self::plan::{Notice, plan};
pub use self::why::why;
use crate::address::{self, Reply, tell};
use crate::registry::{Entity, Publication, RegistryError};
use crate::world::World;

/// The wait before a notice is sent again, to a task that could not take it.
const RESEND_AFTER: Duration = Duration::from_millis(250);

pub enum Message {
    Plan(Reply<()>),
    /// The notice has been taken or has failed. If it is still due, the next round sends it again.
    Sent(Notice),
    /// Sets the pause to what the function makes of the present one.
    SetPause(fn(Option<Pause>) -> Option<Pause>, Reply<Result<(), Error>>),
    #[cfg(feature = "faults")]
    Crash(crate::faults::Tripwire),
}

pub struct Scheduler(pub Arc<World>);

#[derive(Default)]
pub struct Errands {
    sending: HashSet<Notice>,
    background: JoinSet<()>,
}

impl Actor for Scheduler {
    type Msg = Message;
    type State = Errands;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<Errands, ActorProcessingErr> {
        let (mut demand, mut settings) = (self.0.registry.watch_demand(), self.0.settings.subscribe());
        let mut errands = Errands::default();
        // Waiting for each round folds a burst of changes into the next one.
        errands.background.spawn(async move {
            while address::call(&myself, Message::Plan).await.is_ok() {
                tokio::select! {
                    Ok(()) = demand.changed() => {}
                    Ok(()) = settings.changed() => {}
                    else => break,
                }
            }
        });
        Ok(errands)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        errands: &mut Errands,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Plan(reply) => reply.send(()),
            Message::Sent(notice) => drop(errands.sending.remove(&notice)),
            Message::SetPause(change, reply) => reply.send(self.set_pause(change).await.map_err(Error::from)),
            #[cfg(feature = "faults")]
            Message::Crash(wire) => crate::faults::panic(wire),
        }
        Ok(self.round(&myself, errands).await?)
    }
}

impl Scheduler {
    async fn round(&self, myself: &ActorRef<Message>, errands: &mut Errands) -> Result<(), RegistryError> {
        let limits = self.0.settings().limits();
        let (revision, plan) = (self.0.registry)
            .read(move |view| {
                (view.revision(&Entity::Schedule), plan(view.state(), view.contending_tasks(), limits))
            })
            .await?;
        if !plan.changes.is_empty() {
            let changes = plan.changes.into_iter().map(|change| Change::Schedule { change });
            self.0.registry.publish(Publication::new(Entity::Schedule, revision, changes)).await?;
        }

        while errands.background.try_join_next().is_some() {}
        for notice in plan.notices {
            if !errands.sending.insert(notice.clone()) {
                continue;
            }
            let (world, myself) = (Arc::clone(&self.0), myself.clone());
            errands.background.spawn(async move {
                let (task, news) = notice.clone().addressed();
                if let Err(error) = world.inform(&task, news).await {
                    tracing::warn!(%task, %error, "a task did not take the scheduler's notice");
                    tokio::time::sleep(RESEND_AFTER).await;
                }
                tell(&myself, Message::Sent(notice));
            });
        }
        Ok(())
    }

    async fn set_pause(&self, change: fn(Option<Pause>) -> Option<Pause>) -> Result<(), RegistryError> {
        let registry = &self.0.registry;
        let (revision, was) =
            registry.read(|view| (view.revision(&Entity::Schedule), view.state().schedule().pause)).await?;
        let pause = change(was);
        if pause != was {
            let change = Change::Schedule { change: ScheduleChange::Pause { pause } };
            registry.publish(Publication::new(Entity::Schedule, revision, [change])).await?;
        }
        Ok(())
    }
}
