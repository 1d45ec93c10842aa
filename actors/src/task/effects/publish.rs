//! From what the agent left to a draft on the forge.

use std::path::Path;

use coli_protocol::Task;
use coli_providers::forge::Push;
use coli_providers::git::{Committed, Git, Worktree};
use coli_providers::{ProviderError, Result};
use serde_json::json;
use tokio::task::spawn_blocking;

use super::prepare::existing_pull_request;
use super::{audited, no_worktree, read_checklist, tenant, worktree_git};
use crate::pollers::Source;
use crate::site::Site;
use crate::task::flags::{flags, out_of_scope};
use crate::task::input::{Progress, Survey};
use crate::task::notes::{Obstacle, Proof, TakenIn, commit_marker};
use crate::task::{Record, draft};
use crate::text::clip;
use crate::world::World;
use crate::{Settings, session};

/// Enough to tell which pull requests overlap.
const MAX_FILES: usize = 500;
/// The judge reads the rest in the files.
const MAX_JUDGED_CHARS: usize = 100_000;

pub async fn commit(record: &Record, site: &Site, world: &World) -> Result<Progress> {
    let Record { task, notes } = record;
    let (worktree, start_point) = record.workspace().ok_or_else(|| no_worktree(task))?;
    let (git, settings, dir) = (worktree_git(task, site, world).await?, world.settings(), &worktree.path);
    let committed = git.commit_leftovers(&worktree, &start_point, &draft::commit_message(record)).await;
    // A hook may have left something running.
    session::end_at(site, world, &commit_marker(&task.key)).await?;
    let committed = committed?;
    let base = notes.start_point.as_ref().filter(|_| task.stacked_on.is_none()).unwrap_or(&start_point);
    let has_changes = matches!(committed, Committed::Changes { .. });
    let keep = async {
        if has_changes {
            let (_, lag) = site.checkpoint(&tenant(task, world), &worktree, "after coli's commit").await?;
            site.require_all_to_travel(&tenant(task, world), &worktree).await?;
            // On the local forge, that branch is the pull request.
            if let Some(reason) = lag.filter(|_| world.forge_name(task) == world.local_forge.name()) {
                return Err(ProviderError::Refused(format!(
                    "{reason} `coli resume {}` then carries on.",
                    task.key
                )));
            }
            Source::Radar.nudge(world).await;
        }
        Ok::<_, ProviderError>(())
    };
    let objection = async {
        if !has_changes {
            return Ok(None);
        }
        let taken_in = notes.taken_in.as_ref().map(|taken_in| &taken_in.tip);
        let published = [Some(base), Some(&start_point), notes.remote_tip.as_ref(), taken_in];
        let published: Vec<_> = published.into_iter().flatten().map(String::as_str).collect();
        let leak = git.leak(dir, &published, &settings.secrets).await?;
        Ok::<_, ProviderError>(shortfall(record, dir, &git).await?.or(leak))
    };
    let survey = async {
        match committed {
            Committed::NoChanges => Ok(Survey::default()),
            _ => survey(record, &worktree, base, site, &settings).await,
        }
    };
    // The checkpoint is taken whatever becomes of the other two.
    let (kept, objection, survey) = tokio::join!(keep, objection, survey);
    let (objection, survey) = kept.and(objection).and_then(|objection| Ok((objection, survey?)))?;
    let committed = objection.map_or(committed, |reason| Committed::Obstructed { reason });
    Ok(Progress::Committed {
        committed,
        survey: Box::new(survey),
        subtasks: read_checklist(task, world).await,
    })
}

async fn survey(
    record: &Record,
    worktree: &Worktree,
    base: &str,
    site: &Site,
    settings: &Settings,
) -> Result<Survey> {
    let (repo, git) = (&record.task.repo_path, &site.git);
    let test_paths = &settings.repo_options(repo).test_paths;
    let changes = git.changes(&worktree.path, base, test_paths).await?;
    let tests: Vec<_> = changes.files.iter().filter(|file| file.is_named_test).collect();
    let has_new_tests = tests.iter().any(|file| !file.is_deleted);
    let tests = tests.iter().filter(|_| has_new_tests).map(|file| file.path.clone());
    let patch = match settings.verify {
        true => Some(clip(&git.diff(&site.repo(repo), worktree, base).await?, MAX_JUDGED_CHARS)),
        false => None,
    };
    let tests = (!test_paths.is_empty()).then(|| tests.collect());
    let proof = Proof { base: changes.base.clone(), tests, patch, trial_results: Vec::new() };
    let files = Vec::from_iter(
        changes.files.iter().flat_map(|file| file.old_path.iter().chain([&file.path])).cloned(),
    );
    let strays = out_of_scope(&files, &record.task);
    let (files, checks) = (files.into_iter().take(MAX_FILES).collect(), record.notes.checks.clone());
    // Patterns over megabytes of lines would hold up a thread of the runtime.
    let flags = spawn_blocking(move || flags(&changes, &checks)).await;
    let flags = flags.map_err(|cause| ProviderError::Refused(format!("Cannot read the change: {cause}.")))?;
    Ok(Survey { files, flags: [flags, strays].concat(), proof })
}

/// That an agent overcame the obstacle, and lost nobody's commits, is a claim until git shows it.
async fn shortfall(Record { task, notes }: &Record, dir: &Path, git: &Git) -> Result<Option<String>> {
    for source in task.sources() {
        if !git.contains(dir, &source.head).await? {
            return Ok(Some(format!(
                "The branch lacks the work of {}. Bring it in with `git merge {}`.",
                source.key, source.head
            )));
        }
    }
    if let Some(needed) = notes.obstacle.as_ref().map(Obstacle::commit)
        && !git.contains(dir, needed).await?
    {
        return Ok(Some(format!("The branch still does not contain the commit {needed}.")));
    }
    let Some((base, TakenIn { after, tip })) = notes.start_point.as_ref().zip(notes.taken_in.as_ref()) else {
        return Ok(None);
    };
    let is_kept = git.contains(dir, tip).await? || git.has_kept(dir, after.as_deref(), tip, base).await?;
    Ok((!is_kept).then(|| {
        format!(
            "The branch has lost commits that somebody else pushed. Bring them back with `git merge {tip}`."
        )
    }))
}

/// A task is not watched while it works, so it looks at its pull request before each write to it.
async fn overtaken(task: &Task, world: &World) -> Result<Option<Progress>> {
    let Some(was) = task.open_pr() else { return Ok(None) };
    let now = world.forge_of(task)?.pull_request(&task.repo_path, was.number).await?;
    Ok((!now.state.is_open() || now.base != was.base).then(|| Progress::Overtaken(Box::new(now))))
}

pub async fn push(head: &str, record: &Record, world: &World) -> Result<Progress> {
    let (task, forge) = (&record.task, world.forge_of(&record.task)?);
    if let Some(news) = overtaken(task, world).await? {
        return Ok(news);
    }
    if task.open_pr().is_none()
        && let Some(pr) = existing_pull_request(record, &*forge).await?
    {
        return Ok(Progress::Preceded(Box::new(pr)));
    }
    let branch = record.remote_branch().ok_or_else(|| no_worktree(task))?.to_owned();
    let (push, repo) = (
        Push { branch, head: head.to_owned(), lease: record.notes.remote_tip.clone() },
        task.repo_path.clone(),
    );
    let details = json!({"forge": forge.name(), "branch": push.branch, "commit": head});
    let pushing = async move { forge.push(&repo, &push).await.map(Progress::Pushed) };
    audited("push", details, task, world, world.write_repo(&task.repo_path, pushing)).await
}

pub async fn open_draft(head: &str, record: &Record, world: &World) -> Result<Progress> {
    let (task, forge) = (&record.task, world.forge_of(&record.task)?);
    if let Some(news) = overtaken(task, world).await? {
        return Ok(news);
    }
    let secrets = world.exact_secrets_of(task).await?;
    let draft = draft::compose(record, head, &secrets).ok_or_else(|| no_worktree(task))?;
    let details =
        json!({"forge": forge.name(), "branch": draft.branch, "commit": head, "title": draft.title});
    let opening = async {
        let pr = Box::new(forge.open_draft(&task.repo_path, &draft).await?);
        Ok(Progress::Published { pr, written: (draft.title.clone(), draft.body.clone()) })
    };
    audited("open_draft", details, task, world, opening).await
}
