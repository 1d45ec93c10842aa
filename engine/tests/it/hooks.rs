//! The engine's own commit, while a hook holds it up.

use std::os::unix::fs::PermissionsExt;

use coli_engine::protocol::{IssueKey, Status, WaitReason, command};
use coli_os::ProcessId;

use crate::bench::{Bench, eventually};

/// A task whose commit is stuck in a hook that ignores SIGTERM. Later commits pass.
async fn stuck_in_a_hook(bench: &Bench) -> (IssueKey, ProcessId) {
    let (hook, pid_file) = (bench.repo.join(".git/hooks/pre-commit"), bench.home.join("hook.pid"));
    let script = "#!/bin/sh\n[ -e ~/hook.pid ] && exit\ntrap '' TERM\necho $$ >~/pid && mv ~/pid ~/hook.pid\nexec sleep 1000\n";
    std::fs::create_dir_all(hook.parent().unwrap()).unwrap();
    std::fs::write(&hook, script).unwrap();
    std::fs::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();
    let key = bench.begin("Hooked").await;
    bench.turn().await.deliver().await;
    eventually(async || pid_file.exists()).await;
    (key, ProcessId::of(std::fs::read_to_string(pid_file).unwrap().trim().parse().unwrap()).unwrap())
}

#[tokio::test]
async fn it_holds_up_no_other_task_and_a_cancel_ends_it() {
    let bench = Bench::start().await;
    let (key, hook) = stuck_in_a_hook(&bench).await;
    assert_eq!(bench.why(&key).await.waits_for, WaitReason::Git);
    bench.land(&bench.drafted("Overtakes").await).await;
    bench.ok(command::Cancel::new(key)).await;
    assert!(!hook.is_alive());
}

#[tokio::test]
async fn the_next_engine_ends_it_before_it_commits_again() {
    let mut bench = Bench::start().await;
    let (key, hook) = stuck_in_a_hook(&bench).await;
    bench.restart().await;
    assert_eq!(bench.status(&key, Status::PrOpen).await.spend.len(), 1);
    assert!(!hook.is_alive());
}
