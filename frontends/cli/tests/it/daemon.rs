//! The daemon's life.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

use rustix::process::Signal;

use crate::world::{Running, World, each, eventually, signal};

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn wait_until_up(world: &World) {
    eventually("the daemon", || (world.coli(&["daemon", "status"]).code == Some(0)).then_some(()));
}

#[test]
fn it_starts_itself_behind_a_private_socket() {
    let world = World::new();
    world.coli(&["daemon", "status"]).exits(1).prints("not running");
    assert!(!world.state_dir().exists());

    world.ok(&["ls"]);
    assert_eq!(world.pids_of("daemon"), [world.daemon_pid()]);
    let socket = world.ok(&["daemon", "socket"]);
    assert_eq!((mode(&world.state_dir()), mode(Path::new(socket.trim()))), (0o700, 0o600));
    assert!(fs::read_to_string(world.state_dir().join("coli.log")).unwrap().contains("listening"));
}

#[test]
fn commands_that_start_it_together_share_one() {
    let world = World::new();
    let commands: Vec<Running> = (0..6).map(|_| world.spawn(&["issue", "add", "At once"])).collect();
    let mut keys: Vec<String> =
        commands.into_iter().map(|command| command.finish().exits(0).stdout).collect();
    keys.sort();
    assert_eq!(keys.concat(), "LOC-1\nLOC-2\nLOC-3\nLOC-4\nLOC-5\nLOC-6\n");
    assert_eq!((world.pids_of("daemon").len(), world.pids_of("supervisor").len()), (1, 1));
}

#[test]
fn two_daemons_started_together_leave_one() {
    let world = World::new();
    let mut daemons = vec![world.spawn(&["daemon"]), world.spawn(&["daemon"])];
    wait_until_up(&world);
    let winner = world.daemon_pid();
    daemons.sort_by_key(|daemon| daemon.pid() != winner);
    daemons.pop().unwrap().finish().refuses(1, "already running");

    assert_eq!(world.ok(&["issue", "add", "Still served"]), "LOC-1\n");
    assert_eq!(world.pids_of("daemon"), [winner]);
    world.ok(&["daemon", "stop"]);
    daemons.pop().unwrap().finish().exits(0);
}

#[test]
fn it_comes_back_by_itself_after_kill_9_with_all_that_it_acknowledged() {
    let world = World::new();
    let task = world.manual_task("Survive");
    let successor = world.crash_daemon();
    assert_eq!(world.task("LOC-1"), task);
    assert_eq!(world.pids_of("daemon"), [successor]);
    assert!(fs::read_to_string(world.state_dir().join("coli.log")).unwrap().contains("the daemon crashed"));
}

#[test]
fn with_its_supervisor_killed_too_the_next_command_starts_it() {
    let world = World::new();
    world.ok(&["issue", "add", "Kept"]);
    [world.pids_of("supervisor"), world.pids_of("daemon")]
        .concat()
        .into_iter()
        .for_each(|pid| signal(pid, Signal::KILL));
    eventually("both to be gone", || world.processes().is_empty().then_some(()));
    assert_eq!(each(&world.json(&["issue", "list"]), "title"), ["Kept"]);
}

#[test]
fn restart_replaces_it_and_does_not_pause() {
    let world = World::new();
    let old = world.json(&["daemon", "start"])["pid"].clone();
    assert_eq!(world.json(&["daemon", "start"])["pid"], old);
    let new = world.json(&["daemon", "restart"]);
    assert_ne!(new["pid"], old);
    assert!(new["pause"].is_null());
    assert_eq!(world.pids_of("daemon"), [world.daemon_pid()]);
}

#[test]
fn stop_ends_it_for_good_and_pauses_until_the_next_dispatch() {
    let world = World::new();
    world.coli(&["daemon", "stop"]).exits(0).prints("was not running");
    world.ok(&["issue", "add", "Later"]);
    world.coli(&["daemon", "stop"]).exits(0).prints("Stopped");
    eventually("no process", || world.processes().is_empty().then_some(()));
    assert!(!Path::new(world.ok(&["daemon", "socket"]).trim()).exists());

    assert_eq!(world.json(&["daemon", "start"])["pause"], "daemon_stopped");
    world.ok(&["dispatch", "LOC-1", "--manual"]);
    assert!(world.json(&["daemon", "status"])["pause"].is_null());
}

#[test]
fn sigterm_is_a_deliberate_stop() {
    let world = World::new();
    world.ok(&["daemon", "start"]);
    signal(world.daemon_pid(), Signal::TERM);
    eventually("the supervisor to end too", || world.processes().is_empty().then_some(()));
}

#[test]
fn a_refusal_to_start_is_reported_and_not_retried() {
    let world = World::new();
    fs::create_dir_all(world.state_dir()).unwrap();
    let store = world.state_dir().join("state.db");
    let junk = "This is not a database. ".repeat(100);
    fs::write(&store, &junk).unwrap();
    world.coli(&["ls"]).refuses(1, "state.db");
    assert!(world.processes().is_empty());
    assert_eq!(fs::read_to_string(store).unwrap(), junk);
}

#[test]
fn another_programs_socket_is_left_alone() {
    let world = World::new();
    fs::create_dir_all(world.state_dir()).unwrap();
    let socket = world.ok(&["daemon", "socket"]);
    let listener = UnixListener::bind(socket.trim()).unwrap();
    let commands = [&["ls"][..], &["daemon"]];
    let stranger = std::thread::spawn(move || {
        let greet = |_| {
            let (mut stream, _) = listener.accept().unwrap();
            stream.write_all(b"{\"t\":\"hello\",\"protocol\":9}\n").unwrap();
            stream
        };
        commands.map(greet)
    });
    for command in commands {
        world.coli(command).refuses(1, "colinear's daemon");
    }
    stranger.join().unwrap();
    assert!(!world.state_dir().join("state.db").exists());
}

#[test]
fn a_state_directory_too_deep_for_a_socket_works() {
    let world = World::new();
    let deep = world.root.join("deep ".repeat(30));
    world
        .coli_with(&["issue", "add", "Far down"], |add| add.env("COLINEAR_STATE_DIR", &deep))
        .exits(0)
        .prints("LOC-1");
    assert!(deep.join("state.db").exists() && !world.state_dir().exists());
}

#[test]
fn a_deleted_socket_is_made_again_and_deleted_state_ends_the_daemon() {
    let world = World::new();
    let status = world.json(&["daemon", "start"]);
    fs::remove_file(status["socket"].as_str().unwrap()).unwrap();
    wait_until_up(&world);
    assert_eq!(world.daemon_pid(), status["pid"]);

    fs::rename(world.state_dir(), world.root.join("trash")).unwrap();
    eventually("it to end", || world.processes().is_empty().then_some(()));
}

#[test]
fn a_full_log_is_rotated() {
    let world = World::new();
    fs::create_dir_all(world.state_dir()).unwrap();
    let log = world.state_dir().join("coli.log");
    fs::write(&log, "An old line.\n".repeat(400_000)).unwrap();
    world.ok(&["daemon", "start"]);
    assert!(fs::metadata(&log).unwrap().len() < 100_000);
    assert!(fs::read_to_string(log.with_extension("log.1")).unwrap().starts_with("An old line."));
}

#[test]
fn a_daemon_is_reached_through_any_command_even_if_both_ends_have_one_config() {
    let (laptop, server) = (World::new(), World::new());
    let exec = serde_json::json!([which::which("env").unwrap(), format!("HOME={}", server.home.display())]);
    let config = serde_json::json!({"remote": {"exec": exec, "command": env!("CARGO_BIN_EXE_coli")}});
    for world in [&laptop, &server] {
        world.configure("config.json", &config);
    }

    laptop.ok(&["issue", "add", "Add a flag"]);

    server.coli(&["--here", "issue", "list"]).prints("Add a flag");
    laptop.coli(&["dispatch", "LOC-1"]).refuses(2, "give `--repo`");
    laptop.coli(&["daemon", "stop"]).prints("Stopped the daemon");
    assert!(!laptop.state_dir().exists());
}
