//! The todo list.

use coli_protocol::{State, TodoItem, TodoSubject, Urgency};

use super::{Text, Tone};

pub const NOTHING: &str = "Nothing needs you.";

/// When, what, its title, the next step, and why.
pub fn cells(item: &TodoItem, state: &State) -> [Text; 5] {
    let (when, tone) = match item.urgency {
        _ if item.is_handled(state) => (Tone::Good.of("done"), Tone::Quiet),
        _ if item.is_left_out => (Tone::Quiet.of("left out"), Tone::Quiet),
        Urgency::Now => (Tone::Attention.of(item.urgency), Tone::Plain),
        urgency => (Tone::Plain.of(urgency), Tone::Plain),
    };
    let subject = match &item.subject {
        TodoSubject::Review { key } => key.to_string(),
        TodoSubject::Task { key } | TodoSubject::Issue { key } => key.to_string(),
        TodoSubject::Milestone { .. } => "milestone".to_owned(),
        _ => "project".to_owned(),
    };
    [when, Tone::Strong.of(subject), tone.of(&item.title), tone.of(&item.next), Tone::Quiet.of(&item.reason)]
}
