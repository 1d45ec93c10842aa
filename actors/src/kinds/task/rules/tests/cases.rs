//! Which order each status takes, and the races that an engine test cannot arrange.

use coli_protocol::{ErrorCode, MessageState, Question, QuestionId, Status, Verdict};
use coli_providers::host::ProcessId;
use serde_json::json;

use super::*;
use crate::world::mail::task::IssueFacts;

fn asked() -> Event {
    Event::Asked {
        id: QuestionId::new("q"),
        permission: false,
        questions: vec![Question::builder().text("Which?").build()],
    }
}

fn send(wake: bool) -> Order {
    Order::Send { text: "Use tabs.".into(), wake }
}

pub fn in_status(status: Status) -> Sim {
    let mut sim = Sim::new();
    match status {
        Status::Blocked => sim.issue.blocked_by.push(link(2, IssueState::Started)),
        Status::Tracking => sim.issue.sub_issues.push(link(3, IssueState::Started)),
        _ => {}
    }
    sim.order(sim.dispatching(status == Status::Triage, false)).unwrap();
    if status != Status::Queued {
        sim.proceed();
    }
    match status {
        Status::NeedsInput => sim.emit(asked()),
        Status::Error => sim.finish_session(Ending::Failed { reason: "No.".into() }),
        Status::Interrupted => drop(sim.order(Order::Cancel).unwrap()),
        Status::Checks => {
            sim.end(Ending::finished(""));
            sim.proceed_until(|duty| matches!(duty, Duty::Examine(_)));
        }
        Status::PrOpen | Status::Done | Status::Cancelled => sim.finish_session(Ending::finished("")),
        _ => {}
    }
    if status.is_finished() {
        let now = pull_request(if status == Status::Done {
            PullRequestState::Merged
        } else {
            PullRequestState::Closed
        });
        sim.take(Input::News(News::PullRequest { was: pull_request(PullRequestState::Draft), now })).unwrap();
    }
    assert_eq!(sim.task().status, status);
    sim
}

#[test]
fn each_status_takes_its_own_orders() {
    // What the status becomes. A dash is a refusal.
    let table = "
        status       dispatch  cancel       resume  force   message      ready
        queued       queued    interrupted  queued  -       queued       -
        blocked      blocked   interrupted  -       queued  blocked      -
        triage       -         interrupted  -       -       triage       -
        working      -         interrupted  -       -       working      -
        needs_input  -         interrupted  -       -       needs_input  -
        checks       -         interrupted  -       -       checks       -
        pr_open      -         -            queued  -       queued       pr_open
        done         queued    -            -       -       -            -
        error        queued    -            queued  -       queued       -
        interrupted  queued    interrupted  queued  -       queued       -
        tracking     tracking  -            -       -       tracking     -
        cancelled    queued    -            queued  -       -            -";
    let rows: Vec<Vec<&str>> = table.lines().skip(2).map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row[0])), Status::NAMES);
    for row in rows {
        let outcome = |order: fn(&Sim) -> Order| {
            let mut sim = in_status(row[0].parse().unwrap());
            match sim.order(order(&sim)) {
                Ok(_) => sim.task().status.to_string(),
                Err(error) if error.code == ErrorCode::WrongState => "-".to_owned(),
                Err(error) => panic!("{error}"),
            }
        };
        let outcomes = [
            outcome(|sim| sim.dispatching(false, false)),
            outcome(|_| Order::Cancel),
            outcome(|_| Order::Resume),
            outcome(|_| Order::Force { stack: None }),
            outcome(|_| send(true)),
            outcome(|_| ready(false)),
        ];
        assert_eq!(outcomes, row[1..], "{}", row[0]);
    }
}

#[test]
fn a_cancel_is_done_and_the_slot_free_only_when_the_processes_are_gone() {
    let mut sim = Sim::new().started(false);
    let cancel = sim.order(Order::Cancel).unwrap();
    sim.end(Ending::finished("It had just finished."));
    assert!(sim.record().outcome_of(&cancel).is_none() && sim.task().slot.is_some());
    sim.proceed();
    assert_eq!(sim.record().outcome_of(&cancel), Some(Ok(())));
    assert_eq!((sim.task().status, &sim.task().slot), (Status::Interrupted, &None));
}

#[test]
fn a_grant_for_an_earlier_claim_is_ignored() {
    let mut sim = in_status(Status::Queued);
    let ticket = sim.task().slot.as_ref().unwrap().ticket;
    sim.order(Order::Suspend).unwrap();
    sim.take(Input::News(News::Admitted { ticket, runtime: None })).unwrap();
    assert_eq!(sim.task().status, Status::Queued);
}

#[test]
fn a_repeated_order_and_replayed_events_change_nothing() {
    let mut sim = Sim::new().started(false);
    let id = sim.order(send(true)).unwrap();
    let session = sim.task().session.clone().unwrap();
    let events = vec![Numbered { number: 1, at: sim.now, event: asked() }];
    sim.take(Input::Events { session: session.clone(), events: events.clone() }).unwrap();
    sim.order(Order::Answer { answers: vec!["That.".into()], question: None }).unwrap();
    let before = sim.record.clone();
    sim.take(Input::Order { id, order: send(true) }).unwrap();
    sim.take(Input::Events { session, events }).unwrap();
    assert_eq!(sim.record, before);
}

#[test]
fn an_agent_that_dies_while_it_waits_is_not_restarted_until_the_answer() {
    let mut sim = in_status(Status::NeedsInput);
    sim.finish_session(Ending::Died { reason: String::new() });
    assert_eq!((sim.task().status, &sim.task().slot, sim.duties()), (Status::NeedsInput, &None, vec![]));
}

#[test]
fn a_message_during_the_checks_gets_an_agent_after_the_draft() {
    let mut sim = in_status(Status::Checks);
    sim.order(send(true)).unwrap();
    sim.proceed();
    let run = sim.record().state.run.clone().unwrap();
    assert!(sim.task().pr.is_some() && run.agent.is_some() && run.carries.len() == 1);
}

#[test]
fn a_delivered_message_is_never_queued_again() {
    let mut sim = Sim::new().started(false);
    sim.order(send(true)).unwrap();
    for state in [MessageState::Delivered, MessageState::Accepted] {
        sim.emit(Event::Receipt { message: sim.task().messages[0].id.clone(), state });
    }
    sim.finish_session(Ending::Died { reason: String::new() });
    assert_eq!(sim.task().messages[0].state, MessageState::Delivered);
}

#[test]
fn a_blocker_added_during_triage_blocks_and_one_added_later_only_orders_the_merge() {
    for (triage, status) in [(true, Status::Blocked), (false, Status::PrOpen)] {
        let mut sim = Sim::new().started(triage);
        sim.issue.blocked_by.push(link(2, IssueState::Started));
        let news = News::Issue { was: IssueFacts::known_to(sim.task()), issue: Box::new(sim.issue.clone()) };
        sim.take(Input::News(news)).unwrap();
        sim.finish_session(concluded(json!({"verdict": "do", "reason": "", "title": "", "body": ""})));
        assert_eq!(sim.task().status, status);
    }
}

#[test]
fn news_from_before_a_change_is_not_applied_over_it() {
    let mut sim = in_status(Status::Blocked);
    let stale = News::Issue { was: IssueFacts::known_to(sim.task()), issue: Box::new(sim.issue.clone()) };
    sim.take(Input::News(News::Landed(key(2)))).unwrap();
    sim.take(Input::News(stale)).unwrap();
    assert_eq!(sim.task().status, Status::Queued);
}

#[test]
fn a_forge_that_is_down_delays_a_promotion_and_says_so() {
    let mut sim = in_status(Status::PrOpen);
    let promotion = sim.order(ready(false)).unwrap();
    let mut waits = Vec::new();
    for retry_after in [None, None, Some(Duration::from_secs(900))] {
        sim.report(
            Duty::Outward(promotion.clone()),
            Err(ProviderError::Unavailable {
                message: "Down.".into(),
                cause: Default::default(),
                retry_after,
            }),
        );
        let until = sim.task().delay.as_ref().unwrap().until;
        waits.push(until.since(sim.now).as_secs());
        assert_eq!(sim.alarm(), Some(until));
        sim.ring();
    }
    assert_eq!(waits, [2, 4, 900]);
    assert_eq!(sim.record().outcome_of(&promotion).unwrap().unwrap_err().code, ErrorCode::Unavailable);
    sim.proceed();
    assert_eq!((sim.task().is_promoted(), &sim.task().delay), (true, &None));
}

#[test]
fn nothing_starts_in_a_worktree_that_a_terminal_has() {
    let mut sim = in_status(Status::PrOpen);
    sim.order(Order::Attach { client: ProcessId { pid: 1, start_time: 1 } }).unwrap();
    sim.order(send(true)).unwrap();
    assert!(sim.order(Order::Resume).is_err());
    sim.proceed();
    assert_eq!((sim.task().status, &sim.task().session), (Status::PrOpen, &None));
}

#[test]
fn too_big_without_a_plan_becomes_a_question() {
    let mut sim = Sim::new().started(true);
    sim.finish_session(concluded(
        json!({"verdict": "too_big", "reason": "Huge.", "split": [{"title": "All"}]}),
    ));
    assert_eq!(
        (sim.task().status, sim.task().triage.as_ref().unwrap().verdict),
        (Status::NeedsInput, Verdict::NeedsInfo)
    );
}

#[test]
fn a_pause_holds_the_session_that_would_follow_triage() {
    let mut sim = Sim::new().started(true);
    sim.schedule.pause = Some(coli_protocol::Pause::Requested);
    sim.finish_session(concluded(json!({"verdict": "do", "reason": ""})));
    assert_eq!((sim.task().status, sim.task().spend.len()), (Status::Queued, 1));
    sim.schedule.pause = None;
    sim.proceed();
    assert_eq!(sim.task().status, Status::Working);
}
