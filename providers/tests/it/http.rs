//! The HTTP client, against servers of its own.

use std::time::Duration;

use coli_doubles::{Failure, Match, Point, Reply, Server};
use coli_protocol::Outage;
use coli_providers::http::{Client, Method, Request, Secret, TIMEOUT};
use coli_providers::{ProviderError, Result};

const TOKEN: &str = "dummy-token";

/// The parts of an `Unavailable`.
#[track_caller]
pub fn outage<T>(result: Result<T>) -> (Outage, String, Option<Duration>) {
    match result.map(drop) {
        Err(ProviderError::Unavailable { cause, message, retry_after }) => (cause, message, retry_after),
        other => panic!("expected an outage: {other:?}"),
    }
}

fn client(server: &Server) -> Client {
    Client::new("Service", server.url(), TIMEOUT).unwrap()
}

fn request(method: Method, server: &Server) -> Request {
    Request::new(method, server.url().parse().unwrap()).authorization("Bearer ", &Secret::new(TOKEN))
}

fn redirecting(status: u16, to: String) -> Server {
    Server::start(move |_| Reply::text(status, "").header("location", &to))
}

#[tokio::test]
async fn a_token_stays_with_its_origin_through_every_redirect() {
    let storage = Server::start(|request| match &*request.path {
        "/signed" => Reply::text(302, "").header("location", "/log"),
        _ => Reply::text(200, "the log"),
    });
    let api = redirecting(302, format!("{}/signed", storage.url()));
    let reply = client(&api).send(request(Method::GET, &api)).await.unwrap();
    assert_eq!(reply.body, b"the log");

    let sent = &api.requests()[0];
    assert_eq!(sent.authorization(), Some("Bearer dummy-token"));
    assert!(sent.header("user-agent").unwrap().starts_with("coli/"));
    assert_eq!(storage.requests().iter().map(|hop| hop.authorization()).collect::<Vec<_>>(), [None, None]);
}

#[tokio::test]
async fn a_write_is_not_sent_on_to_another_origin_and_a_loop_ends() {
    let other = Server::start(|_| Reply::text(200, ""));
    let api = redirecting(307, other.url().into());
    assert_eq!(client(&api).send(request(Method::POST, &api)).await.unwrap().status, 307);
    assert!(other.requests().is_empty());

    let api = redirecting(307, "/again".into());
    assert!(outage(client(&api).send(request(Method::POST, &api)).await).1.contains("loop"));
}

#[tokio::test]
async fn a_failure_shows_neither_the_token_nor_a_signed_address() {
    let storage = Server::start(|_| Reply::text(200, ""));
    storage.fail(Match::any(), 1, Failure::Disconnect);
    let api = redirecting(302, format!("{}/log?signature=private", storage.url()));
    let (cause, message, _) = outage(client(&api).send(request(Method::GET, &api)).await);
    assert_eq!(cause, Outage::Failing);
    assert!(message.contains("Service") && !message.contains("private") && !message.contains(TOKEN));

    let broken = request(Method::GET, &api).authorization("", &Secret::new("dummy\ntoken"));
    let (cause, message, _) = outage(client(&api).send(broken).await);
    assert!(cause == Outage::LoggedOut && !message.contains("dummy"), "{message}");
    assert!(!format!("{:?}", Secret::new(TOKEN)).contains(TOKEN));
    for base in ["https://user:private@service.test", "service.test", "ftp://service.test"] {
        let refusal = Client::new("Service", base, TIMEOUT).unwrap_err();
        assert!(matches!(refusal, ProviderError::Refused(message) if !message.contains("private")));
    }
}

#[tokio::test]
async fn a_huge_body_is_refused_unless_only_its_end_is_wanted() {
    let api = Server::start(|_| Reply::text(200, "x".repeat(33 << 20) + "the end"));
    assert!(outage(client(&api).send(request(Method::GET, &api)).await).1.contains("32 MiB"));
    assert_eq!(
        client(&api).send(Request { tail: Some(8), ..request(Method::GET, &api) }).await.unwrap().body,
        b"xthe end"
    );
}

#[tokio::test]
async fn a_held_request_is_answered_when_released_and_cut_off_when_dropped() {
    let api = Server::start(|_| Reply::text(200, ""));
    let client = client(&api);
    for release in [true, false] {
        let hold = api.hold(Match::any(), Point::BeforeEffect);
        let decide = async {
            hold.reached().await;
            if release { hold.release() } else { drop(hold) }
        };
        let (reply, ()) = tokio::join!(client.send(request(Method::GET, &api)), decide);
        assert_eq!(reply.is_ok(), release);
    }
}
