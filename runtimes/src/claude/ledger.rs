//! What a session uses: a running count to show, and each turn's figures to add up.

use std::collections::{BTreeMap, HashMap};

use coli_protocol::{ModelUsage, Tokens};

use super::frames::{Message, ModelShare};
use crate::Event;

#[derive(Default)]
pub struct Ledger {
    /// Whether there may be spend that no result has covered.
    open: bool,
    reported: Tokens,
    /// By message id, since each block of a message repeats its usage.
    unreported: HashMap<String, Tokens>,
    shown: Tokens,
}

impl Ledger {
    pub fn open_turn(&mut self) -> Option<Event> {
        (!std::mem::replace(&mut self.open, true)).then_some(Event::TurnStarted)
    }

    /// A message also opens a turn, because a background subagent spends between the agent's turns.
    pub fn count(&mut self, message: &Message) -> Vec<Event> {
        let usage = &message.usage;
        let tokens = Tokens::builder()
            .maybe_input(usage.input_tokens)
            .maybe_output(usage.output_tokens)
            .maybe_cache_read(usage.cache_read_input_tokens)
            .maybe_cache_write(usage.cache_creation_input_tokens)
            .build();
        self.unreported.insert(message.id.clone(), tokens);
        self.open_turn().into_iter().chain(self.show()).collect()
    }

    pub fn close_turn(&mut self, shares: &BTreeMap<String, ModelShare>) -> Vec<Event> {
        if !self.open && shares.is_empty() {
            return Vec::new();
        }
        let usage: Vec<ModelUsage> = shares.iter().map(|(model, share)| model_usage(model, share)).collect();
        usage.iter().for_each(|share| self.reported += share.tokens);
        self.unreported.clear();
        self.open = false;
        self.show().into_iter().chain([Event::TurnEnded { usage }]).collect()
    }

    fn show(&mut self) -> Option<Event> {
        let mut tokens = self.reported;
        self.unreported.values().for_each(|more| tokens += *more);
        (std::mem::replace(&mut self.shown, tokens) != tokens).then_some(Event::Tokens { tokens })
    }
}

fn model_usage(model: &str, share: &ModelShare) -> ModelUsage {
    let tokens = Tokens::builder()
        .input(share.input_tokens)
        .output(share.output_tokens)
        .cache_read(share.cache_read_input_tokens)
        .cache_write(share.cache_creation_input_tokens)
        .build();
    ModelUsage::builder()
        .model(model)
        .tokens(tokens)
        .maybe_cost_micro_usd(share.cost_usd.map(micro_usd))
        .build()
}

pub fn micro_usd(usd: f64) -> u64 {
    (usd * 1e6).round() as u64
}
