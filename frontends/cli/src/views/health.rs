//! Services that cannot be used for now.

use std::collections::BTreeSet;

use coli_protocol::Health;
use jiff::tz::TimeZone;

use crate::terminal::{Text, style};

/// A line for each, and one for a tracker and a forge that have the same trouble.
pub fn lines(failing: &[Health]) -> Text {
    let lines: BTreeSet<String> = failing.iter().map(words).collect();
    Text::lines(lines.into_iter().map(|line| Text::styled(style::ATTENTION, line).hanging(2)))
}

pub fn words(health: &Health) -> String {
    coli_client::wording::trouble(health, &TimeZone::system())
}
