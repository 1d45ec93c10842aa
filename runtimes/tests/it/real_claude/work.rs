//! Sessions in which nothing goes wrong.

use coli_model_server::{ModelServer, Reply};
use coli_protocol::{ActivityKind, MessageState};
use coli_runtimes::{Claude, Ending, Event, Login, ProbeError, Program, Runtime};
use serde_json::{Value, json};

use super::{Rig, spent};
use crate::session::is_gone;

fn schema() -> Value {
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {"title": {"type": "string"}},
        "required": ["title"],
    })
}

#[tokio::test]
async fn an_edit_is_committed_and_accounted_for() {
    let mut rig = Rig::steps([
        Reply::write("hello.txt", "hi\n").saying("Writing it."),
        Reply::bash("git add -A && git commit -qm Greet"),
        Reply::text("Committed."),
    ]);
    rig.server.allow(&["Bash"]);
    rig.brief.model = Some("haiku".to_owned());
    let outcome = rig.run().await;

    assert_eq!(outcome.ending, Ending::finished("Committed."));
    assert_eq!(rig.sh("git log -1 --format=%s && git show HEAD:hello.txt"), "Greet\nhi");
    assert_eq!(outcome.activity(ActivityKind::Said), ["Writing it.", "Committed."]);
    let tools = ["Write hello.txt", "Bash git add -A && git commit -qm Greet"];
    assert_eq!(outcome.activity(ActivityKind::Tool), tools);
    assert_eq!(outcome.activity(ActivityKind::Warning), [""; 0]);
    assert_eq!(outcome.receipts("carried"), [MessageState::Accepted, MessageState::Delivered]);

    let requests = rig.server.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[0].mentions("Add a greeting.") && requests[0].model.contains("haiku"));
    assert_eq!(requests[0].session_id, outcome.conversation().as_str());
    assert_eq!(spent(&[&outcome]), rig.server.billed());
    assert!(outcome.spend_is_complete() && outcome.usage().all(|usage| usage.cost_micro_usd > Some(0)));
}

#[tokio::test]
async fn structured_output_is_held_to_its_schema() {
    let mut rig = Rig::steps([
        Reply::structured(json!({"title": 7})),
        Reply::structured(json!({"title": "Greet"})).saying("All done."),
    ]);
    rig.brief.output_schema = Some(schema());
    let output = Some(json!({"title": "Greet"}));
    assert_eq!(rig.run().await.ending, Ending::Finished { last_words: "All done.".to_owned(), output });
    assert!(rig.tool_results()[0].is_error);
}

#[tokio::test]
async fn without_usable_output_the_last_words_remain() {
    for afterwards in [Reply::text("I have nothing to add."), Reply::structured(json!({"title": 7}))] {
        let mut rig = Rig::steps([Reply::text("It already greets."), afterwards]);
        rig.brief.output_schema = Some(schema());
        assert_eq!(rig.run().await.ending, Ending::finished("It already greets."));
    }
}

#[tokio::test]
async fn the_repositorys_instructions_reach_the_model() {
    let rig = Rig::steps([Reply::text("Noted.")]);
    rig.sh("echo 'Greet in Welsh.' > CLAUDE.md");
    rig.run().await;
    assert!(rig.model_saw("Greet in Welsh."));
}

#[tokio::test]
async fn background_work_is_waited_for() {
    let command = "until [ -e go ]; do sleep 0.05; done";
    let rig = Rig::steps([
        Reply::tool("Bash", json!({"command": command, "run_in_background": true})),
        Reply::text("Waiting."),
        Reply::text("It has finished."),
    ]);
    rig.server.allow(&["Bash"]);
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    daemon.find(|event| matches!(event, Event::TurnEnded { .. }).then_some(())).await;
    rig.sh("touch go");

    let outcome = session.finish().await;
    assert_eq!(outcome.ending, Ending::finished("It has finished."));
    assert_eq!(spent(&[&outcome]), rig.server.billed());
}

#[tokio::test]
async fn a_subagent_is_paid_for_but_does_not_have_the_last_word() {
    let rig = Rig::new(ModelServer::start(|request| match request.assistant_turns {
        _ if request.subagent => Reply::text("The subagent's findings."),
        0 => Reply::tool("Agent", json!({"description": "Look around", "prompt": "Look around."})),
        _ => Reply::text("Done."),
    }));
    let outcome = rig.run().await;
    assert_eq!(outcome.ending, Ending::finished("Done."));
    assert!(rig.model_saw("The subagent's findings."));
    assert_eq!(spent(&[&outcome]), rig.server.billed());
    assert!(outcome.spend_is_complete());
}

#[tokio::test]
async fn a_server_that_the_agent_left_running_is_ended() {
    let rig =
        Rig::steps([Reply::bash("nohup sleep 600 >/dev/null 2>&1 & echo $! > left"), Reply::text("Done.")]);
    rig.server.allow(&["Bash"]);
    assert_eq!(rig.run().await.ending, Ending::finished("Done."));
    assert!(is_gone(rig.sh("cat left").parse().unwrap()));
}

#[tokio::test]
async fn a_probe_gives_the_version_and_the_login_without_a_model_call() {
    let server = ModelServer::steps([Reply::text("Unused.")]);
    let probe = Claude.probe(&Program::default(), server.environment()).await.unwrap();
    assert!(probe.version.starts_with("2."), "{probe:?}");
    assert_eq!(probe.login, Login::With("API key from ANTHROPIC_API_KEY".to_owned()));
    assert_eq!(probe.billing_keys, ["ANTHROPIC_API_KEY"]);

    let mut keyless = server.environment();
    keyless.retain(|(name, _)| name != "ANTHROPIC_API_KEY");
    assert_eq!(Claude.probe(&Program::default(), keyless).await.unwrap().login, Login::None);
    assert_eq!(server.requests(), []);

    let probe = async |command| {
        Claude.probe(&Program::builder().command(command).build(), server.environment()).await
    };
    assert!(matches!(probe("no-such-claude").await, Err(ProbeError::CannotStart { .. })));
    assert!(matches!(probe("false").await, Err(ProbeError::NoAnswer { .. })));
}
