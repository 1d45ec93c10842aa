//! Commands that integrate tasks.

use async_trait::async_trait;
use coli_protocol::command::handler::IntegrationHandler;
use coli_protocol::command::{Integrate, PreviewIntegration};
use coli_protocol::{Error, ErrorCode, Integration, IssueKey, NewIssue, OperationId, Status, Task, reply};

use super::{Gateway, Result};
use crate::gateway::integration_preview;
use crate::kinds::task::refresh_pull_request;
use crate::settings::RepoChoice;
use crate::support::text::{clip, list, one_line};
use crate::world::issues;
use crate::world::mail::task::Order;

const MAX_TITLE_CHARS: usize = 120;

#[async_trait]
impl IntegrationHandler for Gateway {
    async fn preview_integration(
        &self,
        _: &OperationId,
        command: PreviewIntegration,
    ) -> Result<reply::Integration> {
        self.integration_of(&command.keys).await.map(reply::Integration::new)
    }

    async fn integrate(&self, id: &OperationId, command: Integrate) -> Result<reply::Key> {
        let Integrate { ref keys, resolve, .. } = command;
        let hash = command.hash.trim().to_ascii_lowercase();
        // Integrations take turns, so that one hash makes one task.
        let _turn = self.world.turns.take("integration").await;
        if let Some(key) = self.integrator(keys, &hash).await? {
            return Ok(reply::Key::new(key));
        }
        for key in keys {
            refresh_pull_request(&self.world, &self.task(key).await?).await?;
        }
        let preview = self.integration_of(keys).await?;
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
        let team = issues::require(&self.world, &keys[0]).await?.team;
        let key = self.world.tracker.create_issue(id, &issue_for(&preview, team)).await?;
        let issue = Box::new(issues::require(&self.world, &key).await?);
        let repo = RepoChoice { name: repo, path: repo_path, pinned: true, package };
        self.world.order(&key, id, Order::Integrate { issue, repo, integration: Box::new(preview) }).await?;
        self.end_stop().await?;
        Ok(reply::Key::new(key))
    }
}

impl Gateway {
    async fn integration_of(&self, keys: &[IssueKey]) -> Result<Integration> {
        let mut tasks = Vec::new();
        for key in keys {
            tasks.push(self.task(key).await?);
        }
        integration_preview::preview(tasks, &self.world).await
    }

    /// The task that has been given this very preview. It is never applied a second time.
    async fn integrator(&self, keys: &[IssueKey], hash: &str) -> Result<Option<IssueKey>> {
        let keys = keys.to_vec();
        let hash = hash.to_owned();
        let is_it = move |it: &Integration| {
            let sources = || it.sources.iter().map(|source| &source.key);
            it.hash.as_ref() == Some(&hash)
                && sources().all(|key| keys.contains(key))
                && keys.iter().all(|key| sources().any(|own| own == key))
        };
        let has_it = move |task: &Task| task.integration.as_deref().is_some_and(&is_it);
        let found = self.world.tasks(move |task| task.status != Status::Cancelled && has_it(task)).await?;
        Ok(found.first().map(|task| task.key.clone()))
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
