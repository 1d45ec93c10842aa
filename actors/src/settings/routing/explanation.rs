//! A route, in words.

use coli_protocol::{Candidate, Route, Timestamp};

use crate::settings::Calendar;

/// `claude/opus is out of quota, and is next tried at 17:30. codex is not installed.`
pub fn exclusions<'a>(
    candidates: impl IntoIterator<Item = &'a Candidate>,
    calendar: &Calendar,
    now: Timestamp,
) -> String {
    let sentences = candidates.into_iter().filter_map(|candidate| {
        let excluded = candidate.excluded.as_ref()?;
        let until = excluded.until.filter(|until| *until > now);
        let until = until.map(|until| format!(", and is next tried at {}", calendar.words(until, now)));
        Some(format!("{candidate} {}{}.", excluded.text, until.unwrap_or_default()))
    });
    sentences.collect::<Vec<_>>().join(" ")
}

/// When the first of its limits is lifted.
pub fn next_chance(route: &Route) -> Option<Timestamp> {
    route
        .candidates
        .iter()
        .filter_map(|it| it.excluded.as_ref()?.until)
        .filter(|until| *until > route.at)
        .min()
}
