use coli_client::{Client, ClientError, Event};
use coli_protocol::{
    Codec, Error, ErrorCode, MAX_REQUEST_BYTES, NewIssue, Reply, RequestId, Response, command, reply,
};
use tokio::io::AsyncWriteExt;

use crate::peer::{Peer, done, events, key};

#[tokio::test]
async fn a_request_gets_its_outcome_in_either_codec() {
    for codec in [Codec::Json, Codec::Bincode] {
        let (connection, mut peer) = Peer::connected(codec).await;
        let mut client = Client::new(connection);
        // Longer than the stream's buffer, so that it is written in pieces.
        let issue = NewIssue::builder().title("Hello").description("é".repeat(100_000)).build();
        let (filed, ()) = tokio::join!(client.request(command::CreateIssue::new(issue.clone())), async {
            let request = peer.request().await;
            assert_eq!(request.command, command::CreateIssue::new(issue.clone()).into());
            peer.reply(&request, Ok(reply::Key::new(key(1)).into())).await;
        });
        assert_eq!(filed.unwrap().key, key(1));
    }
}

#[tokio::test]
async fn only_commands_that_change_something_get_a_key() {
    let (mut client, mut peer) = Peer::with_client().await;
    client.send(command::Pause::new(), None);
    client.send(command::Pause::new(), None);
    client.send(command::Pause::new(), Some("mine".into()));
    client.send(command::ListTasks::new(), None);
    client.send(command::Shutdown::new().keep_agents(true), None);
    let (_, keys) = tokio::join!(events(&mut client, 5), async {
        let mut keys = Vec::new();
        for _ in 0..5 {
            let request = peer.request().await;
            peer.reply(&request, done()).await;
            keys.push(request.idempotency_key);
        }
        keys
    });
    assert!(keys[0].is_some() && keys[1].is_some() && keys[0] != keys[1]);
    assert_eq!(keys[2..], [Some("mine".into()), None, None]);
}

#[tokio::test]
async fn a_reply_without_an_id_belongs_to_the_oldest_request() {
    let (mut client, mut peer) = Peer::with_client().await;
    let first = client.send(command::Pause::new(), None);
    client.send(command::Unpause::new(), None);
    let error = Error::bad_request("Cannot read this request.");
    peer.say(Response::Reply(Reply::new(RequestId::default(), Err(error.clone())))).await;
    assert_eq!(client.next().await.unwrap(), Event::Reply(first, Err(error)));
}

#[tokio::test]
async fn a_request_past_the_limit_is_refused_here() {
    let (mut client, _peer) = Peer::with_client().await;
    let issue = NewIssue::titled("x".repeat(MAX_REQUEST_BYTES));
    let refused = client.request(command::CreateIssue::new(issue)).await;
    assert!(matches!(refused, Err(ClientError::Refused(error)) if error.code == ErrorCode::BadRequest));
}

#[tokio::test]
async fn lines_from_a_newer_daemon_are_ignored() {
    let (connection, mut peer) = Peer::connected(Codec::Json).await;
    let lines =
        "{\"type\":\"weather\"}\n{\"type\":\"reply\",\"id\":1,\"ok\":true,\"result\":{\"extra\":1}}\n";
    peer.stream.write_all(lines.as_bytes()).await.unwrap();
    assert_eq!(Client::new(connection).request(command::Pause::new()).await.unwrap(), reply::Done::default());
}

#[tokio::test]
async fn without_a_connector_a_lost_daemon_is_the_end() {
    let (mut client, _) = Peer::with_client().await;
    assert!(matches!(client.request(command::ListTasks::new()).await, Err(ClientError::Closed)));
    assert!(matches!(client.next().await, Err(ClientError::Closed)));
}
