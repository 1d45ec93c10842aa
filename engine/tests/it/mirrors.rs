//! A mirror that is fed the updates equals the registry, whatever happens to the stream.

use coli_engine::protocol::{Mirror, MirrorError, Status, Update, Version};
use coli_engine::{Fault, Subscription};

use crate::bench::{Bench, patiently};

/// Reads until the mirror has caught up, compares it, and gives the number of snapshots that took.
async fn catch_up(mirror: &mut Mirror, updates: &mut Subscription, bench: &Bench) -> usize {
    let (registry, mut snapshots) = (bench.mirror().await, 0);
    while mirror.version() != registry.version() {
        let update = patiently(updates.next()).await.unwrap();
        snapshots += usize::from(matches!(update, Update::Snapshot(_)));
        mirror.update(update).unwrap();
    }
    assert_eq!(*mirror, registry);
    snapshots
}

async fn chatter(bench: &Bench, lines: usize) {
    let (key, turn) = (bench.begin("Chatty").await, bench.turn().await);
    (0..lines).for_each(|line| turn.say(format!("line {line}")));
    turn.deliver().await;
    bench.rests(&key, Status::PrOpen).await;
    crate::bench::eventually(async || bench.mirror().await.state().schedule().slots.is_empty()).await;
}

#[tokio::test]
async fn after_a_gap_the_tail_is_enough() {
    let bench = Bench::start().await;
    let (mut mirror, mut updates) = (Mirror::default(), bench.subscribe(None));
    mirror.update(updates.next().await.unwrap()).unwrap();
    chatter(&bench, 10).await;
    mirror.update(updates.next().await.unwrap()).unwrap();
    let _lost = updates.next().await.unwrap();
    assert!(matches!(mirror.update(updates.next().await.unwrap()), Err(MirrorError::Gap { .. })));

    let mut updates = bench.subscribe(Some(mirror.version()));
    assert_eq!(catch_up(&mut mirror, &mut updates, &bench).await, 0);
}

#[tokio::test]
async fn a_restart_keeps_the_state_and_the_versions() {
    let mut bench = Bench::start().await;
    chatter(&bench, 10).await;
    let mut mirror = bench.mirror().await;
    bench.restart().await;
    assert_eq!(bench.mirror().await, mirror);

    chatter(&bench, 10).await;
    let mut updates = bench.subscribe(Some(mirror.version()));
    assert_eq!(catch_up(&mut mirror, &mut updates, &bench).await, 0);
}

#[tokio::test]
async fn a_subscription_outlives_the_registrys_actor() {
    let bench = Bench::start().await;
    let (mut mirror, mut updates) = (Mirror::default(), bench.subscribe(None));
    mirror.update(updates.next().await.unwrap()).unwrap();
    chatter(&bench, 10).await;
    bench.crash(Fault::Registry).await.unwrap();
    chatter(&bench, 10).await;
    assert_eq!(catch_up(&mut mirror, &mut updates, &bench).await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stalled_reader_holds_nothing_up_and_is_caught_up() {
    let bench = Bench::start().await;
    let (mut mirror, mut updates) = (Mirror::default(), bench.subscribe(None));
    mirror.update(updates.next().await.unwrap()).unwrap();
    // More than its queue holds, and then more than the store's tail does.
    for (lines, snapshots) in [(9_000, 0), (19_000, 1)] {
        chatter(&bench, lines).await;
        assert_eq!(catch_up(&mut mirror, &mut updates, &bench).await, snapshots);
    }
}

#[tokio::test]
async fn a_version_from_the_future_gets_a_snapshot() {
    let bench = Bench::start().await;
    assert!(matches!(bench.subscribe(Some(Version(u64::MAX))).next().await, Ok(Update::Snapshot(_))));
}
