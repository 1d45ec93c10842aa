//! `ready`, `land`, `discard` and `revert`, and the landing queue under a daemon that is killed.

use std::collections::BTreeSet;
use std::time::Duration;
use std::{fs, thread};

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::world::{World, each, eventually, signal, write};

/// It waits while `~/hold` exists, fails on a pair of files that `~/pairs` lists, and notes each tree that passes.
const CHECK: &str = r#"while [ -e ~/hold ]; do sleep 0.05; done
while read -r one other; do [ ! -e $one.txt ] || [ ! -e $other.txt ] || exit 1; done <~/pairs
git rev-parse 'HEAD^{tree}' >>~/passed"#;

/// With so many drafts, each of which adds a file named after its task.
fn world(drafts: usize, pairs: &str) -> (World, Vec<String>) {
    let world = World::with_environment(vec![("PATH".into(), std::env::var_os("PATH").unwrap())]);
    let agent = world.root.join("agent.sh");
    write(&agent, include_str!("../../benches/figures/agent.sh"));
    write(&world.home.join("pairs"), pairs);
    let config = json!({
        "agent": "claude", "agentPermissionMode": "acceptEdits", "checkRetries": 0,
        "checks": [{"name": "test", "cmd": CHECK}], "runtimes": {"claude": {"command": "sh", "args": [agent]}},
    });
    world.configure("config.json", config);
    let keys = Vec::from_iter((1..=drafts).map(|number| format!("LOC-{number}")));
    for key in &keys {
        world.ok(&["issue", "add", &format!("Add {key}")]);
        world.ok(&["dispatch", key, "--no-triage"]);
    }
    keys.iter().for_each(|key| drop(world.wait_for(key, "pr_open")));
    (world, keys)
}

fn with_keys<'a>(words: &[&'a str], keys: &'a [String]) -> Vec<&'a str> {
    words.iter().copied().chain(keys.iter().map(String::as_str)).collect()
}

#[test]
fn several_land_with_one_command_which_says_what_became_of_each() {
    let (world, keys) = world(3, "LOC-1 LOC-3\n");
    world
        .coli(&["ready", "LOC-99", "LOC-1"])
        .exits(1)
        .prints("LOC-1  pr_open (ready)")
        .notes("No task LOC-99");
    assert_eq!(each(&world.json(&with_keys(&["ready"], &keys)), "key"), keys);
    let landed = world.coli(&with_keys(&["land"], &keys)).exits(1).prints("LOC-2  done");
    landed
        .notes("LOC-2  Landed.")
        .notes("LOC-3 has not landed. Merged onto main, it fails its checks: test.");

    world.coli(&["diff", "LOC-2"]).exits(0).prints("+++ b/LOC-2.txt");
    assert_eq!(world.json(&["revert", "LOC-2"])["reverts"], "LOC-2");
    assert_eq!(world.json(&["discard", "LOC-4", "--reason", "It can stay."])["status"], "cancelled");
    world.coli(&["issue", "show", "LOC-4"]).exits(0).prints("It can stay.");
}

#[test]
fn the_question_shows_the_checks_and_ctrl_c_leaves_the_queue_running() {
    let (world, _) = world(1, "");
    world.ok(&["ready", "LOC-1"]);
    world.commit("moved", "");
    write(&world.home.join("hold"), "");
    let mut land = world.at_terminal(&["land", "LOC-1"]);
    land.expect("checks").expect("passed").expect("Merge LOC-1?").send("y\n");
    land.expect("Checking main with it merged in.");
    signal(land.pid(), Signal::INT);
    land.finish().exits(130).prints("The landing queue goes on.");
    world.coli(&["ls"]).exits(0).prints("ready, landing");
    fs::remove_file(world.home.join("hold")).unwrap();
    world.wait_for("LOC-1", "done");
}

#[test]
fn a_stop_ends_the_queues_checks_and_the_next_start_goes_on() {
    let (world, _) = world(1, "");
    world.ok(&["ready", "LOC-1"]);
    world.commit("moved", "");
    write(&world.home.join("hold"), "");
    world.ok(&["land", "LOC-1", "--detach"]);
    eventually("its checks", || world.pids_of("runner").pop());
    world.ok(&["daemon", "stop"]);
    assert!(world.pids_of("runner").is_empty());
    fs::remove_file(world.home.join("hold")).unwrap();
    world.ok(&["unpause"]);
    world.wait_for("LOC-1", "done");
}

#[test]
fn the_base_gets_only_checked_trees_and_each_change_once_while_it_moves_and_the_daemon_is_killed() {
    for seed in 1..=3 {
        let mut rng = Rng::with_seed(seed);
        let pair = [rng.usize(1..=4), rng.usize(5..=8)];
        let (world, keys) = world(8, &format!("LOC-{} LOC-{}\n", pair[0], pair[1]));
        if rng.bool() {
            world.git(&["switch", "--quiet", "--detach"]);
        }
        world.ok(&with_keys(&["ready"], &keys));
        for round in 0.. {
            let tasks = world.json(&["ls"]);
            let is_left = |task: &&Value| task["pr"]["state"] == "ready" || is_queued(task);
            let left = Vec::from_iter(tasks.as_array().unwrap().iter().filter(is_left));
            if left.is_empty() {
                break;
            }
            assert!(round < 200, "seed {seed}: {left:#?}");
            let mut chosen = Vec::from_iter(left.iter().map(|task| task["key"].as_str().unwrap().to_owned()));
            rng.shuffle(&mut chosen);
            chosen.truncate(rng.usize(1..=4));
            // Any may have landed meanwhile, and is then refused.
            world.coli(&with_keys(&["land", "--detach"], &chosen));
            thread::sleep(Duration::from_millis(rng.u64(..400)));
            match rng.u8(..4) {
                // The supervisor waits longer after each crash.
                0 | 1 if round < 8 => drop(world.crash_daemon()),
                2 => move_base(&world, round),
                _ => {}
            }
        }
        assert_landed_well(&world, pair, seed);
    }
}

fn is_queued(task: &Value) -> bool {
    ["waiting", "checking", "merging"].iter().any(|stage| task["landing"]["stage"] == *stage)
}

/// As a push would, so that it never meets coli in the checkout's index. It loses if coli is quicker.
fn move_base(world: &World, round: usize) {
    let script = format!(
        "export GIT_INDEX_FILE=~/index; old=$(git rev-parse main); git read-tree $old
        git update-index --add --cacheinfo 100644,$(echo {round} | git hash-object -w --stdin),moved
        new=$(git commit-tree -p $old -m Moved $(git write-tree)); unset GIT_INDEX_FILE
        if [ -n \"$(git branch --show-current)\" ]; then GIT_REFLOG_ACTION=operator git merge -q --ff-only $new
        else git update-ref -m operator refs/heads/main $new $old; fi || true"
    );
    world.git(&["-c", &format!("alias.move=!{script}"), "move"]);
}

fn assert_landed_well(world: &World, pair: [usize; 2], seed: u64) {
    let passed = fs::read_to_string(world.home.join("passed")).unwrap();
    let moves = world.git(&["log", "--walk-reflogs", "--format=%T %gs", "main"]);
    let colis = Vec::from_iter(
        moves.lines().filter(|line| !line.contains("operator") && !line.contains("(initial)")),
    );
    assert!(!colis.is_empty());
    for line in colis {
        assert!(passed.contains(line.split(' ').next().unwrap()), "seed {seed}: {line} was not checked");
    }
    let tasks = world.json(&["ls"]);
    let done = tasks.as_array().unwrap().iter().filter(|task| task["status"] == "done");
    let done = BTreeSet::from_iter(done.map(|task| format!("{}.txt", task["key"].as_str().unwrap())));
    assert_eq!(done.len(), 7, "seed {seed}: {tasks:#}");
    assert!(pair.iter().any(|number| !done.contains(&format!("LOC-{number}.txt"))));
    let subjects = world.git(&["log", "--format=%s", "main"]);
    assert_eq!(
        subjects.lines().filter(|it| !["Moved", "Start"].contains(it)).count(),
        7,
        "seed {seed}: {subjects}"
    );
    let files = world.git(&["ls-tree", "--name-only", "main"]);
    assert_eq!(BTreeSet::from_iter(files.lines().filter(|it| it.ends_with(".txt")).map(str::to_owned)), done);
}
