use coli_doubles::github::{PullState, REVIEWER, failures};
use coli_doubles::{Failure, Match, Point};
use coli_providers::forge::{Forge, Merged, Protection};

use super::{BRANCH, Bench, as_admin, batch};
use crate::sandbox::assert_refused;

fn entries() -> Match {
    Match::field("enqueuePullRequest")
}

async fn is_queued(b: &Bench) -> bool {
    b.forge.clearance(b.root(), 1).await.unwrap().is_in_merge_queue
}

#[tokio::test]
async fn even_an_admin_joins_the_queue_and_once_though_the_reply_is_lost() {
    let (b, pull, head) = Bench::promoted().await;
    b.repo.set_admin(true);
    b.repo.require_merge_queue();
    assert!(!is_queued(&b).await);
    b.github.fail(entries(), 1, Failure::LoseReply);
    for _repeat in 0..2 {
        assert_eq!(b.land(&batch(&head)).await.unwrap(), Merged::Queued);
    }
    assert!(is_queued(&b).await);
    assert_eq!((b.github.count(entries()), pull.record().state), (1, PullState::Open));

    pull.drop_from_queue();
    assert!(!is_queued(&b).await);
    assert_eq!(b.land(&batch(&head)).await.unwrap(), Merged::Queued);
    pull.merge_from_queue();
    assert!(!is_queued(&b).await);
    b.lands(&batch(&head)).await;
    assert_eq!(b.github.count(Match::field("mergePullRequest")), 0);
}

#[tokio::test]
async fn with_a_queue_only_a_rule_that_is_known_to_be_unmet_blocks() {
    let (b, pull, head) = Bench::promoted().await;
    b.repo.require_merge_queue();
    b.repo.require_reviews();
    b.repo.require_up_to_date();
    b.repo.commit("main", "b.txt", "new\n");
    assert_eq!(b.protection().await, Protection::Blocked("An approving review is required.".into()));
    assert_refused(b.land(&batch(&head)).await, "approving review");
    assert_eq!(b.github.count(entries()), 0);

    pull.approve(REVIEWER);
    assert_eq!(b.protection().await, Protection::Clear);
    b.github.fail(entries(), 1, failures::graphql_error("UNPROCESSABLE", "Commits must be signed"));
    assert_refused(b.land(&batch(&head)).await, "Commits must be signed");
    assert_eq!(b.land(&batch(&head)).await.unwrap(), Merged::Queued);
}

#[tokio::test]
async fn only_an_admin_who_asks_to_goes_past_the_queue() {
    let (b, _, head) = Bench::promoted().await;
    b.repo.require_merge_queue();
    assert_refused(b.land(&as_admin(&head)).await, "through the merge queue");
    b.repo.set_admin(true);
    b.lands(&as_admin(&head)).await;
    assert_eq!(b.github.count(entries()), 0);
}

#[tokio::test]
async fn a_commit_that_the_operator_has_not_seen_is_never_queued() {
    let (b, pull, head) = Bench::promoted().await;
    b.repo.require_merge_queue();
    let hold = b.github.hold(entries(), Point::BeforeEffect);
    let seen = batch(&head);
    let (outcome, ()) = tokio::join!(b.land(&seen), async {
        hold.reached().await;
        b.repo.commit(BRANCH, "b.txt", "unseen\n");
        hold.release();
    });
    assert_refused(outcome, "Head branch was modified");
    assert!(!pull.record().is_queued());
}
