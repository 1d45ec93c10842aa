//! The state as GraphQL objects.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::jobs::rollup_state;
use super::state::{Comparison, Post, PullRecord, PullState, RepoState, State, Thread, time};
use super::{Job, MEMBER, MergeMethod, OPERATOR, protection, rest};
use crate::graphql::{Error, Resolver};

impl Resolver for State {
    fn resolve(&mut self, on: &str, object: &Value, field: &str, args: &Value) -> Result<Value, Error> {
        if let Some(value) = self.resolve_issues(on, object, field, args)? {
            return Ok(value);
        }
        let repo = object["nameWithOwner"].as_str().unwrap_or_default();
        match (on, field) {
            ("Query", "viewer") => Ok(user(OPERATOR)),
            ("Query", "repository") => {
                let name = format!("{}/{}", text(&args["owner"]), text(&args["name"]));
                let found = self.find_repo(&name).map(repository);
                found.ok_or_else(|| not_found(&format!("a Repository with the name '{name}'")))
            }
            ("Query", "search") => Ok(self.search(text(&args["query"]))),
            ("Query", "node") => self.node(text(&args["id"])),
            ("Query", "nodes") => self.nodes(args["ids"].as_array().map_or(&[], Vec::as_slice)),
            ("Repository", "pullRequest") => {
                let number = args["number"].as_u64().unwrap_or_default();
                let found = self.find_pull(repo, number).map(|index| self.pull_node(index));
                found.ok_or_else(|| not_found(&format!("a PullRequest with the number of {number}")))
            }
            ("Repository", "pullRequests") => Ok(self.pulls_of(repo, args)),
            ("PullRequest", _) => self.pull_field(self.pull_index(&object["id"])?, field, args),
            ("Mutation", _) => self.mutate(field, &args["input"]),
            _ => Err(Error::unknown_field(on, field)),
        }
    }

    fn implements(&self, concrete: &str, interface: &str) -> bool {
        matches!((concrete, interface), ("User" | "Bot", "Actor"))
    }

    fn page_size(&self, asked: Option<u64>) -> Result<u64, Error> {
        let message = "You must provide a `first` or `last` value from 1 to 100 to paginate a connection.";
        let refusal = Error::Whole(json!({"type": "MISSING_PAGINATION_BOUNDARIES", "message": message}));
        asked.filter(|size| (1..=100).contains(size)).ok_or(refusal)
    }
}

impl State {
    /// A node that is missing is null here. [`missing_nodes`] adds its error.
    fn nodes(&self, ids: &[Value]) -> Result<Value, Error> {
        if ids.len() > 100 {
            let message = "You may not provide more than 100 node ids.";
            return Err(Error::Whole(json!({"type": "ARGUMENT_LIMIT", "message": message})));
        }
        Ok(ids.iter().map(|id| self.node(text(id)).unwrap_or_default()).collect())
    }

    fn node(&self, id: &str) -> Result<Value, Error> {
        let found = match id.split_once('_') {
            Some(("I", _)) => Some(self.issues.node(&id.into())?.clone()),
            Some(("PR", _)) => Some(self.pull_node(self.pull_index(&id.into())?)),
            Some(("PRRT", _)) => self.find_thread(id).and_then(|(index, place)| {
                let pull = &self.pulls[index];
                Some(thread(self.find_repo(&pull.repo)?, &pull.threads[place]))
            }),
            Some(("SCR", key)) => {
                key.split_once('@').and_then(|(repo, commit)| rollup(self.find_repo(repo)?, commit))
            }
            Some(("CR", job)) => rest::job(self, job).map(Job::node),
            _ => None,
        };
        found.ok_or_else(|| no_node(id))
    }

    pub(super) fn pull_index(&self, id: &Value) -> Result<usize, Error> {
        let index = text(id).strip_prefix("PR_").and_then(|index| index.parse::<usize>().ok());
        let is_visible =
            |index: &usize| self.pulls.get(*index).is_some_and(|it| self.find_repo(&it.repo).is_some());
        index.filter(is_visible).ok_or_else(|| no_node(text(id)))
    }

    /// The places of its pull request, and of the thread in that.
    pub(super) fn find_thread(&self, id: &str) -> Option<(usize, usize)> {
        let mut pulls = self.pulls.iter().enumerate();
        pulls.find_map(|(index, pull)| Some((index, pull.threads.iter().position(|it| it.id == id)?)))
    }

    fn pulls_of(&self, repo: &str, args: &Value) -> Value {
        let mut all: Vec<_> = (0..self.pulls.len()).filter(|&index| self.pulls[index].repo == repo).collect();
        if args["orderBy"]["field"] == "UPDATED_AT" {
            all.sort_by_key(|&index| self.pulls[index].updated);
        }
        if args["orderBy"]["direction"] == "DESC" {
            all.reverse();
        }
        let is_wanted = |pull: &Value| {
            (args["headRefName"].is_null() || args["headRefName"] == pull["headRefName"])
                && args["states"].as_array().is_none_or(|states| states.contains(&pull["state"]))
        };
        all.into_iter().map(|index| self.pull_node(index)).filter(is_wanted).collect()
    }

    pub(super) fn pull_node(&self, index: usize) -> Value {
        let pull = &self.pulls[index];
        json!({
            "__typename": "PullRequest", "id": pull_id(index), "number": pull.number, "url": pull_url(pull),
            "state": format!("{:?}", pull.state).to_uppercase(), "isDraft": pull.is_draft,
            "title": pull.title, "body": pull.body, "updatedAt": time(pull.updated),
            "headRefName": pull.branch, "headRefOid": pull.head, "baseRefName": pull.base,
            "isCrossRepository": pull.head_repo != pull.repo,
            "headRepository": self.find_repo(&pull.head_repo).map(repository),
            "author": user(&pull.author), "viewerDidAuthor": pull.author == OPERATOR,
        })
    }

    fn pull_field(&mut self, index: usize, field: &str, args: &Value) -> Result<Value, Error> {
        let pull = self.pulls[index].clone();
        if let Some(value) = self.review_field(&pull, field) {
            return Ok(value);
        }
        let repo = self.repo(&pull.repo);
        Ok(match field {
            "mergeable" if pull.is_mergeability_unknown || pull.state != PullState::Open => "UNKNOWN".into(),
            "mergeable" => match repo.compare(&pull.base, &pull.head) {
                Some(Comparison::Conflicting) => "CONFLICTING".into(),
                _ => "MERGEABLE".into(),
            },
            "statusCheckRollup" => rollup(repo, &pull.head).into(),
            "mergeStateStatus" => protection::merge_state(repo, &pull).into(),
            "mergeCommit" => pull.merge_commit.as_ref().map(|oid| json!({"oid": oid})).into(),
            "isMergeQueueEnabled" => repo.rules_of(&pull.base).has_merge_queue.into(),
            "isInMergeQueue" => pull.is_queued().into(),
            "repository" => repository(repo),
            "baseRef" => base_ref(repo, &pull.base).into(),
            "reviewDecision" => {
                repo.rules_of(&pull.base).requires_reviews.then(|| decision(repo, &pull)).into()
            }
            "reviews" => reviews(repo, &pull).into(),
            "totalCommentsCount" => {
                (pull.comments.len() + pull.threads.iter().map(|it| it.comments.len()).sum::<usize>()).into()
            }
            "latestOpinionatedReviews" => opinions(repo, &pull, args["writersOnly"] == true).into(),
            "reviewThreads" => pull.threads.iter().map(|it| thread(repo, it)).collect(),
            "comments" => pull.comments.iter().map(|it| comment(repo, it)).collect(),
            "closingIssuesReferences" => closed_by(&pull).into(),
            _ => return Err(Error::unknown_field("PullRequest", field)),
        })
    }
}

/// Adds GitHub's error for each null in a reply's `nodes`.
pub(super) fn missing_nodes(reply: &mut Value, ids: &Value) {
    let nodes = reply["data"]["nodes"].as_array().into_iter().flatten().enumerate();
    let missing = nodes.filter(|(_, node)| node.is_null()).map(|(index, _)| {
        let (Error::Field(mut error) | Error::Whole(mut error)) = no_node(text(&ids[index]));
        error["path"] = json!(["nodes", index]);
        error
    });
    let errors: Vec<_> = reply["errors"].as_array().into_iter().flatten().cloned().chain(missing).collect();
    if !errors.is_empty() {
        reply["errors"] = errors.into();
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn pull_id(index: usize) -> String {
    format!("PR_{index}")
}

pub(super) fn pull_url(pull: &PullRecord) -> String {
    format!("https://github.com/{}/pull/{}", pull.repo, pull.number)
}

pub(super) fn not_found(what: &str) -> Error {
    Error::Field(json!({"type": "NOT_FOUND", "message": format!("Could not resolve to {what}.")}))
}

pub(super) fn no_node(id: &str) -> Error {
    not_found(&format!("a node with the global id of '{id}'"))
}

/// An empty login stands for an account that was deleted. A bot's loses its `[bot]`.
pub(super) fn user(login: &str) -> Value {
    if let Some(bot) = login.strip_suffix("[bot]") {
        return json!({"__typename": "Bot", "id": format!("BOT_{bot}"), "login": bot});
    }
    (!login.is_empty())
        .then(|| json!({"__typename": "User", "id": format!("U_{login}"), "login": login}))
        .into()
}

pub(super) fn repository(repo: &RepoState) -> Value {
    let allows = |method| repo.merge_methods.contains(&method);
    json!({
        "__typename": "Repository", "id": format!("R_{}", repo.name), "nameWithOwner": repo.name,
        "viewerPermission": if repo.is_admin { "ADMIN" } else if repo.can_push(OPERATOR) { "WRITE" } else { "READ" },
        "squashMergeAllowed": allows(MergeMethod::Squash),
        "mergeCommitAllowed": allows(MergeMethod::Merge),
        "rebaseMergeAllowed": allows(MergeMethod::Rebase),
    })
}

fn base_ref(repo: &RepoState, branch: &str) -> Option<Value> {
    let tip = repo.tips.get(branch)?;
    let mut base = repo.rules_of(branch).fields(repo.is_admin);
    base["target"] = json!({"__typename": "Commit", "oid": tip, "statusCheckRollup": rollup(repo, tip)});
    Some(base)
}

/// A required check that has not reported is not in it.
fn rollup(repo: &RepoState, commit: &str) -> Option<Value> {
    let jobs = repo.jobs.get(commit).filter(|jobs| !jobs.is_empty())?;
    Some(json!({
        "__typename": "StatusCheckRollup", "id": format!("SCR_{}@{commit}", repo.name),
        "state": rollup_state(jobs), "commit": {"oid": commit},
        // GitHub promises no order, so a run comes before the one that it repeats.
        "contexts": jobs.iter().rev().map(Job::node).collect::<Value>(),
    }))
}

fn thread(repo: &RepoState, thread: &Thread) -> Value {
    json!({
        "__typename": "PullRequestReviewThread", "id": thread.id, "isResolved": thread.is_resolved,
        "path": thread.path, "line": (!thread.is_outdated).then_some(thread.line), "originalLine": thread.line,
        "comments": thread.comments.iter().map(|it| comment(repo, it)).collect::<Value>(),
    })
}

pub(super) fn comment(repo: &RepoState, post: &Post) -> Value {
    let is_member = post.author == MEMBER || repo.can_push(&post.author);
    json!({
        "authorAssociation": if is_member { "MEMBER" } else { "NONE" },
        "createdAt": time(post.created), "isMinimized": post.is_minimized,
        "id": post.id, "body": post.body, "author": user(&post.author), "viewerDidAuthor": post.author == OPERATOR,
        "state": if post.is_pending { "PENDING" } else { "SUBMITTED" },
        "pullRequestReview": {"authorCanPushToRepository": repo.can_push(&post.author)},
    })
}

fn opinions(repo: &RepoState, pull: &PullRecord, writers_only: bool) -> Vec<Value> {
    let opinionated = pull.reviews.iter().filter(|(state, _)| !["COMMENTED", "PENDING"].contains(state));
    let latest: BTreeMap<_, _> = opinionated.map(|(state, post)| (&post.author, (state, post))).collect();
    let shown = latest.into_values().filter(|(_, post)| !writers_only || repo.can_push(&post.author));
    shown.map(|(state, post)| review(repo, state, post)).collect()
}

/// Only its author sees one that is pending.
fn reviews(repo: &RepoState, pull: &PullRecord) -> Vec<Value> {
    let shown = pull.reviews.iter().filter(|(state, post)| *state != "PENDING" || post.author == OPERATOR);
    shown.map(|(state, post)| review(repo, state, post)).collect()
}

fn review(repo: &RepoState, state: &str, post: &Post) -> Value {
    json!({
        "id": post.id, "state": state, "body": post.body, "author": user(&post.author),
        "viewerDidAuthor": post.author == OPERATOR, "authorCanPushToRepository": repo.can_push(&post.author),
        "isMinimized": post.is_minimized, "submittedAt": (state != "PENDING").then(|| time(post.created)),
    })
}

pub(super) fn decision(repo: &RepoState, pull: &PullRecord) -> &'static str {
    let opinions = opinions(repo, pull, true);
    let mut states = ["CHANGES_REQUESTED", "APPROVED"].into_iter();
    states.find(|state| opinions.iter().any(|it| it["state"] == *state)).unwrap_or("REVIEW_REQUIRED")
}

/// The issues that the body names after a word such as "Closes".
fn closed_by(pull: &PullRecord) -> Vec<Value> {
    let words: Vec<_> =
        pull.body.split_whitespace().map(|word| word.trim_end_matches(['.', ',', ':'])).collect();
    let closing =
        words.windows(2).filter(|pair| ["closes", "fixes", "resolves"].contains(&&*pair[0].to_lowercase()));
    let url = |issue: &str| match issue.split_once('#') {
        Some(("", number)) => format!("https://github.com/{}/issues/{number}", pull.repo),
        Some((repo, number)) => format!("https://github.com/{repo}/issues/{number}"),
        None => issue.to_owned(),
    };
    let urls = closing.map(|pair| url(pair[1])).filter(|url| url.starts_with("https://github.com/"));
    urls.map(|url| json!({"url": url})).collect()
}
