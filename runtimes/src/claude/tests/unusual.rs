//! Recordings that are cut short, and go on in ways that the real CLI cannot be made to on demand.

use coli_protocol::MessageId;

use super::*;
use crate::claude::outgoing;
use crate::cli::Wait;

#[test]
fn an_exit_at_any_point_before_the_end_is_a_death() {
    let recording = recording!("commit");
    for cut in ["control_response", "queued", "Writing it.", "Committed.", r#""type":"result""#] {
        let ending = Replay::of(&brief(), before(recording, cut), []).ending();
        assert!(matches!(ending, Ending::Died { .. }), "{cut}: {ending:?}");
    }
}

#[test]
fn what_is_unknown_is_skipped_but_no_request_goes_unanswered() {
    let mut replay = Replay::mid_turn();
    for line in ["", "Update available!", "[]", r#"{"type":"new"}"#, r#"{"type":"system","subtype":"new"}"#] {
        assert_eq!(replay.machine.line(line), [], "{line}");
    }
    for request in [json!({"subtype": "new"}), json!({"subtype": "hook_callback", "input": 7})] {
        let effects = replay.frame(json!({"type": "control_request", "request_id": "r", "request": request}));
        assert_eq!(effects.last(), Some(&Effect::Write(outgoing::unsupported("r"))));
    }
}

#[test]
fn a_result_that_cannot_be_read_ends_the_session() {
    let mut replay = Replay::mid_turn();
    let effects = replay.frame(json!({"type": "result", "is_error": "perhaps"}));
    assert_eq!(effects, [Effect::Write(outgoing::interrupt())]);
    assert!(matches!(replay.ending(), Ending::Died { .. }));
}

#[test]
fn a_result_without_figures_leaves_the_spend_unreported() {
    assert_eq!(Replay::mid_turn().frame(json!({"type": "result", "subtype": "success"})), []);
}

#[test]
fn prompts_are_put_one_at_a_time() {
    let asked = |effects: Vec<Effect>| match effects.last() {
        Some(Effect::Emit(Event::Asked { id, .. })) => Some(id.to_string()),
        _ => None,
    };
    let cancel = |id| json!({"type": "control_cancel_request", "request_id": id});
    let mut replay = Replay::mid_turn();
    let opened = ["a", "b", "c", "d"].map(|id| asked(replay.prompt(id, "Bash", json!({"command": "make"}))));
    assert_eq!(opened, [Some("a".to_owned()), None, None, None]);

    assert_eq!(replay.machine.input(answer("b", "Allow")), []);
    assert_eq!(replay.frame(cancel("b")), []);
    assert_eq!(asked(replay.machine.input(answer("a", "Allow"))).as_deref(), Some("c"));
    let effects = replay.frame(cancel("c"));
    assert_eq!(effects[0], Effect::Emit(Event::Withdrawn { id: QuestionId::new("c") }));
    assert_eq!(asked(effects).as_deref(), Some("d"));
}

#[test]
fn nothing_new_starts_after_a_stop() {
    let mut replay = Replay::mid_turn();
    replay.machine.input(Input::Stop);
    assert_eq!(
        replay.machine.input(Input::Message {
            id: MessageId::new("1"),
            from: coli_protocol::Sender::Operator,
            text: "Wait".to_owned()
        }),
        []
    );
    let effects = replay.prompt("a", "Bash", json!({"command": "make"}));
    assert_eq!(effects, [Effect::Write(outgoing::deny("a", "The session is ending."))]);
}

#[test]
fn a_cli_that_ignores_a_stop_is_killed_within_the_runners_grace() {
    let mut replay = Replay::mid_turn();
    assert_eq!(replay.machine.wait(), None);
    replay.machine.input(Input::Stop);
    let mut waited = std::time::Duration::ZERO;
    for signal in [Effect::Terminate, Effect::Kill] {
        waited += replay.machine.wait().unwrap().limit();
        assert_eq!(replay.machine.time_up(), [signal]);
    }
    assert!(waited < crate::runner::STOP_GRACE);
    assert_eq!(replay.ending(), Ending::Stopped);
}

#[test]
fn every_wait_has_an_end() {
    let background = recording!("background");
    let second_turn = &background[..background.rfind(r#"< {"type":"system","subtype":"init""#).unwrap()];
    let cases = [
        (before(background, "task_updated"), Wait::Background, Effect::Terminate, "Waiting."),
        (second_turn, Wait::FollowUp, Effect::CloseStdin, "Waiting."),
        (background, Wait::Exit, Effect::Terminate, "It has finished."),
    ];
    for (recording, wait, effect, last_words) in cases {
        let mut replay = Replay::of(&brief(), recording, []);
        assert_eq!(replay.machine.wait(), Some(wait));
        assert_eq!(replay.machine.time_up().last(), Some(&effect));
        assert_eq!(replay.ending(), Ending::finished(last_words));
    }

    let mut silent = Replay::of(&brief(), before(background, "control_response"), []);
    assert_eq!(silent.machine.wait(), Some(Wait::Handshake));
    assert_eq!(silent.machine.time_up(), [Effect::Terminate]);
    assert!(matches!(silent.ending(), Ending::Died { reason } if reason.contains("did not respond")));
}

#[test]
fn fuzz_the_clis_output() {
    let printed = |recording: &str| {
        Vec::from_iter(recording.lines().filter_map(|line| line.strip_prefix("< "))).join("\n")
    };
    let recordings =
        [recording!("commit"), recording!("question"), recording!("permissions"), recording!("background")];
    coli_fuzz::text(&recordings.map(printed), |output| {
        let mut replay = Replay::of(&brief(), before(recording!("commit"), "control_response"), []);
        output.lines().for_each(|line| drop(replay.machine.line(line)));
        // Whatever it has heard, a stop still comes to an end.
        replay.machine.input(Input::Stop);
        assert!((0..3).any(|_| replay.machine.time_up().contains(&Effect::Kill)));
    });
}

#[test]
fn an_old_version_that_only_the_first_turn_states_ends_the_session() {
    let mut replay = Replay::of(&brief(), before(recording!("commit"), r#""subtype":"init""#), []);
    let init =
        json!({"type": "system", "subtype": "init", "session_id": "s", "claude_code_version": "2.1.250"});
    assert_eq!(replay.frame(init), [Effect::Terminate]);
    let expected = "Claude Code 2.1.250 is too old. Install Claude Code 2.1.353 or newer.";
    assert_eq!(replay.ending().reason(), Some(expected));
}
