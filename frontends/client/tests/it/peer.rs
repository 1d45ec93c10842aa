//! The daemon's end of a duplex stream, played by the test.

use std::sync::Arc;

use coli_client::{Client, Connection, Event};
use coli_protocol::{
    Change, ClientHello, Codec, Delta, Error, Frames, IssueKey, MAX_REQUEST_BYTES, Outcome, Reply, Request,
    Response, ServerHello, Snapshot, State, Task, TaskChange, Update, Version, command, reply,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

pub fn done() -> Result<Outcome, Error> {
    Ok(reply::Done::default().into())
}

pub struct Peer {
    pub stream: DuplexStream,
    frames: Frames,
    codec: Codec,
}

impl Peer {
    pub async fn connected(codec: Codec) -> (Connection, Self) {
        let (near, stream) = tokio::io::duplex(64 * 1024);
        let mut peer = Self { stream, frames: Frames::with_limit(MAX_REQUEST_BYTES), codec };
        peer.stream.write_all(&Codec::json_line(&ServerHello::new("9.9.9", codec)).unwrap()).await.unwrap();
        let connection = Connection::open(near, &ClientHello::default()).await.unwrap();
        assert_eq!(serde_json::from_slice::<ClientHello>(&peer.payload().await).unwrap(), Default::default());
        peer.frames.switch_to(codec);
        (connection, peer)
    }

    pub async fn with_client() -> (Client, Self) {
        let (connection, peer) = Self::connected(Codec::Bincode).await;
        (Client::new(connection), peer)
    }

    async fn payload(&mut self) -> Vec<u8> {
        loop {
            if let Some(payload) = self.frames.next_payload() {
                return payload.unwrap();
            }
            let mut bytes = Vec::new();
            assert_ne!(self.stream.read_buf(&mut bytes).await.unwrap(), 0, "the client hung up");
            self.frames.push(&bytes);
        }
    }

    pub async fn request(&mut self) -> Request {
        let payload = self.payload().await;
        self.codec.decode_request(&payload).unwrap()
    }

    pub async fn say(&mut self, response: Response) {
        self.stream.write_all(&self.codec.encode(&response).unwrap()).await.unwrap();
    }

    pub async fn reply(&mut self, request: &Request, result: Result<Outcome, Error>) {
        self.say(Response::Reply(Reply::new(request.id.clone(), result))).await;
    }

    /// Expects a subscription since this version, and answers it with these updates.
    pub async fn serve_subscription(&mut self, since: Option<u64>, updates: &[Response]) {
        let request = self.request().await;
        assert_eq!(request.command, command::Subscribe::new().since(since.map(Version)).into());
        for update in updates {
            self.say(update.clone()).await;
        }
        self.reply(&request, done()).await;
    }
}

pub fn key(number: u64) -> IssueKey {
    format!("LOC-{number}").parse().unwrap()
}

pub fn snapshot(version: u64) -> Response {
    Response::Snapshot(Box::new(Snapshot::new(Version(version), State::default())))
}

/// The delta of this version, which creates the task of the same number.
pub fn created(version: u64) -> Response {
    let task = Task::builder().key(key(version)).title("A task").repo("app").repo_path("/app").build();
    delta(version, TaskChange::Created { task: Box::new(task) })
}

pub fn delta(version: u64, change: TaskChange) -> Response {
    Response::Delta(Arc::new(Delta::new(Version(version), Change::Task { key: key(version), change })))
}

/// The next events, a word or two each.
pub async fn events(client: &mut Client, count: usize) -> Vec<String> {
    let mut seen = Vec::new();
    while seen.len() < count {
        seen.push(match client.next().await.unwrap() {
            Event::Update(Update::Snapshot(snapshot)) => format!("snapshot {}", snapshot.version),
            Event::Update(Update::Delta(delta)) => format!("delta {}", delta.version),
            Event::Reply(_, Ok(_)) => "ok".to_owned(),
            Event::Reply(_, Err(error)) => format!("{:?}", error.code),
            Event::Lost => "lost".to_owned(),
            Event::Reconnected => "reconnected".to_owned(),
        });
    }
    seen
}
