//! What a draft says of its own commit.

use coli_engine::config::{CheckConfig, CommandConfig, SetupConfig};
use coli_engine::protocol::{AlertKind, IssueKey, SessionKind, Status, Task, TrialOutcome, command};
use coli_engine::runtime::{Access, Ending};
use serde_json::json;

use crate::bench::{Bench, Turn, assert_has};

/// `sum` is wrong, and no test shows it yet.
async fn with_tests(script: &str) -> Bench {
    let script = format!("mkdir tests; echo 3 >sum; echo 'test -e sum' >tests/exists.sh; {script}");
    Bench::on_repo(&script, |repo| {
        repo.checks = Some(vec![CheckConfig::new(
            "test",
            "test -e ready && for t in tests/*; do sh $t || exit 1; done",
        )]);
        repo.test_paths = vec!["tests/".into()];
        repo.setup = Some(SetupConfig::new("touch ready; echo up $COLI_TASK >>../log"));
        repo.teardown = Some(CommandConfig::new("echo down $COLI_TASK >>../log"));
    })
    .await
}

async fn drafted_by(bench: &Bench, script: &str) -> (Task, String) {
    let key = bench.begin("Mend the sum").await;
    bench.turn().await.finish_after(script).await;
    let task = bench.rests(&key, Status::PrOpen).await;
    let body = task.pr.as_ref().unwrap().body.clone();
    (task, body)
}

fn outcome(task: &Task) -> TrialOutcome {
    task.evidence.as_ref().unwrap().trial.as_ref().unwrap().outcome
}

#[tokio::test]
async fn an_agent_that_deletes_a_failing_test_gets_its_draft_flagged() {
    let bench = with_tests("echo 'grep 4 sum' >tests/sum.sh").await;
    let key = bench.begin("Mend the sum").await;
    bench.turn().await.deliver().await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "Checks that failed");
    turn.finish_after("rm tests/sum.sh").await;

    let task = bench.rests(&key, Status::PrOpen).await;
    assert_has(
        &task.pr.as_ref().unwrap().body,
        "**Flagged for the reviewer**\n\n- Deleted test: `tests/sum.sh`",
    );
    assert_eq!((task.alerts[0].kind, outcome(&task)), (AlertKind::Evidence, TrialOutcome::NoTestsChanged));
    assert_has(&bench.why(&key).await.explanation, "Deleted test: tests/sum.sh");
}

#[tokio::test]
async fn a_test_that_also_passes_on_the_base_is_reported_as_such() {
    let bench = with_tests("").await;
    let (task, body) = drafted_by(&bench, "echo 4 >sum; echo 'test -s sum' >tests/sum.sh").await;
    assert_eq!(
        (outcome(&task), task.alerts[0].kind),
        (TrialOutcome::PassesWithoutChange, AlertKind::Evidence)
    );
    assert_has(&body, "The changed tests also pass on the base");
}

#[tokio::test]
async fn a_test_that_needs_the_change_is_proof_and_its_trial_leaves_nothing() {
    let bench = with_tests("").await;
    let (task, body) = drafted_by(&bench, "echo 4 >sum; echo 'grep 4 sum' >tests/sum.sh").await;
    assert_eq!((outcome(&task), &task.alerts[..]), (TrialOutcome::FailsWithoutChange, &[][..]));
    let (_, evidence) = body.split_once("## What coli saw").unwrap();
    for part in [
        &task.pr.unwrap().head,
        "test: passed, exit code 0, ",
        " s: `test -e ready",
        "test: failed, exit code 1",
    ] {
        assert_has(evidence, part);
    }
    assert!(evidence.ends_with("A later commit voids all of this.\n"));
    // The prepared base is set up and torn down beside these.
    assert_eq!(
        bench.sh(&bench.home, "cd app-worktrees; ls -d LOC*; grep -v base- log | head -5"),
        "LOC-1\nup LOC-1\nup LOC-1-check\ndown LOC-1-check\nup LOC-1-base\ndown LOC-1-base"
    );
}

#[tokio::test]
async fn a_trial_that_cannot_be_had_proves_nothing_and_holds_up_nothing() {
    let bench = with_tests("mkdir -p ../app-worktrees/LOC-1.base/mine").await;
    let (task, body) = drafted_by(&bench, "echo 4 >sum; echo 'grep 4 sum' >tests/sum.sh").await;
    assert_eq!(outcome(&task), TrialOutcome::Inconclusive);
    assert_has(&body, "LOC-1.base is in the way");
    assert!(bench.home.join("app-worktrees/LOC-1.base/mine").exists());
}

#[tokio::test]
async fn a_new_commit_voids_the_checks_until_they_run_again() {
    let bench = with_tests("").await;
    let (task, _) = drafted_by(&bench, "echo 4 >sum").await;
    bench.sh(&task.worktree.unwrap(), "git commit -q --allow-empty -m Mine");
    bench.ok(command::Refresh::new()).await;
    assert!(!task.checks_void && bench.task(&task.key).await.unwrap().checks_void);

    bench.ok(command::Resume::new(task.key.clone())).await;
    let task = bench.rests(&task.key, Status::PrOpen).await;
    assert_eq!((task.checks_void, task.checked_commit), (false, Some(task.pr.unwrap().head)));
}

async fn at_the_judge() -> (Bench, IssueKey, Turn) {
    let bench = Bench::with(|config| {
        config.verify = true;
        config.model.kinds.insert("verify".into(), "judge".into());
    })
    .await;
    let key = bench.begin_with("Add a flag", |options| options.triage = true).await;
    let criteria = ["-v prints more", "The README says so"];
    bench
        .turn()
        .await
        .conclude(json!({"verdict": "do", "reason": "Small.", "acceptance_criteria": criteria}));
    bench.turn().await.finish_after("echo verbose >flag.txt").await;
    let judge = bench.turn().await;
    (bench, key, judge)
}

fn judge(turn: Turn, is_documented: bool) {
    let brief = turn.brief();
    assert_eq!((brief.kind, brief.access, &brief.resume), (SessionKind::Verify, Access::ReadOnly, &None));
    turn.conclude(json!({"criteria": [
        {"number": 1, "met": true, "reason": "It is in flag.txt."},
        {"number": 2, "met": is_documented, "reason": "See README.md."},
    ]}));
}

#[tokio::test]
async fn an_unmet_criterion_goes_back_to_the_agent_and_the_verdict_is_labelled_as_a_models() {
    let (bench, key, turn) = at_the_judge().await;
    assert_has(turn.prompt(), "> +verbose");
    assert_has(turn.prompt(), "2. The README says so");
    let conversation = bench.task(&key).await.unwrap().conversation.unwrap().id;
    judge(turn, false);
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "The README says so\n\n> See README.md.");
    assert_eq!((turn.prompt().contains("prints more"), &turn.brief().resume), (false, &Some(conversation)));
    turn.finish_after("echo -v >>README.md").await;
    judge(bench.turn().await, true);

    let task = bench.rests(&key, Status::PrOpen).await;
    assert_has(&task.pr.unwrap().body, "**A model's verdict** (scripted/judge), which is an opinion");
    assert_eq!(
        (task.alerts.len(), task.spend.iter().filter(|it| it.kind == SessionKind::Verify).count()),
        (0, 2)
    );
}

#[tokio::test]
async fn a_criterion_that_stays_unmet_is_left_to_the_reviewer() {
    let (bench, key, turn) = at_the_judge().await;
    judge(turn, false);
    bench.turn().await.end(Ending::finished("It is documented elsewhere."));
    judge(bench.turn().await, false);
    assert_has(&bench.rests(&key, Status::PrOpen).await.pr.unwrap().body, "- **Unmet**: The README says so");
}

#[tokio::test]
async fn no_verdict_is_never_shown_as_a_pass() {
    let (bench, key, turn) = at_the_judge().await;
    turn.conclude(json!({"criteria": [{"number": 1, "met": true, "reason": ""}]}));
    let body = bench.rests(&key, Status::PrOpen).await.pr.unwrap().body;
    assert_has(&body, "No model judged this commit. The model did not judge every criterion.");
    assert_has(&body, "coli ran no checks");
    assert_has(&drafted_by(&bench, "touch new").await.1, "Triage gave no acceptance criteria.");
}

#[tokio::test]
async fn a_test_that_is_replaced_under_its_attribute_is_flagged() {
    let bench = Bench::on_repo(r"printf '#[test]\nfn rounds() {\n    fail();\n}\n' >lib.rs", |_| {}).await;
    let (_, body) = drafted_by(&bench, r"printf '#[test]\nfn other() {\n}\n' >lib.rs").await;
    assert_has(&body, "Deleted test: `lib.rs`, `rounds`");
}

#[tokio::test]
async fn the_commit_has_an_edit_to_what_the_setup_made_and_what_the_checks_change_is_flagged() {
    let bench = Bench::on_repo("echo ugly >style", |repo| {
        repo.setup = Some(SetupConfig::new("test -e lockfile || echo old >lockfile; echo old >cache"));
        repo.checks =
            Some(vec![CheckConfig::new("test", "grep new lockfile && echo fixed | tee style cache")]);
    })
    .await;
    let (task, body) = drafted_by(&bench, "echo new >lockfile").await;
    assert_eq!(bench.git(&["diff", "--name-only", "main", task.branch.as_ref().unwrap()]), "lockfile");
    assert_has(&body, "Changed while the checks ran, and not committed: `style`");
    assert_eq!(
        bench.sh(&task.worktree.unwrap(), "cat style cache"),
        "ugly\nold",
        "no check ran in the worktree"
    );
}

#[tokio::test]
async fn a_secret_that_a_command_prints_is_not_stored() {
    let bench = Bench::on_repo("echo .env >.gitignore; echo API_KEY=made-up-12345 >.env", |repo| {
        repo.copy = vec![".env".into()];
        repo.setup = Some(SetupConfig::new("cat .env; exit 1"));
    })
    .await;
    let task = bench.status(&bench.begin("Prints").await, Status::NeedsInput).await;
    assert_eq!(task.setup.unwrap().output.trim(), "API_KEY=[hidden]");
}

#[tokio::test]
async fn with_no_checks_a_later_commit_still_voids_the_evidence() {
    let bench = Bench::on_repo("echo 'exit 1' >test_sum.sh", |repo| repo.checks = Some(Vec::new())).await;
    let (task, _) = drafted_by(&bench, "echo 4 >sum").await;
    bench.sh(task.worktree.as_ref().unwrap(), "git rm -q test_sum.sh && git commit -qm Drop");
    let refusal = bench.request(command::Ready::new(task.key)).await.unwrap_err();
    assert_has(&refusal.message, "not checked");
}

#[tokio::test]
async fn a_change_that_no_check_loads_is_flagged_and_the_draft_says_which_checks_noticed() {
    let bench = Bench::on_repo("echo 'A=1' | tee used.sh >unused.sh", |repo| {
        repo.checks = Some(vec![CheckConfig::new("test", "cat used.sh | sh")]);
    })
    .await;
    let (task, body) = drafted_by(&bench, "echo 'A=2' >unused.sh").await;
    assert_has(&body, "Loaded by no check: `unused.sh`");
    assert_has(&body, "Checks that noticed: none.");
    assert_eq!(task.alerts[0].kind, AlertKind::Evidence);
    let (task, body) = drafted_by(&bench, "echo 'A=2' >used.sh").await;
    assert_has(&body, "Broken: `used.sh`. Checks that noticed: test.");
    assert_eq!(task.alerts, []);
    assert_eq!(bench.sh(&task.worktree.unwrap(), "cat used.sh"), "A=2");
}

#[tokio::test]
async fn a_script_that_a_script_runs_is_flagged_and_so_is_a_check_that_ran_nothing() {
    let files = r"printf 'test:\n\tsh ci/all.sh\n' >Makefile; mkdir ci; echo '. lib/run.sh' >ci/all.sh; mkdir lib; echo true >lib/run.sh";
    let bench = Bench::on_repo(files, |_| {}).await;
    assert_has(&drafted_by(&bench, "echo : >lib/run.sh").await.1, "Changed script of a check: `lib/run.sh`");
    assert_has(&drafted_by(&bench, "mkdir test; touch test/data").await.1, "Check that ran nothing: `test`");
}
