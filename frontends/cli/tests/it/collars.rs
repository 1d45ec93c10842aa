//! What goes wrong before a window opens.

use crate::world::World;

const COLLAR: &str = r#"
title = "A shell"
command = "sh"
hooks = { turn = "turn", events = { Submit = "submitted", Stop = "turn_ended" } }
screen = { composer = '> (?<draft>.*)', busy = 'busy', prompt = 'sure\?' }
"#;

#[test]
fn with_no_tmux_the_task_and_doctor_say_so() {
    let world = World::new();
    world.configure("collars/shell.toml", COLLAR);
    let run = |model| world.coli(&["run", "Add a flag", "--no-triage", "--model", model]);
    run("terminal/shell").exits(3).prints("tmux is not installed");
    run("terminal/shel").exits(3).prints("no collar of that name");
    world.coli(&["doctor"]).prints("terminal/shell: tmux is not installed");
}

#[test]
fn a_bad_collar_is_refused_with_the_config() {
    let world = World::new();
    world.configure("collars/shell.toml", format!("{COLLAR}lauch = {{}}"));
    world.coli(&["config"]).refuses(2, "unknown field `lauch`");
    world.configure("collars/shell.toml", format!("{COLLAR}launch.args = ['--yolo']"));
    world.coli(&["config"]).refuses(2, "shell.toml: the argument \"--yolo\" could loosen");
}
