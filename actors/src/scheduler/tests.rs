use std::sync::Arc;

use coli_protocol::{
    Blocker, BlockerKind, Change, Demand, Grant, IssueKey, Limit, LimitCause, Owner, Pause, QuestionId,
    QuestionKind, QuestionSet, ScheduleChange, SessionId, SessionKind, SlotClaim, Spend, State, Status, Task,
    TaskChange, Timestamp,
};
use coli_runtimes::Claude;

use super::pass::*;
use crate::settings::routing::Router;
use crate::settings::{Agents, Settings};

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

fn check(tasks: Vec<Task>, schedule: Vec<ScheduleChange>, concurrency: u32) -> Pass {
    let mut settings = Settings::default();
    settings.config.concurrency = concurrency;
    check_at(0, tasks, schedule, &settings)
}

fn check_at(now: u64, tasks: Vec<Task>, schedule: Vec<ScheduleChange>, settings: &Settings) -> Pass {
    let mut state = State::default();
    for task in tasks {
        state
            .apply(&Change::Task { key: task.key.clone(), change: TaskChange::Created { task: task.into() } })
            .unwrap();
    }
    schedule.into_iter().for_each(|change| state.apply(&Change::Schedule { change }).unwrap());
    let agents = Agents::new(Vec::new(), vec![Arc::new(Claude)]);
    pass(
        &state,
        state.tasks(),
        Router { settings, agents: &agents, schedule: state.schedule(), now: Timestamp(now) },
    )
}

#[test]
fn free_slots_go_to_the_longest_waiting() {
    let tasks = vec![claiming(1, 1, 0, true), claiming(2, 1, 9, false), claiming(3, 1, 5, false)];
    let pass = check(tasks, vec![ScheduleChange::Granted(Grant::new(key(1), 1))], 2);
    assert_eq!(pass.changes, [ScheduleChange::Granted(Grant::new(key(3), 1))]);
    assert_eq!(pass.announcements, [Announcement::Admit(Grant::new(key(3), 1))]);
}

#[test]
fn a_grant_that_was_not_taken_up_keeps_its_slot_and_is_sent_again() {
    let tasks = vec![claiming(1, 1, 5, false), claiming(2, 1, 0, false)];
    let pass = check(tasks, vec![ScheduleChange::Granted(Grant::new(key(1), 1))], 1);
    assert_eq!(
        pass,
        Pass {
            changes: vec![],
            announcements: vec![Announcement::Admit(Grant::new(key(1), 1))],
            wake_at: None
        }
    );
}

#[test]
fn a_task_that_claims_again_goes_to_the_back() {
    let tasks = vec![claiming(1, 2, 9, false), claiming(2, 1, 5, false)];
    let pass = check(tasks, vec![ScheduleChange::Granted(Grant::new(key(1), 1))], 1);
    let expected =
        [ScheduleChange::Released(Grant::new(key(1), 1)), ScheduleChange::Granted(Grant::new(key(2), 1))];
    assert_eq!(pass.changes, expected);
}

#[test]
fn nothing_is_granted_while_paused() {
    let pause = ScheduleChange::Pause { pause: Some(Pause::Requested) };
    assert_eq!(check(vec![claiming(1, 1, 0, false)], vec![pause], 3), Pass::default());
}

#[test]
fn only_a_blocker_that_is_done_is_announced() {
    let (mut done, mut cancelled, mut waiter) = (task(1), task(2), task(3));
    done.status = Status::Done;
    cancelled.status = Status::Cancelled;
    let blocker =
        |number| Blocker::builder().key(key(number)).title("").kind(BlockerKind::Start).open(true).build();
    waiter.blockers = vec![blocker(1), blocker(2), blocker(9)];
    let pass = check(vec![done, cancelled, waiter], vec![], 3);
    assert_eq!(pass.announcements, [Announcement::Landed { waiter: key(3), landed: key(1) }]);
}

const MINUTE: u64 = 60_000;

fn wanting_claude(number: u64) -> Task {
    let mut task = claiming(number, 1, number, false);
    task.slot.as_mut().unwrap().demand = Some(Demand::builder().kind(SessionKind::Work).build());
    task
}

fn roomy() -> Settings {
    let mut settings = Settings { agent: "claude".into(), ..Settings::default() };
    settings.concurrency = 9;
    settings
}

fn limit(cause: LimitCause) -> Limit {
    let limit = Limit::builder().runtime("claude").cause(cause).reason("").found_by(Owner::Task(key(2)));
    limit.since(Timestamp(0)).retry_at(Timestamp(100)).build()
}

#[test]
fn a_runtimes_own_concurrency_holds_within_one_round_and_blocks_no_other_work() {
    let mut settings = roomy();
    settings.runtimes.entry("claude".into()).or_default().concurrency = Some(1);
    let pass =
        check_at(0, vec![wanting_claude(1), wanting_claude(2), claiming(3, 1, 3, false)], vec![], &settings);
    let grants = [Grant::new(key(1), 1).on(Some("claude".into())), Grant::new(key(3), 1)];
    assert_eq!(pass.changes, grants.clone().map(ScheduleChange::Granted));

    let moved_on = vec![claiming(1, 1, 1, true), wanting_claude(2)];
    let pass = check_at(0, moved_on, vec![ScheduleChange::Granted(grants[0].clone())], &settings);
    assert_eq!(pass.announcements, [Announcement::Admit(Grant::new(key(2), 1).on(Some("claude".into())))]);
}

#[test]
fn a_limit_is_lifted_at_its_time_unless_the_operator_is_being_asked_to_log_in() {
    let mut asking = task(2);
    let question =
        QuestionSet::builder().id(QuestionId::new("q")).kind(QuestionKind::Setup).questions(vec![]);
    asking.question = Some(question.asked_at(Timestamp(0)).build());
    let at = |now, cause| {
        check_at(
            now,
            vec![wanting_claude(1), asking.clone()],
            vec![ScheduleChange::Limited(limit(cause))],
            &roomy(),
        )
    };
    assert_eq!(at(99, LimitCause::OutOfQuota), Pass { wake_at: Some(Timestamp(100)), ..Pass::default() });
    let lifted = [
        ScheduleChange::Lifted(limit(LimitCause::OutOfQuota)),
        ScheduleChange::Granted(Grant::new(key(1), 1)),
    ];
    assert_eq!(at(100, LimitCause::OutOfQuota).changes, lifted);
    assert_eq!(at(100, LimitCause::LoggedOut), Pass::default());
}

#[test]
fn a_curfew_is_announced_as_it_nears_and_then_nothing_starts() {
    let (mut running, curfew) = (claiming(1, 1, 0, true), Timestamp(60 * MINUTE));
    running.session = Some(SessionId::new("T-1.1"));
    let at = |minute| {
        let schedule = vec![
            ScheduleChange::Granted(Grant::new(key(1), 1)),
            ScheduleChange::Curfew { curfew: Some(curfew) },
        ];
        let pass = check_at(minute * MINUTE, vec![running.clone(), wanting_claude(2)], schedule, &roomy());
        (
            pass.changes.len(),
            pass.announcements.iter().any(|it| matches!(it, Announcement::CurfewNears { .. })),
            pass.wake_at,
        )
    };
    assert_eq!(
        [at(44), at(45), at(60)],
        [(1, false, Some(Timestamp(45 * MINUTE))), (1, true, None), (0, true, None)]
    );
}

#[test]
fn a_days_budget_holds_back_all_but_the_waived_until_midnight() {
    let (mut settings, mut spender, mut waived, midnight) =
        (roomy(), task(1), wanting_claude(3), Timestamp(24 * 60 * MINUTE));
    settings.budget.day_usd = Some(0.000_005);
    let entry = Spend::builder().session(SessionId::new("T-1.1")).kind(SessionKind::Work).runtime("claude");
    spender.spend.push(entry.cost_micro_usd(5).started_at(Timestamp(0)).ended_at(Timestamp(1)).build());
    waived.day_budget_waived_until = Some(midnight);
    let tasks = vec![spender, wanting_claude(2), waived];
    let spent = ScheduleChange::DaySpent { until: Some(midnight) };
    let today = check_at(MINUTE, tasks.clone(), vec![], &settings);
    assert_eq!(
        (today.changes, today.wake_at),
        (vec![spent.clone(), ScheduleChange::Granted(Grant::new(key(3), 1))], Some(midnight))
    );
    assert_eq!(check_at(midnight.0, tasks, vec![spent], &settings).announcements.len(), 2);
}
