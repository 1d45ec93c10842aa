//! The running cost and the context fill, which the CLI gives only when it is asked. Asking is free.

use coli_protocol::ContextFill;
use serde_json::Value;

use super::frames::Message;
use super::ledger::micro_usd;
use super::outgoing::{self, CONTEXT, COST};
use crate::Event;

#[derive(Default)]
pub struct Meter {
    requests: u64,
    last_message: String,
    /// The CLI's total runs on across resumes. This is where it stood before the first turn.
    cost_before: Option<u64>,
    /// The model whose window was asked for, and its size once that is known.
    window: (String, Option<u64>),
    used: Option<u64>,
}

impl Meter {
    pub fn ask_for_cost(&mut self) -> Value {
        self.requests += 1;
        outgoing::cost(self.requests)
    }

    /// The requests that a model's message calls for. A subagent's has a context of its own.
    pub fn on_message(&mut self, message: &Message, is_own: bool) -> Vec<Value> {
        if std::mem::replace(&mut self.last_message, message.id.clone()) == message.id {
            return Vec::new();
        }
        let mut requests = vec![self.ask_for_cost()];
        if is_own {
            let usage = &message.usage;
            let input =
                [usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens];
            self.used = input.into_iter().flatten().reduce(u64::saturating_add);
            if self.window.0 != message.model {
                requests.push(self.ask_for_window(&message.model));
            }
        }
        requests
    }

    pub fn ask_for_window(&mut self, model: &str) -> Value {
        self.window = (model.to_owned(), None);
        outgoing::context(self.requests)
    }

    pub fn on_compacted(&mut self, tokens_left: Option<u64>) -> Option<Event> {
        self.used = tokens_left;
        self.fill()
    }

    pub fn on_response(&mut self, request_id: &str, response: &Value) -> Option<Event> {
        if request_id.starts_with(CONTEXT) {
            self.window.1 = response["maxTokens"].as_u64();
            return self.fill();
        }
        let total = response["session"]["total_cost_usd"].as_f64().filter(|_| request_id.starts_with(COST));
        let total = micro_usd(total?);
        let micro_usd = total.saturating_sub(*self.cost_before.get_or_insert(total));
        (micro_usd > 0).then_some(Event::Cost { micro_usd })
    }

    pub fn fill(&self) -> Option<Event> {
        Some(Event::Context { fill: ContextFill::new(self.used?, self.window.1?)? })
    }
}
