//! A conversation between the operator and an agent that reads a worktree: a turn at a time, or in a terminal.

use std::path::PathBuf;
use std::time::Duration;

use coli_protocol::{
    Conversation, Error, Exchange, MAX_TEXT_BYTES, OperationId, SessionId, Spend, Timestamp,
};
use coli_providers::ProviderError;
use coli_runtimes::Ending;
use coli_runtimes::runner::Numbered;
use serde::{Deserialize, Serialize};

use super::agenda::{Agenda, Lane, Outward};
use super::sessions::Sessions;
use super::side_session::{SideSession, failure, require_unpaused};
use super::{Context, push_recent};
use crate::session::Terminal;
use crate::support::supervision::Backoff;
use crate::support::text::clip;

const MAX_REPLY_CHARS: usize = 8000;
const RECENT_EXCHANGES: usize = 40;
const RETRIES: u32 = 3;
const OVERLOAD_DELAY: Backoff = Backoff { first: Duration::from_secs(30), longest: Duration::from_mins(5) };

/// One thing that the agent is asked, however many sessions it takes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn<Request> {
    pub order: OperationId,
    pub request: Request,
    attempts: u32,
}

/// What an agent has finished its turn with.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnResult {
    pub reply: String,
    /// The agent's whole new document, if that came with the result.
    pub document: Option<String>,
}

/// Where an entity keeps the pieces of its chat.
pub struct Pieces<'a, Request, Action> {
    pub turn: &'a mut Option<Turn<Request>>,
    pub sessions: &'a mut Sessions,
    pub agenda: &'a mut Agenda<Action>,
    pub ledger: &'a mut Vec<Spend>,
    pub conversation: &'a mut Option<Conversation>,
    pub worktree: &'a mut Option<PathBuf>,
    pub error: &'a mut Option<String>,
}

/// The rules of a chat. A kind brings only what its agent is asked, and what it makes of the reply.
pub trait Chat {
    type Request;
    type Action: Outward;

    fn pieces(&mut self) -> Pieces<'_, Self::Request, Self::Action>;

    /// The session that would take the turn now.
    fn route(
        &self,
        order: &OperationId,
        request: &Self::Request,
        cx: &Context<'_>,
    ) -> Result<SideSession, Error>;

    fn read_result(output: serde_json::Value) -> Option<TurnResult>;

    /// Whether the request is put to another runtime, and so leaves the entity's conversation where it is.
    fn is_aside(_request: &Self::Request) -> bool {
        false
    }

    fn on_result(&mut self, result: TurnResult, cx: &Context<'_>);

    fn on_given_up(&mut self, _words: &str, _cx: &Context<'_>) {}

    fn begin_turn(
        &mut self,
        order: &OperationId,
        request: Self::Request,
        cx: &Context<'_>,
    ) -> Result<(), Error> {
        require_unpaused(cx)?;
        // That no model can take the turn is a refusal now, and not a failure later.
        self.route(order, &request, cx)?;
        let Pieces { turn, error, .. } = self.pieces();
        *turn = Some(Turn { order: order.clone(), request, attempts: 0 });
        *error = None;
        Ok(())
    }

    /// Starts the turn's session in a worktree that is ready for it.
    fn on_prepared(&mut self, dir: PathBuf, cx: &Context<'_>) {
        let Pieces { turn, conversation, worktree, .. } = self.pieces();
        // Agents keep conversations by directory.
        if worktree.replace(dir.clone()).is_some_and(|old| old != dir) {
            *conversation = None;
        }
        let Some(taken) = turn.take() else { return };
        let routed = self.route(&taken.order, &taken.request, cx);
        let Pieces { turn, sessions, ledger, error, .. } = self.pieces();
        *turn = Some(taken);
        *error = None;
        match routed {
            Ok(session) => sessions.start(session, ledger),
            Err(refusal) => self.give_up(&refusal.message, cx),
        }
    }

    fn on_unprepared(&mut self, error: &ProviderError, cx: &Context<'_>) {
        match error {
            ProviderError::Unavailable { retry_after: None, .. } => {
                _ = self.may_retry(&error.to_string(), cx)
            }
            _ => self.give_up(&error.to_string(), cx),
        }
    }

    fn on_events(&mut self, session: &SessionId, events: Vec<Numbered>, cx: &Context<'_>) {
        let Pieces { sessions, ledger, .. } = self.pieces();
        let Some(ending) = sessions.take(session, events, ledger) else { return };
        self.end_session(cx);
        let cause = failure(&ending).to_owned();
        match ending {
            Ending::Finished { last_words, output } => {
                let TurnResult { reply, document } = output.and_then(Self::read_result).unwrap_or_default();
                if document.as_ref().is_some_and(|text| text.len() > MAX_TEXT_BYTES) {
                    return self.give_up(
                        &format!("What the agent wrote is past the limit of {MAX_TEXT_BYTES} bytes."),
                        cx,
                    );
                }
                let reply = if reply.trim().is_empty() { last_words } else { reply };
                self.pieces().agenda.clear_lane(Lane::Step);
                self.on_result(TurnResult { reply: clip(&reply, MAX_REPLY_CHARS), document }, cx);
            }
            Ending::Failed { .. } | Ending::NeedsSetup { .. } | Ending::OverBudget => {
                self.give_up(&cause, cx)
            }
            _ if !self.may_retry(&cause, cx) => {}
            _ => {
                let Pieces { agenda, conversation, error, .. } = self.pieces();
                *error = Some(format!("{cause} It is started again."));
                if ending == Ending::ConversationLost {
                    *conversation = None;
                } else if matches!(ending, Ending::Overloaded { .. }) {
                    agenda.delay(Lane::Step, &cause, |failures| OVERLOAD_DELAY.after(failures), cx.now);
                }
            }
        }
    }

    /// Counts an attempt that has failed, and gives the turn up if that was its last.
    fn may_retry(&mut self, cause: &str, cx: &Context<'_>) -> bool {
        let Some(turn) = self.pieces().turn else { return false };
        turn.attempts += 1;
        let attempts = turn.attempts;
        if attempts > RETRIES {
            self.give_up(&format!("It was tried {attempts} times. {cause}"), cx);
        }
        attempts <= RETRIES
    }

    fn end_session(&mut self, cx: &Context<'_>) {
        let Pieces { turn, sessions, agenda, ledger, conversation, .. } = self.pieces();
        let Some(ended) = sessions.end(ledger, agenda, cx.now) else { return };
        if ended.conversation.is_some() && !turn.as_ref().is_some_and(|turn| Self::is_aside(&turn.request)) {
            *conversation = ended.conversation;
        }
    }

    /// Ends the turn, if there is one.
    fn drop_turn(&mut self, cx: &Context<'_>) {
        self.end_session(cx);
        let Pieces { turn, agenda, .. } = self.pieces();
        agenda.clear_lane(Lane::Step);
        *turn = None;
    }

    fn give_up(&mut self, words: &str, cx: &Context<'_>) {
        self.drop_turn(cx);
        *self.pieces().error = Some(words.to_owned());
        self.on_given_up(words, cx);
    }

    fn lend_to(&mut self, terminal: Terminal, cx: &Context<'_>) {
        let Pieces { sessions, ledger, conversation, .. } = self.pieces();
        sessions.lend(terminal, conversation.as_ref(), ledger, cx.now);
    }

    fn take_back(&mut self, cx: &Context<'_>) {
        let Pieces { sessions, agenda, ledger, .. } = self.pieces();
        sessions.take_back(ledger, agenda, cx.now);
    }
}

pub fn open_exchange(chat: &mut Vec<Exchange>, said: Option<&str>, now: Timestamp) {
    let said = said.map(|said| clip(said, MAX_REPLY_CHARS));
    push_recent(chat, Exchange::builder().maybe_said(said).at(now).build(), RECENT_EXCHANGES);
}

pub fn close_exchange(chat: &mut [Exchange], reply: String) {
    if let Some(exchange) = chat.last_mut() {
        exchange.reply = Some(reply);
    }
}
