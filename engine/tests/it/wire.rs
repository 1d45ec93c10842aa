//! The server, over a byte stream.

use coli_client::{Client, Connection};
use coli_engine::Peer;
use coli_engine::protocol::{ClientHello, Codec, Command, MAX_REQUEST_BYTES, Status};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::bench::{Bench, assert_has, patiently};

fn connect(bench: &Bench, peer: Peer) -> DuplexStream {
    let (ours, theirs) = tokio::io::duplex(4096);
    let handle = bench.engine().handle();
    tokio::spawn(async move { handle.serve(theirs, peer).await });
    ours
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
    let mut client = Client::new(
        Connection::open(connect(&bench, Peer::default()), &ClientHello::default()).await.unwrap(),
    );
    assert_eq!(client.hello().codec, Codec::Bincode);
    client.subscribe(None).await.unwrap();
    // The client reads nothing meanwhile, so the stream backs up.
    let key = bench.drafted("Watched").await;
    bench.rests(&key, Status::PrOpen).await;
    client.request(Command::Pause).await.unwrap();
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
