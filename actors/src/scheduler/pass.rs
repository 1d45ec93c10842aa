//! One round of scheduling, as a pure function of the state.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use coli_protocol::{
    Grant, IssueKey, Schedule, ScheduleChange, SessionId, SlotClaim, State, Support, Task, Timestamp,
};

use super::scopes::Taken;
use super::{day, limits, supports};
use crate::settings::routing::{Router, Want, must_wait};
use crate::world::issues::has_landed_unrecorded;
use crate::world::mail::task::News;

/// Time enough for an agent to bring its work to a state in which it can be left.
const CURFEW_WARNING: Duration = Duration::from_mins(15);

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Pass {
    pub changes: Vec<ScheduleChange>,
    /// To be sent once the changes are stored.
    pub announcements: Vec<Announcement>,
    /// When time alone calls for another round.
    pub wake_at: Option<Timestamp>,
}

/// Something that a task has to hear.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Announcement {
    Admit(Grant),
    Landed { waiter: IssueKey, landed: IssueKey },
    Supports { task: IssueKey, supports: Vec<Support> },
    CurfewNears { task: IssueKey, session: SessionId, curfew: Timestamp },
    DaySpent { task: IssueKey, session: SessionId },
}

impl Announcement {
    pub fn addressed(self) -> (IssueKey, News) {
        match self {
            Self::Admit(Grant { key, ticket, runtime, .. }) => (key, News::Admitted { ticket, runtime }),
            Self::Landed { waiter, landed } => (waiter, News::Landed(landed)),
            Self::Supports { task, supports } => (task, News::Supports(supports)),
            Self::CurfewNears { task, curfew, .. } => (task, News::CurfewNears(curfew)),
            Self::DaySpent { task, .. } => (task, News::DaySpent),
        }
    }

    /// Whether later rounds give it again even though it has been heard.
    pub fn outlasts_hearing(&self) -> bool {
        matches!(self, Self::CurfewNears { .. } | Self::DaySpent { .. })
    }
}

/// The schedule as this round leaves it, and the changes that take it there.
struct Amending {
    schedule: Schedule,
    changes: Vec<ScheduleChange>,
}

impl Amending {
    fn change(&mut self, change: ScheduleChange) {
        self.schedule.apply(&change);
        self.changes.push(change);
    }
}

pub fn pass<'a>(state: &State, contending: impl Iterator<Item = &'a Task>, router: Router<'_>) -> Pass {
    let (contending, Router { settings, now, .. }): (Vec<&Task>, _) = (contending.collect(), router);
    let mut amending = Amending { schedule: state.schedule().clone(), changes: Vec::new() };
    for limit in state.schedule().limits.iter().filter(|limit| limits::is_over(limit, state, now)) {
        amending.change(ScheduleChange::Lifted(limit.clone()));
    }
    let until = day::spent_until(state, settings, now);
    if until != amending.schedule.day_spent_until {
        amending.change(ScheduleChange::DaySpent { until });
    }
    follow_claims(&mut amending, state);
    grant_slots(&mut amending, &contending, router);

    let Amending { schedule, changes } = amending;
    let warning =
        schedule.curfew.map(|curfew| Timestamp(curfew.0.saturating_sub(CURFEW_WARNING.as_millis() as u64)));
    let alarms =
        schedule.limits.iter().map(|limit| limit.retry_at).chain(schedule.day_spent_until).chain(warning);
    let wake_at = alarms.filter(|at| *at > now).min();
    let stacking =
        contending.iter().filter_map(|task| Some((&task.key, supports::news(task, state, &contending)?)));
    let stacking = BTreeMap::from_iter(stacking);
    // A task hears what it is built on before it cuts its worktree.
    let is_due = |grant: &&Grant| {
        claim_of(grant, state).is_some_and(|claim| !claim.held) && !stacking.contains_key(&grant.key)
    };
    let mut announcements =
        Vec::from_iter(schedule.slots.iter().filter(is_due).cloned().map(Announcement::Admit));
    announcements.extend(
        stacking.into_iter().map(|(task, supports)| Announcement::Supports { task: task.clone(), supports }),
    );
    for task in contending {
        let landed = awaited(task).filter(|key| state.task(key).is_some_and(has_landed_unrecorded));
        announcements.extend(
            landed.map(|landed| Announcement::Landed { waiter: task.key.clone(), landed: landed.clone() }),
        );
        if let Some(session) = &task.session {
            let near = if warning <= Some(now) { schedule.curfew } else { None };
            announcements.extend(near.map(|curfew| Announcement::CurfewNears {
                task: task.key.clone(),
                session: session.clone(),
                curfew,
            }));
            announcements.extend(
                day::holds_back(task.day_budget_waived_until, &schedule)
                    .then(|| Announcement::DaySpent { task: task.key.clone(), session: session.clone() }),
            );
        }
    }
    Pass { changes, announcements, wake_at }
}

fn claim_of<'a>(grant: &Grant, state: &'a State) -> Option<&'a SlotClaim> {
    state.task(&grant.key)?.slot.as_ref().filter(|claim| claim.ticket == grant.ticket)
}

/// A task may give up its slot, or only the runtime that its slot counts against.
fn follow_claims(amending: &mut Amending, state: &State) {
    for grant in &state.schedule().slots {
        match claim_of(grant, state) {
            None => amending.change(ScheduleChange::Released(grant.clone())),
            Some(claim) if claim.held && claim.runtime != grant.runtime => {
                amending.change(ScheduleChange::Released(grant.clone()));
                amending.change(ScheduleChange::Granted(grant.clone().on(claim.runtime.clone())));
            }
            Some(_) => {}
        }
    }
}

fn grant_slots(amending: &mut Amending, contending: &[&Task], router: Router<'_>) {
    let Router { settings, now, .. } = router;
    if amending.schedule.pause.is_some() || amending.schedule.is_past_curfew(now) {
        return;
    }
    let mut room = room_for_new_work(
        contending,
        |task| is_granted(task, &amending.schedule.slots),
        settings.max_open_prs,
    );
    let mut scopes =
        Taken::by(contending.iter().copied().filter(|task| is_granted(task, &amending.schedule.slots)));
    let mut taken = HashMap::<Option<&str>, u32>::new();
    for task in contending.iter().filter(|task| is_granted(task, &amending.schedule.slots)) {
        *taken.entry(task.host()).or_default() += 1;
    }
    for (task, claim) in queue(contending.iter().copied(), &amending.schedule.slots) {
        let taken = taken.entry(task.host()).or_default();
        if *taken >= settings.slots_on(task.host()) {
            if settings.hosts.is_empty() && task.workplace.is_none() {
                break;
            }
            // It keeps its turn for its scope, lest tasks on other hosts starve it.
            scopes.take(task);
            continue;
        }
        if claim.new_work && room == 0
            || claim.demand.is_some() && day::holds_back(task.day_budget_waived_until, &amending.schedule)
        {
            continue;
        }
        let router = Router { schedule: &amending.schedule, ..router };
        let route = claim.demand.as_ref().map(|demand| router.route(&Want::of(task, demand)));
        if !route.as_ref().is_some_and(must_wait) && scopes.take(task).is_none() {
            let runtime = route.and_then(|route| router.counted(&route.chosen()?.runtime));
            room -= usize::from(claim.new_work);
            *taken += 1;
            amending.change(ScheduleChange::Granted(Grant::new(task.key.clone(), claim.ticket).on(runtime)));
        }
    }
}

/// How many more tasks may begin under `maxOpenPrs`. Work that `is_running` counts as the pull request
/// that it is about to be, or a full board of agents would overshoot the limit.
pub fn room_for_new_work(
    tasks: &[&Task],
    is_running: impl Fn(&Task) -> bool,
    max_open_prs: Option<u32>,
) -> usize {
    let counts = |task: &Task| task.open_pr().map_or_else(|| is_running(task), |pr| pr.opened_by.is_none());
    let open = || tasks.iter().filter(|task| !task.status.is_finished() && counts(task)).count();
    max_open_prs.map_or(usize::MAX, |limit| (limit as usize).saturating_sub(open()))
}

pub fn is_granted(task: &Task, slots: &[Grant]) -> bool {
    slots.iter().any(|grant| grant.key == task.key)
}

/// The claims that have no slot yet, the longest waiting first.
pub fn queue<'a>(tasks: impl Iterator<Item = &'a Task>, slots: &[Grant]) -> Vec<(&'a Task, &'a SlotClaim)> {
    let claims =
        tasks.filter(|task| !is_granted(task, slots)).filter_map(|task| Some((task, task.slot.as_ref()?)));
    let mut waiting = Vec::from_iter(claims);
    waiting.sort_by_key(|(task, claim)| (claim.since, &task.key));
    waiting
}

fn awaited(task: &Task) -> impl Iterator<Item = &IssueKey> {
    let blockers = task.blockers.iter().filter(|blocker| blocker.open).map(|blocker| &blocker.key);
    blockers.chain(task.sub_issues.iter().filter(|sub| sub.state.is_open()).map(|sub| &sub.key))
}
