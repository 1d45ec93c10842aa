//! Linear and GitHub on loopback, and a world whose repository is on that GitHub.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use coli_doubles::github::{self, GithubDouble, Repo};
use coli_doubles::{Linear, Reply, Server};
use serde_json::{Value, json};

use super::World;

const REMOTE: &str = "git@github.com:acme/app.git";

pub struct Services {
    pub linear: Linear,
    pub github: GithubDouble,
    /// `acme/app`, a real bare repository.
    pub remote: Repo,
    /// Stands in the way of every HTTPS request, so a test cannot reach the live services.
    pub proxy: Server,
}

impl Services {
    pub fn start() -> Self {
        let github = GithubDouble::start();
        let proxy = Server::start(|_| Reply::text(403, "No test leaves this machine."));
        Self { linear: Linear::start(), remote: github.create_repo("acme/app"), github, proxy }
    }

    /// A world with both tokens in its environment, and no config.
    pub fn world(&self, mut environment: Vec<(OsString, OsString)>) -> World {
        let variables = [
            ("LINEAR_API_KEY", Linear::KEY),
            ("GH_TOKEN", github::TOKEN),
            ("HTTPS_PROXY", self.proxy.url()),
            ("NO_PROXY", "127.0.0.1"),
            ("TZ", "UTC"),
        ];
        environment.extend(variables.map(|(name, value)| (name.into(), value.into())));
        let world = World::with_environment(environment);
        world.git(&["config", &format!("url.{}.insteadOf", self.remote.path().display()), REMOTE]);
        world.git(&["remote", "add", "origin", REMOTE]);
        world.git(&["push", "--quiet", "origin", "main"]);
        world
    }

    /// Writes a config that lists the repository and points at the doubles, with `changes` over it.
    pub fn configure(&self, world: &World, changes: Value) {
        let mut config = json!({
            "linearApiUrl": self.linear.api_url(), "githubApiUrl": self.github.url(),
            "team": "ENG", "repos": [{"path": world.repo}],
        });
        let keys = config.as_object_mut().unwrap();
        keys.extend(changes.as_object().unwrap().clone());
        keys.retain(|_, value| !value.is_null());
        world.configure("config.json", config);
    }

    #[track_caller]
    pub fn assert_no_token_in(place: &str, bytes: impl AsRef<[u8]>) {
        let text = String::from_utf8_lossy(bytes.as_ref());
        assert!(!text.contains(Linear::KEY) && !text.contains(github::TOKEN), "a token is in {place}");
    }

    /// Gives the number of files that it read.
    #[track_caller]
    pub fn assert_no_token_under(dir: &Path) -> usize {
        let read = |entry: fs::DirEntry| match entry.file_type().unwrap() {
            kind if kind.is_dir() => Self::assert_no_token_under(&entry.path()),
            kind if kind.is_file() => {
                Self::assert_no_token_in(&entry.path().to_string_lossy(), fs::read(entry.path()).unwrap());
                1
            }
            _ => 0,
        };
        fs::read_dir(dir).unwrap().map(Result::unwrap).map(read).sum()
    }
}
