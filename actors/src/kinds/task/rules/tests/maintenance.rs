//! When an open pull request gets a round of maintenance, and when the operator is told instead.

use coli_protocol::{AlertKind, Maintenance, Mergeability, QuestionKind, Status};
use serde_json::json;

use super::cases::in_status;
use super::*;
use crate::world::mail::task::RebaseTurn;

fn red(pr: &mut PullRequest) {
    pr.ci = ci(CiState::Failing, &[CiCause::Failed]);
}

impl Sim {
    pub(super) fn alerts(&self) -> Vec<AlertKind> {
        self.task().alerts.iter().map(|alert| alert.kind).collect()
    }

    /// Sees the round that is due through to its end, and says which it was.
    pub(super) fn round(&mut self) -> Option<Maintenance> {
        let maintenance = self.task().maintenance?;
        self.proceed();
        while self.task().session.is_some() {
            assert_eq!(self.task().status, Status::PrOpen);
            self.finish_session(concluded(
                json!({"summary": "Done.", "replies": [{"item": 1, "text": "It is now."}]}),
            ));
        }
        Some(maintenance)
    }
}

#[test]
fn red_ci_gets_one_attempt_until_it_has_been_green() {
    let mut sim = in_status(Status::PrOpen);
    sim.forge_says(red);
    assert_eq!(sim.round(), Some(Maintenance::FixCi));
    sim.forge_says(|pr| pr.ci = ci(CiState::Pending, &[]));
    sim.forge_says(red);
    assert_eq!((sim.round(), sim.alerts()), (None, vec![AlertKind::RedCi]));
    sim.forge_says(|pr| pr.ci = ci(CiState::Passing, &[]));
    assert_eq!(sim.alerts(), []);
    sim.forge_says(red);
    assert_eq!(sim.round(), Some(Maintenance::FixCi));
}

#[test]
fn a_job_that_stays_pending_hides_no_failure_and_blocks_no_fix() {
    let says = |sim: &mut Sim, failed: &[&str], passed: &[&str]| {
        sim.forge_says(|pr| {
            let failures =
                failed.iter().map(|name| CiFailure::builder().name(*name).cause(CiCause::Failed).build());
            let state = if failed.is_empty() { CiState::Pending } else { CiState::Failing };
            let ci = Ci::builder().state(state).failures(failures.collect()).pending(vec!["deploy".into()]);
            pr.ci = ci.passed(passed.iter().map(ToString::to_string).collect()).build();
        });
        sim.round()
    };
    let mut sim = in_status(Status::PrOpen);
    assert_eq!(says(&mut sim, &["lint"], &[]), Some(Maintenance::FixCi));
    assert_eq!(says(&mut sim, &[], &[]), None);
    assert_eq!((says(&mut sim, &["lint"], &[]), sim.alerts()), (None, vec![AlertKind::RedCi]));
    assert_eq!(says(&mut sim, &["lint", "slow"], &[]), Some(Maintenance::FixCi));
    assert_eq!(says(&mut sim, &[], &["lint", "slow"]), None);
    assert_eq!(says(&mut sim, &["lint"], &[]), Some(Maintenance::FixCi));
}

#[test]
fn checks_that_cannot_be_read_are_an_alert() {
    let mut sim = in_status(Status::PrOpen);
    sim.forge_says(|pr| pr.ci = ci(CiState::Unreadable, &[]));
    assert_eq!((sim.round(), sim.alerts()), (None, vec![AlertKind::UnreadableCi]));
}

#[test]
fn what_the_change_did_not_break_wakes_no_agent() {
    for (cause, words) in [
        (CiCause::NotStarted, "lint did not start"),
        (CiCause::Cancelled, "lint was cancelled"),
        (CiCause::RedOnBase, "lint fails on main too"),
    ] {
        let mut sim = in_status(Status::PrOpen);
        sim.forge_says(|pr| pr.ci = ci(CiState::Failing, &[cause]));
        assert_eq!(sim.round(), None);
        assert!(sim.task().alerts[0].text.contains(words), "{:?}", sim.task().alerts);
    }
}

#[test]
fn a_round_that_is_moot_by_the_time_it_has_a_slot_starts_no_agent() {
    let mut sim = in_status(Status::PrOpen);
    sim.forge_says(red);
    sim.forge_says(|pr| pr.ci = ci(CiState::Pending, &[]));
    sim.proceed();
    assert_eq!((sim.task().maintenance, sim.task().spend.len()), (None, 1));
    sim.forge_says(red);
    assert_eq!(sim.round(), Some(Maintenance::FixCi));
}

#[test]
fn a_conflict_is_rebased_once_in_its_turn_and_unknown_changes_nothing() {
    let mut sim = in_status(Status::PrOpen);
    let turn = |sim: &mut Sim, turn| sim.take(Input::News(News::RebaseTurn(turn))).unwrap();
    sim.forge_says(|pr| pr.mergeability = Mergeability::Conflicting);
    turn(&mut sim, RebaseTurn::After(key(2)));
    assert_eq!((sim.round(), sim.alerts()), (None, vec![AlertKind::Conflict]));
    turn(&mut sim, RebaseTurn::Now);
    assert_eq!(sim.round(), Some(Maintenance::Rebase));

    for mergeability in [Mergeability::Unknown, Mergeability::Conflicting] {
        sim.forge_says(|pr| pr.mergeability = mergeability);
        assert_eq!(sim.round(), None);
    }
    sim.forge_says(|pr| pr.mergeability = Mergeability::Mergeable);
    sim.forge_says(|pr| pr.mergeability = Mergeability::Conflicting);
    turn(&mut sim, RebaseTurn::Now);
    assert_eq!(sim.round(), Some(Maintenance::Rebase));
}

#[test]
fn each_comment_goes_to_the_agent_once_and_its_reply_waits() {
    let mut sim = in_status(Status::PrOpen);
    sim.forge_says(|pr| pr.feedback.push("c1".into()));
    assert_eq!(sim.round(), Some(Maintenance::Review));
    assert_eq!((sim.round(), sim.alerts(), sim.duties()), (None, vec![AlertKind::Replies], vec![]));

    let post =
        sim.order(Order::PostReplies { drop: Vec::new(), shown: Some(vec!["It is now.".into()]) }).unwrap();
    sim.report(Duty::Outward(post), Err(ProviderError::Refused("Locked.".into())));
    assert_eq!(sim.task().replies[0].text, "It is now.");
}

#[test]
fn the_fourth_round_in_a_row_asks_first() {
    for (answer, next) in [("Carry on", Some(Maintenance::Review)), ("Leave it to me", None)] {
        let mut sim = in_status(Status::PrOpen);
        for comment in 1..=4 {
            sim.forge_says(|pr| pr.feedback.push(comment.to_string()));
            assert_eq!(sim.round().is_some(), comment < 4);
        }
        assert_eq!(sim.task().question.as_ref().unwrap().kind, QuestionKind::Maintenance);
        sim.order(Order::Answer { answers: vec![answer.into()], question: None }).unwrap();
        assert_eq!((sim.round(), sim.task().status), (next, Status::PrOpen));
    }
}

#[test]
fn a_round_that_fails_or_is_cancelled_leaves_the_task_open_and_does_not_repeat() {
    for cancel in [false, true] {
        let mut sim = in_status(Status::PrOpen);
        sim.forge_says(|pr| pr.feedback.push("c1".into()));
        if cancel {
            sim.order(Order::Cancel).unwrap();
        } else {
            sim.admit();
            sim.report(Duty::Prepare, Err(ProviderError::Refused("No.".into())));
        }
        assert_eq!((sim.task().status, sim.task().maintenance), (Status::PrOpen, None));
        assert!(sim.alerts().contains(&AlertKind::Feedback));
    }
}

#[test]
fn switched_off_or_on_somebody_elses_pull_request_it_only_tells() {
    for is_foreign in [false, true] {
        let mut sim = in_status(Status::PrOpen);
        sim.settings.ci_autofix = is_foreign;
        sim.settings.address_reviews = is_foreign;
        sim.forge_says(|pr| {
            red(pr);
            pr.feedback = vec!["c1".into()];
            pr.opened_by = is_foreign.then(|| "colleague".into());
        });
        assert_eq!((sim.round(), sim.alerts()), (None, vec![AlertKind::RedCi, AlertKind::Feedback]));
    }
}
