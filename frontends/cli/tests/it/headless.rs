//! `coli --headless`.

use serde_json::{Value, json};

use crate::world::{World, each};

fn exchange(world: &World, flags: &[&str], requests: &[impl ToString]) -> Vec<Value> {
    let input: String = requests.iter().map(|request| request.to_string() + "\n").collect();
    world.coli_reading(&[&["--headless"], flags].concat(), input).exits(0).json_lines()
}

fn of_type<'a>(lines: &'a [Value], wanted: &str) -> Vec<&'a Value> {
    lines.iter().filter(|line| line["type"] == wanted).collect()
}

fn reply(world: &World, request: &Value) -> Value {
    of_type(&exchange(world, &[], &[request]), "reply")[0].clone()
}

fn snapshot(world: &World) -> Value {
    exchange(world, &[], &[""; 0])[1].clone()
}

fn versions(lines: &[Value]) -> Vec<u64> {
    of_type(lines, "delta").iter().map(|delta| delta["version"].as_u64().unwrap()).collect()
}

#[test]
fn a_conversation_goes_as_documented() {
    let world = World::new();
    let requests = [
        json!({"type": "pause"}),
        json!({"type": "create_issue", "id": "a", "title": "Add a rollback path"}),
        json!({"type": "dispatch", "id": 7, "key": "loc-1", "triage": false}),
        json!({"type": "answer", "id": "c", "key": "LOC-9", "answers": ["SQLite"]}),
    ];
    let lines = exchange(&world, &[], &requests);
    assert_eq!(lines[0], json!({"type": "hello", "protocol": 1, "version": env!("CARGO_PKG_VERSION")}));
    assert_eq!((&lines[1]["type"], &lines[1]["state"]["tasks"]), (&json!("snapshot"), &json!([])));
    let replies = of_type(&lines, "reply");
    assert_eq!(*replies[1], json!({"type": "reply", "id": "a", "ok": true, "result": {"key": "LOC-1"}}));
    assert_eq!(*replies[2], json!({"type": "reply", "id": 7, "ok": true, "result": {}}));
    assert_eq!((&replies[3]["ok"], &replies[3]["error"]["code"]), (&json!(false), &json!("not_found")));

    let created = lines.iter().position(|line| line["change"]["type"] == "created").unwrap();
    assert!(
        created < lines.iter().position(|line| line["id"] == 7).unwrap(),
        "a delta comes before its reply"
    );
    assert_eq!((&lines[created]["entity"], &lines[created]["key"]), (&json!("task"), &json!("LOC-1")));
    assert_eq!(lines[created]["change"]["task"]["repo_path"], json!(world.repo));
    let (first, versions) = (lines[1]["version"].as_u64().unwrap() + 1, versions(&lines));
    assert_eq!(versions, Vec::from_iter((first..).take(versions.len())));
}

#[test]
fn a_bad_request_gets_a_clear_error_and_changes_nothing() {
    let world = World::new();
    world.ok(&["pause"]);
    world.ok(&["issue", "add", "Queued"]);
    world.ok(&["dispatch", "LOC-1"]);
    let before = (snapshot(&world), world.json(&["issue", "list"]));

    let too_long = json!({"type": "create_issue", "id": 8, "title": "x".repeat(3 << 20)}).to_string();
    let cases = [
        ("{not json", "bad_request", "Cannot read this request"),
        ("[1, 2]", "bad_request", "one JSON object"),
        (r#"{"type":"explode","id":1}"#, "bad_request", "explode"),
        (r#"{"type":"create_issue","id":2}"#, "bad_request", "title"),
        (r#"{"type":"cancel","id":3,"key":"../x"}"#, "bad_request", "not an issue key"),
        (r#"{"type":"dispatch","id":4,"key":"LOC-9"}"#, "not_found", "LOC-9"),
        (r#"{"type":"cancel","id":5,"key":"LOC-9"}"#, "not_found", "LOC-9"),
        (r#"{"type":"land","id":6,"key":"LOC-1"}"#, "wrong_state", "LOC-1"),
        (r#"{"type":"answer","id":7,"key":"LOC-1","answers":["yes"]}"#, "wrong_state", "LOC-1"),
        (&too_long, "bad_request", "bytes"),
    ];
    let requests: Vec<&str> =
        cases.iter().map(|case| case.0).chain([r#"{"type":"status","id":"last"}"#]).collect();
    let lines = exchange(&world, &[], &requests);
    let replies = of_type(&lines, "reply");
    assert_eq!(replies.len(), requests.len());
    for ((_, code, words), reply) in cases.iter().zip(&replies) {
        assert_eq!(reply["error"]["code"], *code, "{reply}");
        assert!(reply["error"]["message"].as_str().unwrap().contains(words), "{reply}");
    }
    assert_eq!((&replies[0]["id"], &replies[2]["id"]), (&Value::Null, &json!(1)));
    assert_eq!(replies[cases.len()]["ok"], true, "the stream goes on");
    assert_eq!((snapshot(&world), world.json(&["issue", "list"])), before);
}

#[test]
fn an_idempotency_key_holds_across_a_restart_and_a_crash() {
    let world = World::new();
    let create = json!({"type": "create_issue", "id": 1, "title": "Once", "idempotency_key": "import-17"});
    let first = reply(&world, &create);
    assert_eq!(first["result"]["key"], "LOC-1");
    assert_eq!(reply(&world, &create), first);
    world.ok(&["daemon", "restart"]);
    assert_eq!(reply(&world, &create), first);
    world.crash_daemon();
    assert_eq!(reply(&world, &create), first);

    let other = json!({"type": "create_issue", "title": "Another", "idempotency_key": "import-17"});
    assert_eq!(reply(&world, &other)["error"]["code"], "conflict");
    assert_eq!(each(&world.json(&["issue", "list"]), "title"), ["Once"]);
}

#[test]
fn since_gives_the_missed_deltas_or_else_a_snapshot() {
    let world = World::new();
    let live = exchange(
        &world,
        &[],
        &[json!({"type": "pause"}), json!({"type": "unpause"}), json!({"type": "pause"})],
    );
    let deltas = of_type(&live, "delta");
    assert_eq!(deltas.len(), 3);
    world.ok(&["daemon", "restart"]);

    let since = |version: u64| exchange(&world, &["--since", &version.to_string()], &[""; 0]);
    let [first, _, last] = versions(&live)[..] else { unreachable!() };
    assert_eq!(Vec::from_iter(&since(first)[1..]), deltas[1..]);
    assert_eq!(since(last).len(), 1, "only the hello");
    let from_another_store = since(last + 1000);
    assert_eq!(
        (&from_another_store[1]["type"], &from_another_store[1]["version"]),
        (&json!("snapshot"), &json!(last))
    );
}

#[test]
fn follow_streams_across_a_crash_with_no_gap_and_ends_with_a_stop() {
    let world = World::new();
    let mut stream = world.spawn(&["--headless", "--follow"]);
    stream.expect("snapshot");
    world.ok(&["pause"]);
    stream.expect(r#""pause":"requested""#);
    world.crash_daemon();
    world.ok(&["unpause"]);
    stream.expect(r#""pause":null"#);
    world.ok(&["daemon", "stop"]);

    let lines = stream.finish().exits(1).notes("The daemon was stopped").json_lines();
    let (first, versions) = (lines[1]["version"].as_u64().unwrap() + 1, versions(&lines));
    assert_eq!(versions, Vec::from_iter((first..).take(versions.len())));
    assert_eq!(of_type(&lines, "snapshot").len(), 1);
    assert_eq!(world.pids_of("daemon"), [0; 0], "a follower does not undo a stop");
}

#[test]
fn a_file_with_a_bom_crlf_and_no_last_newline_is_read_whole() {
    let world = World::new();
    let input = "\u{feff}{\"type\":\"create_issue\",\"title\":\"One\"}\r\n\r\n{\"type\":\"create_issue\",\"title\":\"Two\"}";
    world.coli_reading(&["--headless"], input).exits(0);
    assert_eq!(each(&world.json(&["issue", "list"]), "title"), ["One", "Two"]);
}
