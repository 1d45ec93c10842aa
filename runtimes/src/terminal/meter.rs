//! A session's tokens, cost and context, from whatever its interface lets slip.

use std::collections::{BTreeMap, HashMap};

use coli_protocol::{ContextFill, ModelUsage, Tokens};
use serde_json::Value;

use super::collar::Figures;
use crate::Event;
use crate::claude::ledger::micro_usd;

#[derive(Default)]
pub struct Meter {
    replies: HashMap<String, Reply>,
    /// The interface's total runs on across resumes. This is where it stood at the start.
    cost_before: Option<u64>,
    cost: Option<u64>,
    reported_cost: u64,
}

struct Reply {
    model: String,
    tokens: Tokens,
    is_reported: bool,
}

impl Meter {
    pub fn on_reply(&mut self, id: String, model: &str, tokens: Tokens) -> Event {
        let new = Reply { model: model.to_owned(), tokens, is_reported: false };
        self.replies.entry(id).or_insert(new).tokens = tokens;
        let mut tokens = Tokens::default();
        self.replies.values().for_each(|reply| tokens += reply.tokens);
        Event::Tokens { tokens }
    }

    /// A figure that is missing or zero is unknown, and is never estimated.
    pub fn on_figures(&mut self, record: &Value, figures: &Figures) -> Vec<Event> {
        let number = |pointer: &String| record.pointer(pointer)?.as_f64();
        let count = |pointer: &String| number(pointer).map(|it| it as u64).filter(|it| *it > 0);
        let fill = count(&figures.used).zip(count(&figures.size)).and_then(|(used, size)| {
            // The percentage is of the part that is used before the interface compacts by itself.
            let usable =
                figures.percent.as_ref().and_then(count).map(|percent| used.saturating_mul(100) / percent);
            ContextFill::new(used, usable.map_or(size, |usable| usable.min(size)))
        });
        let total = figures.cost.as_ref().and_then(number).map(micro_usd);
        let cost = total.map(|total| total.saturating_sub(*self.cost_before.get_or_insert(total)));
        // `/clear` starts the total again.
        let cost = cost.filter(|cost| Some(*cost) > self.cost).inspect(|cost| self.cost = Some(*cost));
        let cost = cost.filter(|cost| *cost > 0).map(|micro_usd| Event::Cost { micro_usd });
        fill.map(|fill| Event::Context { fill }).into_iter().chain(cost).collect()
    }

    /// What was used since the last call. The cost is one figure, and goes with the first model.
    pub fn report(&mut self) -> Vec<ModelUsage> {
        let mut by_model = BTreeMap::<&str, Tokens>::new();
        for reply in self.replies.values_mut().filter(|reply| !reply.is_reported) {
            reply.is_reported = true;
            *by_model.entry(&reply.model).or_default() += reply.tokens;
        }
        let shares = by_model.into_iter().map(|(model, tokens)| {
            let cost = self.cost.map(|cost| cost - std::mem::replace(&mut self.reported_cost, cost));
            ModelUsage::builder().model(model).tokens(tokens).maybe_cost_micro_usd(cost).build()
        });
        shares.collect()
    }
}
