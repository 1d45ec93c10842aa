//! What a review does to git, to its files and to its forge.

use std::path::{Path, PathBuf};
use std::time::Duration;

use coli_protocol::{Error, IssueKey, MAX_TEXT_BYTES, OperationId, REVIEW_FILE, ReviewKey};
use coli_providers::forge::{Reviewing, Submitted};
use coli_providers::git::{Replica, ReplicaOwner};
use coli_providers::{ProviderError, Result};
use serde_json::json;

use super::briefing::{DIFF_FILE, SINCE_FILE};
use super::{Digest, Duty, News, Progress, Record, no_review};
use crate::settings::Settings;
use crate::support::text::clip;
use crate::world::mail::task::{Query, Snapshot};
use crate::world::{World, issues};
use crate::{entity, session};

const LIVE_LOOK: Duration = Duration::from_millis(250);
const RESTING_LOOK: Duration = Duration::from_secs(1);
const MAX_DESCRIPTION_CHARS: usize = 20_000;

pub struct Prepared {
    pub worktree: PathBuf,
    pub commit: String,
    pub fork_point: String,
    pub description: String,
}

/// A commit to review, the revision that it is measured from, and what its author says of it.
type Change = (String, String, String);

pub async fn perform(record: &Record, duty: &Duty, world: &World) -> Result<Progress> {
    match duty {
        Duty::Collect(session) => {
            session::discard(world, session).await?;
            read(record, world).await.map(Progress::Document)
        }
        Duty::Prepare(..) => prepare(record, world).await.map(|it| Progress::Prepared(Box::new(it))),
        Duty::Write(_) => {
            if let Some(dir) = &record.review.worktree {
                write(&dir.join(REVIEW_FILE), &record.review.document, world).await?;
            }
            Ok(Progress::Done)
        }
        Duty::Watch { is_live, .. } => loop {
            tokio::time::sleep(if *is_live { LIVE_LOOK } else { RESTING_LOOK }).await;
            match read(record, world).await {
                Ok(Some(text)) if text != record.review.document => {
                    return Ok(Progress::Document(Some(text)));
                }
                Ok(_) => {}
                // Whoever next uses the document reads it too, and is told.
                Err(error) => tracing::debug!(%error, "a review's document cannot be followed"),
            }
        },
        Duty::Post(id) => post(id, record, world).await,
        Duty::WatchTerminal(client) => {
            session::Terminal::gone(*client).await;
            Ok(Progress::Done)
        }
        Duty::RemoveWorktree => {
            let replica = replica(record, world).await?;
            let known = record.review.worktree.clone();
            world
                .write_repo(&record.notes.repo, async move { replica.clear(known.as_deref()).await })
                .await?;
            Ok(Progress::Done)
        }
    }
}

pub async fn load(world: &World, key: &ReviewKey) -> Result<Record, Error> {
    entity::require(world, key, no_review).await
}

/// The record, with whatever has just been saved in its file.
pub async fn with_latest_document(world: &World, key: &ReviewKey) -> Result<Record, Error> {
    let record = load(world, key).await?;
    let Some(text) = read(&record, world).await?.filter(|text| *text != record.review.document) else {
        return Ok(record);
    };
    let was = Digest::of(&record.review.document);
    world.inform(key, News::Document { was, text }).await?;
    load(world, key).await
}

pub async fn diff(record: &Record, world: &World) -> Result<String, Error> {
    let Some(commit) = &record.review.commit else {
        let key = &record.review.key;
        return Err(Error::wrong_state(format!(
            "{key} has not been checked out. `coli review start {key}` does that."
        )));
    };
    let history = replica(record, world).await?.history(record.review.worktree.as_deref()).await?;
    if world.here.git.require_commit(&history, commit).await.is_err() {
        let key = &record.review.key;
        return Err(Error::wrong_state(format!("The commit of {key} has gone with its worktree.")));
    }
    Ok(world.here.git.diff_between(&history, &record.notes.fork_point, commit).await?)
}

/// The forge that has the repository `owner/name`, and the operator's clone of that.
pub fn forge_of<'a>(repo: &str, settings: &'a Settings) -> Result<(&'a dyn Reviewing, PathBuf)> {
    let mut forges = settings.forges.iter().filter_map(|forge| forge.reviewing());
    let found = forges.find_map(|forge| Some((forge, forge.clone_of(repo)?)));
    found.ok_or_else(|| {
        ProviderError::Refused(format!(
            "No configured repository is a clone of {repo}. Clone it, and add it to `repos`."
        ))
    })
}

async fn prepare(record: &Record, world: &World) -> Result<Prepared> {
    let Record { review, notes } = record;
    let turn = notes
        .turn
        .as_ref()
        .ok_or_else(|| ProviderError::Refused("The review has no turn to prepare.".into()))?;
    world.here.git.require_usable(&notes.repo).await?;
    let replica = replica(record, world).await?;
    let known = review.worktree.clone();
    let history = replica.open(known.as_deref()).await?;
    let latest = async || match review.key.pull() {
        Some((repo, number)) => pull_change(repo, number, &history, world).await,
        None => task_change(review.key.task(), world).await,
    };
    let (commit, fork_point, description) = match &review.commit {
        Some(commit) if !turn.request.is_round() => {
            // Somebody may have deleted the replica, and the commit with it.
            if world.here.git.require_commit(&history, commit).await.is_err() {
                latest().await?;
            }
            (commit.clone(), notes.fork_point.clone(), notes.description.clone())
        }
        _ => {
            let (commit, base, description) = latest().await?;
            let fork_point =
                world.here.git.fork_point(&history, &commit, &replica.commit_of(&base).await?).await?;
            (commit, fork_point, description)
        }
    };
    let document = read(record, world).await?.unwrap_or_else(|| review.document.clone());
    let staged = commit.clone();
    let staging = async move { replica.stage_review(known.as_deref(), &staged).await };
    let worktree = world.write_repo(&notes.repo, staging).await?;
    if !document.is_empty() {
        write(&worktree.join(REVIEW_FILE), &document, world).await?;
    }
    write(
        &worktree.join(DIFF_FILE),
        &world.here.git.diff_between(&history, &fork_point, &commit).await?,
        world,
    )
    .await?;
    if let Some(earlier) = review.finished_commit.as_ref().filter(|earlier| **earlier != commit) {
        // git may have collected the earlier commit, and the round can do without.
        let since = world.here.git.diff_between(&history, earlier, &commit).await;
        write(&worktree.join(SINCE_FILE), &since.unwrap_or_else(|error| error.to_string()), world).await?;
    }
    Ok(Prepared { worktree, commit, fork_point, description: clip(&description, MAX_DESCRIPTION_CHARS) })
}

async fn pull_change(repo: &str, number: u32, replica: &Path, world: &World) -> Result<Change> {
    let settings = world.settings();
    let (forge, clone) = forge_of(repo, &settings)?;
    let (found, description) = forge.look_up(repo, number).await?;
    let repo = repo.to_owned();
    let replica = replica.to_owned();
    let fetch = async move {
        let (forge, clone) = forge_of(&repo, &settings)?;
        let head = forge.fetch_head(&clone, &replica, number).await?;
        let base = forge.start_point(&clone, &found.pr.base).await?;
        Ok((head, base, description))
    };
    world.write_repo(&clone, fetch).await
}

async fn task_change(key: Option<&IssueKey>, world: &World) -> Result<Change> {
    let key = key.ok_or_else(|| ProviderError::NotFound("The review is of no task.".to_owned()))?;
    let Snapshot { commit, start } = world.ask(key, Query::Snapshot).await?;
    Ok((commit, start, issues::require(world, key).await?.description))
}

async fn post(id: &OperationId, record: &Record, world: &World) -> Result<Progress> {
    let (Some(post), Some((repo, number))) = (record.notes.agenda.intent(id), record.review.key.pull())
    else {
        return Err(ProviderError::Refused("The review has nothing to post.".into()));
    };
    let settings = world.settings();
    let (forge, _) = forge_of(repo, &settings)?;
    for earlier in &record.notes.unsettled {
        if let Some(Submitted::Done { url }) = forge.find_submitted(&earlier.id, repo, number).await? {
            return Ok(Progress::FoundEarlier { post: Box::new(earlier.clone()), url });
        }
    }
    let details = json!({
        "key": record.review.key, "id": id, "verdict": post.payload.verdict, "commit": post.payload.commit,
        "comments": post.payload.comments.len(), "discard_unsent": post.discard_unsent,
    });
    let submit = forge.submit(id, repo, number, &post.payload, post.discard_unsent);
    let result = |submitted: &Submitted| match submitted {
        Submitted::Done { url } => json!(url),
        _ => json!("nothing was posted"),
    };
    world.audit().effect("submit_review", details, submit, result).await.map(Progress::Submitted)
}

async fn replica(Record { review, notes }: &Record, world: &World) -> Result<Replica> {
    Ok(world.replicas_here(&notes.repo).await?.of_review(ReplicaOwner::review(
        &notes.repo,
        &world.store_id,
        &review.key,
    )))
}

/// `None` if there is no file, or only the empty one of an editor that is saving.
async fn read(record: &Record, world: &World) -> Result<Option<String>> {
    let Some(path) = record.review.worktree.as_ref().map(|dir| dir.join(REVIEW_FILE)) else {
        return Ok(None);
    };
    let unreadable =
        |cause: String| ProviderError::Refused(format!("Cannot read {}: {cause}.", path.display()));
    let bytes = world
        .here
        .host
        .read(&path, MAX_TEXT_BYTES as u64)
        .await
        .map_err(|cause| unreadable(cause.to_string()))?;
    let text =
        String::from_utf8(bytes.unwrap_or_default()).map_err(|_| unreadable("it is not UTF-8".to_owned()))?;
    Ok(Some(text.trim_start_matches('\u{feff}').to_owned()).filter(|text| !text.is_empty()))
}

async fn write(path: &Path, text: &str, world: &World) -> Result<()> {
    let written = world.here.host.write(path, text.as_bytes()).await;
    written.map_err(|cause| ProviderError::Refused(format!("Cannot write {}: {cause}.", path.display())))
}
