//! The way in for every client: turns each command into calls on the actor or provider it is for.
//!
//! A command runs on its caller's task, so a slow one holds up nobody else.

mod channels;
#[cfg(feature = "benchmarks")]
mod chatter;
mod idempotency;
mod integration;
mod limits;
mod plans;
mod proposals;
mod repos;
mod reviews;
mod shells;
mod tasks;
mod terminals;
mod tracker;

use std::collections::BTreeSet;
use std::sync::Arc;

use coli_protocol::{
    Command, Error, Health, OperationId, Outcome, Owner, Pause, Schedule, ScheduleChange, SessionKind,
    Status, Version,
};
use coli_providers::environment::Variables;
use tokio::sync::Mutex;
use uuid::Uuid;

use self::idempotency::Turns;
use crate::audit::Audit;
use crate::pollers::Source;
use crate::proposal::Request;
use crate::registry::Entity;
use crate::task::{Approval, Order};
use crate::world::World;
use crate::{Collector, Feed, Settings, plan, scheduler, session, todo};

#[derive(Clone)]
pub struct Gateway {
    world: Arc<World>,
    turns: Arc<Turns>,
    /// Held while an integration is validated and its task is made, so that one hash makes one task.
    integrating: Arc<Mutex<()>>,
    /// The variables of the operator's shell that the commands come from, if they come from one.
    shell: Option<Arc<Variables>>,
}

/// How busy the engine is.
pub struct Load {
    pub schedule: Schedule,
    pub concurrency: u32,
    pub queued: usize,
    pub health: Vec<Health>,
}

impl Gateway {
    pub(crate) fn new(world: Arc<World>) -> Self {
        Self { world, turns: Arc::default(), integrating: Arc::default(), shell: None }
    }

    /// The same way in, for commands from a shell that has these variables.
    #[must_use]
    pub fn in_shell(&self, shell: Option<Arc<Variables>>) -> Self {
        Self { shell, ..self.clone() }
    }

    /// Carries out any command but those about the engine itself or about a connection.
    pub async fn execute(&self, command: Command, idempotency_key: Option<String>) -> Result<Outcome, Error> {
        let within_limits = limits::check(&command, idempotency_key.as_deref());
        let Some(key) = idempotency_key.filter(|_| within_limits.is_ok() && !command.is_query()) else {
            let work = async {
                within_limits?;
                self.route(&mint(), command.clone()).await
            };
            return self.audited(&command, Box::pin(work)).await;
        };
        let (store, settings) = (&self.world.registry.store, self.world.settings());
        let work = |entry| Box::pin(self.execute_once(key, command.clone(), Some(entry)));
        Audit { store, secrets: &settings.secrets }.self_recording_command(&command, work).await
    }

    /// Does `work`, which carries out `command`, with both in the audit log unless it only reads.
    pub async fn audited(
        &self,
        command: &Command,
        work: impl Future<Output = Result<Outcome, Error>>,
    ) -> Result<Outcome, Error> {
        if command.is_query() {
            return work.await;
        }
        let (store, settings) = (&self.world.registry.store, self.world.settings());
        Audit { store, secrets: &settings.secrets }.command(command, work).await
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.world.settings()
    }

    pub fn feed(&self, since: Option<Version>) -> Feed {
        Feed::new(Arc::clone(&self.world), since)
    }

    /// The version of the last delta that was stored.
    pub fn version(&self) -> Version {
        self.world.registry.version()
    }

    pub async fn load(&self) -> Result<Load, Error> {
        let concurrency = self.world.settings().all_slots();
        let load = self.world.registry.read(move |view| Load {
            schedule: view.state().schedule().clone(),
            concurrency,
            health: view.state().health().to_vec(),
            queued: view.contending_tasks().filter(|task| task.status == Status::Queued).count(),
        });
        Ok(load.await?)
    }

    /// Sessions that are running keep what they were started with.
    pub async fn reconfigure(&self, settings: Settings) {
        self.world.put_in_force(Some(settings));
        if let Err(error) = crate::moves::follow(&self.world).await {
            tracing::warn!(%error, "a repository that has moved will be followed at the next poll");
        }
        if let Err(error) = self
            .reconsider_pull_requests()
            .await
            .and(plan::reconsider(&self.world).await.map_err(Error::from))
        {
            tracing::warn!(%error, "some tasks or plans will heed the new settings only with their next news");
        }
        for source in [Source::Tracker, Source::Forge, Source::Reviews, Source::Retention] {
            source.nudge(&self.world).await;
        }
    }

    /// Pauses, and interrupts every agent. Returns once their processes are gone.
    pub async fn suspend(&self) -> Result<(), Error> {
        self.set_pause(|was| was.or(Some(Pause::DaemonStopped))).await?;
        let running = self.world.registry.read(|view| {
            let coordinating = view
                .contending_tasks()
                .filter(|task| task.status == Status::Tracking && task.session.is_some());
            let with_slots = view.state().schedule().slots.iter().map(|grant| &grant.key);
            // A task that has its draft may still be preparing a base.
            let with_checks = view
                .state()
                .sessions()
                .filter(|it| it.kind == SessionKind::Trial)
                .filter_map(|it| it.owner.task());
            BTreeSet::from_iter(
                with_slots.chain(coordinating.map(|task| &task.key)).chain(with_checks).cloned(),
            )
        });
        let (id, running) = (mint(), running.await?);
        let orders = running.iter().map(async |key| match self.world.order(key, &id, Order::Suspend).await {
            // The order is stored, and the next daemon sees it through.
            Err(error)
                if self
                    .task(key)
                    .await
                    .is_ok_and(|task| task.workplace.is_some() && task.delay.is_some()) =>
            {
                tracing::warn!(task = %key, %error, "its agent cannot be stopped for now");
                Ok(())
            }
            outcome => outcome,
        });
        futures::future::join_all(orders).await.into_iter().collect::<Result<(), _>>()?;
        self.suspend_reviews(&id).await?;
        self.suspend_plans(&id).await?;
        todo::stop_ranking(&self.world, &id).await?;
        self.suspend_proposals(&id).await
    }

    #[cfg(feature = "faults")]
    pub async fn crash(&self, fault: crate::Fault) -> Result<(), Error> {
        fault.inject(&self.world).await
    }

    /// `id` is the same on every attempt at one command, and all that it makes is named by it.
    async fn route(&self, id: &OperationId, command: Command) -> Result<Outcome, Error> {
        let order = async |key, order| self.world.order(&key, id, order).await;
        let done = match command {
            Command::CreateIssue(issue) => return self.create_issue(id, &issue).await,
            Command::CloseIssue { key, cancelled } => self.close_issue(&key, cancelled).await,
            Command::ReopenIssue { key } => self.reopen_issue(&key).await,
            Command::CommentIssue { key, text } => Ok(self.world.tracker.comment(id, &key, &text).await?),
            Command::ListIssues(filter) => return self.list_issues(filter).await,
            Command::GetIssue { key } => return self.get_issue(&key).await,

            Command::ListTeams => return Ok(Outcome::Teams { teams: self.world.tracker.teams().await? }),

            Command::Propose { kind, sentence, root, model, placement } => {
                return self.propose(id, Request { kind, sentence, model, placement }, root.as_deref()).await;
            }
            Command::FileProposal { proposal, content } => {
                return self.file_proposal(id, &proposal, content).await;
            }
            Command::DiscardProposal { proposal }
                if self.is_unreadable(Entity::Proposal(proposal.clone())) =>
            {
                self.give_up_on(Owner::Proposal(proposal.clone()), Entity::Proposal(proposal)).await
            }
            Command::DiscardProposal { proposal } => {
                self.tell_proposal(&proposal, id, crate::proposal::Order::Discard).await.map(drop)
            }

            Command::CreateProject { name, description } => {
                let project = self.world.tracker.create_project(id, &name, &description).await?;
                return Ok(Outcome::Project {
                    project: Box::new(project),
                    documents: Vec::new(),
                    updates: Vec::new(),
                });
            }
            Command::AddMilestone { project, milestone } => {
                Ok(self.world.tracker.save_milestone(&self.project(&project).await?.id, &milestone).await?)
            }
            Command::SaveDocument { project, title, content } => Ok(self
                .world
                .tracker
                .save_document(&self.project(&project).await?.id, &title, &content)
                .await?),
            Command::PostProjectUpdate { project, text, health } => Ok(self
                .world
                .tracker
                .post_project_update(id, &self.project(&project).await?.id, &text, health)
                .await?),
            Command::ListProjects => {
                return Ok(Outcome::Projects { projects: self.world.tracker.projects().await? });
            }
            Command::GetProject { project } => return self.get_project(&project).await,

            Command::Dispatch(dispatch) => self.dispatch(id, dispatch).await,
            Command::Resume { key } => self.resume(id, &key).await,
            Command::Edit(edit) => self.edit(id, edit).await,
            Command::Send { key, text, wake } => return self.send(id, key, text, wake).await,
            Command::ApproveSplit { key, drop, dispatch, shown } => {
                return self.approve_split(id, &key, Approval { drop, dispatch, shown }).await;
            }
            Command::Attach { key, pid } => return self.attach(id, &key, pid).await,
            Command::Answer { key, answers, question } => {
                self.answer(id, &key, Order::Answer { answers, question }).await
            }
            Command::Cancel { key } => order(key, Order::Cancel).await,
            Command::Force { key, stack } => self.force(id, &key, stack).await,
            Command::Handover { key, model } => order(key, Order::Handover { model }).await,
            Command::Compact { key } => order(key, Order::Compact).await,
            Command::Rebase { key } => order(key, Order::Rebase).await,
            Command::Escalate { key } => order(key, Order::Escalate).await,
            Command::PostReplies { key, drop, shown } => order(key, Order::PostReplies { drop, shown }).await,
            Command::Ready { key, force } => self.ready(id, &key, force).await,
            Command::Land { key } => self.land(id, &key).await,
            Command::Rewind { key, number } => self.rewind(id, &key, number).await,
            Command::Forget { key } if self.is_unreadable(Entity::Task(key.clone())) => {
                self.give_up_on(Owner::Task(key.clone()), Entity::Task(key)).await
            }
            Command::Forget { key } => order(key, Order::Forget).await,
            Command::Shell { key, pid } => return self.shell(id, &key, pid).await,
            Command::Move { key, host, lost } => {
                order(key, Order::Move { to: self.settings().host_named(&host)?, is_lost: lost }).await
            }
            Command::Detach { key } => order(key, Order::Detach).await,

            Command::ListTasks => {
                let tasks =
                    self.world.registry.read(|view| view.state().shared_tasks().cloned().collect()).await?;
                return Ok(Outcome::Tasks { tasks });
            }
            Command::GetTask { key } => return Ok(Outcome::Task { task: Box::new(self.task(&key).await?) }),
            Command::Logs { key, after, limit } => return self.logs(&key, after, limit).await,
            Command::Diff { key } => return self.diff(&key).await,
            Command::Pane { key } => return self.pane(&key).await,
            Command::Why { key } => return self.wait_of(key).await.map(Outcome::Wait),

            Command::Checkpoints { key } => {
                return Ok(Outcome::Checkpoints { checkpoints: self.checkpoints(&key).await? });
            }

            Command::ListWorktrees { older_than_days } => {
                return Collector::of(&self.world).list(older_than_days).await;
            }
            Command::RemoveWorktree { repo, path, older_than_days } => {
                let collector = Collector::of(&self.world);
                return collector.remove(&repo, &path, older_than_days, Some(&self.world)).await;
            }
            Command::Audit { after } => {
                return Ok(Outcome::Audit { audit: self.world.registry.store.audit_page(after).await? });
            }
            Command::VerifyAudit => {
                return Ok(Outcome::AuditVerdict(self.world.registry.store.verify_audit().await?));
            }

            Command::GetEnvironment { repo, root } => {
                return self.environment(repo.as_deref(), root.as_deref()).await;
            }
            Command::UpdateEnvironment { repo, root } => {
                return self.update_environment(repo.as_deref(), root.as_deref()).await;
            }

            Command::Pause => self.set_pause(|_| Some(Pause::Requested)).await,
            Command::Unpause => self.set_pause(|_| None).await,
            Command::Curfew { at } => {
                scheduler::amend(&self.world, move |_| vec![ScheduleChange::Curfew { curfew: at }]).await
            }
            Command::Refresh => {
                let branches = Source::Branches.refresh(&self.world).await;
                // The forge before the tracker: a merge may have closed an issue, and is then no cancellation.
                let forge = branches.and(Source::Forge.refresh(&self.world).await);
                let tracker = Source::Tracker.refresh(&self.world).await;
                forge
                    .and(tracker)
                    .and(Source::Reviews.refresh(&self.world).await)
                    .and(Source::Radar.refresh(&self.world).await)
            }
            Command::RefreshTodo { rank } => {
                todo::refresh(&self.world, id, rank).await?;
                return todo::outcome(&self.world).await;
            }
            Command::GetTodo => return todo::outcome(&self.world).await,
            Command::CancelRanking => {
                todo::stop_ranking(&self.world, id).await?;
                return todo::outcome(&self.world).await;
            }
            Command::PreviewIntegration { keys } => {
                return Ok(Outcome::Integration {
                    integration: Box::new(Box::pin(self.preview_integration(&keys)).await?),
                });
            }
            Command::Integrate { keys, hash, resolve } => {
                return Box::pin(self.integrate(id, &keys, &hash, resolve)).await;
            }
            command => return Box::pin(self.route_channel(id, command)).await,
        };
        done.map(|()| Outcome::Done {})
    }

    fn is_unreadable(&self, entity: Entity) -> bool {
        self.world.registry.require_readable(&entity).is_err()
    }

    /// Its agent goes first, or it would write beside that of the next task with its key.
    async fn give_up_on(&self, owner: Owner, entity: Entity) -> Result<(), Error> {
        let sessions = self.world.registry.read(move |view| {
            Vec::from_iter(view.state().sessions().filter(|it| it.owner == owner).cloned())
        });
        for it in sessions.await? {
            session::end_at(&self.world.arrive(it.workplace.as_ref()).await?, &self.world, &it.id).await?;
            session::discard(&self.world, &it.id).await?;
        }
        self.world.registry.give_up_on(&entity).await?;
        Source::Retention.nudge(&self.world).await;
        Ok(())
    }

    async fn set_pause(&self, change: fn(Option<Pause>) -> Option<Pause>) -> Result<(), Error> {
        let amendment = move |schedule: &Schedule| {
            let pause = change(schedule.pause);
            Vec::from_iter((pause != schedule.pause).then_some(ScheduleChange::Pause { pause }))
        };
        scheduler::amend(&self.world, amendment).await
    }
}

fn mint() -> OperationId {
    OperationId::new(Uuid::new_v4())
}
