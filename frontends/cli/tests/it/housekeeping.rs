//! `gc`, `backup`, `restore`, `audit` and `daemon install`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::world::{World, each, write};

fn worktree(world: &World, name: &str) -> PathBuf {
    world.root.join("app-worktrees").join(name)
}

fn finished(world: &World) {
    let task = world.manual_task("Given up");
    let key = task["key"].as_str().unwrap();
    world.ok(&["issue", "close", key, "--cancelled"]);
    world.wait_for(key, "cancelled");
}

#[test]
fn gc_amid_live_dirty_locked_and_foreign_worktrees_removes_only_what_it_listed() {
    for has_daemon in [true, false] {
        let world = World::new();
        world.manual_task("Live");
        (0..4).for_each(|_| finished(&world));
        write(&worktree(&world, "LOC-2").join("notes.txt"), "Unsaved");
        world.git(&["-C", "../app-worktrees/LOC-3", "worktree", "lock", "."]);
        world.git(&["worktree", "add", "../app-worktrees/LOC-9"]);
        write(&worktree(&world, "LOC-8").join("file"), "No worktree at all");
        if !has_daemon {
            world.ok(&["daemon", "stop"]);
        }
        let all = ["LOC-1", "LOC-2", "LOC-3", "LOC-4", "LOC-5", "LOC-8", "LOC-9"];
        let left = || all.into_iter().filter(|name| worktree(&world, name).exists()).collect::<Vec<_>>();

        world.coli(&["gc", "--yes"]).exits(0).prints("recent").prints("Nothing can be removed.");
        world
            .coli(&["gc", "--older-than", "0"])
            .exits(0)
            .prints(" kB")
            .prints("`coli gc --older-than 0 --yes` would remove 2 worktrees");
        let listed = world.json(&["gc", "--older-than", "0"]);
        assert_eq!(
            each(&listed, "standing"),
            ["live", "unsaved", "locked", "finished", "finished", "foreign"]
        );
        assert_eq!(left(), all);

        world
            .coli(&["gc", "--older-than", "0", "--yes"])
            .exits(0)
            .notes("[2/2] Removing")
            .prints("Removed 2 worktrees");
        assert_eq!(left(), ["LOC-1", "LOC-2", "LOC-3", "LOC-8", "LOC-9"]);
        assert_eq!(world.git(&["branch", "--list", "loc-*"]).lines().count(), 5);
        assert_eq!(world.pids_of("daemon").len(), usize::from(has_daemon));
        assert_eq!(world.ok(&["audit"]).matches("remove_worktree").count(), 2);
    }
}

#[test]
fn gc_keeps_a_file_that_somebody_made_and_says_where_then_and_later() {
    let world = World::new();
    world.commit(".gitignore", "*.csv\nnode_modules/\n");
    finished(&world);
    write(&worktree(&world, "LOC-1").join("results.csv"), "A day's run");
    write(&worktree(&world, "LOC-1").join("node_modules/left-pad.js"), "");
    world.coli(&["gc", "--older-than", "0"]).exits(0).prints("results.csv");
    let said = world.ok(&["gc", "--older-than", "0", "--yes"]);

    let listed = world.json(&["gc", "--older-than", "0", "--yes"]);
    assert_eq!(each(&listed, "standing"), ["kept"]);
    let kept = each(&listed, "path")[0];
    assert!(said.contains(kept) && !worktree(&world, "LOC-1").exists(), "{said}");
    assert_eq!(fs::read_dir(kept).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(format!("{kept}/results.csv")).unwrap(), "A day's run");
    world.coli(&["logs", "LOC-1"]).exits(0).prints(kept);
}

#[test]
fn gc_calls_nothing_an_orphan_when_the_store_did_not_load() {
    let world = World::new();
    world.configure("config.json", json!({"repos": [{"path": world.repo}]}));
    world.coli(&["gc", "--yes"]).exits(0).notes("no store");
    finished(&world);
    world.ok(&["daemon", "stop"]);
    let (store, gc) = (world.state_dir().join("state.db"), ["gc", "--yes", "--older-than", "0"]);
    write(&store, &"garbage ".repeat(1000));
    world.coli(&gc).refuses(1, "is damaged");
    fs::remove_file(&store).unwrap();
    world.coli(&gc).exits(0).notes("no store");
    assert!(!store.exists());
    world.ok(&["ls"]);
    assert_eq!(each(&world.json(&gc), "standing"), ["foreign"]);
    assert!(worktree(&world, "LOC-1").exists());
}

#[test]
fn a_restore_checks_first_and_deletes_nothing() {
    let world = World::new();
    world.configure("config.json", json!({"sqlitePath": "~/issues.db", "concurrency": 7}));
    world.configure("views/bugs.json", json!({"name": "bugs"}));
    world.manual_task("Before");
    world.coli(&["backup", "README.md"]).refuses(1, "not an earlier backup");
    world.ok(&["backup", "../saved"]);
    world.coli(&["backup", "../saved"]).exits(0).prints("1 task, 2 config files and 0 transcripts");
    let saved = world.root.join("saved");
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    world.manual_task("After");
    world.coli(&["restore", "../saved"]).refuses(1, "coli daemon stop");
    world.ok(&["daemon", "stop"]);
    fs::remove_file(world.config_dir().join("config.json")).unwrap();
    world.configure("config.toml", "concurrency = 1");

    let mut bytes = fs::read(&saved).unwrap();
    fs::write(world.root.join("cut"), &bytes[..bytes.len() - 4]).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0x55;
    fs::write(world.root.join("altered"), bytes).unwrap();
    for bad in ["../cut", "../altered", "README.md"] {
        world.coli(&["restore", bad]).refuses(1, "is damaged, or is not a backup");
    }
    world.coli(&["-c", "work", "restore", "../saved"]).refuses(1, "--context default");

    let aside = world.json(&["restore", "../saved"])["set_aside"].to_string();
    assert!(
        ["state.db.before", "issues.db.before", "config.toml.before"].iter().all(|it| aside.contains(it)),
        "{aside}"
    );
    assert_eq!(
        (each(&world.json(&["ls"]), "title"), each(&world.json(&["issue", "list"]), "title")),
        (vec!["Before"], vec!["Before"])
    );
    assert_eq!(world.json(&["daemon", "status"])["concurrency"], 7);
    world.coli(&["audit", "--verify"]).exits(0).prints("intact");
    world.coli(&["audit"]).exits(0).prints(r#""action":"restore""#);
}

#[test]
fn audit_prints_json_lines_and_verify_fails_on_an_altered_one() {
    let world = World::new();
    let pauses = "{\"type\":\"pause\"}\n".repeat(510);
    world
        .coli_reading(
            &["--headless"],
            format!("{{\"type\":\"create_issue\",\"title\":\"Marked\"}}\n{pauses}"),
        )
        .exits(0);
    let lines: Vec<Value> = world.ok(&["audit"]).lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((lines.len(), &lines[0]["details"]["title"]), (512, &json!("Marked")));
    assert_eq!(world.json(&["audit", "--verify"])["head"], lines[511]["hash"]);

    world.ok(&["daemon", "stop"]);
    let store = world.state_dir().join("state.db");
    let mut bytes = fs::read(&store).unwrap();
    while let Some(place) = bytes.windows(6).position(|word| word == b"Marked") {
        bytes[place] = b'B';
    }
    fs::write(store, bytes).unwrap();
    world.coli(&["audit", "--verify"]).exits(1).prints("Entry 1 ");
}

#[cfg(target_os = "linux")]
#[test]
fn the_installed_service_starts_this_contexts_daemon_and_holds_no_secret() {
    let world = World::new();
    world.configure("contexts/work.json", json!({"provider": "sqlite"}));
    for _ in 0..2 {
        let install =
            world.coli_with(&["-c", "work", "daemon", "install"], |it| it.env("ANTHROPIC_API_KEY", "hush"));
        install.exits(0).prints("lacks ANTHROPIC_API_KEY");
    }
    let unit =
        fs::read_to_string(world.home.join(".config/systemd/user/default.target.wants/coli-work.service"))
            .unwrap();
    assert!(!unit.contains("hush"), "{unit}");

    let values =
        |key| unit.lines().filter_map(move |line| line.strip_prefix(key)).collect::<Vec<_>>().join(" ");
    let start = format!("export {}; {}", values("Environment="), values("ExecStart="));
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &start])
            .env_clear()
            .current_dir("/")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(world.json(&["-c", "work", "daemon", "status"])["context"], "work");
}

#[test]
fn after_a_restore_a_new_issue_inherits_no_branch() {
    let world = World::new();
    world.manual_task("In the backup");
    let file = world.root.join("backup.tar.gz");
    world.ok(&["backup", file.to_str().unwrap()]);
    assert_eq!(world.manual_task("Not in the backup")["key"], "LOC-2");
    world.ok(&["daemon", "stop"]);
    let restored = world.coli(&["restore", "--yes", file.to_str().unwrap()]).exits(0);
    restored.prints("Restored 1 task, ").prints(" transcripts, as of ");
    assert_eq!(world.manual_task("Unrelated")["branch"], "loc-3-unrelated");
}
