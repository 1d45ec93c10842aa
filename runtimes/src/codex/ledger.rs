//! What a session uses. Codex counts from the start of each thread, across resumes, and gives no price.

use std::collections::HashMap;

use coli_protocol::{ModelUsage, Tokens};

use super::frames::Totals;
use crate::Event;

impl Totals {
    /// A total that drops has started again, as it does after an overflow.
    fn since(self, before: Self) -> Tokens {
        let before = if self.input_tokens < before.input_tokens { Self::default() } else { before };
        let cache_read = self.cached_input_tokens.saturating_sub(before.cached_input_tokens);
        let cache_write = self.cache_write_input_tokens.saturating_sub(before.cache_write_input_tokens);
        let input = self.input_tokens - before.input_tokens;
        Tokens::builder()
            .input(input.saturating_sub(cache_read).saturating_sub(cache_write))
            .output(self.output_tokens.saturating_sub(before.output_tokens))
            .cache_read(cache_read)
            .cache_write(cache_write)
            .build()
    }
}

#[derive(Default)]
pub struct Ledger {
    /// By thread, since a subagent has one of its own.
    totals: HashMap<String, Totals>,
    session: Tokens,
    turn: Tokens,
}

impl Ledger {
    /// Notes what an earlier session used.
    pub fn start_from(&mut self, thread: &str, totals: Totals) {
        self.totals.insert(thread.to_owned(), totals);
    }

    pub fn knows(&self, thread: &str) -> bool {
        self.totals.contains_key(thread)
    }

    /// Gives the running count, if it has changed.
    pub fn count(&mut self, thread: &str, totals: Totals) -> Option<Event> {
        let more = totals.since(self.totals.insert(thread.to_owned(), totals).unwrap_or_default());
        self.session += more;
        self.turn += more;
        (more != Tokens::default()).then_some(Event::Tokens { tokens: self.session })
    }

    pub fn close_turn(&mut self, model: &str) -> Event {
        let tokens = Some(std::mem::take(&mut self.turn)).filter(|tokens| *tokens != Tokens::default());
        let usage = tokens.map(|tokens| ModelUsage::builder().model(model).tokens(tokens).build());
        Event::TurnEnded { usage: Vec::from_iter(usage) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_counts_nothing_and_a_drop_starts_again() {
        let totals = |input_tokens, cached_input_tokens, output_tokens| Totals {
            input_tokens,
            cached_input_tokens,
            output_tokens,
            ..Totals::default()
        };
        let mut ledger = Ledger::default();
        ledger.start_from("t", totals(300, 120, 30));
        let readings = [totals(400, 160, 40), totals(400, 160, 40), totals(0, 0, 0), totals(50, 0, 5)];
        assert_eq!(readings.map(|it| ledger.count("t", it).is_some()), [true, false, false, true]);
        assert_eq!(ledger.turn, Tokens::builder().input(110).cache_read(40).output(15).build());
    }
}
