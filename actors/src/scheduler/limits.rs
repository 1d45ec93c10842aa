//! What one session finds out about its provider, and how long that holds for all.

use std::time::Duration;

use coli_protocol::{
    Limit, LimitCause, QuestionKind, QuotaWindow, Schedule, ScheduleChange, Session, State, Timestamp,
};
use coli_runtimes::runner::Numbered;
use coli_runtimes::{Ending, Event, Setup};

/// How long a limit holds when the provider does not say.
const UNKNOWN_RESET: Duration = Duration::from_mins(30);
const LOGIN_RETRY: Duration = Duration::from_mins(15);

/// What the schedule should learn from an event of this session.
pub fn finding(session: &Session, Numbered { at, event, .. }: &Numbered) -> Option<ScheduleChange> {
    let runtime = session.runtime.as_ref()?;
    let (cause, reason, resets_at, wait) = match event {
        Event::Quota { window, used_percent, resets_at } => {
            let figure = QuotaWindow::builder().runtime(runtime).window(window).used_percent(*used_percent);
            return Some(ScheduleChange::Quota(figure.resets_at(*resets_at).build()));
        }
        Event::Ended { ending: Ending::OutOfAllowance { reason, resets_at } } => {
            (LimitCause::OutOfQuota, reason, resets_at.filter(|reset| reset > at), UNKNOWN_RESET)
        }
        Event::Ended { ending: Ending::NeedsSetup { setup: Setup::Login, reason } }
            if session.workplace.is_none() =>
        {
            (LimitCause::LoggedOut, reason, None, LOGIN_RETRY)
        }
        _ => return None,
    };
    let limit =
        Limit::builder().runtime(runtime).maybe_model(session.model.clone()).cause(cause).reason(reason);
    let limit = limit.found_by(session.owner.clone()).since(*at).maybe_resets_at(resets_at);
    Some(ScheduleChange::Limited(limit.retry_at(resets_at.unwrap_or(*at + wait)).build()))
}

/// A limit keeps its first finder, who alone asks the operator about it.
pub fn is_news(finding: &ScheduleChange, schedule: &Schedule) -> bool {
    match finding {
        ScheduleChange::Limited(new) => !schedule
            .limits
            .iter()
            .any(|old| old.cause == new.cause && old.covers(&new.runtime, new.model.as_deref())),
        ScheduleChange::Quota(figure) => !schedule.quota.contains(figure),
        _ => true,
    }
}

/// While the operator is being asked to log in, nobody tries again, or each try would ask anew.
pub fn is_over(limit: &Limit, state: &State, now: Timestamp) -> bool {
    let question = limit.found_by.task().and_then(|key| state.task(key)?.question.as_ref());
    let is_asked_about =
        limit.cause == LimitCause::LoggedOut && question.is_some_and(|set| set.kind == QuestionKind::Setup);
    limit.retry_at <= now && !is_asked_about
}
