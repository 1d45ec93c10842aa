//! From `coli run` to a landed change. The tests of hosts play the same scenario there.

use super::*;
use crate::world::each;

/// Triage says to do it. The work writes the flag and commits it.
pub fn model() -> ModelServer {
    let model = ModelServer::start(steps([]));
    model.allow_commands();
    model
}

/// `world` has a check for the flag, and its agents on `host` speak to `model`.
pub fn run_and_land(world: &World, model: &ModelServer, agent: Agent, host: &str) {
    let run = ["run", "Add a --verbose flag", "--model", model_of(agent), "--host", host, "--json"];
    let task = world.coli(&run).exits(0).json();

    assert_eq!((&task["status"], &task["checks"][0]["passed"]), (&json!("pr_open"), &json!(true)), "{task}");
    assert_eq!(task["workplace"]["host"].as_str().unwrap_or("local"), host);
    assert_eq!(each(&task["spend"], "kind"), ["triage", "work"]);
    assert!(model.requests().iter().all(|request| request.agent == agent));
    // coli would have committed the flag under another subject, had the agent been unable to.
    assert_eq!(world.git(&["log", "--format=%s", task["branch"].as_str().unwrap()]), "Add the flag\nStart");

    world.ok(&["ready", "LOC-1"]);
    world.ok(&["land", "LOC-1"]);
    world.wait_for("LOC-1", "done");
    assert_eq!(world.git(&["show", "main:flag.txt"]), "verbose");
    assert_eq!(std::fs::read_to_string(world.repo.join("flag.txt")).unwrap(), "verbose\n");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

fn run_takes_a_task_to_a_landed_change(agent: Agent) {
    let rig = rig(json!({}), steps([]));
    run_and_land(&rig.world, &rig.model, agent, "local");
}

with_each_agent!(run_takes_a_task_to_a_landed_change);
