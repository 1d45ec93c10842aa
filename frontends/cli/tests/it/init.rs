//! `coli init`.

use std::fs;

use serde_json::json;

use crate::world::{World, each};

#[test]
fn it_leaves_the_checks_to_the_repository_and_needs_no_daemon() {
    let world = World::new();
    world.commit("go.mod", "module app\n");
    world.coli(&["init"]).exits(0).notes("init --repo-file").prints("config.json");
    let repo = &world.json(&["config"])["repos"][0];
    assert_eq!((&repo["path"], repo.get("checks")), (&json!(world.repo), None));
    assert_eq!(world.git(&["status", "--porcelain"]), "");

    world.coli(&["init", "--repo-file"]).exits(0).notes(".coli.toml");
    let file = fs::read_to_string(world.repo.join(".coli.toml")).unwrap();
    assert_eq!(file, "[[checks]]\nname = \"test\"\ncmd = \"go test ./...\"\n");
    world.coli(&["init", "--repo-file"]).refuses(1, "is left as it is");
    world.commit(".coli.toml", &file);
    world.coli(&["doctor"]).prints("`go test ./...`, from .coli.toml");
    assert_eq!(world.json(&["init", "--yes"])["changed"], false);
    assert!(!world.state_dir().exists());
}

#[test]
fn a_second_repository_is_added_and_the_running_daemon_learns_of_it() {
    let world = World::new();
    let namesake = world.add_repo("other/app");
    world.ok(&["init"]);
    let run = || world.coli_with(&["run", "--manual", "Over here"], |run| run.current_dir(&namesake));
    run().exits(1).notes("`coli run LOC-1`");
    world.coli_with(&["init"], |init| init.current_dir(&namesake)).exits(0);
    assert_eq!(each(&world.json(&["config"])["repos"], "name"), ["app", "app-2"]);
    run().exits(3);
}

#[test]
fn a_linked_toml_file_keeps_its_comments_and_its_link() {
    let world = World::new();
    world.commit("go.mod", "module app\n");
    let kept =
        world.configure("dotfiles/coli.toml", "# Mine\nconcurrency = 2\n\n[model]\ngeneral = \"opus\"\n");
    std::os::unix::fs::symlink(&kept, world.config_dir().join("config.toml")).unwrap();
    world.ok(&["init"]);
    let text = fs::read_to_string(kept).unwrap();
    assert!(text.starts_with("# Mine\nconcurrency = 2\n") && text.contains("[[repos]]"), "{text}");
    assert_eq!(world.json(&["config"])["repos"][0]["name"], "app");
}

#[test]
fn a_file_that_it_cannot_extend_is_left_as_it_was() {
    let world = World::new();
    let text = json!({"repo": world.add_repo("old")}).to_string();
    let file = world.configure("config.json", &text);
    world.coli(&["init"]).refuses(1, "by hand").notes(world.repo.to_str().unwrap());
    assert_eq!(fs::read_to_string(file).unwrap(), text);
}

#[test]
fn it_creates_a_context() {
    let world = World::new();
    world.configure("config.json", json!({"repos": [{"path": world.add_repo("base")}]}));
    world.coli(&["-c", "work", "init"]).exits(0).prints("contexts/work.json");
    assert_eq!(each(&world.json(&["-c", "work", "config"])["repos"], "name"), ["app"]);
    assert_eq!(each(&world.json(&["config"])["repos"], "name"), ["base"]);
}

#[test]
fn nothing_is_written_outside_a_repository_or_after_a_no() {
    let world = World::new();
    world.coli_with(&["init"], |init| init.current_dir(&world.home)).refuses(1, "git repository");
    let mut init = world.at_terminal(&["init"]);
    init.expect("[y/N] ").send("\n");
    init.finish().exits(1);
    assert!(!world.config_dir().exists());

    let mut init = world.at_terminal(&["init"]);
    init.expect("[y/N] ").send("y\n");
    init.finish().exits(0).prints("Wrote");
}
