//! A session's actor follows one runner. It publishes what is the session's own, activity and the
//! running figures, tells the scheduler what holds for the provider, and passes the rest to its owner.
//!
//! Each of the two stores the number of the last event that it applied. A restart replays from the
//! lower, and each skips what it has had.

mod keeper;
mod pump;
mod runners;
mod terminal;

use std::collections::BTreeMap;
use std::sync::Arc;

use coli_protocol::{Activity, Change, Error, Schedule, Session, SessionChange, SessionId};
use coli_providers::ProviderError;
use coli_runtimes::runner::{Job, Numbered, Spec};
use coli_runtimes::{Ending, Event, Input};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

pub use self::keeper::{Keeper, Upkeep};
use self::pump::Pump;
pub use self::runners::Runners;
pub use self::terminal::Terminal;
use crate::address::{self, Reply};
use crate::registry::{Entity, Publication, RegistryError, Revision};
use crate::scheduler::{self, limits};
use crate::supervision::{Panic, off_mailbox};
use crate::world::World;

/// What an owner starts a session's actor with.
pub struct Commission {
    pub session: Session,
    /// Run only if no runner has been started for this session yet.
    pub job: Job,
    pub variables: BTreeMap<String, String>,
    /// The last event that the owner has applied.
    pub applied: u64,
}

/// Events for a session's owner, which replies once it has stored what follows from them.
pub struct Report {
    pub session: SessionId,
    pub events: Vec<Numbered>,
    pub reply: Reply<Result<(), Error>>,
}

pub enum Message {
    Events(Vec<Numbered>, Reply<Result<(), Error>>),
    /// The last event has been passed on. The owner stops this actor.
    Drained,
    Panicked(Panic),
    #[cfg(feature = "faults")]
    Crash(crate::faults::Tripwire),
}

impl From<Panic> for Message {
    fn from(panic: Panic) -> Self {
        Self::Panicked(panic)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    cursor: u64,
}

struct SessionActor<M> {
    world: Arc<World>,
    owner: ActorRef<M>,
    commission: Commission,
    inputs: watch::Receiver<Vec<Input>>,
}

#[derive(Default)]
struct Following {
    revision: Revision,
    cursor: u64,
    pump: Option<AbortOnDropHandle<()>>,
}

impl<M: ractor::Message + From<Report>> Actor for SessionActor<M> {
    type Msg = Message;
    type State = Following;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<Following, ActorProcessingErr> {
        Ok(Following::default())
    }

    async fn post_start(
        &self,
        myself: ActorRef<Message>,
        state: &mut Following,
    ) -> Result<(), ActorProcessingErr> {
        let loaded = self.world.registry.load(self.entity()).await?;
        state.revision = loaded.revision;
        state.cursor = loaded.notes::<Notes>()?.unwrap_or_default().cursor;
        let pump = Pump {
            world: Arc::clone(&self.world),
            actor: myself.clone(),
            id: self.commission.session.id.clone(),
            after: state.cursor.min(self.commission.applied),
            inputs: self.inputs.clone(),
        };
        // With either cursor above zero the job has run, whatever has become of its spool.
        let Commission { session, job, variables, applied } = &self.commission;
        let spec = (state.cursor.max(*applied) == 0).then(|| Spec {
            dir: self.world.runners.dir_of(&session.id),
            job: job.clone(),
            variables: variables.clone(),
        });
        state.pump = Some(off_mailbox(&myself, pump.run(spec)));
        Ok(())
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut Following,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Events(mut events, reply) => {
                self.hide_secrets(&mut events).await;
                match self.publish_own(&events, state).await {
                    Ok(()) => reply.send(self.pass_on(events).await),
                    Err(RegistryError::Store(error)) => reply.send(Err(error.into())),
                    Err(error) => return Err(error.into()),
                }
            }
            Message::Drained => {}
            Message::Panicked(panic) => panic.resume(),
            #[cfg(feature = "faults")]
            Message::Crash(wire) => crate::faults::panic(wire),
        }
        Ok(())
    }
}

impl<M: ractor::Message + From<Report>> SessionActor<M> {
    fn entity(&self) -> Entity {
        Entity::Session(self.commission.session.id.clone())
    }

    async fn hide_secrets(&self, events: &mut [Numbered]) {
        let settings = self.world.settings();
        for Numbered { event, .. } in events {
            match (event, &self.commission.job) {
                (
                    Event::Activity { text, .. }
                    | Event::Ended {
                        ending:
                            Ending::OutOfAllowance { reason: text, .. } | Ending::NeedsSetup { reason: text, .. },
                    },
                    _,
                ) => *text = settings.secrets.redact(text),
                (Event::Checked { result }, Job::Checks { cwd, .. }) if !result.output.is_empty() => {
                    result.output = self.world.secrets_at(Some(cwd)).await.redact(&result.output);
                }
                _ => {}
            }
        }
    }

    async fn publish_own(&self, events: &[Numbered], state: &mut Following) -> Result<(), RegistryError> {
        let session = &self.commission.session;
        let is_new = state.revision == Revision::default();
        let created = is_new.then(|| SessionChange::Created { session: Box::new(session.clone()) });
        let mut cursor = state.cursor;
        let own = events.iter().filter(|event| event.number > state.cursor).filter_map(|event| {
            let change = own_change(event)?;
            cursor = event.number;
            Some(change)
        });
        let changes: Vec<_> = created
            .into_iter()
            .chain(own)
            .map(|change| Change::Session { key: session.id.clone(), change })
            .collect();
        if !changes.is_empty() {
            let publication =
                Publication::new(self.entity(), state.revision, changes).with_notes(&Notes { cursor })?;
            state.revision = self.world.registry.publish(publication).await?;
            state.cursor = cursor;
        }
        Ok(())
    }

    async fn pass_on(&self, mut events: Vec<Numbered>) -> Result<(), Error> {
        // First, so that the owner picks its next model knowing of the limit.
        let mut findings =
            Vec::from_iter(events.iter().filter_map(|it| limits::finding(&self.commission.session, it)));
        if !findings.is_empty() {
            let amendment = |schedule: &Schedule| {
                findings.retain(|finding| limits::is_news(finding, schedule));
                findings
            };
            scheduler::amend(&self.world, amendment).await?;
        }
        events.retain(|it| match it.event {
            Event::Context { .. } => true,
            Event::Quota { .. } => false,
            _ => own_change(it).is_none(),
        });
        if events.is_empty() {
            return Ok(());
        }
        let session = self.commission.session.id.clone();
        address::call(&self.owner, |reply| Report { session, events, reply }.into()).await?
    }
}

fn own_change(numbered: &Numbered) -> Option<SessionChange> {
    match &numbered.event {
        Event::Activity { kind, text } => {
            Some(SessionChange::Activity(Activity::new(numbered.at, *kind, text)))
        }
        Event::Tokens { tokens } => Some(SessionChange::Tokens { tokens: *tokens }),
        Event::Cost { micro_usd } => Some(SessionChange::Cost { cost_micro_usd: *micro_usd }),
        Event::Context { fill } => Some(SessionChange::Context { context: *fill }),
        _ => None,
    }
}

/// Ends whatever is left of a session that its owner has finished with: its processes first, and
/// then its directory and its record.
pub async fn discard(world: &World, id: &SessionId) -> Result<(), ProviderError> {
    world
        .runners
        .end(id)
        .await
        .map_err(|cause| ProviderError::unavailable(format!("Cannot end session {id}: {cause}.")))?;
    let entity = Entity::Session(id.clone());
    let loaded = world.registry.load(entity.clone()).await?;
    if loaded.state.session(id).is_some() {
        let removed = Change::Session { key: id.clone(), change: SessionChange::Removed };
        world.registry.publish(Publication::new(entity, loaded.revision, [removed])).await?;
    }
    Ok(())
}
