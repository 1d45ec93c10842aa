//! What the engine reads in a branch's change, and what it has to run on it.

use std::path::Path;

use coli_providers::git::{Changes, FileChange, Git, TaskReplica, Worktree};
use coli_providers::{ProviderError, Result};
use tokio::task::spawn_blocking;

use super::prepare::read_recipe;
use crate::checking::scripts::{Texts, changed_scripts, wanted};
use crate::checking::sources::{broken, has_static_step};
use crate::kinds::task::Record;
use crate::kinds::task::flags::{flags, is_prose, is_test, out_of_scope};
use crate::kinds::task::progress::Survey;
use crate::kinds::task::state::Proof;
use crate::support::text::clip;
use crate::world::World;

/// Enough to tell which pull requests overlap, and whether the checks load a change.
const MAX_FILES: usize = 500;
/// So many files at their largest still fit in what git may print.
const MAX_TEXTS: usize = 15;
/// The judge reads the rest in the files.
const MAX_JUDGED_CHARS: usize = 100_000;

pub async fn survey(
    record: &Record,
    worktree: &Worktree,
    base: &str,
    replica: &TaskReplica,
    world: &World,
) -> Result<Survey> {
    let git = replica.git();
    let dir = &worktree.path;
    let tip = replica.commit_of(base).await?;
    let start = git.branch_point(dir, &tip).await?;
    let base_tip = match &record.state.workspace.start_point {
        Some(start_point) if start_point != base => replica.commit_of(start_point).await?,
        _ => tip,
    };
    let recipe =
        read_recipe(&record.task, record.state.workspace.footing.as_ref(), &base_tip, &start, world).await?;
    let mut changes = git.changes(dir, &start, &recipe.test_paths).await?;
    if recipe.test_paths.is_empty() {
        changes.files.iter_mut().for_each(|file| file.is_named_test = is_test(&file.path));
    }
    let files = Vec::from_iter(
        changes.files.iter().flat_map(|file| file.old_path.iter().chain([&file.path])).cloned(),
    );
    let commands = Vec::from_iter(recipe.checks.iter().map(|check| check.command.as_str()));
    let (scripts, texts) = scripts(&commands, &files, &start, git, dir).await?;
    let partly_static = commands.iter().filter(|it| has_static_step(it, &texts)).map(|it| (*it).to_owned());
    let patch = match world.settings().verify {
        true => Some(clip(&replica.diff(worktree, base).await?, MAX_JUDGED_CHARS)),
        false => None,
    };
    let sources = sources(&changes, &scripts, git, dir).await?;
    let proof =
        Proof { base: start, sources, partly_static: partly_static.collect(), patch, ..tests_of(&changes) };
    let strays = out_of_scope(&files, &record.task);
    // Patterns over megabytes of lines would hold up a thread of the runtime.
    let flags = spawn_blocking(move || flags(&changes, &scripts)).await;
    let flags = flags.map_err(|cause| ProviderError::Refused(format!("Cannot read the change: {cause}.")))?;
    Ok(Survey {
        files: files.into_iter().take(MAX_FILES).collect(),
        flags: [flags, strays].concat(),
        proof,
        recipe,
    })
}

fn tests_of(changes: &Changes) -> Proof {
    let (tests, others): (Vec<&FileChange>, Vec<_>) =
        changes.files.iter().partition(|file| file.is_named_test);
    let has_new_tests = tests.iter().any(|file| !file.is_deleted);
    Proof {
        tests: has_new_tests.then(|| tests.iter().map(|file| file.path.clone()).collect()),
        has_only_tests: others.iter().all(|file| is_prose(&file.path)),
        ..Proof::default()
    }
}

/// The changed files that alter what the checks run, and the texts that tell what they run now.
async fn scripts(
    commands: &[&str],
    changed: &[String],
    start: &str,
    git: &Git,
    dir: &Path,
) -> Result<(Vec<String>, Texts)> {
    let complete = async |commit: &str, mut texts: Texts| loop {
        // A runner of workspaces is followed only into the packages that are known.
        let manifests = changed.iter().filter(|path| path.ends_with("/package.json")).take(MAX_TEXTS);
        let mut paths = Vec::from_iter(manifests.filter(|path| !texts.contains_key(*path)).cloned());
        if paths.is_empty() {
            paths = wanted(commands, &texts);
        }
        if paths.is_empty() {
            return Ok::<_, ProviderError>(texts);
        }
        let mut found = git.texts_at(dir, commit, &paths).await?;
        texts.extend(paths.into_iter().map(|path| (path.clone(), found.remove(&path))));
    };
    let before = complete(start, Texts::new()).await?;
    let mut unchanged = before.clone();
    changed.iter().for_each(|path| drop(unchanged.remove(path)));
    let after = complete("HEAD", unchanged).await?;
    let changed = Vec::from_iter(changed.iter().map(String::as_str));
    Ok((changed_scripts(commands, &changed, &before, &after).into_iter().map(str::to_owned).collect(), after))
}

/// The changed source files. A check's own script would fail it whatever it loads, so those count only by themselves.
async fn sources(changes: &Changes, scripts: &[String], git: &Git, dir: &Path) -> Result<Vec<String>> {
    let files =
        changes.files.iter().filter(|file| file.size.is_some() && !file.is_named_test).map(|file| &file.path);
    let (mut sources, others): (Vec<&String>, Vec<_>) = files.partition(|path| broken(path, b"").is_some());
    // Only its first line tells a script that has no extension.
    let bare = others.into_iter().filter(|path| Path::new(path).extension().is_none());
    let bare = Vec::from_iter(bare.take(MAX_TEXTS).cloned());
    let texts = git.texts_at(dir, "HEAD", &bare).await?;
    sources.extend(
        texts.iter().filter(|(path, text)| broken(path, text.as_bytes()).is_some()).map(|(path, _)| path),
    );
    if sources.iter().any(|path| !scripts.contains(path)) {
        sources.retain(|path| !scripts.contains(path));
    }
    Ok(sources.into_iter().take(MAX_FILES).cloned().collect())
}
