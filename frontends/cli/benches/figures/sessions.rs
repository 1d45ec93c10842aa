//! What a session costs when many run at once.

use std::thread::sleep;
use std::time::Duration;

use coli_os::FileLock;
use coli_protocol::{Mirror, Response, Status, Task, Update};
use serde_json::json;

use crate::world::{World, eventually};
use crate::{median, meter, row, scripted, timed};

const LS_EVERY: Duration = Duration::from_millis(500);

pub fn report() {
    let ((few, ls_few, small), (many, ls_many, large)) = (measure(20), measure(200));
    let each = (large - small) / 180.0;
    row(
        "The daemon's memory for a session, 200 at once",
        &format!("{each:.2} MB"),
        &format!("{small:.1} MB in all with 20"),
        "0.5 MB",
        each <= 0.5,
    );
    let holds = many <= few.mul_f64(1.5);
    row(
        "CPU a session, 200 at once",
        &format!("{many:.0?}"),
        &format!("{few:.0?} with 20"),
        "1.5× the floor",
        holds,
    );
    let words = |(usual, longest): (Duration, Duration)| format!("{usual:.0?}, at most {longest:.0?}");
    row(
        "`coli ls` meanwhile",
        &words(ls_many),
        &words(ls_few),
        "usually 0.1 s",
        ls_many.0 <= Duration::from_millis(100),
    );
}

/// The CPU of the daemon and all below it for each task, the median and longest `coli ls`, and the
/// daemon's memory while all are at work.
fn measure(sessions: u32) -> (Duration, (Duration, Duration), f64) {
    let world = scripted::world(sessions);
    let gate = FileLock::try_acquire(&world.home.join("gate")).unwrap();
    world.ok(&["daemon", "start"]);
    let (daemon, mut waits) = (world.daemon_pid(), Vec::new());
    let before = meter::cpu(daemon);
    let memory = std::thread::scope(|scope| {
        let work = scope.spawn(|| {
            scripted::dispatch(&world, 1..=sessions);
            until_all(&world, |task| task.conversation.is_some());
            assert_eq!(world.runners_of_tasks().len(), sessions as usize);
            let memory = meter::resident_mb(daemon);
            drop(gate);
            until_all(&world, |task| task.status == Status::PrOpen && task.slot.is_none());
            memory
        });
        while !work.is_finished() {
            waits.push(timed(|| drop(world.ok(&["ls"]))));
            sleep(LS_EVERY);
        }
        work.join().unwrap()
    });
    eventually("the runners to end", || world.pids_of("runner").is_empty().then_some(()));
    (
        (meter::cpu(daemon) - before) / sessions,
        (median(waits.clone()), waits.into_iter().max().unwrap()),
        memory,
    )
}

fn until_all(world: &World, holds: impl Fn(&Task) -> bool) {
    let (mut socket, mut mirror) = (world.socket().unwrap(), Mirror::default());
    socket.send(&json!({"type": "subscribe"})).unwrap();
    while mirror.version().0 == 0 || !mirror.state().tasks().all(&holds) {
        match socket.receive().unwrap() {
            Response::Snapshot(snapshot) => mirror.update(Update::Snapshot(snapshot)).unwrap(),
            Response::Delta(delta) => mirror.apply(&delta).unwrap(),
            _ => {}
        }
    }
}
