//! A checkout that only commands run in. Each step can be repeated, and a repeat finds the commands that still run.

use std::path::{Path, PathBuf};

use coli_protocol::{Owner, Session, SessionId, SessionKind, Timestamp, Workplace};
use coli_providers::Result;
use coli_providers::git::Replica;
use coli_runtimes::Ending;
use coli_runtimes::runner::{Check, Job};
use serde::{Deserialize, Serialize};

use super::{CheckOutcome, Examined, Examiner, Key, Side, Subject, results};
use crate::session::{Ran, SessionSpec, end_commands, run_commands};
use crate::settings::recipe;
use crate::world::World;
use crate::world::environment::{Checkout, Surroundings};
use crate::world::session_ids::SETUP_SUFFIX;
use crate::world::site::Site;
use crate::world::teardown::tear_down;

/// In the checkout's git directory.
const STAGED_FILE: &str = "coli-staged";

/// The sessions of one examination, each by what it adds to that one's id.
const WARM_UP: &str = ".build";
const CHECKS: &str = "";
const ALL_CHECKS: &str = ".all";

pub(super) struct Scratch<'a> {
    pub examiner: Examiner<'a>,
    pub site: Site,
    pub workplace: Option<Workplace>,
    pub replica: Replica,
    pub checkout: Checkout,
    pub session: SessionId,
}

/// Written once a checkout is whole.
#[derive(Serialize, Deserialize)]
struct Staged {
    /// Names the session and what it is for.
    purpose: String,
    preparations: Vec<Check>,
}

impl<'a> Examiner<'a> {
    pub(super) async fn scratch(&self, side: Side, session: &SessionId) -> Result<Scratch<'a>> {
        let Self { world, task, recipe } = *self;
        let site = world.provision(task.workplace.as_ref()).await?;
        let replicas = world.replicas(&site, &task.repo_path, Some(&task.key)).await?;
        let worktree = task.worktree.clone().unwrap_or_else(|| replicas.root.join(task.key.as_str()));
        let is_apart =
            side == Side::Base || recipe.has_declared_preparation(&world.settings(), &task.repo_path);
        let own = Checkout::of(task, &side.dir(&worktree), &recipe.layout);
        Ok(Scratch {
            examiner: *self,
            replica: replicas.of(side.owner(&world.task_in_repo(&task.key, &task.repo_path))),
            workplace: task.workplace.clone(),
            session: session.clone(),
            site,
            checkout: if is_apart { side.apart(own) } else { own },
        })
    }
}

impl Scratch<'_> {
    pub async fn stage(&self, subject: &Subject) -> Result<()> {
        let world = self.examiner.world;
        end_sessions(world, Some(&self.site), &self.session).await?;
        let copy = world.settings().repo_options(&self.checkout.repo).copy.clone();
        let replica = self.replica.clone();
        let dir = self.checkout.dir.clone();
        let subject = subject.clone();
        let staging = async move {
            subject.check_out(&replica, &dir).await?;
            // The task's own worktree has had the same warnings.
            replica.add_extras(&dir, &copy).await.map(drop)
        };
        world.write_repo(&queue_for(&self.site, &self.checkout), staging).await
    }

    /// Stages it, seeds it and sets it up. Gives what went wrong, if anything did.
    pub async fn make_ready(&self, subject: &Subject, key: &Key) -> Result<Option<Examined>> {
        let purpose = format!("{} {key}", self.session);
        let preparations = match self.staged().await?.filter(|staged| staged.purpose == purpose) {
            Some(staged) => staged.preparations,
            None => self.stage_for(subject, key, purpose).await?,
        };
        if preparations.is_empty() {
            return Ok(None);
        }
        let Ran { results, ending } = self.run(SETUP_SUFFIX, subject, &preparations).await?;
        Ok(match results.into_iter().find(|result| !result.passed) {
            Some(failure) => Some(Examined::Unready(failure)),
            None => early(ending),
        })
    }

    /// Builds what later checkouts can start from. If that fails, the checks will too, and say why.
    pub async fn warm_up(&self, subject: &Subject) -> Result<()> {
        let Some(command) = self.examiner.recipe.reuse.warm_up.clone() else { return Ok(()) };
        self.run(WARM_UP, subject, &[recipe::command("build", &command)]).await.map(drop)
    }

    /// Runs those of `checks` that `known` lacks.
    pub async fn check(
        &self,
        subject: &Subject,
        key: &Key,
        checks: &[Check],
        known: Vec<CheckOutcome>,
    ) -> Result<Examined> {
        let missing =
            Vec::from_iter(checks.iter().filter(|check| results::of(check, &known).is_none()).cloned());
        let mut ran = self.run(CHECKS, subject, &missing).await?;
        // A check may need what an earlier one builds.
        if !checks.starts_with(&missing) && ran.results.iter().any(|result| !result.passed) {
            ran = self.run(ALL_CHECKS, subject, checks).await?;
        }
        if let Some(ended) = early(ran.ending) {
            return Ok(ended);
        }
        let altered = match subject.commit() {
            Some(commit) => self.site.git.altered_since(&self.checkout.dir, commit).await?,
            None => Vec::new(),
        };
        let fresh = Vec::from_iter(
            ran.results.into_iter().map(|result| CheckOutcome { result, altered: altered.clone() }),
        );
        let facts = fresh.iter().filter(|outcome| results::is_fact(&outcome.result)).cloned().collect();
        self.examiner.world.registry.store.save_outcomes(key, facts, Timestamp::now()).await?;
        let outcome_of = |check: &Check| {
            let ran =
                fresh.iter().find(|it| it.result.command == check.command && it.result.name == check.name);
            ran.cloned().or_else(|| results::of(check, &known))
        };
        Ok(match checks.iter().map(outcome_of).collect() {
            Some(outcomes) => Examined::Checked(outcomes),
            None => {
                Examined::Ended(Ending::Died { reason: "The checks were changed while they ran.".to_owned() })
            }
        })
    }

    pub async fn tear_down(&self) -> Result<()> {
        let Examiner { world, recipe, .. } = self.examiner;
        let settings = world.settings();
        let teardown = recipe.teardown_under(&settings, &self.checkout.repo);
        match teardown {
            Some(_) if self.replica.worktree(Some(&self.checkout.dir)).await?.is_none() => Ok(()),
            _ => tear_down(&self.site, &self.checkout, teardown, &settings).await,
        }
    }

    pub async fn remove(&self) -> Result<()> {
        let torn_down = self.tear_down().await;
        let replica = self.replica.clone();
        let dir = self.checkout.dir.clone();
        let discarding = async move { replica.discard(Some(&dir)).await };
        self.examiner
            .world
            .write_repo(&queue_for(&self.site, &self.checkout), discarding)
            .await
            .and(torn_down)
    }

    async fn stage_for(&self, subject: &Subject, key: &Key, purpose: String) -> Result<Vec<Check>> {
        self.stage(subject).await?;
        let setup = self.examiner.seed(&self.site, &self.replica, &self.checkout, &key.setup).await?;
        let hook = self
            .replica
            .checkout_hook(&self.checkout.dir)
            .await?
            .map(|args| recipe::command("post-checkout", &format!("git {}", args.join(" "))));
        let staged = Staged { purpose, preparations: setup.into_iter().chain(hook).collect() };
        self.site.git.save(&self.staged_file().await?, &staged).await?;
        Ok(staged.preparations)
    }

    async fn staged(&self) -> Result<Option<Staged>> {
        if !self.replica.owns(&self.checkout.dir).await? {
            return Ok(None);
        }
        self.site.git.load(&self.staged_file().await?).await
    }

    async fn staged_file(&self) -> Result<PathBuf> {
        Ok(self.site.git.git_dir(&self.checkout.dir).await?.join(STAGED_FILE))
    }

    async fn run(&self, part: &str, subject: &Subject, commands: &[Check]) -> Result<Ran> {
        let label = subject.label();
        let labelled = commands.iter().map(|it| Check { name: format!("{}{label}", it.name), ..it.clone() });
        let session = Session::builder()
            .id(SessionId::new(format!("{}{part}", self.session)))
            .owner(Owner::Task(self.examiner.task.key.clone()))
            .kind(if matches!(subject, Subject::Commit(_) | Subject::Merged(_)) {
                SessionKind::Checks
            } else {
                SessionKind::Trial
            })
            .maybe_workplace(self.workplace.clone())
            .started_at(Timestamp::now());
        let spec = SessionSpec {
            session: session.build(),
            job: Job::Checks { cwd: self.checkout.dir.clone(), checks: labelled.collect() },
            surroundings: Surroundings::Checkout(self.checkout.clone()),
            seat: None,
            applied: 0,
        };
        let mut ran = run_commands(self.examiner.world, spec).await?;
        for result in &mut ran.results {
            result.name = result.name.strip_suffix(label).unwrap_or(&result.name).to_owned();
        }
        Ok(ran)
    }
}

fn early(ending: Ending) -> Option<Examined> {
    (!matches!(ending, Ending::Finished { .. })).then_some(Examined::Ended(ending))
}

/// The path at whose actor a checkout's writes take turns. On this machine it has its own, so that a long copy or
/// removal holds up no other.
pub(super) fn queue_for(site: &Site, Checkout { repo, dir, .. }: &Checkout) -> PathBuf {
    if site.is_on_host() { site.lender(repo) } else { Path::to_owned(dir) }
}

/// Ends the sessions of the examination that has this id. `site` is absent if their host is given up.
pub async fn end_sessions(world: &World, site: Option<&Site>, id: &SessionId) -> Result<()> {
    for part in [SETUP_SUFFIX, WARM_UP, CHECKS, ALL_CHECKS] {
        end_commands(world, site, &SessionId::new(format!("{id}{part}"))).await?;
    }
    Ok(())
}
