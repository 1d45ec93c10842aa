//! What every runtime has to do, or to declare that it does not.

use coli_model_server::{Agent, Gate, Reply};
use serde_json::json;

use super::*;
use crate::world::each;

with_each_agent!(
    edit_commit_and_usage,
    question,
    message,
    cancel_and_resume,
    read_only,
    quota_error,
    daemon_killed_mid_turn
);

fn edit_commit_and_usage(agent: Agent) {
    let rig = Rig::on(agent, steps([]));
    rig.dispatch();
    let task = rig.draft();
    assert_eq!(task["pr"]["title"], "Add the verbose flag");
    assert_eq!(
        (each(&task["spend"], "runtime"), &task["conversation"]["runtime"]),
        (vec![&*runtime_of(agent)], &json!(runtime_of(agent)))
    );

    let (entry, billed) = (&task["spend"][0], rig.model.billed());
    assert_eq!([&entry["tokens"]["input"], &entry["tokens"]["output"]], [billed.input, billed.output]);
    assert_eq!(
        (entry.get("cost_micro_usd").is_some(), &entry["incomplete"]),
        (capabilities(agent).cost, &json!(false))
    );
    assert_eq!(task["context"].is_object(), capabilities(agent).context);
}

fn question(agent: Agent) {
    let rig = Rig::on(agent, steps([Reply::ask("Which colour?", &["Red", "Blue"])]));
    rig.dispatch();
    let task = rig.world.wait_for("LOC-1", "needs_input,pr_open,error");
    let asked = &task["question"]["questions"][0];
    assert_eq!(
        (&asked["text"], each(&asked["options"], "label")),
        (&json!("Which colour?"), vec!["Red", "Blue"])
    );
    rig.world.ok(&["answer", "LOC-1", "Neither: mauve"]);
    assert_eq!(each(&rig.draft()["spend"], "kind"), ["work"]);
    assert!(rig.model.requests()[1].latest.contains("Neither: mauve"));
}

fn message(agent: Agent) {
    let gate = Gate::new();
    let rig = Rig::on(agent, steps([Reply::bash("true").held_at(&gate)]));
    rig.dispatch();
    gate.wait_until_reached();
    rig.world.ok(&["send", "LOC-1", "/clear @README and use tabs"]);
    eventually("a receipt", || (rig.world.task("LOC-1")["messages"][0]["state"] == "accepted").then_some(()));
    gate.release();

    let task = rig.draft();
    assert_eq!(
        (each(&task["messages"], "state"), each(&task["spend"], "kind")),
        (vec!["delivered"], vec!["work"])
    );
    let read_at =
        rig.model.requests().iter().position(|it| it.mentions("/clear @README and use tabs")).unwrap();
    assert_eq!(read_at == 1, capabilities(agent).steering);
}

fn cancel_and_resume(agent: Agent) {
    let rig = Rig::on(agent, |request| match request.mentions("was interrupted. Commands") {
        true => finish(request),
        false => Reply::bash("echo half > draft.txt; sleep 86400").saying("I begin with a draft."),
    });
    let is_sleeping = || rig.world.processes().iter().any(|process| process.args.join(" ") == "sleep 86400");
    rig.dispatch();
    eventually("the command", || is_sleeping().then_some(()));
    let stopped = rig.world.json(&["cancel", "LOC-1"]);
    assert!(stopped["status"] == "interrupted" && !is_sleeping() && rig.world.pids_of("runner").is_empty());

    // The conversation remembers its runtime, whatever the config says by now.
    let mut config: Value =
        serde_json::from_slice(&std::fs::read(rig.world.config_dir().join("config.json")).unwrap()).unwrap();
    config["routing"] = config["model"].take();
    config["model"] = model_of(if agent == Agent::Claude { Agent::Codex } else { Agent::Claude }).into();
    rig.world.configure("config.json", config);
    rig.world.ok(&["config", "reload"]);
    rig.world.ok(&["resume", "LOC-1"]);
    let task = rig.draft();
    assert_eq!(task["conversation"], stopped["conversation"]);
    let last = rig.model.requests().pop().unwrap();
    assert!(last.agent == agent && last.mentions("You are resolving LOC-1"));
    let billed = rig.model.billed().input;
    let (first, second) = (&task["spend"][0], &task["spend"][1]);
    assert_eq!(second["tokens"]["input"], billed - 100, "{task}");
    assert!(first["tokens"]["input"] == 100 || first["incomplete"] == true, "{task}");
}

fn read_only(agent: Agent) {
    let rig = Rig::on(agent, |request| match request.assistant_turns {
        _ if !is_triage(request) => Reply::text("Unreached.").held_at(&Gate::new()),
        0 => Reply::write("written.txt", "hi\n"),
        1 => Reply::bash("touch touched.txt; touch ~/touched.txt"),
        _ => verdict("needs_info", json!([])),
    });
    rig.world.ok(&["issue", "add", "Add a --verbose flag"]);
    rig.world.ok(&["dispatch", "LOC-1"]);
    let task = rig.world.wait_for("LOC-1", "needs_input,working,error");
    assert_eq!(task["triage"]["verdict"], "needs_info", "{task}");
    assert_eq!(rig.world.git(&["-C", task["worktree"].as_str().unwrap(), "status", "--porcelain"]), "");
    assert!(!rig.world.home.join("touched.txt").exists());
}

fn quota_error(agent: Agent) {
    let rig = Rig::on(agent, |_| Reply::out_of_allowance().with_quota(100, 4_000_000_000));
    rig.dispatch();
    rig.waits_for("LOC-1", "quota");
    let requests = rig.model.requests().len();
    rig.world.ok(&["issue", "add", "Another"]);
    rig.world.ok(&["dispatch", "LOC-2"]);
    rig.waits_for("LOC-2", "quota");
    rig.world.coli(&["ls"]).notes("is out of quota");
    assert_eq!((rig.model.requests().len(), &rig.world.task("LOC-2")["spend"]), (requests, &json!([])));
}

fn daemon_killed_mid_turn(agent: Agent) {
    let gate = Gate::new();
    let rig = Rig::on(agent, steps([Reply::bash("true"), Reply::bash("true").held_at(&gate)]));
    rig.dispatch();
    gate.wait_until_reached();
    rig.world.crash_daemon();
    gate.release();
    let task = rig.draft();
    assert_eq!(Vec::from_iter(rig.model.requests().iter().map(|it| it.assistant_turns)), [0, 1, 2, 3, 4]);
    assert_eq!(
        (each(&task["spend"], "kind"), &task["spend"][0]["tokens"]["input"]),
        (vec!["work"], &json!(rig.model.billed().input))
    );
}
