//! Finding the pull requests that wait for the operator's review, and posting one.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use coli_protocol::{OperationId, PullRequestState, ReviewPayload, ReviewVerdict, ReviewedPull, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::GithubForge;
use super::operations::review_requests::{PullRequestState as GithubState, Reviewed};
use super::operations::{
    ReviewRequests, ReviewedPullByNumber, ReviewedPulls, review_requests, reviewed_pull_by_number,
    reviewed_pulls,
};
use super::reviews::GHOST;
use crate::forge::{Reviewable, Reviewing, Submitted};
use crate::git::Git;
use crate::github::{GITHUB, posts};
use crate::http::{Envelope, Method, Pages, timestamp};
use crate::{ProviderError, Result};

const PAGE: usize = 100;

/// How GitHub says that a line, a path or the commit is not in the pull request.
const STALE_ANCHORS: [&str; 3] = ["could not be resolved", "part of the diff", "part of the pull request"];

#[derive(Deserialize)]
struct Listed {
    id: u64,
    state: String,
    body: Option<String>,
    html_url: Option<String>,
}

#[async_trait]
impl Reviewing for GithubForge {
    fn clone_of(&self, repo: &str) -> Option<PathBuf> {
        let clones = self.bindings.values().filter(|it| it.repo.to_string().eq_ignore_ascii_case(repo));
        clones.map(|binding| binding.path.clone()).min()
    }

    async fn requests(&self, known: &[String]) -> Result<Vec<Reviewable>> {
        let mut found = Vec::new();
        let mut pages = Pages::new(GITHUB);
        while pages.more() {
            let variables = review_requests::Variables { after: pages.after() };
            let reply = self.api.graphql_partial::<ReviewRequests>(variables).await?;
            let search = &reply.data["search"];
            for node in self.visible(&reply, &search["nodes"])? {
                let asked = last_request(node, &reply.data["viewer"]["login"]);
                found.push(self.reviewable(node, Some(timestamp(self.api.service(), asked)?))?);
            }
            let page = &search["pageInfo"];
            pages.turn(page["hasNextPage"] == true, page["endCursor"].as_str().map(String::from))?;
        }
        // A pull request leaves the search once it is reviewed, so absence says nothing of its state.
        let rest = Vec::from_iter(known.iter().filter(|id| found.iter().all(|it| it.pr.id != **id)).cloned());
        for ids in rest.chunks(PAGE) {
            let reply = self
                .api
                .graphql_partial::<ReviewedPulls>(reviewed_pulls::Variables { ids: ids.to_vec() })
                .await?;
            for node in self.visible(&reply, &reply.data["nodes"])? {
                found.push(self.reviewable(node, None)?);
            }
        }
        Ok(found)
    }

    async fn look_up(&self, repo: &str, number: u32) -> Result<(Reviewable, String)> {
        let (owner, name) = repo.split_once('/').unwrap_or_default();
        let variables = reviewed_pull_by_number::Variables {
            owner: owner.into(),
            name: name.into(),
            number: number.into(),
        };
        let reply = self.api.graphql_partial::<ReviewedPullByNumber>(variables).await?;
        self.api.check(&reply, |_| false)?;
        let node = &reply.data["repository"]["pullRequest"];
        Ok((self.reviewable(node, None)?, node["body"].as_str().unwrap_or_default().to_owned()))
    }

    async fn fetch_head(&self, clone: &Path, replica: &Path, number: u32) -> Result<String> {
        let remote = &self.remote(clone, &self.binding(clone)?.remote).await?;
        let fetch = |git: Git| async move { git.fetch_pull(clone, replica, remote, number).await };
        self.with_login(&remote.fetch.effective, fetch).await
    }

    async fn unsent_review(&self, repo: &str, number: u32) -> Result<Option<u64>> {
        Ok(unsent(&self.reviews_of(repo, number).await?))
    }

    async fn find_submitted(&self, id: &OperationId, repo: &str, number: u32) -> Result<Option<Submitted>> {
        Ok(submitted(&self.reviews_of(repo, number).await?, id))
    }

    async fn submit(
        &self,
        id: &OperationId,
        repo: &str,
        number: u32,
        payload: &ReviewPayload,
        discard_unsent: Option<u64>,
    ) -> Result<Submitted> {
        let path = reviews_path(repo, number);
        let listed = self.reviews_of(repo, number).await?;
        if let Some(done) = submitted(&listed, id) {
            return Ok(done);
        }
        match unsent(&listed) {
            Some(unsent) if Some(unsent) == discard_unsent => {
                self.api.rest::<Value>(Method::DELETE, &format!("{path}/{unsent}"), None).await?;
            }
            Some(_) => return Ok(Submitted::UnsentInTheWay),
            None => {}
        }
        match self.api.rest::<Listed>(Method::POST, &path, Some(request(id, payload))).await {
            Ok(posted) => Ok(Submitted::Done { url: posted.html_url }),
            Err(ProviderError::Refused(words))
                if STALE_ANCHORS.iter().any(|sign| words.to_lowercase().contains(sign)) =>
            {
                Ok(Submitted::AnchorsRefused(words))
            }
            Err(error) => Err(error),
        }
    }
}

impl GithubForge {
    /// What is deleted, or behind an organisation's sign-on, hides nothing else.
    fn visible<'a>(
        &self,
        reply: &Envelope,
        nodes: &'a Value,
    ) -> Result<impl Iterator<Item = &'a Value> + use<'a>> {
        self.api.check(reply, |error| {
            !nodes.is_null() && matches!(error.kind.as_deref(), Some("FORBIDDEN" | "NOT_FOUND"))
        })?;
        let nodes = nodes.as_array().ok_or_else(|| self.api.incomplete())?;
        Ok(nodes.iter().filter(|node| node["__typename"] == "PullRequest"))
    }

    fn reviewable(&self, node: &Value, requested_at: Option<Timestamp>) -> Result<Reviewable> {
        let it = Reviewed::deserialize(node).map_err(|_unreadable| self.api.incomplete())?;
        let state = match it.state {
            GithubState::OPEN if it.is_draft => PullRequestState::Draft,
            GithubState::OPEN => PullRequestState::Ready,
            GithubState::MERGED => PullRequestState::Merged,
            _ => PullRequestState::Closed,
        };
        let pr = ReviewedPull::builder()
            .id(it.id)
            .forge(self.api.host().name())
            .url(&it.url)
            .author(it.author.map_or(GHOST.to_owned(), |author| author.login))
            .is_mine(it.viewer_did_author)
            .state(state)
            .base(it.base_ref_name)
            .head(it.head_ref_oid)
            .additions(it.additions.unsigned_abs())
            .deletions(it.deletions.unsigned_abs())
            .updated_at(timestamp(self.api.service(), &it.updated_at)?)
            .maybe_requested_at(requested_at);
        let key = it.url.parse().map_err(|_unreadable| self.api.incomplete())?;
        Ok(Reviewable { key, title: it.title, pr: pr.build() })
    }

    async fn reviews_of(&self, repo: &str, number: u32) -> Result<Vec<Listed>> {
        let mut all = Vec::new();
        for page in 1.. {
            let route = format!("{}?per_page={PAGE}&page={page}", reviews_path(repo, number));
            all.extend(self.api.rest::<Vec<Listed>>(Method::GET, &route, None).await?);
            if all.len() < page * PAGE {
                break;
            }
        }
        Ok(all)
    }
}

/// A team's request does not name its members, so any team's counts.
fn last_request<'a>(pull: &'a Value, viewer: &Value) -> &'a str {
    let is_ours = |event: &&Value| {
        let reviewer = &event["requestedReviewer"];
        reviewer["login"] == *viewer
            || reviewer["__typename"].as_str().is_some_and(|kind| kind.ends_with("Team"))
    };
    let event = pull["timelineItems"]["nodes"].as_array().into_iter().flatten().rfind(is_ours);
    event.unwrap_or(pull)["createdAt"].as_str().unwrap_or_default()
}

fn reviews_path(repo: &str, number: u32) -> String {
    format!("/repos/{repo}/pulls/{number}/reviews")
}

fn submitted(listed: &[Listed], id: &OperationId) -> Option<Submitted> {
    let marked = listed.iter().find(|it| it.body.as_ref().is_some_and(|body| posts::has_mark(body, id)))?;
    Some(Submitted::Done { url: marked.html_url.clone() })
}

/// GitHub shows a pending review to its author alone.
fn unsent(listed: &[Listed]) -> Option<u64> {
    listed.iter().find(|review| review.state == "PENDING").map(|review| review.id)
}

fn request(id: &OperationId, payload: &ReviewPayload) -> Value {
    let event = match payload.verdict {
        ReviewVerdict::Approve => "APPROVE",
        ReviewVerdict::RequestChanges => "REQUEST_CHANGES",
        _ => "COMMENT",
    };
    let comments = payload
        .comments
        .iter()
        .map(|it| json!({"path": it.path, "line": it.line, "side": "RIGHT", "body": posts::body(&it.body)}));
    json!({
        "commit_id": payload.commit,
        "event": event,
        "body": posts::marked(&payload.body, id).trim_start(),
        "comments": comments.collect::<Value>(),
    })
}
