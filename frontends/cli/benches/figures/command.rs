//! From a command on one socket to its delta on another.

use std::time::Duration;

use coli_protocol::Response;
use serde_json::{Value, json};

use crate::floor::Bare;
use crate::world::World;
use crate::{median, row, timed};

const COMMANDS: usize = 2000;

/// One small change to a task, with an idempotency key as every client of coli's sends.
pub fn edit(key: &str, number: usize) -> Value {
    let idempotency_key = format!("client-{:032x}", fastrand::u128(..));
    json!({"type": "edit", "key": key, "instructions": format!("Take {number}."), "idempotency_key": idempotency_key})
}

pub fn report() {
    let (world, mut bare) = (World::new(), Bare::new());
    for command in [&["pause"][..], &["issue", "add", "Wait"], &["dispatch", "LOC-1"]] {
        world.ok(command);
    }
    let (mut commander, mut subscriber) = (world.socket().unwrap(), world.socket().unwrap());
    subscriber.request(&json!({"type": "subscribe"})).unwrap().unwrap();
    let sample = |number| {
        let (command, mut last) = (edit("LOC-1", number), String::new());
        let delta = timed(|| {
            commander.send(&command).unwrap();
            while !last.contains(&format!("Take {number}.")) {
                last = format!("{:?}", subscriber.receive().unwrap());
            }
        });
        assert!(matches!(commander.receive().unwrap(), Response::Reply(reply) if reply.result.is_ok()));
        (delta, bare.commit(1))
    };
    let (deltas, commits): (Vec<Duration>, Vec<Duration>) = (0..COMMANDS).map(sample).unzip();
    let (delta, commit) = (median(deltas), median(commits));
    row(
        "A command to its delta at a subscriber, median",
        &format!("{delta:.2?}"),
        &format!("{commit:.2?}"),
        "3× the floor",
        delta <= 3 * commit,
    );
}
