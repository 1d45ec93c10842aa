//! Whatever dies, the work goes on.

use std::fs;
use std::path::Path;

use coli_model_server::{Gate, Reply};
use rustix::process::{Pid, Signal, getsid};
use serde_json::Value;

use super::Rig;
use crate::world::{each, eventually, signal};

/// Records the agent that ran it, outside the worktree.
const SIGN: &str = r#"echo "$PPID" > "$HOME/signed""#;
/// A command in a session of its own that ends only if it is killed.
const HANG: &str = "sleep 86400";

fn signer(rig: &Rig) -> u32 {
    fs::read_to_string(rig.world.home.join("signed")).unwrap().trim().parse().unwrap()
}

fn hanging_command(rig: &Rig) -> Option<u32> {
    rig.world.processes().iter().find(|process| process.args.join(" ") == HANG).map(|process| process.pid)
}

#[track_caller]
fn assert_spent_once(rig: &Rig, task: &Value) {
    assert_eq!(each(&task["spend"], "kind"), ["work"]);
    assert_eq!(task["spend"][0]["tokens"]["input"], rig.model.billed().input);
    assert_eq!(task["spend"][0]["incomplete"], false);
}

#[track_caller]
fn assert_one_conversation(rig: &Rig) {
    let requests = rig.model.requests();
    assert!(requests.iter().all(|request| request.session_id == requests[0].session_id));
}

#[test]
fn after_kill_9_mid_turn_the_daemon_comes_back_and_the_same_agent_finishes() {
    let gate = Gate::new();
    let rig = Rig::working([Reply::bash("true"), Reply::bash(SIGN).held_at(&gate)]);
    // The check leaves a mark, so that the test sees the daemon act without typing a command.
    let mark = rig.world.root.join("checked");
    let check = format!("test $COLI_TASK != LOC-1 || echo ran >> '{}'", mark.display());
    let config =
        serde_json::json!({"agentPermissionMode": "acceptEdits", "checks": [{"name": "mark", "cmd": check}]});
    rig.world.configure("config.json", config);
    rig.dispatch();
    gate.wait_until_reached();
    let agent = rig.agent_pid();
    let runner = Pid::from_raw(rig.world.runners_of_tasks()[0].cast_signed());
    assert_eq!(getsid(runner).ok(), runner, "a runner leads a session");

    rig.world.crash_daemon();
    gate.release();
    eventually("the check to run", || Path::exists(&mark).then_some(()));

    let task = rig.draft();
    assert_eq!((signer(&rig), rig.turns()), (agent, vec![0, 1, 2, 3, 4]));
    assert_eq!(fs::read_to_string(mark).unwrap(), "ran\n");
    assert_spent_once(&rig, &task);
    let log = rig.world.ok(&["logs", "LOC-1"]);
    assert_eq!(log.matches("Bash true").count(), 1, "{log}");
}

#[test]
fn after_kill_9_with_a_question_pending_the_same_agent_gets_the_answer() {
    let rig = Rig::working([Reply::ask("Which store?", &["Postgres", "SQLite"]), Reply::bash(SIGN)]);
    rig.dispatch();
    let question = rig.world.wait_for("LOC-1", "needs_input")["question"].clone();
    let agent = rig.agent_pid();

    rig.world.crash_daemon();
    assert_eq!(rig.world.task("LOC-1")["question"], question);
    rig.world.ok(&["answer", "LOC-1", "sqlite"]);

    let task = rig.draft();
    assert_eq!((signer(&rig), rig.turns()), (agent, vec![0, 1, 2, 3, 4]));
    assert!(rig.model.requests()[1].latest.contains(r#""SQLite""#));
    assert_spent_once(&rig, &task);
}

#[test]
fn a_restart_leaves_the_agent_running_and_run_following() {
    let gate = Gate::new();
    let rig = Rig::working([Reply::bash(SIGN).held_at(&gate)]);
    let run = rig.world.spawn(&["run", "Add a flag", "--no-triage"]);
    gate.wait_until_reached();
    let agent = rig.agent_pid();
    rig.world.ok(&["daemon", "restart"]);
    gate.release();
    run.finish().exits(0).notes("The daemon is back");
    assert_spent_once(&rig, &rig.draft());
    assert_eq!((signer(&rig), rig.turns()), (agent, vec![0, 1, 2, 3]));
}

#[test]
fn a_killed_agents_conversation_resumes_once_its_commands_are_gone() {
    let gate = Gate::new();
    let rig = Rig::new({
        let (gate, steps) = (gate.clone(), [super::write_flag(), Reply::bash(HANG)]);
        move |request| match steps.get(request.assistant_turns) {
            Some(step) => step.clone(),
            None if request.mentions("committed-it") => super::summary(),
            None => Reply::bash(&format!("{} && echo committed-it", super::COMMIT)).held_at(&gate),
        }
    });
    rig.dispatch();
    eventually("the command to start", || hanging_command(&rig));
    let killed = rig.agent_pid();
    signal(killed, Signal::KILL);

    gate.wait_until_reached();
    assert_ne!(rig.agent_pid(), killed);
    assert_eq!(hanging_command(&rig), None, "one writer for a worktree");
    gate.release();

    let task = rig.draft();
    assert_one_conversation(&rig);
    assert_eq!(
        (&task["spend"][0]["incomplete"], &task["spend"][1]["incomplete"]),
        (&true.into(), &false.into())
    );
}

/// Starts a task whose agent is in the middle of a command, and finishes when it is resumed.
fn stuck_task() -> Rig {
    let rig = Rig::new(|request| match request.assistant_turns {
        0 => super::write_flag(),
        1 => Reply::bash(HANG),
        _ if request.mentions("committed-it") => super::summary(),
        _ => Reply::bash(&format!("{} && echo committed-it", super::COMMIT)),
    });
    rig.dispatch();
    eventually("the command to start", || hanging_command(&rig));
    rig
}

#[test]
fn cancel_leaves_no_process_behind_and_resume_carries_on() {
    let rig = stuck_task();
    assert_eq!(rig.world.json(&["cancel", "LOC-1"])["status"], "interrupted");
    let mut left = rig.world.processes();
    left.retain(|process| !process.is_the_daemons());
    assert!(left.is_empty(), "{left:?}");

    rig.world.ok(&["resume", "LOC-1"]);
    rig.draft();
    assert_one_conversation(&rig);
}

#[test]
fn stop_interrupts_the_agent_resumably() {
    let rig = stuck_task();
    assert_eq!(rig.world.json(&["daemon", "stop"])["interrupted"], 1);
    eventually("no process", || rig.world.processes().is_empty().then_some(()));
    assert_eq!(rig.world.task("LOC-1")["status"], "interrupted");

    rig.world.ok(&["resume", "LOC-1"]);
    rig.draft();
    assert_one_conversation(&rig);
}

#[test]
fn stop_finds_an_agent_whose_daemon_has_gone() {
    let rig = stuck_task();
    signal(rig.world.daemon_pid(), Signal::TERM);
    eventually("the daemon to end", || rig.world.pids_of("supervisor").is_empty().then_some(()));
    assert!(hanging_command(&rig).is_some());
    rig.world.ok(&["daemon", "stop"]);
    eventually("no process", || rig.world.processes().is_empty().then_some(()));
    assert_eq!(rig.world.task("LOC-1")["status"], "interrupted");
}
