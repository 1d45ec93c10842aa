//! The server, over a byte stream.

use coli_client::{Client, Connection, Event};
use coli_engine::Peer;
use coli_engine::protocol::{
    Call, ClientHello, Codec, IssueKey, MAX_REQUEST_BYTES, SessionKind, Status, command,
};
use coli_engine::runtime::{Capabilities, Ending};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::bench::{Bench, assert_has, patiently};

fn connect(bench: &Bench, peer: Peer) -> DuplexStream {
    let (ours, theirs) = tokio::io::duplex(4096);
    let handle = bench.engine().handle();
    tokio::spawn(async move { handle.serve(theirs, peer).await });
    ours
}

async fn client(bench: &Bench) -> Client {
    Client::new(Connection::open(connect(bench, Peer::default()), &ClientHello::default()).await.unwrap())
}

struct Lines(BufReader<DuplexStream>);

impl Lines {
    async fn open(bench: &Bench, peer: Peer) -> Self {
        let mut lines = Self(BufReader::new(connect(bench, peer)));
        let hello = lines.exchange(r#"{"type":"hello","protocol":1}"#).await;
        assert_eq!(hello, json!({"type": "hello", "protocol": 1, "version": env!("CARGO_PKG_VERSION")}));
        lines
    }

    async fn exchange(&mut self, line: &str) -> Value {
        self.0.write_all(format!("{line}\n").as_bytes()).await.unwrap();
        self.next().await
    }

    async fn next(&mut self) -> Value {
        let mut line = String::new();
        patiently(self.0.read_line(&mut line)).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

#[tokio::test]
async fn a_bad_line_gets_an_error_and_the_stream_goes_on() {
    let bench = Bench::start().await;
    let mut lines = Lines::open(&bench, Peer::default()).await;
    for (line, id, words) in [
        ("{oops".to_owned(), json!(null), "Cannot read"),
        (r#"{"type":"dispatch","id":7}"#.to_owned(), json!(7), "key"),
        (r#"{"type":"explode","id":"x"}"#.to_owned(), json!("x"), "explode"),
        ("x".repeat(MAX_REQUEST_BYTES + 1), json!(null), "Cannot read"),
    ] {
        let reply = lines.exchange(&line).await;
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!("bad_request")));
        assert_has(reply["error"]["message"].as_str().unwrap(), words);
    }
    let reply = lines.exchange(r#"{"type":"create_issue","id":"a","title":"Fine"}"#).await;
    assert_eq!(reply, json!({"type": "reply", "id": "a", "ok": true, "result": {"key": "LOC-1"}}));
}

#[tokio::test]
async fn a_commands_deltas_come_before_its_reply() {
    let bench = Bench::start().await;
    let mut lines = Lines::open(&bench, Peer::default()).await;
    assert_eq!(lines.exchange(r#"{"type":"subscribe","id":1}"#).await["type"], "snapshot");
    assert_eq!(lines.next().await["id"], 1);
    let delta = lines.exchange(r#"{"type":"pause","id":2}"#).await;
    assert_eq!((&delta["version"], &delta["change"]["pause"]), (&json!(1), &json!("requested")));
    assert_eq!(lines.next().await["id"], 2);
}

#[tokio::test]
async fn a_client_of_the_same_build_mirrors_the_engine_in_bincode() {
    let bench = Bench::start().await;
    let mut client = client(&bench).await;
    assert_eq!(client.hello().codec, Codec::Bincode);
    client.subscribe(None).await.unwrap();
    // The client reads nothing meanwhile, so the stream backs up.
    let key = bench.drafted("Watched").await;
    bench.rests(&key, Status::PrOpen).await;
    client.request(command::Pause::new()).await.unwrap();
    assert_eq!(client.mirror().unwrap().state().task(&key), Some(&bench.task(&key).await.unwrap()));
}

#[tokio::test]
async fn a_process_under_an_agent_may_ask_and_may_not_order() {
    let bench = Bench::start().await;
    let (key, turn) = (bench.begin("Ambitious").await, bench.turn().await);
    let output = turn.sh("sleep 1000 >/dev/null 2>&1 & echo $!").await.unwrap();
    let pid = String::from_utf8(output.stdout).unwrap().trim().parse().unwrap();
    let mut agent = Lines::open(&bench, Peer::local(Some(pid))).await;
    assert_eq!(agent.exchange(r#"{"type":"get_task","key":"LOC-1"}"#).await["ok"], true);
    assert_eq!(agent.exchange(r#"{"type":"cancel","key":"LOC-1"}"#).await["error"]["code"], "forbidden");

    let mut operator = Lines::open(&bench, Peer::local(Some(std::process::id()))).await;
    assert_eq!(operator.exchange(r#"{"type":"cancel","key":"LOC-1"}"#).await["ok"], true);
    assert_eq!(bench.task(&key).await.unwrap().status, Status::Interrupted);
}

/// A stopped task. Its compaction lasts until the test ends that turn.
async fn compactable() -> (Bench, IssueKey) {
    let mut bench = Bench::stopped();
    bench.capabilities = Some(Capabilities::builder().resume(true).compact(true).build());
    bench.restart().await;
    let key = bench.begin("Long").await;
    let _turn = bench.turn().await;
    bench.until(&key, |task| task.conversation.is_some()).await;
    bench.ok(command::Cancel::new(key.clone())).await;
    (bench, key)
}

#[tokio::test]
async fn a_command_that_waits_holds_up_no_other_and_quick_ones_keep_their_order() {
    let (bench, key) = compactable().await;
    let mut client = client(&bench).await;
    let compact = client.send(command::Compact::new(key.clone()), None);
    let mut quick = Vec::new();
    for _ in 0..10 {
        quick.push((client.send(command::Pause::new(), None), None));
        quick.push((client.send(command::Status::new(), None), Some(true)));
        quick.push((client.send(command::Unpause::new(), None), None));
        quick.push((client.send(command::Status::new(), None), Some(false)));
    }
    for (sent, is_paused) in quick {
        let Ok(Event::Reply(ticket, Ok(outcome))) = patiently(client.next()).await else { panic!() };
        let status = command::Status::reply_from(outcome).ok();
        assert_eq!((ticket, status.map(|it| it.pause.is_some())), (sent, is_paused));
    }

    let compaction = bench.turn().await;
    assert_eq!(compaction.brief().kind, SessionKind::Compact);
    patiently(client.request(command::Cancel::new(key))).await.unwrap();
    assert!(matches!(patiently(client.next()).await, Ok(Event::Reply(ticket, Err(_))) if ticket == compact));
}

const COMPACT_AND_PAUSE: &str =
    concat!(r#"{"type":"compact","id":1,"key":"LOC-1"}"#, "\n", r#"{"type":"pause","id":2}"#);

async fn end_compaction_while_unpaused(bench: &Bench) {
    let compaction = bench.turn().await;
    assert_eq!(bench.ok(command::Status::new()).await.pause, None);
    compaction.end(Ending::finished("Compacted."));
}

#[tokio::test]
async fn a_client_that_is_not_concurrent_is_answered_in_turn() {
    let (bench, _) = compactable().await;
    let mut lines = Lines::open(&bench, Peer::default()).await;
    let (first, ()) = tokio::join!(lines.exchange(COMPACT_AND_PAUSE), end_compaction_while_unpaused(&bench));
    assert_eq!([&first["id"], &lines.next().await["id"]], [1, 2]);
}

#[tokio::test]
async fn headless_answers_every_line_in_turn() {
    let (bench, _) = compactable().await;
    let mut output = Vec::new();
    let serving = coli_headless::serve(
        client(&bench).await,
        COMPACT_AND_PAUSE.as_bytes(),
        &mut output,
        Default::default(),
    );
    let (served, ()) = tokio::join!(patiently(serving), end_compaction_while_unpaused(&bench));
    served.unwrap();
    let lines = serde_json::Deserializer::from_slice(&output).into_iter::<Value>().map(Result::unwrap);
    let replies = lines.filter(|line| line["type"] == "reply");
    assert_eq!(Vec::from_iter(replies.map(|reply| reply["id"].clone())), [1, 2]);
}
