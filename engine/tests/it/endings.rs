//! Sessions that end in anything but a result: cancelled, dead, out of allowance, or handed over.

use coli_engine::protocol::{
    ErrorCode, MessageState, ModelUsage, Patch, Pause, QuestionKind, SessionKind, Status, Tokens, WaitReason,
    command,
};
use coli_engine::runtime::{Capabilities, Ending, Event, Setup};
use coli_os::ProcessId;

use crate::bench::{Bench, Turn, asked, assert_has, patiently};

fn died() -> Ending {
    Ending::Died { reason: "It was killed.".into() }
}

async fn leave_a_process(turn: &Turn) -> ProcessId {
    let output = turn.sh("sleep 1000 >/dev/null 2>&1 & echo $!").await.unwrap();
    ProcessId::of(String::from_utf8(output.stdout).unwrap().trim().parse().unwrap()).unwrap()
}

#[tokio::test]
async fn cancel_returns_once_no_process_is_left_and_resume_carries_on() {
    let bench = Bench::start().await;
    let (key, turn) = (bench.begin("Long").await, bench.turn().await);
    let process = leave_a_process(&turn).await;
    bench.ok(command::Cancel::new(key.clone())).await;
    assert!(!process.is_alive());
    let task = bench.task(&key).await.unwrap();
    assert_eq!((task.status, task.slot, task.session), (Status::Interrupted, None, None));

    let edit = command::Edit::new(key.clone()).model(Patch::Set("other".into()));
    bench.ok(edit).await;
    bench.ok(command::Resume::new(key.clone())).await;
    let turn = bench.turn().await;
    assert_eq!(turn.brief().resume, Some(task.conversation.unwrap().id));
    assert_eq!(turn.brief().model.as_deref(), Some("other"));
    assert_has(turn.prompt(), "was interrupted");
}

#[tokio::test]
async fn a_dead_agent_is_resumed_after_its_processes_are_gone_and_a_few_times_only() {
    let bench = Bench::start().await;
    let (key, turn) = (bench.begin("Dies").await, bench.turn().await);
    let process = leave_a_process(&turn).await;
    bench.say(&key, "Use tabs.", true).await;
    let message = bench.task(&key).await.unwrap().messages[0].id.clone();
    turn.emit(Event::Receipt { message, state: MessageState::Accepted });
    turn.end(died());
    for _ in 0..3 {
        let turn = bench.turn().await;
        assert!(!process.is_alive() && turn.brief().resume.is_some());
        assert_has(turn.prompt(), "Use tabs.");
        turn.end(died());
    }
    let task = bench.rests(&key, Status::Error).await;
    assert_has(&task.error.unwrap(), "died 4 times. It was killed.");
    assert!(task.spend.iter().all(|entry| entry.incomplete && entry.ended_at.is_some()));
    assert_eq!(task.messages[0].state, MessageState::Queued);
}

#[tokio::test]
async fn a_lost_conversation_starts_over_with_the_whole_prompt() {
    let bench = Bench::start().await;
    bench.begin("Add a flag").await;
    bench.turn().await.end(died());
    bench.turn().await.end(Ending::ConversationLost);
    let turn = bench.turn().await;
    assert_eq!(turn.brief().resume, None);
    assert_has(turn.prompt(), "LOC-1: Add a flag");
    assert_has(turn.prompt(), "An earlier session worked here.");
}

#[tokio::test]
async fn a_spent_allowance_demotes_and_each_session_has_its_own_ledger_entry() {
    let bench = Bench::with(|config| {
        config.model = "large".to_owned().into();
        config.fallback_model = vec!["small".to_owned()].into();
    })
    .await;
    let key = bench.begin("Costly").await;
    for (model, cost) in [("large", Some(900)), ("small", None)] {
        let turn = bench.turn().await;
        assert_eq!(turn.brief().model.as_deref(), Some(model));
        let tokens = Tokens::builder().input(7).build();
        turn.spend(ModelUsage::builder().model(model).tokens(tokens).maybe_cost_micro_usd(cost).build());
        turn.end(Ending::OutOfAllowance { reason: "The limit is reached.".into(), resets_at: None });
    }
    let task = bench
        .until(&key, |task| {
            task.status == Status::Queued && task.slot.as_ref().is_some_and(|claim| claim.ticket > 1)
        })
        .await;
    assert_eq!(bench.why(&key).await.waits_for, WaitReason::Quota);
    let ledger = task
        .spend
        .iter()
        .map(|entry| (entry.model.as_deref(), entry.tokens.input, entry.cost_micro_usd, entry.incomplete));
    assert_eq!(
        Vec::from_iter(ledger),
        [(Some("large"), 7, Some(900), false), (Some("small"), 7, None, false)]
    );

    bench.ok(command::Resume::new(key)).await;
    assert_eq!(bench.turn().await.brief().model.as_deref(), Some("large"));
}

#[tokio::test]
async fn an_overloaded_service_delays_the_task_visibly() {
    let bench = Bench::start().await;
    let key = bench.begin("Unlucky").await;
    bench.turn().await.end(Ending::Overloaded { reason: "Overloaded.".into() });
    assert_eq!(bench.until(&key, |task| task.delay.is_some()).await.status, Status::Working);
    assert_eq!(bench.why(&key).await.waits_for, WaitReason::Retry);
    bench.ok(command::Resume::new(key.clone())).await;
    bench.turn().await.deliver().await;
    assert_eq!(bench.status(&key, Status::PrOpen).await.delay, None);
}

#[tokio::test]
async fn a_missing_permission_mode_parks_the_task_and_names_the_setting() {
    let bench = Bench::start().await;
    let key = bench.begin("Auto").await;
    bench
        .turn()
        .await
        .end(Ending::NeedsSetup { setup: Setup::PermissionMode, reason: "No auto mode.".into() });
    let task = bench.rests(&key, Status::NeedsInput).await;
    assert_has(asked(&task), "`agentPermissionMode`");
    assert_eq!(task.question.unwrap().kind, QuestionKind::Setup);
}

#[tokio::test]
async fn deny_rules_that_a_runtime_cannot_keep_stop_it_from_starting() {
    let mut bench = Bench::stopped();
    bench.capabilities = Some(Capabilities::default());
    bench.config.deny_tools = vec!["Bash(rm:*)".into()];
    bench.restart().await;
    let key = bench.begin("Denied").await;
    assert_has(asked(&bench.status(&key, Status::NeedsInput).await), "`denyTools`");
    assert!(bench.has_no_turn().await);
}

#[tokio::test]
async fn a_stop_interrupts_and_pauses_until_the_next_resume() {
    let mut bench = Bench::with(|config| config.concurrency = 1).await;
    let (running, turn, queued) = (bench.begin("Runs").await, bench.turn().await, bench.begin("Waits").await);
    bench.ok(command::Shutdown::new()).await;
    turn.stopped().await;
    patiently(bench.engine().stop_requested()).await;

    bench.restart().await;
    assert_eq!(bench.task(&running).await.unwrap().status, Status::Interrupted);
    let status = bench.ok(command::Status::new()).await;
    assert_eq!((status.pause, status.queued), (Some(Pause::DaemonStopped), 1));
    assert_eq!(bench.why(&queued).await.waits_for, WaitReason::Unpause);
    bench.ok(command::Resume::new(running)).await;
    assert_eq!(bench.turn().await.task(), queued);
}

#[tokio::test]
async fn a_runtime_with_no_terminal_refuses_attach_and_keeps_running() {
    let bench = Bench::start().await;
    let (key, _turn) = (bench.begin("Headless").await, bench.turn().await);
    bench.until(&key, |task| task.conversation.is_some()).await;
    let attach = command::Attach::new(key.clone(), std::process::id());
    assert_eq!(bench.request(attach).await.unwrap_err().code, ErrorCode::Unsupported);
    let task = bench.task(&key).await.unwrap();
    assert_eq!((task.status, task.spend.last().unwrap().kind), (Status::Working, SessionKind::Work));
}
