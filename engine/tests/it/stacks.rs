//! A plan whose later waves are built on drafts.

use coli_engine::protocol::{AlertKind, IssueKey, Status, Task, WaitReason, command};
use serde_json::{Value, json};

use crate::bench::{Bench, assert_has, with_check};

/// Approves a plan of these issues, and gives their keys.
pub async fn approve(bench: &Bench, issues: Value, no_stack: bool) -> Vec<IssueKey> {
    let draft = format!("# Launch\n\n```plan\n{}\n```\n", json!({"issues": issues}));
    let plan = bench.ok(command::NewPlan::new().draft(draft).root(bench.repo.clone())).await.plan;
    let approval = command::ApprovePlan::new(plan.id, plan.hash.unwrap()).dispatch(true).no_stack(no_stack);
    bench.ok(approval).await.plan.filed().map(|(key, _)| key.clone()).collect()
}

/// Three waves, whose last has two blockers.
pub fn diamond() -> Value {
    json!([
        {"title": "a"},
        {"title": "b", "blockedBy": ["a"]},
        {"title": "c", "blockedBy": ["a"]},
        {"title": "d", "blockedBy": ["b", "c"]},
    ])
}

/// Plays the diamond's agents. Each needs its blockers' files, and writes its own.
pub async fn work_through_diamond(bench: &Bench, keys: &[IssueKey]) {
    for _ in keys {
        let turn = bench.turn().await;
        let script = match &*turn.brief().title {
            "a" => "seq 1 9 >a".to_owned(),
            "d" => "cat b c >d".to_owned(),
            title => format!("head -1 a >{title}"),
        };
        turn.finish_after(&script).await;
    }
    bench.rests(&keys[3], Status::PrOpen).await;
}

/// Once its draft has this in the file.
async fn drafted_with(bench: &Bench, key: &IssueKey, file: &str, content: &str) -> Task {
    let has_it = |task: &Task| {
        let shown = |head| bench.sh(&bench.repo, &format!("git show {head}:{file} 2>/dev/null || true"));
        task.open_pr().is_some_and(|pr| shown(&pr.head).contains(content))
    };
    bench.until(key, |task| task.maintenance.is_none() && task.slot.is_none() && has_it(task)).await
}

#[tokio::test]
async fn three_waves_reach_their_drafts_with_no_command_and_land_in_order_in_one_batch() {
    let bench = Bench::with(|config| with_check(config, "echo $PWD >>~/runs")).await;
    let keys = approve(&bench, diamond(), false).await;
    work_through_diamond(&bench, &keys).await;
    let last = bench.task(&keys[3]).await.unwrap();
    assert_eq!(Vec::from_iter(last.supports.iter().map(|it| &it.key)), [&keys[1], &keys[2]]);
    let diff = bench.ok(command::Diff::new(keys[3].clone())).await.diff;
    assert_eq!(diff.matches("diff --git").count(), 1, "{diff}");
    assert_has(
        &bench.request(command::Ready::new(keys[3].clone())).await.unwrap_err().message,
        "Promote that first",
    );

    bench.sh(&bench.repo, "touch moved; git add moved; git commit -qm Moved");
    let reversed = Vec::from_iter(keys.iter().rev().cloned());
    assert!(bench.land_all(&reversed).await.iter().all(|task| task.status == Status::Done));
    assert_eq!(bench.git(&["log", "--reverse", "--format=%s", "-5"]), "Moved\na\nc\nb\nd");
    assert_eq!(bench.sh(&bench.home, "grep -c landing runs"), "1");
}

#[tokio::test]
async fn a_stack_follows_a_change_at_its_bottom_and_each_landing_with_no_agent() {
    let bench = Bench::start().await;
    let keys = approve(&bench, diamond(), false).await;
    work_through_diamond(&bench, &keys).await;
    bench.say(&keys[0], "One more line.", true).await;
    bench.turn().await.finish_after("echo ten >>a").await;
    drafted_with(&bench, &keys[3], "a", "ten").await;

    assert_eq!(bench.ok(command::Promote::new(keys.clone())).await.refused, []);
    for (place, key) in keys.iter().enumerate() {
        bench.sh(&bench.repo, &format!("echo {place} >moved; git add moved; git commit -qm Moved"));
        bench.ok(command::Land::new(key.clone())).await;
        if place < 3 {
            let task = drafted_with(&bench, &keys[3], "moved", &place.to_string()).await;
            assert!(task.is_promoted(), "{task:#?}");
        }
    }
    assert_eq!(
        bench.sh(&bench.repo, "git ls-files | xargs; git rev-list --count --merges main"),
        "README.md a b c d moved\n0"
    );
    assert!(bench.has_no_turn().await);
}

#[tokio::test]
async fn a_stack_that_the_search_for_a_bad_change_splits_still_lands_whole() {
    let bench = Bench::with(|config| with_check(config, "! { [ -e bad ] && [ -e moved ]; }")).await;
    let mut keys = approve(&bench, diamond(), false).await;
    work_through_diamond(&bench, &keys).await;
    keys.push(bench.drafted_by("touch bad").await);
    bench.sh(&bench.repo, "touch moved; git add moved; git commit -qm Moved");
    bench.land_all(&keys).await;
    assert_eq!(bench.sh(&bench.repo, "git ls-files | xargs"), "README.md a b c d moved");
}

#[tokio::test]
async fn a_stack_that_is_merged_by_hand_is_done() {
    let bench = Bench::start().await;
    let keys = approve(&bench, diamond(), false).await;
    work_through_diamond(&bench, &keys).await;
    bench.git(&["merge", "--ff-only", &bench.task(&keys[3]).await.unwrap().branch.unwrap()]);
    bench.ok(command::Refresh::new()).await;
    for key in &keys {
        bench.status(key, Status::Done).await;
        assert_eq!(bench.ok(command::Diff::new(key.clone())).await.diff.matches("diff --git").count(), 1);
    }
}

#[tokio::test]
async fn tasks_that_take_turns_for_a_scope_build_on_each_other() {
    let bench = Bench::start().await;
    let issues = Value::from_iter(["a", "b", "c"].map(|title| json!({"title": title, "scope": ["log"]})));
    let keys = approve(&bench, issues, false).await;
    for _ in &keys {
        let turn = bench.turn().await;
        let script = format!("echo {} >>log", turn.brief().title);
        turn.finish_after(&script).await;
    }
    drafted_with(&bench, &keys[2], "log", "a\nb\nc").await;
    assert!(bench.land_all(&keys).await.iter().all(|task| task.status == Status::Done));
    assert_eq!(bench.sh(&bench.repo, "xargs <log"), "a b c");
}

#[tokio::test]
async fn work_on_a_discarded_turn_leaves_its_commits_behind() {
    let bench = Bench::start().await;
    let keys =
        approve(&bench, json!([{"title": "a", "scope": ["."]}, {"title": "b", "scope": ["."]}]), false).await;
    bench.turn().await.finish_after("touch a").await;
    bench.turn().await.finish_after("test -e a; touch b").await;
    bench.rests(&keys[1], Status::PrOpen).await;
    bench.ok(command::Discard::new(keys[0].clone())).await;
    bench.until(&keys[1], |task| task.supports.is_empty() && task.maintenance.is_none()).await;
    bench.land(&keys[1]).await;
    assert_eq!(bench.sh(&bench.repo, "git ls-files | xargs"), "README.md b");
}

#[tokio::test]
async fn blockers_that_conflict_are_put_on_each_other_first() {
    let bench = Bench::start().await;
    let keys = approve(
        &bench,
        json!([{"title": "a"}, {"title": "b"}, {"title": "c", "blockedBy": ["a", "b"]}]),
        false,
    )
    .await;
    for _ in 0..2 {
        let turn = bench.turn().await;
        let script = format!("echo {} >README.md", turn.brief().title);
        turn.finish_after(&script).await;
    }
    let turn = bench.turn().await;
    assert_eq!(turn.task(), keys[1]);
    let waiting = bench.until(&keys[2], |task| !task.alerts.is_empty()).await;
    assert_eq!(
        (waiting.alerts[0].kind, bench.why(&keys[2]).await.waits_for),
        (AlertKind::Supports, WaitReason::Blockers)
    );
    let rebase = turn.prompt().split('`').find(|it| it.starts_with("git rebase")).unwrap().to_owned();
    turn.finish_after(&format!(
        "{rebase} || {{ echo ab >README.md; git add .; GIT_EDITOR=: git rebase --continue; }}"
    ))
    .await;
    bench.turn().await.finish_after("grep -x ab README.md >c").await;
    bench.rests(&keys[2], Status::PrOpen).await;
    assert!(bench.land_all(&keys).await.iter().all(|task| task.status == Status::Done));
}

#[tokio::test]
async fn a_draft_does_not_choose_the_checks_of_what_is_built_on_it() {
    let bench =
        Bench::on_repo("printf '[[checks]]\nname = \"own\"\ncmd = \"true\"\n' >.coli.toml", |_| {}).await;
    let keys = approve(&bench, json!([{"title": "a"}, {"title": "b", "blockedBy": ["a"]}]), false).await;
    bench.turn().await.finish_after("echo 'checks = []' >.coli.toml").await;
    bench.turn().await.deliver().await;
    assert_eq!(bench.rests(&keys[1], Status::PrOpen).await.checks[0].name, "own");
}

#[tokio::test]
async fn without_stacking_a_wave_waits_for_its_blockers_to_land() {
    let bench = Bench::start().await;
    let keys = approve(&bench, json!([{"title": "a"}, {"title": "b", "blockedBy": ["a"]}]), true).await;
    bench.turn().await.deliver().await;
    bench.rests(&keys[0], Status::PrOpen).await;
    bench.ok(command::Ready::new(keys[0].clone())).await;
    assert_eq!(bench.task(&keys[1]).await.unwrap().status, Status::Blocked);
    bench.ok(command::Land::new(keys[0].clone())).await;
    assert!(bench.turn().await.brief().cwd.join("LOC-1.txt").exists());
}
