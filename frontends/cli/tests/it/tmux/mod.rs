//! The TUI of the real binary, in a real terminal.

mod demo;
pub mod pane;
mod terminal;

use std::fs;

use coli_model_server::{Gate, Reply};
use rustix::process::Signal;

use self::pane::Pane;
use crate::real_claude::Rig;
use crate::world::{World, eventually, signal};

const BANNER: &str = "reconnects by itself";

#[test]
fn an_issue_goes_from_dispatch_to_landing_by_keys_alone() {
    let gate = Gate::new();
    let rig = Rig::working([
        Reply::ask("Which store?", &["Postgres", "SQLite"]),
        Reply::bash("true").held_at(&gate),
    ]);
    let world = &rig.world;
    world.ok(&["issue", "add", "Add a --verbose flag"]);
    let pane = Pane::open(world, &[]);
    pane.press(&[":issues", "Enter"]).sees("Add a --verbose flag");

    // Were the paste taken for keys, the `y` would confirm. The help shows that both have been read.
    pane.paste("D").press(&["y", "?"]).no_longer_sees("Add a --verbose flag");
    assert_eq!(world.json(&["ls"]), serde_json::json!([]));
    pane.press(&["q"]).sees("Add a --verbose flag").press(&["D", "y"]);

    pane.press(&[":board", "Enter"]).sees("Which store?").press(&["a"]).sees("SQLite").press(&["Enter"]);
    gate.wait_until_reached();
    pane.sees("Answer: Postgres").no_longer_sees("SQLite").press(&["M", "Mind the man page", "Enter"]);
    eventually("the agent to accept it", || {
        (world.task("LOC-1")["messages"][0]["state"] == "accepted").then_some(())
    });
    gate.release();
    rig.draft();
    for words in ["Postgres", "Mind the man page"] {
        assert!(rig.model.requests().iter().any(|request| request.latest.contains(words)), "{words}");
    }

    pane.sees("draft").press(&["v"]).sees("flag.txt").sees("@@").press(&["q"]).sees("Needs Input");
    pane.press(&["d"]).sees("Promote LOC-1").press(&["y"]).sees("is ready to land");
    pane.press(&["L"]).sees("Merge LOC-1").press(&["y"]).sees("has landed");
    assert_eq!(world.git(&["show", "main:flag.txt"]), "verbose");
    pane.press(&["q"]).has_ended_cleanly();
}

#[test]
fn a_stopped_daemon_is_waited_for_and_a_crashed_one_is_revived() {
    let world = World::new();
    world.manual_task("First");
    let pane = Pane::open(&world, &[]);
    world.ok(&["daemon", "stop"]);
    pane.sees(BANNER).press(&["r"]).sees("nothing was sent");
    world.coli(&["daemon", "status"]).exits(1);

    world.ok(&["daemon", "start"]);
    pane.no_longer_sees(BANNER);
    assert_eq!(world.task("LOC-1")["hold"], "awaiting_start", "the refused `r` was sent later");
    world.ok(&["daemon", "restart"]);
    world.manual_task("Second");
    pane.sees("LOC-2");

    // With the supervisor gone too, only the TUI can bring it back.
    let (old, pid_file) = (world.daemon_pid(), world.state_dir().join("daemon.pid"));
    world.pids_of("supervisor").into_iter().chain([old]).for_each(|pid| signal(pid, Signal::KILL));
    eventually("another daemon", || {
        fs::read_to_string(&pid_file).ok()?.parse::<u32>().ok().filter(|new| *new != old)
    });
    world.manual_task("Third");
    pane.sees("LOC-3").no_longer_sees(BANNER).press(&["q"]).has_ended_cleanly();
}
