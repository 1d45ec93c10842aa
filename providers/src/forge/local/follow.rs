//! Working out what has become of a pull request from its branch and its base.

use std::collections::HashMap;
use std::path::Path;

use coli_protocol::PullRequestState;

use super::store::Record;
use crate::Result;
use crate::git::Git;

/// The record as it stands, given the `tips` of the branches that exist. git is run only if one has moved.
pub(super) async fn follow(
    git: &Git,
    repo: &Path,
    old: &Record,
    tips: &HashMap<String, String>,
) -> Result<Record> {
    let (tip, base) = (tips.get(&old.pr.branch), tips.get(&old.pr.base));
    let mut new = old.clone();
    // A branch that is held back stands for the head that it will follow to.
    new.held_at.take_if(|held_at| Some(&*held_at) != tip);
    let tip = if new.held_at.is_some() { Some(&old.pr.head) } else { tip };
    if !old.pr.state.is_open() || (tip == Some(&old.pr.head) && base == old.seen_base.as_ref()) {
        return Ok(new);
    }
    new.seen_base = base.cloned();
    match tip {
        None => new.pr.state = PullRequestState::Closed,
        Some(tip) if *tip != old.pr.head => {
            new.pr.head.clone_from(tip);
            // Nobody has approved the new commits.
            new.pr.state = PullRequestState::Draft;
        }
        Some(_) => {}
    }
    let Some(base) = base else { return Ok(new) };

    if let Some(tip) = tip.filter(|tip| **tip != old.work)
        && git.has_own_changes(repo, tip, base).await?
    {
        new.work.clone_from(tip);
    }
    let searched = old.seen_base.as_deref().filter(|_| new.work == old.work);
    if is_merged(git, repo, &new, base, searched).await? {
        new.pr.state = PullRequestState::Merged;
    }
    Ok(new)
}

async fn is_merged(
    git: &Git,
    repo: &Path,
    record: &Record,
    base: &str,
    searched: Option<&str>,
) -> Result<bool> {
    let Record { pr, work, .. } = record;
    // The commits of a deleted branch are collected in the end, unless they were merged.
    if git.commit_at(repo, work).await?.is_none() {
        return Ok(false);
    }
    if git.has_absorbed(repo, base, work, searched).await? {
        return Ok(true);
    }
    // The branch has moved into its base unseen: it was either changed and then merged, or reset.
    Ok(pr.state.is_open()
        && pr.head != *work
        && git.is_ancestor(repo, &pr.head, base).await?
        && git.was_reworked(repo, &pr.branch, work, &pr.head).await?)
}
