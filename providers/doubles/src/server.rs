//! The listener, its log, and the trouble that a test has ordered.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::hold::Latch;
use crate::{Hold, Match, Point, Reply, Request};

/// What happens to a request in place of the usual.
#[derive(Clone)]
pub enum Failure {
    /// It has no effect, and gets this.
    Reply(Reply),
    /// It has no effect, and is never answered.
    Hang,
    /// It has no effect, and its connection is closed.
    Disconnect,
    /// It has its effect, and then its connection is closed.
    LoseReply,
    /// It has its effect, and its JSON reply is edited: see [`Failure::edit`].
    Edit(Arc<dyn Fn(&mut Value) + Send + Sync>),
}

impl Failure {
    pub fn edit(edit: impl Fn(&mut Value) + Send + Sync + 'static) -> Self {
        Self::Edit(Arc::new(edit))
    }
}

impl From<Reply> for Failure {
    fn from(reply: Reply) -> Self {
        Self::Reply(reply)
    }
}

/// A running server. Dropping it ends it.
pub struct Server {
    url: String,
    shared: Arc<Shared>,
    runtime: Option<Runtime>,
}

struct Shared {
    handler: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    records: Mutex<Records>,
}

#[derive(Default)]
struct Records {
    requests: Vec<Request>,
    failures: Vec<(Match, usize, Failure)>,
    holds: Vec<(Match, Point, Arc<Latch>)>,
}

impl Server {
    /// `handler` applies a request's effect and gives its reply. It may block.
    pub fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared { handler: Box::new(handler), records: Mutex::default() });
        Self::listen(shared).expect("the server starts")
    }

    fn listen(shared: Arc<Shared>) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        runtime.spawn(accept(listener, shared.clone()));
        Ok(Self { url, shared, runtime: Some(runtime) })
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Every request so far, in the order of arrival, answered or not.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.records().requests.clone()
    }

    pub fn count(&self, which: Match) -> usize {
        self.shared.records().requests.iter().filter(|request| which.matches(request)).count()
    }

    /// Fails the next `times` matching requests; `usize::MAX` lasts until [`Server::recover`]. Where
    /// several failures match, the earliest is used.
    pub fn fail(&self, which: Match, times: usize, failure: impl Into<Failure>) {
        self.shared.records().failures.push((which, times, failure.into()));
    }

    /// Forgets the failures that are still to come.
    pub fn recover(&self) {
        self.shared.records().failures.clear();
    }

    /// Holds the next matching request. Later ones pass.
    pub fn hold(&self, which: Match, point: Point) -> Hold {
        let latch = Arc::<Latch>::default();
        self.shared.records().holds.push((which, point, latch.clone()));
        Hold(latch)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // A plain drop would wait for the thread, which tokio forbids inside a tokio test.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Shared {
    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Logs the request, and takes the failure that is due to it.
    fn admit(&self, request: &Request) -> Option<Failure> {
        let mut records = self.records();
        records.requests.push(request.clone());
        let (_, left, failure) =
            records.failures.iter_mut().find(|(which, left, _)| *left > 0 && which.matches(request))?;
        *left -= 1;
        Some(failure.clone())
    }

    fn take_hold(&self, request: &Request) -> Option<(Match, Point, Arc<Latch>)> {
        let holds = &mut self.records().holds;
        let due = holds.iter().position(|(which, _, latch)| !latch.is_over() && which.matches(request))?;
        Some(holds.remove(due))
    }

    fn handle(&self, request: &Request) -> Option<Reply> {
        let Some((_, point, latch)) = self.take_hold(request) else { return Some((self.handler)(request)) };
        let reply = match point {
            Point::BeforeEffect => latch.pass().then(|| (self.handler)(request)),
            Point::AfterEffect => Some((self.handler)(request)).filter(|_| latch.pass()),
        };
        latch.finish();
        reply
    }
}

async fn accept(listener: std::net::TcpListener, shared: Arc<Shared>) -> io::Result<()> {
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let (stream, _) = listener.accept().await?;
        let shared = shared.clone();
        let service = service_fn(move |request| serve(shared.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// An error closes the connection.
async fn serve(
    shared: Arc<Shared>,
    request: hyper::Request<Incoming>,
) -> io::Result<hyper::Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let headers = head.headers.iter();
    let request = Request {
        method: head.method.to_string(),
        path: head.uri.path().to_owned(),
        query: head.uri.query().unwrap_or_default().to_owned(),
        headers: headers
            .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()))
            .collect(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    let reply = answer(shared, request).await.ok_or(io::ErrorKind::ConnectionAborted)?;
    let mut response = hyper::Response::builder().status(reply.status);
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    response.body(Full::from(reply.body)).map_err(io::Error::other)
}

async fn answer(shared: Arc<Shared>, request: Request) -> Option<Reply> {
    let failure = shared.admit(&request);
    // On a thread of its own, a request outlives its sender, as it does in a real service.
    let handle = async { tokio::task::spawn_blocking(move || shared.handle(&request)).await.ok().flatten() };
    match failure {
        None => handle.await,
        Some(Failure::Reply(reply)) => Some(reply),
        Some(Failure::Hang) => std::future::pending().await,
        Some(Failure::Disconnect) => None,
        Some(Failure::LoseReply) => handle.await.and(None),
        Some(Failure::Edit(edit)) => {
            let reply = handle.await?;
            let mut body = serde_json::from_slice(&reply.body).expect("an edited reply is JSON");
            edit(&mut body);
            Some(Reply { body: body.to_string().into(), ..reply })
        }
    }
}
