//! The kept states of a task's worktree.

use coli_protocol::{Checkpoint, IssueKey};

use super::{Clock, Text, Tone, units};

pub fn none(key: &IssueKey) -> String {
    format!("{key} has no checkpoint yet. One is taken after each turn of its agent.")
}

pub fn cells(checkpoint: &Checkpoint, clock: Clock<'_>) -> [Text; 6] {
    [
        Tone::Strong.of(checkpoint.number),
        clock.date_and_time(checkpoint.at).into(),
        Tone::Quiet.of(format!("{:.10}", checkpoint.commit)),
        Tone::Quiet.of(format!("{:.10}", checkpoint.head)),
        units::count(checkpoint.uncommitted_files as usize, "file").into(),
        checkpoint.reason.as_str().into(),
    ]
}

pub fn rewind_question(key: &IssueKey, checkpoint: &Checkpoint, clock: Clock<'_>) -> String {
    let when = clock.date_and_time(checkpoint.at);
    format!("Put the worktree and the branch of {key} back to checkpoint {}, of {when}?", checkpoint.number)
}

pub fn rewound(key: &IssueKey, number: u32) -> String {
    format!("{key} is back at checkpoint {number}.")
}
