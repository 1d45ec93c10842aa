//! The engine on doubles of Linear and GitHub, with a real bare remote.

mod adoption;
mod landing;
mod maintenance;
mod polling;
mod pushes;
mod rebases;
mod reviews;
mod sweeps;

use std::ops::Deref;

use coli_doubles::Linear;
use coli_doubles::github::{GithubDouble, Pull, Repo};
use coli_engine::config::{Config, Provider, RepoConfig, Secret};
use coli_engine::protocol::{AlertKind, IssueKey, Status, Task, command};
use coli_engine::runtime::Ending;

use crate::bench::Bench;

struct Hosted {
    bench: Bench,
    linear: Linear,
    github: GithubDouble,
    remote: Repo,
}

impl Hosted {
    async fn start() -> Self {
        Self::with(|_| {}).await
    }

    async fn with(configure: impl FnOnce(&mut Config)) -> Self {
        let (mut bench, linear, github) = (Bench::stopped(), Linear::start(), GithubDouble::start());
        let remote = github.clone_repo("acme/app", &bench.repo);
        bench.git(&["remote", "add", "origin", remote.path().to_str().unwrap()]);
        let mut repo = RepoConfig::new(&bench.repo);
        repo.github = Some("acme/app".into());
        let config = &mut bench.config;
        config.provider = Provider::Linear;
        config.team = Some("ENG".into());
        config.repos = vec![repo];
        config.linear_api_key = Some(Secret::new(Linear::KEY));
        config.linear_api_url = Some(linear.api_url().parse().unwrap());
        config.github_api_url = Some(github.url().parse().unwrap());
        // The tests say when a tick happens.
        config.poll_interval = std::time::Duration::from_hours(1);
        configure(config);
        bench.restart().await;
        Self { bench, linear, github, remote }
    }

    /// A task whose draft sets one file.
    async fn editing(&self, file: &str, content: &str) -> IssueKey {
        let key = self.begin(&format!("Edit {file}")).await;
        self.edit_and_finish(file, content).await;
        self.rests(&key, Status::PrOpen).await;
        key
    }

    async fn edit_and_finish(&self, file: &str, content: &str) {
        let turn = self.turn().await;
        turn.write(file, content).await.unwrap();
        turn.end(Ending::finished("Edited."));
    }

    async fn pull(&self, key: &IssueKey) -> Pull {
        self.remote.pull(self.task(key).await.unwrap().pr.unwrap().number)
    }

    async fn tick(&self) {
        self.ok(command::Refresh::new()).await;
    }

    async fn maintained(&self, key: &IssueKey) -> Task {
        self.until(key, |task| {
            task.status == Status::PrOpen && task.maintenance.is_none() && task.slot.is_none()
        })
        .await
    }

    /// The files in which the pull request differs from its base, as the remote has them.
    async fn files(&self, key: &IssueKey) -> String {
        let pull = self.pull(key).await.record();
        self.remote
            .git(&["diff", "--name-only", &format!("{}...{}", pull.base, pull.branch)])
            .replace('\n', " ")
    }

    async fn alert(&self, key: &IssueKey, kind: AlertKind) -> String {
        let alerts = self.task(key).await.unwrap().alerts;
        alerts
            .iter()
            .find(|alert| alert.kind == kind)
            .unwrap_or_else(|| panic!("no {kind:?} in {alerts:?}"))
            .text
            .clone()
    }
}

impl Deref for Hosted {
    type Target = Bench;

    fn deref(&self) -> &Bench {
        &self.bench
    }
}
