//! Agents and gits that are too old. Each stand-in does what the real one of its version does.

use std::fs;

use serde_json::json;

use crate::world::{World, write_script};

/// `on_start` is what it does unless it is asked for its version. Its arguments are noted in `~/starts`.
fn world_with(runtime: &str, banner: &str, on_start: &str) -> World {
    let world = World::new();
    std::os::unix::fs::symlink(which::which("mkfifo").unwrap(), world.root.join("bin/mkfifo")).unwrap();
    let program = world.root.join("agent");
    let script =
        format!("echo \"$1\" >> ~/starts\n[ \"$1\" = --version ] && echo '{banner}' && exit\n{on_start}");
    write_script(&program, &script);
    world.configure("config.json", json!({"runtimes": {runtime: {"command": program}}}));
    world
}

#[test]
fn an_old_agent_is_named_with_its_minimum_and_asked_only_if_its_handshake_does_not_tell() {
    let reply = |frame| format!("read -r _; echo '{frame}'; read -r _");
    let claudes = json!({"request_id": "initialize", "response": {"claude_code_version": "2.1.300"}});
    let geminis = json!({"protocolVersion": 1, "agentInfo": {"name": "gemini-cli", "version": "0.61.0"}});
    let claude = "Claude Code 2.1.300 is too old. Install Claude Code 2.1.353 or newer.";
    let codex = "Codex 0.44.0 is too old. Install Codex 0.158.0 or newer.";
    let gemini = "Gemini CLI 0.61.0 is too old. Install Gemini CLI 0.72.0 or newer.";
    let cases = [
        ("claude", "2.1.300 (Claude Code)", json!({"type": "control_response", "response": claudes}), claude),
        (
            "codex",
            "codex-cli 0.44.0",
            json!({"id": 1, "result": {"userAgent": "coli/0.44.0 (Debian 12)"}}),
            codex,
        ),
        ("gemini", "0.61.0", json!({"id": 1, "result": geminis}), gemini),
    ];
    for (runtime, banner, handshake, expected) in cases {
        for (on_start, starts) in [(reply(handshake), 1), ("echo 'Usage: …' >&2; exit 2".to_owned(), 2)] {
            let world = world_with(runtime, banner, &on_start);
            world.coli(&["run", "Add a flag", "--no-triage", "--model", runtime]).exits(3).prints(expected);
            assert_eq!(fs::read_to_string(world.home.join("starts")).unwrap().lines().count(), starts);
            world.coli(&["doctor"]).prints(expected);
        }
    }
}

#[test]
fn an_old_codex_gets_no_window() {
    let world = world_with("codex", "codex-cli 0.44.0", "exit 2");
    let run = world.coli(&["run", "Add a flag", "--no-triage", "--model", "terminal/codex"]);
    let run = run.exits(3).prints("Codex 0.44.0 is too old. Install Codex 0.158.0 or newer.");
    assert!(!run.prints("Once the agent is installed").stdout.contains("Install terminal"));
}

#[test]
fn doctor_says_that_nothing_needs_an_old_agent_which_is_not_in_use() {
    let world = world_with("claude", "2.1.358 (Claude Code)", "exit 2");
    write_script(&world.root.join("bin/codex"), "echo 'codex-cli 0.44.0'");
    world.coli(&["doctor"]).prints("codex cannot be used, but nothing needs it.").prints("0.44.0 is too old");
}

#[test]
fn an_agent_whose_version_cannot_be_read_fails_in_its_own_words() {
    let world = world_with("codex", "codex-cli nightly", "echo 'unknown option' >&2; exit 2");
    world.coli(&["run", "Add a flag", "--no-triage", "--model", "codex"]).exits(3).prints("unknown option");
}

fn world_with_git(banner: &str) -> World {
    let world = World::new();
    let real = world.git(&["--exec-path"]);
    let git = world.root.join("bin/git");
    fs::remove_file(&git).unwrap();
    write_script(&git, &format!("[ \"$3\" = version ] && echo '{banner}' && exit\nexec '{real}/git' \"$@\""));
    world
}

#[test]
fn an_old_git_is_named_with_its_minimum() {
    let world = world_with_git("git version 2.34.1");
    let expected = "git 2.34.1 is too old. Install git 2.38 or newer.";
    world.coli(&["run", "Add a flag", "--no-triage"]).notes(expected);
    let findings = world.coli(&["doctor", "--json"]).exits(1).json();
    let of_git = findings.as_array().unwrap().iter().find(|it| it["subject"] == "git").unwrap();
    assert_eq!((&of_git["level"], &of_git["detail"]), (&json!("problem"), &json!(expected)));
}

#[test]
fn a_git_whose_version_cannot_be_read_is_used() {
    let world = world_with_git("git, as packaged here");
    assert!(world.manual_task("Add a flag")["worktree"].is_string());
}
