//! The JSON lines that people script against.

use coli_protocol::*;
use serde_json::{Value, json};

use crate::records::*;

fn line(value: &impl serde::Serialize) -> String {
    String::from_utf8(Codec::json_line(value).unwrap()).unwrap().strip_suffix('\n').unwrap().to_owned()
}

fn id(id: &str) -> RequestId {
    RequestId::try_from(json!(id)).unwrap()
}

fn request(line: &str) -> Request {
    Request::from_json(line.as_bytes()).unwrap()
}

fn response(line: &str) -> Response {
    Codec::Json.decode(line.as_bytes()).unwrap()
}

#[test]
fn the_hello_is_as_documented() {
    let documented = r#"{"type":"hello","protocol":1,"version":"0.1.0"}"#;
    let hello = ServerHello::new("0.1.0", Codec::Json);
    assert_eq!(line(&hello), documented);
    assert_eq!(serde_json::from_str::<ServerHello>(documented).unwrap(), hello);

    let plainest: ClientHello = serde_json::from_str(r#"{"type":"hello","protocol":1}"#).unwrap();
    assert_eq!(Codec::for_client(&plainest), Codec::Json);
}

#[test]
fn requests_are_as_documented() {
    let mut create =
        Request::new(id("a"), command::CreateIssue::new(NewIssue::titled("Add a rollback path")).into());
    create.idempotency_key = Some("import-17".into());
    let dispatch = command::Dispatch::new(key("LOC-1"), DispatchOptions::builder().triage(false).build());
    let answer = command::Answer::new(key("LOC-9"), vec!["SQLite".into()]);
    let cases = [
        (
            r#"{"type":"create_issue","id":"a","title":"Add a rollback path","idempotency_key":"import-17"}"#,
            create,
        ),
        (
            r#"{"type":"dispatch","id":"b","key":"LOC-1","triage":false}"#,
            Request::new(id("b"), dispatch.into()),
        ),
        (
            r#"{"type":"answer","id":"c","key":"LOC-9","answers":["SQLite"]}"#,
            Request::new(id("c"), answer.into()),
        ),
    ];
    for (documented, expected) in cases {
        assert_eq!(request(documented), expected);
        assert_eq!(request(&format!("\u{feff}{documented}\r")), expected);
        // A printed request also spells out its defaults.
        for (name, value) in documented.parse::<Value>().unwrap().as_object().unwrap() {
            assert_eq!(&json!(expected)[name], value);
        }
    }
}

#[test]
fn replies_are_as_documented() {
    let cases = [
        (
            r#"{"type":"reply","id":"a","ok":true,"result":{"key":"LOC-1"}}"#,
            "a",
            Ok(reply::Key::new(key("LOC-1")).into()),
        ),
        (r#"{"type":"reply","id":"b","ok":true,"result":{}}"#, "b", Ok(reply::Done::default().into())),
        (
            r#"{"type":"reply","id":"c","ok":false,"error":{"code":"not_found","message":"No task LOC-9."}}"#,
            "c",
            Err(Error::not_found("No task LOC-9.")),
        ),
    ];
    for (documented, name, result) in cases {
        let reply = Response::Reply(Reply::new(id(name), result));
        assert_eq!(line(&reply), documented);
        assert_eq!(response(documented), reply);
    }
}

#[test]
fn updates_start_as_documented() {
    let snapshot = line(&Response::Snapshot(Snapshot::new(Version(41), State::default()).into()));
    assert!(snapshot.starts_with(r#"{"type":"snapshot","version":41,"state":{"tasks":[],"sessions":[],"#));
    let delta = line(&Response::Delta(Delta::new(Version(42), created(bare_task())).into()));
    assert!(delta.starts_with(
        r#"{"type":"delta","version":42,"entity":"task","key":"LOC-1","change":{"type":"created","#
    ));
}

#[test]
fn a_task_always_has_the_documented_fields() {
    let has = |record: Value, names: &str| {
        names.split(' ').for_each(|name| assert!(record.get(name).is_some(), "{name} in {record}"));
    };
    has(json!(bare_task()), "key title status repo branch worktree question messages spend checks pr error");
    has(json!(message("m1", MessageState::Queued)), "from text state");
    has(json!(spend("s1")), "kind runtime model tokens");

    let statuses =
        "queued blocked triage working needs_input checks pr_open done error interrupted tracking cancelled";
    assert_eq!(Status::NAMES.join(" "), statuses);
    for name in Status::NAMES {
        assert_eq!(json!(name.parse::<Status>().unwrap()), json!(name));
    }
}

#[test]
fn a_cost_that_was_not_given_is_absent_and_not_zero() {
    let cases: [(&[Option<u64>], Option<u64>); 4] =
        [(&[], None), (&[None, None], None), (&[Some(0)], Some(0)), (&[Some(5), None], Some(5))];
    for (costs, total) in cases {
        let mut entry = spend("s1");
        costs.iter().for_each(|cost| entry.add(&usage(*cost)));
        assert_eq!(json!(entry).get("cost_micro_usd"), total.map(Value::from).as_ref(), "{costs:?}");
        assert_eq!(line(&entry).contains("cost"), total.is_some());
    }
}

#[test]
fn what_is_left_out_of_a_request_has_its_default() {
    let edit = || command::Edit::new(key("LOC-1"));
    let cases = [
        (r#"{"type":"list_issues"}"#, Command::from(command::ListIssues::new(IssueFilter::default()))),
        (
            r#"{"type":"dispatch","key":"loc-1"}"#,
            command::Dispatch::new(key("LOC-1"), Default::default()).into(),
        ),
        (
            r#"{"type":"send","key":"@all","text":"Hi"}"#,
            command::Send::new(Recipient::All, "Hi".into(), true).into(),
        ),
        (r#"{"type":"edit","key":"LOC-1"}"#, edit().into()),
        (r#"{"type":"edit","key":"LOC-1","model":null}"#, edit().model(Patch::Clear).into()),
        (
            r#"{"type":"edit","key":"LOC-1","pr":null,"auto_rebase":false}"#,
            edit().pr(Patch::Clear).auto_rebase(Patch::Set(false)).into(),
        ),
        (r#"{"type":"force","key":"LOC-1"}"#, command::Force::new(key("LOC-1")).into()),
        (r#"{"type":"post_replies","key":"LOC-1"}"#, command::PostReplies::new(key("LOC-1")).into()),
        (
            r#"{"type":"propose","kind":"issue","sentence":"Hi"}"#,
            command::Propose::new(ProposalKind::Issue, "Hi".into()).into(),
        ),
        (
            r#"{"type":"file_proposal","proposal":"d1","content":{"type":"issue","title":"Hi"}}"#,
            command::FileProposal::new(ProposalId::new("d1"))
                .content(Proposed::Issue(NewIssue::titled("Hi")))
                .into(),
        ),
    ];
    for (line, command) in cases {
        assert_eq!(request(line), Request::new(RequestId::default(), command));
    }
}

#[test]
fn a_reply_repeats_the_id() {
    for id in ["7", "-7", "1.5", "18446744073709551615", r#""7""#, r#""é\"""#, "null"] {
        let request = request(&format!(r#"{{"type":"pause","id":{id}}}"#));
        let reply = line(&Response::Reply(Reply::new(request.id, Ok(reply::Done::default().into()))));
        assert_eq!(reply, format!(r#"{{"type":"reply","id":{id},"ok":true,"result":{{}}}}"#));
    }
}

#[test]
fn an_unreadable_request_gets_its_cause_and_what_there_is_of_its_id() {
    let cases = [
        (r#"{"type":"pause","id":"a""#, None, "EOF"),
        (r#"["pause"]"#, None, "one JSON object"),
        (r#"{"type":"pause","id":[1]}"#, None, "a string or a number"),
        (r#"{"id":"a"}"#, Some("a"), "`type`"),
        (r#"{"type":"explode","id":"a"}"#, Some("a"), "explode"),
        (r#"{"type":"cancel","id":"a"}"#, Some("a"), "`key`"),
        (r#"{"type":"cancel","id":"a","key":"../x"}"#, Some("a"), "not an issue key"),
        (r#"{"type":"create_issue","id":"a","title":"T","priority":9}"#, Some("a"), "priority 9"),
    ];
    for (line, expected_id, cause) in cases {
        let Unreadable { id, error } = Request::from_json(line.as_bytes()).unwrap_err();
        assert_eq!((json!(id), error.code), (json!(expected_id), ErrorCode::BadRequest), "{line}");
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn unknown_fields_are_ignored() {
    fn add_everywhere(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(add_everywhere),
            Value::Object(fields) => {
                // These are maps, in which any name means something.
                let records = fields
                    .iter_mut()
                    .filter(|(name, _)| !["env", "agent_keys", "details"].contains(&name.as_str()));
                records.for_each(|(_, value)| add_everywhere(value));
                fields.insert("from_the_future".into(), json!({"a": [1]}));
            }
            _ => {}
        }
    }
    let widened = |mut value: Value| {
        add_everywhere(&mut value);
        value.to_string()
    };
    for command in crate::variants::commands() {
        let sent = Request::new(id("a"), command);
        assert_eq!(request(&widened(json!(sent))), sent);
    }
    for sent in crate::variants::responses() {
        assert_eq!(response(&widened(json!(sent))), sent);
    }
}

#[test]
fn unknown_changes_and_entities_move_only_the_version() {
    let mut mirror = Mirror::from(Snapshot::new(Version(0), state()));
    let entities = [
        ("review", "a/b#7"),
        ("task", "LOC-1"),
        ("session", "s1"),
        ("proposal", "d1"),
        ("schedule", ""),
        ("health", "tracker"),
    ];
    for (version, (entity, key)) in (1..).zip(entities) {
        let change = json!({"type": "teleported", "to": ["Mars"]});
        let line =
            json!({"type": "delta", "version": version, "entity": entity, "key": key, "change": change});
        let Response::Delta(delta) = response(&line.to_string()) else { panic!("{line}") };
        mirror.apply(&delta).unwrap();
        assert_eq!(mirror.snapshot(), &Snapshot::new(Version(version), state()));
    }
}

#[test]
fn unknown_lines_lists_and_codes_are_tolerated() {
    assert_eq!(response(r#"{"type":"weather","sunny":true}"#), Response::Unknown);
    assert_eq!(
        response(r#"{"type":"snapshot","version":41,"state":{"tasks":[],"comets":[{}],"plans":[]}}"#),
        Response::Snapshot(Snapshot::new(Version(41), State::default()).into())
    );
    assert_eq!(
        response(r#"{"type":"reply","id":"a","ok":false,"error":{"code":"teapot","message":"No."}}"#),
        Response::Reply(Reply::new(id("a"), Err(Error::new(ErrorCode::Unknown, "No."))))
    );
}

#[test]
fn a_pollers_health_is_one_flat_object_whose_cause_may_be_unknown() {
    let written =
        json!({"poller": "forge", "cause": "rate_limited", "problem": TEXT, "since": AT, "until": AT});
    assert_eq!(json!(Health::new("forge", trouble())), written);
    let newer = json!({"poller": "forge", "cause": "eclipse", "problem": "Dark.", "since": AT});
    assert_eq!(serde_json::from_value::<Health>(newer).unwrap().trouble.cause, Outage::Failing);
}
