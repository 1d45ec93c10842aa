//! Checks run on a tree alone, and once for each tree, command and setup.

use coli_engine::config::{CheckConfig, SetupConfig};
use coli_engine::protocol::{BreakageOutcome, Status, TrialOutcome, command};
use coli_engine::runtime::Ending;

use crate::bench::{Bench, assert_has, eventually};

/// Each run of its check leaves a line with the name of its checkout.
async fn counting(script: &str, check: &str) -> Bench {
    let check = format!("basename \"$PWD\" | sed 's/^base-.*/base/' >>~/runs; {check}");
    Bench::on_repo(script, |repo| repo.checks = Some(vec![CheckConfig::new("test", check)])).await
}

async fn runs(bench: &Bench) -> String {
    eventually(async || bench.mirror().await.state().sessions().count() == 0).await;
    bench.sh(&bench.home, "sort runs | xargs; rm runs")
}

/// Returns once the prepared base's check has run.
async fn await_base(bench: &Bench) {
    eventually(async || bench.sh(&bench.home, "grep -sx base runs || true") == "base").await;
}

#[tokio::test]
async fn nothing_runs_twice_for_one_tree_until_the_operator_asks() {
    let mut bench = counting("", "true").await;
    let key = bench.begin("First").await;
    let turn = bench.turn().await;
    await_base(&bench).await;
    turn.finish_after("echo same >notes").await;
    bench.rests(&key, Status::PrOpen).await;
    assert_eq!(runs(&bench).await, "LOC-1.check base");

    bench.restart().await;
    let twin = bench.drafted_by("echo same >notes").await;
    assert!(bench.task(&twin).await.unwrap().checks[0].passed);
    assert!(!bench.home.join("runs").exists());

    bench.ok(command::Resume::new(twin.clone())).await;
    bench.rests(&twin, Status::PrOpen).await;
    assert_eq!(runs(&bench).await, "LOC-2.check");
}

#[tokio::test]
async fn the_checks_go_by_the_config_as_it_is_at_the_commit_and_another_setup_runs_them_again() {
    let mut bench = counting("", "true").await;
    bench.drafted_by("echo same >notes").await;
    let key = bench.begin("Second").await;
    bench.turn().await.run("echo same >notes").await;
    bench.config.repos[0].setup = Some(SetupConfig::new("touch ready"));
    bench.config.repos[0].checks.as_mut().unwrap().push(CheckConfig::new("ready", "test -e ready"));
    bench.restart().await;
    bench.turn().await.end(Ending::finished(""));
    let task = bench.rests(&key, Status::PrOpen).await;
    assert_eq!(task.checks.iter().filter(|check| check.passed).count(), 2);
    assert_has(&runs(&bench).await, "LOC-2.check");
}

#[tokio::test]
async fn a_file_that_git_ignores_is_not_there_and_the_agent_is_told() {
    let bench = counting("echo build/ >.gitignore; touch main.sh", "sh main.sh").await;
    let key = bench.begin("Add a step").await;
    let script = "mkdir -p tools/build; echo true >tools/build/steps.sh; echo '. tools/build/steps.sh' >main.sh; sh main.sh";
    bench.turn().await.finish_after(script).await;
    let turn = bench.turn().await;
    assert_has(
        turn.prompt(),
        "git ignores files of yours, so that the commit lacks them: tools/build/steps.sh",
    );
    turn.finish_after("git add -f tools").await;
    assert!(bench.rests(&key, Status::PrOpen).await.checks[0].passed);
}

#[tokio::test]
async fn on_a_red_base_only_a_test_that_newly_fails_is_the_tasks() {
    let bench = counting("echo 'FAILED test_old' >report", "cat report; false").await;
    let key = bench.begin("Add a flag").await;
    bench.turn().await.finish_after("echo 'FAILED test_new' >>report").await;
    let turn = bench.turn().await;
    assert_has(
        turn.prompt(),
        "It fails on the base too, without your change. The end of its output there:\n\n> FAILED test_old",
    );
    assert_has(turn.prompt(), "These fail with your change, and not on the base: test_new");
    turn.finish_after("git checkout main report; touch flag").await;

    let task = bench.rests(&key, Status::PrOpen).await;
    assert_has(&task.pr.unwrap().body, "**Failing, and on the base too: test.**");
    assert_has(&bench.refused(command::Ready::new(key.clone())).await.message, "--force");
    bench.ok(command::Ready::new(key).force(true)).await;
}

#[tokio::test]
async fn a_cancel_ends_the_checks_and_removes_their_checkout() {
    let bench = counting("", "test ! -e slow || { echo $$ >~/pid; sleep 600; }").await;
    let key = bench.begin("Slow").await;
    bench.turn().await.finish_after("touch slow").await;
    eventually(async || bench.sh(&bench.home, "cat pid 2>/dev/null || true").parse::<u32>().is_ok()).await;
    bench.ok(command::Cancel::new(key)).await;
    assert_eq!(
        bench.sh(&bench.home, "kill -0 $(cat pid) 2>/dev/null || ls -d app-worktrees/LOC*"),
        "app-worktrees/LOC-1"
    );
    assert_eq!(bench.mirror().await.state().sessions().count(), 0);
}

#[tokio::test]
async fn a_check_that_wants_a_clean_checkout_proves_nothing_of_a_change() {
    let bench = counting("", "true && git diff --exit-code HEAD").await;
    let key = bench.drafted_by("echo 1 >dead.py; echo 1 >test_dead.py").await;
    let evidence = bench.task(&key).await.unwrap().evidence.unwrap();
    assert_eq!(evidence.trial.unwrap().outcome, TrialOutcome::PassesWithoutChange);
    assert_eq!(evidence.breakage.unwrap().outcome, BreakageOutcome::Unnoticed);
}

#[tokio::test]
async fn a_lint_step_inside_the_test_script_does_not_show_that_the_change_is_loaded() {
    let bench = counting("echo 'sh -n *.lib.sh && true' >all.sh; touch z.lib.sh", "sh all.sh").await;
    let key = bench.drafted_by("echo : >dead.lib.sh").await;
    let breakage = bench.task(&key).await.unwrap().evidence.unwrap().breakage.unwrap();
    assert_eq!(breakage.outcome, BreakageOutcome::Inconclusive);
    assert_has(&breakage.problem.unwrap(), "also lints");
}
