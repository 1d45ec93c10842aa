//! All that is known of a pull request, and what it comes to.

use std::collections::HashSet;

use coli_protocol::{Mergeability, PullRequest, PullRequestState};
use serde_json::{Value, json};

use super::gaps::Gap;
use super::operations::{Checks, GithubState, Glance, MergeableState, Whole};
use super::reading::{has_error_at, part};
use super::rules::Rules;
use super::starts::Starts;
use super::trust::Trust;
use super::{GithubForge, ci, feedback, reviews};
use crate::Result;
use crate::forge::Feedback;
use crate::http::Envelope;

/// It is whole once it has no [gap](Self::next_gap).
pub(super) struct Details {
    pub whole: Whole,
    /// Read only if a job has failed, and the base is not green.
    pub base_checks: Option<Checks>,
    pub starts: Starts,
    pub trust: Trust,
    /// The gaps that have been asked for.
    pub asked: HashSet<Gap>,
    is_rollup_hidden: bool,
}

impl Details {
    /// From the pull request at `path` in a reply.
    pub fn at(forge: &GithubForge, reply: &Envelope, path: &[Value]) -> Result<Self> {
        let mut whole: Whole = part(&forge.api, reply, path)?;
        let is_rollup_hidden =
            whole.head_checks.is_none() && has_error_at(reply, &[path, &[json!("headChecks")]].concat());
        // Just after a push, the rollup can still be the last head's.
        let head = &whole.glance.head_ref_oid;
        whole.head_checks.take_if(|checks| checks.commit.as_ref().is_some_and(|commit| commit.oid != *head));
        Ok(Self {
            whole,
            base_checks: None,
            starts: Starts::new(),
            trust: Trust::new(forge.trusted.clone()),
            asked: HashSet::new(),
            is_rollup_hidden,
        })
    }

    pub fn jobs(&self) -> Vec<ci::Job<'_>> {
        let Some(head) = &self.whole.head_checks else { return Vec::new() };
        ci::jobs(&head.contexts, self.base_checks.as_ref(), &self.starts)
    }

    /// GitHub puts null in the place of a check that the token may not read.
    pub fn has_hidden_checks(&self) -> bool {
        let Some(head) = &self.whole.head_checks else { return self.is_rollup_hidden };
        head.contexts.nodes.as_ref().is_none_or(|nodes| nodes.iter().any(Option::is_none))
    }

    pub fn feedback(&self) -> Vec<Feedback> {
        feedback::of(&self.whole, &self.trust)
    }

    pub fn pull_request(&self, forge: &str) -> PullRequest {
        let Whole { glance, author, .. } = &self.whole;
        let author = author.as_ref().map_or(reviews::GHOST, |author| &author.login);
        let remarks = self.feedback().into_iter().flat_map(|feedback| feedback.comments);
        PullRequest::builder()
            .number(self.whole.number.unsigned_abs())
            .state(state(glance))
            .title(&glance.title)
            .body(&self.whole.body)
            .branch(&glance.head_ref_name)
            .base(&glance.base_ref_name)
            .head(&glance.head_ref_oid)
            .url(&self.whole.url)
            .forge(forge)
            .id(&self.whole.id)
            .maybe_opened_by((!self.whole.viewer_did_author).then_some(author))
            .from_fork(self.whole.is_cross_repository)
            .ci(ci::summarise(&self.jobs(), &Rules::of(&self.whole).checks, self.has_hidden_checks()))
            .maybe_review(reviews::decision(&self.whole))
            .mergeability(mergeability(glance))
            .feedback(remarks.filter(|remark| !remark.is_untrusted).map(|remark| remark.id).collect())
            .build()
    }
}

pub(super) fn state(glance: &Glance) -> PullRequestState {
    match glance.state {
        GithubState::MERGED => PullRequestState::Merged,
        GithubState::CLOSED => PullRequestState::Closed,
        _ if glance.is_draft => PullRequestState::Draft,
        _ => PullRequestState::Ready,
    }
}

pub(super) fn mergeability(glance: &Glance) -> Mergeability {
    match glance.mergeable {
        MergeableState::MERGEABLE => Mergeability::Mergeable,
        MergeableState::CONFLICTING => Mergeability::Conflicting,
        _ => Mergeability::Unknown,
    }
}
