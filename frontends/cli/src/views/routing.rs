//! What keeps agents from starting.

use coli_client::present::{Text, Tone, routing};
use coli_protocol::EngineStatus;

use super::clock;

pub fn holdups(status: &EngineStatus) -> Text {
    Text::lines(restraint_lines(status).into_iter().map(|line| Tone::Attention.of(line)))
}

pub fn restraint_lines(status: &EngineStatus) -> Vec<String> {
    routing::holdups(status.curfew, status.day_spent_until, &status.limits, clock())
}

pub fn quota(status: &EngineStatus) -> Text {
    Text::lines(routing::quota(&status.quota, clock()))
}
