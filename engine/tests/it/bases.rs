//! The prepared base: what is copied from it, when it is renewed, and when it goes. A script stands in for npm.

use std::path::PathBuf;

use coli_engine::config::SetupConfig;
use coli_engine::protocol::{Status, WorktreeReport, WorktreeStanding, command};

use crate::bench::{Bench, eventually};

const NPM: &str = r#"#!/bin/sh
echo "$1 $(basename "$PWD" | sed 's/^base-.*/base/')" >>~/npm.log
case $1 in
ci) rm -rf node_modules; mkdir -p node_modules/.cache; cp package-lock.json node_modules/installed ;;
test) mkdir -p node_modules/made; cmp package-lock.json node_modules/installed && flock --shared ~/gate true ;;
esac
"#;

async fn node_project() -> Bench {
    let manifest = r#"{"scripts": {"test": "runner"}, "dependencies": {"a": "1"}}"#;
    let script =
        format!("echo node_modules >.gitignore; echo '{manifest}' >package.json; echo 1 >package-lock.json");
    let mut bench = Bench::on_repo(&script, |_| {}).await;
    std::fs::create_dir(bench.home.join("bin")).unwrap();
    std::fs::write(bench.home.join("npm"), NPM).unwrap();
    bench.sh(&bench.home, "install -m 755 npm bin");
    restart(&mut bench).await;
    bench
}

async fn restart(bench: &mut Bench) {
    let mut environment = bench.environment();
    environment.push((
        "PATH".into(),
        format!("{}/bin:{}", bench.home.display(), std::env::var("PATH").unwrap()).into(),
    ));
    bench.restart_as(bench.builder().environment(environment)).await;
}

/// The checkouts in which `npm ci` has run since the last call.
async fn installs(bench: &Bench) -> String {
    eventually(async || bench.mirror().await.state().sessions().count() == 0).await;
    bench.sh(&bench.home, "touch npm.log; sed -n 's/^ci //p' npm.log | xargs; rm npm.log")
}

async fn bases(bench: &Bench, days: Option<u32>) -> Vec<WorktreeReport> {
    let mut worktrees = bench.ok(command::ListWorktrees::new().older_than_days(days)).await.worktrees;
    worktrees.retain(|it| it.key.is_none());
    worktrees
}

/// Once nothing works in it any more.
async fn the_base(bench: &Bench) -> PathBuf {
    eventually(
        async || matches!(&bases(bench, None).await[..], [only] if only.standing == WorktreeStanding::Recent),
    )
    .await;
    bases(bench, None).await.remove(0).path
}

#[tokio::test]
async fn one_install_serves_every_checkout_until_its_inputs_change() {
    let bench = node_project().await;
    bench.drafted_by("test -e node_modules/installed; touch a; echo mine >node_modules/installed").await;
    the_base(&bench).await;
    bench
        .drafted_by("cmp package-lock.json node_modules/installed; test ! -e node_modules/.cache; test ! -e node_modules/made; touch b")
        .await;
    assert_eq!(installs(&bench).await, "base");

    let key = bench.drafted_by("echo 2 >package-lock.json").await;
    assert!(bench.task(&key).await.unwrap().checks[0].passed);
    assert_eq!(installs(&bench).await, "LOC-3.check");
}

#[tokio::test]
async fn it_is_renewed_from_the_old_one_when_the_base_moves_and_gc_removes_it() {
    let bench = node_project().await;
    let key = bench.drafted_by("touch a").await;
    let old = the_base(&bench).await;
    bench.land(&key).await;
    bench.drafted_by("touch b").await;
    let new = the_base(&bench).await;
    assert!(!old.exists() && new.join("a").exists());
    assert_eq!(installs(&bench).await, "base");

    let removal = |days| command::RemoveWorktree::new(bench.repo.clone(), new.clone()).older_than_days(days);
    bench.refused(removal(None)).await;
    assert_eq!(bench.ok(removal(Some(0))).await, None);
    assert!(!new.exists() && bases(&bench, None).await.is_empty());
    bench.drafted_by("test -e node_modules/installed; touch c").await;
    assert_eq!(installs(&bench).await, "base");
}

#[tokio::test]
async fn its_checks_hold_up_no_agent_and_end_with_their_task() {
    let bench = node_project().await;
    let gate = std::fs::File::create(bench.home.join("gate")).unwrap();
    gate.lock().unwrap();
    let key = bench.begin("Held").await;
    let turn = bench.turn().await;
    eventually(async || bench.sh(&bench.home, "cat npm.log").contains("test base")).await;
    turn.run("test -e node_modules/installed").await;
    assert_eq!(bases(&bench, Some(0)).await[0].standing, WorktreeStanding::Live);
    bench.ok(command::Cancel::new(key.clone())).await;
    bench.rests(&key, Status::Interrupted).await;
    assert_eq!(bench.mirror().await.state().sessions().count(), 0);
}

#[tokio::test]
async fn a_configured_setup_runs_in_each_checkout_on_top_of_the_copy() {
    let mut bench = node_project().await;
    bench.config.repos[0].setup =
        Some(SetupConfig::new("test -d node_modules || npm ci; echo $COLI_TASK >>~/setups"));
    restart(&mut bench).await;
    bench.drafted_by("touch a").await;
    the_base(&bench).await;
    installs(&bench).await;
    bench.drafted_by("touch b").await;
    assert_eq!(installs(&bench).await, "");
    assert_eq!(bench.sh(&bench.home, "grep LOC-2 setups | xargs"), "LOC-2 LOC-2-check");
}

#[tokio::test]
async fn none_is_made_on_a_disk_that_is_short_of_room() {
    let mut bench = node_project().await;
    let key = bench.drafted_by("touch a").await;
    let base = the_base(&bench).await;
    bench.ok(command::RemoveWorktree::new(bench.repo.clone(), base).older_than_days(0)).await;
    bench.config.min_free_disk_bytes = u64::MAX;
    restart(&mut bench).await;
    bench.ok(command::Resume::new(key.clone())).await;
    assert!(bench.rests(&key, Status::PrOpen).await.checks[0].passed);
    assert_eq!(bases(&bench, None).await, []);
}
