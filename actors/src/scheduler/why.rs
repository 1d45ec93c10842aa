//! What a task waits for, in words.

use coli_protocol::{
    AlertKind, BlockerKind, CiState, ExclusionCause, Hold, IssueKey, Pause, Route, SessionKind, State,
    Status, Task, Wait, WaitReason,
};

use super::day;
use super::pass::{is_granted, queue, room_for_new_work};
use super::scopes::Taken;
use crate::settings::routing::{Router, Want, exclusions, must_wait, next_chance};
use crate::world::session_ids::{base_session, setup_session};

pub fn why<'a>(task: &'a Task, state: &State, router: Router<'a>) -> Wait {
    let demand = task.slot.as_ref().filter(|claim| !claim.held).and_then(|claim| claim.demand.as_ref());
    let next = demand.map(|demand| router.route(&Want::of(task, demand)));
    let mut wait = explain(task, state, next.as_ref(), router);
    wait.route = next.map(Box::new).or_else(|| task.route.clone());
    wait
}

/// For the alerts of a task that is queued, and takes no slot.
fn reason_of(alert: AlertKind) -> Option<WaitReason> {
    match alert {
        AlertKind::LowDisk => Some(WaitReason::Disk),
        AlertKind::LostSecret => Some(WaitReason::Secret),
        AlertKind::Commands => Some(WaitReason::Setup),
        AlertKind::Supports => Some(WaitReason::Blockers),
        _ => None,
    }
}

/// `next` is the route of the session that it is queued for.
fn explain(task: &Task, state: &State, next: Option<&Route>, router: Router<'_>) -> Wait {
    let key = &task.key;
    let blockers = |kind| task.open_blockers(kind).map(|blocker| blocker.key.clone()).collect::<Vec<_>>();
    let operator = |explanation: String| wait(WaitReason::Operator, explanation);
    // The setup of a checkout for its checks is a session of its own.
    let running =
        task.session.as_ref().and_then(|id| state.session(id).or(state.session(&setup_session(id))));
    let is_stocking = task.session.is_none()
        && matches!(task.status, Status::Triage | Status::Working)
        && state.session(&setup_session(&base_session(key))).is_some();
    let session = running.map(|session| session.kind);
    match (task.hold, &task.delay, task.status) {
        _ if let Some((reason, alert)) =
            task.alerts.iter().find_map(|it| Some((reason_of(it.kind)?, it))) =>
        {
            wait(reason, alert.text.clone())
        }
        _ if let Some(outage) = running.and_then(|session| session.outage.as_ref()) => {
            let explanation = format!(
                "{key} waits for its host. {outage} If that is lost for good: `coli move {key} --host HOST --lost`."
            );
            wait(WaitReason::Host, explanation)
        }
        _ if session == Some(SessionKind::Setup) || is_stocking => {
            wait(WaitReason::Setup, format!("{key} waits for the repository's `setup`."))
        }
        _ if session == Some(SessionKind::Compact) => {
            wait(WaitReason::Agent, format!("{key} waits for its conversation to be compacted."))
        }
        (Some(Hold::Attached), ..) => {
            operator(format!("A terminal is attached to {key}. Leave it to go on."))
        }
        (Some(Hold::AwaitingStart), _, Status::Working) => operator(format!(
            "{key} was dispatched manually. `coli resume {key}` hands its worktree to an agent."
        )),
        (.., Status::NeedsInput) => {
            let question =
                task.question.iter().flat_map(|set| &set.questions).next().map_or("", |first| &first.text);
            operator(format!(
                "{key} waits for `coli {} {key}`. It asks: {question}",
                crate::world::mail::task::way_to_answer(task)
            ))
        }
        (.., Status::Error) => {
            let error = task.error.as_deref().unwrap_or_default();
            operator(format!("{key} failed, and waits for `coli resume {key}`. {error}"))
        }
        (.., Status::Interrupted) => operator(format!("{key} was stopped. `coli resume {key}` carries on.")),
        _ if task.status == Status::Queued || task.slot.as_ref().is_some_and(|claim| !claim.held) => {
            why_queued(task, state, next, router)
        }
        (.., Status::Blocked) => {
            let on = blockers(BlockerKind::Start);
            let until = if task.stacks { ", until each has a checked draft" } else { "" };
            let explanation = format!(
                "{key} is blocked by {}{until}. `coli force {key}` starts it anyway.",
                list(&on, state)
            );
            wait_on(WaitReason::Blockers, explanation, on)
        }
        (_, Some(delay), _) => wait(WaitReason::Retry, format!("{key} will try again. {}", delay.reason)),
        (.., Status::Tracking) => {
            let open = task.sub_issues.iter().filter(|sub| sub.state.is_open());
            let on: Vec<_> = open.map(|sub| sub.key.clone()).collect();
            wait_on(
                WaitReason::SubIssues,
                format!("{key} waits for its sub-issues: {}.", list(&on, state)),
                on,
            )
        }
        (.., Status::Triage | Status::Working | Status::Checks) if task.session.is_none() => {
            let explanation = format!(
                "{key} waits for git, and the repository's hooks, to ready its worktree or to commit."
            );
            wait(WaitReason::Git, explanation)
        }
        (.., Status::Triage) => wait(WaitReason::Agent, format!("{key} waits for triage's verdict.")),
        (.., Status::Working) => wait(WaitReason::Agent, format!("{key} waits for its agent to finish.")),
        (.., Status::Checks) if session == Some(SessionKind::Verify) => {
            wait(WaitReason::Agent, format!("{key} waits for a model to judge its change."))
        }
        (.., Status::Checks) => wait(WaitReason::Checks, format!("{key} waits for its checks.")),
        _ if let Some(maintenance) = task.maintenance => {
            wait(WaitReason::Agent, format!("{key} is {maintenance}."))
        }
        _ if let Some(landing) = task.queued_landing() => {
            wait(WaitReason::Landing, format!("{key} is in the landing queue. {}", landing.words))
        }
        (.., Status::PrOpen) if !task.alerts.is_empty() => {
            operator(task.alerts.iter().map(|alert| alert.text.as_str()).collect::<Vec<_>>().join(" "))
        }
        (.., Status::PrOpen) => why_offered(task, state),
        (.., status) => {
            wait(WaitReason::Nothing, format!("{key} is {}, and waits for nothing.", status.phrase()))
        }
    }
}

fn why_offered(task: &Task, state: &State) -> Wait {
    let key = &task.key;
    let is_promoted = |other: &&IssueKey| state.task(other).is_some_and(Task::is_promoted);
    let ahead = Vec::from_iter(task.lands_after().into_iter().filter(|other| !is_promoted(other)).cloned());
    let explanation = match task.open_pr() {
        Some(pr) if pr.ci.state == CiState::Pending => {
            let jobs = crate::support::text::list(&pr.ci.pending);
            let colon = if jobs.is_empty() { "" } else { ": " };
            return wait(WaitReason::Ci, format!("{key} waits for CI{colon}{jobs}."));
        }
        _ if task.is_promoted() => {
            let keys = crate::support::text::list(task.lands_after().into_iter().chain([key]));
            format!("{key} is ready. `coli land {}` merges it.", keys.replace(',', ""))
        }
        _ if !ahead.is_empty() => {
            let explanation = format!(
                "{key} has to merge after {}, so promote that first. If it is not to land, close its issue.",
                list(&ahead, state)
            );
            return wait_on(WaitReason::Blockers, explanation, ahead);
        }
        _ if task.promotion_void => {
            format!("{key} has changed since it was promoted: `coli diff {key}`, then `coli ready {key}`.")
        }
        _ => format!("{key} waits for review: `coli diff {key}`, then `coli ready {key}`."),
    };
    wait(WaitReason::Operator, explanation)
}

fn why_queued(task: &Task, state: &State, next: Option<&Route>, router: Router<'_>) -> Wait {
    let key = &task.key;
    let Router { settings, schedule, now, .. } = router;
    let on_its_host = || state.tasks().filter(|other| other.host() == task.host());
    let place = queue(on_its_host(), &schedule.slots).iter().position(|(it, _)| it.key == *key);
    let holders: Vec<_> = schedule.slots.iter().map(|grant| grant.key.clone()).collect();
    let concurrency = settings.slots_on(task.host());
    let tasks = Vec::from_iter(state.tasks());
    let mut rivals = holders.clone();
    rivals.retain(|key| state.task(key).is_some_and(|other| other.host() == task.host()));
    let is_held_back = task.slot.as_ref().is_some_and(|claim| claim.new_work)
        && room_for_new_work(&tasks, |task| is_granted(task, &schedule.slots), settings.max_open_prs) == 0;
    match (place, schedule.pause) {
        (Some(_), Some(pause)) => {
            let since = if pause == Pause::DaemonStopped { " since the daemon was stopped" } else { "" };
            wait(WaitReason::Unpause, format!("coli is paused{since}. `coli unpause` lets {key} start."))
        }
        (Some(_), None) if let Some(curfew) = schedule.curfew.filter(|curfew| *curfew <= now) => {
            let curfew = settings.calendar.words(curfew, now);
            wait(
                WaitReason::Curfew,
                format!("The curfew began at {curfew}. `coli curfew clear` lets {key} start."),
            )
        }
        (Some(_), None) if next.is_some() && day::holds_back(task.day_budget_waived_until, schedule) => {
            let explanation =
                format!("`budget.dayUsd` is spent. {key} starts at midnight, or now by `coli resume {key}`.");
            Wait::builder()
                .waits_for(WaitReason::Budget)
                .explanation(explanation)
                .maybe_until(schedule.day_spent_until)
                .build()
        }
        (Some(_), None) if let Some(route) = next.filter(|route| must_wait(route)) => {
            why_no_model(key, route, router)
        }
        (Some(_), None) if is_held_back => {
            let counts = |task: &&Task| {
                !task.status.is_finished() && (task.open_pr().is_some() || holders.contains(&task.key))
            };
            let on: Vec<_> = state.tasks().filter(counts).map(|task| task.key.clone()).collect();
            let explanation = format!(
                "`maxOpenPrs` is reached. {key} starts when one of these has landed: {}.",
                list(&on, state)
            );
            wait_on(WaitReason::OpenPrs, explanation, on)
        }
        (Some(_), None) if let Some(wait) = why_scope(task, state) => wait,
        (Some(place), None) if !rivals.is_empty() => {
            let place = place + 1;
            let held_by = list(&rivals, state);
            let setting =
                task.host().map_or("concurrency".to_owned(), |host| format!("hosts.{host}.concurrency"));
            let explanation = format!(
                "{key} is number {place} in the queue. `{setting}` is {concurrency}, and is taken by {held_by}."
            );
            wait_on(WaitReason::Slot, explanation, rivals)
        }
        _ => wait(WaitReason::Slot, format!("{key} is about to start.")),
    }
}

fn why_scope(task: &Task, state: &State) -> Option<Wait> {
    let slots = &state.schedule().slots;
    let mut scopes = Taken::by(state.tasks().filter(|task| is_granted(task, slots)));
    for (ahead, _) in queue(state.tasks(), slots).into_iter().take_while(|(ahead, _)| ahead.key != task.key) {
        scopes.take(ahead);
    }
    let (other, path) = scopes.take(task)?;
    let claim = if is_granted(other, slots) { "holds it" } else { "is ahead in the queue for it" };
    let explanation = format!(
        "{} waits for its scope {path}. {} ({}) {claim}.",
        task.key,
        other.key,
        other.status.phrase()
    );
    Some(wait_on(WaitReason::Scope, explanation, vec![other.key.clone()]))
}

fn why_no_model(key: &IssueKey, route: &Route, router: Router<'_>) -> Wait {
    let has = |cause| route.candidates.iter().flat_map(|it| &it.excluded).any(|it| it.cause == cause);
    let (reason, next_step) = if has(ExclusionCause::Busy) {
        (WaitReason::Slot, String::new())
    } else if has(ExclusionCause::LoggedOut) {
        (WaitReason::Login, format!(" Log in, and then `coli resume {key}` starts all that wait for that."))
    } else {
        (WaitReason::Quota, format!(" It starts by itself. `coli resume {key}` tries now."))
    };
    let causes = exclusions(&route.candidates, &router.settings.calendar, router.now);
    let wait = Wait::builder()
        .waits_for(reason)
        .explanation(format!("{key} waits for a model. {causes}{next_step}"));
    wait.maybe_until(next_chance(route)).build()
}

fn wait(reason: WaitReason, explanation: String) -> Wait {
    wait_on(reason, explanation, Vec::new())
}

fn wait_on(reason: WaitReason, explanation: String, on: Vec<IssueKey>) -> Wait {
    Wait::builder().waits_for(reason).explanation(explanation).on(on).build()
}

/// `LOC-1 (queued), LOC-2 (not dispatched)`
fn list(keys: &[IssueKey], state: &State) -> String {
    let describe = |key| match state.task(key) {
        Some(task) => format!("{key} ({})", task.status.phrase()),
        None => format!("{key} (not dispatched)"),
    };
    keys.iter().map(describe).collect::<Vec<_>>().join(", ")
}
