//! `coli demo`.

use std::fs;
use std::process::Command;

use crate::world::{World, each};

#[track_caller]
fn assert_nothing_is_left(world: &World) {
    assert_eq!(fs::read_dir(world.root.join("tmp")).unwrap().count(), 0, "its directory is still there");
    assert!(!world.state_dir().exists());
    assert_eq!(world.git(&["status", "--porcelain", "--branch"]), "## main");
}

#[test]
fn without_a_terminal_it_answers_itself_and_lands_everything() {
    let world = World::new();
    let demo =
        world.coli(&["demo"]).exits(0).notes("The agent is scripted").notes("How many bytes make a kilobyte");
    let demo =
        demo.notes("coli answer LOC-3 1").notes("blocked (by LOC-1)").prints("Convert bytes to kilobytes");
    assert!(!demo.stdout.contains("Multiply before dividing"), "a fix-up is no commit of its own on main");
    let place = |words| demo.stderr.find(words).unwrap_or_else(|| panic!("no {words:?} in {}", demo.stderr));
    assert!(place("coli land LOC-1") < place("LOC-2  working"));
    assert!(place("coli land LOC-5") < place("LOC-6  working"));
    assert!(demo.stdout.contains("What landed on main"));
    assert_nothing_is_left(&world);
}

#[test]
fn its_tasks_went_through_the_checks_and_the_split() {
    let world = World::new();
    let tasks = world.coli(&["demo", "--json"]).exits(0).json();
    assert_eq!(each(&tasks, "status"), ["done"; 6]);
    assert_eq!(each(&tasks[0]["spend"], "kind"), ["triage", "work", "work"]);
    assert_eq!(each(&tasks[0]["spend"], "runtime"), ["scripted"; 3]);
    assert_eq!(tasks[0]["checks"][0]["exit_code"], 0);
    assert_eq!(each(&tasks[3]["sub_issues"], "key"), ["LOC-5", "LOC-6"]);
    assert_eq!(each(&tasks[5]["blockers"], "key"), ["LOC-5"]);
}

#[test]
fn the_users_config_and_environment_do_not_reach_it() {
    let world = World::new();
    let git_dir = world.repo.join(".git");
    let head = world.git(&["rev-parse", "HEAD"]);
    // Opening one of these would hang the demo.
    let pipes = [world.configure("config.json", ""), world.home.join(".gitconfig")];
    pipes.iter().for_each(|file| fs::remove_file(file).unwrap());
    assert!(Command::new("mkfifo").args(&pipes).status().unwrap().success());
    world
        .coli_with(&["demo"], |demo| demo.env("COLINEAR_CONTEXT", "missing").env("GIT_DIR", &git_dir))
        .exits(0);
    pipes.iter().for_each(|file| fs::remove_file(file).unwrap());
    assert_eq!(world.git(&["rev-parse", "--all"]), head);
    assert_nothing_is_left(&world);
}

#[test]
fn with_json_at_a_terminal_the_questions_are_yours() {
    let world = World::new();
    let mut demo = world.at_terminal(&["demo", "--json"]);
    // Either may come first. The second options are 1024, and a split that is not dispatched.
    for _ in 0..2 {
        demo.expect("A number, or your own words: ").send("2\n");
    }
    demo.finish().exits(0).prints("1024 it is").prints("coli dispatch LOC-5").prints(r#""status": "done""#);
}

#[test]
fn ctrl_c_ends_it_and_cleans_up() {
    let world = World::new();
    let mut demo = world.at_terminal(&["demo", "--json"]);
    demo.expect("working").send("\x03");
    demo.finish().exits(130);
    assert_nothing_is_left(&world);
}

#[test]
fn without_git_it_says_so() {
    let world = World::new();
    fs::remove_file(world.root.join("bin/git")).unwrap();
    world.coli(&["demo"]).refuses(1, "Install git");
}
