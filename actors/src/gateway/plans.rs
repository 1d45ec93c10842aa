//! Commands on plans.

use coli_protocol::{
    Command, Error, ErrorCode, NewPlan, OperationId, Outcome, Owner, Plan, PlanId, PlanStatus, Timestamp,
};

use super::Gateway;
use crate::owner::{self, Input};
use crate::plan::{self, Beginning, Design, Order, Record, no_plan};
use crate::registry::Entity;
use crate::session::Terminal;
use crate::text::list;

impl Gateway {
    pub(super) async fn route_plan(&self, id: &OperationId, command: Command) -> Result<Outcome, Error> {
        let (name, order) = match command {
            Command::ListPlans => return Ok(Outcome::Plans { plans: self.plans(|_| true).await? }),
            Command::GetPlan { plan } => {
                return Ok(Outcome::Plan { plan: Box::new(self.plan(&plan).await?) });
            }
            Command::ComposePlanUpdate { plan } => return self.compose_update(self.plan(&plan).await?).await,
            Command::AttachPlan { plan, pid } => {
                return self.attach_plan(id, &self.plan(&plan).await?.id, pid).await;
            }
            Command::ForgetPlan { plan } if self.is_unreadable(Entity::Plan(plan.clone())) => {
                return self
                    .give_up_on(Owner::Plan(plan.clone()), Entity::Plan(plan))
                    .await
                    .map(|()| Outcome::Done {});
            }
            Command::ForgetPlan { plan } => {
                return self
                    .order_plan(&self.plan(&plan).await?.id, id, Order::Forget)
                    .await
                    .map(|()| Outcome::Done {});
            }
            Command::NewPlan(new) => {
                let (plan, order) = self.opening(id, new).await?;
                self.order_plan(&plan, id, order).await?;
                return Ok(Outcome::Plan { plan: Box::new(self.plan(&plan).await?) });
            }
            Command::ChatPlan { plan, text } => (plan, Order::Chat(text)),
            Command::EditPlan { plan, draft, revision } => (plan, Order::Edit { draft, revision }),
            Command::PullPlan { plan, keep_draft: true } => (plan, Order::KeepDraft),
            Command::PullPlan { plan, .. } => {
                let project = self.plan(&plan).await?.project.ok_or_else(|| {
                    Error::wrong_state(format!("{plan} has no project yet, so there is nothing to pull."))
                })?;
                (plan, Order::Pull(self.design(project.as_str()).await?))
            }
            Command::PublishPlan { plan, revision } => (plan, Order::Publish { revision }),
            Command::ApprovePlan { plan, hash, dispatch } => (plan, Order::Approve { hash, dispatch }),
            Command::DetachPlan { plan } => (plan, Order::Detach),
            Command::CancelPlan { plan } => (plan, Order::Stop("It was stopped.")),
            command => return Box::pin(self.route_review(id, command)).await,
        };
        let Plan { id: plan, repo_path, .. } = self.plan(&name).await?;
        let dispatches = matches!(order, Order::Approve { dispatch: true, .. });
        if dispatches {
            self.adopt_shell(&repo_path).await?;
        }
        self.order_plan(&plan, id, order).await?;
        if dispatches {
            self.end_stop().await?;
        }
        Ok(Outcome::Plan { plan: Box::new(self.plan(&plan).await?) })
    }

    pub(super) async fn suspend_plans(&self, id: &OperationId) -> Result<(), Error> {
        for plan in self.plans(|plan| plan.status == PlanStatus::Planning).await? {
            match self.order_plan(&plan.id, id, Order::Stop("The daemon was stopped.")).await {
                Err(error) if error.code != ErrorCode::WrongState => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    async fn opening(&self, id: &OperationId, new: NewPlan) -> Result<(PlanId, Order), Error> {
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
                None => {}
            }
        }
        let repo = self.choose_repo(repo.as_deref(), root.as_deref()).await?;
        let repo = repo.ok_or_else(|| Error::bad_request("Which repository is the plan for? Run coli inside it, give `--repo`, or list it under `repos`."))?;
        Ok((
            PlanId::new(format!("plan-{id:.8}")),
            Order::Begin(Box::new(Beginning { repo, model, design, draft, goal })),
        ))
    }

    async fn design(&self, project: &str) -> Result<Design, Error> {
        Ok(Design::of(self.project(project).await?, &self.world).await?)
    }

    async fn compose_update(&self, plan: Plan) -> Result<Outcome, Error> {
        let Some(project) = plan.project.clone().filter(|_| plan.approval.is_some()) else {
            return Err(Error::wrong_state(format!(
                "{} has not been approved, so there is nothing to report.",
                plan.id
            )));
        };
        let issues =
            self.world.tracker.issues(&Vec::from_iter(plan.filed().map(|(key, _)| key.clone()))).await?;
        let update = self
            .world
            .registry
            .read(move |view| plan::report(&plan, &issues, view.state(), Timestamp::now()))
            .await?;
        Ok(Outcome::ProjectUpdate { project, update })
    }

    /// The planner only reads, in a terminal too.
    async fn attach_plan(&self, id: &OperationId, plan: &PlanId, pid: u32) -> Result<Outcome, Error> {
        self.order_plan(plan, id, Order::Attach(Terminal::client(pid, &self.world).await?)).await?;
        let record = owner::load::<Record>(&self.world, plan).await?.ok_or_else(|| no_plan(plan))?;
        let Plan { conversation, worktree, .. } = &record.plan;
        self.attach_to_read(plan, record.terminal(), conversation.as_ref().zip(worktree.as_ref()))
    }

    async fn order_plan(&self, plan: &PlanId, id: &OperationId, order: Order) -> Result<(), Error> {
        owner::deliver::<Record>(&self.world, plan, Input::Order { id: id.clone(), order }).await
    }

    /// The plan with this id, or with this title in any letter case.
    async fn plan(&self, name: &PlanId) -> Result<Plan, Error> {
        self.world.registry.require_readable(&Entity::Plan(name.clone()))?;
        let wanted = name.as_str().trim().to_lowercase();
        let found =
            self.plans(move |plan| plan.id.as_str() == wanted || plan.title.to_lowercase() == wanted).await?;
        match <[Plan; 1]>::try_from(found) {
            Ok([only]) => Ok(only),
            Err(none) if none.is_empty() => Err(no_plan(name)),
            Err(several) => Err(Error::bad_request(format!(
                "Several plans are called {:?}. Use one of their ids: {}.",
                name.as_str(),
                list(several.iter().map(|it| &it.id))
            ))),
        }
    }

    /// Oldest first.
    async fn plans(&self, which: impl Fn(&Plan) -> bool + Send + 'static) -> Result<Vec<Plan>, Error> {
        let mut plans = self
            .world
            .registry
            .read(move |view| Vec::from_iter(view.state().plans().filter(|it| which(it)).cloned()))
            .await?;
        plans.sort_by_key(|plan| plan.created_at);
        Ok(plans)
    }
}
