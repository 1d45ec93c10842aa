//! The shell around an entity's rules: decide, store, and only then act and reply.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Error, OperationId, Timestamp};
use ractor::ActorId;
use tokio_util::task::AbortOnDropHandle;

use super::{Context, Input, Kind, restore};
use crate::records::Revision;
use crate::registry::{Publication, RegistryError};
use crate::session::{Report, SessionHandle};
use crate::settings::Settings;
use crate::support::actor::{Actor, Handled, Mailbox};
use crate::support::address::Reply;
use crate::support::alarm::sleep_until;
use crate::world::World;
use crate::world::mail::{Addressee, ToSupervisor};

/// The wait before a duty is done again, when the store could not take its result.
const STORE_RETRY: Duration = Duration::from_secs(1);

type Acknowledge = Reply<Result<(), Error>>;

/// What runs beside the mailbox.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Wanted<Duty> {
    Duty(Duty),
    Alarm(Timestamp),
}

pub enum Message<K: Kind> {
    Deliver {
        input: Box<Input<K>>,
        reply: Acknowledge,
    },
    Session(Report),
    Finished {
        wanted: Wanted<K::Duty>,
        serial: u64,
        input: Box<Input<K>>,
    },
    Reconcile,
    #[cfg(feature = "faults")]
    Crash(crate::world::mail::Victim, crate::support::faults::Tripwire),
}

#[derive(derive_new::new)]
pub struct EntityActor<K: Kind> {
    myself: Mailbox<Message<K>>,
    supervisor: Mailbox<ToSupervisor<K::Key>>,
    stored: Stored<K>,
    /// Each with a serial number, by which the late result of a cancelled run is told apart.
    #[new(default)]
    wanted: HashMap<Wanted<K::Duty>, (u64, AbortOnDropHandle<()>)>,
    #[new(default)]
    serials: u64,
    #[new(default)]
    session: Option<SessionHandle>,
    /// Orders that were taken, and are not done yet.
    #[new(default)]
    waiting: Vec<(OperationId, Acknowledge)>,
    #[new(default)]
    received: u64,
}

impl<K: Kind> Actor for EntityActor<K> {
    type Message = Message<K>;

    async fn start(&mut self) -> Handled {
        self.stored.load().await?;
        self.reconcile().await
    }

    async fn handle(&mut self, message: Message<K>) -> Handled {
        match message {
            Message::Deliver { input, reply } => {
                self.received += 1;
                let order = if let Input::Order { id, .. } = &*input { Some(id.clone()) } else { None };
                match (self.stored.take(*input).await?, order) {
                    (Ok(()), Some(id)) => self.waiting.push((id, reply)),
                    (result, _) => reply.send(result),
                }
            }
            Message::Session(Report { session, events, reply }) => {
                reply.send(self.stored.take(Input::Events { session, events }).await?);
            }
            Message::Finished { wanted, serial, input } => {
                if self.wanted.get(&wanted).is_none_or(|(current, _)| *current != serial) {
                    return Ok(());
                }
                self.wanted.remove(&wanted);
                if let Err(error) = self.stored.take(*input).await? {
                    tracing::warn!(entity = %self.stored.key.entity(), %error, "a result could not be stored");
                    self.myself.tell_after(STORE_RETRY, Message::Reconcile);
                    return Ok(());
                }
            }
            Message::Reconcile => {}
            #[cfg(feature = "faults")]
            Message::Crash(victim, wire) => match (victim, &self.session) {
                (crate::world::mail::Victim::Entity, _) => crate::support::faults::panic(wire),
                (_, Some(handle)) => handle.crash(wire),
                (_, None) => wire.send(()),
            },
        }
        self.reconcile().await
    }

    async fn on_child_ended(&mut self, child: ActorId, cause: String) -> Handled {
        match self.session.as_mut().and_then(|handle| handle.on_child_ended(child, &cause)) {
            None => {}
            Some(restart) if restart.budget_spent => {
                self.stored.take(Input::Abandoned { cause }).await??;
                self.reconcile().await?;
            }
            Some(restart) => self.myself.tell_after(restart.after, Message::Reconcile),
        }
        Ok(())
    }
}

impl<K: Kind> EntityActor<K> {
    /// Makes what runs match what the stored state calls for.
    async fn reconcile(&mut self) -> Handled {
        let record = self.stored.record.clone();
        self.reconcile_session(record.as_deref()).await?;
        self.reconcile_duties(record.as_ref());
        for (id, reply) in std::mem::take(&mut self.waiting) {
            match record.as_ref().map_or(Some(Ok(())), |record| record.outcome_of(&id)) {
                Some(outcome) => reply.send(outcome),
                None => self.waiting.push((id, reply)),
            }
        }
        if self.wanted.is_empty() && self.session.is_none() && self.waiting.is_empty() {
            self.supervisor
                .tell(ToSupervisor::Idle { key: self.stored.key.clone(), received: self.received });
        }
        Ok(())
    }

    fn reconcile_duties(&mut self, record: Option<&Arc<K>>) {
        let Some(record) = record else { return self.wanted.clear() };
        let due = wanted_by(&**record, &self.stored.world.settings());
        self.wanted.retain(|wanted, _| due.contains(wanted));
        for wanted in due {
            self.wanted.entry(wanted.clone()).or_insert_with(|| {
                self.serials += 1;
                let serial = self.serials;
                let world = Arc::clone(&self.stored.world);
                let record = Arc::clone(record);
                let finished = async move {
                    let input = match wanted.clone() {
                        Wanted::Duty(duty) => {
                            let result = Box::pin(record.perform(&duty, &world)).await;
                            Input::Progress { duty, result }
                        }
                        Wanted::Alarm(at) => {
                            sleep_until(at).await;
                            Input::Alarm(at)
                        }
                    };
                    Message::Finished { wanted, serial, input: Box::new(input) }
                };
                (serial, self.myself.beside(finished))
            });
        }
    }

    async fn reconcile_session(&mut self, record: Option<&K>) -> Handled {
        let running = record.and_then(|record| Some((record, record.session()?)));
        self.session.take_if(|handle| running.is_none_or(|(_, id)| *id != handle.id));
        let Some((record, id)) = running else { return Ok(()) };
        let handle = self.session.get_or_insert_with(|| SessionHandle::new(id.clone()));
        handle.steer(record.session_inputs(&self.stored.world.agents));
        if handle.is_due_to_start() {
            let spec = record.session_spec(&self.stored.world).await?;
            let myself = self.myself.clone();
            let tell = Box::new(move |report| myself.tell(Message::Session(report)));
            handle.start(Arc::clone(&self.stored.world), spec, Some(self.myself.cell()), tell).await?;
        }
        Ok(())
    }
}

fn wanted_by<K: Kind>(record: &K, settings: &Settings) -> Vec<Wanted<K::Duty>> {
    record.duties().into_iter().map(Wanted::Duty).chain(record.alarm(settings).map(Wanted::Alarm)).collect()
}

/// The entity as the registry has it.
pub struct Stored<K: Kind> {
    world: Arc<World>,
    key: K::Key,
    record: Option<Arc<K>>,
    revision: Revision,
}

impl<K: Kind> Stored<K> {
    pub fn unloaded(world: Arc<World>, key: K::Key) -> Self {
        Self { world, key, record: None, revision: Revision::default() }
    }

    async fn load(&mut self) -> Result<(), RegistryError> {
        let loaded = self.world.registry.load(self.key.entity()).await?;
        self.record = restore(&loaded)?.map(Arc::new);
        self.revision = loaded.revision;
        Ok(())
    }

    /// The inner error is a refusal, by the rules or by the disk, after which all is as it was. The
    /// outer one means that this copy can no longer be trusted.
    async fn take(&mut self, input: Input<K>) -> Result<Result<(), Error>, RegistryError> {
        let Self { world, key, .. } = &*self;
        let settings = world.settings();
        let schedule = world.registry.schedule();
        let context = Context {
            settings: &settings,
            agents: &world.agents,
            tracker: world.tracker.capabilities(),
            schedule: &schedule,
            now: Timestamp::now(),
        };
        let decision = match K::RULES(key, self.record.as_deref(), input, &context) {
            Ok(decision) => decision,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let Some(subject) = decision.record.as_ref().or(self.record.as_deref()) else { return Ok(Ok(())) };
        if decision.changes.is_empty() && decision.record.as_ref() == self.record.as_deref() {
            return Ok(Ok(()));
        }
        let mut publication =
            Publication::new(key.entity(), self.revision, decision.changes).with_notes(subject.notes())?;
        publication.busy = subject.session().is_some() || !wanted_by(subject, &settings).is_empty();
        self.revision = match world.registry.publish(publication).await {
            Err(RegistryError::Store(error)) => return Ok(Err(Error::unavailable(error.to_string()))),
            published => published?,
        };
        self.record = decision.record.map(Arc::new);
        Ok(Ok(()))
    }

    /// Fails an entity whose actor keeps crashing. Its supervisor calls this while that actor is down.
    pub async fn park(mut self, cause: String) {
        let parking = async {
            self.load().await?;
            self.take(Input::Abandoned { cause }).await?
        };
        if let Err(error) = parking.await {
            tracing::error!(entity = %self.key.entity(), %error, "an entity could not be parked");
        }
    }
}
