//! Commands that integrate tasks.

use coli_protocol::{Error, ErrorCode, Integration, IssueKey, NewIssue, OperationId, Outcome, Status, Task};

use super::Gateway;
use crate::task::{Order, RepoChoice};
use crate::text::{clip, list, one_line};
use crate::{integration, issues, pollers};

const MAX_TITLE_CHARS: usize = 120;

impl Gateway {
    pub(super) async fn preview_integration(&self, keys: &[IssueKey]) -> Result<Integration, Error> {
        let mut tasks = Vec::new();
        for key in keys {
            tasks.push(self.task(key).await?);
        }
        integration::preview(tasks, &self.world).await
    }

    pub(super) async fn integrate(
        &self,
        id: &OperationId,
        keys: &[IssueKey],
        hash: &str,
        resolve: bool,
    ) -> Result<Outcome, Error> {
        let (_turn, hash) = (self.integrating.lock().await, hash.trim().to_ascii_lowercase());
        if let Some(key) = self.integrator(keys, &hash).await? {
            return Ok(Outcome::Key { key });
        }
        for key in keys {
            pollers::refresh_pull_request(&self.world, &self.task(key).await?).await?;
        }
        let preview = self.preview_integration(keys).await?;
        let again = format!("coli integrate {}", list(keys).replace(',', ""));
        if preview.hash.as_ref() != Some(&hash) {
            let words = format!(
                "That is not the hash of these tasks and their base as they are now, so nothing was done. Look again with `{again}`. {}",
                preview.problems.join(" ")
            );
            return Err(Error::new(ErrorCode::Conflict, words.trim_end()));
        }
        if let Some(source) = preview.sources.iter().find(|it| !resolve && !it.conflicts.is_empty()) {
            let words = format!(
                "{} conflicts in {}, so nothing was done. With `--resolve`, that becomes a task for an agent.",
                source.key,
                list(&source.conflicts)
            );
            return Err(Error::new(ErrorCode::Refused, words));
        }
        let Task { repo, repo_path, mut package, .. } = self.task(&keys[0]).await?;
        for key in keys {
            let own = self.task(key).await?.package;
            package.take_if(|package| own.as_ref() != Some(package));
        }
        self.adopt_shell(&repo_path).await?;
        let key =
            self.world.tracker.create_issue(id, &issue_for(&preview, self.team_of(&keys[0]).await?)).await?;
        let issue = Box::new(issues::require(&self.world, &key).await?);
        let repo = RepoChoice { name: repo, path: repo_path, pinned: true, package };
        self.world.order(&key, id, Order::Integrate { issue, repo, integration: Box::new(preview) }).await?;
        self.end_stop().await.map(|()| Outcome::Key { key })
    }

    async fn team_of(&self, key: &IssueKey) -> Result<Option<String>, Error> {
        Ok(issues::require(&self.world, key).await?.team)
    }

    /// The task that has been given this very preview. It is never applied a second time.
    async fn integrator(&self, keys: &[IssueKey], hash: &str) -> Result<Option<IssueKey>, Error> {
        let (keys, hash) = (keys.to_vec(), hash.to_owned());
        let is_it = move |it: &Integration| {
            let sources = || it.sources.iter().map(|source| &source.key);
            it.hash.as_ref() == Some(&hash)
                && sources().all(|key| keys.contains(key))
                && keys.iter().all(|key| sources().any(|own| own == key))
        };
        let found = self.world.registry.read(move |view| {
            view.state()
                .tasks()
                .find(|task| {
                    task.status != Status::Cancelled && task.integration.as_deref().is_some_and(&is_it)
                })
                .map(|task| task.key.clone())
        });
        Ok(found.await?)
    }
}

fn issue_for(Integration { base, sources, .. }: &Integration, team: Option<String>) -> NewIssue {
    let lines = Vec::from_iter(
        sources.iter().map(|it| format!("- {} at {:.10}: {}", it.key, it.head, one_line(&it.title))),
    );
    NewIssue::builder()
        .title(clip(&format!("Integrate {}", list(sources.iter().map(|it| &it.key))), MAX_TITLE_CHARS))
        .description(format!(
            "These changes, merged into {base} as one, in this order:\n\n{}",
            lines.join("\n")
        ))
        .maybe_team(team)
        .build()
}
