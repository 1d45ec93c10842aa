//! Any actor can panic, and an engine can be restarted, with nothing lost and nothing done twice.

use coli_engine::Fault;
use coli_engine::protocol::{MessageState, ModelUsage, Status, Tokens, command};
use coli_engine::runtime::Event;

use crate::bench::{Bench, assert_has, patiently, question};

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_notices_no_actors_crash() {
    let bench = Bench::start().await;
    let (key, turn) = (bench.begin("Survives").await, bench.turn().await);
    let (sibling, sibling_turn) = (bench.begin("Looks on").await, bench.turn().await);
    let faults = [
        Fault::Session(key.clone()),
        Fault::Task(key.clone()),
        Fault::Entities,
        Fault::Scheduler,
        Fault::Registry,
        Fault::TrackerPoller,
        Fault::ForgePoller,
        Fault::Repo(bench.repo.clone()),
    ];
    for (round, fault) in faults.iter().enumerate() {
        let usage = ModelUsage::builder().model("m").tokens(Tokens::builder().input(1).build()).build();
        turn.say(format!("round {round}"));
        turn.emit(Event::TurnEnded { usage: vec![usage] });
        let operator = async {
            bench.until(&key, |task| task.question.is_some()).await;
            bench.crash(fault.clone()).await.unwrap();
            // A command that a crash cuts off says so, and is safe to repeat under its key.
            let answer = command::Answer::new(key.clone(), vec![format!("answer {round}")]);
            crate::bench::eventually(async || {
                bench.request_once(round.to_string(), answer.clone()).await.is_ok()
            })
            .await;
        };
        let (answers, ()) = tokio::join!(patiently(turn.ask(vec![question("Still there?", &[])])), operator);
        assert_eq!(answers, [format!("answer {round}")]);
    }
    turn.deliver().await;
    sibling_turn.deliver().await;

    let task = bench.status(&key, Status::PrOpen).await;
    assert_eq!((task.spend.len(), task.spend[0].tokens.input), (1, faults.len() as u64));
    let said = bench.log(&key).await.into_iter().filter(|line| line.starts_with("round"));
    assert_eq!(Vec::from_iter(said), Vec::from_iter((0..faults.len()).map(|round| format!("round {round}"))));
    assert_eq!(bench.status(&sibling, Status::PrOpen).await.spend.len(), 1);
}

#[tokio::test]
async fn a_task_that_keeps_crashing_parks_alone() {
    for fault in [Fault::Task, Fault::Session] {
        let bench = Bench::start().await;
        let (key, turn) = (bench.begin("Crashes").await, bench.turn().await);
        let (sibling, sibling_turn) = (bench.begin("Looks on").await, bench.turn().await);
        crate::bench::eventually(async || {
            // Between a crash and the restart there is no session's actor to crash.
            bench.crash(fault(key.clone())).await.ok();
            bench.task(&key).await.unwrap().status == Status::Error
        })
        .await;
        turn.stopped().await;
        assert_has(&bench.rests(&key, Status::Error).await.error.unwrap(), "a fault was injected");
        sibling_turn.deliver().await;
        assert_eq!(bench.status(&sibling, Status::PrOpen).await.spend.len(), 1);

        bench.ok(command::Resume::new(key.clone())).await;
        bench.turn().await.deliver().await;
        bench.status(&key, Status::PrOpen).await;
    }
}

#[tokio::test]
async fn the_next_engine_resumes_an_agent_that_ended_with_its_host() {
    let mut bench = Bench::with(|config| config.concurrency = 1).await;
    let (key, turn, queued) = (bench.begin("Runs").await, bench.turn().await, bench.begin("Waits").await);
    bench.until(&key, |task| task.conversation.is_some()).await;
    bench.say(&key, "Use tabs.", true).await;
    bench.restart().await;
    turn.stopped().await;

    let turn = bench.turn().await;
    assert!(turn.task() == key && turn.brief().resume.is_some());
    assert_has(turn.prompt(), "Use tabs.");
    turn.deliver().await;
    let task = bench.status(&key, Status::PrOpen).await;
    assert_eq!(Vec::from_iter(task.spend.iter().map(|entry| entry.incomplete)), [true, false]);
    assert_eq!(task.messages[0].state, MessageState::Delivered);
    assert_eq!(bench.turn().await.task(), queued);
}

#[tokio::test]
async fn a_crash_of_the_root_is_told_and_the_next_engine_carries_on() {
    let mut bench = Bench::start().await;
    let key = bench.drafted("Outlives the root").await;
    bench.crash(Fault::Root).await.unwrap();
    patiently(bench.engine().crashed()).await;
    assert_has(&patiently(bench.task(&key)).await.unwrap_err().message, "has stopped");
    bench.restart().await;
    bench.land(&key).await;
}
