//! Work that moves between runtimes, or waits for one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use coli_model_server::Gate;
use coli_protocol::Timestamp;

use super::*;
use crate::world::each;

#[test]
fn claude_hits_its_limit_with_uncommitted_work_and_codex_finishes_from_the_bundle() {
    let config = json!({"model": "opus", "fallbackModel": "sonnet", "routing": ["gpt-5.5"]});
    let rig = rig(config, |request| match (request.agent, request.assistant_turns) {
        (Agent::Claude, 0) => Reply::ask("Which file?", &["flag.txt", "flags.txt"]),
        (Agent::Claude, 1) => {
            Reply::bash("echo notes > notes.txt && git add -A && git commit -qm 'Take notes'")
        }
        (Agent::Claude, 2) => write_flag(),
        (Agent::Claude, _) => Reply::out_of_allowance(),
        (_, 0) => Reply::bash(COMMIT),
        _ => summary(),
    });
    rig.dispatch();
    let worktree = rig.world.wait_for("LOC-1", "needs_input")["worktree"].clone();
    rig.world.ok(&["answer", "LOC-1", "1"]);
    let task = rig.draft();

    assert_eq!((&task["worktree"], &task["conversation"]["runtime"]), (&worktree, &json!("codex")));
    let first = rig.model.requests().into_iter().find(|request| request.agent == Agent::Codex).unwrap();
    for part in [
        "LOC-1: Add a --verbose flag",
        "Another agent (claude)",
        "Take notes",
        "> ?? flag.txt",
        "Which file?",
        "Answer: flag.txt",
    ] {
        assert!(first.mentions(part), "{part}: {}", first.latest);
    }
    let ledger = task["spend"].as_array().unwrap();
    assert_eq!(each(&task["spend"], "runtime"), ["claude", "claude", "codex"]);
    assert!(ledger[0]["cost_micro_usd"].as_u64() > Some(0) && ledger[2].get("cost_micro_usd").is_none());
    assert_eq!([&ledger[0]["tokens"]["input"], &ledger[2]["tokens"]["input"]], [300, 200]);
    rig.world.coli(&["show", "LOC-1"]).prints("codex/gpt-5.5, 220 tokens, unpriced");
    rig.world.coli(&["why", "LOC-1"]).prints("is out of quota").prints("chosen").prints("quota unknown");
}

#[test]
fn with_every_runtime_spent_tasks_wait_and_start_at_the_reset_after_a_restart() {
    let reset = Arc::new(OnceLock::new());
    let config =
        json!({"model": "sonnet", "routing": ["gemini/gemini-2.5-pro", "gpt-5.5"], "concurrency": 1});
    let rig = rig(config, {
        let reset = Arc::clone(&reset);
        move |request| {
            let now = Timestamp::now().0 / 1000;
            match request.agent {
                Agent::Codex if now >= *reset.get_or_init(|| now + 20) => finish(request),
                _ => Reply::out_of_allowance().with_quota(100, reset.get().copied().unwrap_or_default()),
            }
        }
    });
    rig.dispatch();
    rig.world.ok(&["issue", "add", "Another"]);
    rig.world.ok(&["dispatch", "LOC-2", "--no-triage"]);
    let wait = rig.waits_for("LOC-1", "quota");
    assert_eq!(wait["until"], reset.get().unwrap() * 1000, "{wait}");
    rig.world.ok(&["daemon", "restart"]);

    let task = rig.draft();
    assert_eq!(each(&task["spend"], "runtime"), ["claude", "gemini", "codex", "codex"]);
    assert!(task["spend"][3]["started_at"].as_u64() >= wait["until"].as_u64());
    assert_eq!(each(&rig.world.wait_for("LOC-2", "pr_open,error")["spend"], "runtime"), ["codex"]);
}

#[test]
fn an_expired_login_is_one_question_and_its_answer_starts_every_task() {
    let is_logged_in = Arc::new(AtomicBool::new(false));
    let rig = Rig::on(Agent::Codex, {
        let is_logged_in = Arc::clone(&is_logged_in);
        move |request| {
            if is_logged_in.load(Ordering::SeqCst) { finish(request) } else { Reply::unauthorized() }
        }
    });
    let keys = ["LOC-1", "LOC-2", "LOC-3", "LOC-4"];
    keys.iter().for_each(|key| drop(rig.world.ok(&["issue", "add", key])));
    rig.world.ok(&[&["dispatch", "--no-triage"], &keys[..]].concat());
    let asking = eventually("all to stand still", || {
        let reasons = keys.map(|key| rig.world.json(&["why", key])["waits_for"].clone());
        let asking = reasons.iter().position(|reason| reason == "operator")?;
        (reasons.iter().filter(|reason| *reason == "login").count() == 3).then_some(keys[asking])
    });
    rig.world.coli(&["daemon", "status"]).prints("codex is logged out");

    is_logged_in.store(true, Ordering::SeqCst);
    rig.world.ok(&["answer", asking, "1"]);
    keys.iter().for_each(|key| assert_eq!(rig.world.wait_for(key, "pr_open,error")["status"], "pr_open"));
}

#[test]
fn the_operator_hands_over_once_the_old_agent_is_gone_with_what_it_never_read() {
    let gate = Gate::new();
    let rig = Rig::on(Agent::Gemini, {
        let gate = gate.clone();
        move |request| match request.agent {
            Agent::Gemini => Reply::bash("sleep 86400"),
            _ => finish(request).held_at(&gate),
        }
    });
    let is_sleeping = || rig.world.processes().iter().any(|process| process.args.join(" ") == "sleep 86400");
    rig.dispatch();
    eventually("the command", || is_sleeping().then_some(()));
    rig.world.ok(&["send", "LOC-1", "Use tabs."]);
    rig.world.ok(&["handover", "LOC-1", "--model", "sonnet"]);
    gate.wait_until_reached();
    assert!(!is_sleeping() && rig.world.processes().iter().all(|it| !it.args.contains(&"--acp".to_owned())));
    gate.release();

    assert_eq!(each(&rig.draft()["messages"], "state"), ["delivered"]);
    let last = rig.model.requests().pop().unwrap();
    assert!(last.mentions("Another agent (gemini)") && last.mentions("Use tabs."));
}

#[test]
fn an_agent_in_the_config_does_the_work_and_another_the_triage_and_doctor_knows_both() {
    let agent = json!({"command": "gemini", "args": ["--acp", "--skip-trust"], "env": {"GEMINI_CLI_NO_RELAUNCH": "true"}});
    let config = json!({"runtimes": {"mine": agent}, "model": "mine/gemini-2.5-pro", "routing": "gpt-5.5"});
    let rig = rig(config, steps([]));
    rig.world.ok(&["run", "Add a --verbose flag"]);
    assert_eq!(each(&rig.draft()["spend"], "runtime"), ["codex", "mine"]);
    rig.world
        .at_terminal(&["attach", "LOC-1"])
        .finish()
        .exits(1)
        .prints("mine cannot hand a conversation to a terminal");

    let doctor = rig.world.coli(&["doctor"]).exits(0);
    let doctor = doctor
        .prints("Claude Code 2.1.358")
        .prints("Codex 0.177.3")
        .prints("Gemini CLI 0.72.0")
        .prints("mine 0.72.0");
    doctor
        .prints("Lacks: live review, deny rules, cost.")
        .prints("With ANTHROPIC_API_KEY set, claude may bill");
}

#[test]
fn costs_add_up_and_never_count_unpriced_work_as_free() {
    let rig = rig(json!({}), finish);
    rig.world.coli(&["costs"]).exits(0).notes("Nothing has been spent");
    for agent in [Agent::Claude, Agent::Codex] {
        rig.world.ok(&["run", "Add a flag", "--no-triage", "--model", model_of(agent)]);
    }

    let (costs, priced) =
        (rig.world.json(&["costs"]), &rig.world.task("LOC-1")["spend"][0]["cost_micro_usd"]);
    assert_eq!(crate::world::each(&costs["groups"], "task"), ["LOC-1", "LOC-2"]);
    assert!(priced.as_u64() > Some(0) && costs["groups"][1].get("cost_micro_usd").is_none());
    assert_eq!(
        [&costs["total"]["cost_micro_usd"], &costs["total"]["unpriced_tokens"]],
        [priced, &costs["groups"][1]["tokens"]]
    );
    rig.world.coli(&["costs", "--by", "model"]).prints("gpt-5.5").prints("unpriced").prints("+ ");
}
