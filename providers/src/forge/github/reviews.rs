//! What reviewers have decided, and what they are still asking for.

use coli_protocol::ReviewDecision;

use super::operations::{
    PullRequestReviewCommentState, PullRequestReviewDecision as Decision, PullRequestReviewState, Review,
    ThreadComment, Whole, present,
};
use crate::forge::{Feedback, Remark};
use crate::github::posts;

/// What GitHub calls an account that was deleted.
pub(super) const GHOST: &str = "ghost";

pub(super) fn decision(pr: &Whole) -> Option<ReviewDecision> {
    let any = |state| opinions(pr).any(|review| review.state == state);
    match pr.glance.review_decision {
        Some(Decision::APPROVED) => Some(ReviewDecision::Approved),
        Some(Decision::CHANGES_REQUESTED) => Some(ReviewDecision::ChangesRequested),
        Some(Decision::REVIEW_REQUIRED) => Some(ReviewDecision::ReviewRequired),
        // GitHub decides nothing where the base requires no reviews.
        _ if any(PullRequestReviewState::CHANGES_REQUESTED) => Some(ReviewDecision::ChangesRequested),
        _ => any(PullRequestReviewState::APPROVED).then_some(ReviewDecision::Approved),
    }
}

pub(super) fn feedback(pr: &Whole) -> Vec<Feedback> {
    let open = present(&pr.review_threads.nodes).filter(|thread| !thread.is_resolved);
    let threads = open.map(|thread| Feedback {
        thread: Some(thread.id.clone()),
        path: Some(thread.path.clone()),
        line: thread.line.or(thread.original_line).and_then(|line| line.try_into().ok()),
        comments: (present(&thread.comments.nodes).filter(|comment| counts(comment)))
            .map(|it| remark(&it.id, it.author.as_ref().map(|author| &author.login), &it.body))
            .collect(),
    });
    let requests = opinions(pr).filter(|review| {
        review.state == PullRequestReviewState::CHANGES_REQUESTED && !posts::is_marked(&review.body)
    });
    let requests = requests.map(|it| Feedback {
        thread: None,
        path: None,
        line: None,
        comments: vec![remark(&it.id, it.author.as_ref().map(|author| &author.login), &it.body)],
    });
    threads.chain(requests).filter(|feedback| !feedback.comments.is_empty()).collect()
}

/// The latest approval or change request of each person with write access.
fn opinions(pr: &Whole) -> impl Iterator<Item = &Review> {
    let all = pr.latest_opinionated_reviews.iter().flat_map(|reviews| present(&reviews.nodes));
    all.filter(|review| review.author_can_push_to_repository)
}

fn counts(comment: &ThreadComment) -> bool {
    let can_push = comment.pull_request_review.as_ref().is_some_and(|it| it.author_can_push_to_repository);
    comment.state == PullRequestReviewCommentState::SUBMITTED
        && (can_push || comment.viewer_did_author)
        && !posts::is_marked(&comment.body)
}

fn remark(id: &str, author: Option<&String>, body: &str) -> Remark {
    Remark {
        id: id.to_owned(),
        author: author.map_or(GHOST, String::as_str).to_owned(),
        body: body.to_owned(),
    }
}
