//! The one mechanism that runs checks on a tree. It looks their results up first, and otherwise makes a checkout of
//! that tree alone, seeds it from a prepared base, sets it up, runs them there, and stores what they gave.

mod bases;
pub mod blame;
mod results;
mod scratch;
pub mod scripts;
mod seeding;
pub mod sources;
mod subject;
mod tables;

use std::sync::Arc;

use coli_protocol::{CheckResult, SessionId, Task, Timestamp};
use coli_providers::Result;
use coli_providers::environment::stamps_of_loaded_files;
use coli_runtimes::Ending;
use coli_runtimes::runner::Check;

pub use self::bases::{BASES_WORKPLACE, Base, remove_base};
pub use self::results::{CheckOutcome, Key, cannot_start, has_exited, is_fact, ran_to_its_end};
pub use self::scratch::end_sessions;
pub use self::subject::{Side, Subject};
use crate::settings::recipe::Recipe;
use crate::support::digest::Digest;
use crate::world::World;
use crate::world::session_ids::base_session;

/// Runs a recipe for a task.
#[derive(Clone, Copy)]
pub struct Examiner<'a> {
    pub world: &'a Arc<World>,
    pub task: &'a Task,
    pub recipe: &'a Recipe,
}

#[derive(Debug, Clone)]
pub enum Examined {
    /// One for each check, in their order.
    Checked(Vec<CheckOutcome>),
    /// The setup or the `post-checkout` hook failed, so no check ran.
    Unready(CheckResult),
    /// The session that was to run them ended early.
    Ended(Ending),
}

/// Which stored results are too old to count.
#[derive(Debug, Clone, Copy, Default)]
pub struct Since {
    pub any: Timestamp,
    pub failures: Timestamp,
}

impl Examiner<'_> {
    /// Whatever happens, [`clear`](Self::clear) has to follow.
    pub async fn examine(
        &self,
        subject: &Subject,
        side: Side,
        checks: &[Check],
        session: &SessionId,
        since: Since,
    ) -> Result<Examined> {
        let key = Key {
            tree: subject.tree(&self.world.here.git, &self.task.repo_path).await?,
            setup: self.setup().await?,
        };
        let _turn = self.world.turns.take(&key.to_string()).await;
        let known = self.known(&key, since).await?;
        if let Some(outcomes) = results::of_all(checks, &known) {
            return Ok(Examined::Checked(outcomes));
        }
        self.await_base().await;
        let scratch = self.scratch(side, session).await?;
        match scratch.make_ready(subject, &key).await? {
            Some(failure) => Ok(failure),
            None => scratch.check(subject, &key, checks, known).await,
        }
    }

    /// Makes a checkout of the recipe's commit for an agent to try commands in. It runs nothing.
    pub async fn stage(&self, session: &SessionId) -> Result<()> {
        self.scratch(Side::Base, session).await?.stage(&Subject::Base(self.recipe.commit.clone())).await
    }

    /// Tears down and removes the checkout of that side, if there is one. It goes even if its teardown fails.
    pub async fn clear(&self, side: Side) -> Result<()> {
        self.scratch(side, &base_session(&self.task.key)).await?.remove().await
    }

    async fn known(&self, key: &Key, since: Since) -> Result<Vec<CheckOutcome>> {
        self.world.registry.store.outcomes(key, self.task.created_at, since).await
    }

    /// Stands for all that a result depends on, beside its tree and its command.
    async fn setup(&self) -> Result<Digest> {
        let Self { world, task, recipe } = self;
        let repo = &task.repo_path;
        let copies = world.here.git.stamps_to_copy(repo, &world.settings().repo_options(repo).copy).await?;
        let loaded = stamps_of_loaded_files(&*world.here.host, repo, &recipe.layout.package).await?;
        // A host has variables of its own.
        let machine = task.host().map_or_else(|| world.here.shells.of(repo).fingerprint(), str::to_owned);
        let command = recipe.setup.as_ref().map(|setup| &setup.command);
        Ok(Digest::of(&format!("{:?}", (repo, machine, command, &recipe.layout, copies, loaded))))
    }
}
