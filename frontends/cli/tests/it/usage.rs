//! Help, completions, wrong usage, and what reaches the terminal.

use std::process::Stdio;

use crate::world::World;

#[test]
fn every_command_in_the_help_is_documented() {
    let world = World::new();
    let help = world.ok(&[]);
    let listing = help.split_once("Commands:\n").unwrap().1.split_once("\n\n").unwrap().0;
    let commands: Vec<&str> =
        listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"run") && !commands.contains(&"runner") && !commands.contains(&"supervisor"));
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md")).unwrap();
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        assert!([' ', '`'].iter().any(|end| page.contains(&format!("`coli {command}{end}"))), "{command}");
        world.coli(&[command, "--help"]).exits(0).prints("--context").prints("--json");
    }
}

#[test]
fn wrong_usage_exits_2_and_starts_nothing() {
    let world = World::new();
    for (args, words) in [
        (&["dispach", "LOC-1"][..], "dispatch"),
        (&["show", "not a key"], "a key looks like LOC-1"),
        (&["wait", "LOC-1", "--until", "finished"], "pr_open"),
        (&["wait", "LOC-1", "--until", "done", "--timeout", "soon"], "number of seconds"),
        (&["issue", "add", "Title", "--priority", "9"], "1 (urgent) to 4 (low)"),
        (&["edit", "LOC-1"], "--model"),
        (&["edit", "LOC-1", "--pr", "0"], "or `none`"),
        (&["edit", "LOC-1", "--auto-rebase", "yes"], "on, off, default"),
        (&["project", "update", "Launch", "Fine", "--health", "good"], "on_track"),
        (&["init", "--provider", "jira"], "sqlite, linear, github"),
        (&["--since", "3"], "--headless"),
        (&["--headless", "ls"], "--json"),
        (&["answer", "LOC-1", "-", "-"], "Only one answer"),
        (&["attach", "LOC-1"], "needs a terminal"),
        (&["completions", "cmd"], "zsh"),
    ] {
        world.coli(args).refuses(2, words);
    }
    world.coli_reading(&["run", "-"], "x".repeat(300 * 1024)).refuses(2, "256 KiB");
    world.coli_reading(&["run", "-"], b"caf\xe9").refuses(2, "not UTF-8");
    assert!(!world.state_dir().exists());
}

#[test]
fn completions_offer_the_commands_that_the_help_does() {
    let world = World::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = world.ok(&["completions", shell]);
        assert!(["dispatch", "no-triage", "context"].iter().all(|word| script.contains(word)), "{shell}");
        assert!(!script.contains("supervisor"), "{shell}");
    }
}

#[test]
fn control_characters_and_shell_syntax_in_a_title_stay_text() {
    let world = World::new();
    let title =
        "a\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}31m\u{202e} $(echo > made) '; DROP TABLE issues; -- ../up";
    let task = world.manual_task(title);
    assert_eq!(task["title"], title);
    assert_eq!(task["worktree"], world.root.join("app-worktrees/LOC-1").to_str().unwrap());
    for args in [
        &["ls"][..],
        &["show", "LOC-1"],
        &["issue", "list"],
        &["issue", "show", "LOC-1"],
        &["run", "LOC-1"],
        &["ls", "--json"],
    ] {
        // A pipe gets its escapes stripped, so only a terminal shows whether any got through.
        let screen = world.at_terminal(args).finish().prints("$(echo > made)").stdout;
        for steering in ["\u{1b}]", "\u{1b}[2J", "\u{7}", "\u{9b}", "\u{202e}"] {
            assert!(!screen.contains(steering), "{args:?}: {screen:?}");
        }
    }
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!(world.coli(&["diff", "LOC-1"]).exits(0).stdout, "");
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let world = World::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        world.command(&["completions", "bash"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
