//! A task's replica, as the operator and the agent meet it.

use std::fs;

use coli_engine::config::{RepoConfig, SetupConfig};
use coli_engine::protocol::{Command, PullRequestState, Status, command};

use crate::bench::{Bench, assert_has, eventually};

/// Like lefthook's, these call a program that only the setup installs.
const HOOKS_THAT_NEED_A_SETUP: &str = r#"
    echo tools >.gitignore; mkdir -p .git/hooks tools; printf '#!/bin/sh\n' >tools/run; chmod +x tools/run
    for hook in post-checkout pre-commit reference-transaction post-index-change; do
        printf '#!/bin/sh\ntest -x tools/run || { echo $0 >>~/too-early; exit 1; }\ntools/run "${0##*/}"\n' >.git/hooks/$hook
        chmod +x .git/hooks/$hook
    done"#;

#[tokio::test]
async fn no_hook_runs_before_the_setup_and_the_checkout_hook_runs_before_the_agent() {
    let setup = r#"mkdir tools; printf '#!/bin/sh\necho $1 >>tools/ran\n' >tools/run; chmod +x tools/run"#;
    let bench =
        Bench::on_repo(HOOKS_THAT_NEED_A_SETUP, |repo| repo.setup = Some(SetupConfig::new(setup))).await;
    let key = bench.begin("Add a flag").await;
    let turn = bench.turn().await;
    assert_eq!(turn.run("grep -x -e post-checkout -e pre-commit tools/ran").await, "post-checkout");
    turn.deliver().await;
    let dir = bench.rests(&key, Status::PrOpen).await.worktree.unwrap();
    assert_eq!(
        bench.sh(&dir, "grep -x -e post-checkout -e pre-commit tools/ran"),
        "post-checkout\npre-commit"
    );
    bench.sh(&bench.repo, "git commit -q --allow-empty -m 'The base moves on'");
    bench.land(&key).await;
    assert_eq!(fs::read_to_string(bench.home.join("too-early")).ok(), None);
}

#[tokio::test]
async fn a_commit_by_hand_in_the_worktree_reaches_the_branch_and_the_draft_unasked() {
    let bench = Bench::start().await;
    let key = bench.drafted_by("echo work >work.txt").await;
    let task = bench.task(&key).await.unwrap();
    let head = bench.sh(&task.worktree.unwrap(), "git commit -q --allow-empty -m Mine; git rev-parse HEAD");
    bench.until(&key, |task| task.pr.as_ref().is_some_and(|pr| pr.head == head)).await;
    assert_eq!(bench.git(&["rev-parse", &task.branch.unwrap()]), head);
}

#[tokio::test]
async fn the_operator_and_the_agent_commit_to_the_branch_at_once_and_both_land() {
    let bench = Bench::start().await;
    let key = bench.drafted_by("echo work >work.txt").await;
    let branch = bench.task(&key).await.unwrap().branch.unwrap();
    bench.say(&key, "More.", true).await;
    let turn = bench.turn().await;
    let script = "echo mine >mine.txt; git add .; git commit -qm Mine; git rev-parse HEAD";
    let mine = bench.sh(&bench.repo, &format!("git switch -q {branch}; {script}"));
    turn.finish_after("echo more >more.txt").await;
    let task = bench.rests(&key, Status::PrOpen).await;
    assert_eq!(bench.sh(&bench.repo, "git rev-parse HEAD; git status --short"), mine);
    assert_eq!(bench.sh(&task.worktree.unwrap(), "cat work.txt mine.txt more.txt"), "work\nmine\nmore");
    assert_eq!(task.pr.unwrap().state, PullRequestState::Draft);

    bench.git(&["switch", "main"]);
    bench.land(&key).await;
    assert_eq!(bench.sh(&bench.repo, "cat work.txt mine.txt more.txt"), "work\nmine\nmore");
}

#[tokio::test]
async fn nothing_is_promoted_or_landed_without_the_commits_that_only_the_worktree_has() {
    for at_home in ["touch mine", "touch mine; git add mine; git commit -qm Mine"] {
        let bench = Bench::start().await;
        let key = bench.drafted_by("touch work").await;
        let task = bench.task(&key).await.unwrap();
        bench.git(&["switch", &task.branch.unwrap()]);
        bench.ok(command::Ready::new(key.clone())).await;
        bench.sh(&task.worktree.unwrap(), "touch by-hand; git add .; git commit -qm 'By hand'");
        bench.sh(&bench.repo, at_home);
        for command in [
            Command::from(command::Land::new(key.clone())),
            command::Ready::new(key.clone()).force(true).into(),
        ] {
            assert_has(&bench.request(command).await.unwrap_err().message, "coli resume LOC-1");
        }
        bench.ok(command::Resume::new(key.clone())).await;
        bench.rests(&key, Status::PrOpen).await;
        bench.git(&["switch", "main"]);
        bench.land(&key).await;
        assert_eq!(bench.sh(&bench.repo, "ls"), "README.md\nby-hand\nmine\nwork");
    }
}

#[tokio::test]
async fn a_commit_at_home_reaches_a_quiet_tasks_worktree() {
    let bench = Bench::start().await;
    let task = bench.task(&bench.drafted_by("echo work >work.txt").await).await.unwrap();
    let script = "echo mine >mine.txt; git add .; git commit -qm Mine";
    bench.sh(&bench.repo, &format!("git switch -q {}; {script}", task.branch.unwrap()));
    let dir = task.worktree.unwrap();
    eventually(async || dir.join("mine.txt").exists()).await;
}

#[tokio::test]
async fn the_base_and_the_config_in_a_worktree_follow_the_operators() {
    let bench = Bench::start().await;
    let dir = bench.task(&bench.drafted("Waits").await).await.unwrap().worktree.unwrap();
    let tip = bench.sh(&bench.repo, "git commit -q --allow-empty -m Later; git rev-parse main");
    eventually(async || bench.sh(&dir, "git rev-parse main") == tip).await;
    bench.git(&["config", "user.name", "Renamed"]);
    eventually(async || bench.sh(&dir, "git config user.name") == "Renamed").await;
}

#[tokio::test]
async fn a_link_to_this_machine_goes_back_to_the_agent() {
    let bench = Bench::start().await;
    let key = bench.begin("Add a config").await;
    bench.turn().await.finish_after("ln -s ~/.gitconfig config").await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "the link config");
    assert_eq!(bench.task(&key).await.unwrap().pr, None);
    turn.finish_after("rm config; echo plain >config").await;
    bench.rests(&key, Status::PrOpen).await;
}

#[tokio::test]
async fn forgetting_a_task_leaves_a_worktree_in_which_somebody_made_an_ignored_file() {
    let bench = Bench::on_repo("echo '*.csv' >.gitignore", |_| {}).await;
    let key = bench.begin("Measure").await;
    let turn = bench.turn().await;
    turn.run("echo results >run.csv").await;
    bench.ok(command::Cancel::new(key.clone())).await;
    bench.ok(command::Forget::new(key)).await;
    assert_eq!(bench.sh(&turn.brief().cwd, "cat run.csv; git status --short"), "results");
}

#[tokio::test]
async fn a_draft_lands_in_a_repository_that_has_moved_once_the_config_names_it() {
    let mut bench = Bench::on_repo("", |_| {}).await;
    let key = bench.drafted_by("echo work >work.txt").await;
    bench.stop().await;
    bench.sh(&bench.home, "mkdir code; mv app code/renamed");
    bench.repo = bench.home.join("code/renamed");
    bench.config.repos = vec![RepoConfig::new(&bench.repo)];
    bench.restart().await;
    bench.until(&key, |task| task.repo_path == bench.repo).await;

    bench.say(&key, "More.", true).await;
    bench.turn().await.finish_after("git log >/dev/null; echo more >more.txt").await;
    assert_eq!(bench.rests(&key, Status::PrOpen).await.pr.unwrap().number, 1);
    bench.land(&key).await;
    assert_eq!(bench.sh(&bench.repo, "cat work.txt more.txt"), "work\nmore");
}

#[tokio::test]
async fn a_finished_tasks_replica_stays_whole_when_the_operator_prunes() {
    let bench = Bench::start().await;
    bench.sh(&bench.repo, "git switch -qc wip; git commit -q --allow-empty -m Wip; git switch -q main");
    let key = bench.drafted("Lands").await;
    bench.land(&key).await;
    let dir = bench.rests(&key, Status::Done).await.worktree.unwrap();
    let prune = "git reflog expire --expire=now --all; git gc -q --prune=now";
    bench.sh(&dir, "git tag mine wip");
    bench.ok(command::Refresh::new()).await;
    bench.sh(&bench.repo, &format!("git branch -qD wip; {prune}"));
    bench.ok(command::Refresh::new()).await;
    assert_eq!(bench.sh(&dir, "git branch --list wip; git log -1 --format=%s mine"), "Wip");
}

#[tokio::test]
async fn a_branch_follows_again_once_its_replica_is_mended() {
    let bench = Bench::start().await;
    let task = bench.task(&bench.drafted("Waits").await).await.unwrap();
    let (dir, branch) = (task.worktree.unwrap(), task.branch.unwrap());
    let config = bench.sh(&dir, "git rev-parse --path-format=absolute --git-path config");
    let sound = fs::read(&config).unwrap();
    fs::write(&config, "[broken").unwrap();
    bench.git(&["config", "user.name", "Renamed"]);
    bench.ok(command::Refresh::new()).await;

    fs::write(&config, sound).unwrap();
    let tip = bench.sh(&dir, "git commit -q --allow-empty -m Later; git rev-parse HEAD");
    eventually(async || bench.git(&["rev-parse", &branch]) == tip).await;
    assert_eq!(bench.sh(&dir, "git config user.name"), "Renamed");
}
