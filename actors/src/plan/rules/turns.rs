//! The conversation with the planner: a turn at a time, or in the operator's terminal.

use std::path::PathBuf;

use coli_protocol::{Error, ErrorCode, IssueLink, MAX_TEXT_BYTES, OperationId, SessionId, SessionKind};
use coli_providers::host::ProcessId;
use coli_runtimes::Ending;

use super::Machine;
use crate::owner::consultation::{Consultation, require_unpaused};
use crate::owner::turn::{Answer, Sequel, Turn, close_exchange, open_exchange};
use crate::plan::briefing;
use crate::session::Terminal;

impl Machine<'_> {
    pub(super) fn begin_turn(&mut self, order: &OperationId, said: Option<String>) -> Result<(), Error> {
        self.require_idle()?;
        require_unpaused(self.cx)?;
        // That no model can take it is a refusal now, and not a failure later.
        self.consult()?;
        if said.is_some() {
            open_exchange(&mut self.plan.chat, said.as_deref(), self.cx.now);
        }
        self.notes.turn = Some(Turn::new(order, said, self.cx.now));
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
                self.plan.session = Some(self.notes.sessions.start(consultation, &mut self.plan.spend));
                (self.plan.error, self.notes.existing) = (None, existing);
            }
            Err(refusal) => self.give_up(&refusal.message),
        }
    }

    pub(super) fn on_ending(&mut self, ending: Ending) {
        self.end_session();
        let Some(turn) = &mut self.notes.turn else { return };

        match turn.on_ending(ending, &mut self.plan.conversation, briefing::read_result, self.cx.now) {
            Sequel::Answered(answer) => self.on_answered(answer),
            Sequel::Retried(words) => self.plan.error = Some(words),
            Sequel::Failed(words) => self.give_up(&words),
        }
    }

    fn on_answered(&mut self, Answer { reply, document: draft }: Answer) {
        if draft.as_ref().is_some_and(|draft| draft.len() > MAX_TEXT_BYTES) {
            return self
                .give_up(&format!("The planner's draft is past the limit of {MAX_TEXT_BYTES} bytes."));
        }
        self.notes.turn = None;
        if let Some(briefed_for) = self.notes.sessions.terminal().cloned() {
            return self.lend(briefed_for);
        }
        draft.iter().for_each(|draft| self.set_draft(draft));
        close_exchange(&mut self.plan.chat, reply);
        self.notice = Some("The planner has replied.".to_owned());
    }

    fn end_session(&mut self) {
        let Some(ended) = self.notes.sessions.end(&mut self.plan.spend, self.cx.now) else { return };
        self.plan.conversation = ended.conversation.or(self.plan.conversation.take());
        (self.plan.session, self.notes.existing) = (None, Vec::new());
    }

    pub(super) fn give_up(&mut self, error: &str) {
        self.end_session();
        if let Some(turn) = self.notes.turn.take() {
            (self.plan.error, self.notice) = (Some(error.to_owned()), Some(error.to_owned()));
            if self.notes.sessions.take_back(&mut self.plan.spend, self.cx.now) {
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
        Terminal::require_support(&runtime, &format!("plan say {} TEXT", self.plan.id), self.cx.agents)?;
        self.lend(Terminal { session: SessionId::new(format!("{}.{order:.8}", self.plan.id)), client });
        if self.plan.conversation.is_none() { self.begin_turn(order, None) } else { Ok(()) }
    }

    fn lend(&mut self, terminal: Terminal) {
        self.notes.sessions.lend(
            terminal,
            self.plan.conversation.as_ref(),
            &mut self.plan.spend,
            self.cx.now,
        );
    }

    pub(super) fn detach(&mut self) {
        if self.notes.sessions.terminal().is_some() {
            self.give_up("The terminal has left.");
            self.notes.sessions.take_back(&mut self.plan.spend, self.cx.now);
        }
    }
}
