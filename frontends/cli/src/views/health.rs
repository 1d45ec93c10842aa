//! Services that cannot be used for now.

use std::collections::BTreeSet;

use coli_protocol::{Health, Outage};

use super::units;
use crate::terminal::{Text, style};

/// A line for each, and one for a tracker and a forge that have the same trouble.
pub fn lines(failing: &[Health]) -> Text {
    let lines: BTreeSet<String> = failing.iter().map(words).collect();
    Text::lines(lines.into_iter().map(|line| Text::styled(style::ATTENTION, line).hanging(2)))
}

pub fn words(health: &Health) -> String {
    let (service, trouble) = (service(&health.poller), &health.trouble);
    match (trouble.cause, trouble.until) {
        (Outage::RateLimited, Some(until)) => {
            format!("{service}: rate limited until {}", units::minute_after(until))
        }
        (Outage::RateLimited, None) => format!("{service}: rate limited"),
        (Outage::LoggedOut, _) => format!("{service}: log in again. {}", trouble.problem),
        _ => format!("{service}: failing since {}. {}", units::time_of_day(trouble.since), trouble.problem),
    }
}

/// A poller's name is its role, a colon, and its tracker's or forge's name.
fn service(poller: &str) -> &str {
    match poller.split_once(':').map_or(poller, |(_, service)| service) {
        "linear" => "Linear",
        "github" | "github.com" => "GitHub",
        other => other,
    }
}
