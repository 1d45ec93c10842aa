//! What sessions used and cost, as their runtimes reported it.

use std::ops::AddAssign;

use crate::{SessionId, SessionKind, Timestamp};

/// Token counts.
#[apply(record)]
#[derive(Copy, Default)]
#[builder(on(_, default))]
pub struct Tokens {
    /// What the model was sent, apart from what was read from the cache or written to it.
    pub input: u64,
    /// What the model wrote.
    pub output: u64,
    /// Input that was read from the provider's cache.
    pub cache_read: u64,
    /// Input that was written to the provider's cache.
    pub cache_write: u64,
}

impl Tokens {
    /// Everything but cache reads, which recur on every request and would drown the rest.
    pub fn fresh(&self) -> u64 {
        self.input.saturating_add(self.output).saturating_add(self.cache_write)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
    }
}

/// One model's share of some work.
#[apply(record)]
pub struct ModelUsage {
    /// As the runtime names it.
    pub model: String,
    /// What this model used.
    pub tokens: Tokens,
    /// Millionths of a US dollar. Absent, not zero, when the runtime gave no price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_micro_usd: Option<u64>,
}

/// One session's entry in a task's ledger.
#[apply(record)]
pub struct Spend {
    /// The session that it is for.
    pub session: SessionId,
    /// What the session is for.
    pub kind: SessionKind,
    /// The name of the runtime that ran it.
    pub runtime: String,
    /// The model that did most of the work; until one has reported, the one that was asked for.
    pub model: Option<String>,
    /// The sum of the turns that have been reported.
    #[builder(default)]
    pub tokens: Tokens,
    /// Millionths of a US dollar. Absent, not zero, when the runtime gave no price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_micro_usd: Option<u64>,
    /// The same, by the model that used it.
    pub by_model: Vec<ModelUsage>,
    /// Some of the session went unreported: a turn was killed, or a terminal was attached.
    #[builder(default)]
    pub incomplete: bool,
    /// When the session started.
    pub started_at: Timestamp,
    /// Absent while the session runs.
    pub ended_at: Option<Timestamp>,
}

impl Spend {
    /// Adds what one turn used.
    pub fn add(&mut self, usage: &ModelUsage) {
        self.tokens += usage.tokens;
        self.cost_micro_usd = add_cost(self.cost_micro_usd, usage.cost_micro_usd);
        match self.by_model.iter_mut().find(|share| share.model == usage.model) {
            Some(share) => {
                share.tokens += usage.tokens;
                share.cost_micro_usd = add_cost(share.cost_micro_usd, usage.cost_micro_usd);
            }
            None => self.by_model.push(usage.clone()),
        }
        let busiest = self.by_model.iter().max_by_key(|share| (share.cost_micro_usd, share.tokens.fresh()));
        self.model = busiest.map(|share| share.model.clone());
    }
}

fn add_cost(sum: Option<u64>, more: Option<u64>) -> Option<u64> {
    [sum, more].into_iter().flatten().reduce(u64::saturating_add)
}
