//! A backup of a task in mid-conversation, restored where nothing is.

use std::fs;

use coli_model_server::{Gate, Reply};

use super::Rig;

#[test]
fn a_backup_restores_into_an_empty_home_and_its_tasks_resume() {
    let gate = Gate::new();
    let rig = Rig::working([Reply::bash("echo early >notes.txt"), Reply::bash("true").held_at(&gate)]);
    let world = &rig.world;
    rig.dispatch();
    gate.wait_until_reached();
    world.ok(&["cancel", "LOC-1"]);
    gate.release();
    let conversation = world.task("LOC-1")["conversation"].clone();
    assert_eq!(world.json(&["backup", "../saved"])["transcripts"], 1);
    world.ok(&["daemon", "stop"]);

    let transcripts =
        world.variable("CLAUDE_CONFIG_DIR").unwrap_or(world.home.join(".claude")).join("projects");
    for dir in [world.config_dir(), world.state_dir(), transcripts, world.root.join("app-worktrees")] {
        fs::remove_dir_all(dir).unwrap();
    }
    world.coli(&["restore", "../saved"]).exits(0).prints("1 task, 1 config file and 1 transcript");
    world.ok(&["resume", "LOC-1"]);
    let task = rig.draft();
    assert_eq!(task["conversation"], conversation);
    assert_eq!(rig.turns().iter().filter(|turn| **turn == 0).count(), 1, "the conversation began again");
    assert_eq!(world.git(&["show", &format!("{}:notes.txt", task["branch"].as_str().unwrap())]), "early");
}
