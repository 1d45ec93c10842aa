//! The sessions of an entity that holds no slot: a review, a plan, a proposal or the todo list.

use coli_protocol::{Conversation, SessionId, Spend, Timestamp};
use coli_runtimes::runner::Numbered;
use coli_runtimes::{Ending, Input};
use serde::{Deserialize, Serialize};

use super::consultation::Consultation;
use crate::session::Terminal;

/// Each has an entry in its owner's `ledger`, from its start to its end.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sessions {
    running: Option<Consultation>,
    terminal: Option<Terminal>,
    /// Those that have ended, until their processes are confirmed gone.
    leftovers: Vec<SessionId>,
}

impl Sessions {
    pub fn running(&self) -> Option<&Consultation> {
        self.running.as_ref()
    }

    pub fn terminal(&self) -> Option<&Terminal> {
        self.terminal.as_ref()
    }

    pub fn leftovers(&self) -> &[SessionId] {
        &self.leftovers
    }

    pub fn is_cleared(&self) -> bool {
        self.leftovers.is_empty()
    }

    pub fn start(&mut self, consultation: Consultation, ledger: &mut Vec<Spend>) -> SessionId {
        ledger.push(consultation.ledger_entry());
        self.running.insert(consultation).id.clone()
    }

    /// Gives the running session's ending, once that has come.
    pub fn take(
        &mut self,
        session: &SessionId,
        events: Vec<Numbered>,
        ledger: &mut [Spend],
    ) -> Option<Ending> {
        let entry = ledger.iter_mut().rfind(|entry| entry.session == *session)?;
        self.running.as_mut().filter(|it| it.id == *session)?.take(events, entry)
    }

    pub fn inputs(&self) -> Vec<Input> {
        self.running.iter().flat_map(Consultation::inputs).collect()
    }

    /// Gives the one that was running.
    pub fn end(&mut self, ledger: &mut [Spend], now: Timestamp) -> Option<Consultation> {
        let consultation = self.running.take()?;
        self.leave_behind(&consultation.id, ledger, now);
        Some(consultation)
    }

    /// Without a conversation, the terminal has no entry until it is lent again with one.
    pub fn lend(
        &mut self,
        terminal: Terminal,
        conversation: Option<&Conversation>,
        ledger: &mut Vec<Spend>,
        now: Timestamp,
    ) {
        ledger.extend(conversation.map(|conversation| terminal.ledger_entry(conversation, now)));
        self.terminal = Some(terminal);
    }

    /// Gives whether there was a terminal.
    pub fn take_back(&mut self, ledger: &mut [Spend], now: Timestamp) -> bool {
        self.terminal.take().inspect(|terminal| self.leave_behind(&terminal.session, ledger, now)).is_some()
    }

    pub fn on_cleared(&mut self, session: &SessionId) {
        self.leftovers.retain(|it| it != session);
    }

    fn leave_behind(&mut self, session: &SessionId, ledger: &mut [Spend], now: Timestamp) {
        if let Some(entry) = ledger.iter_mut().rfind(|entry| entry.session == *session) {
            entry.ended_at = Some(now);
        }
        self.leftovers.push(session.clone());
    }
}
