//! The sessions of an entity that holds no slot. One that has ended becomes a leftover.

use coli_protocol::{Conversation, SessionId, Spend, Timestamp};
use coli_runtimes::runner::Numbered;
use coli_runtimes::{Ending, Input};
use serde::{Deserialize, Serialize};

use super::agenda::Agenda;
use super::side_session::SideSession;
use crate::session::Terminal;

/// Each has an entry in its owner's `ledger`, from its start to its end.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sessions {
    running: Option<SideSession>,
    terminal: Option<Terminal>,
}

impl Sessions {
    pub fn running(&self) -> Option<&SideSession> {
        self.running.as_ref()
    }

    pub fn running_id(&self) -> Option<SessionId> {
        Some(self.running.as_ref()?.id.clone())
    }

    pub fn terminal(&self) -> Option<&Terminal> {
        self.terminal.as_ref()
    }

    pub fn start(&mut self, side_session: SideSession, ledger: &mut Vec<Spend>) {
        ledger.push(side_session.ledger_entry());
        self.running = Some(side_session);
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
        self.running.iter().flat_map(SideSession::inputs).collect()
    }

    /// Gives the one that was running.
    pub fn end<A>(
        &mut self,
        ledger: &mut [Spend],
        agenda: &mut Agenda<A>,
        now: Timestamp,
    ) -> Option<SideSession> {
        let side_session = self.running.take()?;
        leave_behind(&side_session.id, ledger, agenda, now);
        Some(side_session)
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

    pub fn take_back<A>(&mut self, ledger: &mut [Spend], agenda: &mut Agenda<A>, now: Timestamp) {
        if let Some(terminal) = self.terminal.take() {
            leave_behind(&terminal.session, ledger, agenda, now);
        }
    }
}

fn leave_behind<A>(session: &SessionId, ledger: &mut [Spend], agenda: &mut Agenda<A>, now: Timestamp) {
    if let Some(entry) = ledger.iter_mut().rfind(|entry| entry.session == *session) {
        entry.ended_at = Some(now);
    }
    agenda.leftovers.push_back(session.clone());
}
