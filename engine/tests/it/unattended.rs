//! Several runtimes sharing the slots, and the watchdog.

use std::time::Duration;

use coli_engine::config::RuntimeConfig;
use coli_engine::protocol::{ActivityKind, QuestionKind, Status, WaitReason};
use coli_engine::runtime::{Event, Scripted};

use crate::bench::{Bench, asked, assert_has};

#[tokio::test]
async fn a_runtime_at_its_own_concurrency_sends_work_on_and_then_makes_it_wait() {
    let mut bench = Bench::stopped();
    let mut only_one = RuntimeConfig::default();
    only_one.concurrency = Some(1);
    bench.config.runtimes = ["scripted", "second"].map(|name| (name.to_owned(), only_one.clone())).into();
    bench.config.routing = vec!["second".into()];
    let second = Scripted::new(|_| std::future::pending()).named("second");
    bench.restart_as(bench.builder().runtime(second)).await;

    let (first, turn) = (bench.begin("First").await, bench.turn().await);
    let (spilled, waiting) = (bench.begin("Spilled").await, bench.begin("Waits").await);
    let spilled = bench.until(&spilled, |task| task.session.is_some()).await;
    assert_eq!(spilled.route.unwrap().chosen().unwrap().runtime, "second");
    let wait = bench.why(&waiting).await;
    assert_eq!(wait.waits_for, WaitReason::Slot);
    assert_has(
        &wait.explanation,
        "scripted is at its `concurrency` of 1. second is at its `concurrency` of 1.",
    );

    turn.deliver().await;
    assert_eq!(bench.turn().await.task(), waiting);
    bench.status(&first, Status::PrOpen).await;
}

#[tokio::test]
async fn an_agent_that_only_repeats_itself_is_nudged_once_and_then_parked() {
    let mut bench = Bench::stopped();
    bench.config.stall = Duration::from_secs(2);
    let looping = Scripted::new(|agent| async move {
        (0..20).for_each(|_| agent.emit(Event::activity(ActivityKind::Tool, "Bash make")));
        loop {
            agent.say(if agent.brief().prompt.contains("stalled") { "Nudged." } else { "Once more." });
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    });
    bench.restart_as(bench.bare_builder().runtime(looping)).await;
    let key = bench.begin("Loops").await;
    let task = bench.rests(&key, Status::NeedsInput).await;
    assert_has(asked(&task), "did nothing that it had not done before");
    assert_eq!((task.question.unwrap().kind, task.spend.len()), (QuestionKind::Stall, 2));
    assert_has(&bench.log(&key).await.concat(), "Nudged.");
}
