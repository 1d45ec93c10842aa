//! A task's promotion, its supports, and what its landing queue tells it.

use coli_protocol::{AlertKind, ErrorCode, LandingStage, Maintenance, Status, Support};

use super::cases::in_status;
use super::*;

fn promoted() -> Sim {
    let mut sim = in_status(Status::PrOpen);
    sim.order(ready(false)).unwrap();
    sim.proceed();
    sim
}

fn stage(sim: &Sim) -> Option<LandingStage> {
    Some(sim.task().landing.as_ref()?.stage)
}

#[test]
fn nothing_changes_a_task_while_it_is_being_landed() {
    let mut sim = promoted();
    sim.queue_says(held());
    let send = Order::Send { text: "More.".into(), wake: true };
    for order in [send, Order::Resume, Order::Rebase, Order::Forget, Order::Rewind { number: 1 }] {
        assert_eq!(sim.order(order).unwrap_err().code, ErrorCode::WrongState);
    }
    sim.forge_says(|pr| pr.feedback.push("c1".into()));
    assert_eq!(sim.task().maintenance, None);
    sim.queue_says(Standing::Withdrawn);
    assert_eq!(sim.task().maintenance, Some(Maintenance::Review));
}

#[test]
fn a_task_that_has_moved_on_is_not_held() {
    let mut sim = promoted();
    sim.queue_says(Standing::Waiting("Soon.".into()));
    sim.order(Order::Resume).unwrap();
    sim.queue_says(held());
    assert_eq!(stage(&sim), Some(LandingStage::Waiting));
}

#[test]
fn a_promotion_is_of_one_commit_however_it_came_about() {
    let mut by_hand = in_status(Status::PrOpen);
    by_hand.forge_says(|pr| pr.state = PullRequestState::Ready);
    for mut sim in [promoted(), by_hand] {
        assert!(sim.task().is_promoted());
        sim.forge_says(|pr| pr.head = "0ther".into());
        assert!(sim.task().promotion_void && !sim.task().is_promoted());
    }
}

#[test]
fn one_that_fails_once_merged_is_rebased_mended_and_a_draft_again() {
    let mut sim = promoted();
    sim.queue_says(held());
    let failures = vec![failure(1, "ImportError: old")];
    sim.queue_says(Standing::SentBack { words: "It fails.".into(), head: "c0ffee".into(), failures });
    sim.proceed();
    assert_eq!(sim.task().maintenance, Some(Maintenance::FixMerge));
    let coli_runtimes::runner::Job::Agent { brief, .. } = sim.session_spec().unwrap().job else { panic!() };
    assert!(brief.prompt.contains("ImportError: old") && brief.prompt.contains("is now on that base"));
    sim.round();
    assert_eq!(sim.task().open_pr().unwrap().state, PullRequestState::Draft);
    assert_eq!(
        (stage(&sim), sim.alerts().contains(&AlertKind::Landing)),
        (Some(LandingStage::SentBack), false)
    );
    sim.order(ready(false)).unwrap();
    assert_eq!(stage(&sim), None);
}

#[test]
fn a_refusal_is_an_alert_until_the_next_attempt() {
    let mut sim = promoted();
    sim.queue_says(Standing::Refused("It needs a review.".into()));
    assert_eq!(sim.task().alerts[0].text, "It has not landed. It needs a review.");
    sim.queue_says(Standing::Waiting("Soon.".into()));
    assert_eq!(sim.alerts(), []);
}

#[test]
fn any_number_of_restacks_asks_nobody() {
    let mut sim = in_status(Status::PrOpen);
    for head in ["a", "b", "c", "d", "e"] {
        sim.take(Input::News(News::Supports(vec![Support::new(key(2), head)]))).unwrap();
        assert_eq!(sim.round(), Some(Maintenance::Rebase));
        assert_eq!((sim.task().status, sim.task().maintenance), (Status::PrOpen, None));
    }
    assert_eq!(sim.task().spend.len(), 1);
}
