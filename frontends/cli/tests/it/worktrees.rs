//! A task's worktree from the command line: its setup, its shell and its checkpoints.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::world::{World, each, eventually, write};

#[test]
fn checkpoints_are_listed_and_rewound_to() {
    let world = World::new();
    let task = world.manual_task("By hand");
    let dir = Path::new(task["worktree"].as_str().unwrap());
    world.coli(&["checkpoints", "LOC-1"]).exits(0).notes("no checkpoint yet");
    write(&dir.join("notes.txt"), "first");
    world.ok(&["cancel", "LOC-1"]);
    write(&dir.join("notes.txt"), "second");

    world.coli(&["rewind", "LOC-1", "2"]).refuses(1, "no checkpoint 2");
    world.coli(&["rewind", "loc-1", "1"]).exits(0).prints("coli rewind LOC-1 2");
    assert_eq!(fs::read_to_string(dir.join("notes.txt")).unwrap(), "first");
    assert_eq!(
        each(&world.json(&["checkpoints", "LOC-1"]), "reason"),
        ["when it was stopped", "before the rewind to 1"]
    );

    fs::remove_dir_all(dir).unwrap();
    world.coli(&["shell", "LOC-1"]).refuses(1, "is gone");
    world.ok(&["rewind", "LOC-1", "2"]);
    let shell = world
        .coli_reading(&["shell", "LOC-1"], "read -r notes <notes.txt; echo $notes $COLI_TASK $COLI_PORT");
    shell.exits(0).prints(&format!("second LOC-1 {}", task["port"]));
}

/// Only Linux lets a runner adopt a process that has shed its parent, its session and its environment.
#[cfg(target_os = "linux")]
#[test]
fn a_process_that_covers_its_tracks_still_ends_with_its_command() {
    let world = World::new();
    let [env, setsid, sleep] =
        ["env", "setsid", "sleep"].map(|name| which::which(name).unwrap().display().to_string());
    let setup = format!(
        "({env} -i HOME=\"$HOME\" {setsid} /bin/sh -c 'echo $$ >../pid; exec {sleep} 600' >/dev/null 2>&1 &)
         (true & echo $! >../brief); read brief <../brief
         until test -s ../pid && ! kill -0 $brief 2>/dev/null; do {sleep} 0.05; done; echo Ready"
    );
    world.configure("config.json", json!({"repos": [{"path": world.repo, "setup": setup}]}));
    let task = world.manual_task("By hand");
    assert_eq!(task["setup"]["output"].as_str().map(str::trim), Some("Ready"), "{task}");
    let pid = fs::read_to_string(world.root.join("app-worktrees/pid")).unwrap().trim().parse().unwrap();
    assert_eq!(coli_os::ProcessId::of(pid), None);
    world.coli(&["show", "LOC-1"]).exits(0).prints("setup passed");
}

#[test]
fn a_shells_secret_outlives_a_crash_of_the_daemon_and_not_a_stop() {
    let world = World::new();
    world.ok(&["daemon", "start"]);
    let setup = "test ${#API_KEY} = 18 && test $MODE = own";
    world.configure("config.json", json!({"repos": [{"path": world.repo, "setup": setup}]}));
    world.ok(&["config", "reload"]);
    let variables = [("API_KEY", "made-up-0123456789"), ("MODE", "own")];
    let update = || world.coli_with(&["env", "update"], |coli| coli.envs(variables)).exits(0);
    assert!(!update().prints("API_KEY").prints("MODE").stdout.contains("made-up"));

    // A client that gives no variables, as one on another machine.
    let dispatch = |title| {
        let key = world.ok(&["issue", "add", title]).trim().to_owned();
        let request = json!({"type": "dispatch", "key": key, "manual": true, "root": world.repo});
        world.socket().unwrap().request(&request).unwrap().unwrap();
        key
    };
    let is_set_up = |key: &str| eventually("the setup", || world.task(key)["setup"]["passed"].as_bool());
    world.crash_daemon();
    assert!(is_set_up(&dispatch("After a crash")));

    world.ok(&["daemon", "stop"]);
    let key = dispatch("After a stop");
    eventually("the wait", || world.ok(&["why", &key]).contains("coli env update").then_some(()));
    assert_eq!(world.json(&["env"])["lacking"], json!(["API_KEY"]));
    update();
    assert!(is_set_up(&key));
}
