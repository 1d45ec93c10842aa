//! A Linear workspace.
//!
//! ```
//! use coli_doubles::{Linear, Seed};
//!
//! let linear = Linear::start(); // `linearApiUrl` is `linear.api_url()`, and the key is `Linear::KEY`.
//! let first = linear.add("Add the table");
//! let second = linear.add(Seed::titled("Fill it").blocked_by(&first).label("agent"));
//! assert_eq!((&*second, &*linear.issue(&second).state), ("ENG-2", "Todo"));
//! ```

pub mod failures;
mod people;
mod reads;
mod writes;

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::json;

use crate::table::Tables;
use crate::{Reply, Request, Server, graphql};

/// The user whose key it is. A user's name is its id too.
const ME: &str = "operator";
const MAX_COMPLEXITY: f64 = 10_000.0;
const HOUR: Duration = Duration::from_secs(3600);

/// It starts with one team, `ENG`, which has [`Linear::STATES`]. It derefs to its [`Server`].
pub struct Linear {
    server: Server,
    workspace: Arc<Mutex<Workspace>>,
}

struct Workspace {
    tables: Tables,
    key_expired: bool,
    requests_left: usize,
}

impl Linear {
    pub const KEY: &str = "lin_api_dummy0key0for0tests";
    pub const OAUTH_TOKEN: &str = "lin_oauth_dummy0token0for0tests";
    pub const ME: &str = ME;
    /// Names and types, in order.
    pub const STATES: &[(&str, &str)] = &[
        ("Triage", "triage"),
        ("Backlog", "backlog"),
        ("Todo", "unstarted"),
        ("In Progress", "started"),
        ("In Review", "started"),
        ("Done", "completed"),
        ("Duplicate", "duplicate"),
        ("Canceled", "canceled"),
    ];

    pub fn start() -> Self {
        let mut tables = Tables::default();
        tables.insert("User", json!({"id": ME, "name": ME, "isMe": true}));
        let workspace =
            Arc::new(Mutex::new(Workspace { tables, key_expired: false, requests_left: 100_000 }));
        let shared = workspace.clone();
        let server = Server::start(move |request| lock(&shared).answer(request));
        let linear = Self { server, workspace };
        linear.add_team("ENG", Self::STATES);
        linear
    }

    pub fn api_url(&self) -> String {
        format!("{}/graphql", self.server.url())
    }

    pub fn expire_key(&self) {
        self.workspace().key_expired = true;
    }

    pub fn renew_key(&self) {
        self.workspace().key_expired = false;
    }

    /// The headers count down from this, to a reset that is an hour away.
    pub fn leave_requests(&self, left: usize) {
        self.workspace().requests_left = left;
    }

    fn workspace(&self) -> MutexGuard<'_, Workspace> {
        lock(&self.workspace)
    }
}

impl Deref for Linear {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

fn lock(workspace: &Mutex<Workspace>) -> MutexGuard<'_, Workspace> {
    workspace.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Workspace {
    fn answer(&mut self, request: &Request) -> Reply {
        if (&*request.method, &*request.path) != ("POST", "/graphql") {
            return Reply::text(404, "Not Found");
        }
        let sent = request.authorization().unwrap_or_default();
        let bearer = sent.strip_prefix("Bearer ");
        if bearer.is_some_and(|token| token.starts_with("lin_api_")) {
            return failures::key_sent_as_bearer();
        }
        if self.key_expired || (sent != Linear::KEY && bearer != Some(Linear::OAUTH_TOKEN)) {
            return failures::unauthenticated();
        }
        let Some(left) = self.requests_left.checked_sub(1) else { return failures::rate_limited(HOUR) };
        self.requests_left = left;
        if graphql::complexity(&request.body) > MAX_COMPLEXITY {
            return failures::invalid_query("Query too complex");
        }
        let body = graphql::execute(self, &request.body);
        let error = &body["errors"][0];
        if error["extensions"]["code"] == "undefinedField" {
            return failures::invalid_query(error["message"].as_str().unwrap_or_default());
        }
        failures::spent(Reply::json(200, body), "requests", left, HOUR)
    }
}
