//! The conversation with the planner: a turn at a time, or in the operator's terminal.

use std::path::PathBuf;

use coli_protocol::{
    Error, ErrorCode, Exchange, IssueLink, MAX_TEXT_BYTES, OperationId, SessionId, SessionKind, Spend,
};
use coli_providers::host::ProcessId;
use coli_runtimes::Ending;

use super::Machine;
use crate::owner::consultation::{
    Consultation, MAX_REPLY_CHARS, RECENT_EXCHANGES, failure, require_unpaused, retry_at,
};
use crate::owner::push_recent;
use crate::plan::briefing;
use crate::plan::notes::Turn;
use crate::session::Terminal;
use crate::text::clip;

impl Machine<'_> {
    pub(super) fn begin_turn(&mut self, order: &OperationId, said: Option<String>) -> Result<(), Error> {
        self.require_idle()?;
        require_unpaused(self.cx)?;
        // That no model can take it is a refusal now, and not a failure later.
        self.consult()?;
        if let Some(said) = &said {
            let exchange = Exchange::builder().said(clip(said, MAX_REPLY_CHARS)).at(self.cx.now).build();
            push_recent(&mut self.plan.chat, exchange, RECENT_EXCHANGES);
        }
        self.notes.turn = Some(Turn { order: order.clone(), said, attempts: 0, not_before: self.cx.now });
        (self.notes.may_have_worktree, self.plan.error) = (true, None);
        Ok(())
    }

    fn consult(&self) -> Result<Consultation, Error> {
        let id = SessionId::new(format!("{}.{}", self.plan.id, self.plan.spend.len() + 1));
        Consultation::begin(
            id,
            SessionKind::Plan,
            self.plan.model.as_deref(),
            (self.plan.conversation.as_ref(), true),
            self.cx,
        )
    }

    pub(super) fn on_prepared(&mut self, worktree: PathBuf, existing: Vec<IssueLink>) {
        // Agents keep conversations by directory.
        if self.plan.worktree.replace(worktree) != self.plan.worktree {
            self.plan.conversation = None;
        }
        match self.consult() {
            Ok(consultation) => {
                self.plan.spend.push(consultation.ledger_entry());
                (self.plan.session, self.plan.error) = (Some(consultation.id.clone()), None);
                (self.notes.consultation, self.notes.existing) = (Some(consultation), existing);
            }
            Err(refusal) => self.give_up(&refusal.message),
        }
    }

    pub(super) fn on_ending(&mut self, ending: Ending) {
        self.end_session();
        let Some(turn) = &mut self.notes.turn else { return };
        if let Ending::Finished { last_words, output } = ending {
            return self.on_finished(briefing::read_result(output, last_words));
        }
        let Some(at) = retry_at(&ending, turn.attempts, self.cx.now) else {
            return self.give_up(failure(&ending));
        };
        (turn.not_before, turn.attempts) = (at, turn.attempts + 1);
        self.plan.conversation.take_if(|_| ending == Ending::ConversationLost);
        self.plan.error = Some(format!("{} It is started again.", failure(&ending)));
    }

    fn on_finished(&mut self, (reply, draft): (String, Option<String>)) {
        if draft.as_ref().is_some_and(|draft| draft.len() > MAX_TEXT_BYTES) {
            return self
                .give_up(&format!("The planner's draft is past the limit of {MAX_TEXT_BYTES} bytes."));
        }
        if self.notes.turn.take().is_some_and(|turn| turn.said.is_none()) {
            return self.open_terminal_entry();
        }
        draft.iter().for_each(|draft| self.set_draft(draft));
        self.plan
            .chat
            .last_mut()
            .into_iter()
            .for_each(|exchange| exchange.reply = Some(clip(&reply, MAX_REPLY_CHARS)));
        self.notice = Some("The planner has replied.".to_owned());
    }

    fn end_session(&mut self) {
        let Some(consultation) = self.notes.consultation.take() else { return };
        self.plan.conversation = consultation.conversation.clone().or(self.plan.conversation.take());
        (self.plan.session, self.notes.existing) = (None, Vec::new());
        self.notes.leftovers.push(consultation.close(&mut self.plan.spend, self.cx.now));
    }

    pub(super) fn give_up(&mut self, error: &str) {
        self.end_session();
        if let Some(turn) = self.notes.turn.take() {
            (self.plan.error, self.notice) = (Some(error.to_owned()), Some(error.to_owned()));
            if self.notes.terminal.take().is_some() {
                self.notes.refusal = Some((vec![turn.order], Error::new(ErrorCode::Refused, error)));
            }
        }
    }

    /// A terminal can only resume a conversation, so a plan that has none gets a turn that briefs the planner.
    pub(super) fn attach(&mut self, order: &OperationId, client: ProcessId) -> Result<(), Error> {
        self.require_idle()?;
        let runtime = match &self.plan.conversation {
            Some(conversation) => conversation.runtime.clone(),
            None => self.consult()?.agent.runtime,
        };
        if !self.cx.agents.capabilities(&runtime).attach {
            let words = format!(
                "{runtime} cannot hand a conversation to a terminal. `coli plan say {} TEXT` reaches it.",
                self.plan.id
            );
            return Err(Error::new(ErrorCode::Unsupported, words));
        }
        self.notes.terminal =
            Some(Terminal { session: SessionId::new(format!("{}.{order:.8}", self.plan.id)), client });
        self.open_terminal_entry();
        if self.plan.conversation.is_none() { self.begin_turn(order, None) } else { Ok(()) }
    }

    fn open_terminal_entry(&mut self) {
        if let Some((terminal, conversation)) =
            self.notes.terminal.as_ref().zip(self.plan.conversation.as_ref())
        {
            let entry = Spend::builder()
                .session(terminal.session.clone())
                .kind(SessionKind::Attach)
                .runtime(&conversation.runtime);
            self.plan.spend.push(entry.incomplete(true).started_at(self.cx.now).build());
        }
    }

    pub(super) fn detach(&mut self) {
        let Some(Terminal { session, .. }) = self.notes.terminal.clone() else { return };
        self.give_up("The terminal has left.");
        self.notes.terminal = None;
        self.plan
            .spend
            .iter_mut()
            .filter(|entry| entry.session == session)
            .for_each(|entry| entry.ended_at = Some(self.cx.now));
        self.notes.leftovers.push(session);
    }
}
