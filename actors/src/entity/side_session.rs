//! One confined session that the operator waits for. It takes no slot, and has nobody to ask.

use coli_protocol::{
    Conversation, Error, Pause, QuestionId, Session, SessionId, SessionKind, Spend, Timestamp,
};
use coli_runtimes::runner::Numbered;
use coli_runtimes::{Brief, Ending, Event, Input};
use serde::{Deserialize, Serialize};

use super::Context;
use crate::session::SessionSpec;
use crate::settings::Settings;
use crate::settings::routing::Assignment;
use crate::world::environment::Surroundings;

pub const NOBODY_THERE: &str = "Nobody can answer now. Make an assumption, and list it as open.";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SideSession {
    pub id: SessionId,
    kind: SessionKind,
    pub agent: Assignment,
    started_at: Timestamp,
    /// The one that it resumes, and then the one that it has.
    pub conversation: Option<Conversation>,
    pub is_resumed: bool,
    /// The number of its last event that was applied.
    applied: u64,
    /// What the agent has asked, and how many questions that holds.
    asked: Option<(QuestionId, usize)>,
}

impl SideSession {
    /// It resumes `earlier` if it is routed to that conversation's runtime, which `stays` makes likely.
    pub fn begin(
        id: SessionId,
        kind: SessionKind,
        model: Option<&str>,
        (earlier, stays): (Option<&Conversation>, bool),
        cx: &Context<'_>,
    ) -> Result<Self, Error> {
        let stay_on = if stays { earlier.map(|it| it.runtime.as_str()) } else { None };
        let agent = cx.assign_exempt(kind, model, stay_on)?;
        let can_resume = cx.agents.capabilities(&agent.runtime).resume;
        let conversation = earlier.filter(|it| can_resume && it.runtime == agent.runtime).cloned();
        let is_resumed = conversation.is_some();
        Ok(Self { id, kind, agent, started_at: cx.now, conversation, is_resumed, applied: 0, asked: None })
    }

    pub(super) fn ledger_entry(&self) -> Spend {
        let entry = Spend::builder().session(self.id.clone()).kind(self.kind).runtime(&self.agent.runtime);
        entry.maybe_model(self.agent.model.clone()).started_at(self.started_at).build()
    }

    pub(super) fn take(&mut self, events: Vec<Numbered>, entry: &mut Spend) -> Option<Ending> {
        for Numbered { number, event, .. } in events {
            if number <= self.applied {
                continue;
            }
            self.applied = number;
            match event {
                Event::Conversation { id } => {
                    self.conversation = Some(Conversation::new(&self.agent.runtime, id))
                }
                Event::TurnStarted | Event::Unreported { .. } => entry.incomplete = true,
                Event::TurnEnded { usage } => {
                    entry.incomplete = false;
                    usage.iter().for_each(|usage| entry.add(usage));
                }
                Event::Asked { id, questions, .. } => self.asked = Some((id, questions.len())),
                Event::Ended { ending } => return Some(ending),
                _ => {}
            }
        }
        None
    }

    pub(super) fn inputs(&self) -> Vec<Input> {
        let answer = |(id, count)| Input::Answer { id, answers: vec![NOBODY_THERE.to_owned(); count] };
        Vec::from_iter(self.asked.clone().map(answer))
    }

    /// Adds to `brief` what follows from the session's agent and from the settings.
    pub fn session_spec(
        &self,
        mut brief: Brief,
        surroundings: Surroundings,
        settings: &Settings,
    ) -> SessionSpec {
        brief.resume = if self.is_resumed { self.conversation.clone().map(|it| it.id) } else { None };
        let session = Session::builder()
            .id(self.id.clone())
            .owner(brief.owner.clone())
            .kind(self.kind)
            .runtime(&self.agent.runtime);
        SessionSpec {
            session: session.maybe_model(self.agent.model.clone()).started_at(self.started_at).build(),
            job: self.agent.job(brief, Vec::new(), settings.bounds(0, 0), settings),
            surroundings,
            seat: None,
            applied: self.applied,
        }
    }
}

pub fn require_unpaused(cx: &Context<'_>) -> Result<(), Error> {
    match cx.schedule.pause {
        Some(Pause::Requested) => {
            Err(Error::wrong_state("coli is paused, so no agent starts. `coli unpause` comes first."))
        }
        _ => Ok(()),
    }
}

/// Why a session that has not finished ended.
pub fn failure(ending: &Ending) -> &str {
    match ending {
        Ending::OverBudget => "It has spent the whole `budget` of a task.",
        ending => ending.reason().unwrap_or("The agent ended before it had finished."),
    }
}
