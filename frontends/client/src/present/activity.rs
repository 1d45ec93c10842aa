//! A task's log.

use coli_protocol::{Activity, ActivityKind};

use super::{Text, Tone};

/// An entry, after its time.
pub fn line(activity: &Activity, time: String) -> Text {
    stamped(time, words(activity))
}

pub fn stamped(time: String, text: Text) -> Text {
    Tone::Quiet.of(time).plain(' ').beside(text)
}

/// The mark tells the engine's account from the agent's claims, with or without colour.
pub fn words(activity: &Activity) -> Text {
    let (mark, tone) = match activity.kind {
        ActivityKind::Said => ("> ", Tone::Plain),
        ActivityKind::Tool => ("$ ", Tone::Quiet),
        ActivityKind::Warning => ("! ", Tone::Attention),
        _ => ("· ", Tone::Plain),
    };
    tone.of(mark).beside(tone.of(activity.text.trim()))
}
