//! GitHub, around real bare repositories: a pull request's head is its branch's tip, a merge happens in
//! the repository, and a conflict is one that git finds.
//!
//! ```
//! use coli_doubles::Match;
//! use coli_doubles::github::{GithubDouble, Job, MergeMethod, REVIEWER, failures};
//!
//! let github = GithubDouble::start(); // `github.url()` is the `githubApiUrl`, and `TOKEN` the token.
//! let repo = github.create_repo("acme/app"); // `repo.path()` is the remote's address.
//! repo.commit("main", "a.txt", "one\n");
//! repo.commit("fix", "a.txt", "two\n");
//! let pull = repo.open_pull(REVIEWER, "fix", "main", "Fix it", "");
//! repo.set_jobs("fix", [Job::failed("test", "expected 1, got 2")]);
//! pull.add_thread(REVIEWER, "a.txt", 1, "Why two?");
//! github.fail(Match::any(), 1, failures::graphql_rate_limit("RATE_LIMITED", 0, 60));
//! pull.merge(MergeMethod::Squash);
//! assert_eq!(repo.git(&["show", "main:a.txt"]), "two");
//! ```

pub mod failures;
mod git;
mod graph;
mod issue_pages;
mod issues;
mod jobs;
mod merge_queue;
mod mutations;
mod protection;
mod pull;
mod repo;
mod rest;
mod reviews;
mod state;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use self::git::Bare;
pub use self::git::MergeMethod;
pub use self::jobs::Job;
pub use self::pull::Pull;
pub use self::repo::Repo;
pub use self::reviews::refusal as review_refusal;
pub use self::state::{Post, PullRecord, PullState, Thread};
use self::state::{RepoState, State};
use crate::{Reply, Request, Server, graphql};

/// The token that a new double accepts.
pub const TOKEN: &str = "token-for-the-github-double";
/// Whose token it is.
pub const OPERATOR: &str = "operator";
/// Has write access.
pub const REVIEWER: &str = "reviewer";
/// Has none.
pub const STRANGER: &str = "stranger";
/// Belongs to the organisation, and may only read.
pub const MEMBER: &str = "member";
/// A bot, as is any login that ends so.
pub const BOT: &str = "helper[bot]";

/// A query for the checks of more pull requests than this runs out of time.
const HEAVY: usize = 25;

/// It is a [`Server`] too, so requests can be counted, failed and held. It answers at github.com's
/// paths and at Enterprise Server's.
pub struct GithubDouble {
    server: Server,
    storage: Server,
    shared: Shared,
    dir: TempDir,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn synced(&self) -> MutexGuard<'_, State> {
        let mut state = self.lock();
        state.sync();
        state
    }
}

impl GithubDouble {
    pub fn start() -> Self {
        let shared = Shared::default();
        shared.lock().token = TOKEN.to_owned();
        let state = shared.clone();
        let storage = Server::start(move |request| match rest::log(&state.lock(), &request.path[1..]) {
            Some(log) => Reply::text(200, log),
            None => Reply::text(404, ""),
        });
        let (state, logs) = (shared.clone(), storage.url().to_owned());
        let server = Server::start(move |request| answer(&mut state.synced(), request, &logs));
        Self { server, storage, shared, dir: tempfile::tempdir().expect("a temporary directory") }
    }

    /// The other host, to which requests for logs are redirected.
    pub fn storage(&self) -> &Server {
        &self.storage
    }

    /// From now on, any other token gets a 401.
    pub fn set_token(&self, token: &str) {
        token.clone_into(&mut self.shared.lock().token);
    }

    /// Lasts until [`GithubDouble::set_token`].
    pub fn expire_token(&self) {
        self.set_token("a-token-that-nobody-has");
    }

    /// As with a fine-grained token on a private repository: check runs are refused, and commit statuses are not.
    pub fn set_checks_hidden(&self, are_hidden: bool) {
        self.shared.lock().hides_checks = are_hidden;
    }

    /// Serves a bare repository of the test's own as `owner/name`.
    pub fn add_repo(&self, name: &str, bare: &Path) -> Repo {
        self.shared.lock().repos.insert(name.to_lowercase(), RepoState::new(name, Bare(bare.to_owned())));
        Repo { shared: self.shared.clone(), name: name.to_owned() }
    }

    /// An empty repository, whose default branch is `main`.
    pub fn create_repo(&self, name: &str) -> Repo {
        let bare = Bare(self.directory(name));
        bare.run(&["init", "--quiet", "--bare", "--initial-branch=main"]);
        self.add_repo(name, &bare.0)
    }

    /// A copy of any repository. Given another's [path](Repo::path), it is a fork.
    pub fn clone_repo(&self, name: &str, source: &Path) -> Repo {
        let bare = Bare(self.directory(name));
        bare.run(&["clone", "--quiet", "--bare", "--", &source.to_string_lossy(), "."]);
        self.add_repo(name, &bare.0)
    }

    fn directory(&self, name: &str) -> PathBuf {
        let path = self.dir.path().join(format!("{name}.git"));
        std::fs::create_dir_all(&path).expect("a directory for the repository");
        path
    }
}

impl Deref for GithubDouble {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

fn answer(state: &mut State, request: &Request, storage: &str) -> Reply {
    if request.header("user-agent").is_none() {
        return Reply::text(403, "Please make sure your request has a User-Agent header");
    }
    if let Some(reply) = rest::git_file(state, request) {
        return reply;
    }
    if request.authorization() != Some(&format!("Bearer {}", state.token)) {
        return failures::bad_credentials();
    }
    if let Some(reply) = state.issues.refuse_unknown_fields(request) {
        return reply;
    }
    let ids = &request.body["variables"]["ids"];
    let reply = match request.path.as_str() {
        "/graphql" | "/api/graphql" => {
            if ids.as_array().is_some_and(|ids| ids.len() > HEAVY) && request.selects("contexts") {
                return failures::server_error(504);
            }
            let mut reply = graphql::execute(state, &request.body);
            graph::missing_nodes(&mut reply, ids);
            if state.hides_checks {
                jobs::hide_check_runs(&mut reply);
            }
            Reply::json(200, reply)
        }
        path => rest::route(state, request, path.strip_prefix("/api/v3").unwrap_or(path), storage),
    };
    failures::with_budget(reply, 4000, 3600)
}
