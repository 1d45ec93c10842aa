//! What reviewers have decided.

use coli_protocol::ReviewDecision;

use super::operations::{PullRequestReviewDecision as Decision, PullRequestReviewState, Whole, present};

/// What GitHub calls an account that was deleted.
pub(super) const GHOST: &str = "ghost";

pub(super) fn decision(pr: &Whole) -> Option<ReviewDecision> {
    // Each person's latest approval or change request.
    let opinions = || pr.latest_opinionated_reviews.iter().flat_map(|reviews| present(&reviews.nodes));
    let any = |state| opinions().any(|review| review.author_can_push_to_repository && review.state == state);
    match pr.glance.review_decision {
        Some(Decision::APPROVED) => Some(ReviewDecision::Approved),
        Some(Decision::CHANGES_REQUESTED) => Some(ReviewDecision::ChangesRequested),
        Some(Decision::REVIEW_REQUIRED) => Some(ReviewDecision::ReviewRequired),
        // GitHub decides nothing where the base requires no reviews.
        _ if any(PullRequestReviewState::CHANGES_REQUESTED) => Some(ReviewDecision::ChangesRequested),
        _ => any(PullRequestReviewState::APPROVED).then_some(ReviewDecision::Approved),
    }
}
