//! The conversation with the planner.

use coli_protocol::{Error, ErrorCode, OperationId, SessionId, SessionKind};
use coli_providers::host::ProcessId;

use super::Rules;
use crate::entity::Context;
use crate::entity::agenda::OrderState;
use crate::entity::chat::{Chat, Pieces, TurnResult, close_exchange, open_exchange};
use crate::entity::side_session::SideSession;
use crate::kinds::plan::briefing;
use crate::kinds::plan::notes::Writing;
use crate::session::Terminal;

impl Chat for Rules<'_> {
    type Request = Option<String>;
    type Action = Writing;

    fn pieces(&mut self) -> Pieces<'_, Option<String>, Writing> {
        let Self { plan, notes, .. } = self;
        Pieces {
            turn: &mut notes.turn,
            sessions: &mut notes.sessions,
            agenda: &mut notes.agenda,
            ledger: &mut plan.spend,
            conversation: &mut plan.conversation,
            worktree: &mut plan.worktree,
            error: &mut plan.error,
        }
    }

    fn route(&self, _: &OperationId, _: &Option<String>, cx: &Context<'_>) -> Result<SideSession, Error> {
        let plan = &self.plan;
        let id = SessionId::new(format!("{}.{}", plan.id, plan.spend.len() + 1));
        SideSession::begin(
            id,
            SessionKind::Plan,
            plan.model.as_deref(),
            (plan.conversation.as_ref(), true),
            cx,
        )
    }

    fn read_result(output: serde_json::Value) -> Option<TurnResult> {
        briefing::read_result(output)
    }

    fn on_result(&mut self, TurnResult { reply, document }: TurnResult, cx: &Context<'_>) {
        self.notes.turn = None;
        if let Some(briefed_for) = self.notes.sessions.terminal().cloned() {
            return self.lend_to(briefed_for, cx);
        }
        if let Some(draft) = document {
            self.set_draft(&draft);
        }
        close_exchange(&mut self.plan.chat, reply);
        self.notice = Some("The planner has replied.".to_owned());
    }

    fn on_given_up(&mut self, words: &str, cx: &Context<'_>) {
        self.notice = Some(words.to_owned());
        self.take_back(cx);
        self.notes.agenda.settle(&OrderState::AwaitsSession, Err(Error::new(ErrorCode::Refused, words)));
    }
}

impl Rules<'_> {
    pub(super) fn ask_planner(&mut self, order: &OperationId, said: Option<String>) -> Result<(), Error> {
        self.require_idle()?;
        if said.is_some() {
            open_exchange(&mut self.plan.chat, said.as_deref(), self.cx.now);
        }
        self.notes.may_have_worktree = true;
        self.begin_turn(order, said, self.cx)
    }

    /// A terminal can only resume a conversation, so a plan that has none gets a turn that briefs the planner.
    pub(super) fn attach(&mut self, order: &OperationId, client: ProcessId) -> Result<OrderState, Error> {
        self.require_idle()?;
        let runtime = match &self.plan.conversation {
            Some(conversation) => conversation.runtime.clone(),
            None => self.route(order, &None, self.cx)?.agent.runtime,
        };
        Terminal::require_support(&runtime, &format!("plan say {} TEXT", self.plan.id), self.cx.agents)?;
        let session = SessionId::new(format!("{}.{order:.8}", self.plan.id));
        self.lend_to(Terminal { session, client }, self.cx);
        if self.plan.conversation.is_some() {
            return Ok(OrderState::AwaitsQuiet);
        }
        self.ask_planner(order, None)?;
        Ok(OrderState::AwaitsSession)
    }

    pub(super) fn detach(&mut self) {
        if self.notes.turn.is_some() && self.notes.sessions.terminal().is_some() {
            self.give_up("The terminal has left.", self.cx);
        }
        self.take_back(self.cx);
    }
}
