//! The machine against what Gemini CLI 0.72.0 printed, with fixed ids and paths and the longest frames trimmed.

use coli_protocol::{ActivityKind, Tokens};
use serde_json::json;
use uuid::Uuid;

use super::session::Session;
use crate::Ending;
use crate::cli::tests::{Replayed, brief, renamed};

const RECORDING: &str = include_str!("recording.jsonl");

fn replay(recording: &str) -> Replayed {
    Replayed::of(Session::start("gemini", &brief(), json!([]), Uuid::nil()), recording)
}

#[test]
fn a_recorded_session_gives_its_calls_its_words_and_its_tokens() {
    let replayed = replay(RECORDING);
    assert_eq!(replayed.ending, Ending::finished("Done."));
    assert_eq!(replayed.activity(ActivityKind::Tool)[..2], ["Edit edited", "Bash touch denied"]);
    assert_eq!(replayed.activity(ActivityKind::Warning), ["Refused git -C . push"]);
    assert_eq!(replayed.tokens(), [Tokens::builder().input(600).output(60).build()]);
}

#[test]
fn a_renamed_field_ends_the_session_and_is_named_with_its_frame() {
    let results = [
        ("initialize", "protocolVersion"),
        ("session/new", "sessionId"),
        ("session/new", "currentModeId"),
        ("session/prompt", "stopReason"),
    ];
    for (frame, field) in results {
        replay(&renamed(RECORDING, "result", field)).assert_unreadable(frame, field);
    }
    let cases = [
        ("session/update", "sessionUpdate"),
        ("session/update", "toolCallId"),
        ("session/update", "title"),
        ("session/update", "path"),
        ("session/update", "text"),
        ("session/update", "used"),
        ("session/request_permission", "optionId"),
    ];
    for (frame, field) in cases {
        replay(&renamed(RECORDING, frame, field)).assert_unreadable(frame, field);
    }
}

#[test]
fn a_command_that_the_guard_cannot_see_is_not_allowed() {
    let unannounced = RECORDING.replace(r#""sessionUpdate":"tool_call""#, r#""sessionUpdate":"other""#);
    replay(&renamed(&unannounced, "", "title")).assert_unreadable("session/request_permission", "title");
}

#[test]
fn usage_in_another_form_is_a_warning_and_the_work_stands() {
    let replayed = replay(&renamed(RECORDING, "", "inputTokens"));
    assert_eq!((&replayed.ending, replayed.tokens()), (&Ending::finished("Done."), Vec::new()));
    let warning = replayed.activity(ActivityKind::Warning)[1];
    assert!(warning.contains("`session/prompt`: usage: missing field `inputTokens`"), "{warning}");
}

#[test]
fn what_coli_does_not_use_may_change_and_another_agent_has_no_minimum() {
    let changed = renamed(RECORDING, "", "description").replace("available_commands_update", "mood_update");
    let changed = changed.replace(r#""name":"gemini-cli""#, r#""name":"other""#).replace("0.72.0", "0.1.0");
    assert_eq!(replay(&changed), replay(RECORDING));
}
