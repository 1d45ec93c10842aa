//! Real agents of different makes in one family.

use coli_model_server::Gate;
use rustix::process::Signal;

use super::*;
use crate::world::{each, signal};

/// LOC-1 has the sub-issues LOC-2 and LOC-3. Each agent takes its own steps, and then finishes.
fn family(steps: Vec<(Agent, Vec<Reply>)>) -> Rig {
    let rig = rig(json!({"experimental": true, "experiments": {"coordination": true}}), move |request| {
        let own = steps.iter().find(|(agent, _)| *agent == request.agent);
        own.and_then(|(_, steps)| steps.get(request.assistant_turns).cloned())
            .unwrap_or_else(|| finish(request))
    });
    rig.world.ok(&["issue", "add", "Parent"]);
    for title in ["First", "Second"] {
        rig.world.ok(&["issue", "add", title, "--parent", "LOC-1"]);
    }
    rig
}

fn post(message: &str) -> Reply {
    Reply::coli("channel_post", json!({"message": message}))
}

fn read() -> Reply {
    Reply::coli("channel_read", json!({}))
}

fn lease(tool: &str) -> Reply {
    Reply::coli(tool, json!({"resource": "test-db"}))
}

impl Rig {
    fn start(&self, key: &str, agent: Agent) {
        self.world.ok(&["dispatch", key, "--no-triage", "--model", model_of(agent)]);
    }

    /// What is new in the request that follows this agent's step.
    fn after(&self, agent: Agent, step: usize) -> Option<String> {
        self.model
            .requests()
            .into_iter()
            .find(|it| it.agent == agent && it.assistant_turns == step + 1)
            .map(|it| it.latest)
    }

    #[track_caller]
    fn has_leases(&self, holders: &[&str]) {
        eventually("the leases", || {
            (each(&self.world.json(&["chan", "leases"]), "by") == holders).then_some(())
        });
    }
}

fn exchange_posts_and_contend_for_a_lease(other: Agent) {
    let gate = Gate::new();
    let rig = family(vec![
        (
            Agent::Claude,
            vec![
                lease("claim_resource"),
                post("I take the parser."),
                read().held_at(&gate),
                lease("release_resource"),
            ],
        ),
        (other, vec![post("I take the printer."), lease("claim_resource"), read()]),
    ]);
    rig.start("LOC-2", Agent::Claude);
    rig.has_leases(&["LOC-2"]);
    rig.start("LOC-3", other);
    rig.has_leases(&["LOC-2", "LOC-3"]);
    assert_eq!(rig.after(other, 1), None);

    gate.release();

    for key in ["LOC-2", "LOC-3"] {
        assert_eq!(rig.world.wait_for(key, "pr_open,error,needs_input")["status"], "pr_open");
    }
    assert!(rig.after(other, 1).unwrap().contains("You hold"));
    let saw = |agent, text| {
        rig.model.requests().iter().any(|it| {
            it.agent == agent && it.messages.iter().any(|message| message.replace("\\n", "\n").contains(text))
        })
    };
    assert!(saw(Agent::Claude, "From LOC-3 (an agent, not the operator):\n> I take the printer."));
    assert!(saw(other, "From LOC-2 (an agent, not the operator):\n> I take the parser."));
    rig.has_leases(&[]);
    rig.world.coli(&["chan", "read", "#LOC-1"]).prints("LOC-3\n  I take the printer.");
    rig.world.coli(&["chan", "list"]).prints("#LOC-1");
}

#[test]
fn claude_and_codex_exchange_posts_and_contend_for_a_lease() {
    exchange_posts_and_contend_for_a_lease(Agent::Codex);
}

#[test]
fn claude_and_gemini_exchange_posts_and_contend_for_a_lease() {
    exchange_posts_and_contend_for_a_lease(Agent::Gemini);
}

#[test]
fn a_killed_daemon_repeats_and_skips_no_post_and_a_killed_holder_frees_its_lease() {
    let [first_read, second_read, second_post, holding] = std::array::from_fn(|_| Gate::new());
    let rig = family(vec![
        (
            Agent::Claude,
            vec![read().held_at(&first_read), read().held_at(&second_read), lease("claim_resource")],
        ),
        (
            Agent::Codex,
            vec![
                post("Early."),
                lease("claim_resource"),
                post("Late.").held_at(&second_post),
                read().held_at(&holding),
            ],
        ),
    ]);
    rig.start("LOC-2", Agent::Claude);
    first_read.wait_until_reached();
    rig.start("LOC-3", Agent::Codex);
    second_post.wait_until_reached();
    first_read.release();
    second_read.wait_until_reached();
    second_post.release();
    holding.wait_until_reached();

    rig.world.crash_daemon();
    second_read.release();
    rig.has_leases(&["LOC-3", "LOC-2"]);
    let reads = [0, 1]
        .map(|step| rig.after(Agent::Claude, step).unwrap())
        .map(|text| (text.contains("> Early."), text.contains("> Late.")));
    assert_eq!(reads, [(true, false), (false, true)]);

    let holders = rig
        .world
        .processes()
        .into_iter()
        .filter(|process| process.args.iter().any(|arg| arg == "app-server"));
    holders.for_each(|process| signal(process.pid, Signal::KILL));
    assert!(eventually("the lease", || rig.after(Agent::Claude, 2)).contains("You hold"));
}

#[test]
fn the_operators_post_is_pushed_with_a_receipt_and_followed_live() {
    let gate = Gate::new();
    let rig = family(vec![(Agent::Claude, vec![Reply::bash("true").held_at(&gate), Reply::bash("true")])]);
    rig.start("LOC-2", Agent::Claude);
    gate.wait_until_reached();
    let mut follower = rig.world.spawn(&["chan", "read", "LOC-1", "-f"]);

    rig.world.ok(&["chan", "post", "LOC-1", "Use tabs."]);
    follower.expect("Use tabs.");
    gate.release();

    rig.world.wait_for("LOC-2", "pr_open");
    assert!(rig.model_saw("From the operator:\n> Use tabs."));
    rig.world.coli(&["chan", "read", "LOC-1"]).prints("delivered to LOC-2");
}

#[test]
fn a_coordinator_proposes_and_the_operator_files() {
    for agent in [Agent::Claude, Agent::Codex, Agent::Gemini] {
        let propose = Reply::coli("family_propose", json!({"issues": [{"title": "Rollback"}]}));
        let rig = family(vec![(
            agent,
            vec![Reply::coli("family_status", json!({})), propose, Reply::text("Proposed.")],
        )]);
        rig.start("LOC-1", agent);
        rig.world.wait_for("LOC-1", "tracking");

        rig.world.ok(&["send", "LOC-1", "We need a rollback"]);

        eventually("its last step", || rig.after(agent, 1));
        assert!(rig.after(agent, 0).unwrap().contains("not dispatched"), "{agent:?}");
        rig.world.coli(&["split", "LOC-1"]).prints("Rollback");
        assert_eq!(rig.world.ok(&["split", "LOC-1", "--approve", "--yes"]).trim(), "LOC-4");
    }
}
