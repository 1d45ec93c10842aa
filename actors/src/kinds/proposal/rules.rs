//! A proposal's rules.

use coli_protocol::command::Propose;
use coli_protocol::{
    Change, Error, ErrorCode, Proposal, ProposalChange, ProposalId, ProposalKind, ProposalState, SessionId,
};
use coli_runtimes::Ending;

use super::{Notes, Order, Record, WorkingDir, briefing, no_proposal};
use crate::entity::agenda::OrderState;
use crate::entity::side_session::{SideSession, failure, require_unpaused};
use crate::entity::{Context, Decision, Input};

pub fn decide(
    id: &ProposalId,
    before: Option<&Record>,
    input: Input<Record>,
    cx: &Context<'_>,
) -> Result<Decision<Record>, Error> {
    let mut record = match (before.cloned(), input) {
        (Some(mut record), input) => record.take(input, cx).map(|()| record)?,
        (None, Input::Order { id: order, order: Order::Write(request, working_dir) }) => {
            let mut record = begin(id, request, working_dir, cx)?;
            record.notes.agenda.remember(order, OrderState::Done);
            record
        }
        (None, _) => return Err(no_proposal(id)),
    };
    record.notes.agenda.settle_if_cleared();
    record.proposal.session = record.notes.sessions.running_id();
    let is_changed = before.is_none_or(|before| before.proposal != record.proposal);
    let saved = is_changed.then(|| ProposalChange::Saved { proposal: Box::new(record.proposal.clone()) });
    let changes = Vec::from_iter(saved.map(|change| Change::Proposal { key: id.clone(), change }));
    Ok(Decision { record: Some(record), changes })
}

fn begin(
    id: &ProposalId,
    request: Propose,
    working_dir: WorkingDir,
    cx: &Context<'_>,
) -> Result<Record, Error> {
    let Propose { kind, sentence, model, placement, .. } = request;
    if kind == ProposalKind::Project && !cx.tracker.projects {
        return Err(Error::new(ErrorCode::Unsupported, "This tracker has no projects."));
    }
    require_unpaused(cx)?;
    let session = SessionId::new(format!("{id}.1"));
    let side_session =
        SideSession::begin(session, briefing::session_kind(kind), model.as_deref(), (None, false), cx)?;
    let proposal = Proposal::builder().id(id.clone()).kind(kind).sentence(sentence);
    let mut proposal = proposal.state(ProposalState::Writing).created_at(cx.now).build();
    let mut notes = Notes { working_dir, placement, ..Notes::default() };
    notes.sessions.start(side_session, &mut proposal.spend);
    Ok(Record { proposal, notes })
}

impl Record {
    fn take(&mut self, input: Input<Self>, cx: &Context<'_>) -> Result<(), Error> {
        match input {
            Input::Order { id, .. } if self.notes.agenda.has_taken(&id) => {}
            Input::Order { id, order } => {
                self.obey(order, cx)?;
                self.notes.agenda.remember(id, OrderState::AwaitsQuiet);
            }
            Input::Events { session, events } => {
                if let Some(ending) = self.notes.sessions.take(&session, events, &mut self.proposal.spend) {
                    self.conclude(outcome(self, ending, cx), cx);
                }
            }
            Input::Progress { duty, result } => self.notes.agenda.on_cleared(&duty, &result, cx.now),
            Input::Alarm(at) => self.notes.agenda.on_alarm(at),
            Input::Abandoned { cause } => self.stop(format!("coli kept crashing on it: {cause}."), cx),
        }
        Ok(())
    }

    fn obey(&mut self, order: Order, cx: &Context<'_>) -> Result<(), Error> {
        match (order, &self.proposal.state) {
            (Order::Write(..), _) => {}
            (Order::Filed(name), _) => self.conclude(ProposalState::Filed { name }, cx),
            (Order::Discard, ProposalState::Filed { name }) => {
                return Err(Error::wrong_state(format!("{} has been filed, as {name}.", self.proposal.id)));
            }
            (Order::Discard, _) => self.conclude(ProposalState::Discarded, cx),
            (Order::Suspend, _) => self.stop("The daemon was stopped.".to_owned(), cx),
        }
        Ok(())
    }

    fn stop(&mut self, why: String, cx: &Context<'_>) {
        if self.proposal.state == ProposalState::Writing {
            self.conclude(failed(why), cx);
        }
    }

    fn conclude(&mut self, state: ProposalState, cx: &Context<'_>) {
        self.proposal.state = state;
        self.notes.sessions.end(&mut self.proposal.spend, &mut self.notes.agenda, cx.now);
    }
}

fn outcome(record: &Record, ending: Ending, cx: &Context<'_>) -> ProposalState {
    let kind = record.proposal.kind;
    let placement = &record.notes.placement;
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

#[cfg(test)]
mod tests {
    use coli_protocol::Spend;

    use super::*;
    use crate::entity::tests::{History, Simulated};

    impl Simulated for Record {
        fn ledger(&self) -> &[Spend] {
            &self.proposal.spend
        }

        fn cleared_by(session: &SessionId) -> Option<&SessionId> {
            Some(session)
        }

        fn success(&self, _: &SessionId) -> Option<()> {
            Some(())
        }
    }

    #[test]
    fn a_session_that_could_not_be_ended_is_tried_again() {
        let mut history = History::<Record>::of(ProposalId::new("p-1"));
        let request = || Propose::new(ProposalKind::Issue, "A flag".into());
        history.order(|| Order::Write(request(), WorkingDir::default())).unwrap();
        let discard = history.order(|| Order::Discard).unwrap();
        assert_eq!(history.outcome_of(&discard), None);
        history.assert_retries_a_failed_ending();
        assert_eq!(history.outcome_of(&discard), Some(Ok(())));
    }
}
