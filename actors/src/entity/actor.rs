//! The shell around an entity's rules: decide, store, and only then act and reply.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Error, OperationId, Timestamp};
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio_util::task::AbortOnDropHandle;

use super::{Context, Input, Kind, restore};
use crate::records::Revision;
use crate::registry::{Publication, RegistryError};
use crate::session::{AfterCrash, Report, SessionHandle};
use crate::settings::Settings;
use crate::support::address::{Reply, tell};
use crate::support::alarm::sleep_until;
use crate::support::supervision::{Panic, off_mailbox};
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
    Panicked(Panic),
    #[cfg(feature = "faults")]
    Crash(crate::support::tripwire::Tripwire),
    #[cfg(feature = "faults")]
    CrashSession(crate::support::tripwire::Tripwire),
}

impl<K: Kind> From<Report> for Message<K> {
    fn from(report: Report) -> Self {
        Self::Session(report)
    }
}

impl<K: Kind> From<Panic> for Message<K> {
    fn from(panic: Panic) -> Self {
        Self::Panicked(panic)
    }
}

pub struct EntityActor<K: Kind> {
    pub world: Arc<World>,
    pub key: K::Key,
    pub supervisor: ActorRef<ToSupervisor<K::Key>>,
}

pub struct Running<K: Kind> {
    stored: Stored<K>,
    /// Each with a serial number, by which the late result of a cancelled run is told apart.
    wanted: HashMap<Wanted<K::Duty>, (u64, AbortOnDropHandle<()>)>,
    serials: u64,
    session: Option<SessionHandle>,
    /// Orders that were taken, and are not done yet.
    waiting: Vec<(OperationId, Acknowledge)>,
    received: u64,
}

impl<K: Kind> Actor for EntityActor<K> {
    type Msg = Message<K>;
    type State = Running<K>;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message<K>>, (): ()) -> Result<Running<K>, ActorProcessingErr> {
        let stored = Stored { record: None, revision: Revision::default() };
        Ok(Running {
            stored,
            wanted: HashMap::new(),
            serials: 0,
            session: None,
            waiting: Vec::new(),
            received: 0,
        })
    }

    async fn post_start(
        &self,
        myself: ActorRef<Message<K>>,
        state: &mut Running<K>,
    ) -> Result<(), ActorProcessingErr> {
        state.stored = Stored::load(&self.world, &self.key).await?;
        self.reconcile(&myself, state).await
    }

    async fn handle(
        &self,
        myself: ActorRef<Message<K>>,
        message: Message<K>,
        state: &mut Running<K>,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Deliver { input, reply } => {
                state.received += 1;
                let order = if let Input::Order { id, .. } = &*input { Some(id.clone()) } else { None };
                match (self.take(*input, state).await?, order) {
                    (Ok(()), Some(id)) => state.waiting.push((id, reply)),
                    (result, _) => reply.send(result),
                }
            }
            Message::Session(Report { session, events, reply }) => {
                reply.send(self.take(Input::Events { session, events }, state).await?);
            }
            Message::Finished { wanted, serial, input } => {
                if state.wanted.get(&wanted).is_none_or(|(current, _)| *current != serial) {
                    return Ok(());
                }
                state.wanted.remove(&wanted);
                if let Err(error) = self.take(*input, state).await? {
                    tracing::warn!(entity = %self.key.entity(), %error, "a result could not be stored");
                    myself.send_after(STORE_RETRY, || Message::Reconcile);
                    return Ok(());
                }
            }
            Message::Reconcile => {}
            Message::Panicked(panic) => panic.resume(),
            #[cfg(feature = "faults")]
            Message::Crash(wire) => crate::support::tripwire::panic(wire),
            #[cfg(feature = "faults")]
            Message::CrashSession(wire) => match &state.session {
                Some(handle) => handle.crash(wire),
                None => wire.send(()),
            },
        }
        self.reconcile(&myself, state).await
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message<K>>,
        event: SupervisionEvent,
        state: &mut Running<K>,
    ) -> Result<(), ActorProcessingErr> {
        match state.session.as_mut().and_then(|handle| handle.on_event(event)) {
            None => {}
            Some(AfterCrash::RestartAfter(delay)) => drop(myself.send_after(delay, || Message::Reconcile)),
            Some(AfterCrash::GiveUp { cause }) => {
                self.take(Input::Abandoned { cause }, state).await??;
                self.reconcile(&myself, state).await?;
            }
        }
        Ok(())
    }
}

impl<K: Kind> EntityActor<K> {
    async fn take(
        &self,
        input: Input<K>,
        state: &mut Running<K>,
    ) -> Result<Result<(), Error>, RegistryError> {
        state.stored.take(&self.world, &self.key, input).await
    }

    /// Makes what runs match what the stored state calls for.
    async fn reconcile(
        &self,
        myself: &ActorRef<Message<K>>,
        state: &mut Running<K>,
    ) -> Result<(), ActorProcessingErr> {
        let record = state.stored.record.clone();
        self.reconcile_session(record.as_deref(), myself, state).await?;
        self.reconcile_duties(record.as_ref(), myself, state);
        for (id, reply) in std::mem::take(&mut state.waiting) {
            match record.as_ref().map_or(Some(Ok(())), |record| record.outcome_of(&id)) {
                Some(outcome) => reply.send(outcome),
                None => state.waiting.push((id, reply)),
            }
        }
        if state.wanted.is_empty() && state.session.is_none() && state.waiting.is_empty() {
            tell(&self.supervisor, ToSupervisor::Idle { key: self.key.clone(), received: state.received });
        }
        Ok(())
    }

    fn reconcile_duties(
        &self,
        record: Option<&Arc<K>>,
        myself: &ActorRef<Message<K>>,
        state: &mut Running<K>,
    ) {
        let Some(record) = record else { return state.wanted.clear() };
        let due = wanted_by(&**record, &self.world.settings());
        state.wanted.retain(|wanted, _| due.contains(wanted));
        for wanted in due {
            state.wanted.entry(wanted.clone()).or_insert_with(|| {
                state.serials += 1;
                let serial = state.serials;
                let world = Arc::clone(&self.world);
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
                (serial, off_mailbox(myself, finished))
            });
        }
    }

    async fn reconcile_session(
        &self,
        record: Option<&K>,
        myself: &ActorRef<Message<K>>,
        state: &mut Running<K>,
    ) -> Result<(), ActorProcessingErr> {
        let running = record.and_then(|record| Some((record, record.session()?)));
        state.session.take_if(|handle| running.is_none_or(|(_, id)| *id != handle.id));
        let Some((record, id)) = running else { return Ok(()) };
        let handle = state.session.get_or_insert_with(|| SessionHandle::new(id.clone()));
        handle.steer(record.session_inputs(&self.world.agents));
        if handle.is_due_to_start() {
            let spec = record.session_spec(&self.world).await?;
            handle.start(&self.world, myself, spec).await?;
        }
        Ok(())
    }
}

fn wanted_by<K: Kind>(record: &K, settings: &Settings) -> Vec<Wanted<K::Duty>> {
    record.duties().into_iter().map(Wanted::Duty).chain(record.alarm(settings).map(Wanted::Alarm)).collect()
}

/// The entity as the registry has it.
struct Stored<K> {
    record: Option<Arc<K>>,
    revision: Revision,
}

impl<K: Kind> Stored<K> {
    async fn load(world: &World, key: &K::Key) -> Result<Self, RegistryError> {
        let loaded = world.registry.load(key.entity()).await?;
        Ok(Self { record: restore(&loaded)?.map(Arc::new), revision: loaded.revision })
    }

    /// The inner error is a refusal, by the rules or by the disk, after which all is as it was. The
    /// outer one means that this copy can no longer be trusted.
    async fn take(
        &mut self,
        world: &World,
        key: &K::Key,
        input: Input<K>,
    ) -> Result<Result<(), Error>, RegistryError> {
        let settings = world.settings();
        let schedule = world.registry.schedule();
        let context = Context {
            settings: &settings,
            agents: &world.agents,
            tracker: world.tracker.capabilities(),
            schedule: &schedule,
            now: Timestamp::now(),
        };
        let decision = match K::decide(key, self.record.as_deref(), input, &context) {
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
        match world.registry.publish(publication).await {
            Ok(revision) => *self = Self { record: decision.record.map(Arc::new), revision },
            Err(RegistryError::Store(error)) => return Ok(Err(Error::unavailable(error.to_string()))),
            Err(error) => return Err(error),
        }
        Ok(Ok(()))
    }
}

/// Fails an entity whose actor keeps crashing. Its supervisor calls this while that actor is down.
pub async fn park<K: Kind>(world: &World, key: &K::Key, cause: &str) {
    let parking = async {
        let input = Input::Abandoned { cause: cause.to_owned() };
        Stored::<K>::load(world, key).await?.take(world, key, input).await?
    };
    if let Err(error) = parking.await {
        tracing::error!(entity = %key.entity(), %error, "an entity could not be parked");
    }
}
