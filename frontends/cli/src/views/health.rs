//! Services that cannot be used for now.

use std::collections::BTreeSet;

use coli_client::present::{Text, Tone, routing};
use coli_protocol::Health;

/// A line for each, and one for a tracker and a forge that have the same trouble.
pub fn lines(failing: &[Health]) -> Text {
    let lines: BTreeSet<String> = failing.iter().map(words).collect();
    Text::lines(lines.into_iter().map(|line| Tone::Attention.of(line).hanging(2)))
}

pub fn words(health: &Health) -> String {
    routing::trouble(health, super::clock())
}
