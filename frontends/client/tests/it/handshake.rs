use std::time::Duration;

use coli_client::{ClientError, Connection};
use coli_protocol::ClientHello;
use tokio::io::AsyncWriteExt;

async fn greeted_with(words: &str) -> Result<Connection, ClientError> {
    let (near, mut far) = tokio::io::duplex(4096);
    far.write_all(words.as_bytes()).await.unwrap();
    Connection::open(near, &ClientHello::default()).await
}

#[tokio::test]
async fn a_stranger_is_not_taken_for_a_daemon() {
    for words in [
        "{\"t\":\"hello\",\"protocol\":1,\"version\":\"1\",\"pid\":7}\n",
        "{\"type\":\"hello\",\"protocol\":1,\"pid\":7}\n",
        "HTTP/1.1 400 Bad Request\r\n",
        "[]\n",
    ] {
        assert!(matches!(greeted_with(words).await, Err(ClientError::NotColi)), "{words}");
    }
}

#[tokio::test]
async fn another_protocol_is_named() {
    let error =
        greeted_with("{\"type\":\"hello\",\"protocol\":2,\"version\":\"3.0.0\"}\n").await.err().unwrap();
    assert_eq!(error.to_string(), "the daemon (coli 3.0.0) speaks protocol 2, and this coli speaks 1");
}

#[tokio::test]
async fn a_newer_hello_is_understood() {
    let hello = "{\"type\":\"hello\",\"protocol\":1,\"version\":\"0.9.0\",\"motto\":\"hi\"}\r\n";
    assert_eq!(greeted_with(hello).await.unwrap().hello().version, "0.9.0");
}

#[tokio::test(start_paused = true)]
async fn silence_ends() {
    assert!(matches!(greeted_with("").await, Err(ClientError::Silent)));
}

#[tokio::test(start_paused = true)]
async fn time_in_which_the_client_was_suspended_is_no_silence() {
    let ((near, mut far), hello) = (tokio::io::duplex(4096), ClientHello::default());
    let daemon = async {
        tokio::time::advance(Duration::from_secs(60)).await;
        tokio::time::sleep(Duration::from_millis(100)).await;
        far.write_all(b"{\"type\":\"hello\",\"protocol\":1,\"version\":\"0.9.0\"}\n").await.unwrap();
    };
    let (connection, ()) = tokio::join!(Connection::open(near, &hello), daemon);
    assert_eq!(connection.unwrap().hello().version, "0.9.0");
}

#[tokio::test]
async fn hanging_up_is_a_disconnect() {
    let (near, _) = tokio::io::duplex(4096);
    assert!(Connection::open(near, &ClientHello::default()).await.err().unwrap().is_disconnect());
}
