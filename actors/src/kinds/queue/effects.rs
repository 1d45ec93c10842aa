//! Carries out a landing queue's duties.

use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{IssueKey, LandingStage, Pause, PullRequestState, Status, Task};
use coli_providers::forge::{self, Change, Forge, Merged};
use coli_providers::{ProviderError, Result};
use serde_json::json;

use super::notes::{Batch, Examination, Member, Phase};
use super::{Duty, Outcome, Progress, Record, survey};
use crate::checking::{Examiner, Side, Since, Subject, end_sessions};
use crate::world::World;
use crate::world::mail::pollers::Source;
use crate::world::mail::queue::{Span, Standing};
use crate::world::mail::task::News;

const PAUSE_INTERVAL: Duration = Duration::from_millis(500);

pub async fn perform(duty: &Duty, record: &Record, world: &Arc<World>) -> Result<Progress> {
    let notes = &record.notes;
    match (duty, &notes.batch) {
        (Duty::Tell(key), _) => tell(key, record, world).await,
        (Duty::Survey { .. }, _) => survey::survey(record, world).await,
        (Duty::Check(_), Some(batch)) => check(batch, record, world).await,
        (Duty::Merge(_), Some(batch)) => merge(batch, record, world).await,
        (Duty::Check(_) | Duty::Merge(_), None) => Ok(Progress::Done),
        (Duty::Clear(session), _) => {
            for examination in notes.agenda.leftovers.iter().filter(|it| it.session == *session) {
                clear(examination, world).await?;
            }
            Ok(Progress::Done)
        }
        (Duty::AwaitUnpause, _) => {
            while world.registry.schedule().pause == Some(Pause::DaemonStopped) {
                tokio::time::sleep(PAUSE_INTERVAL).await;
            }
            Ok(Progress::Done)
        }
    }
}

async fn tell(key: &IssueKey, record: &Record, world: &World) -> Result<Progress> {
    let Some(entry) = record.notes.entries.iter().find(|entry| entry.key == *key) else {
        return Ok(Progress::Done);
    };
    let bulletin = Box::new(entry.bulletin.clone());
    if world.task(key).await?.is_some() {
        world.inform(key, News::Landing(bulletin.clone())).await?;
    }
    let stage = world.task(key).await?.and_then(|task| task.landing).map(|landing| landing.stage);
    let is_held = matches!(stage, Some(LandingStage::Checking | LandingStage::Merging));
    Ok(Progress::Told { bulletin, is_held })
}

async fn require_task(key: &IssueKey, world: &World) -> Result<Task> {
    world.task(key).await?.ok_or_else(|| ProviderError::NotFound(format!("The task {key} is gone.")))
}

async fn check(batch: &Batch, Record { notes, .. }: &Record, world: &Arc<World>) -> Result<Progress> {
    let Some(Examination { session, key, recipe }) = &notes.examination else { return Ok(Progress::Done) };
    let subject = match batch.phase {
        Phase::Blaming(..) => Subject::Base(batch.onto.clone()),
        _ => Subject::Merged(batch.commit.clone()),
    };
    // Whoever lands a change again has mended something, perhaps outside the tree.
    let members = notes.entries.iter().filter(|entry| batch.members.iter().any(|it| it.key == entry.key));
    let since = Since {
        failures: members.map(|entry| entry.joined_at).max().unwrap_or_default(),
        ..Since::default()
    };
    let examiner = Examiner { world, task: &require_task(key, world).await?, recipe };
    examiner.examine(&subject, Side::Landing, &recipe.checks, session, since).await.map(Progress::Checked)
}

async fn clear(Examination { session, key, recipe }: &Examination, world: &Arc<World>) -> Result<()> {
    let Some(task) = &world.task(key).await? else { return end_sessions(world, None, session).await };
    end_sessions(world, Some(&world.provision(task.workplace.as_ref()).await?), session).await?;
    Examiner { world, task, recipe }.clear(Side::Landing).await
}

async fn merge(batch: &Batch, record: &Record, world: &World) -> Result<Progress> {
    let stale = Ok(Progress::Merged { outcomes: Vec::new(), is_stale: true });
    let Some((first, rest)) = batch.members.split_first() else { return stale };
    for member in &batch.members {
        if require_task(&member.key, world).await?.status == Status::Cancelled {
            return stale;
        }
    }
    let task = require_task(&first.key, world).await?;
    let repo = &task.repo_path;
    // Its pull request is no longer open if this is a repeat.
    let forge = world
        .forge_for(repo)
        .and_then(|own| if task.open_pr().is_some() { world.forge_of(&task) } else { Ok(own) })?;
    let (tip, tree) = base_tip(&forge, &task, &record.queue.base, world).await?;
    if tree != batch.onto_tree
        && forge.pull_request(repo, first.number).await?.state != PullRequestState::Merged
    {
        return stale;
    }
    let change = |member: &Member| {
        let Member { key, number, head, fork_point, description, tree, .. } = member.clone();
        let is_admin = record.notes.entries.iter().any(|entry| entry.key == key && entry.terms.is_admin);
        Change { number, head, fork_point, tree, description, is_admin }
    };
    let rest = if forge.lands_whole_batches() { rest } else { &[] };
    let request = forge::Batch {
        base: record.queue.base.clone(),
        onto: tip,
        method: world.settings().repo_options(repo).merge_method,
        first: change(first),
        rest: rest.iter().map(change).collect(),
    };
    let merged = land(&forge, &task, request, rest, world).await?;
    if merged.iter().any(|it| matches!(it, Merged::Landed { .. })) {
        // The fetch brings the forge's commits home.
        base_tip(&forge, &task, &record.queue.base, world).await?;
        Source::Forge.nudge(world).await;
    }
    outcomes(merged, batch, &task, world).await
}

/// Its commit and its tree.
async fn base_tip(
    forge: &Arc<dyn Forge>,
    task: &Task,
    base: &str,
    world: &World,
) -> Result<(String, String)> {
    let repo = &task.repo_path;
    let tip =
        world.here.git.require_commit(repo, &world.start_point(Arc::clone(forge), repo, base).await?).await?;
    let tree = world.here.git.tree_of(repo, &tip).await?;
    Ok((tip, tree))
}

async fn land(
    forge: &Arc<dyn Forge>,
    task: &Task,
    batch: forge::Batch,
    rest: &[Member],
    world: &World,
) -> Result<Vec<Merged>> {
    let mut details = json!({"key": task.key, "number": batch.first.number, "commit": batch.first.head});
    if batch.first.is_admin {
        details["admin"] = true.into();
    }
    if !rest.is_empty() {
        details["with"] =
            rest.iter().map(|it| json!({"key": it.key, "number": it.number, "commit": it.head})).collect();
    }
    let result = |merged: &Vec<Merged>| match merged.first() {
        Some(Merged::Landed { pr, .. }) => json!({"number": pr.number, "state": pr.state, "url": pr.url}),
        Some(Merged::Queued) => json!(survey::IN_MERGE_QUEUE),
        Some(Merged::Refused { words, .. }) => json!(format!("Nothing was merged. {words}")),
        Some(Merged::BaseMoved) | None => json!("Nothing was merged: the base has moved."),
    };
    let forge = Arc::clone(forge);
    let repo = task.repo_path.clone();
    let merging = world.write_repo(&task.repo_path, async move { forge.land(&repo, &batch).await });
    world.audit().effect("merge", details, merging, result).await
}

/// That the forge has made what was checked is a claim until git shows it.
async fn outcomes(merged: Vec<Merged>, batch: &Batch, task: &Task, world: &World) -> Result<Progress> {
    let git = &world.here.git;
    let repo = &task.repo_path;
    let mut outcomes = Vec::new();
    let mut is_stale = false;
    let mut before = batch.onto.clone();
    for (member, merged) in batch.members.iter().zip(merged) {
        match merged {
            Merged::Landed { pr, commit } => {
                let after = match commit {
                    Some(commit) => git.commit_at_home(repo, &commit).await?,
                    None => None,
                };
                let is_unchecked = match &after {
                    Some(after) => git.tree_of(repo, after).await? != member.tree,
                    None => false,
                };
                let span = match after {
                    Some(after) if !is_unchecked && !is_stale => {
                        Some(Span { before: std::mem::replace(&mut before, after.clone()), after })
                    }
                    _ => None,
                };
                is_stale = span.is_none();
                outcomes
                    .push((member.key.clone(), Outcome::Left(Standing::Landed { pr, span, is_unchecked })));
            }
            Merged::Queued => outcomes.push((member.key.clone(), Outcome::InMergeQueue)),
            Merged::BaseMoved => is_stale = true,
            Merged::Refused { numbers, words } => {
                let refused = batch.members.iter().filter(|member| numbers.contains(&member.number));
                outcomes.extend(
                    refused.map(|it| (it.key.clone(), Outcome::Left(Standing::Refused(words.clone())))),
                );
                is_stale = true;
            }
        }
    }
    Ok(Progress::Merged { outcomes, is_stale })
}
