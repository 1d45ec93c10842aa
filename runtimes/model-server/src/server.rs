//! The listener, its thread and its records.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{DefaultBodyLimit, Path as UrlPath, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::api::{anthropic, google, openai};
use crate::home::Home;
use crate::{Reply, Request, Usage};

/// A running server, and a fresh home for the CLI that calls it. Dropping it ends both.
pub struct ModelServer {
    url: String,
    home: Home,
    shared: Arc<Shared>,
    runtime: Option<Runtime>,
}

struct Shared {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    records: Mutex<Records>,
}

#[derive(Default)]
struct Records {
    requests: Vec<Request>,
    billed: Usage,
}

impl Shared {
    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ModelServer {
    /// Answers each request as `script` says. To wait, a script uses a [`Gate`](crate::Gate): it must not block.
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared { script: Box::new(script), records: Mutex::default() });
        Self::listen(shared).expect("the model server starts")
    }

    /// Gives every conversation these replies in order, and the last one from then on.
    pub fn steps(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies: Vec<Reply> = replies.into_iter().collect();
        let last = replies.last().expect("at least one reply").clone();
        Self::start(move |request| replies.get(request.assistant_turns).unwrap_or(&last).clone())
    }

    fn listen(shared: Arc<Shared>) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        listener.set_nonblocking(true)?;
        let url = format!("http://{}", listener.local_addr()?);
        let home = Home::create(&url)?;
        let routes = Router::new()
            .route("/v1/messages", post(answer_claude))
            .route("/v1/responses", post(answer_codex))
            .route("/v1beta/models/{call}", post(answer_gemini))
            .route("/v1/messages/count_tokens", post(Json(json!({"input_tokens": Usage::PER_REPLY.input}))))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        runtime.spawn(async move {
            let listener =
                tokio::net::TcpListener::from_std(listener).expect("the runtime takes the listener");
            axum::serve(listener, routes).await.expect("the model server runs");
        });
        Ok(Self { url, home, shared, runtime: Some(runtime) })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The CLI's home directory. It has a git identity and no login.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The CLI's whole environment: this server, a dummy key, [`ModelServer::home`], and this process's
    /// `PATH` behind the directory of the CLIs under test.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        self.home.environment(&self.url)
    }

    /// Lets Claude Code use these tools without asking, through its user's settings: `allow(&["Bash"])`.
    pub fn allow(&self, rules: &[&str]) {
        self.home.allow(rules).expect("the CLI's settings are written");
    }

    /// Lets every CLI run commands without asking, through its user's settings. Codex's sandbox does already.
    pub fn allow_commands(&self) {
        self.allow(&["Bash"]);
        self.home.allow_geminis_commands().expect("the CLI's settings are written");
    }

    /// Records what a person clicks through when they first open Claude Code or Codex in this repository.
    pub fn trust(&self, repo: &Path) {
        self.home.trust(repo).expect("the CLIs' settings are written");
    }

    /// Every request so far, in the order of arrival, answered or not.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.records().requests.clone()
    }

    /// The sum over the replies that were sent.
    pub fn billed(&self) -> Usage {
        self.shared.records().billed
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        // A plain drop would wait for the thread, which tokio forbids inside a tokio test.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Shared {
    async fn answer(&self, request: &Request) -> Reply {
        self.records().requests.push(request.clone());
        let reply = (self.script)(request);
        if let Some(gate) = &reply.gate {
            gate.pass().await;
        }
        self.bill(reply)
    }

    fn bill(&self, reply: Reply) -> Reply {
        if reply.is_billed() {
            let billed = &mut self.records().billed;
            billed.input += reply.usage.input;
            billed.output += reply.usage.output;
        }
        reply
    }
}

async fn answer_claude(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let request = anthropic::read(&headers, &body);
    anthropic::render(shared.answer(&request).await, &request.model, body["stream"] == true)
}

async fn answer_codex(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    openai::render(shared.answer(&openai::read(&headers, &body)).await)
}

async fn answer_gemini(
    State(shared): State<Arc<Shared>>,
    UrlPath(call): UrlPath<String>,
    Json(body): Json<Value>,
) -> Response {
    match call.strip_suffix(":streamGenerateContent") {
        Some(_) if google::follows_result(&body) => google::render(shared.bill(Reply::text("That is all."))),
        Some(model) => google::render(shared.answer(&google::read(model, &body)).await),
        None => google::render(Reply::error(404, "", "Only a model that is named is scripted.")),
    }
}
