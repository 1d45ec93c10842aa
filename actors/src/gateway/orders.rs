//! Orders to a task, with what has to be looked up before or after the task's own actor decides.

use async_trait::async_trait;
use coli_protocol::command::handler::OrderHandler;
use coli_protocol::reply::{Done, Keys};
use coli_protocol::{
    Error, ErrorCode, IssueKey, Limit, LimitCause, OperationId, Patch, QuestionKind, Recipient, Schedule,
    ScheduleChange, State, Status, Support, Task, WaitReason, command,
};

use super::{Gateway, Result};
use crate::kinds::plan;
use crate::scheduler;
use crate::world::issues;
use crate::world::mail::task::{Edit, News, Order, SplitApproval};

#[async_trait]
impl OrderHandler for Gateway {
    async fn dispatch(&self, id: &OperationId, command: command::Dispatch) -> Result<Done> {
        let command::Dispatch { key, mut options, .. } = command;
        let issue = Box::new(issues::require(&self.world, &key).await?);
        // An issue that has moved answers to two keys, and its task has the first.
        let key = issue.key.clone();
        let known = self.world.task(&key).await?;
        let is_new = known.is_none();
        let planned =
            if is_new { plan::follow_approval(&self.world, &key, &mut options).await? } else { None };
        let root = options.root.as_deref();
        let repo = match (&options.repo, planned.or_else(|| self.world.settings().home_of(&key))) {
            (None, _) if !is_new => None,
            (None, Some(home)) => Some(self.with_package(home, root).await?),
            (named, _) => self.choose_repo(named.as_deref(), root).await?,
        };
        if let Some(path) =
            repo.as_ref().map(|repo| &repo.path).or(known.as_ref().map(|task| &task.repo_path))
        {
            self.adopt_shell(path).await?;
        }
        self.world.order(&key, id, Order::Dispatch { issue, repo, options }).await?;
        self.end_stop().await
    }

    async fn answer(&self, id: &OperationId, command: command::Answer) -> Result<Done> {
        let command::Answer { key, answers, question, .. } = command;
        let task = self.task(&key).await?;
        if task.question.is_some() {
            self.lift_limits_of(&task).await?;
            self.heed_shell(&task).await?;
        }
        self.order(&key, id, Order::Answer { answers, question }).await
    }

    async fn send(&self, id: &OperationId, command: command::Send) -> Result<Keys> {
        let command::Send { key: to, text, wake, .. } = command;
        if let Recipient::Task(key) = to {
            self.world.order(&key, id, Order::Send { text, wake }).await?;
            return Ok(Keys::new(vec![self.task(&key).await?.key]));
        }
        let mut keys = Vec::new();
        for task in self.world.tasks(|task| task.status.is_in_flight()).await? {
            match self.world.order(&task.key, id, Order::Send { text: text.clone(), wake: false }).await {
                Ok(()) => keys.push(task.key.clone()),
                Err(error) if error.code == ErrorCode::Unavailable => return Err(error),
                Err(refusal) => {
                    tracing::info!(task = %task.key, %refusal, "a task did not take a message to all")
                }
            }
        }
        Ok(Keys::new(keys))
    }

    async fn cancel(&self, id: &OperationId, command: command::Cancel) -> Result<Done> {
        match self.task(&command.key).await?.queued_landing() {
            Some(landing) => self.withdraw(&command.key, &landing.queue, id).await,
            None => self.order(&command.key, id, Order::Cancel).await,
        }
    }

    async fn resume(&self, id: &OperationId, command: command::Resume) -> Result<Done> {
        let key = &command.key;
        let task = self.task(key).await?;
        if task.status == Status::Cancelled && !issues::require(&self.world, key).await?.state.is_open() {
            return Err(Error::wrong_state(format!(
                "{key} is closed. `coli issue reopen {key}` comes first."
            )));
        }
        self.lift_limits_of(&task).await?;
        self.heed_shell(&task).await?;
        self.world.order(key, id, Order::Resume).await?;
        self.end_stop().await
    }

    async fn force(&self, id: &OperationId, command: command::Force) -> Result<Done> {
        let key = command.key.clone();
        let stack = self.world.registry.read(move |view| match view.state().task(&key) {
            Some(task) if command.stack && task.status == Status::Blocked => {
                stack_for(task, view.state()).map(Some)
            }
            _ => Ok(None),
        });
        self.order(&command.key, id, Order::Force { stack: stack.await?? }).await
    }

    async fn rebase(&self, id: &OperationId, command: command::Rebase) -> Result<Done> {
        self.order(&command.key, id, Order::Rebase).await
    }

    async fn post_replies(&self, id: &OperationId, command: command::PostReplies) -> Result<Done> {
        self.order(&command.key, id, Order::PostReplies { drop: command.drop, shown: command.shown }).await
    }

    async fn escalate(&self, id: &OperationId, command: command::Escalate) -> Result<Done> {
        self.order(&command.key, id, Order::Escalate).await
    }

    async fn edit(&self, id: &OperationId, command: command::Edit) -> Result<Done> {
        let command::Edit { key, model, instructions, repo, pr, auto_rebase, auto_dispatch_subs, .. } =
            command;
        let repo = match repo {
            Some(_) if !pr.is_keep() => {
                return Err(Error::bad_request("Move the task first, and then pin its pull request."));
            }
            Some(name) => self.choose_repo(Some(&name), None).await?,
            None => None,
        };
        let pr = match pr {
            Patch::Keep => Patch::Keep,
            Patch::Clear => Patch::Clear,
            Patch::Set(number) => {
                let task = self.task(&key).await?;
                Patch::Set(self.world.forge_of(&task)?.pull_request(&task.repo_path, number).await?)
            }
        };
        let edit = Edit { model, instructions, repo, pr, auto_rebase, auto_dispatch_subs };
        self.order(&key, id, Order::Edit(Box::new(edit))).await
    }

    async fn forget(&self, id: &OperationId, command: command::Forget) -> Result<Done> {
        self.remove(&command.key, id, Order::Forget).await
    }

    async fn approve_split(&self, id: &OperationId, command: command::ApproveSplit) -> Result<Keys> {
        let command::ApproveSplit { key, drop, dispatch, shown, .. } = command;
        let before = self.task(&key).await?;
        self.order(&key, id, Order::ApproveSplit(SplitApproval { drop, dispatch, shown })).await?;
        if dispatch {
            self.end_stop().await?;
        }
        let is_new = |key: &IssueKey| {
            before.proposed_split.is_empty() || before.sub_issues.iter().all(|it| it.key != *key)
        };
        let sub_issues = self.task(&key).await?.sub_issues;
        Ok(Keys::new(sub_issues.into_iter().map(|link| link.key).filter(is_new).collect()))
    }

    async fn handover(&self, id: &OperationId, command: command::Handover) -> Result<Done> {
        self.order(&command.key, id, Order::Handover { model: command.model }).await
    }

    async fn compact(&self, id: &OperationId, command: command::Compact) -> Result<Done> {
        self.order(&command.key, id, Order::Compact).await
    }

    async fn rewind(&self, id: &OperationId, command: command::Rewind) -> Result<Done> {
        let command::Rewind { ref key, number, .. } = command;
        if !self.checkpoints_of(key).await?.iter().any(|checkpoint| checkpoint.number == number) {
            return Err(Error::not_found(format!(
                "{key} has no checkpoint {number}. `coli checkpoints {key}` lists them."
            )));
        }
        self.order(key, id, Order::Rewind { number }).await
    }

    async fn move_task(&self, id: &OperationId, command: command::Move) -> Result<Done> {
        let to = self.settings().host_named(&command.host)?;
        self.order(&command.key, id, Order::Move { to, is_lost: command.lost }).await
    }
}

impl Gateway {
    /// The operator says to try again, so what the task asks about or waits for is tried again, for all.
    async fn lift_limits_of(&self, task: &Task) -> Result<()> {
        if self.world.registry.schedule().limits.is_empty() {
            return Ok(());
        }
        let is_asking = task.question.as_ref().is_some_and(|set| set.kind == QuestionKind::Setup);
        let wait = self.wait_of(task.key.clone()).await?;
        let waits_for_limit = matches!(wait.waits_for, WaitReason::Quota | WaitReason::Login);
        let candidates = wait.route.map(|route| route.candidates).unwrap_or_default();
        let is_its_own = move |limit: &&Limit| {
            (waits_for_limit || is_asking && limit.cause == LimitCause::LoggedOut)
                && candidates.iter().any(|it| limit.covers(&it.runtime, it.model.as_deref()))
        };
        let amendment = move |schedule: &Schedule| {
            schedule.limits.iter().filter(is_its_own).cloned().map(ScheduleChange::Lifted).collect()
        };
        scheduler::amend(&self.world, amendment).await
    }

    pub(super) async fn reconsider_pull_requests(&self) -> Result<()> {
        for task in self.world.tasks(|task| !task.alerts.is_empty()).await? {
            self.world.inform(&task.key, News::SettingsChanged).await?;
        }
        Ok(())
    }
}

/// A branch can be built on only one other, and a pull request's base has to be in its own repository.
fn stack_for(task: &Task, state: &State) -> Result<Support> {
    let refusal = |why: String| {
        Error::wrong_state(format!("{} cannot be stacked: {why}. Force it without `--stack`.", task.key))
    };
    let open: Vec<_> =
        task.blockers.iter().filter(|blocker| blocker.open).map(|blocker| &blocker.key).collect();
    let [on] = open[..] else { return Err(refusal(format!("it has {} open blockers", open.len()))) };
    let blocker = state.task(on).filter(|blocker| blocker.repo_path == task.repo_path);
    match blocker.and_then(Task::open_pr) {
        None => Err(refusal(format!("{on} has no open pull request in {}", task.repo))),
        Some(pr) if pr.from_fork => Err(refusal(format!("the branch of {on} is in a fork"))),
        Some(pr) => Ok(Support::new(on.clone(), &pr.head)),
    }
}
