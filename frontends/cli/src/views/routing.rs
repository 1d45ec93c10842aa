//! How a model was chosen, and what keeps agents from starting.

use coli_client::restraints::{self, Clock};
use coli_protocol::{EngineStatus, Route, Timestamp};
use jiff::tz::TimeZone;

use super::section;
use crate::terminal::{self, Text, style};

pub fn route(route: &Route) -> Text {
    let rows = route.candidates.iter().map(|candidate| {
        let (outcome, score) = restraints::verdict(candidate, route);
        let style = if route.chosen() == Some(candidate) { style::GOOD } else { style::PLAIN };
        [candidate.to_string().into(), Text::styled(style, outcome), Text::styled(style::QUIET, score)]
    });
    section(
        &format!("Routing of {}", restraints::route_subject(route)),
        terminal::table(["MODEL", "OUTCOME", "SCORE"], rows),
    )
}

pub fn restraints(status: &EngineStatus) -> Text {
    Text::lines(restraint_lines(status).into_iter().map(|line| Text::styled(style::ATTENTION, line)))
}

pub fn restraint_lines(status: &EngineStatus) -> Vec<String> {
    Clock { now: Timestamp::now(), zone: &TimeZone::system() }.lines(
        status.curfew,
        status.day_spent_until,
        &status.limits,
    )
}

pub fn quota(status: &EngineStatus) -> Text {
    Text::lines(Clock { now: Timestamp::now(), zone: &TimeZone::system() }.quota(&status.quota))
}
