//! Questions from the agent, and messages to it.

use coli_model_server::{Gate, Reply};
use serde_json::json;

use super::Rig;
use crate::world::{each, eventually};

fn which_store() -> Reply {
    Reply::ask("Which store?", &["Postgres", "SQLite"])
}

#[test]
fn a_question_is_answered_and_a_mid_turn_message_is_delivered() {
    let gate = Gate::new();
    let rig = Rig::working([which_store(), Reply::bash("true").held_at(&gate)]);
    let world = &rig.world;
    world.coli(&["run", "Add a flag", "--no-triage"]).exits(3).prints("Which store?").prints("2  SQLite");
    world.ok(&["answer", "LOC-1", "Flat files, please"]);

    gate.wait_until_reached();
    world.ok(&["send", "LOC-1", "Mind the man page"]);
    eventually("the agent to accept it", || {
        (world.task("LOC-1")["messages"][0]["state"] == "accepted").then_some(())
    });
    gate.release();

    let task = rig.draft();
    assert_eq!(
        (each(&task["messages"], "state"), &task["messages"][0]["from"]),
        (vec!["delivered"], &json!("operator"))
    );
    let requests = rig.model.requests();
    assert!(requests[1].latest.contains("Flat files, please"), "{}", requests[1].latest);
    assert_eq!(requests.iter().filter(|request| request.latest.contains("Mind the man page")).count(), 1);
    assert_eq!(each(&task["spend"], "kind"), ["work"], "one session did it all");
}

#[test]
fn run_asks_at_the_terminal_and_ctrl_c_leaves_the_agent_at_work() {
    let gate = Gate::new();
    let rig = Rig::working([which_store(), Reply::bash("true").held_at(&gate)]);
    let mut run = rig.world.at_terminal(&["run", "Add a flag", "--no-triage"]);
    run.expect("Which store?").expect("your own words: ").send("2\n");
    gate.wait_until_reached();
    assert!(rig.model.requests()[1].latest.contains(r#""SQLite""#));
    run.send("\x03");
    run.finish().exits(130).prints("Detached");

    gate.release();
    rig.draft();
    assert_eq!(rig.turns(), [0, 1, 2, 3, 4]);
}

#[test]
fn an_agent_may_look_but_not_act_as_the_operator() {
    let coli = env!("CARGO_BIN_EXE_coli");
    let rig = Rig::working([
        Reply::bash(&format!("'{coli}' ls")),
        Reply::bash(&format!("'{coli}' issue add Mine")),
    ]);
    rig.dispatch();
    rig.draft();
    let results: Vec<_> =
        rig.model.requests().into_iter().filter_map(|request| request.last_tool_result).collect();
    assert!(!results[0].is_error && results[0].text.contains("LOC-1"), "{results:?}");
    assert!(results[1].is_error && results[1].text.contains("operator"), "{results:?}");
    assert_eq!(each(&rig.world.json(&["issue", "list"]), "key"), ["LOC-1"]);
}
