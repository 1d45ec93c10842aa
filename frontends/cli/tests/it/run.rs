//! `coli run`, as far as it goes with no agent installed.

use serde_json::json;

use crate::world::{World, each};

#[test]
fn with_no_agent_it_prints_the_implied_check_says_what_to_install_and_exits_3() {
    let world = World::new();
    world.commit("package.json", r#"{"scripts": {"test": "node test.js"}}"#);
    let run = world.coli(&["run", "Add a flag\n\nIt prints more."]).exits(3);
    run.notes("`npm test`, implied by package.json").prints("claude").prints("coli answer LOC-1");
    let task = world.task("LOC-1");
    assert_eq!((&task["status"], &task["question"]["kind"]), (&json!("needs_input"), &json!("setup")));
    let issue = &world.json(&["issue", "show", "LOC-1"])["issue"];
    assert_eq!((&issue["title"], &issue["description"]), (&json!("Add a flag"), &json!("It prints more.")));
    assert_eq!(world.git(&["status", "--porcelain", "--branch"]), "## main");
}

#[test]
fn an_unknown_key_is_refused_and_not_filed_as_text() {
    let world = World::new();
    world.coli(&["run", "LOC-7"]).refuses(1, "LOC-7");
    assert_eq!(world.json(&["issue", "list", "--all"]), json!([]));
}

#[test]
fn outside_a_repository_it_needs_to_be_told_one() {
    let world = World::new();
    let run = |args| world.coli_with(args, |run| run.current_dir(&world.root));
    let refused = run(&["run", "--manual", "Somewhere"]).notes("git repository").notes("`coli run LOC-1`");
    assert_ne!(refused.code, Some(0));
    assert_eq!(world.json(&["ls"]), json!([]));
    assert_eq!(
        run(&["run", "--manual", "LOC-1", "--repo", "./app", "--json"]).exits(3).json()["repo"],
        "app"
    );
}

#[test]
fn from_a_subdirectory_it_finds_the_repository() {
    let world = World::new();
    world.commit("src/deep/file", "");
    let run = world.coli_with(&["run", "--manual", "--json", "Down here"], |run| {
        run.current_dir(world.repo.join("src/deep"))
    });
    assert_eq!(run.exits(3).json()["repo_path"], json!(world.repo));
}

#[test]
fn ctrl_c_detaches_and_run_follows_again() {
    let world = World::new();
    world.ok(&["pause"]);
    let mut run = world.at_terminal(&["run", "Wait for it"]);
    run.expect("coli unpause").send("\x03");
    run.finish().exits(130).prints("coli run LOC-1");
    assert_eq!(each(&world.json(&["ls"]), "status"), ["queued"]);

    let mut run = world.at_terminal(&["run", "loc-1"]);
    run.expect("coli unpause");
    world.crash_daemon();
    run.expect("The daemon is back");
    world.ok(&["issue", "close", "LOC-1", "--cancelled"]);
    run.finish().exits(1).prints("LOC-1 was cancelled");
}

#[test]
fn at_a_terminal_it_asks_and_ctrl_d_leaves_the_question_open() {
    let world = World::new();
    let mut run = world.at_terminal(&["run", "Needs an agent"]);
    run.expect("needs something put right").expect("your own words: ").send("1\n");
    // The agent is still missing, so it asks again.
    run.expect("needs something put right").expect("your own words: ").send("\x04");
    run.finish().exits(3);
    assert_eq!(world.task("LOC-1")["status"], "needs_input");
}

#[test]
fn a_question_that_is_settled_elsewhere_is_taken_back() {
    let world = World::new();
    let mut run = world.at_terminal(&["run", "Needs an agent"]);
    run.expect("your own words: ");
    world.ok(&["issue", "close", "LOC-1"]);
    run.finish().exits(1).prints("no longer waits");
}

#[test]
fn outside_a_repository_the_first_configured_one_is_used() {
    let world = World::new();
    world.configure("config.json", json!({"repos": [{"path": world.repo}]}));
    let run =
        world.coli_with(&["run", "--manual", "--json", "From home"], |run| run.current_dir(&world.home));
    assert_eq!(run.exits(3).json()["repo"], "app");
}

#[test]
fn following_again_ends_the_pause_of_a_stop() {
    let world = World::new();
    world.coli(&["run", "Needs an agent"]).exits(3);
    world.ok(&["daemon", "stop"]);
    let question = world.task("LOC-1")["question"].clone();
    assert_eq!(world.coli(&["run", "LOC-1", "--json"]).exits(3).json()["question"], question);
    assert!(world.json(&["daemon", "status"])["pause"].is_null());
}
