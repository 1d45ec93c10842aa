//! A session's actor follows one runner. It publishes what is the session's own, activity and the
//! running figures, tells the scheduler what holds for the provider, and passes the rest to its owner.
//!
//! Each of the two stores the number of the last event that it applied. A restart replays from the
//! lower, and each skips what it has had.

mod commands;
pub mod coordination;
mod handle;
mod pump;
mod redaction;
mod terminal;
mod tool_calls;

use std::sync::Arc;

use coli_protocol::{
    Activity, ActivityKind, Change, Error, Schedule, Session, SessionChange, SessionId, Timestamp,
};
use coli_providers::ProviderError;
use coli_providers::secrets::Secrets;
use coli_runtimes::runner::{Job, Numbered};
use coli_runtimes::{CallId, Event, Input};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

pub use self::commands::{Ran, end_commands, run_commands};
pub use self::handle::SessionHandle;
use self::pump::Pump;
pub use self::terminal::Terminal;
use self::tool_calls::ToolCalls;
use crate::records::{Entity, Revision};
use crate::registry::{Publication, RegistryError};
use crate::scheduler::{self, limits};
use crate::session::coordination::{Call, Opening, Seat};
use crate::support::actor::{Actor, Handled, Mailbox};
use crate::support::address::Reply;
use crate::world::World;
use crate::world::environment::Surroundings;
use crate::world::mail::channel::Mark;
use crate::world::site::Site;

/// What an owner starts a session's actor with.
pub struct SessionSpec {
    pub session: Session,
    /// Run only if no runner has been started for this session yet.
    pub job: Job,
    pub surroundings: Surroundings,
    /// Absent if it has no part in coordination.
    pub seat: Option<Seat>,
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
    Answered(CallId, Input),
    Notices(Vec<Input>),
    /// Why its host is out of reach, or that it no longer is.
    Outage(Option<String>),
    /// The last event has been passed on, or the engine is stopping. The owner stops this actor.
    Drained,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    cursor: u64,
    calls: Vec<Call>,
    opening: Opening,
}

/// Passes a report to the session's owner.
type Tell = Box<dyn Fn(Report) + Send + Sync>;

#[derive(derive_new::new)]
struct SessionActor {
    myself: Mailbox<Message>,
    world: Arc<World>,
    owner: Tell,
    spec: SessionSpec,
    inputs: watch::Receiver<Vec<Input>>,
    #[new(default)]
    revision: Revision,
    #[new(default)]
    notes: Notes,
    #[new(default)]
    outage: Option<String>,
    #[new(default)]
    secrets: Secrets,
    tool_calls: ToolCalls,
    #[new(default)]
    pump: Option<AbortOnDropHandle<()>>,
}

impl Actor for SessionActor {
    type Message = Message;

    async fn start(&mut self) -> Handled {
        let loaded = self.world.registry.load(self.entity()).await?;
        self.revision = loaded.revision;
        self.secrets = self.secrets().await?;
        self.outage = loaded.state.sessions().next().and_then(|session| session.outage.clone());
        self.notes = loaded.notes()?.unwrap_or_default();
        let SessionSpec { session, surroundings, applied, .. } = &self.spec;

        let pump = Pump {
            world: Arc::clone(&self.world),
            actor: self.myself.clone(),
            id: session.id.clone(),
            after: self.notes.cursor.min(*applied),
            workplace: session.workplace.clone(),
            surroundings: surroundings.clone(),
            inputs: self.inputs.clone(),
            own_inputs: self.tool_calls.inputs(),
        };
        // With either cursor above zero the job has run, whatever has become of its spool.
        let job = match self.notes.cursor.max(*applied) {
            0 => Some(self.job().await?),
            _ => None,
        };
        self.tool_calls.attend_to(&self.notes.calls);
        self.tool_calls.push(Vec::new(), &self.notes.opening);
        self.pump = Some(self.myself.beside(pump.run(job)));
        Ok(())
    }

    async fn handle(&mut self, message: Message) -> Handled {
        match message {
            Message::Events(mut events, reply) => {
                events.iter_mut().for_each(|it| redaction::hide(&mut it.event, &self.secrets));
                // Before the next call is begun, or that could read the same posts again.
                let told = self.tool_calls.pass_on_receipts(&events).await;
                if let Err(error) = told.and(self.tool_calls.abandon(&self.notes.abandoned_in(&events)).await)
                {
                    reply.send(Err(error));
                    return Ok(());
                }
                match self.publish_own(&events).await {
                    Ok(()) => {
                        self.tool_calls.attend_to(&self.notes.calls);
                        reply.send(self.pass_on(events).await);
                    }
                    Err(RegistryError::Store(error)) => reply.send(Err(error.into())),
                    Err(error) => return Err(error.into()),
                }
            }
            Message::Answered(call, result) => self.tool_calls.on_answered(call, result),
            Message::Notices(notices) => self.tool_calls.push(notices, &self.notes.opening),
            Message::Outage(outage) => match self.publish_outage(outage).await {
                Err(RegistryError::Store(error)) => tracing::warn!(%error, "an outage could not be stored"),
                published => published?,
            },
            Message::Drained => {}
        }
        Ok(())
    }
}

impl SessionActor {
    fn entity(&self) -> Entity {
        Entity::Session(self.spec.session.id.clone())
    }

    /// The owner's job, with what its seat adds.
    async fn job(&mut self) -> Handled<Job> {
        let SessionSpec { job, seat, session, .. } = &self.spec;
        let (job, Some(seat), Some(runtime)) = (job.clone(), seat.clone(), &session.runtime) else {
            return Ok(job.clone());
        };
        let has_tools = self.world.agents.capabilities(runtime).tools;
        let stored = (self.revision != Revision::default()).then(|| self.notes.opening.clone());
        let equipping = self.world.registry.read(move |view| {
            let opening = stored.unwrap_or_else(|| Opening::of(&seat, view.state()));
            (opening.equip(job, &seat, has_tools, view.state()), opening)
        });
        let (job, opening) = equipping.await?;
        self.notes.opening = opening;
        Ok(job?)
    }

    async fn secrets(&self) -> Handled<Secrets> {
        let task = match self.spec.session.owner.task() {
            Some(key) => self.world.task(key).await?,
            None => None,
        };
        Ok(match task {
            Some(task) => self.world.secrets_of(&task).await,
            None => self.world.settings().secrets.clone(),
        })
    }

    async fn publish_own(&mut self, events: &[Numbered]) -> Result<(), RegistryError> {
        let session = &self.spec.session;
        let is_new = self.revision == Revision::default();
        let created = is_new.then(|| SessionChange::Created { session: Box::new(session.clone()) });
        let mut notes = self.notes.clone();
        let own = events
            .iter()
            .filter(|event| event.number > self.notes.cursor)
            .filter_map(|event| notes.take(event));
        let changes = Vec::from_iter(
            created.into_iter().chain(own).map(|change| Change::Session { key: session.id.clone(), change }),
        );
        if is_new || notes != self.notes {
            let publication = Publication::new(self.entity(), self.revision, changes).with_notes(&notes)?;
            self.revision = self.world.registry.publish(publication).await?;
            self.notes = notes;
        }
        Ok(())
    }

    async fn publish_outage(&mut self, outage: Option<String>) -> Result<(), RegistryError> {
        if outage == self.outage {
            return Ok(());
        }
        let (kind, text) = match &outage {
            Some(words) => (ActivityKind::Warning, words.as_str()),
            None => (ActivityKind::Note, "Its host is in reach again."),
        };
        let line = SessionChange::Activity(Activity::new(Timestamp::now(), kind, text));
        let key = &self.spec.session.id;
        let changes = [line, SessionChange::Outage { outage: outage.clone() }]
            .map(|change| Change::Session { key: key.clone(), change });
        let publication = Publication::new(self.entity(), self.revision, changes).with_notes(&self.notes)?;
        self.revision = self.world.registry.publish(publication).await?;
        self.outage = outage;
        Ok(())
    }

    async fn pass_on(&self, mut events: Vec<Numbered>) -> Result<(), Error> {
        // First, so that the owner picks its next model knowing of the limit.
        let mut findings =
            Vec::from_iter(events.iter().filter_map(|it| limits::finding(&self.spec.session, it)));
        if !findings.is_empty() {
            let amendment = |schedule: &Schedule| {
                findings.retain(|finding| limits::is_news(finding, schedule));
                findings
            };
            scheduler::amend(&self.world, amendment).await?;
        }
        events.retain(|it| match &it.event {
            Event::Context { .. } => true,
            Event::Quota { .. } | Event::ToolAnswered { .. } => false,
            Event::Receipt { message, .. } => Mark::of(message).is_none(),
            _ => own_change(it).is_none(),
        });
        if events.is_empty() {
            return Ok(());
        }
        let (reply, stored) = Reply::channel();
        (self.owner)(Report { session: self.spec.session.id.clone(), events, reply });
        stored.await?
    }
}

impl Notes {
    /// The calls that the runner failed by itself, in the events that are new.
    fn abandoned_in(&self, events: &[Numbered]) -> Vec<Call> {
        let mut notes = self.clone();
        let mut abandoned = Vec::new();
        for numbered in events.iter().filter(|it| it.number > self.cursor) {
            if let Event::ToolAnswered { id, is_abandoned: true } = numbered.event {
                abandoned.extend(notes.calls.iter().find(|call| call.id == id).cloned());
            }
            notes.take(numbered);
        }
        abandoned
    }

    /// Takes an event if it is the session's own, and gives the change that shows of it.
    fn take(&mut self, numbered: &Numbered) -> Option<SessionChange> {
        let change = own_change(numbered);
        match &numbered.event {
            Event::ToolCalled { id, tool, input } => {
                self.calls.push(Call { id: *id, tool: tool.clone(), input: input.clone(), at: numbered.at })
            }
            Event::ToolAnswered { id, .. } => self.calls.retain(|call| call.id != *id),
            _ if change.is_none() => return None,
            _ => {}
        }
        self.cursor = numbered.number;
        change
    }
}

fn own_change(numbered: &Numbered) -> Option<SessionChange> {
    match &numbered.event {
        Event::Activity { kind, text } => {
            Some(SessionChange::Activity(Activity::new(numbered.at, *kind, text)))
        }
        Event::ToolCalled { tool, input, .. } => Some(SessionChange::Activity(Activity::new(
            numbered.at,
            ActivityKind::Tool,
            Call::line(tool, input),
        ))),
        Event::Tokens { tokens } => Some(SessionChange::Tokens { tokens: *tokens }),
        Event::Cost { micro_usd } => Some(SessionChange::Cost { cost_micro_usd: *micro_usd }),
        Event::Context { fill } => Some(SessionChange::Context { context: *fill }),
        _ => None,
    }
}

/// Ends whatever is left of a session that its owner has finished with: its processes first, and
/// then its directory and its record.
pub async fn discard(world: &World, id: &SessionId) -> Result<(), ProviderError> {
    end_at(&world.here, world, id).await?;
    let entity = Entity::Session(id.clone());
    let loaded = world.registry.load(entity.clone()).await?;
    if loaded.state.session(id).is_some() {
        let removed = Change::Session { key: id.clone(), change: SessionChange::Removed };
        world.registry.publish(Publication::new(entity, loaded.revision, [removed])).await?;
    }
    Ok(())
}

/// Returns once the session's processes at this site are confirmed gone.
pub async fn end_at(site: &Site, world: &World, id: &SessionId) -> Result<(), ProviderError> {
    let ended = world.runners.end(site, id).await;
    ended.map_err(|cause| ProviderError::unavailable(format!("Cannot end session {id}: {cause}.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_the_runner_failed_is_taken_back_once() {
        let called =
            |id| Event::ToolCalled { id: CallId(id), tool: "claim_resource".into(), input: ().into() };
        let answered = |id, is_abandoned| Event::ToolAnswered { id: CallId(id), is_abandoned };
        let events =
            [called(1), answered(1, true), called(2), answered(2, false), called(3), answered(3, true)];
        let numbered = events.into_iter().zip(1..).map(|(event, number)| Numbered {
            number,
            at: Default::default(),
            event,
        });
        let events = Vec::from_iter(numbered);
        let mut notes = Notes::default();
        let abandoned =
            |notes: &Notes| Vec::from_iter(notes.abandoned_in(&events).iter().map(|call| call.id.0));

        notes.take(&events[0]);
        assert_eq!(abandoned(&notes), [1, 3]);
        notes.take(&events[1]);
        assert_eq!(abandoned(&notes), [3]);
    }
}
