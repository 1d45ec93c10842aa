use coli_client::Client;
use coli_protocol::{TaskChange, Version, command};

use crate::peer::{Peer, created, delta, done, events, key, snapshot};

async fn subscribed_at_5() -> (Client, Peer) {
    let (mut client, mut peer) = Peer::with_client().await;
    let first = [snapshot(5)];
    tokio::join!(client.subscribe(None), peer.serve_subscription(None, &first)).0.unwrap();
    assert_eq!(events(&mut client, 1).await, ["snapshot 5"]);
    (client, peer)
}

#[tokio::test]
async fn a_command_returns_with_its_deltas_in_the_mirror() {
    let (mut client, mut peer) = subscribed_at_5().await;
    let (outcome, ()) = tokio::join!(client.request(command::Refresh::new()), async {
        let request = peer.request().await;
        peer.say(created(6)).await;
        peer.reply(&request, done()).await;
    });
    outcome.unwrap();
    assert!(client.mirror().unwrap().state().task(&key(6)).is_some());
    assert_eq!(events(&mut client, 1).await, ["delta 6"]);
}

#[tokio::test]
async fn a_gap_asks_once_for_the_tail() {
    let (mut client, mut peer) = subscribed_at_5().await;
    let (seen, ()) = tokio::join!(events(&mut client, 5), async {
        for version in [6, 8, 9] {
            peer.say(created(version)).await;
        }
        peer.serve_subscription(Some(6), &[created(7), created(8), created(8), created(9)]).await;
        peer.say(created(11)).await;
        peer.serve_subscription(Some(9), &[snapshot(11)]).await;
    });
    assert_eq!(seen, ["delta 6", "delta 7", "delta 8", "delta 9", "snapshot 11"]);
}

#[tokio::test]
async fn divergence_asks_for_a_snapshot() {
    let (mut client, mut peer) = subscribed_at_5().await;
    let (seen, ()) = tokio::join!(events(&mut client, 2), async {
        peer.say(delta(6, TaskChange::Removed)).await;
        peer.say(created(7)).await;
        peer.serve_subscription(None, &[snapshot(7), created(8)]).await;
    });
    assert_eq!(seen, ["snapshot 7", "delta 8"]);
    assert_eq!(client.mirror().unwrap().version(), Version(8));
}

#[tokio::test]
async fn since_passes_on_deltas_that_it_has_no_state_for() {
    let (mut client, mut peer) = Peer::with_client().await;
    let tail = [delta(41, TaskChange::Removed), created(42)];
    tokio::join!(client.subscribe(Some(Version(40))), peer.serve_subscription(Some(40), &tail)).0.unwrap();
    assert_eq!(events(&mut client, 2).await, ["delta 41", "delta 42"]);
    assert!(client.mirror().is_none());
}
