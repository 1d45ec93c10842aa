//! Commands on tasks that need something looked up, before or after the task's own actor decides.

use std::sync::Arc;

use coli_protocol::{
    Checkpoint, Dispatch, EditTask, Error, ErrorCode, IssueKey, Limit, LimitCause, OperationId, Outcome,
    Patch, Pause, QuestionKind, Recipient, Schedule, ScheduleChange, State, Status, Task, Timestamp, Version,
    Wait, WaitReason,
};

use super::Gateway;
use crate::registry::Entity;
use crate::routing::Router;

use crate::task::{Approval, Edit, News, Order, Record, Stack, no_task};
use crate::{issues, owner, plan, pollers, scheduler};

const DEFAULT_PAGE: u32 = 200;
const LARGEST_PAGE: u32 = 1000;

impl Gateway {
    pub(super) async fn dispatch(
        &self,
        id: &OperationId,
        Dispatch { key, mut options, .. }: Dispatch,
    ) -> Result<(), Error> {
        let issue = Box::new(issues::require(&self.world, &key).await?);
        // An issue that has moved answers to two keys, and its task has the first.
        let key = issue.key.clone();
        let known = self.world.registry.task(&key).await?;
        let is_new = known.is_none();
        let stays = options.repo.is_none() && !is_new;
        let planned =
            if is_new { plan::follow_approval(&self.world, &key, &mut options).await? } else { None };
        let repo = match planned
            .or_else(|| self.world.settings().home_of(&key))
            .filter(|_| options.repo.is_none())
        {
            _ if stays => None,
            Some(home) => Some(self.with_package(home, options.root.as_deref()).await?),
            None => self.choose_repo(options.repo.as_deref(), options.root.as_deref()).await?,
        };
        if let Some(path) =
            repo.as_ref().map(|repo| &repo.path).or(known.as_ref().map(|task| &task.repo_path))
        {
            self.adopt_shell(path).await?;
        }
        self.world.order(&key, id, Order::Dispatch { issue, repo, options }).await?;
        self.end_stop().await
    }

    pub(super) async fn resume(&self, id: &OperationId, key: &IssueKey) -> Result<(), Error> {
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

    pub(super) async fn answer(&self, id: &OperationId, key: &IssueKey, answer: Order) -> Result<(), Error> {
        let task = self.task(key).await?;
        if task.question.is_some() {
            self.lift_limits_of(&task).await?;
            self.heed_shell(&task).await?;
        }
        self.world.order(key, id, answer).await
    }

    /// The operator says to try again, so what the task asks about or waits for is tried again, for all.
    async fn lift_limits_of(&self, task: &Task) -> Result<(), Error> {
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

    /// Looks at the branch and the worktree first, so that the task decides on how they stand now.
    pub(super) async fn ready(&self, id: &OperationId, key: &IssueKey, force: bool) -> Result<(), Error> {
        self.task(key).await?;
        let record = self.record(key).await?;
        record.require_whole_pull_request(&self.world).await?;
        if let Err(error) = pollers::refresh_pull_request(&self.world, &record.task).await {
            tracing::warn!(task = %key, %error, "deciding on the pull request as it was last seen");
        }
        let has_uncommitted_work = !force && record.has_uncommitted_work(&self.world).await?;
        self.world.order(key, id, Order::Ready { force, has_uncommitted_work }).await
    }

    /// A commit by hand that has yet to reach the local forge takes the promotion back.
    pub(super) async fn land(&self, id: &OperationId, key: &IssueKey) -> Result<(), Error> {
        self.task(key).await?;
        self.record(key).await?.require_whole_pull_request(&self.world).await?;
        self.world.order(key, id, Order::Land).await
    }

    /// Lifts the pause that `daemon stop` left.
    pub(super) async fn end_stop(&self) -> Result<(), Error> {
        self.set_pause(|was| was.filter(|pause| *pause != Pause::DaemonStopped)).await
    }

    pub(super) async fn edit(&self, id: &OperationId, edit: EditTask) -> Result<(), Error> {
        let EditTask { key, model, instructions, repo, pr, auto_rebase, auto_dispatch_subs, .. } = edit;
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
        self.world.order(&key, id, Order::Edit(Box::new(edit))).await
    }

    pub(super) async fn force(&self, id: &OperationId, key: &IssueKey, stack: bool) -> Result<(), Error> {
        let wanted = key.clone();
        let stack = self.world.registry.read(move |view| {
            let task = view.state().task(&wanted).filter(|task| stack && task.status == Status::Blocked);
            task.map(|task| stack_for(task, view.state())).transpose()
        });
        self.world.order(key, id, Order::Force { stack: stack.await?? }).await
    }

    pub(super) async fn reconsider_pull_requests(&self) -> Result<(), Error> {
        let alerted = self.world.registry.read(|view| {
            view.contending_tasks()
                .filter(|task| !task.alerts.is_empty())
                .map(|task| task.key.clone())
                .collect::<Vec<_>>()
        });
        for key in alerted.await? {
            self.world.inform(&key, News::SettingsChanged).await?;
        }
        Ok(())
    }

    pub(super) async fn send(
        &self,
        id: &OperationId,
        to: Recipient,
        text: String,
        wake: bool,
    ) -> Result<Outcome, Error> {
        if let Recipient::Task(key) = to {
            self.world.order(&key, id, Order::Send { text, wake }).await?;
            return Ok(Outcome::Keys { keys: vec![self.task(&key).await?.key] });
        }
        let in_flight = self.world.registry.read(|view| {
            view.state()
                .tasks()
                .filter(|task| task.status.is_in_flight())
                .map(|task| task.key.clone())
                .collect()
        });
        let (in_flight, mut keys): (Vec<IssueKey>, _) = (in_flight.await?, Vec::new());
        for key in in_flight {
            match self.world.order(&key, id, Order::Send { text: text.clone(), wake: false }).await {
                Ok(()) => keys.push(key),
                Err(error) if error.code == ErrorCode::Unavailable => return Err(error),
                Err(refusal) => tracing::info!(task = %key, %refusal, "a task did not take a message to all"),
            }
        }
        Ok(Outcome::Keys { keys })
    }

    pub(super) async fn approve_split(
        &self,
        id: &OperationId,
        key: &IssueKey,
        approval: Approval,
    ) -> Result<Outcome, Error> {
        let (before, dispatch) = (self.task(key).await?, approval.dispatch);
        self.world.order(key, id, Order::ApproveSplit(approval)).await?;
        if dispatch {
            self.end_stop().await?;
        }
        let is_new = |key: &IssueKey| {
            before.proposed_split.is_empty() || before.sub_issues.iter().all(|it| it.key != *key)
        };
        Ok(Outcome::Keys {
            keys: self.task(key).await?.sub_issues.into_iter().map(|link| link.key).filter(is_new).collect(),
        })
    }

    pub(super) async fn checkpoints(&self, key: &IssueKey) -> Result<Vec<Checkpoint>, Error> {
        let tenant = self.world.tenant(key, &self.task(key).await?.repo_path);
        self.world.git.require_usable(&tenant.repo).await?;
        Ok(self.world.git.checkpoints(&tenant).await?)
    }

    pub(super) async fn rewind(&self, id: &OperationId, key: &IssueKey, number: u32) -> Result<(), Error> {
        if !self.checkpoints(key).await?.iter().any(|checkpoint| checkpoint.number == number) {
            return Err(Error::not_found(format!(
                "{key} has no checkpoint {number}. `coli checkpoints {key}` lists them."
            )));
        }
        self.world.order(key, id, Order::Rewind { number }).await
    }

    pub(super) async fn logs(
        &self,
        key: &IssueKey,
        after: Option<Version>,
        limit: Option<u32>,
    ) -> Result<Outcome, Error> {
        self.task(key).await?;
        let limit = limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
        Ok(Outcome::Activity(
            self.world.registry.store.activity(key, after.unwrap_or_default(), limit).await?,
        ))
    }

    pub(super) async fn diff(&self, key: &IssueKey) -> Result<Outcome, Error> {
        let record = self.record(key).await?;
        let none = || Error::wrong_state(format!("{key} is {}, and has no worktree.", record.task.status));
        Ok(Outcome::Diff { diff: record.diff(&self.world).await?.ok_or_else(none)? })
    }

    pub(super) async fn wait_of(&self, key: IssueKey) -> Result<Wait, Error> {
        let (settings, world) = (self.world.settings(), Arc::clone(&self.world));
        let wait = self.world.registry.read(move |view| {
            let (state, now) = (view.state(), Timestamp::now());
            let router =
                Router { settings: &settings, agents: &world.agents, schedule: state.schedule(), now };
            Ok(scheduler::why(state.task(&key).ok_or_else(|| no_task(&key))?, state, router))
        });
        wait.await?
    }

    pub(super) async fn task(&self, key: &IssueKey) -> Result<Task, Error> {
        self.world.registry.require_readable(&Entity::Task(key.clone()))?;
        self.world.registry.task(key).await?.ok_or_else(|| no_task(key))
    }

    pub(super) async fn record(&self, key: &IssueKey) -> Result<Record, Error> {
        owner::load(&self.world, key).await?.ok_or_else(|| no_task(key))
    }
}

/// A branch can be built on only one other, and a pull request's base has to be in its own repository.
fn stack_for(task: &Task, state: &State) -> Result<Stack, Error> {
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
        Some(pr) => Ok(Stack { on: on.clone(), branch: pr.branch.clone() }),
    }
}
