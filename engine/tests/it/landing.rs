//! From a draft to the default branch, on the local forge.

use coli_engine::protocol::{ErrorCode, IssueState, PullRequestState, Status, command};

use crate::bench::{Bench, assert_has, eventually, with_check};

#[tokio::test]
async fn a_draft_is_promoted_and_then_landed_and_its_issue_follows() {
    let bench = Bench::start().await;
    let key = bench.drafted("Ship it").await;
    eventually(async || bench.issue(&key).await.state == IssueState::InReview).await;
    assert_has(
        &bench.request(command::Land::new(key.clone())).await.unwrap_err().message,
        "coli ready LOC-1",
    );

    bench.ok(command::Ready::new(key.clone())).await;
    assert_has(&bench.why(&key).await.explanation, "coli land LOC-1");
    bench.ok(command::Land::new(key.clone())).await;
    let task = bench.task(&key).await.unwrap();
    assert_eq!((task.status, task.pr.unwrap().state), (Status::Done, PullRequestState::Merged));
    assert!(bench.repo.join("LOC-1.txt").exists());
    eventually(async || bench.issue(&key).await.state == IssueState::Completed).await;
}

#[tokio::test]
async fn land_refuses_to_disturb_uncommitted_work() {
    let bench = Bench::start().await;
    let key = bench.drafted("Ship it").await;
    bench.ok(command::Ready::new(key.clone())).await;
    std::fs::write(bench.repo.join("LOC-1.txt"), "mine").unwrap();
    assert_eq!(bench.request(command::Land::new(key.clone())).await.unwrap_err().code, ErrorCode::Refused);
    assert_eq!(std::fs::read_to_string(bench.repo.join("LOC-1.txt")).unwrap(), "mine");
    assert_eq!(bench.task(&key).await.unwrap().status, Status::PrOpen);

    std::fs::remove_file(bench.repo.join("LOC-1.txt")).unwrap();
    bench.ok(command::Land::new(key)).await;
}

#[tokio::test]
async fn a_squash_done_by_hand_is_noticed_by_the_poller() {
    let bench = Bench::with(|config| config.poll_interval = std::time::Duration::from_millis(50)).await;
    let key = bench.drafted("By hand").await;
    bench.git(&["merge", "--squash", &bench.task(&key).await.unwrap().branch.unwrap()]);
    bench.git(&["commit", "-m", "Squashed"]);
    bench.status(&key, Status::Done).await;
}

#[tokio::test]
async fn a_deleted_branch_cancels_the_task() {
    let bench = Bench::start().await;
    let task = bench.task(&bench.drafted("Unwanted").await).await.unwrap();
    bench.git(&["branch", "-D", &task.branch.unwrap()]);
    bench.ok(command::Refresh::new()).await;
    assert_eq!(bench.task(&task.key).await.unwrap().status, Status::Cancelled);

    bench.ok(command::Resume::new(task.key)).await;
    assert_has(bench.turn().await.prompt(), "LOC-1: Unwanted");
}

#[tokio::test]
async fn edits_by_hand_are_checked_on_resume_and_make_it_a_draft_again() {
    let bench = Bench::start().await;
    let key = bench.drafted("Touched up").await;
    bench.ok(command::Ready::new(key.clone())).await;
    std::fs::write(bench.task(&key).await.unwrap().worktree.unwrap().join("extra"), "").unwrap();
    bench.ok(command::Resume::new(key.clone())).await;
    let pr = bench.status(&key, Status::PrOpen).await.pr.unwrap();
    assert_eq!(pr.state, PullRequestState::Draft);
    assert_has(&bench.git(&["ls-tree", "--name-only", &pr.head]), "extra");
    assert!(bench.has_no_turn().await);
}

#[tokio::test]
async fn a_forgotten_task_leaves_its_work_and_can_be_dispatched_again() {
    let bench = Bench::start().await;
    let key = bench.drafted("Kept").await;
    let branch = bench.task(&key).await.unwrap().branch.unwrap();
    bench.ok(command::Forget::new(key.clone())).await;
    assert_eq!(bench.task(&key).await.unwrap_err().code, ErrorCode::NotFound);

    bench.ok(bench.dispatching(&key, |_| {})).await;
    assert!(bench.turn().await.brief().cwd.join("LOC-1.txt").exists());
    assert_eq!(bench.task(&key).await.unwrap().branch, Some(branch));
    assert!(!bench.log(&key).await.join("\n").contains("Opened draft"));
}

#[tokio::test]
async fn work_that_is_uncommitted_or_unchecked_is_not_promoted() {
    let bench = Bench::with(|config| with_check(config, "true")).await;
    let key = bench.drafted("Touched up").await;
    let worktree = bench.task(&key).await.unwrap().worktree.unwrap();
    let ready = async || bench.request(command::Ready::new(key.clone())).await;
    std::fs::write(worktree.join("README.md"), "by hand").unwrap();
    assert_has(&ready().await.unwrap_err().message, "has uncommitted work");
    bench.git_in(&worktree, &["commit", "-am", "By hand"]);
    assert_has(&ready().await.unwrap_err().message, "has not checked");
    bench.ok(command::Resume::new(key.clone())).await;
    bench.status(&key, Status::PrOpen).await;
    ready().await.unwrap();
}

#[tokio::test]
async fn a_merge_by_hand_is_noticed_before_an_agent_is_started_for_it() {
    let bench = Bench::start().await;
    let key = bench.drafted("Merged already").await;
    bench.git(&["merge", &bench.task(&key).await.unwrap().branch.unwrap()]);
    bench.say(&key, "One more thing.", true).await;
    assert_eq!(bench.status(&key, Status::Done).await.spend.len(), 1);
    assert_has(&bench.log(&key).await.join("\n"), "no agent has read");
}

#[tokio::test]
async fn a_repository_that_is_gone_is_named_and_hides_no_other() {
    let bench = Bench::start().await;
    let gone = bench.new_repo("gone");
    let orphan = bench.begin_with("Orphan", |options| options.root = Some(gone.clone())).await;
    bench.turn().await.deliver().await;
    bench.rests(&orphan, Status::PrOpen).await;
    std::fs::remove_dir_all(gone).unwrap();
    let key = bench.drafted("Healthy").await;
    bench.git(&["merge", &bench.task(&key).await.unwrap().branch.unwrap()]);
    assert_has(&bench.request(command::Refresh::new()).await.unwrap_err().message, "pull requests of LOC-1");
    assert_eq!(bench.task(&key).await.unwrap().status, Status::Done);
}
