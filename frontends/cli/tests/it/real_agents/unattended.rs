//! Budgets, the watchdog, the curfew and the context, from the command line.

use coli_model_server::Gate;

use super::*;
use crate::world::each;

#[test]
fn an_unpriced_agent_is_stopped_mid_turn_at_its_budget_with_a_checkpoint() {
    let rig = rig(json!({"model": "gpt-5.5", "budget": {"taskTokens": 5000}}), |request| {
        match request.assistant_turns {
            _ if request.mentions("was interrupted. Commands") => finish(request),
            0 => Reply::write("half.txt", "half\n"),
            1 => Reply::bash("true").having_read(5000),
            _ => Reply::text("Unreached.").held_at(&Gate::new()),
        }
    });
    rig.world
        .coli(&["run", "Add a --verbose flag", "--no-triage"])
        .exits(3)
        .prints("`budget.taskTokens` is 5000");
    eventually("the checkpoint", || rig.world.json(&["checkpoints", "LOC-1"]).get(0).cloned());
    rig.world.coli(&["answer", "LOC-1", "maybe"]).refuses(2, "1 to carry on");
    rig.world.ok(&["answer", "LOC-1", "1"]);
    rig.draft();
}

#[test]
fn the_days_budget_stops_an_agent_mid_turn_and_holds_back_the_next() {
    let rig =
        rig(json!({"model": "sonnet", "budget": {"dayUsd": 0.1}}), |request| match request.assistant_turns {
            _ if request.mentions("was interrupted. Commands") || request.mentions("LOC-2") => {
                finish(request)
            }
            0 | 1 => Reply::bash("true").having_read(100_000),
            _ => Reply::text("Unreached.").held_at(&Gate::new()),
        });
    rig.world.coli(&["run", "Add a --verbose flag", "--no-triage"]).exits(3).prints("`budget.dayUsd`");
    rig.world.ok(&["issue", "add", "Another"]);
    rig.world.ok(&["dispatch", "LOC-2", "--no-triage"]);
    rig.waits_for("LOC-2", "budget");
    rig.world.ok(&["resume", "LOC-2"]);
    assert_eq!(rig.world.wait_for("LOC-2", "pr_open,error")["status"], "pr_open");
}

#[test]
fn an_agent_is_told_of_its_context_once_and_of_the_curfew_and_nothing_starts_after_that() {
    let gates = [Gate::new(), Gate::new()];
    let full = Reply::bash("true").having_read(160_000);
    let rig = Rig::on(
        Agent::Codex,
        steps([full.clone(), full.clone().held_at(&gates[0]), full.held_at(&gates[1])]),
    );
    let logged = |words| eventually(words, || rig.world.ok(&["logs", "LOC-1"]).contains(words).then_some(()));
    rig.dispatch();
    gates[0].wait_until_reached();
    logged("Your context is 61% full");
    rig.world.coli(&["show", "LOC-1"]).prints("on codex, 61% full, of 258.4k tokens");
    rig.world.coli(&["curfew", "10m"]).exits(0).prints("Curfew at");
    logged("curfew is in 10 min");
    gates[0].release();
    gates[1].wait_until_reached();

    rig.world.ok(&["curfew", "0m"]);
    rig.world.ok(&["issue", "add", "Another"]);
    rig.world.ok(&["dispatch", "LOC-2", "--no-triage"]);
    gates[1].release();
    rig.draft();
    let heard = rig.model.requests().pop().unwrap().messages.concat();
    assert_eq!([heard.matches("Your context is").count(), heard.matches("curfew is in").count()], [1, 1]);
    rig.waits_for("LOC-2", "curfew");
    rig.world.coli(&["curfew", "clear"]).prints("There is no curfew.");
    rig.world.wait_for("LOC-2", "working,checks,pr_open");
}

#[test]
fn compact_waits_for_the_turn_and_the_conversation_goes_on_from_its_summary() {
    let gate = Gate::new();
    let work = steps([Reply::bash("true").having_read(200_000).held_at(&gate)]);
    let rig = Rig::on(Agent::Claude, move |request| match () {
        () if request.latest.contains("<summary>") => {
            Reply::text("<summary>It added the flag, in brief.</summary>")
        }
        () if request.mentions("in brief") => summary(),
        () => work(request),
    });
    rig.dispatch();
    gate.wait_until_reached();
    eventually("the conversation", || rig.world.task("LOC-1")["conversation"].as_object().map(drop));
    let mut compact = rig.world.at_terminal(&["compact", "LOC-1"]);
    compact.expect("Waiting until LOC-1 is idle");
    gate.release();
    compact.finish().exits(0).prints("is compacted. It is 0% full");

    rig.world.ok(&["send", "LOC-1", "Look again."]);
    eventually("the next turn", || rig.model_saw("Look again.").then_some(()));
    assert_eq!(each(&rig.draft()["spend"], "kind"), ["work", "compact", "work"]);
    assert!(rig.model.requests().pop().unwrap().mentions("in brief"));
}
