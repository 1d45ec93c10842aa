//! What keeps agents from starting, and how one was chosen.

use coli_protocol::{Health, Limit, LimitCause, Outage, QuotaWindow, Route, Timestamp};

use super::layout::{labelled, section};
use super::{Clock, Text, Tone};

pub const NO_CURFEW: &str = "There is no curfew.";

pub fn curfew(curfew: Option<Timestamp>, clock: Clock<'_>) -> String {
    match curfew {
        Some(at) if at > clock.now => format!("Curfew at {}: nothing starts after it.", clock.deadline(at)),
        Some(at) => format!("Curfew since {}: nothing starts until it is cleared.", clock.deadline(at)),
        None => NO_CURFEW.to_owned(),
    }
}

/// `unpause` is how the reader does that.
pub fn pause(unpause: &str) -> Text {
    Tone::Attention.of(format!("Paused: no new agent starts until {unpause}."))
}

/// A line for each thing that holds back every task.
pub fn holdups(
    curfew_at: Option<Timestamp>,
    day_spent_until: Option<Timestamp>,
    limits: &[Limit],
    clock: Clock<'_>,
) -> Vec<String> {
    let curfew = curfew_at.map(|_| curfew(curfew_at, clock));
    let day = day_spent_until.map(|_| "`budget.dayUsd` is spent: no agent starts until midnight.".to_owned());
    let limits = limits.iter().map(|limit| match (limit.cause, limit.resets_at) {
        (LimitCause::LoggedOut, _) => {
            format!("{}. Log in, and resume a task that waits for it.", limit.headline())
        }
        (_, Some(reset)) => format!("{} until {}.", limit.headline(), clock.deadline(reset)),
        (_, None) => {
            format!("{}, and is next tried at {}.", limit.headline(), clock.deadline(limit.retry_at))
        }
    });
    curfew.into_iter().chain(day).chain(limits).collect()
}

/// `codex: 43% of its 5h window is used, until 17:30`, for each window that has not reset.
pub fn quota(windows: &[QuotaWindow], clock: Clock<'_>) -> Vec<String> {
    let current = windows.iter().filter(|it| it.resets_at > clock.now);
    let lines = current.map(|QuotaWindow { runtime, used_percent, window, resets_at, .. }| {
        format!(
            "{runtime}: {used_percent}% of its {window} window is used, until {}",
            clock.deadline(*resets_at)
        )
    });
    lines.collect()
}

/// What became of each candidate, and its score with every component.
pub fn route(route: &Route) -> Text {
    let candidates = route.candidates.iter().map(|candidate| {
        let outcome = match &candidate.excluded {
            Some(exclusion) => exclusion.text.as_str().into(),
            None if route.chosen() == Some(candidate) => Tone::Good.of("chosen"),
            None => "could run".into(),
        };
        let score = candidate.score;
        let quota = score.quota.map_or("unknown".to_owned(), |points| points.to_string());
        let score = Tone::Quiet.of(format!(
            "score {} = order {}, own model {}, conversation {}, quota {quota}",
            score.total(),
            score.order,
            score.chosen,
            score.conversation
        ));
        (Tone::Plain.of(candidate), Text::lines([outcome, score]))
    });
    let difficulty = route.difficulty.map(|difficulty| format!(", which triage calls {difficulty}"));
    section(&format!("Routing of {}{}", route.kind, difficulty.unwrap_or_default()), labelled(candidates))
}

/// `GitHub: rate limited until 14:05`
pub fn trouble(health: &Health, clock: Clock<'_>) -> String {
    let service = service(&health.poller);
    let trouble = &health.trouble;
    match (trouble.cause, trouble.until) {
        (Outage::RateLimited, Some(until)) => {
            let minute_after = Timestamp(until.0.div_ceil(60_000).saturating_mul(60_000));
            format!("{service}: rate limited until {}", clock.format(minute_after, "%H:%M"))
        }
        (Outage::RateLimited, None) => format!("{service}: rate limited"),
        (Outage::LoggedOut, _) => format!("{service}: log in again. {}", trouble.problem),
        _ => format!("{service}: failing since {}. {}", clock.time_of_day(trouble.since), trouble.problem),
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
