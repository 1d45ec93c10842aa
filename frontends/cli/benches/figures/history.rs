//! What a long history costs: the first frame, memory, an idle daemon, and one change.

use std::thread::sleep;
use std::time::Duration;

use rusqlite::Connection;

use crate::board::FRAME_END;
use crate::command::edit;
use crate::floor::Bare;
use crate::world::{World, eventually, write};
use crate::{median, meter, row, scripted, timed};

/// The default interval is a minute.
const THREE_POLLS: Duration = Duration::from_secs(185);
const CHANGES: usize = 1000;

pub fn report() {
    let (few, thousand, ten_thousand) =
        (with_tasks(10, true), with_tasks(1000, true), with_tasks(10_000, false));
    let rounds = [(); 15].map(|()| [&few, &thousand, &ten_thousand].map(first_frame));
    let [floor, frames @ ..] = [0, 1, 2].map(|it| median(rounds.map(|round| round[it])));
    let sizes = [("1,000 tasks × 200 lines", &thousand, 3, 30.0), ("10,000 tasks", &ten_thousand, 15, 80.0)];
    for ((name, _, factor, _), frame) in sizes.into_iter().zip(frames) {
        let (figure, target) = (format!("First board frame, {name}"), format!("{factor}× the floor"));
        row(
            &figure,
            &format!("{frame:.1?}"),
            &format!("{floor:.1?} with 10"),
            &target,
            frame <= factor * floor,
        );
    }
    for (name, world, _, target) in sizes {
        let [peak, floor] = [world, &few].map(|world| meter::peak_mb(world.daemon_pid()));
        let figure = format!("The daemon's peak memory, {name}");
        row(
            &figure,
            &format!("{peak:.1} MB"),
            &format!("{floor:.1} MB with 10"),
            &format!("{target} MB"),
            peak <= target,
        );
    }
    drop(ten_thousand);
    change(&thousand);
    idle(&thousand, &few);
}

/// Two tasks are really done, one to its merge and one to its draft. The rest are copies of their
/// rows, and one in five has an open draft, with a branch.
fn with_tasks(count: u32, has_logs: bool) -> World {
    let world = scripted::world(1);
    scripted::dispatch(&world, 1..=1);
    world.wait_for("LOC-1", "pr_open");
    world.ok(&["ready", "LOC-1", "--yes"]);
    world.ok(&["land", "LOC-1", "--yes"]);
    scripted::dispatch(&world, 2..=2);
    let draft = world.wait_for("LOC-2", "pr_open");
    world.ok(&["refresh"]);
    world.ok(&["daemon", "stop"]);
    eventually("no daemon", || world.processes().is_empty().then_some(()));

    let store = Connection::open(world.state_dir().join("state.db")).unwrap();
    for name in ["tracker", "forge"] {
        store
            .execute("ATTACH ? AS ?", (world.state_dir().join(format!("{name}.db")).to_str(), name))
            .unwrap();
    }
    let copies = include_str!("copies.sql").replace(":count", &count.to_string());
    store.execute_batch(&copies.replace(":has_logs", &has_logs.to_string())).unwrap();
    drop(store);
    for number in (7..=count).step_by(5) {
        let branch = draft["branch"].as_str().unwrap().replace("loc-2", &format!("loc-{number}"));
        write(&world.repo.join(".git/refs/heads").join(branch), draft["pr"]["head"].as_str().unwrap());
    }
    world.ok(&["unpause"]);
    world.ok(&["refresh"]);
    let tasks = world.json(&["ls"]);
    let drafts = tasks.as_array().unwrap().iter().filter(|task| task["status"] == "pr_open").count();
    assert_eq!((tasks.as_array().unwrap().len(), drafts), (count as usize, count as usize / 5));
    world
}

fn first_frame(world: &World) -> Duration {
    let mut board = None;
    let elapsed = timed(|| _ = board.insert(world.at_terminal(&[])).expect("LOC-").expect(FRAME_END));
    let mut board = board.unwrap();
    board.send("q");
    board.expect("\x1b[?1049l");
    board.finish().exits(0);
    elapsed
}

fn change(world: &World) {
    let (mut socket, mut bare) = (world.socket().unwrap(), Bare::new());
    let written = |pid, work: &mut dyn FnMut(usize)| {
        let before = meter::bytes_written(pid);
        (0..CHANGES).for_each(work);
        (meter::bytes_written(pid) - before) as f64 / CHANGES as f64 / 1e3
    };
    let coli = written(world.daemon_pid(), &mut |number| {
        socket.request(&edit(&format!("LOC-{}", 2 + 5 * (number % 200)), number)).unwrap().unwrap();
    });
    assert_eq!(world.json(&["show", "LOC-7"])["pr"]["number"], 7, "a copy has its original's pull request");
    let floor = written(std::process::id(), &mut |_| _ = bare.commit(1));
    assert!(floor > 0.0, "the temporary directory is on no disk; set TMPDIR");
    row(
        "Written for one change, 1,000 tasks",
        &format!("{coli:.1} kB"),
        &format!("{floor:.1} kB"),
        "64 kB",
        coli < 64.0,
    );
}

fn idle(world: &World, few: &World) {
    let daemons = [world, few].map(World::daemon_pid);
    let read = || daemons.map(|pid| (meter::bytes_written(pid), meter::cpu(pid)));
    let before = read();
    sleep(THREE_POLLS);
    let after = read();
    let [coli, floor] = [0, 1].map(|it| {
        (after[it].0 - before[it].0, 100.0 * (after[it].1 - before[it].1).div_duration_f64(THREE_POLLS))
    });
    let words = |(bytes, percent)| format!("{bytes} bytes, {percent:.3}% of a core");
    let holds = coli.0 == 0 && coli.1 < 0.1;
    row(
        "Idle across three polls, 1,000 tasks",
        &words(coli),
        &format!("{} with 10", words(floor)),
        "no writes, 0.1%",
        holds,
    );
}
