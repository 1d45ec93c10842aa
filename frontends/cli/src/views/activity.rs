//! A task's log.

use coli_protocol::{Activity, ActivityKind, Timestamp};

use super::units;
use crate::terminal::{Text, style};

/// An entry, after its time of day.
pub fn line(activity: &Activity) -> Text {
    stamped(activity.at, words(activity))
}

pub fn stamped(at: Timestamp, text: Text) -> Text {
    let stamp = Text::styled(style::QUIET, units::time_of_day(at)).plain(' ');
    let width = stamp.width();
    stamp.then(text.hanging(width))
}

/// The mark tells the engine's account from the agent's claims, with or without colour.
pub fn words(activity: &Activity) -> Text {
    let (mark, style) = match activity.kind {
        ActivityKind::Said => ('>', style::PLAIN),
        ActivityKind::Tool => ('$', style::QUIET),
        ActivityKind::Warning => ('!', style::ATTENTION),
        _ => ('·', style::PLAIN),
    };
    Text::styled(style, format!("{mark} {}", activity.text.trim())).hanging(2)
}
