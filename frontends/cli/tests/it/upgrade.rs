//! From the last release's own binary to this one, while the real Claude Code works.

use std::process::Command;

use coli_model_server::{Gate, Reply};

use crate::real_claude::Rig;
use crate::world::{Running, World, each, eventually};

fn released(world: &World, args: &[&str]) {
    let program = std::env::var_os("COLI_TEST_RELEASE").expect("run this through .ci/upgrade");
    let current = world.command(args);
    let environment = current.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut command = Command::new(program);
    Running::piped(command.args(args).current_dir(&world.repo).env_clear().envs(environment))
        .finish()
        .exits(0);
}

#[test]
fn an_agent_of_the_last_release_finishes_undisturbed_and_its_worktree_is_converted_afterwards() {
    let gate = Gate::new();
    let rig = Rig::working([
        Reply::bash(
            "echo early >early.txt && git add early.txt && git commit -qm Early && echo half >half.txt",
        ),
        Reply::bash(r#"git worktree list >"$HOME/seen""#).held_at(&gate),
    ]);
    let world = &rig.world;
    let worktrees = || world.git(&["worktree", "list"]).lines().count();
    released(world, &["issue", "add", "Add a --verbose flag"]);
    released(world, &["dispatch", "LOC-1", "--no-triage"]);
    gate.wait_until_reached();
    let agent = rig.agent_pid();

    world.ok(&["daemon", "restart"]);
    world.ok(&["refresh"]);
    assert_eq!((rig.agent_pid(), worktrees()), (agent, 2));
    gate.release();

    let task = rig.draft();
    let seen = std::fs::read_to_string(world.home.join("seen")).unwrap();
    assert!(seen.contains("[main]"), "{seen}");
    assert_eq!((each(&task["spend"], "kind"), rig.turns()), (vec!["work"], vec![0, 1, 2, 3, 4]));
    eventually("the conversion", || (worktrees() == 1).then_some(()));
    world.ok(&["ready", "LOC-1"]);
    world.ok(&["land", "LOC-1"]);
    assert_eq!(
        world.git(&["show", "main:early.txt", "main:half.txt", "main:flag.txt"]),
        "early\nhalf\nverbose"
    );
}
