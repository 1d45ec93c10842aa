//! The GitHub forge and its client, against the double and real git.

mod branches;
mod checks;
mod choice;
mod client;
mod drafts;
mod feedback;
mod landing;
mod merge_queue;
mod protection;
mod refresh;

use std::ffi::OsString;
use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use coli_doubles::github::{GithubDouble, Pull, Repo, TOKEN};
use coli_protocol::{Outage, PullRequest, PullRequestState};
use coli_providers::forge::{Batch, Change, Draft, Forge, GithubForge, Merged, Protection, Push, Pushed};
use coli_providers::github::{Binding, ForgeSettings, GithubApi, KnownHosts, Pace, choose_forge};
use coli_providers::host::LocalHost;
use coli_providers::{ProviderError, Result};

use crate::git_remotes::script;
use crate::sandbox::{Sandbox, environment};

const BRANCH: &str = "work";
const BRISK: Pace = Pace { write_spacing: Duration::ZERO, timeout: Duration::from_secs(120) };

/// The operator's repository, whose `origin` is `acme/app` on the double.
struct Bench {
    s: Sandbox,
    github: GithubDouble,
    repo: Repo,
    binding: Binding,
    api: GithubApi,
    forge: GithubForge,
}

impl Bench {
    async fn new() -> Self {
        let (s, github) = (Sandbox::new(), GithubDouble::start());
        let repo = github.clone_repo("acme/app", &s.repo);
        s.run(&["remote", "add", "origin", repo.path().to_str().unwrap()]);
        s.run(&["switch", "--create", BRANCH]);
        let binding = bind(&s, ForgeSettings { github: Some("acme/app"), ..ForgeSettings::default() }).await;
        let api = api(&s, github.url(), &[("GH_TOKEN", TOKEN)], BRISK);
        let forge = GithubForge::new(api.clone(), s.git.clone(), vec![binding.clone()]);
        Self { s, github, repo, binding, api, forge }
    }

    /// With draft 1, which changes `a.txt`.
    async fn drafted() -> (Self, Pull) {
        let b = Self::new().await;
        b.open(&b.push("a.txt", "two\n").await).await.unwrap();
        let pull = b.repo.pull(1);
        (b, pull)
    }

    /// With that draft promoted, and its head.
    async fn promoted() -> (Self, Pull, String) {
        let (b, pull) = Self::drafted().await;
        let head = b.forge.mark_ready(b.root(), 1).await.unwrap().head;
        (b, pull, head)
    }

    fn root(&self) -> &Path {
        &self.s.repo
    }

    fn forge_on(&self, api: GithubApi) -> GithubForge {
        GithubForge::new(api, self.s.git.clone(), vec![self.binding.clone()])
    }

    /// A forge that remembers nothing.
    fn restarted(&self) -> GithubForge {
        self.forge_on(api(&self.s, self.github.url(), &[("GH_TOKEN", TOKEN)], BRISK))
    }

    /// Commits and pushes, and gives the draft for that.
    async fn push(&self, file: &str, content: &str) -> Draft {
        let head = self.s.commit(self.root(), file, content);
        let push = Push { branch: BRANCH.into(), head: head.clone(), expected_tip: None };
        assert_eq!(self.forge.push(self.root(), &push).await.unwrap(), Pushed::Done);
        let (title, body) = ("Change it".to_owned(), "Why.\n\nCloses #7".to_owned());
        Draft {
            branch: BRANCH.into(),
            base: "main".into(),
            head,
            title,
            body,
            last_written: None,
            held_at: None,
        }
    }

    async fn open(&self, draft: &Draft) -> Result<PullRequest> {
        self.forge.open_draft(self.root(), draft).await
    }

    async fn read(&self) -> PullRequest {
        self.forge.pull_request(self.root(), 1).await.unwrap()
    }

    async fn protection(&self) -> Protection {
        self.forge.clearance(self.root(), 1).await.unwrap().protection
    }

    async fn land(&self, batch: &Batch) -> Result<Merged> {
        let [merged] = self.forge.land(self.root(), batch).await?.try_into().unwrap();
        Ok(merged)
    }

    /// Sees that the first of the batch lands, and that the commit which is given is the tip of `main`.
    async fn lands(&self, batch: &Batch) {
        let merged = self.land(batch).await.unwrap();
        let Merged::Landed { pr, commit } = merged else { panic!("{merged:?}") };
        assert_eq!((pr.state, commit), (PullRequestState::Merged, self.repo.tip("main")));
    }
}

/// Pull request 1 alone. GitHub is told of neither trees nor the base's tip.
fn batch(head: &str) -> Batch {
    let first = Change {
        number: 1,
        head: head.to_owned(),
        fork_point: None,
        tree: String::new(),
        description: String::new(),
        is_admin: false,
    };
    Batch { base: "main".into(), onto: String::new(), method: None, first, rest: Vec::new() }
}

fn as_admin(head: &str) -> Batch {
    let mut batch = batch(head);
    batch.first.is_admin = true;
    batch
}

async fn bind(s: &Sandbox, settings: ForgeSettings<'_>) -> Binding {
    let choice = choose_forge(&s.git, &s.repo, settings, &KnownHosts::default()).await.unwrap();
    choice.expect("the forge is GitHub").1
}

fn variables(pairs: &[(&str, &str)]) -> Vec<(OsString, OsString)> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

/// Its `gh` notes its arguments in `gh-calls`, and prints `gh-token` if there is such a file.
fn api(s: &Sandbox, url: &str, tokens: &[(&str, &str)], pace: Pace) -> GithubApi {
    let bin = s.home.join("bin");
    if !bin.exists() {
        script(&bin.join("gh"), "echo \"$*\" >> \"$HOME/gh-calls\"; cat \"$HOME/gh-token\"");
    }
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let all = [environment(&s.home), variables(&[("PATH", &path)]), variables(tokens)].concat();
    let host = KnownHosts::new(Some(url), &all).unwrap().fallback();
    GithubApi::new(host, &all, Arc::new(LocalHost::new(all.clone())), pace).unwrap()
}

/// Its cause, its wait in seconds, and its message.
#[track_caller]
fn outage<T: Debug>(outcome: Result<T>) -> (Outage, Option<u64>, String) {
    match outcome {
        Err(ProviderError::Unavailable { cause, retry_after, message }) => {
            (cause, retry_after.map(|wait| wait.as_secs()), message)
        }
        other => panic!("no outage: {other:?}"),
    }
}
