//! Config files and contexts.

use serde_json::json;

use crate::world::{World, each, write};

#[test]
fn with_no_file_the_defaults_apply_and_nothing_is_started() {
    let world = World::new();
    let shown = world.coli(&["config"]).exits(0).notes("defaults apply").json();
    assert_eq!((&shown["concurrency"], &shown["provider"]), (&json!(3), &json!("sqlite")));
    assert!(!world.state_dir().exists() && !world.config_dir().exists());
}

#[test]
fn secrets_are_not_shown() {
    let world = World::new();
    world.configure("config.toml", "[runtimes.claude.env]\nANTHROPIC_API_KEY = \"hunter2\"\n");
    let shown = world.ok(&["config"]);
    assert!(shown.contains("ANTHROPIC_API_KEY") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_mistake_names_the_file_the_key_and_the_nearest_one() {
    let world = World::new();
    let file = world.configure("config.json", json!({"concurency": 2}));
    for command in [&["config"][..], &["ls"], &["run", "Anything"], &["daemon"], &["init"], &["--headless"]] {
        world.coli(command).refuses(2, file.to_str().unwrap()).notes("`concurency`").notes("`concurrency`");
    }
    assert!(!world.state_dir().exists());

    world.configure("config.json", "{\n  \"team\": \n}");
    world.coli(&["ls"]).refuses(2, "line 3");
    world.configure("config.toml", "");
    world.coli(&["ls"]).refuses(2, "Keep one of them");
}

#[test]
fn a_mistake_made_while_the_daemon_is_stopped_comes_back_from_the_daemon() {
    let world = World::new();
    world.ok(&["daemon", "start"]);
    world.ok(&["daemon", "stop"]);
    world.configure("config.json", json!({"concurrency": 0}));
    world.coli(&["ls"]).refuses(2, "`concurrency`");
    assert!(world.processes().is_empty());
}

#[test]
fn reload_applies_a_change_and_a_mistake_leaves_the_daemon_as_it_was() {
    let world = World::new();
    let pid = world.json(&["daemon", "start"])["pid"].clone();
    world.configure("config.json", json!({"concurrency": 7}));
    world.ok(&["config", "reload"]);
    world.configure("config.json", json!({"concurrency": "many"}));
    world.coli(&["config", "reload"]).refuses(2, "`concurrency`");
    world.coli(&["daemon", "restart"]).refuses(2, "`concurrency`");
    world.configure("config.json", json!({"agent": "cluade"}));
    world.coli(&["daemon", "restart"]).refuses(2, "`agent`").notes("claude");
    let status = world.json(&["daemon", "status"]);
    assert_eq!((&status["pid"], &status["concurrency"]), (&pid, &json!(7)));
}

#[test]
fn a_context_has_its_own_settings_state_and_daemon() {
    let world = World::new();
    world
        .configure("config.json", json!({"concurrency": 5, "model": {"general": "opus", "triage": "haiku"}}));
    world.configure("contexts/work.toml", "team = \"JOB\"\nmodel = { work = \"sonnet\" }\n");
    world.configure("contexts/broken.json", json!({"nonsense": true}));
    let layered = world.json(&["-c", "work", "config"]);
    assert_eq!((&layered["concurrency"], &layered["model"]), (&json!(5), &json!({"work": "sonnet"})));

    assert_eq!(world.ok(&["issue", "add", "At home"]), "LOC-1\n");
    assert_eq!(world.ok(&["issue", "add", "At work", "--context", "work"]), "JOB-1\n");
    let listed =
        world.coli_with(&["issue", "list", "--json"], |list| list.env("COLINEAR_CONTEXT", "work")).exits(0);
    assert_eq!(each(&listed.json(), "title"), ["At work"]);
    assert_eq!(world.pids_of("daemon").len(), 2);
    assert!(world.state_dir().join("contexts/work/state.db").exists());

    world.ok(&["daemon", "stop"]);
    let contexts = world.json(&["contexts", "-c", "work"]);
    assert_eq!(each(&contexts, "name"), ["default", "broken", "work"]);
    assert!(contexts[0]["pid"].is_null() && contexts[2]["pid"].is_u64() && contexts[2]["current"] == true);
    assert!(contexts[1]["problem"].as_str().unwrap().contains("`nonsense`"));
}

#[test]
fn an_unknown_context_is_refused_and_leaves_nothing_behind() {
    let world = World::new();
    world.configure("contexts/work.json", "{}");
    for command in [&["ls"][..], &["daemon", "status"], &["daemon", "stop"]] {
        world.coli(&[&["-c", "wrok"], command].concat()).refuses(2, "default, work");
    }
    world.coli(&["-c", "../work", "ls"]).refuses(2, "not a context name");
    assert!(!world.state_dir().exists());
}

#[test]
fn the_xdg_variables_move_the_files() {
    let world = World::new();
    write(&world.root.join("conf/colinear/config.json"), "\u{feff}{\r\n  \"team\": \"XDG\"\r\n}\r\n");
    let variables =
        [("XDG_CONFIG_HOME", world.root.join("conf")), ("XDG_STATE_HOME", world.root.join("state"))];
    world.coli_with(&["issue", "add", "Elsewhere"], |add| add.envs(variables)).exits(0).prints("XDG-1");
    assert!(world.root.join("state/colinear/state.db").exists() && !world.state_dir().exists());
}

#[test]
fn paths_may_have_a_tilde_spaces_and_any_letters() {
    let world = World::with_environment(vec![("COLINEAR_STATE_DIR".into(), "~/état de coli".into())]);
    let repo = world.add_repo("home/mes projets/日本 語");
    let config =
        "\u{feff}\r\n[[repos]]\r\npath = '~/mes projets/日本 語'\r\nworktreeRoot = '~/árboles y más'\r\n\r\n";
    world.configure("config.toml", config);
    let task = world
        .coli_with(&["run", "--manual", "--json", "Anywhere"], |run| run.current_dir(&repo))
        .exits(3)
        .json();
    let worktree = world.home.join("árboles y más/LOC-1");
    assert_eq!(task["worktree"], worktree.to_str().unwrap());
    assert!(worktree.join("README.md").exists() && world.home.join("état de coli/state.db").exists());
}
