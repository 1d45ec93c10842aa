//! `coli demo` at a terminal.

use std::fs;

use super::pane::Pane;
use crate::world::{World, eventually};

#[test]
fn the_demo_reviews_a_change_and_has_a_todo_list() {
    let world = World::new();
    let pane = Pane::open(&world, &["demo"]);
    pane.sees("scripted agent").press(&[":issues", "Enter"]).sees("List the units");
    pane.press(&["/missing", "Enter"]).no_longer_sees("negative numbers").press(&["D", "y"]);
    pane.press(&[":board", "Enter", "/missing", "Enter"]).sees("draft").press(&["V"]).sees("Instructions");
    pane.press(&["C-s"]).sees("I have pointed at each file once.").press(&["v"]).sees("[verdict]");
    pane.press(&["n", "n"])
        .sees("[consider]")
        .press(&["p"])
        .sees("The ticked findings")
        .press(&["Enter"])
        .sees("Sent to LOC-6");
    pane.press(&[":todo", "Enter"]).sees("as an agent ranked it").sees("Dispatch it");
    pane.press(&["q"]).has_ended_cleanly();
}

#[test]
fn the_demo_has_a_plan_to_approve() {
    let world = World::new();
    let pane = Pane::open(&world, &["demo"]);
    pane.sees("scripted agent")
        .press(&[":plans", "Enter"])
        .sees("draft, valid")
        .press(&["Enter"])
        .sees("Wave 3")
        .sees("overlap in notes");
    pane.press(&["U", "y"])
        .sees("Published.")
        .press(&["D"])
        .sees("and start the work")
        .press(&["y"])
        .sees("blocked")
        .sees("pr open");
    pane.press(&["I"]).sees("Passed alone").press(&["A", "y"]).sees("Integrate LOC-").sees("draft");
    pane.press(&[":plan A handbook", "Enter"])
        .sees("Wave 3")
        .press(&["M", "Why so few?", "Enter"])
        .sees("The planner has replied");
    pane.press(&[":board", "Enter", "q"]).has_ended_cleanly();
}

#[test]
fn the_demo_works_any_issue_reads_messages_attaches_and_starts_afresh() {
    let world = World::new();
    world.configure("config.json", r#"{"demo": true}"#);
    let directories = || fs::read_dir(world.root.join("tmp")).unwrap().map(|entry| entry.unwrap().path());
    let pane = Pane::open(&world, &[]);
    pane.press(&[":proposals", "Enter", "n", "Add stones", "Enter"])
        .sees("waiting for you")
        .press(&["Enter"]);
    pane.sees("File this issue").press(&["C-s"]).sees("Filed as LOC-").no_longer_sees("File this issue");
    pane.sees("scripted agent").press(&[":issues", "Enter"]).sees("List the units");
    pane.press(&["/missing", "Enter"]).no_longer_sees("negative numbers").press(&["D", "y"]);
    pane.press(&[":board", "Enter", "/missing", "Enter"]).sees("draft").press(&["v"]).sees("notes/LOC-6.md");
    pane.press(&["q", "Enter", "Enter", "M", "Mind the miles", "Enter"])
        .sees("I have read your message: Mind");
    pane.sees("nothing to add").press(&["s"]);
    // It asks first if the session has not ended yet.
    eventually("the stand-in", || {
        let screen = pane.screen();
        if screen.contains("take over its conversation?") {
            pane.press(&["y"]);
        }
        screen.contains("This is a stand-in").then_some(())
    });
    pane.press(&["Enter"]).sees("scripted agent");

    let first = directories().next().unwrap();
    pane.press(&["C-l", "R"]);
    eventually("another demo", || directories().find(|dir| *dir != first && !first.exists()));
    pane.sees("Needs Input").press(&["q"]).has_ended_cleanly();
    assert_eq!(directories().count(), 0);
    assert!(!world.state_dir().exists());
}
