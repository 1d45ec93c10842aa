//! What the TUI does to the terminal, and how it shares it.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::pane::Pane;
use crate::world::{World, eventually, write_script};

#[test]
fn it_writes_little_follows_a_resize_and_gives_the_terminal_back() {
    let world = World::new();
    world.configure("config.json", json!({"tickMs": 16}));
    for title in ["First", "Second", "Third"] {
        world.manual_task(title);
    }
    let pane = Pane::open(&world, &[]);
    pane.sees("LOC-3");
    pane.bytes_written(|| {});
    // An absence can only be watched for. This is about a hundred ticks.
    assert_eq!(pane.bytes_written(|| std::thread::sleep(Duration::from_millis(1600))), 0);

    let before = pane.screen();
    let moved = pane.bytes_written(|| {
        pane.press(&["j"]);
        eventually("the selection to move", || (pane.screen() != before).then_some(()));
    });
    println!("A cursor move wrote {moved} bytes.");
    assert!((1..2000).contains(&moved), "{moved}");

    for (width, height) in [(200, 50), (80, 24)] {
        pane.tmux(&["resize-window", "-x", &width.to_string(), "-y", &height.to_string()]);
        eventually("a frame that fills the window", || {
            let screen = pane.screen();
            let is_rule = |line: &str| line.chars().count() == width && line.ends_with('─');
            let has_hints = screen.lines().skip(height - 2).any(|line| line.contains("? help"));
            (screen.contains("LOC-2") && has_hints && screen.lines().any(is_rule)).then_some(())
        });
    }
    pane.signal(Signal::TERM).has_ended_cleanly();
}

#[test]
fn the_shell_and_the_editor_get_the_terminal_and_ctrl_c() {
    let world = World::new();
    let editor = world.root.join("my editor");
    write_script(&editor, r#"printf 'From the editor\r\n' >"$1""#);
    world.configure("config.json", json!({"editor": format!("'{}'", editor.display())}));
    world.configure("views/bad.json", "{");
    let task = world.manual_task("First");
    let pane = Pane::open(&world, &[]);
    pane.sees("bad.json").press(&["S"]).sees("`exit` comes back");
    pane.press(&["echo here >made; echo $((6 * 7))x; sh -c 'echo $((7 * 7))x; read x'", "Enter"]).sees("49x");
    pane.press(&["C-c"]).sees("^C").press(&["exit", "Enter"]).sees("Needs Input");
    assert!(fs::exists(format!("{}/made", task["worktree"].as_str().unwrap())).unwrap());

    pane.press(&["M", "C-o"]).sees("From the editor");
    pane.signal(Signal::HUP).has_ended_cleanly();
}

#[test]
fn a_restart_comes_back_to_the_same_place_with_the_new_config() {
    let world = World::new();
    let task = world.manual_task("First");
    let pane = Pane::open(&world, &[]);
    pane.press(&[":tasks", "Enter"]).sees("─ tasks");

    let (terminal, opened) = (world.root.join("terminal"), world.root.join("opened"));
    write_script(&terminal, &format!(r#"echo pwd | "$@" >'{}'"#, opened.display()));
    world.configure("config.json", json!({"terminal": terminal}));
    world.configure("views/bad.json", "{");
    pane.press(&["R"]).sees("bad.json").sees("─ tasks");
    pane.press(&["S"]);
    eventually("a shell in the worktree", || {
        fs::read_to_string(&opened).ok().filter(|dir| task["worktree"] == dir.trim())
    });
}

#[test]
fn a_click_opens_a_task_and_joined_emoji_leave_nothing_behind() {
    let world = World::new();
    world.configure("views/mine.json", r#"{"name": "bugs", "filter": {"labels": ["bug"]}}"#);
    world.ok(&["issue", "add", "It crashes", "--label", "bug"]);
    world.manual_task("日本語 ⚠️ 👨‍👩‍👧 ❤️ 🇯🇵 title");
    let pane = Pane::open(&world, &[]);
    let row = pane.sees("title").screen().lines().position(|line| line.contains("LOC-2")).unwrap() + 1;
    let column = pane.screen().lines().nth(row - 1).unwrap().chars().position(|c| c == 'L').unwrap() + 1;
    pane.tmux(&["send-keys", "-l", &format!("\x1b[<0;{column};{row}M")]);
    pane.sees("board > LOC-2").press(&[":bugs", "Enter"]).sees("It crashes").no_longer_sees("title");
    let screen = pane.screen();
    assert!(!screen.contains(['🇯', '🇵', '👨', '👧', '❤', '日']), "{screen}");
    pane.signal(Signal::QUIT).has_ended_cleanly();
}

#[cfg(target_os = "linux")]
#[test]
fn a_question_reaches_the_desktop() {
    let (world, missing) = (World::new(), json!({"runtimes": {"claude": {"command": "/nowhere/claude"}}}));
    let shown = world.root.join("shown");
    write_script(&world.root.join("bin/notify-send"), &format!(r#"echo "$3" >'{}'"#, shown.display()));
    world.configure("config.json", missing);
    let _pane = Pane::open(&world, &[]);
    world.coli(&["run", "First"]).exits(3);
    eventually("a notification", || {
        fs::read_to_string(&shown).ok().filter(|it| it == "LOC-1 has a question\n")
    });
}
