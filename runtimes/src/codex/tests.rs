//! The machine against what Codex 0.177.3 printed, with fixed ids and paths and the longest frames trimmed.

use coli_protocol::{ActivityKind, Tokens};
use uuid::Uuid;

use super::session::Session;
use crate::Ending;
use crate::cli::tests::{Replayed, brief, renamed};

const RECORDING: &str = include_str!("recording.jsonl");

fn replay(recording: &str) -> Replayed {
    Replayed::of(Session::start(&brief(), Vec::new(), Uuid::nil()), recording)
}

#[test]
fn a_recorded_session_gives_its_commands_its_words_and_its_tokens() {
    let replayed = replay(RECORDING);
    assert_eq!(replayed.ending, Ending::finished("Done."));
    assert_eq!(replayed.activity(ActivityKind::Tool), ["Bash touch ~/free", "Bash git -C . push"]);
    assert_eq!(replayed.activity(ActivityKind::Warning), ["Refused Bash git -C . push"]);
    assert_eq!(replayed.tokens(), [Tokens::builder().input(300).output(30).build()]);
}

#[test]
fn a_renamed_field_ends_the_session_and_is_named_with_its_frame() {
    for (frame, field) in [("config/read", "mcp_servers"), ("thread/start", "thread")] {
        replay(&renamed(RECORDING, "result", field)).assert_unreadable(frame, field);
    }
    let cases = [
        ("turn/started", "threadId"),
        ("turn/completed", "status"),
        ("item/started", "command"),
        ("item/completed", "text"),
        ("item/completed", "clientId"),
        ("item/commandExecution/requestApproval", "command"),
        ("thread/tokenUsage/updated", "inputTokens"),
        ("serverRequest/resolved", "requestId"),
    ];
    for (frame, field) in cases {
        replay(&renamed(RECORDING, frame, field)).assert_unreadable(frame, field);
    }
}

#[test]
fn what_coli_does_not_use_may_change() {
    let changed = renamed(RECORDING, "", "cwd").replace("thread/status/changed", "thread/mood/changed");
    let changed = changed.replace(r#""type":"userMessage""#, r#""type":"postcard""#);
    assert_eq!(replay(&renamed(&changed, "", "userAgent")), replay(RECORDING));
}
