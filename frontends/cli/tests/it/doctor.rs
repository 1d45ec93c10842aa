//! `coli doctor`. This world has no agent, so there is always that one problem.

use serde_json::{Value, json};

use crate::world::World;

fn details(findings: &Value, subject: &str, level: &str) -> String {
    let matching =
        findings.as_array().unwrap().iter().filter(|it| it["subject"] == subject && it["level"] == level);
    matching.map(|finding| finding["detail"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

#[test]
fn it_names_what_is_missing_and_starts_nothing() {
    let world = World::new();
    world.commit("go.mod", "module app\n");
    let findings = world.coli(&["doctor", "--json"]).exits(1).notes("Found 1 problem").json();
    assert!(details(&findings, "agent", "problem").contains("Install Claude Code"), "{findings}");
    assert!(details(&findings, "checks", "ok").contains("`go test ./...`, implied by go.mod"), "{findings}");
    assert_eq!(details(&findings, "repository", "ok"), world.repo.to_str().unwrap());
    assert!(!details(&findings, "git", "ok").is_empty());
    assert!(!world.state_dir().exists());
}

#[test]
fn a_wrong_config_or_a_missing_repository_is_a_problem() {
    let world = World::new();
    world.configure("config.json", json!({"repos": [{"path": "~/gone"}]}));
    let findings = world.coli(&["doctor", "--json"]).exits(1).json();
    assert!(details(&findings, "repository", "problem").contains("gone"), "{findings}");
    assert!(details(&findings, "repository", "warning").contains("`coli init` adds it"), "{findings}");

    world.configure("config.json", json!({"modle": "opus"}));
    world.coli(&["doctor"]).exits(2).prints("`model`").prints("daemon");
}

#[test]
fn it_tells_when_the_daemons_environment_is_not_yours_and_restart_adopts_yours() {
    let world = World::new();
    world.ok(&["daemon", "start"]);
    assert_eq!(details(&world.coli(&["doctor", "--json"]).json(), "daemon", "warning"), "");

    let path = format!("{}:/nowhere", world.root.join("bin").display());
    let changed = |args| {
        world.coli_with(args, |command| command.env("PATH", &path).env("ANTHROPIC_API_KEY", "hunter2"))
    };
    let warnings = details(&changed(&["doctor", "--json"]).json(), "daemon", "warning");
    for words in ["PATH differs", "ANTHROPIC_API_KEY", "`coli daemon restart`"] {
        assert!(warnings.contains(words), "{warnings}");
    }
    assert!(!changed(&["daemon", "restart", "--json"]).exits(0).stdout.contains("hunter2"));
    assert_eq!(details(&changed(&["doctor", "--json"]).json(), "daemon", "warning"), "");
}

#[test]
fn an_experiment_that_does_not_run_is_reported_here_and_in_the_log() {
    let world = World::new();
    world.configure("config.json", json!({"experiments": ["coordination", "cordination"]}));
    world.coli(&["chan", "post", "LOC-1", "Hello"]).notes("\"experimental\": true");

    let warnings = details(&world.coli(&["doctor", "--json"]).json(), "experiment", "warning");
    let log = std::fs::read_to_string(world.state_dir().join("coli.log")).unwrap();
    for words in ["is off, because `experimental` is not true", "is not an experiment"] {
        assert!(warnings.contains(words) && log.contains(words), "{warnings}\n{log}");
    }
}
