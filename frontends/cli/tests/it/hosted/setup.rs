//! Opting in: `coli init`, `doctor` and `config`.

use std::fs;

use coli_doubles::github::{OPERATOR, REVIEWER};
use coli_doubles::{Linear, Match};
use serde_json::{Value, json};

use super::Hosted;
use crate::world::World;

/// A config that only says where the doubles are.
fn undecided() -> Hosted {
    Hosted::with(json!({"provider": "sqlite", "team": null, "repos": null}))
}

fn choices(world: &World) -> Value {
    let config = world.json(&["config"]);
    json!([config["provider"], config["team"], config["repos"][0]["forge"]])
}

#[test]
fn tokens_and_a_github_remote_opt_in_to_nothing_even_after_a_bare_init() {
    let Hosted { world, services } = &Hosted::unconfigured();
    // Only work that starts from the remote would have this file.
    services.remote.commit("main", "remote.txt", "ahead\n");
    for key in ["LOC-1", "LOC-2"] {
        let task = world.manual_task("Stay here");
        assert_eq!(task["key"], key);
        assert!(!std::path::Path::new(task["worktree"].as_str().unwrap()).join("remote.txt").exists());
        world.ok(&["refresh"]);
        world.ok(&["init"]);
        world.ok(&["daemon", "restart"]);
    }
    assert_eq!(choices(world), json!(["sqlite", "LOC", "local"]));
    assert_eq!(services.proxy.count(Match::any()), 0);
}

#[test]
fn a_repository_that_is_not_listed_uses_the_local_forge() {
    let Hosted { world, services } = &Hosted::with(json!({"repos": null}));
    services.remote.commit("main", "remote.txt", "ahead\n");
    services.linear.add("Add a flag");
    let task = world.manual_task("ENG-1");
    world.ok(&["refresh"]);
    assert!(!std::path::Path::new(task["worktree"].as_str().unwrap()).join("remote.txt").exists());
    assert_eq!(services.github.count(Match::any()), 0);
}

#[test]
fn flags_opt_in_and_out_again_and_the_running_daemon_follows() {
    let Hosted { world, services } = &undecided();
    assert_eq!(world.ok(&["issue", "add", "Before"]), "LOC-1\n");
    world
        .coli(&["init", "--provider", "linear", "--forge", "github"])
        .exits(0)
        .notes("Linear accepts the key of operator")
        .notes("GitHub accepts the token of operator");
    assert_eq!(choices(world), json!(["linear", "ENG", "github"]));
    assert_eq!(services.linear.count(Match::writes()) + services.github.count(Match::writes()), 0);
    assert_eq!(world.ok(&["issue", "add", "After"]), "ENG-1\n");
    assert_eq!(world.json(&["init", "--provider", "linear", "--forge", "github"])["changed"], false);

    world.ok(&["init", "--forge", "local"]);
    assert_eq!(choices(world), json!(["linear", "ENG", "local"]));
    world.ok(&["init", "--provider", "github"]);
    assert_eq!(choices(world), json!(["github", "app", "local"]));
    assert_eq!(world.json(&["teams"]), json!([{"key": "app", "name": "acme/app"}]));
    world.ok(&["init", "--provider", "sqlite"]);
    assert_eq!(world.ok(&["issue", "add", "Back home"]), "LOC-2\n");
}

#[test]
fn at_a_terminal_it_offers_each_service_and_asks_for_the_team() {
    let Hosted { world, services } = &undecided();
    services.linear.add_team("OPS", Linear::STATES);
    let mut init = world.at_terminal(&["init"]);
    init.expect("on github.com/acme/app?").expect("[y/N] ").send("y\n");
    init.expect("from Linear?").expect("[y/N] ").send("y\n");
    init.expect("Which team's key?").send("nope\n");
    init.expect("Which team's key?").send("ops\n");
    init.expect("Write it?").expect("[y/N] ").send("y\n");
    init.finish().exits(0);
    assert_eq!(choices(world), json!(["linear", "OPS", "github"]));
}

#[test]
fn init_writes_nothing_when_a_key_or_a_team_is_refused() {
    let Hosted { world, services } = &undecided();
    let file = world.config_dir().join("config.json");
    let before = fs::read_to_string(&file).unwrap();
    services.linear.add_team("OPS", Linear::STATES);
    let linear = ["init", "--provider", "linear"];
    world.coli(&linear).refuses(2, "--team").notes("ENG, OPS");
    world.coli(&[&linear[..], &["--team", "WEB"]].concat()).refuses(2, "no team \"WEB\"");
    world.coli_with(&linear, |init| init.env_remove("LINEAR_API_KEY")).refuses(1, "LINEAR_API_KEY");
    services.linear.expire_key();
    world.coli(&linear).refuses(1, "Nothing was written");

    let github = ["init", "--forge", "github"];
    world.coli_with(&github, |init| init.env_remove("GH_TOKEN")).refuses(1, "gh auth login");
    services.remote.set_writers(&[REVIEWER]);
    world.coli(&github).refuses(1, "may not push to acme/app");
    assert_eq!(fs::read_to_string(file).unwrap(), before);
    assert!(!world.state_dir().exists());
}

#[test]
fn doctor_uses_both_keys() {
    let Hosted { world, services } = &Hosted::with(json!({"autoDispatchLabels": {"WEB": ["agent"]}}));
    let findings = |subject: &str| {
        let all = world.coli(&["doctor", "--json"]).json();
        let about = all.as_array().unwrap().iter().filter(|finding| finding["subject"] == subject);
        let line =
            |it: &Value| format!("{}: {}", it["level"].as_str().unwrap(), it["detail"].as_str().unwrap());
        about.map(line).collect::<Vec<_>>()
    };
    assert_eq!(
        findings("tracker"),
        ["ok: Linear, as operator.", "warning: `autoDispatchLabels` names WEB, but the teams are: ENG."]
    );
    assert_eq!(findings("forge"), [format!("ok: github.com/acme/app, as {OPERATOR}.")]);
    assert_eq!(world.git(&["status", "--porcelain"]), "", "it leaves no file behind");

    services.github.set_checks_hidden(true);
    let [_, finding] = findings("forge").try_into().unwrap();
    assert!(
        finding.starts_with("warning: The token cannot read the checks of github.com/acme/app"),
        "{finding}"
    );
    assert!(finding.contains("`gh auth login`"), "{finding}");

    services.linear.expire_key();
    services.github.expire_token();
    for (subject, words) in [("tracker", "Linear"), ("forge", "GH_TOKEN")] {
        let [finding] = findings(subject).try_into().unwrap();
        assert!(finding.starts_with("problem: ") && finding.contains(words), "{finding}");
    }
    assert!(!world.state_dir().exists());
}

#[test]
fn config_says_what_the_tracker_switches_off_and_asks_nobody() {
    let Hosted { world, services } = &Hosted::new();
    let shown = world.coli(&["config"]).exits(0);
    assert_eq!(
        (&shown.json()["provider"], &shown.json()["linearApiKey"]),
        (&json!("linear"), &json!("********"))
    );
    assert!(!shown.stderr.contains("Switched off"), "{}", shown.stderr);

    services.configure(world, json!({"provider": "github", "team": null}));
    world.coli(&["config"]).exits(0).notes("no projects. Switched off: `coli project`.").notes("In Review");
    assert_eq!(services.linear.count(Match::any()) + services.github.count(Match::any()), 0);
    world.coli(&["project", "list"]).refuses(1, "no projects");

    services.configure(world, json!({"provider": "github", "team": null, "repos": null}));
    world.coli(&["config", "reload"]).refuses(2, "`coli daemon restart`");
    world.ok(&["daemon", "stop"]);
    world.coli(&["ls"]).refuses(2, "no repository in `repos` has its remote on GitHub");
}

#[test]
fn a_remote_that_is_missing_fails_its_own_tasks_until_a_reload() {
    let Hosted { world, services } = &Hosted::unconfigured();
    services.configure(world, json!({"repos": [{"path": world.repo, "remote": "upstream"}]}));
    services.linear.add("Add a flag");
    world
        .coli(&["run", "--manual", "ENG-1"])
        .exits(1)
        .notes("no remote \"upstream\"")
        .notes("`coli config reload`");

    world.git(&["remote", "rename", "origin", "upstream"]);
    services.remote.commit("main", "remote.txt", "ahead\n");
    world.ok(&["config", "reload"]);
    let task = world.manual_task("ENG-1");
    assert!(std::path::Path::new(task["worktree"].as_str().unwrap()).join("remote.txt").exists());
}

#[test]
fn init_from_a_shell_without_the_token_leaves_the_daemon_its_own() {
    let Hosted { world, .. } = &Hosted::new();
    let (pid, other) = (world.json(&["daemon", "start"])["pid"].clone(), world.add_repo("other"));
    world
        .coli_with(&["init"], |init| init.current_dir(other).env_remove("GH_TOKEN"))
        .exits(0)
        .notes("tokens differ");
    assert_eq!(world.json(&["daemon", "status"])["pid"], pid);
}
