//! Durable deltas a second, from actors that each wait for every commit, to subscribers on sockets.

use std::thread;
use std::time::Duration;

use coli_engine::{Engine, Peer};
use coli_protocol::{
    Activity, ActivityKind, Mirror, Owner, Response, Session, SessionId, SessionKind, Timestamp,
};
use serde_json::json;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use crate::floor::{Bare, LINE};
use crate::world::Socket;
use crate::{median, row, timed};

const ACTORS: u32 = 64;
const SUBSCRIBERS: usize = 8;
const DELTAS_EACH: u32 = 1000;
const ROUNDS: usize = 3;

pub fn report() {
    let bare = |commit: fn(&mut Bare, u32) -> Duration| {
        let mut bare = Bare::new();
        (0..DELTAS_EACH).map(|_| commit(&mut bare, ACTORS)).sum()
    };
    let rounds =
        [(); ROUNDS].map(|()| [through_the_engine(), bare(Bare::commit), bare(Bare::commit_with_records)]);
    let [coli, floor, same_rows] = [0, 1, 2]
        .map(|it| f64::from(ACTORS * DELTAS_EACH) / median(rounds.map(|round| round[it])).as_secs_f64());
    row(
        "Durable deltas a second, 64 actors to 8 socket subscribers",
        &format!("{coli:.0}"),
        &format!("{floor:.0}; {same_rows:.0} with the store's rows"),
        "half the floor",
        coli >= floor / 2.0,
    );
}

fn through_the_engine() -> Duration {
    let (dir, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
    let engine = runtime.block_on(Engine::builder(dir.path()).start()).unwrap();
    let (handle, path) = (engine.handle(), dir.path().join("coli.sock"));
    let _context = runtime.enter();
    let listener = coli_os::socket::listen(&path).unwrap();
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let handle = handle.clone();
            tokio::spawn(async move { handle.serve(stream, Peer::default()).await });
        }
    });
    let subscribe = |()| {
        let mut socket = Socket::connect(&path).unwrap();
        socket.request(&json!({"type": "subscribe"})).unwrap().unwrap();
        thread::spawn(move || follow(socket))
    };
    let subscribers = [(); SUBSCRIBERS].map(subscribe);
    let elapsed = timed(|| {
        let actor = |number| {
            let (gateway, line) =
                (engine.handle().gateway(), Activity::new(Timestamp::now(), ActivityKind::Tool, LINE));
            async move { gateway.chatter(session(number), line, DELTAS_EACH as usize - 1).await.unwrap() }
        };
        runtime.block_on(JoinSet::from_iter((0..ACTORS).map(actor)).join_all());
        subscribers.into_iter().for_each(|subscriber| subscriber.join().unwrap());
    });
    runtime.block_on(engine.shutdown());
    elapsed
}

fn session(number: u32) -> Session {
    let session = Session::builder().id(SessionId::new(format!("session-{number}"))).kind(SessionKind::Work);
    session.owner(Owner::Task(format!("LOC-{number}").parse().unwrap())).started_at(Timestamp::now()).build()
}

/// Applies every delta. A snapshot would be a short cut, and so fails the benchmark.
fn follow(mut socket: Socket) {
    let mut mirror = Mirror::default();
    while mirror.version().0 < u64::from(ACTORS * DELTAS_EACH) {
        let Response::Delta(delta) = socket.receive().unwrap() else { panic!("a subscriber fell behind") };
        mirror.apply(&delta).unwrap();
    }
}
