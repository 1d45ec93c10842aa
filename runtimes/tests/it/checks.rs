//! A repository's checks under a runner.

use std::path::Path;

use coli_protocol::CheckResult;
use coli_runtimes::runner::{Check, Job};
use coli_runtimes::{Claude, Ending, Event, Input};

use crate::session::*;

const AN_HOUR_MS: u64 = 3_600_000;

fn start(cwd: &Path, commands: &[(&str, u64)]) -> Session {
    let check = |&(command, timeout_ms): &(&str, u64)| Check {
        name: "test".to_owned(),
        command: command.to_owned(),
        timeout_ms,
    };
    let job = Job::Checks { cwd: cwd.to_owned(), checks: commands.iter().map(check).collect() };
    Session::start(job, Claude, path_only())
}

async fn results(mut session: Session) -> Vec<CheckResult> {
    let outcome = session.finish().await;
    assert_eq!(outcome.ending, Ending::finished(""));
    let results = outcome.events.into_iter().filter_map(|event| match event {
        Event::Checked { result } => Some(result),
        _ => None,
    });
    results.collect()
}

#[tokio::test]
async fn every_check_runs_in_order_whatever_came_before() {
    let cwd = tempfile::tempdir().unwrap();
    let commands =
        ["echo a; echo b >&2; echo c | tee made; exit 3", "cat made -", "kill -9 $$", r"printf 'a\377'"];
    let results = results(start(cwd.path(), &commands.map(|command| (command, AN_HOUR_MS)))).await;
    let found: Vec<_> = results.iter().map(|it| (it.passed, it.exit_code, it.output.as_str())).collect();
    let expected = [
        (false, Some(3), "a\nb\nc\n"),
        (true, Some(0), "c\n"),
        (false, None, ""),
        (true, Some(0), "a\u{fffd}"),
    ];
    assert_eq!(found, expected);
    assert!(!results.iter().any(|result| result.timed_out));
}

#[tokio::test]
async fn a_flood_of_output_keeps_its_end() {
    let results = results(start(Path::new("/"), &[("seq 200000; false", AN_HOUR_MS)])).await;
    let output = &results[0].output;
    assert!(output.starts_with("[earlier output cut]\n") && output.ends_with("\n200000\n"));
    assert!(output.len() < 17_000);
}

#[tokio::test]
async fn a_check_past_its_limit_is_ended_with_its_children() {
    let cwd = tempfile::tempdir().unwrap();
    let hang = "trap '' TERM; echo started; sleep 6000 & echo $! > child; wait";
    let session = start(cwd.path(), &[(hang, AN_HOUR_MS), ("true", 9 * AN_HOUR_MS)]);
    let child = pid_in(&cwd.path().join("child")).await;
    tokio::time::pause();
    tokio::time::advance(std::time::Duration::from_millis(AN_HOUR_MS)).await;
    tokio::time::resume();

    let results = results(session).await;
    let hung = &results[0];
    assert_eq!(
        (hung.passed, hung.timed_out, hung.exit_code, &*hung.output),
        (false, true, None, "started\n")
    );
    assert!(results[1].passed && is_gone(child));
}

#[tokio::test]
async fn background_children_neither_hold_up_a_check_nor_outlive_it() {
    let cwd = tempfile::tempdir().unwrap();
    let leave_two = "env -i /bin/sleep 600 & echo $! > bare
        $(command -v setsid) sh -c 'echo $$ > apart; exec sleep 600' &
        until [ -s apart ]; do sleep 0.01; done";
    let mut session = start(cwd.path(), &[(leave_two, AN_HOUR_MS), ("sleep 600", AN_HOUR_MS)]);
    let mut daemon = session.connect(0).await;
    let passed = daemon.find(|event| match event {
        Event::Checked { result } => Some(result.passed),
        _ => None,
    });
    assert!(passed.await);
    assert!(is_gone(pid_in(&cwd.path().join("apart")).await));
    let bare = pid_in(&cwd.path().join("bare")).await;
    eventually(async || is_gone(bare).then_some(())).await;
    daemon.send(Input::Stop).await;
    session.finish().await;
}

#[tokio::test]
async fn a_stop_ends_the_running_check_and_starts_no_other() {
    let cwd = tempfile::tempdir().unwrap();
    let commands = [("sleep 600 & echo $! > child; wait", AN_HOUR_MS), ("touch later", AN_HOUR_MS)];
    let mut session = start(cwd.path(), &commands);
    let child = pid_in(&cwd.path().join("child")).await;
    session.connect(0).await.send(Input::Stop).await;

    let outcome = session.finish().await;
    assert_eq!(outcome.ending, Ending::Stopped);
    assert_eq!(outcome.count(|event| matches!(event, Event::Checked { .. })), 0);
    assert!(is_gone(child) && !cwd.path().join("later").exists());
}

#[tokio::test]
async fn a_missing_worktree_fails_the_check_and_is_named() {
    let results = results(start(Path::new("/no/such/worktree"), &[("true", AN_HOUR_MS)])).await;
    assert!(!results[0].passed && results[0].output.contains("/no/such/worktree"), "{results:?}");
}
