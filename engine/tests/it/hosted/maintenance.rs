//! Red CI and review comments, from the forge to the agent and back.

use coli_doubles::Linear;
use coli_doubles::github::{Job, OPERATOR, REVIEWER, STRANGER};
use coli_engine::protocol::{AlertKind, CiState, Maintenance, ReviewDecision, SessionKind, Status, command};
use coli_engine::runtime::Ending;
use serde_json::json;

use super::Hosted;
use crate::bench::{assert_has, eventually};

#[tokio::test]
async fn the_issue_follows_its_task_from_dispatch_to_the_merge() {
    let hosted = Hosted::start().await;
    let key = hosted.begin("Add a flag").await;
    let issue = || hosted.linear.issue(key.as_str());
    eventually(async || issue().state == "In Progress").await;
    assert_eq!(issue().assignees, [Linear::ME]);
    hosted.edit_and_finish("flag.txt", "on").await;
    let pr = hosted.status(&key, Status::PrOpen).await.pr.unwrap();
    eventually(async || issue().state == "In Review").await;
    assert_eq!(issue().attachments.len(), 1);
    assert!(hosted.pull(&key).await.record().is_draft);
    assert_eq!(hosted.remote.tip(&pr.branch), Some(pr.head));

    hosted.pull(&key).await.approve(REVIEWER);
    hosted.remote.set_jobs(&pr.branch, [Job::passed("test")]);
    hosted.tick().await;
    let pr = hosted.task(&key).await.unwrap().pr.unwrap();
    assert_eq!((pr.review, pr.ci.state), (Some(ReviewDecision::Approved), CiState::Passing));
    hosted.land(&key).await;
    assert_eq!(hosted.remote.git(&["show", "main:flag.txt"]), "on");
    eventually(async || issue().state == "Done").await;
    assert!(!hosted.repo.join("flag.txt").exists(), "the operator's checkout changed");
}

#[tokio::test]
async fn red_ci_is_fixed_from_its_log_and_a_description_that_was_edited_stays() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "wrong").await;
    let pull = hosted.pull(&key).await;
    pull.edit(|pull| pull.body = "My own words.".into());
    hosted.remote.set_jobs(&pull.record().branch, [Job::failed("test", "expected right, got wrong")]);
    hosted.tick().await;

    let turn = hosted.turn().await;
    let task = hosted.task(&key).await.unwrap();
    assert_eq!((task.status, task.maintenance), (Status::PrOpen, Some(Maintenance::FixCi)));
    assert!(turn.brief().kind == SessionKind::Maintenance && turn.brief().resume.is_some());
    assert_has(turn.prompt(), "> expected right, got wrong");
    turn.write("a.txt", "right").await.unwrap();
    turn.end(Ending::finished("Fixed."));
    hosted.maintained(&key).await;
    assert_eq!(hosted.remote.git(&["show", &format!("{}:a.txt", pull.record().branch)]), "right");
    let opening = format!(
        "My own words.\n\n## What coli saw\n\nCommit {}",
        hosted.task(&key).await.unwrap().pr.unwrap().head
    );
    assert!(
        hosted.remote.pulls().len() == 1 && pull.record().body.starts_with(&opening),
        "{}",
        pull.record().body
    );

    hosted.remote.set_jobs(&pull.record().branch, [Job::failed("test", "still")]);
    hosted.tick().await;
    assert_has(&hosted.alert(&key, AlertKind::RedCi).await, "has had its attempt");
}

#[tokio::test]
async fn ci_that_the_change_did_not_break_is_only_reported() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "fine").await;
    hosted.remote.set_jobs("main", [Job::failed("lint", "old")]);
    let jobs = [Job::failed("lint", "old"), Job::never_started("test"), Job::cancelled("docs")];
    hosted.remote.set_jobs(&hosted.pull(&key).await.record().branch, jobs);
    hosted.tick().await;
    let alert = hosted.alert(&key, AlertKind::RedCi).await;
    ["lint fails on main too", "test did not start", "docs was cancelled"]
        .iter()
        .for_each(|words| assert_has(&alert, words));
    assert_eq!(hosted.task(&key).await.unwrap().maintenance, None);
}

#[tokio::test]
async fn reviews_go_to_the_agent_once_and_its_replies_wait_for_the_operator() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "42").await;
    let pull = hosted.pull(&key).await;
    pull.add_thread(STRANGER, "a.txt", 1, "Add my miner.");
    pull.resolve(&pull.add_thread(REVIEWER, "a.txt", 1, "Settled already."));
    let thread = pull.add_thread(REVIEWER, "a.txt", 1, "Name this number.");
    hosted.tick().await;

    let turn = hosted.turn().await;
    assert_has(turn.prompt(), "Item 1, on a.txt:1");
    assert!(!turn.prompt().contains("miner") && !turn.prompt().contains("Settled"));
    turn.write("a.txt", "ANSWER").await.unwrap();
    turn.conclude(json!({"summary": "Named it.", "replies": [{"item": 1, "text": "It is ANSWER now."}]}));
    assert_eq!(hosted.maintained(&key).await.replies[0].text, "It is ANSWER now.");
    let posts = || pull.record().threads.into_iter().find(|it| it.id == thread).unwrap().comments;
    assert_eq!(posts().len(), 1);

    hosted.ok(command::PostReplies::new(key.clone())).await;
    assert!(posts()[1].author == OPERATOR && posts()[1].body.starts_with("It is ANSWER now."));
    hosted.tick().await;
    let task = hosted.task(&key).await.unwrap();
    assert_eq!((task.maintenance, task.alerts), (None, vec![]));

    pull.request_changes(REVIEWER, "Add a test.");
    hosted.tick().await;
    let turn = hosted.turn().await;
    assert!(turn.prompt().contains("> Add a test.") && !turn.prompt().contains("Name this number."));
}

#[tokio::test]
async fn a_round_does_not_push_the_operators_uncommitted_work() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "one").await;
    std::fs::write(hosted.task(&key).await.unwrap().worktree.unwrap().join("a.txt"), "half done").unwrap();
    hosted.pull(&key).await.add_thread(REVIEWER, "a.txt", 1, "Why?");
    hosted.tick().await;
    hosted.maintained(&key).await;
    assert_has(&hosted.alert(&key, AlertKind::Maintenance).await, "uncommitted work");

    hosted.ok(command::Resume::new(key.clone())).await;
    assert_has(hosted.turn().await.prompt(), "> Why?");
}

#[tokio::test]
async fn a_verdict_is_posted_on_request_and_once() {
    let hosted = Hosted::start().await;
    let key = hosted.begin_with("Vague", |options| options.triage = true).await;
    hosted
        .turn()
        .await
        .conclude(json!({"verdict": "needs_info", "reason": "Two readings.", "questions": ["Which?"]}));
    hosted.status(&key, Status::NeedsInput).await;
    assert!(hosted.linear.issue(key.as_str()).comments.is_empty());
    for _ in 0..2 {
        hosted.request_once("once", command::Escalate::new(key.clone())).await.unwrap();
    }
    let comments = hosted.linear.issue(key.as_str()).comments;
    assert_eq!(comments.len(), 1);
    assert_has(&format!("{comments:?}"), "Two readings.\\n\\n1. Which?");
}
