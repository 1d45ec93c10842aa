//! Working out what has become of a pull request from its branch and its base.

use std::collections::HashMap;
use std::path::Path;

use coli_protocol::{Mergeability, PullRequestState};

use super::store::{LandedAs, Record};
use crate::Result;
use crate::git::{Git, TrialMerge};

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
    let is_as_it_was = tip == Some(&old.pr.head)
        && base == old.seen_base.as_ref()
        && old.pr.mergeability != Mergeability::Unknown;
    if !old.pr.state.is_open() || is_as_it_was {
        return Ok(new);
    }
    new.pr.mergeability = Mergeability::Unknown;
    if let Some(landed_as) = &old.landed_as
        && has_landed(git, repo, landed_as).await?
    {
        new.pr.base.clone_from(&landed_as.base);
        new.pr.state = PullRequestState::Merged;
        return Ok(new);
    }
    new.landed_as = None;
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
    } else if new.pr.state.is_open() {
        new.pr.mergeability = mergeability(git, repo, base, &new.pr.head).await?;
    }
    Ok(new)
}

pub(super) async fn mergeability(git: &Git, repo: &Path, base: &str, head: &str) -> Result<Mergeability> {
    let merges = git.is_ancestor(repo, base, head).await?
        || matches!(git.trial_merge(repo, base, head).await?, TrialMerge::Clean(_));
    Ok(if merges { Mergeability::Mergeable } else { Mergeability::Conflicting })
}

/// Whether a landing that was cut short had moved the base.
async fn has_landed(git: &Git, repo: &Path, LandedAs { base, commit }: &LandedAs) -> Result<bool> {
    let Some((_, tip)) = git.base(repo, base).await? else { return Ok(false) };
    Ok(git.commit_at(repo, commit).await?.is_some() && git.is_ancestor(repo, commit, &tip).await?)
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
