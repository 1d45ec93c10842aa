//! The board, the table and one task.

use coli_protocol::{
    Activity, ActivityKind, ActivityPage, Change, Command, LoggedActivity, State, Status, TaskChange, Version,
};
use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::sample::{ago, key};
use super::{Rig, options};

#[test]
fn the_board() {
    Rig::new().pin("board");
    Rig::on(State::default(), options()).pin("board_empty");
}

#[test]
fn the_table_sorts() {
    let mut rig = Rig::new();
    rig.keys(":t\n").pin("tasks");
    assert_eq!(rig.keys("og").selected(), "ENG-2");
    assert_eq!(rig.keys("Og").selected(), "ENG-41");
}

#[test]
fn a_task_in_full() {
    let mut rig = Rig::new();
    rig.keys(":eng-9\n").pin("task");
    let line = |text: &str| Activity::new(ago(5), ActivityKind::Said, text);
    let page = |version, text, more| {
        Ok(ActivityPage::builder()
            .activity(vec![LoggedActivity::new(Version(version), line(text))])
            .more(more)
            .build()
            .into())
    };
    rig.reply(page(1, "On the first page.", true));
    let asked = rig.reply(page(2, "On the second.", false));
    assert!(matches!(asked, Command::Logs { after: Some(Version(1)), .. }));
    rig.apply(Change::Task { key: key(9), change: TaskChange::Activity(line("And live.")) });
    rig.keys("l").shows("On the first page.").shows("On the second.").shows("And live.");
    rig.keys("l").shows("operator, delivered");
    rig.keys("l").shows("failed with status 101").shows("handshake ... FAILED");
    rig.keys("l").shows("unpriced");
}

#[test]
fn a_task_shows_the_ports_of_its_worktree() {
    let mut rig = Rig::new();
    rig.change("ENG-9", |task| task.port = Some(10_020));
    rig.keys(":ENG-9\n").shows("10020 to 10029");
}

#[test]
fn the_selection_follows_its_task_and_is_restored() {
    let mut rig = Rig::new();
    assert_eq!(rig.selected(), "ENG-7");
    rig.change("ENG-7", |task| (task.status, task.question) = (Status::Queued, None));
    assert_eq!(rig.selected(), "ENG-7");
    assert_eq!(rig.keys("j\n").selected(), "ENG-21");

    let mut next = Rig::on(rig.state.clone(), crate::Options { place: Some(rig.app.place()), ..options() });
    next.shows("board > ENG-21");
    assert_eq!(next.keys("q").selected(), "ENG-21");
}

#[test]
fn a_whole_key_filters_to_that_task_alone() {
    for view in [":board\n", ":tasks\n"] {
        let mut rig = Rig::new();
        assert_eq!(rig.keys(view).keys("/eng-4\n").selected(), "ENG-4");
        let screen = rig.screen(200, 50);
        assert!(!screen.contains("ENG-41") && !screen.contains("ENG-14"), "{screen}");
        rig.keys("\x1b").shows("ENG-41");
    }
}

#[test]
fn tab_visits_what_needs_the_operator_most_urgent_first() {
    let mut rig = Rig::new();
    rig.keys(":eng-2\n");
    let visited: Vec<_> = (0..4).map(|_| rig.keys("\t").selected()).collect();
    assert_eq!(visited, ["ENG-7", "ENG-9", "ENG-14", "ENG-7"]);
}

#[test]
fn a_click_selects_and_a_second_opens() {
    let mut rig = Rig::new();
    let screen = rig.screen(200, 50);
    let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains("ENG-41")).unwrap();
    let column = line[..line.find("ENG-41").unwrap()].chars().count();
    let click = MouseEvent {
        kind: MouseEventKind::Down(MouseButton::Left),
        column: column as u16,
        row: row as u16,
        modifiers: KeyModifiers::NONE,
    };
    for depth in [1, 2] {
        rig.step(|app, cx| app.on_event(Event::Mouse(click), cx));
        assert_eq!((rig.selected().as_str(), rig.app.stack.len()), ("ENG-41", depth));
    }
}
