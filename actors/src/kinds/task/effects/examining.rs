//! A task's calls on the mechanism that runs checks.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use coli_protocol::{SessionId, Timestamp};
use coli_providers::Result;
use coli_runtimes::runner::Check;

use super::no_worktree;
use crate::checking::sources::is_static;
use crate::checking::{Examined, Examiner, Since, Subject, blame};
use crate::kinds::task::Record;
use crate::kinds::task::progress::Progress;
use crate::kinds::task::state::{Mending, Phase, Round, Step};
use crate::world::World;

impl Record {
    pub(super) fn examiner<'a>(&'a self, world: &'a Arc<World>) -> Examiner<'a> {
        Examiner { world, task: &self.task, recipe: &self.state.recipe }
    }

    /// The tree and the checks of one round.
    fn round(&self, round: Round, head: &str, all: &[Check]) -> (Subject, Vec<Check>) {
        let proof = &self.state.attempt.proof;
        let those = |is_wanted: &dyn Fn(&Check) -> bool| {
            Vec::from_iter(all.iter().filter(|it| is_wanted(it)).cloned())
        };
        let head = head.to_owned();
        match round {
            Round::Commit => (Subject::Commit(head), all.to_vec()),
            Round::Blame | Round::Baseline => (Subject::Base(proof.base.clone()), all.to_vec()),
            Round::Proposal => (Subject::Base(head), all.to_vec()),
            Round::Trial => (
                Subject::Trial {
                    base: proof.base.clone(),
                    head,
                    tests: proof.tests.clone().unwrap_or_default(),
                },
                those(&|check| {
                    proof.passing_on_base.contains(&check.command) && !is_static(&check.name, &check.command)
                }),
            ),
            Round::Breakage => (
                Subject::Broken { head, files: proof.sources.clone() },
                those(&|check| self.task.checks.iter().any(|it| it.passed && it.command == check.command)),
            ),
        }
    }
}

pub async fn seed(record: &Record, world: &Arc<World>) -> Result<Progress> {
    let dir = record.task.worktree.as_ref().ok_or_else(|| no_worktree(&record.task))?;
    let base = record.state.base_to_prepare.as_deref();
    record.examiner(world).seed_worktree(&record.checkout(dir), base).await.map(Progress::Seeded)
}

pub async fn examine(session: &SessionId, record: &Record, world: &Arc<World>) -> Result<Progress> {
    let Record { task, state } = record;
    let Step::Examining { head, round } = state.step() else { return Ok(Progress::Done) };
    let (recipe, since) = match &state.mending {
        Some(Mending { phase: Phase::Proving(proposal), .. }) => {
            (state.recipe.with(proposal.as_answer_to(&state.recipe)), Timestamp::default())
        }
        _ => (state.recipe.clone(), state.fresh_since),
    };
    let (subject, checks) = record.round(*round, head, &recipe.checks);
    let examiner = Examiner { world, task, recipe: &recipe };
    let examined = examiner
        .examine(&subject, round.side(), &checks, session, Since { any: since, ..Since::default() })
        .await?;
    let suspects = match round {
        Round::Commit => suspects(&examined, record, world).await?,
        _ => Vec::new(),
    };
    Ok(Progress::Examined { examined: Box::new(examined), suspects })
}

async fn suspects(examined: &Examined, record: &Record, world: &World) -> Result<Vec<String>> {
    let results = match examined {
        Examined::Checked(outcomes) => outcomes.iter().map(|outcome| &outcome.result).collect(),
        Examined::Unready(result) => vec![result],
        Examined::Ended(_) => Vec::new(),
    };
    let output =
        String::from_iter(results.iter().filter(|it| !it.passed).map(|it| format!("{}\n", it.output)));
    let (Some(dir), Some(head), false) =
        (&record.task.worktree, &record.task.checked_commit, output.is_empty())
    else {
        return Ok(Vec::new());
    };
    let git = world.provision(record.task.workplace.as_ref()).await?.git;
    if !git.is_repository(dir).await? {
        return Ok(Vec::new());
    }
    let ignored = git.own_ignored_files(dir).await?;
    let committed: HashSet<String> =
        if ignored.is_empty() { HashSet::new() } else { git.dirs_at(dir, head).await? };
    Ok(blame::suspects(&ignored, &output, |dir: &Path| committed.contains(&*dir.to_string_lossy())))
}
