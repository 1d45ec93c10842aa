use std::collections::VecDeque;

use coli_client::{Client, ClientError};
use coli_protocol::{Codec, Error, command};

use crate::peer::{Peer, created, done, events, snapshot};

/// A client whose connector finds each of the later peers in turn, and then gives up.
async fn lives<const N: usize>() -> (Client, [Peer; N]) {
    let (mut connections, mut peers) = (VecDeque::new(), Vec::new());
    for _ in 0..N {
        let (connection, peer) = Peer::connected(Codec::Bincode).await;
        connections.push_back(connection);
        peers.push(peer);
    }
    let client = Client::new(connections.pop_front().unwrap()).reconnecting(move || {
        std::future::ready(connections.pop_front().ok_or_else(|| Error::unavailable("It was stopped.")))
    });
    (client, peers.try_into().ok().unwrap())
}

#[tokio::test]
async fn the_subscription_and_an_open_command_carry_on() {
    let (mut client, [mut first, mut second]) = lives().await;
    let opening = [snapshot(5), created(6)];
    tokio::join!(client.subscribe(None), first.serve_subscription(None, &opening)).0.unwrap();
    client.send(command::Pause::new(), None);
    let (seen, ()) = tokio::join!(events(&mut client, 6), async {
        let sent = first.request().await;
        drop(first);
        second.serve_subscription(Some(6), &[created(7)]).await;
        assert!(sent.idempotency_key.is_some());
        assert_eq!(second.request().await, sent);
        second.reply(&sent, done()).await;
    });
    assert_eq!(seen, ["snapshot 5", "delta 6", "lost", "reconnected", "delta 7", "ok"]);
}

#[tokio::test]
async fn a_shutdown_is_not_repeated() {
    let (mut client, [first, mut second]) = lives().await;
    drop(first);
    client.send(command::Shutdown::new(), None);
    client.send(command::ListTasks::new(), None);
    let (seen, ()) = tokio::join!(events(&mut client, 4), async {
        let request = second.request().await;
        assert_eq!(request.command, command::ListTasks::new().into());
        second.reply(&request, done()).await;
    });
    assert_eq!(seen, ["lost", "Unavailable", "reconnected", "ok"]);
}

#[tokio::test]
async fn a_command_that_keeps_killing_the_daemon_is_given_up() {
    let (mut client, [first, second, third, _fourth]) = lives().await;
    drop((first, second, third));
    assert!(matches!(client.request(command::Refresh::new()).await, Err(ClientError::Refused(_))));
}

#[tokio::test]
async fn the_connector_has_the_last_word() {
    let (mut client, [first]) = lives().await;
    drop(first);
    assert_eq!(client.request(command::ListTasks::new()).await.unwrap_err().to_string(), "It was stopped.");
}
