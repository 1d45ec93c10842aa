//! Queries about tasks.

use std::sync::Arc;

use async_trait::async_trait;
use coli_protocol::command::handler::TaskHandler;
use coli_protocol::command::{Checkpoints, Diff, GetTask, ListTasks, Logs, Messages, Why};
use coli_protocol::{
    ActivityPage, Checkpoint, Error, IssueKey, MessagePage, OperationId, Task, Timestamp, Wait, reply,
};

use super::{Gateway, Result};
use crate::kinds::task::{Record, no_task};
use crate::records::Entity;
use crate::settings::routing::Router;
use crate::{entity, scheduler};

const DEFAULT_PAGE: u32 = 200;
const LARGEST_PAGE: u32 = 1000;
/// Each may have 256 KiB.
const MESSAGES_A_PAGE: u32 = 100;

#[async_trait]
impl TaskHandler for Gateway {
    async fn list_tasks(&self, _: &OperationId, _: ListTasks) -> Result<reply::Tasks> {
        Ok(reply::Tasks::new(self.world.tasks(|_| true).await?))
    }

    async fn get_task(&self, _: &OperationId, command: GetTask) -> Result<reply::Task> {
        self.task(&command.key).await.map(reply::Task::new)
    }

    async fn logs(&self, _: &OperationId, Logs { key, after, limit, .. }: Logs) -> Result<ActivityPage> {
        self.task(&key).await?;
        let limit = limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
        Ok(self.world.registry.store.activity(&key, after.unwrap_or_default(), limit).await?)
    }

    async fn messages(
        &self,
        _: &OperationId,
        Messages { key, after, limit, .. }: Messages,
    ) -> Result<MessagePage> {
        self.task(&key).await?;
        let limit = limit.unwrap_or(MESSAGES_A_PAGE).clamp(1, MESSAGES_A_PAGE);
        Ok(self.world.registry.store.messages(&key, after, limit).await?)
    }

    async fn diff(&self, _: &OperationId, Diff { key, .. }: Diff) -> Result<reply::Diff> {
        let record = self.record(&key).await?;
        let none =
            || Error::wrong_state(format!("{key} is {}, and has no worktree.", record.task.status.phrase()));
        Ok(reply::Diff::new(record.diff(&self.world).await?.ok_or_else(none)?))
    }

    async fn why(&self, _: &OperationId, command: Why) -> Result<Wait> {
        self.wait_of(command.key).await
    }

    async fn checkpoints(&self, _: &OperationId, command: Checkpoints) -> Result<reply::Checkpoints> {
        self.checkpoints_of(&command.key).await.map(reply::Checkpoints::new)
    }
}

impl Gateway {
    pub(super) async fn checkpoints_of(&self, key: &IssueKey) -> Result<Vec<Checkpoint>> {
        let task_in_repo = self.world.task_in_repo(key, &self.task(key).await?.repo_path);
        self.world.here.git.require_usable(&task_in_repo.repo).await?;
        Ok(self.world.here.git.checkpoints(&task_in_repo).await?)
    }

    pub(super) async fn wait_of(&self, key: IssueKey) -> Result<Wait> {
        self.world.registry.require_readable(&Entity::Task(key.clone()))?;
        let settings = self.world.settings();
        let world = Arc::clone(&self.world);
        let wait = self.world.registry.read(move |view| {
            let state = view.state();
            let now = Timestamp::now();
            let router =
                Router { settings: &settings, agents: &world.agents, schedule: state.schedule(), now };
            Ok(scheduler::why(state.task(&key).ok_or_else(|| no_task(&key))?, state, router))
        });
        wait.await?
    }

    pub(super) async fn task(&self, key: &IssueKey) -> Result<Task> {
        self.world.registry.require_readable(&Entity::Task(key.clone()))?;
        self.world.task(key).await?.ok_or_else(|| no_task(key))
    }

    pub(super) async fn record(&self, key: &IssueKey) -> Result<Record> {
        entity::require(&self.world, key, no_task).await
    }
}
