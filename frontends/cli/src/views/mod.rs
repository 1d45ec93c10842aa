//! Records as a person reads them. These are pure: commands do the printing.

pub mod channel;
pub mod health;
pub mod integration;
pub mod plan;
pub mod proposal;
pub mod pull_request;
pub mod question;
pub mod review;
pub mod routing;
pub mod task;
pub mod tracker;

use std::sync::LazyLock;

use coli_client::present::layout::{fields, labelled};
use coli_client::present::{Clock, Text, Tone, activity};
use coli_protocol::Timestamp;
use jiff::tz::TimeZone;

pub fn clock() -> Clock<'static> {
    static ZONE: LazyLock<TimeZone> = LazyLock::new(TimeZone::system);
    Clock { now: Timestamp::now(), zone: &ZONE }
}

/// After the time of day.
pub fn stamped(at: Timestamp, text: Text) -> Text {
    activity::stamped(clock().time_of_day(at), text)
}

/// Named values, set in from a headline.
pub fn details<'a>(values: impl IntoIterator<Item = (&'a str, Text)>) -> Text {
    fields(values).indented(2)
}

/// Commands to type, each with what it does.
pub fn next_steps<'a>(steps: impl IntoIterator<Item = (String, &'a str)>) -> Text {
    let step = |(command, effect)| (Tone::Command.of(command), Tone::Quiet.of(effect));
    labelled(steps.into_iter().map(step)).indented(2)
}

/// A unified diff, in git's colours.
pub fn diff(diff: &str) -> Text {
    let mut in_header = false;
    Text::lines(diff.lines().map(|line| {
        in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
        let tone = match line.chars().next() {
            _ if in_header => Tone::Strong,
            Some('@') => Tone::Command,
            Some('+') => Tone::Good,
            Some('-') => Tone::Bad,
            _ => Tone::Plain,
        };
        tone.of(line)
    }))
}
