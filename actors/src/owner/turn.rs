//! One thing that a review's agent or a planner is asked, however many sessions it takes.

use std::time::Duration;

use coli_protocol::{Conversation, Exchange, OperationId, Timestamp};
use coli_providers::ProviderError;
use coli_runtimes::Ending;
use serde::{Deserialize, Serialize};

use super::consultation::failure;
use super::push_recent;
use crate::supervision::Backoff;
use crate::text::clip;

const MAX_REPLY_CHARS: usize = 8000;
const RECENT_EXCHANGES: usize = 40;
const RETRIES: u32 = 3;
const OVERLOAD_DELAY: Backoff = Backoff { first: Duration::from_secs(30), longest: Duration::from_mins(5) };

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn<Request> {
    pub order: OperationId,
    pub request: Request,
    pub attempts: u32,
    pub not_before: Timestamp,
}

/// What an agent has finished its turn with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub reply: String,
    /// The whole new draft or review, if it came with the result.
    pub document: Option<String>,
}

/// What a session's ending means for its turn. The words are for the operator.
pub enum Sequel {
    Answered(Answer),
    Retried(String),
    Failed(String),
}

impl<Request> Turn<Request> {
    pub fn new(order: &OperationId, request: Request, now: Timestamp) -> Self {
        Self { order: order.clone(), request, attempts: 0, not_before: now }
    }

    /// Its worktree could not be readied. Gives the words to give up with, unless that is to be tried again.
    pub fn on_unprepared(&mut self, error: &ProviderError) -> Option<String> {
        match error {
            ProviderError::Unavailable { retry_after: None, .. } if self.attempts < RETRIES => {
                self.attempts += 1;
                None
            }
            ProviderError::Unavailable { retry_after: None, .. } => {
                Some(format!("It was tried {} times. {error}", RETRIES + 1))
            }
            _ => Some(error.to_string()),
        }
    }

    /// `read` takes the structured result. An agent that gives none has its last words for a reply.
    pub fn on_ending(
        &mut self,
        ending: Ending,
        conversation: &mut Option<Conversation>,
        read: fn(serde_json::Value) -> Option<Answer>,
        now: Timestamp,
    ) -> Sequel {
        self.not_before = match ending {
            Ending::Finished { last_words, output } => {
                let (reply, document) =
                    output.and_then(read).map(|it| (it.reply, it.document)).unwrap_or_default();
                let reply = if reply.trim().is_empty() { last_words } else { reply };
                return Sequel::Answered(Answer { reply: clip(&reply, MAX_REPLY_CHARS), document });
            }
            Ending::Failed { .. } | Ending::NeedsSetup { .. } | Ending::OverBudget => {
                return Sequel::Failed(failure(&ending).to_owned());
            }
            _ if self.attempts >= RETRIES => {
                return Sequel::Failed(format!("It was tried {} times. {}", RETRIES + 1, failure(&ending)));
            }
            Ending::Overloaded { .. } => now + OVERLOAD_DELAY.after(self.attempts),
            _ => now,
        };
        self.attempts += 1;
        conversation.take_if(|_| ending == Ending::ConversationLost);
        Sequel::Retried(format!("{} It is started again.", failure(&ending)))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worktree_is_readied_again_after_a_passing_failure_and_not_for_ever() {
        let mut turn = Turn::new(&OperationId::new("1"), (), Timestamp(0));
        assert_eq!(turn.on_unprepared(&ProviderError::Refused("No.".into())).as_deref(), Some("No."));
        let words = [(); 4].map(|()| turn.on_unprepared(&ProviderError::unavailable("Restarted.")));
        assert_eq!(words, [None, None, None, Some("It was tried 4 times. Restarted.".into())]);
    }
}
