//! One turn of a review's agent: its worktree, its sessions, and what it leaves.

use coli_protocol::{Error, OperationId, SessionId, SessionKind};
use coli_providers::ProviderError;
use coli_providers::host::ProcessId;

use super::{Progress, Record};
use crate::entity::Context;
use crate::entity::chat::{Chat, Pieces, TurnResult, close_exchange, open_exchange};
use crate::entity::side_session::SideSession;
use crate::kinds::review::briefing;
use crate::kinds::review::effects::Prepared;
use crate::kinds::review::notes::{Post, Request};
use crate::session::Terminal;

impl Chat for Record {
    type Request = Request;
    type Action = Post;

    fn pieces(&mut self) -> Pieces<'_, Request, Post> {
        let Self { review, notes } = self;
        Pieces {
            turn: &mut notes.turn,
            sessions: &mut notes.sessions,
            agenda: &mut notes.agenda,
            ledger: &mut review.spend,
            conversation: &mut review.conversation,
            worktree: &mut review.worktree,
            error: &mut review.error,
        }
    }

    fn route(&self, order: &OperationId, request: &Request, cx: &Context<'_>) -> Result<SideSession, Error> {
        let own = if let Request::Ask(ask) = request { ask.model.as_deref() } else { None };
        // A round runs on the model that the operator chose, and a reply where its conversation is.
        let stays = !request.is_round() && own.is_none();
        let id = SessionId::new(format!("r-{order:.8}.{}", self.review.spend.len() + 1));
        let model = own.or(self.review.model.as_deref());
        SideSession::begin(id, SessionKind::Review, model, (self.review.conversation.as_ref(), stays), cx)
    }

    fn read_result(output: serde_json::Value) -> Option<TurnResult> {
        briefing::read_result(output)
    }

    fn is_aside(request: &Request) -> bool {
        matches!(request, Request::Ask(ask) if ask.model.is_some())
    }

    /// The turn goes on until the agent's file has been read too.
    fn on_result(&mut self, result: TurnResult, _: &Context<'_>) {
        self.notes.result = Some(result);
    }

    fn on_given_up(&mut self, _: &str, _: &Context<'_>) {
        self.notes.result = None;
        if self.notes.agenda.leftovers.is_empty() {
            self.restore_operators();
        }
    }
}

impl Record {
    pub(super) fn ask_agent(
        &mut self,
        order: &OperationId,
        request: Request,
        cx: &Context<'_>,
    ) -> Result<(), Error> {
        self.begin_turn(order, request, cx)?;
        self.remember_operators();
        self.notes.may_have_worktree = true;
        Ok(())
    }

    pub(super) fn on_checked_out(&mut self, prepared: Prepared, cx: &Context<'_>) {
        if self.notes.turn.as_ref().is_some_and(|turn| turn.request.is_round())
            && let Some(pr) = &mut self.review.pr
        {
            pr.head.clone_from(&prepared.commit);
        }
        self.review.commit = Some(prepared.commit);
        self.notes.fork_point = prepared.fork_point;
        self.notes.description = prepared.description;
        self.on_prepared(prepared.worktree, cx);
    }

    pub(super) fn attach(
        &mut self,
        order: &OperationId,
        client: ProcessId,
        cx: &Context<'_>,
    ) -> Result<(), Error> {
        self.require_document()?;
        let key = &self.review.key;
        let (Some(conversation), Some(_)) = (&self.review.conversation, &self.review.worktree) else {
            return Err(
                self.refusal(&format!("and has no conversation. `coli review start {key}` begins one"))
            );
        };
        Terminal::require_support(&conversation.runtime, &format!("review chat {key} TEXT"), cx.agents)?;
        self.lend_to(Terminal { session: SessionId::new(format!("r-{order:.8}")), client }, cx);
        Ok(())
    }

    pub(super) fn require_detached(&self) -> Result<(), Error> {
        self.terminal().map_or(Ok(()), |terminal| Err(terminal.in_the_way(&self.review.key)))
    }

    pub(super) fn on_collected(
        &mut self,
        session: &SessionId,
        result: Result<Progress, ProviderError>,
        cx: &Context<'_>,
    ) {
        self.notes.agenda.drop_leftover(session);
        match result {
            Ok(Progress::Document(Some(text))) if !self.notes.is_unwritten => self.set_document(text),
            Ok(_) => {}
            Err(error) => return self.give_up(&error.to_string(), cx),
        }
        if let Some(result) = self.notes.result.take()
            && let Some(turn) = self.notes.turn.take()
        {
            self.on_answered(&turn.request, result, cx);
        }
        self.restore_operators();
    }

    fn on_answered(
        &mut self,
        request: &Request,
        TurnResult { reply, document }: TurnResult,
        cx: &Context<'_>,
    ) {
        match document {
            Some(text) => {
                self.review.error = self.take_agents_document(text).err().map(|error| error.message);
            }
            None if self.review.document.trim().is_empty() => {
                return self.give_up(format!("The agent wrote no document. {reply}").trim_end(), cx);
            }
            None => {}
        }
        // In a chat, the operator may well have asked for one of their own to go.
        if matches!(request, Request::Chat { .. }) {
            let findings = &self.review.findings;
            self.notes.operators.retain(|own| findings.iter().any(|it| it.comment == own.comment));
        }
        if request.is_round() {
            self.review.rounds += 1;
            self.review.finished_commit.clone_from(&self.review.commit);
            open_exchange(&mut self.review.chat, None, cx.now);
        }
        close_exchange(&mut self.review.chat, reply);
    }
}
