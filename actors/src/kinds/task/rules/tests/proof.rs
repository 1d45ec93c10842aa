//! From a commit to its evidence.

use coli_protocol::{BreakageOutcome, Evidence, FlagKind, Status, TrialOutcome};
use serde_json::json;

use super::prompts::brief;
use super::*;

fn after_work(failures: &[(Round, CheckResult)], change: impl FnOnce(&mut Sim)) -> Sim {
    let mut sim = Sim::new();
    sim.proof.tests = Some(vec!["tests/a.rs".into()]);
    sim.proof.sources = vec!["a.rs".into()];
    sim.proof.base = "ba5e".into();
    sim.failures = failures.to_vec();
    change(&mut sim);
    let mut sim = sim.started(false);
    sim.finish_session(Ending::finished(""));
    sim
}

fn evidence(sim: &Sim) -> &Evidence {
    sim.task().evidence.as_ref().unwrap()
}

fn outcomes(sim: &Sim) -> (TrialOutcome, BreakageOutcome) {
    (evidence(sim).trial.as_ref().unwrap().outcome, evidence(sim).breakage.as_ref().unwrap().outcome)
}

fn naming(tests: &[&str]) -> CheckResult {
    let mut result = failure(1, &format!("FAILED {}", tests.join(" ")));
    result.failed_tests = tests.iter().map(ToString::to_string).collect();
    result
}

#[test]
fn the_trial_and_the_breakage_say_what_their_runs_show() {
    let red = |round| (round, failure(1, ""));
    let sim = after_work(&[red(Round::Trial), red(Round::Breakage)], |_| {});
    assert_eq!(outcomes(&sim), (TrialOutcome::FailsWithoutChange, BreakageOutcome::Noticed));
    assert_eq!(evidence(&sim).concerns(), [""; 0]);

    let sim = after_work(&[], |_| {});
    assert_eq!(outcomes(&sim), (TrialOutcome::PassesWithoutChange, BreakageOutcome::Unnoticed));
    assert_eq!(evidence(&sim).flags[0].kind, FlagKind::Unexercised);

    let sim = after_work(&[red(Round::Baseline), red(Round::Trial)], |_| {});
    assert_eq!(outcomes(&sim).0, TrialOutcome::Inconclusive, "the check fails on the bare base anyway");
}

#[test]
fn a_check_that_was_killed_is_no_evidence() {
    let killed = |round| (round, failure(137, ""));
    let sim = after_work(&[killed(Round::Trial), killed(Round::Breakage)], |_| {});
    assert_eq!(outcomes(&sim), (TrialOutcome::Inconclusive, BreakageOutcome::Inconclusive));

    let sim =
        after_work(&[killed(Round::Commit), killed(Round::Blame)], |sim| sim.settings.check_retries = 0);
    assert_eq!(sim.task().status, Status::Error);
}

#[test]
fn a_linter_that_notices_does_not_show_that_the_change_is_run() {
    let mut lint = failure(1, "");
    lint.name = "lint".into();
    lint.command = "eslint .".into();
    let sim = after_work(&[(Round::Breakage, lint)], |_| {});
    let breakage = evidence(&sim).breakage.as_ref().unwrap();
    assert_eq!(
        (breakage.outcome, &breakage.noticed_by[..]),
        (BreakageOutcome::Unnoticed, &["lint".to_owned()][..])
    );
}

#[test]
fn both_are_skipped_where_the_checks_take_over_ten_minutes() {
    let slow = CheckResult::builder().name("test").command("cargo test").passed(true).duration_ms(600_001);
    let sim = after_work(&[(Round::Commit, slow.build())], |_| {});
    assert_eq!(outcomes(&sim), (TrialOutcome::TooSlow, BreakageOutcome::TooSlow));
    assert_eq!(
        sim.record()
            .state
            .offer
            .as_ref()
            .unwrap()
            .last_written
            .as_ref()
            .unwrap()
            .1
            .matches("over ten minutes")
            .count(),
        2
    );
}

#[test]
fn a_red_base_goes_to_the_agent_once_and_then_into_the_draft() {
    let failures = [
        (Round::Commit, naming(&["old"])),
        (Round::Blame, naming(&["old", "older"])),
        (Round::Baseline, naming(&["old", "older"])),
    ];
    let mut sim = after_work(&failures, |sim| sim.settings.check_retries = 5);
    insta::assert_snapshot!("red_base", brief(&sim).prompt);
    sim.finish_session(concluded(json!({"title": "T", "body": "B", "base_failures": "It needs a network."})));
    assert_eq!(sim.task().status, Status::PrOpen);
    insta::assert_snapshot!(
        "red_base_draft",
        sim.record().state.offer.as_ref().unwrap().last_written.as_ref().unwrap().1
    );

    assert!(sim.order(ready(false)).unwrap_err().message.contains("fails its checks: test"));
    sim.order(ready(true)).unwrap();
}

#[test]
fn a_test_that_newly_fails_is_the_tasks_on_a_red_base_too() {
    let mut sim =
        after_work(&[(Round::Commit, naming(&["new", "old"])), (Round::Blame, naming(&["old"]))], |_| {});
    assert!(brief(&sim).prompt.contains("These fail with your change, and not on the base: new\n"));
    sim.finish_session(Ending::finished(""));
    assert_eq!(sim.task().status, Status::Error);
}
