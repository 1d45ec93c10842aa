//! The shell around a task's rules: decide, store, and only then act and reply.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Change, Error, IssueKey, OperationId, Timestamp};
use coli_providers::ProviderError;
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio_util::task::AbortOnDropHandle;

use super::duty::Duty;
use super::input::Progress;
use super::rules::{Context, decide};
use super::{Input, Record, briefing, effects};
use crate::address::{Reply, tell};
use crate::entities;
use crate::registry::{Entity, Publication, RegistryError, Revision};
use crate::session::{Keeper, Report, Upkeep};
use crate::supervision::{Panic, off_mailbox};
use crate::world::World;

/// The wait before a duty is done again, when the store could not take its result.
const STORE_RETRY: Duration = Duration::from_secs(1);

type Answer = Reply<Result<(), Error>>;

pub enum Message {
    Deliver {
        input: Box<Input>,
        reply: Answer,
    },
    Session(Report),
    Finished {
        duty: Duty,
        serial: u64,
        result: Result<Progress, ProviderError>,
    },
    Reconcile,
    Panicked(Panic),
    #[cfg(feature = "faults")]
    Crash(crate::faults::Tripwire),
    #[cfg(feature = "faults")]
    CrashSession(crate::faults::Tripwire),
}

impl From<Report> for Message {
    fn from(report: Report) -> Self {
        Self::Session(report)
    }
}

impl From<Panic> for Message {
    fn from(panic: Panic) -> Self {
        Self::Panicked(panic)
    }
}

pub struct TaskActor {
    pub world: Arc<World>,
    pub key: IssueKey,
    pub supervisor: ActorRef<entities::Message>,
}

#[derive(Default)]
pub struct Shell {
    stored: Stored,
    /// Each with a serial number, by which the late result of a cancelled run is told apart.
    duties: HashMap<Duty, (u64, AbortOnDropHandle<()>)>,
    serials: u64,
    session: Option<Keeper>,
    /// Orders that were taken, and are not done yet.
    waiting: Vec<(OperationId, Answer)>,
    received: u64,
}

impl Actor for TaskActor {
    type Msg = Message;
    type State = Shell;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<Shell, ActorProcessingErr> {
        Ok(Shell::default())
    }

    async fn post_start(
        &self,
        myself: ActorRef<Message>,
        shell: &mut Shell,
    ) -> Result<(), ActorProcessingErr> {
        shell.stored = Stored::load(&self.world, &self.key).await?;
        self.reconcile(&myself, shell).await
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        shell: &mut Shell,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Deliver { input, reply } => {
                shell.received += 1;
                let order = if let Input::Order { id, .. } = &*input { Some(id.clone()) } else { None };
                match (self.take(*input, shell).await?, order) {
                    (Ok(()), Some(id)) => shell.waiting.push((id, reply)),
                    (result, _) => reply.send(result),
                }
            }
            Message::Session(Report { session, events, reply }) => {
                reply.send(self.take(Input::Events { session, events }, shell).await?);
            }
            Message::Finished { duty, serial, result } => {
                if shell.duties.get(&duty).is_none_or(|(current, _)| *current != serial) {
                    return Ok(());
                }
                shell.duties.remove(&duty);
                if let Err(error) = self.take(Input::Progress { duty, result }, shell).await? {
                    tracing::warn!(task = %self.key, %error, "a result could not be stored");
                    myself.send_after(STORE_RETRY, || Message::Reconcile);
                    return Ok(());
                }
            }
            Message::Reconcile => {}
            Message::Panicked(panic) => panic.resume(),
            #[cfg(feature = "faults")]
            Message::Crash(wire) => crate::faults::panic(wire),
            #[cfg(feature = "faults")]
            Message::CrashSession(wire) => match &shell.session {
                Some(keeper) => keeper.crash(wire),
                None => wire.send(()),
            },
        }
        self.reconcile(&myself, shell).await
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        shell: &mut Shell,
    ) -> Result<(), ActorProcessingErr> {
        match shell.session.as_mut().and_then(|keeper| keeper.on_event(event)) {
            None => {}
            Some(Upkeep::RestartAfter(delay)) => drop(myself.send_after(delay, || Message::Reconcile)),
            Some(Upkeep::GiveUp { cause }) => {
                self.take(Input::Abandoned { cause }, shell).await??;
                self.reconcile(&myself, shell).await?;
            }
        }
        Ok(())
    }
}

impl TaskActor {
    async fn take(&self, input: Input, shell: &mut Shell) -> Result<Result<(), Error>, RegistryError> {
        shell.stored.take(&self.world, &self.key, input).await
    }

    /// Makes what runs match what the stored state calls for.
    async fn reconcile(
        &self,
        myself: &ActorRef<Message>,
        shell: &mut Shell,
    ) -> Result<(), ActorProcessingErr> {
        let record = shell.stored.record.clone();
        self.reconcile_session(record.as_deref(), myself, shell).await?;
        self.reconcile_duties(record.as_ref(), myself, shell);
        for (id, reply) in std::mem::take(&mut shell.waiting) {
            match record.as_ref().map_or(Some(Ok(())), |record| record.outcome_of(&id)) {
                Some(outcome) => reply.send(outcome),
                None => shell.waiting.push((id, reply)),
            }
        }
        if shell.duties.is_empty() && shell.session.is_none() && shell.waiting.is_empty() {
            tell(
                &self.supervisor,
                entities::Message::Idle { key: self.key.clone(), received: shell.received },
            );
        }
        Ok(())
    }

    fn reconcile_duties(&self, record: Option<&Arc<Record>>, myself: &ActorRef<Message>, shell: &mut Shell) {
        let Some(record) = record else { return shell.duties.clear() };
        let due = record.duties(&self.world.settings());
        shell.duties.retain(|duty, _| due.contains(duty));
        for duty in due {
            shell.duties.entry(duty.clone()).or_insert_with(|| {
                shell.serials += 1;
                let (world, record, serial) = (Arc::clone(&self.world), Arc::clone(record), shell.serials);
                let work = async move {
                    let result = Box::pin(effects::perform(&duty, &record, &world)).await;
                    Message::Finished { duty, serial, result }
                };
                (serial, off_mailbox(myself, work))
            });
        }
    }

    async fn reconcile_session(
        &self,
        record: Option<&Record>,
        myself: &ActorRef<Message>,
        shell: &mut Shell,
    ) -> Result<(), ActorProcessingErr> {
        let running = record.and_then(|record| Some((record, record.notes.run.as_ref()?)));
        shell.session.take_if(|keeper| running.is_none_or(|(_, run)| run.id != keeper.id));
        let Some((record, run)) = running else { return Ok(()) };
        let keeper = shell.session.get_or_insert_with(|| Keeper::new(run.id.clone()));
        keeper.steer(record.session_inputs(&self.world.agents));
        if keeper.is_due_to_start() {
            let commission = briefing::commission(record, run, &self.world.settings(), &self.world.agents)?;
            keeper.start(&self.world, myself, commission).await?;
        }
        Ok(())
    }
}

/// The task as the registry has it.
#[derive(Default)]
struct Stored {
    record: Option<Arc<Record>>,
    revision: Revision,
}

impl Stored {
    async fn load(world: &World, key: &IssueKey) -> Result<Self, RegistryError> {
        let loaded = world.registry.load(Entity::Task(key.clone())).await?;
        Ok(Self { record: Record::from_loaded(&loaded)?.map(Arc::new), revision: loaded.revision })
    }

    /// The inner error is a refusal, by the rules or by the disk, after which all is as it was. The
    /// outer one means that this copy can no longer be trusted.
    async fn take(
        &mut self,
        world: &World,
        key: &IssueKey,
        input: Input,
    ) -> Result<Result<(), Error>, RegistryError> {
        let settings = world.settings();
        let context = Context {
            settings: &settings,
            agents: &world.agents,
            tracker: world.tracker.capabilities(),
            is_paused: world.registry.is_paused(),
            now: Timestamp::now(),
        };
        let decision = match decide(key, self.record.as_deref(), input, &context) {
            Ok(decision) => decision,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let Some(subject) = decision.record.as_ref().or(self.record.as_deref()) else { return Ok(Ok(())) };
        if decision.changes.is_empty() && decision.record.as_ref() == self.record.as_deref() {
            return Ok(Ok(()));
        }
        let key = &subject.task.key;
        let changes = decision.changes.into_iter().map(|change| Change::Task { key: key.clone(), change });
        let mut publication =
            Publication::new(Entity::Task(key.clone()), self.revision, changes).with_notes(&subject.notes)?;
        publication.busy = subject.notes.run.is_some() || !subject.duties(&settings).is_empty();
        match world.registry.publish(publication).await {
            Ok(revision) => *self = Self { record: decision.record.map(Arc::new), revision },
            Err(RegistryError::Store(error)) => return Ok(Err(Error::unavailable(error.to_string()))),
            Err(error) => return Err(error),
        }
        Ok(Ok(()))
    }
}

/// Fails a task whose actor keeps crashing. Its supervisor calls this while that actor is down.
pub async fn park(world: &World, key: &IssueKey, cause: &str) {
    let parking = async {
        let input = Input::Abandoned { cause: cause.to_owned() };
        Stored::load(world, key).await?.take(world, key, input).await?
    };
    if let Err(error) = parking.await {
        tracing::error!(task = %key, %error, "a task could not be parked");
    }
}
