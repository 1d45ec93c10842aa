//! Starting a task that undoes what another has landed.

use coli_protocol::{Error, IssueKey, NewIssue, OperationId, Task};
use coli_providers::git::OwnWork;

use super::{Gateway, Result};
use crate::settings::RepoChoice;
use crate::support::text::{clip, one_line};
use crate::world::issues;
use crate::world::mail::queue::Span;
use crate::world::mail::task::{Order, Revert};

const MAX_TITLE_CHARS: usize = 180;

impl Gateway {
    /// Gives the task that does it. While one is unfinished, no second is made.
    pub(super) async fn start_revert(&self, key: &IssueKey, id: &OperationId) -> Result<IssueKey> {
        let world = &self.world;
        let _turn = world.turns.take("revert").await;
        let record = self.record(key).await?;
        let Task { key, repo, repo_path, package, pr, status, .. } = record.task.clone();
        let of = key.clone();
        let earlier =
            world.tasks(move |task| task.reverts.as_ref() == Some(&of) && !task.status.is_finished());
        if let Some(task) = earlier.await?.first() {
            return Ok(task.key.clone());
        }
        let (Some(Span { before, after }), Some(pr)) = (record.landed(world).await?, pr) else {
            let other_way = record.task.open_pr().map(|_| format!(" `coli discard {key}` closes its draft."));
            return Err(Error::wrong_state(format!(
                "{key} is {}, and has landed nothing.{}",
                status.phrase(),
                other_way.unwrap_or_default()
            )));
        };
        let base = match record.task.open_pr() {
            // It has landed as part of an integration.
            Some(_) => world.default_base(&repo_path).await?,
            None => pr.base.clone(),
        };
        let title = format!("Revert \"{}\"", clip(&one_line(&pr.title), MAX_TITLE_CHARS));
        let description = format!("This reverts {key}, whose change is commit {after}.");
        let message = format!("{title}\n\n{description}");
        let commit = world.here.git.author(&repo_path).await?.undo(&before, &after, &message).await?;
        let git = &world.here.git;
        let tip = world.start_point(world.forge_for(&repo_path)?, &repo_path, &base).await?;
        let tip = git.require_commit(&repo_path, &tip).await?;
        if git
            .is_clean_rebase(&repo_path, OwnWork { head: &commit, fork_point: Some(&after) }, &tip, &tip)
            .await?
        {
            return Err(Error::wrong_state(format!(
                "{base} has nothing of {key}'s change, so there is nothing to revert."
            )));
        }

        self.adopt_shell(&repo_path).await?;
        let team = issues::require(world, &key).await?.team;
        let issue = NewIssue::builder().title(title).description(description).maybe_team(team).build();
        let new_key = world.tracker.create_issue(id, &issue).await?;
        let order = Order::Revert {
            issue: Box::new(issues::require(world, &new_key).await?),
            repo: RepoChoice { name: repo, path: repo_path, pinned: true, package },
            revert: Box::new(Revert { of: key, base, commit, parent: after }),
        };
        world.order(&new_key, id, order).await?;
        self.end_stop().await?;
        Ok(new_key)
    }
}
