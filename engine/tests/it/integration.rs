//! Several tasks as one change.

use std::os::unix::fs::PermissionsExt;

use coli_engine::config::CheckConfig;
use coli_engine::protocol::{ErrorCode, Integration, IssueKey, Status, command};

use crate::bench::{Bench, assert_has, eventually, with_check};

fn applying(preview: &Integration, resolve: bool) -> command::Integrate {
    command::Integrate::new(
        preview.sources.iter().map(|it| it.key.clone()).collect(),
        preview.hash.clone().unwrap(),
    )
    .resolve(resolve)
}

impl Bench {
    pub async fn preview(&self, keys: &[&IssueKey]) -> Integration {
        let keys = keys.iter().map(|key| (*key).clone()).collect();
        self.ok(command::PreviewIntegration::new(keys)).await.integration
    }

    pub async fn integrate(&self, preview: &Integration, resolve: bool) -> IssueKey {
        self.ok(applying(preview, resolve)).await.key
    }

    fn tips(&self) -> String {
        self.git(&["for-each-ref", "refs/heads/main", "refs/heads/*-scripted"])
            + &self.git(&["status", "--short", "--branch"])
    }
}

#[tokio::test]
async fn the_preview_is_applied_once_in_its_own_branch_and_its_sources_land_with_it() {
    let bench = Bench::with(|config| {
        with_check(config, "true");
        config.max_open_prs = Some(2);
    })
    .await;
    let (a, b) = (bench.drafted_by("touch a").await, bench.drafted_by("touch b").await);
    let (preview, before) = (bench.preview(&[&b, &a, &a]).await, bench.tips());
    assert_eq!(preview, bench.preview(&[&a, &b]).await);
    assert_eq!(
        (preview.base_commit.clone(), preview.sources[0].commits.len(), preview.sources[0].checks.len()),
        (bench.git(&["rev-parse", "main"]), 1, 1)
    );

    let (key, again) = tokio::join!(bench.integrate(&preview, false), bench.integrate(&preview, false));
    let task = bench.rests(&key, Status::PrOpen).await;
    assert_eq!(bench.git(&["ls-tree", "--name-only", task.branch.as_ref().unwrap()]), "README.md\na\nb");
    assert_eq!((&key, bench.tips(), task.checks[0].passed, task.spend.len()), (&again, before, true, 0));
    assert_has(&task.pr.unwrap().body, "- LOC-2 at ");

    bench.land(&key).await;
    for source in [&a, &b] {
        bench.status(source, Status::Done).await;
    }
}

#[tokio::test]
async fn two_changes_that_pass_alone_and_fail_together_are_caught() {
    let bench = Bench::on_repo("echo 'greet() { :; }' > lib.sh; mkdir uses; echo : > uses/old.sh", |repo| {
        repo.checks =
            Some(vec![CheckConfig::new("test", "set -e; . ./lib.sh; for use in uses/*; do . ./$use; done")]);
    })
    .await;
    let (rename, call) = (
        bench.drafted_by("echo 'hello() { :; }' > lib.sh").await,
        bench.drafted_by("echo greet > uses/new.sh").await,
    );
    let preview = bench.preview(&[&rename, &call]).await;
    assert!(!preview.has_conflicts());
    let key = bench.integrate(&preview, false).await;
    let task = bench.rests(&key, Status::Error).await;
    assert_has(&task.error.unwrap(), "pass alone, but together these checks fail: test");
    assert!(task.pr.is_none() && task.checks[0].output.contains("greet") && bench.has_no_turn().await);

    bench.ok(command::Resume::new(key.clone())).await;
    bench.turn().await.finish_after("echo hello > uses/new.sh").await;
    bench.status(&key, Status::PrOpen).await;
}

#[tokio::test]
async fn a_stale_hash_is_refused_whatever_has_moved() {
    let bench = Bench::start().await;
    let (a, b) = (bench.drafted_by("touch a").await, bench.drafted_by("touch b").await);
    let is_refused = async |preview: &Integration| {
        bench.request(applying(preview, true)).await.is_err_and(|error| error.code == ErrorCode::Conflict)
    };
    let preview = bench.preview(&[&a, &b]).await;
    bench.git(&["commit", "--allow-empty", "-m", "The base moves"]);
    assert!(is_refused(&preview).await);

    let preview = bench.preview(&[&a, &b]).await;
    let worktree = bench.task(&b).await.unwrap().worktree.unwrap();
    for script in ["touch more", "git add . && git commit -qm More"] {
        bench.sh(&worktree, script);
        let now = bench.preview(&[&a, &b]).await;
        assert!(
            now.hash.is_none()
                && now.problems[0].starts_with("LOC-2 has work that coli has not checked")
                && is_refused(&preview).await
        );
    }
    bench.ok(command::Resume::new(b.clone())).await;
    bench.rests(&b, Status::PrOpen).await;
    assert!(bench.preview(&[&a, &b]).await.hash.is_some() && is_refused(&preview).await);
    assert_eq!(bench.mirror().await.state().tasks().count(), 2);
}

#[tokio::test]
async fn a_source_comes_after_its_blockers_and_not_without_them() {
    let bench = Bench::start().await;
    let first = bench.file("First", &[]).await;
    let (second, free) = (bench.file("Second", &[&first]).await, bench.drafted("Free").await);
    for key in [&first, &second] {
        bench.ok(bench.dispatching(key, |_| {})).await;
        if *key == second {
            bench.ok(command::Force::new(key.clone()).stack(true)).await;
        }
        bench.turn().await.deliver().await;
        bench.rests(key, Status::PrOpen).await;
    }
    assert_has(&bench.preview(&[&second, &free]).await.problems[0], "LOC-2 has to merge after LOC-1");
    let preview = bench.preview(&[&second, &free, &first]).await;
    assert_eq!(Vec::from_iter(preview.sources.iter().map(|it| &it.key)), [&first, &free, &second]);

    let key = bench.integrate(&preview, false).await;
    bench.rests(&key, Status::PrOpen).await;
    bench.ok(command::Pause::new()).await;
    bench.land(&key).await;
    bench.status(&second, Status::Done).await;
}

#[tokio::test]
async fn a_conflict_becomes_a_task_whose_agent_may_lose_no_source() {
    let bench = Bench::start().await;
    let (a, b) = (bench.drafted_by("echo a > shared").await, bench.drafted_by("echo b > shared").await);
    let (preview, before) = (bench.preview(&[&a, &b]).await, bench.tips());
    assert_has(
        &bench.request(applying(&preview, false)).await.unwrap_err().message,
        "LOC-2 conflicts in shared",
    );
    let (key, merge) =
        (bench.integrate(&preview, true).await, format!("git merge {}", preview.sources[1].head));
    let turn = bench.turn().await;
    assert_has(turn.prompt(), &format!("`{merge}`, for LOC-2, which conflicts in shared"));
    turn.finish_after("echo ab > shared").await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "lacks the work of LOC-2");
    turn.finish_after(&format!("{merge}; echo ab > shared && git commit -qam Both")).await;
    bench.status(&key, Status::PrOpen).await;
    assert_eq!(bench.tips(), before);
}

#[tokio::test]
async fn an_interrupted_application_needs_attention_and_is_not_replayed() {
    let mut bench = Bench::start().await;
    let (a, b) = (bench.drafted_by("touch a").await, bench.drafted_by("touch b").await);
    let (hook, calls) = (bench.repo.join(".git/hooks/pre-merge-commit"), bench.home.join("calls"));
    std::fs::create_dir_all(hook.parent().unwrap()).unwrap();
    std::fs::write(&hook, "#!/bin/sh\n[ -e b ] || exit 0\necho >> ~/calls\nexec sleep 1000\n").unwrap();
    std::fs::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();
    let preview = bench.preview(&[&a, &b]).await;
    let key = bench.integrate(&preview, false).await;
    eventually(async || std::fs::read(&calls).is_ok_and(|calls| !calls.is_empty())).await;

    bench.restart().await;
    let task = bench.rests(&key, Status::Error).await;
    assert_has(&task.error.unwrap(), "interrupted, and is not replayed");
    assert_eq!(bench.integrate(&preview, false).await, key);
    assert_eq!(
        (bench.task(&key).await.unwrap().status, task.pr, std::fs::read(calls).unwrap().len()),
        (Status::Error, None, 1)
    );
    assert!(bench.has_no_turn().await);
}

#[tokio::test]
async fn the_preview_has_a_conflict_with_a_source_that_conflicts_itself() {
    let bench = Bench::start().await;
    let a = bench.drafted_by("echo a > first").await;
    let b = bench.drafted_by("echo b | tee first > second").await;
    let c = bench.drafted_by("echo c > second").await;

    let conflicts = bench.preview(&[&a, &b, &c]).await.sources.into_iter().map(|it| it.conflicts.join(" "));

    assert_eq!(Vec::from_iter(conflicts), ["", "first", "second"]);
}

#[tokio::test]
async fn what_a_source_changed_outside_its_scope_is_flagged_in_the_whole() {
    let bench = Bench::start().await;
    let scoped = bench.begin_with("Scoped", |it| it.scope = vec!["own".to_owned()].try_into().unwrap()).await;
    bench.turn().await.finish_after("touch own stray").await;
    bench.rests(&scoped, Status::PrOpen).await;
    let free = bench.drafted_by("touch free").await;

    let key = bench.integrate(&bench.preview(&[&scoped, &free]).await, false).await;

    let flags = bench.rests(&key, Status::PrOpen).await.evidence.unwrap().flags;
    assert_eq!(
        Vec::from_iter(flags.iter().map(|it| (it.path.as_str(), it.detail.as_deref()))),
        [("stray", Some("by LOC-1"))]
    );
}
