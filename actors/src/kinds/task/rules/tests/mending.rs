//! Commands of the repository that do not work.

use coli_protocol::{AlertKind, SessionKind, Status};
use serde_json::json;

use super::prompts::brief;
use super::*;
use crate::kinds::task::state::{Phase, WaitCause};

fn answer(sim: &mut Sim, text: &str) {
    sim.order(Order::Answer { answers: vec![text.into()], question: None }).unwrap();
}

fn question(sim: &Sim) -> &str {
    &sim.task().question.as_ref().unwrap().questions[0].text
}

fn phase(sim: &Sim) -> &Phase {
    &sim.record().state.mending.as_ref().unwrap().phase
}

/// Up to the claim on the question.
fn with_failed_setup() -> Sim {
    let mut sim = Sim::new();
    sim.recipe.setup = Some(Check { name: "setup".into(), command: "make deps".into(), timeout_ms: 1 });
    let mut sim = sim.started(true);
    let mut result = failure(2, "No rule to make target");
    result.command = "make deps".into();
    sim.emit(Event::Checked { result });
    sim.end(Ending::finished(""));
    sim.proceed_until(|duty| *duty == Duty::Claim);
    sim
}

#[test]
fn a_task_waits_without_a_slot_while_another_asks() {
    let mut sim = with_failed_setup();
    sim.report(Duty::Claim, Ok(Progress::Claimed(Some(key(2)))));
    let task = sim.task();
    assert_eq!((task.status, &task.slot, task.alerts[0].kind), (Status::Queued, &None, AlertKind::Commands));
    sim.report(Duty::Watch(WaitCause::Commands), Ok(Progress::Done));
    sim.proceed();
    assert_eq!(sim.record().state.run.as_ref().unwrap().kind, SessionKind::Setup);
}

#[test]
fn an_agent_works_the_commands_out_and_they_are_proved_before_they_are_offered() {
    let mut sim = with_failed_setup();
    sim.proceed();
    answer(&mut sim, "2");
    sim.proceed();
    assert_eq!(brief(&sim).cwd.to_str(), Some("/src/app-worktrees/LOC-1.base"));
    insta::assert_snapshot!("discovery", brief(&sim).prompt);
    let found = || {
        concluded(
            json!({"setup": "./bootstrap", "checks": [{"name": "test", "cmd": "cargo test"}], "reason": "CI."}),
        )
    };

    sim.failures = vec![(Round::Proposal, failure(127, "cargo: not found"))];
    sim.finish_session(found());
    assert!(question(&sim).starts_with("An agent proposed `cargo test`, and on the base it exited with 127"));

    sim.failures.clear();
    answer(&mut sim, "2");
    sim.proceed();
    sim.finish_session(found());
    let file = "setup = \"./bootstrap\"\n\n[[checks]]\nname = \"test\"\ncmd = \"cargo test\"\n";
    assert_eq!(
        question(&sim),
        format!("An agent has worked out these commands. On the base, test passes.\n\n{}", file.trim_end())
    );
    answer(&mut sim, "Save to .coli.toml");
    assert!(matches!(phase(&sim), Phase::Saving { file: Some(text), .. } if text == file));
}

#[test]
fn a_check_is_asked_about_only_if_it_cannot_start_on_the_base_either() {
    let after_work = |rounds: &[Round]| {
        let mut sim = Sim::new().started(false);
        sim.failures = rounds.iter().map(|round| (*round, failure(127, "cargo: not found"))).collect();
        sim.finish_session(Ending::finished(""));
        sim
    };
    assert_eq!(after_work(&[Round::Commit]).task().status, Status::Working);
    let mut sim = after_work(&[Round::Commit, Round::Blame]);
    assert!(question(&sim).starts_with("The check `test` cannot start."), "{}", question(&sim));
    answer(&mut sim, "Go on without");
    assert!(matches!(phase(&sim), Phase::Saving { answered, file: None } if answered.checks.is_empty()));
}
