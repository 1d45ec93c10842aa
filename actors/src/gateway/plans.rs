//! Commands on plans.

use async_trait::async_trait;
use coli_protocol::command::handler::PlanHandler;
use coli_protocol::command::{
    ApprovePlan, AttachPlan, CancelPlan, ChatPlan, ComposePlanUpdate, DetachPlan, EditPlan, ForgetPlan,
    GetPlan, ListPlans, NewPlan, PublishPlan, PullPlan,
};
use coli_protocol::reply::{self, Done};
use coli_protocol::{Attachment, Error, ErrorCode, OperationId, Plan, PlanId, Timestamp};

use super::{Gateway, Result};
use crate::entity;
use crate::kinds::plan::{self, Record, no_plan};
use crate::records::Entity;
use crate::session::Terminal;
use crate::support::text::list;
use crate::world::mail::Addressee;
use crate::world::mail::plan::{Beginning, Design, Order};

#[async_trait]
impl PlanHandler for Gateway {
    async fn new_plan(&self, id: &OperationId, command: NewPlan) -> Result<reply::Plan> {
        let (plan, order) = self.opening(id, command).await?;
        self.world.order(&plan, id, order).await?;
        self.plan(&plan).await.map(reply::Plan::new)
    }

    async fn list_plans(&self, _: &OperationId, _: ListPlans) -> Result<reply::Plans> {
        self.plans(|_| true).await.map(reply::Plans::new)
    }

    async fn get_plan(&self, _: &OperationId, command: GetPlan) -> Result<reply::Plan> {
        self.plan(&command.plan).await.map(reply::Plan::new)
    }

    async fn chat_plan(&self, id: &OperationId, command: ChatPlan) -> Result<reply::Plan> {
        self.change_plan(&command.plan, id, Order::Chat(command.text)).await
    }

    async fn edit_plan(&self, id: &OperationId, command: EditPlan) -> Result<reply::Plan> {
        let EditPlan { plan, draft, revision, .. } = command;
        self.change_plan(&plan, id, Order::Edit { draft, revision }).await
    }

    async fn pull_plan(&self, id: &OperationId, command: PullPlan) -> Result<reply::Plan> {
        let plan = &command.plan;
        if command.keep_draft {
            return self.change_plan(plan, id, Order::KeepDraft).await;
        }
        let project = self.plan(plan).await?.project.ok_or_else(|| {
            Error::wrong_state(format!("{plan} has no project yet, so there is nothing to pull."))
        })?;
        self.change_plan(plan, id, Order::Pull(self.design(project.as_str()).await?)).await
    }

    async fn publish_plan(&self, id: &OperationId, command: PublishPlan) -> Result<reply::Plan> {
        self.change_plan(&command.plan, id, Order::Publish { revision: command.revision }).await
    }

    async fn approve_plan(&self, id: &OperationId, command: ApprovePlan) -> Result<reply::Plan> {
        let ApprovePlan { plan, hash, dispatch, no_stack, .. } = command;
        if dispatch {
            self.adopt_shell(&self.plan(&plan).await?.repo_path).await?;
        }
        let approved =
            self.change_plan(&plan, id, Order::Approve { hash, dispatch, stacks: !no_stack }).await?;
        if dispatch {
            self.end_stop().await?;
        }
        Ok(approved)
    }

    async fn compose_plan_update(
        &self,
        _: &OperationId,
        command: ComposePlanUpdate,
    ) -> Result<reply::ProjectUpdate> {
        let plan = self.plan(&command.plan).await?;
        let (Some(project), Some(_)) = (plan.project.clone(), &plan.approval) else {
            let words = format!("{} has not been approved, so there is nothing to report.", plan.id);
            return Err(Error::wrong_state(words));
        };
        let filed = Vec::from_iter(plan.filed().map(|(key, _)| key.clone()));
        let issues = self.world.tracker.issues(&filed).await?;
        let update = self
            .world
            .registry
            .read(move |view| plan::report(&plan, &issues, view.state(), Timestamp::now()));
        Ok(reply::ProjectUpdate::new(project, update.await?))
    }

    /// The planner only reads, in a terminal too.
    async fn attach_plan(&self, id: &OperationId, command: AttachPlan) -> Result<Attachment> {
        let plan = &self.plan(&command.plan).await?.id;
        self.world.order(plan, id, Order::Attach(Terminal::client(command.pid).await?)).await?;
        let record = entity::require::<Record>(&self.world, plan, no_plan).await?;
        let Plan { conversation, worktree, .. } = &record.plan;
        self.attach_to_read(plan, record.terminal(), conversation.as_ref().zip(worktree.as_ref()))
    }

    async fn detach_plan(&self, id: &OperationId, command: DetachPlan) -> Result<reply::Plan> {
        self.change_plan(&command.plan, id, Order::Detach).await
    }

    async fn cancel_plan(&self, id: &OperationId, command: CancelPlan) -> Result<reply::Plan> {
        self.change_plan(&command.plan, id, Order::Stop("It was stopped.")).await
    }

    async fn forget_plan(&self, id: &OperationId, ForgetPlan { plan, .. }: ForgetPlan) -> Result<Done> {
        let is_unreadable = self.world.registry.require_readable(&plan.entity()).is_err();
        let plan = if is_unreadable { plan } else { self.plan(&plan).await?.id };
        self.remove(&plan, id, Order::Forget).await
    }
}

impl Gateway {
    async fn opening(&self, id: &OperationId, new: NewPlan) -> Result<(PlanId, Order)> {
        let NewPlan { goal, draft, project, repo, root, model, .. } = new;
        if !self.world.tracker.capabilities().projects {
            let words = format!(
                "A plan needs a tracker with projects, and the {} tracker has none.",
                self.world.tracker.name()
            );
            return Err(Error::new(ErrorCode::Unsupported, words));
        }
        let design = match project {
            Some(project) => Some(self.design(&project).await?),
            None => None,
        };
        if let Some(design) = &design {
            let project = Some(design.project.id.clone());
            match self.plans(move |plan| plan.project == project).await?.pop() {
                Some(plan) if goal.is_none() && draft.is_none() => {
                    return Ok((plan.id, Order::Reopen(design.clone())));
                }
                Some(Plan { id, title, .. }) => {
                    let words = format!(
                        "{title:?} has its plan already. Use `coli plan say {id} TEXT`, or `coli plan edit {id}`."
                    );
                    return Err(Error::new(ErrorCode::Conflict, words));
                }
                None => self.world.registry.require_each_readable(|it| matches!(it, Entity::Plan(_)))?,
            }
        }
        let repo = self.choose_repo(repo.as_deref(), root.as_deref()).await?;
        let repo = repo.ok_or_else(|| Error::bad_request("Which repository is the plan for? Run coli inside it, give `--repo`, or list it under `repos`."))?;
        Ok((
            PlanId::new(format!("plan-{id:.8}")),
            Order::Begin(Box::new(Beginning { repo, model, design, draft, goal })),
        ))
    }

    async fn design(&self, project: &str) -> Result<Design> {
        Ok(Design::of(self.project(project).await?, &self.world).await?)
    }

    async fn change_plan(&self, name: &PlanId, id: &OperationId, order: Order) -> Result<reply::Plan> {
        let plan = self.plan(name).await?.id;
        self.world.order(&plan, id, order).await?;
        self.plan(&plan).await.map(reply::Plan::new)
    }

    /// The plan with this id, or with this title in any letter case.
    async fn plan(&self, name: &PlanId) -> Result<Plan> {
        self.world.registry.require_readable(&name.entity())?;
        let wanted = name.as_str().trim().to_lowercase();
        let found =
            self.plans(move |plan| plan.id.as_str() == wanted || plan.title.to_lowercase() == wanted).await?;
        match <[Plan; 1]>::try_from(found) {
            Ok([only]) => Ok(only),
            Err(none) if none.is_empty() => {
                self.world.registry.require_each_readable(|it| matches!(it, Entity::Plan(_)))?;
                Err(no_plan(name))
            }
            Err(several) => Err(Error::bad_request(format!(
                "Several plans are called {:?}. Use one of their ids: {}.",
                name.as_str(),
                list(several.iter().map(|it| &it.id))
            ))),
        }
    }

    /// Oldest first.
    async fn plans(&self, which: impl Fn(&Plan) -> bool + Send + 'static) -> Result<Vec<Plan>> {
        let mut plans = self
            .world
            .registry
            .read(move |view| Vec::from_iter(view.state().plans().filter(|it| which(it)).cloned()))
            .await?;
        plans.sort_by_key(|plan| plan.created_at);
        Ok(plans)
    }
}
