use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use coli_os::{ProcessId, RUNNER_VARIABLE, end_runner_processes, runners_of, spawn_detached};
use rustix::process::{Pid, getsid};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

/// A shell's way of saying that it is set up, and then waiting.
const ANNOUNCE: &str = "echo $$; exec sleep 120";

/// Starts `script` under the runner in `dir`, and waits for `count` processes to print their pids.
async fn start(dir: &Path, script: &str, count: usize) -> (Child, Vec<ProcessId>) {
    let mut command = Command::new("sh");
    command.args(["-c", script]).env(RUNNER_VARIABLE, dir).env("ANNOUNCE", ANNOUNCE).stdout(Stdio::piped());
    let mut child = spawn_detached(command).unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut ids = Vec::new();
    while ids.len() < count {
        ids.push(ProcessId::of(lines.next_line().await.unwrap().unwrap().parse().unwrap()).unwrap());
    }
    (child, ids)
}

async fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[tokio::test]
async fn a_zombie_and_a_reused_pid_are_gone() {
    let mut child = std::process::Command::new("sleep").arg("120").spawn().unwrap();
    let id = ProcessId::of(child.id()).unwrap();
    assert!(id.is_alive());
    assert!(!ProcessId { start_time: id.start_time - 1, ..id }.is_alive());
    child.kill().unwrap();
    eventually(|| !id.is_alive()).await;
    child.wait().unwrap();
    assert_eq!(ProcessId::of(u32::MAX), None);
}

#[tokio::test]
async fn a_detached_child_leads_a_session_and_outlives_its_handle() {
    let dir = tempfile::tempdir().unwrap();
    let (child, ids) = start(dir.path(), ANNOUNCE, 1).await;
    let pid = Pid::from_raw(child.id().unwrap().try_into().unwrap());
    drop(child);
    assert_eq!(getsid(pid).ok(), pid);
    assert!(ids[0].is_alive());
    end_runner_processes(dir.path()).await.unwrap();
}

#[tokio::test]
async fn runners_are_found_through_ancestors() {
    let temp = tempfile::tempdir().unwrap();
    let (outer, inner) = (temp.path().join("outer é"), temp.path().join("outer é/inner"));
    let script = r#"COLI_RUNNER="$COLI_RUNNER/inner" sh -c 'env -u COLI_RUNNER sh -c "$ANNOUNCE"; :'; :"#;
    let (_child, ids) = start(&outer, script, 1).await;
    let found = runners_of(ids[0].pid);
    end_runner_processes(&outer).await.unwrap();
    assert_eq!(found[..2], [inner, outer]);
    assert!(runners_of(u32::MAX).is_empty());
}

#[tokio::test]
async fn ending_a_runner_reaches_other_sessions_and_orphans_but_no_neighbour() {
    let temp = tempfile::tempdir().unwrap();
    let (dir, neighbour) = (temp.path().join("1"), temp.path().join("10"));
    let (_first, mut doomed) = start(&dir, ANNOUNCE, 1).await;
    let (mut parent, orphans) = start(&dir, r#"sh -c "$ANNOUNCE" &"#, 1).await;
    let (_other, spared) = start(&neighbour, ANNOUNCE, 1).await;
    parent.wait().await.unwrap();
    doomed.extend(orphans);

    end_runner_processes(&dir).await.unwrap();
    assert!(!doomed.iter().any(ProcessId::is_alive));
    assert!(spared[0].is_alive());
    end_runner_processes(&dir).await.unwrap();
    end_runner_processes(&neighbour).await.unwrap();
}

#[tokio::test]
async fn a_stubborn_descendant_without_the_variable_is_remembered_after_its_parent_dies() {
    let dir = tempfile::tempdir().unwrap();
    let script = r#"env -u COLI_RUNNER sh -c "trap '' TERM; $ANNOUNCE" & wait"#;
    let (_child, ids) = start(dir.path(), script, 1).await;
    end_runner_processes(dir.path()).await.unwrap();
    assert!(!ids[0].is_alive());
}

#[tokio::test]
async fn a_process_gets_to_clean_up_and_what_it_starts_meanwhile_is_ended_too() {
    let dir = tempfile::tempdir().unwrap();
    let script = r#"trap 'sleep 120 & echo $! > "$COLI_RUNNER/late"; exit' TERM
                    sh -c "$ANNOUNCE" & while :; do wait; done"#;
    let (_child, _) = start(dir.path(), script, 1).await;
    end_runner_processes(dir.path()).await.unwrap();
    let late = std::fs::read_to_string(dir.path().join("late")).unwrap();
    assert_eq!(ProcessId::of(late.trim().parse().unwrap()), None);
}

/// Runs itself again, as a runner with several threads.
#[tokio::test(flavor = "multi_thread")]
async fn a_runner_can_end_what_it_started_and_survive() {
    const INNER: &str = "COLI_TEST_IS_RUNNER";
    if let Some(dir) = std::env::var_os(INNER) {
        let (_child, ids) = start(dir.as_ref(), ANNOUNCE, 1).await;
        end_runner_processes(dir.as_ref()).await.unwrap();
        assert!(!ids[0].is_alive());
        return std::fs::write(Path::new(&dir).join("survived"), "").unwrap();
    }
    let dir = tempfile::tempdir().unwrap();
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.arg("a_runner_can_end_what_it_started").env(INNER, dir.path()).env(RUNNER_VARIABLE, dir.path());
    let output = again.output().await.unwrap();
    assert!(dir.path().join("survived").exists(), "{output:?}");
}
