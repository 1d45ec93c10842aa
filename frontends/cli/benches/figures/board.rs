//! What the TUI costs, against the number of tasks.

use std::time::Duration;

use serde_json::json;
use sysinfo::{Pid, ProcessesToUpdate, System};

use crate::world::World;

const MOVES: u32 = 1000;
const FRAME_END: &str = "\x1b[?2026l";

pub fn report() {
    let (world, mut queued) = (World::new(), 0);
    world.ok(&["pause"]);
    println!("The board at 160x50\n tasks  resident  CPU a move  bytes a move");
    // Twenty fill the screen already, so every row has as much to draw.
    for tasks in [20, 1000] {
        queue(&world, queued + 1..=tasks);
        queued = tasks;
        let (resident, cpu, bytes) = move_about(&world);
        println!("{tasks:6}  {:5.1} MB  {cpu:10.2?}  {bytes:12}", resident as f64 / 1e6);
    }
}

fn queue(world: &World, numbers: std::ops::RangeInclusive<u32>) {
    let keys: Vec<_> = numbers.map(|number| format!("LOC-{number}")).collect();
    let file =
        |key| json!({"type": "create_issue", "id": key, "title": format!("Make {key} do what it says")});
    let lines: String = keys.iter().map(|key| format!("{}\n", file(key))).collect();
    world.coli_reading(&["--headless"], lines).exits(0);
    world.ok(&["dispatch"].into_iter().chain(keys.iter().map(String::as_str)).collect::<Vec<_>>());
}

/// Gives the resident bytes at the end, the CPU time of a move, and the most bytes that one wrote.
fn move_about(world: &World) -> (u64, Duration, usize) {
    let mut board = world.at_terminal(&[]);
    board.expect(FRAME_END);
    let (_, before) = usage(board.pid());
    for key in ["j", "k"].iter().cycle().take(MOVES as usize) {
        board.send(key);
        board.expect(FRAME_END);
    }
    let (resident, after) = usage(board.pid());
    board.send("q");
    board.expect("\x1b[?1049l");
    let bytes = board.finish().stdout.split_inclusive(FRAME_END).skip(1).map(str::len).max().unwrap();
    (resident, (after - before) / MOVES, bytes)
}

fn usage(pid: u32) -> (u64, Duration) {
    let (mut system, pid) = (System::new().unwrap(), Pid::from_u32(pid));
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
    let process = system.process(pid).unwrap();
    (process.memory(), Duration::from_millis(process.accumulated_cpu_time()))
}
