//! A proposal's rules.

use coli_protocol::{
    Change, Error, ErrorCode, Proposal, ProposalChange, ProposalId, ProposalKind, ProposalState, SessionId,
};
use coli_runtimes::Ending;

use super::{Notes, Order, Place, Record, Request, briefing, no_proposal};
use crate::owner::consultation::{Consultation, failure, require_unpaused};
use crate::owner::sessions::Sessions;
use crate::owner::{Context, Decision, Input};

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
    require_unpaused(cx)?;
    let session = SessionId::new(format!("{id}.1"));
    let consultation =
        Consultation::begin(session, briefing::session_kind(kind), model.as_deref(), (None, false), cx)?;
    let (mut sessions, mut spend) = (Sessions::default(), Vec::new());
    let proposal = Proposal::builder()
        .id(id.clone())
        .kind(kind)
        .sentence(sentence)
        .state(ProposalState::Writing)
        .session(sessions.start(consultation, &mut spend))
        .spend(spend)
        .created_at(cx.now)
        .build();
    Ok(Record { proposal, notes: Notes { place, placement, sessions } })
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
            Input::Events { session, events } => {
                if let Some(ending) = self.notes.sessions.take(&session, events, &mut self.proposal.spend) {
                    self.conclude(outcome(self, ending, cx), cx);
                }
            }
            Input::Progress { duty, result } => {
                // It could only read, so what may be left of it harms nothing.
                if let Err(error) = result {
                    tracing::warn!(proposal = %self.proposal.id, %error, "a session was not cleared away");
                }
                self.notes.sessions.on_cleared(&duty);
            }
            Input::Order { .. } | Input::Abandoned { .. } => {}
        }
        Ok(())
    }

    fn conclude(&mut self, state: ProposalState, cx: &Context<'_>) {
        self.proposal.state = state;
        self.proposal.session = None;
        self.notes.sessions.end(&mut self.proposal.spend, cx.now);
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
        ending => failed(failure(&ending)),
    }
}

fn failed(error: impl Into<String>) -> ProposalState {
    ProposalState::Failed { error: error.into() }
}
