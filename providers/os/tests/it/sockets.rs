use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use coli_os::socket::{connect, listen, path_for};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

async fn carries_bytes_and_cleans_up(path: &Path) {
    assert!(connect(path).await.unwrap().is_none());
    let listener = listen(path).unwrap();
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);

    let mut client = connect(path).await.unwrap().unwrap();
    let (mut server, pid) = listener.accept().await.unwrap();
    assert_eq!(pid, Some(std::process::id()));
    client.write_u8(7).await.unwrap();
    assert_eq!(server.read_u8().await.unwrap(), 7);

    drop(listener);
    assert!(!path.exists());
}

#[tokio::test]
async fn a_short_path_stays_in_its_directory() {
    let temp = tempfile::tempdir_in("/tmp").unwrap();
    let path = path_for(temp.path(), "a.sock");
    assert_eq!(path, temp.path().join("a.sock"));
    carries_bytes_and_cleans_up(&path).await;
}

#[tokio::test]
async fn a_long_path_moves_to_a_private_directory() {
    let temp = tempfile::tempdir().unwrap();
    let dir = temp.path().join("é".repeat(60));
    let path = path_for(&dir, "a.sock");
    assert!(path.as_os_str().len() < 100);
    assert_eq!(path, path_for(&dir.join("./"), "a.sock"));
    assert_ne!(path, path_for(&dir, "b.sock"));
    carries_bytes_and_cleans_up(&path).await;
    assert_eq!(fs::metadata(path.parent().unwrap()).unwrap().permissions().mode() & 0o777, 0o700);
}

#[tokio::test]
async fn a_leftover_socket_answers_nobody_and_is_replaced() {
    let temp = tempfile::tempdir_in("/tmp").unwrap();
    let path = temp.path().join("a.sock");
    drop(std::os::unix::net::UnixListener::bind(&path).unwrap());
    // Another test's child shares the descriptor between its fork and its exec.
    while std::os::unix::net::UnixStream::connect(&path).is_ok() {
        std::thread::yield_now();
    }
    assert!(path.exists());
    carries_bytes_and_cleans_up(&path).await;
}
