//! A proposal's rules.

use coli_protocol::{
    Change, Error, ErrorCode, Proposal, ProposalChange, ProposalId, ProposalKind, ProposalState, SessionId,
    Spend,
};
use coli_runtimes::runner::Numbered;
use coli_runtimes::{Ending, Event};

use super::{Notes, Order, Place, Record, Request, briefing, no_proposal};
use crate::owner::{Context, Decision, Input};
use crate::routing::{Assignment, Seat, Want, exclusions, must_wait};

pub fn decide(
    id: &ProposalId,
    before: Option<&Record>,
    input: Input<Record>,
    cx: &Context<'_>,
) -> Result<Decision<Record>, Error> {
    let record = match (before.cloned(), input) {
        (Some(mut record), input) => record.take(input, cx).map(|()| record)?,
        (None, Input::Order { order: Order::Write(request, place), .. }) => begin(id, request, place, cx)?,
        (None, _) => return Err(no_proposal(id)),
    };
    let is_changed = before.is_none_or(|before| before.proposal != record.proposal);
    let saved = is_changed.then(|| ProposalChange::Saved { proposal: Box::new(record.proposal.clone()) });
    let changes = Vec::from_iter(saved.map(|change| Change::Proposal { key: id.clone(), change }));
    Ok(Decision { record: Some(record), changes })
}

fn begin(id: &ProposalId, request: Request, place: Place, cx: &Context<'_>) -> Result<Record, Error> {
    let Request { kind, sentence, model, placement } = request;
    let unsupported = |message: &str| Error::new(ErrorCode::Unsupported, message);
    if kind == ProposalKind::Project && !cx.tracker.projects {
        return Err(unsupported("This tracker has no projects."));
    }
    let want = Want {
        kind: briefing::session_kind(kind),
        model: model.as_deref(),
        difficulty: None,
        stay_on: None,
        seat: Seat::Exempt,
    };
    let route = cx.router().route(&want);
    let agent = Assignment::of(&route).ok_or_else(|| {
        let code = if must_wait(&route) { ErrorCode::Refused } else { ErrorCode::Unsupported };
        Error::new(code, exclusions(&route.candidates, &cx.settings.calendar, cx.now))
    })?;
    let session = SessionId::new(format!("{id}.1"));
    let entry =
        Spend::builder().session(session.clone()).kind(briefing::session_kind(kind)).runtime(&agent.runtime);
    let proposal = Proposal::builder()
        .id(id.clone())
        .kind(kind)
        .sentence(sentence)
        .state(ProposalState::Writing)
        .session(session)
        .spend(vec![entry.maybe_model(agent.model.clone()).started_at(cx.now).build()])
        .created_at(cx.now)
        .build();
    Ok(Record { proposal, notes: Notes { place, placement, agent: Some(agent), ..Notes::default() } })
}

impl Record {
    fn take(&mut self, input: Input<Self>, cx: &Context<'_>) -> Result<(), Error> {
        let is_writing = self.proposal.state == ProposalState::Writing;
        match input {
            Input::Order { order: Order::Filed(name), .. } => {
                self.conclude(ProposalState::Filed { name }, cx)
            }
            Input::Order { order: Order::Discard, .. } => {
                if let ProposalState::Filed { name } = &self.proposal.state {
                    return Err(Error::wrong_state(format!(
                        "{} has been filed, as {name}.",
                        self.proposal.id
                    )));
                }
                self.conclude(ProposalState::Discarded, cx);
            }
            Input::Order { order: Order::Suspend, .. } if is_writing => {
                self.conclude(failed("The daemon was stopped."), cx)
            }
            Input::Abandoned { cause } if is_writing => {
                self.conclude(failed(format!("coli kept crashing on it: {cause}.")), cx)
            }
            Input::Events { events, .. } => {
                for Numbered { number, event, .. } in events {
                    if self.proposal.session.is_some() && self.notes.applied < number {
                        self.notes.applied = number;
                        self.on_event(event, cx);
                    }
                }
            }
            Input::Progress { result, .. } => {
                // It could only read, so what may be left of it harms nothing.
                if let Err(error) = result {
                    tracing::warn!(proposal = %self.proposal.id, %error, "a session was not cleared away");
                }
                self.notes.leftover = None;
            }
            Input::Order { .. } | Input::Abandoned { .. } => {}
        }
        Ok(())
    }

    fn on_event(&mut self, event: Event, cx: &Context<'_>) {
        let Some(entry) = self.proposal.spend.last_mut() else { return };
        match event {
            Event::TurnStarted => entry.incomplete = true,
            Event::TurnEnded { usage } => {
                entry.incomplete = false;
                usage.iter().for_each(|usage| entry.add(usage));
            }
            Event::Unreported { .. } => entry.incomplete = true,
            Event::Asked { id, questions, .. } => self.notes.asked = Some((id, questions.len())),
            Event::Ended { ending } => self.conclude(outcome(self, ending, cx), cx),
            _ => {}
        }
    }

    fn conclude(&mut self, state: ProposalState, cx: &Context<'_>) {
        self.proposal.state = state;
        if let Some(session) = self.proposal.session.take() {
            self.notes.leftover = Some(session);
            self.proposal.spend.iter_mut().for_each(|entry| entry.ended_at = Some(cx.now));
        }
    }
}

fn outcome(record: &Record, ending: Ending, cx: &Context<'_>) -> ProposalState {
    let (kind, placement) = (record.proposal.kind, &record.notes.placement);
    match ending {
        Ending::Finished { output, .. } => {
            match briefing::read_result(kind, output.unwrap_or_default(), placement, cx.tracker.priorities) {
                Ok(content) => ProposalState::Written { content },
                Err(cause) => failed(format!("The agent gave no {kind} ({cause}).")),
            }
        }
        Ending::OverBudget => failed("It has spent the whole `budget` of a task."),
        ending => failed(ending.reason().unwrap_or("The agent ended before it had finished.")),
    }
}

fn failed(error: impl Into<String>) -> ProposalState {
    ProposalState::Failed { error: error.into() }
}
