//! What the TUI costs, against the number of tasks.

use std::time::Duration;

use crate::world::World;
use crate::{meter, row, scripted};

pub const FRAME_END: &str = "\x1b[?2026l";
const MOVES: u32 = 1000;

pub fn report() {
    let world = World::new();
    world.ok(&["pause"]);
    // Twenty fill the screen already, so both have as much to draw.
    let [few, many] = [1..=20, 21..=1000].map(|numbers| {
        scripted::dispatch(&world, numbers);
        move_about(&world)
    });
    row(
        "The board's memory, 1,000 tasks",
        &format!("{:.1} MB", many.0),
        &format!("{:.1} MB with 20", few.0),
        "25 MB",
        many.0 <= 25.0,
    );
    let words = |(_, cpu, bytes)| format!("{cpu:.2?}, at most {bytes} bytes");
    let holds = many.1 <= 2 * few.1;
    row(
        "CPU and output for a move on it",
        &words(many),
        &format!("{} with 20", words(few)),
        "2× the floor",
        holds,
    );
}

/// Gives the resident megabytes at the end, the CPU time of a move, and the most bytes that one wrote.
fn move_about(world: &World) -> (f64, Duration, usize) {
    let mut board = world.at_terminal(&[]);
    board.expect(FRAME_END);
    let before = meter::cpu(board.pid());
    for key in ["j", "k"].iter().cycle().take(MOVES as usize) {
        board.send(key);
        board.expect(FRAME_END);
    }
    let (resident, after) = (meter::resident_mb(board.pid()), meter::cpu(board.pid()));
    board.send("q");
    board.expect("\x1b[?1049l");
    let bytes = board.finish().stdout.split_inclusive(FRAME_END).skip(1).map(str::len).max().unwrap();
    (resident, (after - before) / MOVES, bytes)
}
