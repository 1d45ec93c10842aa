//! A worktree that is ready before its agent starts.

use std::collections::HashSet;
use std::net::TcpListener;
use std::time::Duration;

use coli_engine::config::{CheckConfig, CommandConfig, SetupConfig};
use coli_engine::protocol::{Hold, QuestionKind, Status, WaitReason, command};

use crate::bench::{Bench, asked, assert_has};

const WITH_A_SUBMODULE: &str = r"
    git init -qb main ../lib && (cd ../lib && echo lib >lib.txt && git add . && git commit -qm Lib)
    git -c protocol.file.allow=always submodule -q add ../lib
    echo .env >.gitignore && echo MODE=test >.env";

#[tokio::test]
async fn a_check_that_needs_an_env_file_a_dependency_and_a_submodule_passes_on_first_dispatch() {
    let bench = Bench::on_repo(WITH_A_SUBMODULE, |repo| {
        repo.copy = vec![".env".into()];
        repo.setup = Some(SetupConfig::new("mkdir deps && echo 'exit 0' >deps/tool && echo Installed"));
        repo.checks =
            Some(vec![CheckConfig::new("test", "grep MODE .env && sh deps/tool && grep lib lib/lib.txt")]);
    })
    .await;
    let key = bench.drafted("Add a flag").await;
    let task = bench.task(&key).await.unwrap();
    assert_eq!((task.checks[0].passed, task.spend.len()), (true, 1));
    assert_eq!(task.setup.unwrap().output.trim(), "Installed");
    assert_eq!(bench.git(&["diff", "--name-only", "main", &task.branch.unwrap()]), "LOC-1.txt");

    // The setup, which cannot be repeated, is not.
    bench.say(&key, "More.", true).await;
    bench.turn().await.deliver().await;
    bench.rests(&key, Status::PrOpen).await;
}

#[tokio::test]
async fn a_rebase_moves_the_submodule_with_the_base() {
    let bench = Bench::on_repo(WITH_A_SUBMODULE, |_| {}).await;
    let key = bench.drafted("Add a flag").await;
    bench.sh(
        &bench.repo,
        "echo newer >lib/lib.txt && git -C lib commit -qam Newer && git commit -qam 'Move lib'",
    );
    bench.ok(command::Rebase::new(key.clone())).await;
    let task = bench.until(&key, |task| task.maintenance.is_none()).await;
    assert_eq!(
        bench.sh(&task.worktree.unwrap(), "cat lib/lib.txt; git diff --name-only main"),
        "newer\nLOC-1.txt"
    );
}

#[tokio::test]
async fn a_setup_that_fails_parks_the_task_before_any_token_is_spent() {
    let bench =
        Bench::on_repo("", |repo| repo.setup = Some(SetupConfig::new("cat \"$COLI_REPO/../licence\""))).await;
    let key = bench.begin_with("Add a flag", |options| options.triage = true).await;
    let task = bench.rests(&key, Status::NeedsInput).await;
    assert_eq!((task.question.as_ref().unwrap().kind, task.spend.len()), (QuestionKind::Setup, 0));
    assert_has(asked(&task), "`setup` exited with 1");
    assert_has(asked(&task), "licence: No such file");

    std::fs::write(bench.home.join("licence"), "").unwrap();
    bench.ok(command::Resume::new(key)).await;
    assert_has(bench.turn().await.prompt(), "You are triaging");
}

#[tokio::test]
async fn a_setup_that_hangs_is_ended_with_all_that_it_started() {
    let bench = Bench::on_repo("", |repo| {
        let mut setup = CommandConfig::new("test -e ../pid && exit; sleep 600 & echo $! >../pid; wait");
        setup.timeout = Duration::from_secs(2);
        repo.setup = Some(SetupConfig::Command(setup));
    })
    .await;
    let key = bench.begin_with("By hand", |options| options.manual = true).await;
    assert_has(asked(&bench.rests(&key, Status::NeedsInput).await), "ran out of time");
    let pid = bench.sh(&bench.home, "cat app-worktrees/pid").parse().unwrap();
    assert_eq!(coli_os::ProcessId::of(pid), None);

    bench.ok(command::Answer::new(key.clone(), vec!["1".into()])).await;
    let task = bench
        .until(&key, |task| task.setup.as_ref().is_some_and(|it| it.passed) && task.slot.is_none())
        .await;
    assert_eq!((task.status, task.hold, task.spend.len()), (Status::Working, Some(Hold::AwaitingStart), 0));
}

#[tokio::test]
async fn each_task_has_its_own_ports_and_keeps_them() {
    let bench =
        Bench::on_repo("", |repo| repo.checks = Some(vec![CheckConfig::new("port", "echo $COLI_PORT")]))
            .await;
    let (mut turns, mut ports) = (Vec::new(), HashSet::new());
    for title in ["One", "Two", "Three"] {
        bench.begin(title).await;
    }
    for _ in 0..3 {
        let turn = bench.turn().await;
        let port = bench.task(&turn.task()).await.unwrap().port.unwrap();
        let expected = format!("{} {} {port}", turn.task(), bench.repo.display());
        assert_eq!(turn.run("echo $COLI_TASK $COLI_REPO $COLI_PORT").await, expected);
        assert!((port..port + 10).all(|port| ports.insert(port)));
        turns.push((turn, port));
    }
    let (turn, port) = turns.remove(0);
    let key = turn.task();
    turn.deliver().await;
    bench.rests(&key, Status::PrOpen).await;
    let _server = TcpListener::bind(("127.0.0.1", port));
    bench.ok(command::Resume::new(key.clone())).await;
    assert_eq!(bench.rests(&key, Status::PrOpen).await.checks[0].output.trim(), port.to_string());
}

#[tokio::test]
async fn ports_that_another_program_has_are_passed_over() {
    let bench = Bench::start().await;
    let key = bench.begin_with("By hand", |options| options.manual = true).await;
    let first = bench.until(&key, |task| task.port.is_some()).await.port.unwrap();
    bench.ok(command::Forget::new(key.clone())).await;
    let _server = TcpListener::bind(("127.0.0.1", first + 3));
    bench.ok(bench.dispatching(&key, |options| options.manual = true)).await;
    assert_ne!(bench.until(&key, |task| task.port.is_some()).await.port, Some(first));
}

#[tokio::test]
async fn dispatch_waits_for_room_on_the_disk() {
    let mut bench = Bench::with(|config| config.min_free_disk_bytes = u64::MAX).await;
    let key = bench.begin("Add a flag").await;
    let task = bench.until(&key, |task| !task.alerts.is_empty() && task.status == Status::Queued).await;
    assert_eq!((task.slot, task.worktree), (None, None));
    assert_eq!(bench.why(&key).await.waits_for, WaitReason::Disk);

    bench.config.min_free_disk_bytes = 1;
    bench.restart().await;
    bench.turn().await.deliver().await;
    assert_eq!(bench.status(&key, Status::PrOpen).await.alerts, []);
}

#[tokio::test]
async fn teardown_runs_before_an_unused_worktree_goes() {
    let bench = Bench::on_repo("", |repo| {
        repo.setup = Some(SetupConfig::new("touch installed"));
        repo.teardown = Some(CommandConfig::new("echo $COLI_TASK * >../torn-down"));
    })
    .await;
    let key = bench.begin("Add a flag").await;
    let _turn = bench.turn().await;
    bench.ok(command::Cancel::new(key.clone())).await;
    bench.ok(command::Forget::new(key)).await;
    assert_eq!(
        bench.sh(&bench.home, "cd app-worktrees; ls; cat torn-down"),
        "torn-down\nLOC-1 README.md installed"
    );
    assert_eq!(bench.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
}
