//! What holds in every view: feedback, confirmations, forms, a lost daemon.

use coli_protocol::{Change, Command, Error, Status, TaskChange, command, reply};
use crossterm::event::Event;
use ratatui::style::Color;

use super::sample::{self, key};
use super::{Rig, options};
use crate::cx::LoopAction;
use crate::views::{Help, VIEWS};

#[test]
fn the_help_and_the_forms() {
    Rig::new().keys("?").pin("help");
    Rig::new().keys(":help\n").shows("board > help");
    Rig::new().keys("a").pin("form_answer");
    Rig::new().keys("n").pin("form_new_issue");
    Rig::new().keys("m").pin("form_edit");
    Rig::new().keys("M").pin("form_message");
    Rig::new().keys("c").pin("form_dispatch");
}

#[test]
fn the_manual_lists_the_keys_that_there_are() {
    expect_test::expect_file!["../../../../docs/keys.md"].assert_eq(&Help::as_markdown());
}

#[test]
fn no_view_takes_a_key_that_moves() {
    for view in VIEWS {
        for name in (view.keys)().iter().flat_map(|key| key.names) {
            assert!(crate::keys::lookup(crate::keys::MOTIONS, name).is_none(), "{name} in {}", view.name);
        }
    }
}

#[test]
fn what_is_hard_to_undo_asks_first_and_feedback_is_the_reply() {
    for (key_pressed, expected) in [
        ("x", Command::from(command::Cancel::new(key(7)))),
        ("d", command::Ready::new(key(7)).into()),
        ("L", command::QueueLanding::new(vec![key(7)]).into()),
        ("U", command::Revert::new(key(7)).into()),
    ] {
        let mut rig = Rig::new();
        rig.keys(key_pressed).shows("(y/n)").keys("\n");
        assert!(rig.sent.is_empty());
        rig.keys(key_pressed).keys("y");
        assert!(rig.app.flash.is_none());
        assert_eq!(rig.reply(Err(Error::wrong_state("Not now."))), expected);
        rig.shows("! Not now.");
    }
}

#[test]
fn several_changes_land_from_one_form_and_a_discard_takes_a_reason() {
    let mut rig = Rig::new();
    rig.keys("B").shows("ENG-14").shows("checks: none ran, review: approved");
    let accepted = reply::Accepted::new(vec![key(14)], Vec::new());
    let sent = rig.keys("\t \n").reply(Ok(accepted.into()));
    assert_eq!(sent, command::QueueLanding::new(vec![key(14)]).when_green(true).into());
    rig.shows("In the landing queue: ENG-14.");

    rig.keys(":task ENG-12\n").sent.clear();
    let sent = rig.keys("NToo risky\n").reply(Ok(reply::Done::default().into()));
    assert_eq!(sent, command::Discard::new(key(12)).reason("Too risky".to_owned()).into());
}

#[test]
fn pasted_text_presses_no_key() {
    let mut rig = Rig::new();
    rig.step(|app, cx| app.on_event(Event::Paste("DyLyr".into()), cx));
    rig.keys("x").step(|app, cx| app.on_event(Event::Paste("y".into()), cx));
    assert!(rig.sent.is_empty());
    rig.keys("nM").step(|app, cx| app.on_event(Event::Paste("one\rtwo".into()), cx));
    assert!(
        matches!(rig.keys("\n").reply(Ok(reply::Keys::new(Vec::new()).into())), Command::Send { text, .. } if text == "one\ntwo")
    );
}

#[test]
fn a_lost_daemon_is_shown_and_nothing_is_sent_or_lost() {
    let mut rig = Rig::new();
    rig.step(|app, cx| app.on_connection(false, cx));
    rig.shows("The daemon is not there.").keys("r").shows("nothing was sent");
    rig.keys("MUse tabs.\n").shows("nothing was sent").shows("Use tabs.");
    assert!(rig.sent.is_empty());

    rig.step(|app, cx| app.on_connection(true, cx));
    rig.keys("\n").reply(Ok(reply::Keys::new(vec![key(7)]).into()));
    assert!(rig.shows("Sent to ENG-7.").app.form.is_none());
}

#[test]
fn a_view_that_could_not_ask_waits_and_asks_when_the_daemon_is_back() {
    let mut rig = Rig::new();
    rig.step(|app, cx| app.on_connection(false, cx));
    assert!(rig.keys(":audit\n").shows("Waiting for the daemon.").sent.is_empty());
    rig.step(|app, cx| app.on_connection(true, cx));
    assert_eq!(rig.sent.len(), 1);
}

#[test]
fn a_filter_does_not_hide_that_a_task_is_gone() {
    let mut rig = Rig::new();
    rig.keys(":task ENG-7\n/work\n").apply(Change::Task { key: key(7), change: TaskChange::Removed });
    rig.shows("ENG-7 has been forgotten.");
}

#[test]
fn each_question_gets_an_option_or_words() {
    for (typed, first) in [
        ("a2\nen\n", "Plain files"),
        ("a↓↓Both\nen\n", "Both"),
        ("aBoth\ten\x13", "Both"),
        ("a1000 or 1024\nen\n", "1000 or 1024"),
        ("a2 of them\nen\n", "2 of them"),
        ("a12\nen\n", "12"),
        ("aone⏎two↑!\nen\n", "one!\ntwo"),
    ] {
        let Command::Answer { answers, question, .. } =
            Rig::new().keys(typed).reply(Ok(reply::Done::default().into()))
        else {
            panic!()
        };
        assert_eq!((answers, question.is_some()), (vec![first.to_owned(), "en".to_owned()], true));
    }
}

#[test]
fn a_form_with_text_closes_on_the_second_escape_and_hands_it_to_the_editor() {
    let mut rig = Rig::new();
    rig.keys("MHalf\x0f\x1b").shows("Press esc again");
    assert!(matches!(&rig.loop_actions[..], [LoopAction::EditText(text)] if text == "Half"));
    assert!(rig.keys("\x1b").app.form.is_none());
}

#[test]
fn a_new_issue_is_filed_and_then_dispatched() {
    let mut rig = Rig::new();
    let filed = rig.keys("nAdd a flag\x13").reply(Ok(reply::Key::new(key(50)).into()));
    assert!(matches!(filed, Command::CreateIssue { issue, .. } if issue.title == "Add a flag"));
    assert!(
        matches!(rig.reply(Ok(reply::Done::default().into())), Command::Dispatch { key: sent, .. } if sent == key(50))
    );
}

#[test]
fn the_bar_completes_and_names_what_there_is() {
    Rig::new().keys(":bo\t").shows(":board");
    Rig::new().keys(":t\t\t\n").shows("board > ENG-7");
    Rig::new().keys(":task eng-1\t\n").shows("board > ENG-12");
    Rig::new().keys(":task\n").shows("board > ENG-7");
    Rig::new().keys(":nope\n").shows("There is no view \"nope\". There are: board,");
}

#[test]
fn a_failure_is_notified() {
    let mut rig = Rig::new();
    rig.change("ENG-4", |task| (task.status, task.error) = (Status::Error, Some("No.\x1b[2J".into())));
    assert!(
        matches!(&rig.loop_actions[..], [LoopAction::Notify { title, body }] if title == "ENG-4 has failed" && body == "No.␛[2J")
    );
}

#[test]
fn without_colour_the_screen_says_the_same() {
    let mut plain = Rig::on(sample::state(), crate::Options { color: false, ..options() });
    assert!(
        plain.buffer(120, 35).content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset))
    );
    assert_eq!(plain.screen(120, 35), Rig::new().screen(120, 35));
}

#[test]
fn the_header_counts_what_a_running_session_has_used_since_its_last_entry() {
    let mut rig = Rig::new();
    let tokens = coli_protocol::Tokens::builder().input(5_116_400).build();
    let change = coli_protocol::SessionChange::Tokens { tokens };
    rig.shows("756.6k tok");
    rig.apply(coli_protocol::Change::Session { key: coli_protocol::SessionId::new("ENG-4.1"), change });
    rig.shows("5.8M tok");
}
