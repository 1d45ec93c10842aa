//! All that is known of a pull request, gathered a page at a time.

use std::collections::HashMap;

use coli_protocol::{Mergeability, PullRequest, PullRequestState};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::operations::{
    BaseTarget, Checks, GithubState, Glance, MergeableState, MoreChecks, MoreRemarks, MoreThreads, Remarks,
    StatusState, Threads, Whole, append, more_checks, more_remarks, more_threads, present,
};
use super::{ci, reviews};
use crate::Result;
use crate::github::GithubApi;
use crate::http::{Envelope, GraphqlError};

/// The whole checks of base branches, by their rollups' ids. Many pull requests share one.
pub(super) type Bases = HashMap<String, Checks>;

pub(super) struct Details {
    pub whole: Whole,
    /// Read only if a job has failed, and the base is not green.
    base_checks: Option<Checks>,
}

/// A page that has yet to be read.
pub(super) enum Gap {
    HeadChecks { rollup: String, after: String },
    BaseChecks { rollup: String, after: Option<String> },
    Threads { after: String },
    Remarks { thread: String, after: String },
}

impl Details {
    pub fn new(mut whole: Whole) -> Self {
        // Just after a push, the rollup can still be the last head's.
        let head = &whole.glance.head_ref_oid;
        whole.head_checks.take_if(|checks| checks.commit.as_ref().is_some_and(|commit| commit.oid != *head));
        Self { whole, base_checks: None }
    }

    pub fn next_gap(&mut self, bases: &Bases) -> Option<Gap> {
        if let Some(checks) = &self.whole.head_checks
            && let Some(after) = checks.contexts.page_info.next()
        {
            return Some(Gap::HeadChecks { rollup: checks.id.clone(), after });
        }
        let threads = &self.whole.review_threads;
        if let Some(after) = threads.page_info.next() {
            return Some(Gap::Threads { after });
        }
        for thread in present(&threads.nodes).filter(|thread| !thread.is_resolved) {
            if let Some(after) = thread.comments.page_info.next() {
                return Some(Gap::Remarks { thread: thread.id.clone(), after });
            }
        }
        let rollup = self.doubtful_base()?.to_owned();
        if self.base_checks.is_none() {
            self.base_checks = bases.get(&rollup).cloned();
        }
        match &self.base_checks {
            Some(checks) => Some(Gap::BaseChecks { rollup, after: Some(checks.page_info.next()?) }),
            None => {
                self.jobs().iter().any(ci::Job::has_failed).then_some(Gap::BaseChecks { rollup, after: None })
            }
        }
    }

    /// Makes one request.
    pub async fn fill(&mut self, api: &GithubApi, gap: Gap, bases: &mut Bases) -> Result<()> {
        match gap {
            Gap::HeadChecks { rollup, after } => {
                let page = more_checks(api, &rollup, Some(after)).await?;
                if let Some(checks) = &mut self.whole.head_checks {
                    checks.contexts.page_info = page.page_info;
                    append(&mut checks.contexts.nodes, page.nodes);
                }
            }
            Gap::BaseChecks { rollup, after } => {
                let page = more_checks(api, &rollup, after).await?;
                let mut nodes = self.base_checks.take().and_then(|checks| checks.nodes);
                append(&mut nodes, page.nodes);
                let checks = self.base_checks.insert(Checks { nodes, ..page });
                if checks.page_info.next().is_none() {
                    bases.insert(rollup, checks.clone());
                }
            }
            Gap::Threads { after } => {
                let variables = more_threads::Variables { id: self.whole.id.clone(), after: Some(after) };
                let reply = api.graphql_partial::<MoreThreads>(variables).await?;
                let page: Threads = part(api, &reply, &[json!("node"), json!("reviewThreads")])?;
                self.whole.review_threads.page_info = page.page_info;
                append(&mut self.whole.review_threads.nodes, page.nodes);
            }
            Gap::Remarks { thread, after } => {
                let page = remarks(api, &thread, Some(after)).await?;
                let mut threads = self.whole.review_threads.nodes.iter_mut().flatten().flatten();
                if let Some(thread) =
                    threads.rfind(|it| it.id == thread && it.comments.page_info.has_next_page)
                {
                    thread.comments.page_info = page.page_info;
                    append(&mut thread.comments.nodes, page.nodes);
                }
            }
        }
        Ok(())
    }

    pub fn jobs(&self) -> Vec<ci::Job<'_>> {
        let head = self.whole.head_checks.as_ref();
        head.map(|head| ci::jobs(&head.contexts, self.base_checks.as_ref())).unwrap_or_default()
    }

    pub fn pull_request(&self, forge: &str) -> PullRequest {
        let Whole { glance, author, .. } = &self.whole;
        let author = author.as_ref().map_or(reviews::GHOST, |author| &author.login);
        let remarks = reviews::feedback(&self.whole).into_iter().flat_map(|feedback| feedback.comments);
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
            .ci(ci::summarise(&self.jobs()))
            .maybe_review(reviews::decision(&self.whole))
            .mergeability(mergeability(glance))
            .feedback(remarks.map(|remark| remark.id).collect())
            .build()
    }

    /// The id of the base's rollup, unless that is green.
    fn doubtful_base(&self) -> Option<&str> {
        let BaseTarget::Commit(tip) = self.whole.base_ref.as_ref()?.target.as_ref()? else { return None };
        tip.status_check_rollup
            .as_ref()
            .filter(|it| it.state != StatusState::SUCCESS)
            .map(|it| it.id.as_str())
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

pub(super) async fn remarks(api: &GithubApi, thread: &str, after: Option<String>) -> Result<Remarks> {
    let variables = more_remarks::Variables { id: thread.to_owned(), after };
    part(api, &api.graphql_partial::<MoreRemarks>(variables).await?, &[json!("node"), json!("comments")])
}

async fn more_checks(api: &GithubApi, rollup: &str, after: Option<String>) -> Result<Checks> {
    let variables = more_checks::Variables { id: rollup.to_owned(), after };
    part(api, &api.graphql_partial::<MoreChecks>(variables).await?, &[json!("node"), json!("contexts")])
}

/// The data at `path`, unless an error lies above it or within it: a hole there would read as "no
/// checks" or "no comments". Checks that the token may never see do read as none.
pub(super) fn part<T: DeserializeOwned>(api: &GithubApi, reply: &Envelope, path: &[Value]) -> Result<T> {
    let mut data = path
        .iter()
        .fold(&reply.data, |data, step| match step.as_u64() {
            Some(index) => &data[index as usize],
            None => &data[step.as_str().unwrap_or_default()],
        })
        .clone();
    for error in &reply.errors {
        let steps = error.path.as_array().map_or(&[][..], Vec::as_slice);
        if !steps.starts_with(path) && !path.starts_with(steps) {
            continue;
        }
        let field = steps.get(path.len()).and_then(Value::as_str).filter(|_| is_hidden_check(error, steps));
        match field.and_then(|field| data.get_mut(field)) {
            Some(checks) => *checks = Value::Null,
            None => return Err(api.error(error)),
        }
    }
    serde_json::from_value(data).map_err(|cause| {
        tracing::warn!(%cause, "a pull request does not fit its query");
        api.incomplete()
    })
}

fn is_hidden_check(error: &GraphqlError, steps: &[Value]) -> bool {
    let is_forbidden = matches!(error.kind.as_deref(), Some("FORBIDDEN" | "INSUFFICIENT_SCOPES"));
    is_forbidden && steps.iter().any(|step| step == "statusCheckRollup" || step == "headChecks")
}
