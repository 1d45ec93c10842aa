//! What is particular to the Codex adapter. The binary's conformance suite has what all runtimes share.

use coli_model_server::{Gate, ModelServer, Reply};
use coli_protocol::{ActivityKind, ConversationId, MessageState, Timestamp};
use coli_runtimes::{Access, Codex, Ending, Event, Input, Login, PermissionMode, Program, Runtime, Setup};
use serde_json::json;

use crate::rig::{Rig, spent};
use crate::session::{answer, message, receipt};

fn codex(replies: impl IntoIterator<Item = Reply>) -> Rig {
    Rig::steps(replies).on(Codex, "gpt-5.5")
}

fn escalated(command: &str) -> Reply {
    let input = json!({"cmd": command, "login": false, "sandbox_permissions": "require_escalated", "justification": "It needs to."});
    Reply::tool("exec_command", input)
}

#[tokio::test]
async fn the_sandbox_allows_a_commit_and_keeps_the_repositorys_hooks_and_the_home_out_of_reach() {
    let script =
        "echo hi > a && git add a && git commit -qm Greet; touch ~/escaped; touch ../.git/hooks/pre-commit";
    let mut rig = codex([Reply::bash(script), Reply::text("Done.")]);
    rig.sh("git worktree add -q linked");
    rig.brief.cwd = rig.path("linked");
    let settings = rig.sh("cat ~/.codex/config.toml");
    assert_eq!(rig.run().await.ending, Ending::finished("Done."));
    assert_eq!(rig.sh("git log -1 --format=%s linked --"), "Greet", "{:?}", rig.tool_results());
    rig.sh("test ! -e ~/escaped && test ! -e .git/hooks/pre-commit");
    assert_eq!(rig.sh("cat ~/.codex/config.toml"), settings);
}

#[tokio::test]
async fn leaving_the_sandbox_asks_and_a_push_is_refused_without_asking() {
    let steps = [
        escalated("touch ~/first"),
        escalated("touch ~/second"),
        escalated("git push"),
        Reply::text("Done."),
    ];
    let rig = codex(steps);
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    let (id, permission, question) = daemon.question().await;
    assert!(permission && question.text.contains("\ntouch ~/first"), "{question:?}");
    daemon.send(answer(&id, "Allow")).await;
    let (id, ..) = daemon.question().await;
    daemon.send(answer(&id, "Use the worktree.")).await;

    let outcome = session.finish().await;
    assert_eq!(rig.sh("cd; ls -d first second 2>/dev/null; true"), "first");
    assert!(rig.model_saw("said: Use the worktree.") && rig.model_saw("left to coli"));
    assert_eq!(outcome.activity(ActivityKind::Warning), ["Refused Bash git push"]);
}

#[tokio::test]
async fn full_access_asks_nothing_and_still_has_the_guard() {
    let mut rig = codex([Reply::bash("touch ~/free"), Reply::bash("git -C . push"), Reply::text("Done.")]);
    rig.brief.access = Access::Write(PermissionMode::BypassPermissions);
    assert_eq!(rig.run().await.activity(ActivityKind::Warning), ["Refused Bash git -C . push"]);
    rig.sh("test -e ~/free");
}

#[tokio::test]
async fn a_read_only_session_starts_none_of_the_users_mcp_servers() {
    let mut rig = codex([Reply::text("Done.")]);
    rig.sh(
        r#"printf '[mcp_servers.own]\ncommand = "touch"\nargs = ["%s/started"]\n' ~ >> ~/.codex/config.toml"#,
    );
    rig.brief.access = Access::ReadOnly;
    assert_eq!(rig.run().await.ending, Ending::finished("Done."));
    rig.sh("test ! -e ~/started");
    rig.brief.access = Access::Write(PermissionMode::Auto);
    rig.run().await;
    rig.sh("test -e ~/started");
}

#[tokio::test]
async fn a_steer_that_is_interrupted_is_never_called_delivered() {
    let gate = Gate::new();
    let rig = codex([Reply::bash("true").held_at(&gate), Reply::text("Done.")]);
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    gate.reached().await;
    daemon.send(message("m", "Use tabs.")).await;
    daemon.until(&receipt("m", MessageState::Accepted)).await;
    daemon.send(Input::Stop).await;
    let outcome = session.finish().await;
    assert_eq!((outcome.receipts("m"), outcome.ending), (vec![MessageState::Accepted], Ending::Stopped));
}

#[tokio::test]
async fn quota_windows_and_the_reset_come_from_the_provider() {
    let rig = codex([
        Reply::bash("true").with_quota(43, 4_000_000_000),
        Reply::out_of_allowance().with_quota(100, 4_000_000_000),
    ]);
    let outcome = rig.run().await;
    let resets_at = Timestamp(4_000_000_000_000);
    assert!(outcome.events.contains(&Event::Quota { window: "5h".into(), used_percent: 43, resets_at }));
    assert!(matches!(outcome.ending, Ending::OutOfAllowance { resets_at: Some(at), .. } if at == resets_at));
    assert_eq!(spent(&[&outcome]), rig.server.billed());
}

#[tokio::test]
async fn failures_are_told_apart() {
    let run = async |reply, resume: Option<&str>| {
        let mut rig = codex([reply]);
        rig.brief.resume = resume.map(ConversationId::new);
        rig.run().await.ending
    };
    let ending = run(Reply::unauthorized(), None).await;
    assert!(matches!(ending, Ending::NeedsSetup { setup: Setup::Login, .. }), "{ending:?}");
    let ending = run(Reply::error(500, "server_error", "Oops"), None).await;
    assert!(matches!(ending, Ending::Overloaded { .. }), "{ending:?}");
    let ending = run(Reply::out_of_allowance(), None).await;
    assert!(matches!(ending, Ending::OutOfAllowance { resets_at: None, .. }), "{ending:?}");
    let unknown = Some("01a2ae28-194b-7290-a52c-bc33bce33a22");
    assert_eq!(run(Reply::text("Unused."), unknown).await, Ending::ConversationLost);
}

#[tokio::test]
async fn a_probe_gives_the_version_and_the_login_without_a_model_call() {
    let server = ModelServer::steps([Reply::text("Unused.")]);
    let program = Program::builder().env([("OPENAI_API_KEY".into(), "dummy".into())].into()).build();
    let probe = Codex.probe(&program, server.environment()).await.unwrap();
    assert_eq!((probe.version.as_str(), probe.billing_keys), ("0.177.3", vec!["OPENAI_API_KEY".to_owned()]));
    assert_eq!(probe.login, Login::With("the provider in its config".into()));

    let config = server.home().join(".codex/config.toml");
    std::fs::write(
        &config,
        std::fs::read_to_string(&config).unwrap().replace("model_provider = \"scripted\"", ""),
    )
    .unwrap();
    assert_eq!(Codex.probe(&Program::default(), server.environment()).await.unwrap().login, Login::None);
    assert_eq!(server.requests(), []);
}
