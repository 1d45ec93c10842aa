//! The task commands, on tasks that need no agent.

use std::path::Path;

use serde_json::{Value, json};

use crate::world::{World, each, write};

#[test]
fn an_unknown_key_is_refused_by_every_command() {
    let world = World::new();
    let plain = [
        "dispatch", "show", "logs", "diff", "why", "cancel", "resume", "force", "ready", "land", "shell",
        "forget", "split", "discard", "revert",
    ];
    let others = [
        &["answer", "yes"][..],
        &["send", "hello"],
        &["edit", "--model=opus"],
        &["wait", "--until=done"],
        &["logs", "-f"],
    ];
    for command in plain.iter().map(std::slice::from_ref).chain(others) {
        world.coli(&[&command[..1], &["LOC-9"], &command[1..]].concat()).refuses(1, "LOC-9");
    }
    assert_eq!(world.json(&["ls"]), json!([]));
}

#[test]
fn a_command_for_another_state_is_refused_and_changes_nothing() {
    let world = World::new();
    let task = world.manual_task("By hand");
    for command in [
        &["ready", "LOC-1"][..],
        &["land", "LOC-1"],
        &["force", "LOC-1"],
        &["answer", "LOC-1", "1"],
        &["split", "LOC-1"],
    ] {
        world.coli(command).refuses(1, "LOC-1");
    }
    assert_eq!(world.task("LOC-1"), task);
}

#[test]
fn one_refused_key_does_not_hold_up_the_others() {
    let world = World::new();
    world.ok(&["pause"]);
    world.ok(&["issue", "add", "One"]);
    world.ok(&["issue", "add", "Two"]);
    world.coli(&["dispatch", "LOC-1", "LOC-9", "LOC-2"]).exits(1).prints("Two").notes("LOC-9");
    world.coli(&["ls"]).exits(0).notes("Paused");
    assert_eq!(each(&world.json(&["ls"]), "status"), ["queued"; 2]);
}

#[test]
fn why_names_the_blocker_then_the_pause() {
    let world = World::new();
    world.ok(&["pause"]);
    world.ok(&["issue", "add", "First"]);
    world.ok(&["issue", "add", "Second", "--blocked-by", "LOC-1"]);
    world.ok(&["dispatch", "LOC-2"]);
    world.wait_for("LOC-2", "blocked");
    let why = world.json(&["why", "LOC-2"]);
    assert_eq!((&why["waits_for"], &why["on"]), (&json!("blockers"), &json!(["LOC-1"])));

    assert_eq!(world.json(&["force", "LOC-2"])["blockers"][0]["kind"], "merge");
    world.coli(&["why", "LOC-2"]).exits(0).prints("coli unpause");
    world.ok(&["unpause"]);
    world.wait_for("LOC-2", "needs_input");
    let wait = world.coli(&["wait", "LOC-2", "--until", "done", "--timeout", "0.1"]);
    wait.refuses(1, "LOC-2 is waiting for an answer.");
}

#[test]
fn wait_ends_on_the_status_a_timeout_or_the_tasks_end() {
    let world = World::new();
    world.ok(&["pause"]);
    world.ok(&["issue", "add", "Slow"]);
    world.ok(&["dispatch", "LOC-1"]);
    world.coli(&["wait", "LOC-1", "--until", "queued,done", "--timeout", "0"]).exits(0).prints("queued");
    world.coli(&["wait", "LOC-1", "--until", "done", "--timeout", "0.1"]).refuses(1, "LOC-1 is queued");

    let (stopped, opened) = (
        world.spawn(&["wait", "LOC-1", "--until=interrupted"]),
        world.spawn(&["wait", "LOC-1", "--until=pr_open"]),
    );
    world.ok(&["cancel", "LOC-1"]);
    stopped.finish().exits(0);
    assert_eq!(world.json(&["resume", "LOC-1"])["status"], "queued");
    world.ok(&["issue", "close", "LOC-1", "--cancelled"]);
    opened.finish().refuses(1, "LOC-1 is cancelled");
}

#[test]
fn logs_f_prints_each_line_once_and_ends_when_the_task_stops() {
    let world = World::new();
    world.manual_task("Logged");
    let mut following = world.spawn(&["logs", "LOC-1", "--follow", "--json"]);
    following.expect("\n");
    world.crash_daemon();
    world.ok(&["cancel", "LOC-1"]);
    assert_eq!(Value::from(following.finish().exits(0).json_lines()), world.json(&["logs", "LOC-1"]));
}

#[test]
fn the_worktree_can_be_entered_and_its_change_read() {
    let world = World::new();
    let task = world.manual_task("By hand");
    let worktree = task["worktree"].as_str().unwrap();
    world
        .coli_reading(&["shell", "LOC-1"], "pwd; echo more >> README.md; exit 7\n")
        .exits(7)
        .prints(worktree);
    write(&Path::new(worktree).join("new.txt"), "\u{1b}[2J\n");
    let diff = world.ok(&["diff", "LOC-1"]);
    assert!(
        diff.contains("\n+more\n") && diff.contains("\n+\u{1b}[2J\n"),
        "a pipe gets it unchanged: {diff}"
    );
    assert!(!world.at_terminal(&["diff", "LOC-1"]).finish().prints("+more").stdout.contains("\u{1b}[2J"));
}

#[test]
fn options_and_messages_are_kept_for_the_next_session() {
    let world = World::new();
    world.coli(&["send", "@all", "Anyone?"]).refuses(1, "nobody got the message");
    world.manual_task("By hand");
    let edited = world.json(&["edit", "LOC-1", "--model", "opus", "--instructions", "Be brief."]);
    assert_eq!((&edited["model"], &edited["instructions"]), (&json!("opus"), &json!("Be brief.")));
    let edited = world.json(&["edit", "LOC-1", "--model", ""]);
    assert_eq!((&edited["model"], &edited["instructions"]), (&Value::Null, &json!("Be brief.")));

    world.coli_reading(&["send", "LOC-1", "-", "--no-wake"], "From stdin\n").exits(0);
    assert_eq!(world.json(&["send", "@all", "To everyone"]), json!({"keys": ["LOC-1"]}));
    let messages = &world.task("LOC-1")["messages"];
    assert_eq!(
        (each(messages, "text"), each(messages, "state")),
        (vec!["From stdin", "To everyone"], vec!["queued"; 2])
    );
}

#[test]
fn show_has_every_message_and_no_commit_to_the_task_writes_one_again() {
    let world = World::new();
    world.manual_task("Hears much");
    let texts = Vec::from_iter((0..105).map(|number| format!("Note {number}.")));
    for text in &texts {
        world.ok(&["send", "LOC-1", text, "--no-wake"]);
    }
    world.ok(&["daemon", "stop"]);
    let store = rusqlite::Connection::open(world.state_dir().join("state.db")).unwrap();
    store
        .execute(
            "UPDATE messages SET is_delivered = 1, message = json_set(message, '$.state', 'delivered')",
            [],
        )
        .unwrap();
    let in_rows = "SELECT count(*) FROM entities WHERE record || notes LIKE '%Note 0.%'";
    assert_eq!(store.query_row(in_rows, [], |row| row.get::<_, u32>(0)), Ok(0));

    assert_eq!(each(&world.json(&["ls"])[0]["messages"], "text"), texts[85..]);
    assert_eq!(each(&world.json(&["show", "LOC-1"])["messages"], "text"), texts);
}

#[test]
fn forget_asks_at_a_terminal_and_keeps_the_issue() {
    let world = World::new();
    world.manual_task("Never mind");
    world.ok(&["cancel", "LOC-1"]);
    let mut forget = world.at_terminal(&["forget", "LOC-1"]);
    forget.expect("[y/N] ").send("n\n");
    forget.finish().exits(1);
    assert_eq!(each(&world.json(&["ls"]), "key"), ["LOC-1"]);

    world.at_terminal(&["forget", "LOC-1", "--yes"]).finish().exits(0);
    assert_eq!(world.json(&["ls"]), json!([]));
    world.ok(&["refresh"]);
    assert_eq!(each(&world.json(&["issue", "list"]), "key"), ["LOC-1"]);
}
