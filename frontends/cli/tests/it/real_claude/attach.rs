//! `coli attach`, with Claude Code's own terminal interface.

use coli_model_server::{Gate, Reply};
use serde_json::json;

use super::{COMMIT, Rig, summary, write_flag};
use crate::world::{Running, each, eventually, write};

const TYPED: &str = "Greetings from the keyboard";

#[test]
fn attach_takes_over_the_conversation_and_hands_it_back() {
    let gate = Gate::new();
    let rig = Rig::new({
        let gate = gate.clone();
        move |request| match request.assistant_turns {
            0 => write_flag().saying("Starting"),
            _ if request.latest.contains(TYPED) => Reply::text("Acknowledged"),
            _ if request.mentions("committed-it") => summary(),
            _ if request.mentions(TYPED) => Reply::bash(&format!("{COMMIT} && echo committed-it")),
            _ => Reply::text("Never sent").held_at(&gate),
        }
    });
    let world = &rig.world;
    // What a person has clicked through long before their first attach.
    let seen = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": ["dummy"]},
        "projects": {world.repo.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
    });
    write(&world.home.join(".claude.json"), &seen.to_string());
    rig.dispatch();
    gate.wait_until_reached();
    let agent = rig.agent_pid();

    let mut attach = Running::at_terminal(world.command(&["attach", "LOC-1"]).env("TERM", "xterm"));
    attach.expect("Starting");
    assert!(world.processes().iter().all(|process| process.pid != agent), "the agent was stopped first");
    assert_eq!(world.task("LOC-1")["hold"], "attached");
    world.coli(&["resume", "LOC-1"]).refuses(1, "attached");

    attach.send(TYPED);
    attach.expect("keyboard").send("\r");
    attach.expect("Acknowledged").send("/exit");
    attach.expect("exit").send("\r");
    attach.expect("[Y/n] ").send("\n");
    attach.finish().exits(0);

    eventually("the background agent", || {
        rig.model.requests().iter().any(|request| request.mentions("committed-it")).then_some(())
    });
    let task = rig.draft();
    assert_eq!(each(&task["spend"], "kind"), ["work", "attach", "work"]);
    assert_eq!(task["spend"][1]["incomplete"], true);
}
