//! The engine with the real Claude Code, against a scripted model server.

use coli_engine::Fault;
use coli_engine::protocol::{Hold, SessionKind, Status, command};
use coli_engine::runtime::PermissionMode;
use coli_model_server::{Gate, ModelServer, Reply};
use serde_json::json;

use crate::bench::Bench;

async fn start(gate: &Gate) -> (Bench, ModelServer) {
    let server = ModelServer::steps([
        Reply::write("first.txt", "1\n"),
        Reply::write("second.txt", "2\n").held_at(gate),
        Reply::structured(json!({"title": "Add two files", "body": "Both."})),
    ]);
    let mut bench = Bench::stopped();
    bench.config.agent_permission_mode = PermissionMode::AcceptEdits;
    bench.restart_as(bench.bare_builder().environment(server.environment())).await;
    (bench, server)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_session_actor_panics_and_neither_its_agent_nor_another_task_notices() {
    let gate = Gate::new();
    let (bench, server) = start(&gate).await;
    let keys = [bench.begin("Crashes").await, bench.begin("Looks on").await];
    crate::bench::eventually(async || server.requests().len() == 4).await;
    bench.crash(Fault::Session(keys[0].clone())).await.unwrap();
    gate.release();

    for key in &keys {
        let task = bench.status(key, Status::PrOpen).await;
        assert_eq!(
            bench.git(&["diff", "--name-only", "main", &task.branch.unwrap()]),
            "first.txt\nsecond.txt"
        );
        let [entry] = &task.spend[..] else { panic!("{:?}", task.spend) };
        assert_eq!((entry.tokens.input * 2, entry.incomplete), (server.billed().input, false));
        assert_eq!(bench.log(key).await.iter().filter(|line| line.contains("first.txt")).count(), 1);
    }
    assert_eq!(server.requests().len(), 6);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_terminal_holds_the_conversation_until_its_process_ends() {
    let gate = Gate::new();
    let (bench, _server) = start(&gate).await;
    let key = bench.begin("Taken over").await;
    gate.reached().await;
    let conversation = bench.until(&key, |task| task.conversation.is_some()).await.conversation.unwrap();
    let mut terminal = tokio::process::Command::new("sleep").arg("1000").kill_on_drop(true).spawn().unwrap();
    let attach = command::Attach::new(key.clone(), terminal.id().unwrap());
    let attachment = bench.ok(attach).await;
    assert_eq!(
        (attachment.program.as_str(), &attachment.args[..2]),
        ("claude", &["--resume".into(), conversation.id.to_string()][..])
    );
    let task = bench.task(&key).await.unwrap();
    assert_eq!((task.status, task.hold, task.session), (Status::Interrupted, Some(Hold::Attached), None));
    assert!(bench.request(command::Resume::new(key.clone())).await.is_err());

    terminal.kill().await.unwrap();
    bench.until(&key, |task| task.hold.is_none()).await;
    gate.release();
    bench.ok(command::Resume::new(key.clone())).await;
    let ledger = bench.status(&key, Status::PrOpen).await.spend;
    let ledger = Vec::from_iter(ledger.iter().map(|entry| (entry.kind, entry.incomplete)));
    assert_eq!(ledger, [(SessionKind::Work, false), (SessionKind::Attach, true), (SessionKind::Work, false)]);
}
