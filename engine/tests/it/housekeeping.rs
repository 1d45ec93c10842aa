//! The retention sweep, and gc while the engine runs.

use std::time::Duration;

use coli_engine::config::{CommandConfig, SetupConfig};
use coli_engine::protocol::{IssueKey, Status, WorktreeReport, WorktreeStanding as Standing, command};

use crate::bench::{Bench, assert_has, eventually};

async fn listed(bench: &Bench, older_than_days: Option<u32>) -> Vec<WorktreeReport> {
    bench.ok(command::ListWorktrees::new().older_than_days(older_than_days)).await.worktrees
}

fn removal(report: &WorktreeReport) -> command::RemoveWorktree {
    command::RemoveWorktree::new(report.repo.clone(), report.path.clone()).older_than_days(0)
}

async fn cancelled(bench: &Bench) -> IssueKey {
    let key = bench.drafted("Given up").await;
    bench.ok(command::CloseIssue::new(key.clone()).cancelled(true)).await;
    bench.rests(&key, Status::Cancelled).await;
    key
}

#[tokio::test]
async fn the_sweep_drops_only_finished_tasks_and_leaves_their_worktrees_to_gc() {
    let mut bench = Bench::with(|config| {
        config.retention = Duration::ZERO;
        config.poll_interval = Duration::from_millis(20);
    })
    .await;
    let (done, needed, open) =
        (bench.drafted("Done").await, bench.drafted("Needed").await, bench.drafted("Open").await);
    let waiting = bench.file("Waiting", &[&needed, &open]).await;
    bench.ok(bench.dispatching(&waiting, |_| {})).await;
    bench.land(&done).await;
    bench.land(&needed).await;
    assert_eq!(listed(&bench, None).await.iter().filter(|it| it.standing == Standing::Recent).count(), 2);

    bench.config.retention = Duration::from_millis(1);
    bench.restart().await;
    eventually(async || bench.task(&done).await.is_err()).await;
    assert_eq!(
        bench.mirror().await.state().tasks().map(|task| &task.key).collect::<Vec<_>>(),
        [&needed, &open, &waiting]
    );

    let orphan = listed(&bench, None).await.into_iter().find(|it| it.removable).unwrap();
    assert_eq!((orphan.standing, &orphan.key), (Standing::Orphan, &Some(done)));
    bench.ok(removal(&orphan)).await;
    assert!(!orphan.path.exists() && !bench.git(&["for-each-ref", "refs/coli"]).contains("LOC-1"));
    assert_has(&bench.git(&["branch"]), "loc-1-done");
}

#[tokio::test]
async fn a_removal_looks_again_and_a_resume_brings_the_worktree_back() {
    let bench = Bench::on_repo("", |repo| {
        repo.setup = Some(SetupConfig::new("echo up >>../log"));
        repo.teardown = Some(CommandConfig::new(
            "test ! -e ../busy || { echo Still in use; exit 3; }; echo down >>../log",
        ));
    })
    .await;
    let key = cancelled(&bench).await;
    let report = listed(&bench, Some(0)).await.remove(0);
    assert!(report.removable && report.bytes > Some(0), "{report:?}");
    let refusal = async |script| {
        bench.sh(&report.path, script);
        bench.request(removal(&report)).await.unwrap_err().message
    };
    assert_has(&refusal("touch new").await, "uncommitted work in new");
    assert_has(
        &refusal("rm new; git checkout -q --detach; git commit -q --allow-empty -m Adrift").await,
        "on no branch",
    );
    assert_has(&refusal("git checkout -q -; touch ../busy").await, "Still in use");
    bench.sh(&report.path, "rm ../busy");
    bench.ok(removal(&report)).await;
    assert_eq!(listed(&bench, Some(0)).await, []);

    bench.ok(command::ReopenIssue::new(key.clone())).await;
    bench.ok(command::Resume::new(key.clone())).await;
    bench.rests(&key, Status::PrOpen).await;
    assert_eq!(bench.sh(&report.path, "ls; cat ../log"), "LOC-1.txt\nREADME.md\nup\ndown\nup");
    assert_has(&bench.refused(removal(&report)).await.message, "is up for review");
}

#[tokio::test]
async fn a_worktree_that_the_store_has_never_heard_of_is_no_orphan() {
    let mut bench = Bench::on_repo("", |_| {}).await;
    bench.stop().await;
    bench.sh(&bench.home, "cp -R state older");
    bench.restart().await;
    cancelled(&bench).await;
    bench.stop().await;
    bench.sh(&bench.home, "rm -r state; mv older state");
    bench.restart().await;
    assert_eq!(listed(&bench, Some(0)).await[0].standing, Standing::Unknown);
}
