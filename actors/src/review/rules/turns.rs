//! One turn of a review's agent: its worktree, its sessions, and what it leaves.

use coli_protocol::{Error, Exchange, MAX_TEXT_BYTES, OperationId, SessionId, SessionKind};
use coli_providers::ProviderError;
use coli_runtimes::Ending;

use super::{Progress, Record};
use crate::owner::Context;
use crate::owner::consultation::{Consultation, MAX_REPLY_CHARS, failure, require_unpaused, retry_at};
use crate::review::briefing;
use crate::review::notes::{Request, Stage, Turn};

use crate::text::clip;

impl Record {
    pub(super) fn begin_turn(
        &mut self,
        order: &OperationId,
        request: Request,
        cx: &Context<'_>,
    ) -> Result<(), Error> {
        require_unpaused(cx)?;
        let turn =
            Turn { order: order.clone(), request, stage: Stage::Preparing, attempts: 0, not_before: cx.now };
        // That no model can take it is a refusal now, and not a failure later.
        self.consult(&turn, cx)?;
        self.remember_operators();
        (self.notes.turn, self.notes.may_have_worktree, self.review.error) = (Some(turn), true, None);
        Ok(())
    }

    fn consult(&self, turn: &Turn, cx: &Context<'_>) -> Result<Consultation, Error> {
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
            Err(error) => return self.give_up(error.to_string(), cx),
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
                self.review.spend.push(consultation.ledger_entry());
                (self.review.session, self.review.error) = (Some(consultation.id.clone()), None);
                self.notes.consultation = Some(consultation);
                self.notes.turn.iter_mut().for_each(|turn| turn.stage = Stage::Running);
            }
            Some(Err(refusal)) => self.give_up(refusal.message, cx),
            None => {}
        }
    }

    pub(super) fn on_ending(&mut self, ending: Ending, cx: &Context<'_>) {
        self.end_session(cx);
        let Some(turn) = &mut self.notes.turn else { return };
        match ending {
            Ending::Finished { last_words, output } => {
                let (reply, document) = briefing::read_result(output, last_words);
                turn.stage = Stage::Finished { reply: clip(&reply, MAX_REPLY_CHARS), document };
            }
            _ => {
                let Some(at) = retry_at(&ending, turn.attempts, cx.now) else {
                    return self.give_up(failure(&ending).to_owned(), cx);
                };
                turn.not_before = at;
                (turn.stage, turn.attempts) = (Stage::Preparing, turn.attempts + 1);
                self.review.conversation.take_if(|_| ending == Ending::ConversationLost);
                self.review.error = Some(format!("{} It is started again.", failure(&ending)));
            }
        }
    }

    pub(super) fn end_session(&mut self, cx: &Context<'_>) {
        let Some(consultation) = self.notes.consultation.take() else { return };
        // A question that is put to another runtime does not take the review's conversation there.
        let is_aside = self
            .notes
            .turn
            .as_ref()
            .is_some_and(|turn| matches!(&turn.request, Request::Ask(ask) if ask.model.is_some()));
        if consultation.conversation.is_some() && !is_aside {
            self.review.conversation.clone_from(&consultation.conversation);
        }
        self.review.session = None;
        self.notes.leftover = Some(consultation.close(&mut self.review.spend, cx.now));
    }

    pub(super) fn give_up(&mut self, error: String, cx: &Context<'_>) {
        self.end_session(cx);
        (self.notes.turn, self.review.error) = (None, Some(error));
        if self.notes.leftover.is_none() {
            self.restore_operators();
        }
    }

    pub(super) fn on_collected(&mut self, result: Result<Progress, ProviderError>, cx: &Context<'_>) {
        self.notes.leftover = None;
        match result {
            Ok(Progress::Document(Some(text))) if !self.notes.is_unwritten => self.set_document(text),
            Ok(_) => {}
            Err(error) => return self.give_up(error.to_string(), cx),
        }
        let finished = self.notes.turn.take_if(|turn| matches!(turn.stage, Stage::Finished { .. }));
        if let Some(Turn { request, stage: Stage::Finished { reply, document }, .. }) = finished {
            self.on_finished(&request, &reply, document, cx);
        }
        self.restore_operators();
    }

    fn on_finished(&mut self, request: &Request, reply: &str, document: Option<String>, cx: &Context<'_>) {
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
            self.add_exchange(Exchange::builder().at(cx.now).build());
        }
        self.review.chat.last_mut().into_iter().for_each(|exchange| exchange.reply = Some(reply.to_owned()));
    }
}
