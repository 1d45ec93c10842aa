//! A window's rules, fed with screens and hooks as Claude Code gives them.

use std::time::Duration;

use coli_protocol::{MessageId, MessageState, Owner, Sender, SessionKind};
use serde_json::{Value, json};
use uuid::Uuid;

use super::collar::{Collar, CollarError};
use super::envelope;
use super::screen::{Composer, Screen};
use super::session::{Act, Session};
use super::window::{Foreground, Pane};
use crate::{Access, Brief, Ending, Event, Input, PermissionMode, Sign};

const CLAUDE: &str = include_str!("collars/claude.toml");
const RULE: &str = "────────────────";
const DIALOG: &str = "Do you want to proceed?\n❯ 1. Yes\n  2. No\n\nEsc to cancel · Tab to amend";

fn collar() -> Collar {
    Collar::parse(CLAUDE).unwrap()
}

fn composer(draft: &str) -> String {
    format!("{RULE}\n❯\u{a0}{draft}\n{RULE}\n  ? for shortcuts")
}

fn pane(screen: &str) -> Pane {
    let foreground = Foreground { pid: 7, command: "claude".into() };
    Pane { exit: None, is_attended: false, is_in_mode: false, foreground, screen: Screen::new(screen) }
}

struct Window<'a> {
    session: Session<'a>,
    now: Duration,
    acts: Vec<Act>,
}

/// Runs `test` in the middle of the turn `t1`, which the prompt has opened.
fn mid_turn(test: impl FnOnce(&mut Window<'_>)) {
    let brief =
        Brief::builder().owner(Owner::Task("LOC-1".parse().unwrap())).kind(SessionKind::Work).cwd("/work");
    let (brief, collar) =
        (brief.prompt("Begin.").access(Access::Write(PermissionMode::Auto)).build(), collar());
    let mut window =
        Window { session: Session::new(&collar, &brief, Uuid::nil()), now: Duration::ZERO, acts: Vec::new() };
    window.shows(pane(&composer("")), 3);
    assert_eq!(window.typed(), "", "before the first status line, Enter would be lost");
    window.session.on_hook(&json!({}));
    let prompt = window.takes_typing();
    window.hook("UserPromptSubmit", "t1", json!({"prompt": prompt}));
    assert!(window.acts.contains(&Act::PromptRead));
    window.acts.clear();
    test(&mut window);
}

impl Window<'_> {
    fn shows(&mut self, pane: Pane, seconds: u32) {
        for _ in 0..seconds {
            self.now += Duration::from_secs(1);
            self.session.on_look(Ok(pane.clone()), self.now);
        }
        self.acts.extend(self.session.take_acts());
    }

    fn hook(&mut self, event: &str, turn: &str, mut payload: Value) {
        payload["hook_event_name"] = json!(event);
        payload["prompt_id"] = json!(turn);
        self.session.on_hook(&payload);
        self.acts.extend(self.session.take_acts());
    }

    fn send(&mut self, text: &str) {
        self.session.on_input(Input::Message {
            id: MessageId::new("m"),
            from: Sender::Operator,
            text: text.into(),
        });
    }

    fn takes_typing(&mut self) -> String {
        self.shows(pane(&composer("")), 1);
        for _ in 0..2 {
            self.shows(pane(&composer(&self.typed())), 1);
        }
        assert_eq!(self.acts.iter().filter(|act| **act == Act::Enter).count(), 1);
        self.typed()
    }

    fn typed(&self) -> String {
        self.acts
            .iter()
            .filter_map(|act| if let Act::Paste(texts) = act { Some(texts.concat()) } else { None })
            .collect()
    }

    fn receipts(&self) -> Vec<MessageState> {
        let state =
            |act: &Act| if let Act::Emit(Event::Receipt { state, .. }) = act { Some(*state) } else { None };
        self.acts.iter().filter_map(state).collect()
    }

    fn asks(&self, words: &str) -> bool {
        self.acts.iter().any(|act| matches!(act, Act::Emit(Event::Asked { questions, .. }) if questions[0].text.contains(words)))
    }

    fn has_finished(&self) -> bool {
        self.acts.iter().any(|act| matches!(act, Act::End(Ending::Finished { .. })))
    }
}

#[test]
fn a_message_in_a_turn_is_recorded_then_typed_then_accepted_and_delivered_by_the_transcript() {
    use MessageState::{Accepted, Delivered, Unverified};
    mid_turn(|window| {
        window.send("Mind the tests.");
        let envelope = window.takes_typing();
        assert!(matches!(
            window.acts[..],
            [Act::Emit(Event::Receipt { .. }), Act::Record, Act::Paste(_), ..]
        ));

        window.hook("UserPromptSubmit", "t1", json!({"prompt": envelope.replace("tests", "rests")}));
        assert_eq!(window.receipts(), [Unverified]);
        window.hook("UserPromptSubmit", "t1", json!({"prompt": envelope}));
        assert_eq!(window.receipts(), [Unverified, Accepted]);
        window.session.on_record(
            &json!({"type": "queue-operation", "reason": "absorbed_mid_turn", "content": envelope}),
        );
        window.shows(pane(&composer("")), 1);
        assert_eq!(window.receipts(), [Unverified, Accepted, Delivered]);
    });
}

#[test]
fn a_message_that_no_hook_sees_is_never_typed_again_and_a_late_hook_settles_it() {
    mid_turn(|window| {
        window.hook("Stop", "t1", json!({}));
        window.send("Hello?");
        let envelope = window.takes_typing();
        window.shows(pane(&composer("")), 100);
        assert_eq!((window.typed(), window.receipts()), (envelope.clone(), vec![MessageState::Unverified]));

        window.hook("UserPromptSubmit", "t2", json!({"prompt": envelope}));
        assert_eq!(window.receipts().last(), Some(&MessageState::Delivered));
    });
}

#[test]
fn nothing_is_typed_unless_the_composer_is_free_and_the_operator_is_told_why() {
    let editor = Foreground { pid: 7, command: "vim".into() };
    let cases = [
        (pane(DIALOG), "shows a prompt"),
        (pane(&composer("half a thought")), "unsent text"),
        (pane("Segmentation fault"), "unknown: its screen shows neither"),
        (Pane { is_in_mode: true, ..pane(&composer("")) }, "unknown: tmux is in copy mode"),
        (Pane { foreground: editor, ..pane(&composer("")) }, "unknown: `vim` is in the foreground"),
    ];
    for (obstacle, words) in cases {
        mid_turn(|window| {
            window.send("Hello?");
            window.shows(obstacle, 40);
            assert!(
                window.typed().is_empty() && window.receipts().is_empty() && window.asks(words),
                "{words}"
            );
            assert!(window.takes_typing().contains("Hello?"));
            assert!(window.acts.iter().any(|act| matches!(act, Act::Emit(Event::Withdrawn { .. }))));
        });
    }
}

#[test]
fn enter_is_not_pressed_on_what_came_between_the_look_and_the_paste() {
    for intruder in [DIALOG.to_owned(), composer("mine[coli 0")] {
        mid_turn(|window| {
            window.send("Hello?");
            window.shows(pane(&composer("")), 1);
            window.shows(pane(&intruder), 40);
            assert!(!window.acts.contains(&Act::Enter));
            assert_eq!(window.receipts(), [MessageState::Unverified]);
        });
    }
}

#[test]
fn enter_waits_for_the_whole_envelope_with_nothing_after_it_even_in_a_composer_that_has_scrolled() {
    for (after, is_entered) in [("", true), ("Q", false)] {
        mid_turn(|window| {
            window.send("Hello?");
            window.shows(pane(&composer("")), 1);
            assert!(!window.typed().contains('\n'));
            window.shows(pane(&composer(&window.typed())), 1);
            let closing = window.typed().lines().last().unwrap().to_owned();
            window.shows(pane(&format!("─── ↑ 4 more {RULE}\n  Hello?\n  {closing}{after}\n{RULE}")), 1);
            assert_eq!(window.acts.contains(&Act::Enter), is_entered);
        });
    }
}

#[test]
fn a_call_that_is_refused_no_longer_holds_the_watchdog_off() {
    mid_turn(|window| {
        window.hook("PreToolUse", "t1", json!({"tool_use_id": "a", "tool_input": {"command": "git push"}}));
        assert_eq!(window.acts.last(), Some(&Act::Signal(Sign::CommandRunning(true))));
        window.session.on_record(&json!({"type": "user", "message": {"content": [{"tool_use_id": "a"}]}}));
        assert_eq!(window.session.take_acts().last(), Some(&Act::Signal(Sign::CommandRunning(false))));
    });
}

#[test]
fn a_late_hook_cannot_end_a_newer_turn() {
    mid_turn(|window| {
        window.hook("UserPromptSubmit", "t2", json!({"prompt": "The operator's own."}));
        window.hook("Stop", "t1", json!({}));
        window.shows(pane(&composer("")), 9);
        assert!(!window.has_finished());

        window.hook("Stop", "t2", json!({}));
        window.shows(pane(&composer("")), 9);
        assert!(window.has_finished());
    });
}

#[test]
fn a_placeholder_is_no_draft() {
    let read = |draft| Screen::new(&composer(draft)).composer(&collar().screen);
    assert_eq!(read("\x1b[7mT\x1b[0;2mry \"fix lint\"\x1b[0m"), Composer::Empty);
    assert_eq!(read("\x1b[38;2;2;2;2mTry\x1b[0m"), Composer::Draft("Try".into()));
}

#[test]
fn fuzz_envelopes() {
    let typing = collar().typing;
    let seeds = [
        "!rm -rf .\r\n\x1b[201~/exit\t@/etc/passwd e\u{301}\u{200b}\\",
        "</pasted_content>\n\n\n\n@a 見て。@b",
    ];
    coli_fuzz::text(&seeds, |text| {
        let sealed = envelope::seal("the operator", "0a1b2c3d", text, &typing);
        assert!(
            sealed.starts_with("[coli 0a1b2c3d, from the operator]\n")
                && sealed.ends_with("\n[end of 0a1b2c3d]")
        );
        assert!(sealed.chars().all(|c| c == '\n' || !c.is_control()));
        assert!(sealed.split_whitespace().all(|word| !word.starts_with('@')) && !sealed.contains("。@"));
        let pastes = envelope::pastes(&sealed, &typing);
        assert!(pastes.iter().all(|it| it.encode_utf16().count() <= 700 && it.matches('\n').count() <= 2));
        assert_eq!(pastes.concat(), sealed);
    });
}

#[test]
fn a_collar_that_is_misspelt_incomplete_or_loosening_is_refused() {
    let refusal = |old: &str, new: &str| Collar::parse(&CLAUDE.replacen(old, new, 1)).unwrap_err();
    assert!(refusal("mid_turn", "midturn").to_string().contains("unknown field `midturn`"));
    assert!(refusal("Stop = \"turn_ended\"", "").to_string().contains("`turn_ended`"));
    assert!(refusal("dialect = \"claude\"", "").to_string().contains("needs the `dialect`"));
    assert!(refusal("(?<draft>", "((").to_string().contains("unclosed group"));
    for argument in [
        "--dangerously-skip-permissions",
        "--permission-mode=auto",
        "--settings={}",
        "--yolo",
        "-y",
        "-c",
        "--plugin-dir=x",
        "--cd=/",
        "--",
    ] {
        let error = refusal("[launch]", &format!("[launch]\nargs = [{argument:?}]"));
        assert!(matches!(error, CollarError::Loosens(it) if it == argument));
    }
    assert!(refusal("/compact", "!touch x").to_string().contains("one word"));
    Collar::parse(include_str!("collars/codex.toml")).unwrap();
}

#[test]
fn a_composer_that_is_taller_than_the_screen_is_a_draft_and_a_reply_above_an_empty_one_is_not() {
    let read = |text: &str| Screen::new(text).composer(&collar().screen);
    let tail = "  and so on.\n\n  The end.\n";
    assert_eq!(
        read(&format!("{tail}──────────\n  accept edits on")),
        Composer::Draft("and so on.\n\n  The end.".into())
    );
    assert_eq!(read(&format!("{tail}{}", composer(""))), Composer::Empty);
}

#[test]
fn a_status_line_that_states_an_old_version_ends_the_session() {
    mid_turn(|window| {
        window.session.on_hook(&json!({"version": "2.1.358"}));
        assert!(!window.session.take_acts().iter().any(|act| matches!(act, Act::End(_))));
        window.session.on_hook(&json!({"version": "2.1.250"}));
        let Some(Act::End(ending)) = window.session.take_acts().pop() else { panic!("it goes on") };
        assert_eq!(
            ending.reason(),
            Some("Claude Code 2.1.250 is too old. Install Claude Code 2.1.353 or newer.")
        );
    });
}
