//! One turn of a review's agent: its worktree, its sessions, and what it leaves.

use coli_protocol::{Error, MAX_TEXT_BYTES, OperationId, SessionId, SessionKind};
use coli_providers::ProviderError;
use coli_providers::host::ProcessId;
use coli_runtimes::Ending;

use super::{Progress, Record};
use crate::owner::Context;
use crate::owner::consultation::{Consultation, require_unpaused};
use crate::owner::turn::{Answer, Sequel, Turn, close_exchange, open_exchange};
use crate::review::briefing;
use crate::review::notes::Request;
use crate::session::Terminal;

impl Record {
    pub(super) fn begin_turn(
        &mut self,
        order: &OperationId,
        request: Request,
        cx: &Context<'_>,
    ) -> Result<(), Error> {
        require_unpaused(cx)?;
        let turn = Turn::new(order, request, cx.now);
        // That no model can take it is a refusal now, and not a failure later.
        self.consult(&turn, cx)?;
        self.remember_operators();
        (self.notes.turn, self.notes.may_have_worktree, self.review.error) = (Some(turn), true, None);
        Ok(())
    }

    fn consult(&self, turn: &Turn<Request>, cx: &Context<'_>) -> Result<Consultation, Error> {
        let own = if let Request::Ask(ask) = &turn.request { ask.model.as_deref() } else { None };
        // A round runs on the model that the operator chose, and a reply where its conversation is.
        let stays = !turn.request.is_round() && own.is_none();
        let id = SessionId::new(format!("r-{:.8}.{}", turn.order, self.review.spend.len() + 1));
        let model = own.or(self.review.model.as_deref());
        Consultation::begin(id, SessionKind::Review, model, (self.review.conversation.as_ref(), stays), cx)
    }

    pub(super) fn on_prepared(&mut self, result: Result<Progress, ProviderError>, cx: &Context<'_>) {
        let prepared = match result {
            Ok(Progress::Prepared(prepared)) => *prepared,
            Ok(_) => return,
            Err(error) => {
                let words = self.notes.turn.as_mut().and_then(|turn| turn.on_unprepared(&error));
                return words.into_iter().for_each(|words| self.give_up(words, cx));
            }
        };
        // Agents keep conversations by directory.
        self.review
            .conversation
            .take_if(|_| self.review.worktree.as_ref().is_some_and(|old| *old != prepared.worktree));
        if let Some(pr) = self
            .review
            .pr
            .as_mut()
            .filter(|_| self.notes.turn.as_ref().is_some_and(|it| it.request.is_round()))
        {
            pr.head.clone_from(&prepared.commit);
        }
        (self.review.worktree, self.review.commit) = (Some(prepared.worktree), Some(prepared.commit));
        (self.notes.fork_point, self.notes.description) = (prepared.fork_point, prepared.description);
        match self.notes.turn.as_ref().map(|turn| self.consult(turn, cx)) {
            Some(Ok(consultation)) => {
                self.review.session = Some(self.notes.sessions.start(consultation, &mut self.review.spend));
                self.review.error = None;
            }
            Some(Err(refusal)) => self.give_up(refusal.message, cx),
            None => {}
        }
    }

    pub(super) fn on_ending(&mut self, ending: Ending, cx: &Context<'_>) {
        self.end_session(cx);
        let Some(turn) = &mut self.notes.turn else { return };
        match turn.on_ending(ending, &mut self.review.conversation, briefing::read_result, cx.now) {
            Sequel::Answered(answer) => self.notes.answer = Some(answer),
            Sequel::Retried(words) => self.review.error = Some(words),
            Sequel::Failed(words) => self.give_up(words, cx),
        }
    }

    pub(super) fn end_session(&mut self, cx: &Context<'_>) {
        let Some(ended) = self.notes.sessions.end(&mut self.review.spend, cx.now) else { return };
        // A question that is put to another runtime does not take the review's conversation there.
        let is_aside = self
            .notes
            .turn
            .as_ref()
            .is_some_and(|turn| matches!(&turn.request, Request::Ask(ask) if ask.model.is_some()));
        if ended.conversation.is_some() && !is_aside {
            self.review.conversation = ended.conversation;
        }
        self.review.session = None;
    }

    pub(super) fn give_up(&mut self, error: String, cx: &Context<'_>) {
        self.end_session(cx);
        (self.notes.turn, self.notes.answer, self.review.error) = (None, None, Some(error));
        if self.notes.sessions.is_cleared() {
            self.restore_operators();
        }
    }

    pub(super) fn attach(
        &mut self,
        order: &OperationId,
        client: ProcessId,
        cx: &Context<'_>,
    ) -> Result<(), Error> {
        self.require_document()?;
        let (key, has_worktree) = (&self.review.key, self.review.worktree.is_some());
        let Some(conversation) = self.review.conversation.as_ref().filter(|_| has_worktree) else {
            return Err(
                self.refusal(&format!("and has no conversation. `coli review start {key}` begins one"))
            );
        };
        Terminal::require_support(&conversation.runtime, &format!("review chat {key} TEXT"), cx.agents)?;
        let terminal = Terminal { session: SessionId::new(format!("r-{order:.8}")), client };
        self.notes.sessions.lend(terminal, Some(conversation), &mut self.review.spend, cx.now);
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
        self.notes.sessions.on_cleared(session);
        match result {
            Ok(Progress::Document(Some(text))) if !self.notes.is_unwritten => self.set_document(text),
            Ok(_) => {}
            Err(error) => return self.give_up(error.to_string(), cx),
        }
        if let Some(answer) = self.notes.answer.take()
            && let Some(turn) = self.notes.turn.take()
        {
            self.on_answered(&turn.request, answer, cx);
        }
        self.restore_operators();
    }

    fn on_answered(&mut self, request: &Request, Answer { reply, document }: Answer, cx: &Context<'_>) {
        match document {
            Some(text) if text.len() > MAX_TEXT_BYTES => {
                return self.give_up(
                    format!("The agent's document is past the limit of {MAX_TEXT_BYTES} bytes."),
                    cx,
                );
            }
            Some(text) => {
                self.review.error = self.take_agents_document(text).err().map(|error| error.message);
            }
            None if self.review.document.trim().is_empty() => {
                return self
                    .give_up(format!("The agent wrote no document. {reply}").trim_end().to_owned(), cx);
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
