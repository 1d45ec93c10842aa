//! From the agent's last words to a draft: the commit, the checks, and the draft's text.

use coli_engine::protocol::{PullRequestState, QuestionKind, Status, Subtask, command};
use coli_engine::runtime::Ending;
use serde_json::json;

use crate::bench::{Bench, asked, assert_has, with_check};

#[tokio::test]
async fn work_is_committed_checked_and_offered_while_the_checkout_stays_as_it_was() {
    let bench = Bench::with(|config| with_check(config, "test -f flag.txt")).await;
    std::fs::write(bench.repo.join("README.md"), "the operator's edit").unwrap();
    let main = bench.git(&["rev-parse", "HEAD"]);
    let key = bench.begin("Add a --verbose flag").await;

    let turn = bench.turn().await;
    assert_has(turn.prompt(), "`test -f flag.txt`");
    assert_eq!(turn.sh("printf %s \"$GITHUB_TOKEN\"").await.unwrap().stdout, b"");
    turn.write("flag.txt", "verbose\n").await.unwrap();
    turn.write(".colinear-subtasks.md", "- [x] Parse\n- [ ] Document\n").await.unwrap();
    let subtasks = [Subtask::new("Parse", true), Subtask::new("Document", false)];
    bench.until(&key, |task| task.subtasks == subtasks).await;
    let diff = bench.ok(command::Diff::new(key.clone())).await.diff;
    assert_has(&diff, "+verbose");
    turn.conclude(json!({"title": "Add the flag", "body": "It prints more."}));

    let task = bench.rests(&key, Status::PrOpen).await;
    let pr = task.pr.unwrap();
    assert_eq!(
        (pr.state, pr.title.as_str(), pr.base.as_str()),
        (PullRequestState::Draft, "Add the flag", "main")
    );
    assert!(pr.body.starts_with("It prints more.\n"));
    assert_has(&pr.body, "test: passed");
    assert_eq!(task.worktree.unwrap(), bench.home.join("app-worktrees/LOC-1"));
    assert_eq!(bench.git(&["rev-parse", &pr.branch]), pr.head);
    assert_eq!(bench.git(&["diff", "--name-only", "main", &pr.branch]), "flag.txt");
    assert_eq!(bench.git(&["rev-parse", "HEAD"]), main);
    assert_eq!(bench.git(&["status", "--porcelain"]), " M README.md");
    assert_eq!(bench.mirror().await.state().sessions().count(), 0);
    assert_eq!(std::fs::read_dir(bench.home.join("state/runners")).unwrap().count(), 0);
}

#[tokio::test]
async fn without_a_summary_the_draft_has_the_issues_title_and_the_last_words() {
    let bench = Bench::start().await;
    let key = bench.drafted("Fix the $(title)").await;
    let pr = bench.task(&key).await.unwrap().pr.unwrap();
    assert_eq!(pr.title, "Fix the $(title)");
    assert!(pr.body.starts_with("Wrote the file.\n"));
    assert_has(&pr.body, "ran no checks");
    assert_eq!(bench.git(&["log", "-1", "--format=%s", &pr.branch]), "Fix the $(title)");
}

#[tokio::test]
async fn failed_checks_go_back_to_the_agent_and_then_fail_the_task() {
    let check = "test ! -f LOC-1.txt || test -f fixed || { echo it is $((6 * 7)); exit 3; }";
    let bench = Bench::with(|config| with_check(config, check)).await;
    let key = bench.begin("Break it").await;
    bench.turn().await.deliver().await;

    let retry = bench.turn().await;
    assert!(retry.brief().resume.is_some());
    assert_has(retry.prompt(), "exited with 3");
    assert_has(retry.prompt(), "> it is 42");
    assert_has(retry.prompt(), "It passes on the base");
    retry.end(Ending::finished("I cannot."));
    let task = bench.rests(&key, Status::Error).await;
    assert_has(&task.error.unwrap(), "Checks failed: test");
    assert_eq!((task.checks[0].exit_code, task.pr), (Some(3), None));

    bench.ok(command::Resume::new(key.clone())).await;
    let again = bench.turn().await;
    assert_has(again.prompt(), "> it is 42");
    again.write("fixed", "").await.unwrap();
    again.end(Ending::finished("Fixed."));
    let task = bench.status(&key, Status::PrOpen).await;
    assert_eq!((task.checks.len(), task.checks[0].passed, task.error), (1, true, None));
}

#[tokio::test]
async fn an_agent_that_changed_nothing_asks_with_its_explanation() {
    let bench = Bench::start().await;
    let key = bench.begin("Add the flag").await;
    bench.turn().await.end(Ending::finished("The flag exists already."));
    let task = bench.rests(&key, Status::NeedsInput).await;
    assert_has(asked(&task), "The flag exists already.");
    assert_eq!((task.question.unwrap().kind, task.pr), (QuestionKind::NoChanges, None));

    bench.answer(&key, ["Only the short form does."]).await.unwrap();
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "Answer: Only the short form does.");
    turn.end(Ending::finished("Both do."));
    bench.until(&key, |task| task.question.is_some() && asked(task).contains("Both do.")).await;
    bench.answer(&key, ["close as done"]).await.unwrap();
    assert_eq!(bench.task(&key).await.unwrap().status, Status::Done);
}

#[tokio::test]
async fn a_merge_that_the_agent_left_open_is_not_committed() {
    let bench = Bench::start().await;
    let key = bench.begin("Merge").await;
    let turn = bench.turn().await;
    std::fs::write(bench.repo.join("README.md"), "theirs").unwrap();
    bench.git(&["commit", "-am", "Theirs"]);
    bench.ok(command::Refresh::new()).await;
    turn.sh("echo ours > README.md && git commit -am Ours && git merge main").await.unwrap();
    turn.end(Ending::finished(""));

    let turn = bench.turn().await;
    assert_has(turn.prompt(), "cannot be committed");
    turn.sh("git merge --abort").await.unwrap();
    turn.end(Ending::finished(""));
    let branch = bench.status(&key, Status::PrOpen).await.branch.unwrap();
    assert_eq!(bench.git(&["show", &format!("{branch}:README.md")]), "ours");
}

#[tokio::test]
async fn checks_that_were_cancelled_run_again_with_no_agent() {
    let bench = Bench::with(|config| with_check(config, "test -f ../go || exec sleep 1000")).await;
    let key = bench.begin("Slow checks").await;
    bench.turn().await.deliver().await;
    bench.until(&key, |task| task.status == Status::Checks && task.session.is_some()).await;
    bench.ok(command::Cancel::new(key.clone())).await;

    std::fs::write(bench.home.join("app-worktrees/go"), "").unwrap();
    bench.ok(command::Resume::new(key.clone())).await;
    assert_eq!(bench.status(&key, Status::PrOpen).await.spend.len(), 1);
}

#[tokio::test]
async fn what_the_checks_leave_behind_stays_out_of_the_change() {
    let bench = Bench::with(|config| with_check(config, "mkdir -p cache && date >cache/x.pyc")).await;
    let key = bench.drafted("Untidy").await;
    let diff = bench.ok(command::Diff::new(key.clone())).await.diff;
    assert!(!diff.contains("b/cache/"), "{diff}");
    bench.say(&key, "More.", true).await;
    let turn = bench.turn().await;
    turn.write("cache/[real].rs", "").await.unwrap();
    turn.end(Ending::finished(""));
    let branch = bench.status(&key, Status::PrOpen).await.branch.unwrap();
    assert_eq!(bench.git(&["diff", "--name-only", "main", &branch]), "LOC-1.txt\ncache/[real].rs");
    bench.land(&key).await;
}
