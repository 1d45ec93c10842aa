//! What a session has used so far, the turn that is under way included.

use super::Bounds;
use crate::Event;

#[derive(Default)]
pub struct Tally {
    running: Amount,
    reported: Amount,
    is_turn_open: bool,
}

#[derive(Default, Clone, Copy)]
struct Amount {
    tokens: u64,
    micro_usd: u64,
}

impl Tally {
    pub fn on_event(&mut self, event: &Event) {
        match event {
            Event::Tokens { tokens } => self.running.tokens = tokens.fresh(),
            Event::Cost { micro_usd } => self.running.micro_usd = *micro_usd,
            Event::TurnStarted => self.is_turn_open = true,
            Event::TurnEnded { usage } => {
                self.is_turn_open = false;
                for share in usage {
                    let Amount { tokens, micro_usd } = &mut self.reported;
                    *tokens = tokens.saturating_add(share.tokens.fresh());
                    *micro_usd = micro_usd.saturating_add(share.cost_micro_usd.unwrap_or_default());
                }
            }
            _ => {}
        }
    }

    /// Between turns nothing is being spent, and the agent may well have finished.
    pub fn is_over(&self, bounds: &Bounds) -> bool {
        let (Self { running, reported, .. }, passes) =
            (self, |used, bound| Option::is_some_and(bound, |bound| used >= bound));
        self.is_turn_open
            && (passes(running.tokens.max(reported.tokens), bounds.tokens)
                || passes(running.micro_usd.max(reported.micro_usd), bounds.micro_usd))
    }

    /// Goes by tokens alone, since the two sums of cost are rounded differently.
    pub fn unreported(&self) -> Option<Event> {
        let tokens = self.running.tokens.saturating_sub(self.reported.tokens);
        let micro_usd = self.running.micro_usd.saturating_sub(self.reported.micro_usd);
        (tokens > 0).then_some(Event::Unreported { tokens, micro_usd })
    }
}
