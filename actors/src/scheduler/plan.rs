//! One round of scheduling, as a pure function of the state.

use coli_protocol::{Grant, IssueKey, ScheduleChange, SlotClaim, State, Task};

use crate::issues::has_landed_unrecorded;
use crate::task::News;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub concurrency: u32,
    pub max_open_prs: Option<u32>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub changes: Vec<ScheduleChange>,
    /// To be sent once the changes are stored.
    pub notices: Vec<Notice>,
}

/// Something that a task has yet to hear.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Notice {
    Admit(Grant),
    Landed { waiter: IssueKey, landed: IssueKey },
}

impl Notice {
    pub fn addressed(self) -> (IssueKey, News) {
        match self {
            Self::Admit(grant) => (grant.key, News::Admitted { ticket: grant.ticket }),
            Self::Landed { waiter, landed } => (waiter, News::Landed(landed)),
        }
    }
}

pub fn plan<'a>(state: &State, contending: impl Iterator<Item = &'a Task>, limits: Limits) -> Plan {
    let contending: Vec<&Task> = contending.collect();
    let claim = |grant: &Grant| state.task(&grant.key)?.slot.filter(|claim| claim.ticket == grant.ticket);
    let schedule = state.schedule();

    let (mut slots, released): (Vec<Grant>, Vec<Grant>) =
        schedule.slots.iter().cloned().partition(|grant| claim(grant).is_some());
    let free =
        if schedule.pause.is_some() { 0 } else { (limits.concurrency as usize).saturating_sub(slots.len()) };
    let mut room = room_for_new_work(&contending, |task| is_granted(task, &slots), limits.max_open_prs);
    let fits = |grant: &Grant| {
        claim(grant).is_none_or(|claim| !claim.new_work)
            || room.checked_sub(1).map(|left| room = left).is_some()
    };
    let granted: Vec<Grant> = queue(contending.iter().copied(), &slots).filter(fits).take(free).collect();
    slots.extend(granted.iter().cloned());

    let admissions = slots.into_iter().filter(|grant| claim(grant).is_some_and(|claim| !claim.held));
    let landings = contending.iter().flat_map(|task| {
        let landed = awaited(task).filter(|key| state.task(key).is_some_and(has_landed_unrecorded));
        landed.map(|landed| Notice::Landed { waiter: task.key.clone(), landed: landed.clone() })
    });
    Plan {
        changes: (released.into_iter().map(ScheduleChange::Released))
            .chain(granted.into_iter().map(ScheduleChange::Granted))
            .collect(),
        notices: admissions.map(Notice::Admit).chain(landings).collect(),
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
pub fn queue<'a, I: Iterator<Item = &'a Task>>(
    tasks: I,
    slots: &[Grant],
) -> impl Iterator<Item = Grant> + use<'a, I> {
    let mut waiting: Vec<(&IssueKey, SlotClaim)> = tasks
        .filter_map(|task| Some((&task.key, task.slot?)))
        .filter(|(key, _)| slots.iter().all(|grant| grant.key != **key))
        .collect();
    waiting.sort_by_key(|(key, claim)| (claim.since, *key));
    waiting.into_iter().map(|(key, claim)| Grant::new(key.clone(), claim.ticket))
}

fn awaited(task: &Task) -> impl Iterator<Item = &IssueKey> {
    let blockers = task.blockers.iter().filter(|blocker| blocker.open).map(|blocker| &blocker.key);
    blockers.chain(task.sub_issues.iter().filter(|sub| sub.state.is_open()).map(|sub| &sub.key))
}

#[cfg(test)]
mod tests {
    use coli_protocol::{Blocker, BlockerKind, Change, Pause, Status, TaskChange, Timestamp};

    use super::*;

    fn key(number: u64) -> IssueKey {
        format!("T-{number}").parse().unwrap()
    }

    fn task(number: u64) -> Task {
        Task::builder().key(key(number)).title("").repo("").repo_path("").build()
    }

    fn claiming(number: u64, ticket: u64, since: u64, held: bool) -> Task {
        let mut task = task(number);
        task.slot = Some(SlotClaim::builder().ticket(ticket).since(Timestamp(since)).held(held).build());
        task
    }

    fn check(tasks: Vec<Task>, schedule: Vec<ScheduleChange>, concurrency: u32) -> Plan {
        let mut state = State::default();
        for task in tasks {
            state
                .apply(&Change::Task {
                    key: task.key.clone(),
                    change: TaskChange::Created { task: task.into() },
                })
                .unwrap();
        }
        schedule.into_iter().for_each(|change| state.apply(&Change::Schedule { change }).unwrap());
        plan(&state, state.tasks(), Limits { concurrency, max_open_prs: None })
    }

    #[test]
    fn free_slots_go_to_the_longest_waiting() {
        let tasks = vec![claiming(1, 1, 0, true), claiming(2, 1, 9, false), claiming(3, 1, 5, false)];
        let plan = check(tasks, vec![ScheduleChange::Granted(Grant::new(key(1), 1))], 2);
        assert_eq!(plan.changes, [ScheduleChange::Granted(Grant::new(key(3), 1))]);
        assert_eq!(plan.notices, [Notice::Admit(Grant::new(key(3), 1))]);
    }

    #[test]
    fn a_grant_that_was_not_taken_up_keeps_its_slot_and_is_sent_again() {
        let tasks = vec![claiming(1, 1, 5, false), claiming(2, 1, 0, false)];
        let plan = check(tasks, vec![ScheduleChange::Granted(Grant::new(key(1), 1))], 1);
        assert_eq!(plan, Plan { changes: vec![], notices: vec![Notice::Admit(Grant::new(key(1), 1))] });
    }

    #[test]
    fn a_task_that_claims_again_goes_to_the_back() {
        let tasks = vec![claiming(1, 2, 9, false), claiming(2, 1, 5, false)];
        let plan = check(tasks, vec![ScheduleChange::Granted(Grant::new(key(1), 1))], 1);
        let expected =
            [ScheduleChange::Released(Grant::new(key(1), 1)), ScheduleChange::Granted(Grant::new(key(2), 1))];
        assert_eq!(plan.changes, expected);
    }

    #[test]
    fn nothing_is_granted_while_paused() {
        let pause = ScheduleChange::Pause { pause: Some(Pause::Requested) };
        assert_eq!(check(vec![claiming(1, 1, 0, false)], vec![pause], 3), Plan::default());
    }

    #[test]
    fn only_a_blocker_that_is_done_is_announced() {
        let (mut done, mut cancelled, mut waiter) = (task(1), task(2), task(3));
        (done.status, cancelled.status) = (Status::Done, Status::Cancelled);
        let blocker = |number| {
            Blocker::builder().key(key(number)).title("").kind(BlockerKind::Start).open(true).build()
        };
        waiter.blockers = vec![blocker(1), blocker(2), blocker(9)];
        let plan = check(vec![done, cancelled, waiter], vec![], 3);
        assert_eq!(plan.notices, [Notice::Landed { waiter: key(3), landed: key(1) }]);
    }
}
