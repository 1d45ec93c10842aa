//! One confined session that the operator waits for. It takes no slot, and has nobody to ask.

use std::path::Path;
use std::time::Duration;

use coli_protocol::{
    Conversation, Error, ErrorCode, Owner, Pause, QuestionId, Session, SessionId, SessionKind, Spend,
    Timestamp,
};
use coli_runtimes::runner::{Job, Numbered};
use coli_runtimes::{Access, Brief, Ending, Event, Input};
use serde::{Deserialize, Serialize};

use super::Context;
use crate::Settings;
use crate::routing::{Assignment, Seat, Want, exclusions, must_wait};
use crate::session::Commission;
use crate::supervision::Backoff;

pub const MAX_REPLY_CHARS: usize = 8000;
pub const RECENT_EXCHANGES: usize = 40;
const RETRIES: u32 = 3;
const OVERLOAD_DELAY: Backoff = Backoff { first: Duration::from_secs(30), longest: Duration::from_mins(5) };
pub const NOBODY_THERE: &str = "Nobody can answer now. Make an assumption, and list it as open.";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Consultation {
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

/// What a consultation's agent is given.
pub struct Matter<'a> {
    pub owner: Owner,
    pub title: String,
    pub cwd: &'a Path,
    pub access: Access,
    pub prompt: String,
    pub output_schema: serde_json::Value,
}

impl Consultation {
    /// It resumes `earlier` if it is routed to that conversation's runtime, which `stays` makes likely.
    pub fn begin(
        id: SessionId,
        kind: SessionKind,
        model: Option<&str>,
        (earlier, stays): (Option<&Conversation>, bool),
        cx: &Context<'_>,
    ) -> Result<Self, Error> {
        let stay_on = earlier.filter(|_| stays).map(|it| it.runtime.as_str());
        let route = cx.router().route(&Want {
            kind,
            model,
            difficulty: None,
            stay_on,
            seat: Seat::Exempt,
            is_away: false,
        });
        let agent = Assignment::of(&route).ok_or_else(|| {
            let code = if must_wait(&route) { ErrorCode::Refused } else { ErrorCode::Unsupported };
            Error::new(code, exclusions(&route.candidates, &cx.settings.calendar, cx.now))
        })?;
        let can_resume = cx.agents.capabilities(&agent.runtime).resume;
        let conversation = earlier.filter(|it| can_resume && it.runtime == agent.runtime).cloned();
        let is_resumed = conversation.is_some();
        Ok(Self { id, kind, agent, started_at: cx.now, conversation, is_resumed, applied: 0, asked: None })
    }

    pub fn ledger_entry(&self) -> Spend {
        let entry = Spend::builder().session(self.id.clone()).kind(self.kind).runtime(&self.agent.runtime);
        entry.maybe_model(self.agent.model.clone()).started_at(self.started_at).build()
    }

    /// Its entry is the `ledger`'s last. Gives its ending, once that has come.
    pub fn take(
        &mut self,
        session: &SessionId,
        events: Vec<Numbered>,
        ledger: &mut [Spend],
    ) -> Option<Ending> {
        let entry = ledger.last_mut().filter(|_| *session == self.id)?;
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

    /// Gives the session that is left to be cleared away.
    pub fn close(self, ledger: &mut [Spend], now: Timestamp) -> SessionId {
        ledger
            .iter_mut()
            .filter(|entry| entry.session == self.id)
            .for_each(|entry| entry.ended_at = Some(now));
        self.id
    }

    pub fn inputs(&self) -> Vec<Input> {
        let answer = |(id, count)| Input::Answer { id, answers: vec![NOBODY_THERE.to_owned(); count] };
        Vec::from_iter(self.asked.clone().map(answer))
    }

    pub fn commission(&self, matter: Matter<'_>, settings: &Settings) -> Commission {
        let Assignment { runtime, model, fallback_model } = self.agent.clone();
        let brief = Brief::builder()
            .owner(matter.owner.clone())
            .title(matter.title)
            .kind(self.kind)
            .cwd(matter.cwd)
            .prompt(matter.prompt)
            .maybe_resume(self.conversation.clone().filter(|_| self.is_resumed).map(|it| it.id))
            .maybe_model(model.clone())
            .maybe_fallback_model(fallback_model)
            .access(matter.access)
            .deny_tools(settings.deny_tools.clone())
            .output_schema(matter.output_schema)
            .maybe_program(settings.programs.get(&runtime).cloned())
            .build();
        let session =
            Session::builder().id(self.id.clone()).owner(matter.owner).kind(self.kind).runtime(&runtime);
        Commission {
            session: session.maybe_model(model).started_at(self.started_at).build(),
            job: Job::Agent {
                runtime,
                brief: Box::new(brief),
                carries: Vec::new(),
                bounds: settings.bounds(0, 0),
            },
            variables: [].into(),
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

/// When to try again a turn whose session has ended so, if at all.
pub fn retry_at(ending: &Ending, attempts: u32, now: Timestamp) -> Option<Timestamp> {
    match ending {
        Ending::Failed { .. } | Ending::NeedsSetup { .. } | Ending::OverBudget => None,
        _ if attempts >= RETRIES => None,
        Ending::Overloaded { .. } => Some(now + OVERLOAD_DELAY.after(attempts)),
        _ => Some(now),
    }
}

/// Why a session that has not finished ended.
pub fn failure(ending: &Ending) -> &str {
    match ending {
        Ending::OverBudget => "It has spent the whole `budget` of a task.",
        ending => ending.reason().unwrap_or("The agent ended before it had finished."),
    }
}
