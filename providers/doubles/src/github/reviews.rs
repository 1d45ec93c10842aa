//! Requests for a review, and the REST routes of reviews.

use serde_json::{Value, json};

use super::graph::{pull_url, text, user};
use super::state::{PullRecord, PullState, State, time};
use super::{OPERATOR, failures};
use crate::{Reply, Request};

/// A reviewer whose name starts so is a team that the operator is in.
const TEAM: &str = "team:";

impl State {
    /// The one search that coli makes.
    pub(super) fn search(&self, query: &str) -> Value {
        assert!(query.contains("review-requested:@me"), "the double cannot search for {query:?}");
        let awaits = |pull: &PullRecord| pull.state == PullState::Open && pull.awaits_operator;
        (0..self.pulls.len())
            .filter(|&index| awaits(&self.pulls[index]))
            .map(|index| self.pull_node(index))
            .collect()
    }

    pub(super) fn request_review(&mut self, index: usize, reviewer: &str, at: &str) {
        let pull = self.touch(index);
        pull.awaits_operator |= reviewer == OPERATOR || reviewer.starts_with(TEAM);
        let reviewer =
            if reviewer.starts_with(TEAM) { json!({"__typename": "Team"}) } else { user(reviewer) };
        pull.requests.push(
            json!({"__typename": "ReviewRequestedEvent", "createdAt": at, "requestedReviewer": reviewer}),
        );
    }

    pub(super) fn review_field(&mut self, pull: &PullRecord, field: &str) -> Option<Value> {
        let mut lines = |column: usize| {
            let range = format!("refs/heads/{}...{}", pull.base, pull.head);
            let counts = self.repo(&pull.repo).git.ask(&["diff", "--numstat", &range]).unwrap_or_default();
            counts.lines().filter_map(|line| line.split('\t').nth(column)?.parse::<u64>().ok()).sum::<u64>()
        };
        Some(match field {
            "additions" => lines(0).into(),
            "deletions" => lines(1).into(),
            "createdAt" => time(0).into(),
            "timelineItems" => pull.requests.clone().into(),
            _ => return None,
        })
    }
}

/// `rest` is what follows `/reviews`.
pub(super) fn route(state: &mut State, index: usize, request: &Request, rest: &[&str]) -> Reply {
    let mut visible = visible(&state.pulls[index]);
    match (request.method.as_str(), rest) {
        ("GET", []) => {
            let number = |name: &str| {
                request.query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok())
            };
            let (size, page) = (number("per_page=").unwrap_or(30), number("page=").unwrap_or(1));
            Reply::json(200, visible.into_iter().skip((page - 1) * size).take(size).collect())
        }
        ("DELETE", [id]) => {
            visible.retain(|it| it["state"] == "PENDING" && id.parse::<u64>().is_ok_and(|id| it["id"] == id));
            let Some(deleted) = visible.pop() else {
                return refusal("Can not delete a non-pending pull request review");
            };
            state.pulls[index].reviews.retain(|(_, post)| post.id != format!("C_{id}"));
            Reply::json(200, deleted)
        }
        ("POST", []) if visible.iter().any(|it| it["state"] == "PENDING") => {
            refusal("User can only have one pending review per pull request")
        }
        ("POST", []) => submit(state, index, &request.body),
        _ => failures::not_found(),
    }
}

fn visible(pull: &PullRecord) -> Vec<Value> {
    let shown = pull.reviews.iter().filter(|(state, post)| *state != "PENDING" || post.author == OPERATOR);
    let json = shown.map(|(state, post)| {
        let id: u64 = post.id["C_".len()..].parse().expect("a number");
        json!({"id": id, "state": state, "body": post.body, "html_url": format!("{}#pullrequestreview-{id}", pull_url(pull))})
    });
    json.collect()
}

fn submit(state: &mut State, index: usize, body: &Value) -> Reply {
    let pull = state.pulls[index].clone();
    let verdict = match text(&body["event"]) {
        "APPROVE" | "REQUEST_CHANGES" if pull.author == OPERATOR => {
            return refusal("Can not approve your own pull request");
        }
        "APPROVE" => "APPROVED",
        _ if text(&body["body"]).is_empty() => return refusal("Body is required"),
        "REQUEST_CHANGES" => "CHANGES_REQUESTED",
        "COMMENT" => "COMMENTED",
        _ => "PENDING",
    };
    let range = format!("refs/heads/{}...{}", pull.base, body["commit_id"].as_str().unwrap_or(&pull.head));
    let Some(diff) = state.repo(&pull.repo).git.ask(&["diff", "--find-renames", &range]) else {
        return refusal("The commitOID is not part of the pull request");
    };
    if !body["comments"].as_array().into_iter().flatten().all(|comment| is_in_a_hunk(comment, &diff)) {
        return refusal("Line could not be resolved");
    }
    let post = state.post(OPERATOR, text(&body["body"]));
    let pull = state.touch(index);
    pull.reviews.push((verdict, post));
    pull.submitted.push(body.clone());
    pull.awaits_operator = false;
    Reply::json(200, visible(pull).pop().expect("the new review"))
}

fn is_in_a_hunk(comment: &Value, diff: &str) -> bool {
    let (header, line) =
        (format!("+++ b/{}", text(&comment["path"])), comment["line"].as_u64().unwrap_or_default());
    let file =
        diff.lines().skip_while(|it| it.trim_end() != header).take_while(|it| !it.starts_with("diff --git"));
    let mut ranges = file.filter_map(|it| it.strip_prefix("@@ -")?.split(' ').nth(1)?.strip_prefix('+'));
    ranges.any(|range| {
        let (first, count) = range.split_once(',').unwrap_or((range, "1"));
        let (first, count): (u64, u64) = (first.parse().expect("a line"), count.parse().expect("a count"));
        (first..first + count).contains(&line)
    })
}

/// On these routes, the errors are plain strings.
pub fn refusal(words: &str) -> Reply {
    Reply::json(422, json!({"message": "Unprocessable Entity", "errors": [words]}))
}
