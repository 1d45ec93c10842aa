//! How every frontend words what keeps agents from starting, and how one was chosen.

use coli_protocol::{Candidate, ContextFill, Limit, LimitCause, QuotaWindow, Route, Timestamp};
use jiff::tz::TimeZone;

use crate::wording::{local_time, tokens};

/// Now, and where.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    pub now: Timestamp,
    pub zone: &'a TimeZone,
}

impl Clock<'_> {
    /// `17:30`, with its date unless that is today's.
    fn time(self, at: Timestamp) -> String {
        let date = |at| local_time(at, "%F", self.zone);
        local_time(at, if date(at) == date(self.now) { "%H:%M" } else { "%H:%M on %-d %b" }, self.zone)
    }

    pub fn curfew(self, curfew: Timestamp) -> String {
        match curfew > self.now {
            true => format!("Curfew at {}: nothing starts after it.", self.time(curfew)),
            false => format!("Curfew since {}: nothing starts until it is cleared.", self.time(curfew)),
        }
    }

    /// A line for each thing that holds back every task.
    pub fn lines(
        self,
        curfew: Option<Timestamp>,
        day_spent_until: Option<Timestamp>,
        limits: &[Limit],
    ) -> Vec<String> {
        let day =
            day_spent_until.map(|_| "`budget.dayUsd` is spent: no agent starts until midnight.".to_owned());
        let limits = limits.iter().map(|limit| match (limit.cause, limit.resets_at) {
            (LimitCause::LoggedOut, _) => {
                format!("{}. Log in, and resume a task that waits for it.", limit.headline())
            }
            (_, Some(reset)) => format!("{} until {}.", limit.headline(), self.time(reset)),
            (_, None) => format!("{}, and is next tried at {}.", limit.headline(), self.time(limit.retry_at)),
        });
        curfew.map(|curfew| self.curfew(curfew)).into_iter().chain(day).chain(limits).collect()
    }

    /// `codex: 43% of its 5h window is used, until 17:30`, for each window that has not reset.
    pub fn quota(self, windows: &[QuotaWindow]) -> Vec<String> {
        let current = windows.iter().filter(|it| it.resets_at > self.now);
        current
            .map(|it| {
                format!(
                    "{}: {}% of its {} window is used, until {}",
                    it.runtime,
                    it.used_percent,
                    it.window,
                    self.time(it.resets_at)
                )
            })
            .collect()
    }
}

/// `work, which triage calls hard`
pub fn route_subject(route: &Route) -> String {
    let difficulty = route.difficulty.map(|difficulty| format!(", which triage calls {difficulty}"));
    format!("{}{}", route.kind, difficulty.unwrap_or_default())
}

/// What became of a candidate, and its score with every component.
pub fn verdict(candidate: &Candidate, route: &Route) -> (String, String) {
    let outcome = match &candidate.excluded {
        Some(exclusion) => exclusion.text.clone(),
        None if route.chosen() == Some(candidate) => "chosen".to_owned(),
        None => "could run".to_owned(),
    };
    let score = candidate.score;
    let quota = score.quota.map_or("unknown".to_owned(), |points| points.to_string());
    let parts = format!(
        "order {}, own model {}, conversation {}, quota {quota}",
        score.order, score.chosen, score.conversation
    );
    (outcome, format!("{} = {parts}", score.total()))
}

/// `62% full, of 400.0k tokens`
pub fn context(fill: ContextFill) -> String {
    format!("{}% full, of {}", fill.percent(), tokens(fill.size))
}
