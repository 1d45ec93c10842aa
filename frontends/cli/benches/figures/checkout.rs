//! Making a task's checkout, beside `git worktree add`.

use std::time::Duration;

use coli_protocol::Response;
use serde_json::json;

use crate::world::{World, write};
use crate::{median, row, timed};

pub fn report() {
    for (files, runs) in [(1_000, 21), (50_000, 5)] {
        let world = World::new();
        for number in 0..files {
            let content = format!("Line {number} of a file of middling size.\n").repeat(50);
            write(&world.repo.join(format!("src/{}/{number}.txt", number / 50)), &content);
        }
        world.git(&["add", "."]);
        world.git(&["-c", "maintenance.auto=false", "commit", "--quiet", "--message=Files"]);
        world.git(&["gc", "--quiet"]);
        let sample = |number| {
            // Each goes first in turn, and starts with nothing left to write.
            let mut sides: [&dyn Fn() -> Duration; 2] = [&|| by_coli(&world), &|| by_git(&world, number)];
            sides.rotate_left(number % 2);
            let mut times = sides.map(|side| {
                rustix::fs::sync();
                side()
            });
            times.rotate_left(number % 2);
            times.into()
        };
        let (ours, floor): (Vec<Duration>, Vec<Duration>) = (0..runs).map(sample).unzip();
        let (ours, floor) = (median(ours), median(floor));
        row(
            &format!("A task's checkout, {} thousand files", files / 1000),
            &format!("{}ms", ours.as_millis()),
            &format!("{}ms", floor.as_millis()),
            "1.5× the floor",
            ours <= floor.mul_f32(1.5),
        );
    }
}

/// From the dispatch to the delta that has the worktree.
fn by_coli(world: &World) -> Duration {
    let key = world.ok(&["issue", "add", "Check out"]);
    let (mut socket, key) = (world.socket().unwrap(), key.trim());
    socket.request(&json!({"type": "subscribe"})).unwrap().unwrap();
    let dispatch = json!({"type": "dispatch", "key": key, "manual": true, "root": world.repo});
    let worktree = world.root.join("app-worktrees").join(key);
    let time = timed(|| {
        socket.send(&dispatch).unwrap();
        loop {
            let response = socket.receive().unwrap();
            assert!(!matches!(&response, Response::Reply(reply) if reply.result.is_err()), "{response:?}");
            if format!("{response:?}").contains(&format!("{worktree:?}")) {
                break;
            }
        }
    });
    assert!(worktree.join("src/0/0.txt").exists());
    time
}

fn by_git(world: &World, number: usize) -> Duration {
    let name = format!("by-hand-{number}");
    timed(|| drop(world.git(&["worktree", "add", "--quiet", "-b", &name, &format!("../{name}"), "main"])))
}
