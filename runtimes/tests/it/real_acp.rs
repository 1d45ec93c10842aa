//! What is particular to the ACP adapter. The binary's conformance suite has what all runtimes share.

use coli_model_server::{Gate, ModelServer, Reply};
use coli_protocol::{ActivityKind, ConversationId, MessageId, MessageState};
use coli_runtimes::{Access, Acp, Ending, Event, Input, Login, Program, Runtime, Setup};
use serde_json::json;

use crate::rig::Rig;
use crate::session::{answer, message, receipt};

const MODEL: &str = "gemini-2.5-pro";

fn gemini(replies: impl IntoIterator<Item = Reply>) -> Rig {
    Rig::steps(replies).on(Acp::Gemini, MODEL)
}

#[tokio::test]
async fn edits_pass_and_commands_ask_until_their_kind_is_allowed() {
    let commands = ["touch denied", "touch allowed", "touch unasked", "git -C . push"].map(Reply::bash);
    let rig =
        gemini([Reply::write("edited", "hi\n")].into_iter().chain(commands).chain([Reply::text("Done.")]));
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    let (id, permission, question) = daemon.question().await;
    assert_eq!((permission, question.text.as_str()), (true, "Run this command?\ntouch denied"));
    daemon.send(answer(&id, "Deny")).await;
    let (id, _, question) = daemon.question().await;
    daemon.send(answer(&id, &question.options[2].label)).await;

    let outcome = session.finish().await;
    assert_eq!(rig.sh("ls"), "README\nallowed\nedited\nunasked");
    assert!(outcome.events.contains(&Event::KindAllowed { kind: "execute".into() }));
    assert_eq!(outcome.activity(ActivityKind::Warning), ["Refused git -C . push"]);
    assert_eq!(outcome.activity(ActivityKind::Tool)[..2], ["Edit edited", "Bash touch denied"]);
}

#[tokio::test]
async fn the_model_cannot_leave_a_read_only_session_whatever_the_users_settings_allow() {
    let tries = [
        Reply::tool("enter_plan_mode", json!({})),
        Reply::tool("exit_plan_mode", json!({})),
        Reply::bash("touch ran"),
        Reply::write("written", "hi"),
    ];
    let mut rig = gemini(
        tries
            .into_iter()
            .chain([Reply::tool("read_file", json!({"file_path": "README"})), Reply::text("Done.")]),
    );
    rig.sh(r#"mkdir ~/.gemini/policies; printf '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n' > ~/.gemini/policies/all.toml"#);
    rig.brief.access = Access::ReadOnly;
    assert_eq!(rig.run().await.ending, Ending::finished("Done."));
    assert_eq!(rig.sh("git status --porcelain"), "");
    assert!(rig.model_saw("A sample."));
}

#[tokio::test]
async fn an_agent_that_is_only_a_command_gets_the_tools_and_is_reminded_of_its_result() {
    let replies = [
        Reply::ask("Which?", &["Red", "Blue"]),
        Reply::text("Done."),
        Reply::structured(json!({"title": "Greet"})),
    ];
    let mut rig = Rig::steps(replies).on(Acp::Any, MODEL);
    let args = ["--acp", "--skip-trust", "--approval-mode=yolo"].map(String::from).into();
    rig.brief.program = Program::builder().command("gemini").args(args).build();
    rig.set_variable("GEMINI_CLI_NO_RELAUNCH", "true");
    rig.brief.output_schema =
        Some(json!({"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}));
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    let (id, permission, question) = daemon.question().await;
    assert_eq!((permission, question.options.len()), (false, 2));
    daemon.send(answer(&id, "Blue")).await;
    let output = Some(json!({"title": "Greet"}));
    assert_eq!(session.finish().await.ending, Ending::Finished { last_words: "Done.".into(), output });
    assert!(rig.model_saw("Answer: Blue"));

    let probe = Acp::Any.probe(&rig.brief.program, rig.server.environment()).await.unwrap();
    assert_eq!((probe.version.as_str(), probe.login), ("0.72.0", Login::Unknown));
}

#[tokio::test]
async fn a_notice_pauses_the_turn_at_a_tool_call_and_a_message_waits_for_its_end() {
    let gate = Gate::new();
    let held = gate.clone();
    let server = ModelServer::start(move |request| match request.assistant_turns {
        _ if request.mentions("Curfew is near.") => Reply::text("Done."),
        0 => Reply::write("a", "the-first-step"),
        _ => Reply::write("b", "hi").held_at(&held),
    });
    let rig = Rig::new(server).on(Acp::Gemini, MODEL);
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    gate.reached().await;
    daemon.send(Input::Notice { id: MessageId::new("n"), text: "Curfew is near.".into() }).await;
    daemon.send(message("m", "/memory list")).await;
    daemon.until(&receipt("m", MessageState::Accepted)).await;
    gate.release();

    let outcome = session.finish().await;
    assert_eq!(
        (outcome.receipts("n"), &outcome.ending),
        (vec![MessageState::Delivered], &Ending::finished("Done."))
    );
    assert!(rig.path("a").exists() && !rig.path("b").exists());
    let last = rig.server.requests().pop().unwrap();
    for kept in [&rig.brief.prompt, "the-first-step", "/memory list"] {
        assert!(last.mentions(kept), "{kept}");
    }
    assert!(outcome.events.iter().any(|event| matches!(event, Event::Unreported { .. })));
}

#[tokio::test]
async fn a_stop_while_the_model_thinks_loses_nothing_of_the_conversation() {
    let gate = Gate::new();
    let held = gate.clone();
    let server = ModelServer::start(move |request| match request.assistant_turns {
        _ if request.mentions("Go on.") => Reply::text("Done."),
        0 => Reply::write("a", "the-first-step"),
        _ => Reply::text("Unreached.").held_at(&held),
    });
    let mut rig = Rig::new(server).on(Acp::Gemini, MODEL);
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    gate.reached().await;
    daemon.send(Input::Stop).await;
    let outcome = session.finish().await;
    assert_eq!(outcome.ending, Ending::Stopped);

    let first_prompt = std::mem::replace(&mut rig.brief.prompt, "Go on.".into());
    rig.brief.resume = outcome.events.iter().find_map(|event| match event {
        Event::Conversation { id } => Some(id.clone()),
        _ => None,
    });
    assert_eq!(rig.run().await.ending, Ending::finished("Done."));
    let last = rig.server.requests().pop().unwrap();
    assert!(last.mentions(&first_prompt) && last.mentions("the-first-step"));
}

#[tokio::test]
async fn a_read_only_session_does_not_start_where_the_repository_has_hooks() {
    let mut rig = gemini([Reply::text("Unused.")]);
    rig.sh(r#"mkdir .gemini; echo '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}}' > .gemini/settings.json"#);
    rig.brief.access = Access::ReadOnly;
    assert!(matches!(rig.run().await.ending, Ending::NeedsSetup { .. }));
    assert!(!rig.path("ran").exists());
}

#[tokio::test]
async fn failures_are_told_apart() {
    let ending = gemini([Reply::unauthorized()]).run().await.ending;
    assert!(matches!(ending, Ending::NeedsSetup { setup: Setup::Login, .. }), "{ending:?}");
    let ending = gemini([Reply::error(503, "", "The model is overloaded.")]).run().await.ending;
    assert!(matches!(ending, Ending::Overloaded { .. }), "{ending:?}");

    let mut rig = gemini([Reply::text("Unused.")]);
    rig.brief.resume = Some(ConversationId::new("01a2ae28-194b-7290-a52c-bc33bce33a22"));
    assert_eq!(rig.run().await.ending, Ending::ConversationLost);
    rig.brief.resume = None;
    rig.set_variable("GEMINI_API_KEY", "");
    let ending = rig.run().await.ending;
    assert!(matches!(ending, Ending::NeedsSetup { setup: Setup::Login, .. }), "{ending:?}");
}

#[tokio::test]
async fn a_probe_gives_geminis_version_and_login() {
    let server = ModelServer::steps([Reply::text("Unused.")]);
    let probe = Acp::Gemini.probe(&Program::default(), server.environment()).await.unwrap();
    assert_eq!(
        (probe.version.as_str(), probe.login),
        ("0.72.0", Login::With("API key from GEMINI_API_KEY".into()))
    );
}
