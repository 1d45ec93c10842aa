//! Triage's three verdicts, and what follows from each.

use coli_engine::protocol::{
    BlockerKind, ErrorCode, IssueKey, IssueState, NewIssue, QuestionKind, SessionKind, Status, Verification,
    WaitReason, command,
};
use coli_engine::runtime::{Access, Capabilities, Ending};
use serde_json::json;

use crate::bench::{Bench, asked, assert_has, eventually};

async fn triaged(bench: &Bench, title: &str) -> IssueKey {
    bench.begin_with(title, |options| options.triage = true).await
}

async fn proposing_a_split(bench: &Bench) -> IssueKey {
    let key = triaged(bench, "Build it all").await;
    bench.turn().await.conclude(json!({"verdict": "too_big", "reason": "Three things.", "split": [
        {"title": "Schema", "description": "Tables."},
        {"title": "Importer", "blocked_by": [1]},
        {"title": "Report", "blocked_by": [2]},
    ]}));
    assert_has(asked(&bench.status(&key, Status::NeedsInput).await), "2. Importer");
    key
}

#[tokio::test]
async fn a_read_only_session_plans_the_work() {
    let bench = Bench::with(|config| {
        config.model.general = Some("large".into());
        config.model.kinds.insert("triage".into(), "small".into());
        config.guidance.general = Some("Prefer plain code.".into());
    })
    .await;
    let key = bench
        .begin_with("Add a flag", |options| {
            options.triage = true;
            options.instructions = Some("No new crates.".into());
        })
        .await;
    let turn = bench.turn().await;
    let brief = turn.brief();
    assert_eq!(
        (brief.kind, brief.access, brief.model.as_deref()),
        (SessionKind::Triage, Access::ReadOnly, Some("small"))
    );
    assert_eq!(bench.task(&key).await.unwrap().status, Status::Triage);
    turn.conclude(json!({
        "verdict": "do", "reason": "Small.", "plan": "Edit args.rs", "acceptance_criteria": ["-v prints more"], "verification": "ci",
    }));

    let turn = bench.turn().await;
    assert_eq!((turn.brief().model.as_deref(), &turn.brief().resume), (Some("large"), &None));
    for part in
        ["> Edit args.rs", "- -v prints more", "Only CI can verify", "Prefer plain code.", "No new crates."]
    {
        assert_has(turn.prompt(), part);
    }
    turn.deliver().await;
    let task = bench.status(&key, Status::PrOpen).await;
    assert_eq!(task.triage.unwrap().verification, Verification::Ci);
    assert_eq!(
        Vec::from_iter(task.spend.iter().map(|entry| entry.kind)),
        [SessionKind::Triage, SessionKind::Work]
    );
}

#[tokio::test]
async fn an_unclear_issue_is_asked_about_and_triaged_again() {
    let bench = Bench::start().await;
    let key = triaged(&bench, "Make it faster").await;
    bench
        .turn()
        .await
        .conclude(json!({"verdict": "needs_info", "reason": "Vague.", "questions": ["What?", "How much?"]}));
    assert_eq!(bench.rests(&key, Status::NeedsInput).await.question.unwrap().kind, QuestionKind::NeedsInfo);
    assert_eq!(bench.answer(&key, ["Startup"]).await.unwrap_err().code, ErrorCode::BadRequest);
    bench.answer(&key, ["Startup", "Twice"]).await.unwrap();

    let turn = bench.turn().await;
    assert!(turn.brief().kind == SessionKind::Triage && turn.brief().resume.is_some());
    assert_has(turn.prompt(), "> How much?\n\nAnswer: Twice");
    turn.conclude(json!({"verdict": "do", "reason": "Clear now."}));
    assert_has(bench.turn().await.prompt(), "> What?\n\nAnswer: Startup");
}

#[tokio::test]
async fn an_approved_split_is_filed_in_order_and_its_parent_tracks_it() {
    let bench = Bench::start().await;
    let parent = proposing_a_split(&bench).await;
    let approve = |drop| command::ApproveSplit::new(parent.clone()).drop(drop).dispatch(true);
    assert_eq!(bench.request(approve(vec![4])).await.unwrap_err().code, ErrorCode::BadRequest);
    assert_eq!(bench.request(approve(vec![1, 2, 3])).await.unwrap_err().code, ErrorCode::BadRequest);

    let keys = bench.ok(approve(vec![2])).await.keys;
    let [schema, report] = &keys[..] else { panic!("{keys:?}") };
    let filed = bench.issue(report).await;
    assert_eq!(
        (filed.title.as_str(), &filed.parent.unwrap().key, &filed.blocked_by[0].key),
        ("Report", &parent, schema)
    );
    assert_eq!(bench.why(&parent).await.waits_for, WaitReason::SubIssues);
    assert_eq!(bench.task(report).await.unwrap().status, Status::Blocked);

    for key in [schema, report] {
        bench.turn().await.conclude(json!({"verdict": "do", "reason": "Small."}));
        let turn = bench.turn().await;
        assert_has(turn.prompt(), "LOC-1: Build it all");
        if key == report {
            assert_has(turn.prompt(), "LOC-2 (completed): Schema [pull request #1 in app, merged");
        }
        turn.deliver().await;
        bench.status(key, Status::PrOpen).await;
        bench.land(key).await;
    }
    bench.status(&parent, Status::Done).await;
    eventually(async || bench.issue(&parent).await.state == IssueState::Completed).await;
    eventually(async || !bench.home.join("app-worktrees/LOC-1").exists()).await;
}

#[tokio::test]
async fn a_split_can_be_filed_without_dispatch_argued_with_or_overruled() {
    let bench = Bench::start().await;
    let filed = proposing_a_split(&bench).await;
    bench.answer(&filed, ["Approve"]).await.unwrap();
    assert_eq!(bench.issue(&filed).await.sub_issues.len(), 3);
    assert_eq!(bench.mirror().await.state().tasks().count(), 1);

    let key = proposing_a_split(&bench).await;
    bench.answer(&key, ["Leave the report out."]).await.unwrap();
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "Answer: Leave the report out.");
    turn.conclude(json!({"verdict": "too_big", "reason": "Two.", "split": [{"title": "A"}, {"title": "B"}]}));
    bench.status(&key, Status::NeedsInput).await;
    bench.answer(&key, ["3"]).await.unwrap();
    assert_eq!(bench.turn().await.brief().kind, SessionKind::Work);
}

#[tokio::test]
async fn an_issue_with_open_sub_issues_is_tracked_and_not_worked_on() {
    let bench = Bench::start().await;
    let parent = bench.file("Parent", &[]).await;
    let child =
        bench.create_issue(NewIssue::builder().title("Child").parent(parent.clone()).build()).await.unwrap();
    bench.ok(bench.dispatching(&parent, |_| {})).await;
    assert_eq!(bench.task(&parent).await.unwrap().status, Status::Tracking);
    bench.ok(command::CloseIssue::new(child)).await;
    assert_eq!(bench.task(&parent).await.unwrap().status, Status::Done);
    assert!(bench.has_no_turn().await);
}

#[tokio::test]
async fn with_no_verdict_the_work_goes_ahead() {
    let bench = Bench::start().await;
    let key = triaged(&bench, "Anything").await;
    bench.turn().await.end(Ending::finished("Looks fine."));
    assert_eq!(bench.turn().await.brief().kind, SessionKind::Work);
    assert_has(&bench.log(&key).await.join("\n"), "Triage gave no verdict");
}

#[tokio::test]
async fn a_runtime_that_cannot_be_held_to_reading_does_not_triage() {
    let mut bench = Bench::stopped();
    bench.capabilities = Some(Capabilities::builder().structured_output(true).build());
    bench.restart().await;
    triaged(&bench, "Anything").await;
    let turn = bench.turn().await;
    assert_eq!(turn.brief().kind, SessionKind::Work);
    assert_has(turn.prompt(), "You cannot ask questions here.");
}

#[tokio::test]
async fn the_parts_of_a_forced_task_still_merge_after_its_blocker() {
    let bench = Bench::start().await;
    let blocker = bench.file("First", &[]).await;
    let key = bench.file("Big", &[&blocker]).await;
    bench.ok(bench.dispatching(&key, |options| options.triage = true)).await;
    bench.ok(command::Force::new(key.clone())).await;
    bench
        .turn()
        .await
        .conclude(json!({"verdict": "too_big", "reason": "", "split": [{"title": "A"}, {"title": "B"}]}));
    bench.status(&key, Status::NeedsInput).await;
    let keys = bench.ok(command::ApproveSplit::new(key).dispatch(true)).await.keys;
    for part in &keys {
        let task = bench.status(part, Status::Triage).await;
        assert_eq!(Vec::from_iter(task.open_blockers(BlockerKind::Merge).map(|it| &it.key)), [&blocker]);
    }
}
