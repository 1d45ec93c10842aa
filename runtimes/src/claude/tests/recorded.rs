//! Whole sessions, as they were recorded.

use coli_protocol::{ConversationId, MessageId, MessageState, ModelUsage, Tokens};

use super::*;
use crate::Setup;

fn tokens(input: u64, output: u64) -> Tokens {
    Tokens::builder().input(input).output(output).build()
}

fn turn_ended(model: &str, tokens: Tokens, micro_usd: u64) -> Event {
    let usage = ModelUsage::builder().model(model).tokens(tokens).cost_micro_usd(micro_usd).build();
    Event::TurnEnded { usage: vec![usage] }
}

fn is_about_a_question(event: &&Event) -> bool {
    matches!(event, Event::Asked { .. } | Event::Answered { .. } | Event::Withdrawn { .. })
}

#[test]
fn work_becomes_activity_and_spend() {
    let replay = Replay::of(&brief(), recording!("commit"), []);
    let count = |input, output| Effect::Emit(Event::Tokens { tokens: tokens(input, output) });
    let line = |kind, text| Effect::Emit(Event::activity(kind, text));
    let expected = [
        Effect::Emit(Event::TurnStarted),
        Effect::Emit(Event::Conversation { id: ConversationId::new("conversation") }),
        Effect::PromptRead,
        count(100, 1),
        line(ActivityKind::Said, "Writing it."),
        line(ActivityKind::Tool, "Write hello.txt"),
        count(200, 2),
        line(ActivityKind::Tool, "Bash git add -A && git commit -qm Greet"),
        count(300, 3),
        line(ActivityKind::Said, "Committed."),
        count(300, 30),
        Effect::Emit(turn_ended("claude-haiku-5-5", tokens(300, 30), 45)),
        Effect::CloseStdin,
    ];
    assert_eq!(replay.effects, expected);
    assert_eq!(replay.ending(), Ending::finished("Committed."));
}

#[test]
fn a_resumed_session_reports_its_own_spend_and_not_the_total() {
    let replay = Replay::of(&Brief { prompt: "More.".to_owned(), ..brief() }, recording!("resumed"), []);
    assert_eq!(replay.events().last(), Some(&turn_ended("claude-opus-5-6", tokens(100, 10), 600)));
}

#[test]
fn output_is_taken_from_the_result_and_a_nudge_changes_no_last_words() {
    let brief = Brief { output_schema: Some(json!({})), ..brief() };
    let output = Some(json!({"title": "Greet"}));
    let finished = Ending::Finished { last_words: "All done.".to_owned(), output };
    assert_eq!(Replay::of(&brief, recording!("output"), []).ending(), finished);
    assert_eq!(Replay::of(&brief, recording!("nudge"), []).ending(), Ending::finished("It already greets."));
}

#[test]
fn a_question_is_asked_and_answered() {
    let replay = Replay::of(&brief(), recording!("question"), [answer("request-2", "Neither: flat files")]);
    let events: Vec<_> = replay.events().filter(is_about_a_question).collect();
    let [Event::Asked { id, permission: false, questions }, Event::Answered { id: answered }] = events[..]
    else {
        panic!("{events:#?}");
    };
    assert_eq!((id, questions.len(), &*questions[0].text), (answered, 1, "Which database?"));
    assert_eq!(questions[0].options[1].description, "Go with SQLite");
}

#[test]
fn a_permission_is_denied_allowed_or_denied_with_a_reason() {
    let inputs =
        [answer("request-2", "Deny"), answer("request-4", "Allow"), answer("request-6", "Two is plenty")];
    let replay = Replay::of(&brief(), recording!("permissions"), inputs);
    assert_eq!(replay.events().filter(|it| matches!(it, Event::Asked { permission: true, .. })).count(), 3);
    assert_eq!(replay.ending(), Ending::finished("Done."));
}

#[test]
fn a_stop_waits_for_the_spend_and_leaves_the_question_open() {
    let replay = Replay::of(&brief(), recording!("parked"), [Input::Stop]);
    let spend = Effect::Emit(turn_ended("claude-opus-5-6", tokens(100, 10), 600));
    assert!(replay.effects.ends_with(&[spend, Effect::Terminate]), "{:#?}", replay.effects);
    assert_eq!(replay.events().filter(is_about_a_question).count(), 1);
    assert_eq!(replay.ending(), Ending::Stopped);
}

#[test]
fn a_message_is_delivered_only_once_it_is_completed() {
    let receipts = |recording| {
        let message = Input::Message {
            id: MessageId::new("1"),
            from: coli_protocol::Sender::Operator,
            text: "Make it Welsh.".to_owned(),
        };
        let replay = Replay::of(&brief(), recording, [message]);
        let states = replay.events().filter_map(|event| match event {
            Event::Receipt { state, .. } => Some(*state),
            _ => None,
        });
        states.collect::<Vec<_>>()
    };
    assert_eq!(receipts(before(recording!("message"), "completed")), [MessageState::Accepted]);
    assert_eq!(receipts(recording!("message")), [MessageState::Accepted, MessageState::Delivered]);
}

#[test]
fn a_result_is_not_the_end_while_background_work_runs() {
    let replay = Replay::of(&brief(), recording!("background"), []);
    assert_eq!(replay.events().filter(|event| matches!(event, Event::TurnEnded { .. })).count(), 2);
    assert_eq!(replay.ending(), Ending::finished("It has finished."));
}

#[test]
fn a_spent_allowance_is_no_reply_of_the_models() {
    let replay = Replay::of(&brief(), recording!("allowance"), []);
    assert!(!replay.effects.contains(&Effect::PromptRead));
    assert!(
        matches!(replay.ending(), Ending::OutOfAllowance { reason, .. } if reason.contains("spend limit"))
    );
}

#[test]
fn retries_and_a_fallback_are_warnings() {
    let replay = Replay::of(&brief(), recording!("fallback"), []);
    let expected = [
        "The API call failed (529, overloaded). Retry 1 of 10.",
        "The API call failed (529, overloaded). Retry 2 of 10.",
        "Fell back from claude-opus-5-6 to claude-sonnet-5-6 (overloaded).",
    ];
    assert_eq!(replay.warnings(), expected);
    assert_eq!(replay.ending(), Ending::finished("Done."));
}

#[test]
fn auto_mode_without_its_check_needs_setup() {
    let brief = Brief { access: Access::Write(PermissionMode::Auto), ..brief() };
    let ending = Replay::of(&brief, recording!("auto"), []).ending();
    assert!(matches!(ending, Ending::NeedsSetup { setup: Setup::PermissionMode, .. }), "{ending:?}");
}

#[test]
fn a_lost_conversation_spends_nothing() {
    let replay = Replay::of(&brief(), recording!("lost"), []);
    assert_eq!(replay.effects, [Effect::Terminate]);
    assert_eq!(replay.ending(), Ending::ConversationLost);
}
