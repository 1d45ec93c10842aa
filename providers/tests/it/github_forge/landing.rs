use coli_doubles::github::MergeMethod::{Merge, Rebase, Squash};
use coli_doubles::github::{Pull, PullState, REVIEWER, failures};
use coli_doubles::{Failure, Match, Point};
use coli_protocol::PullRequestState::{Merged, Ready};
use coli_protocol::{Mergeability, Outage};
use coli_providers::ProviderError;
use coli_providers::forge::{Forge, Hooks};

use super::{BRANCH, Bench, outage};
use crate::sandbox::assert_refused;

async fn ready() -> (Bench, Pull, String) {
    let (b, pull) = Bench::drafted().await;
    let head = b.forge.mark_ready(b.root(), 1).await.unwrap().head;
    (b, pull, head)
}

fn merges() -> Match {
    Match::field("mergePullRequest")
}

#[tokio::test]
async fn a_draft_is_promoted_and_merged_once_though_replies_are_lost() {
    let (b, pull) = Bench::drafted().await;
    let head = pull.record().head;
    assert_refused(b.forge.land(b.root(), 1, &head, Hooks::Run).await, "coli ready");
    b.github.fail(Match::writes(), 2, Failure::LoseReply);
    outage(b.forge.mark_ready(b.root(), 1).await);
    assert_eq!(b.forge.mark_ready(b.root(), 1).await.unwrap().state, Ready);
    for _repeat in 0..2 {
        assert_eq!(b.forge.land(b.root(), 1, &head, Hooks::Run).await.unwrap().state, Merged);
    }
    assert_eq!(b.forge.mark_ready(b.root(), 1).await.unwrap().state, Merged);
    assert_eq!((b.github.count(Match::writes()), pull.record().merged_by), (3, Some(Squash)));
    assert_eq!(b.repo.git(&["show", "main:a.txt"]), "two");
}

#[tokio::test]
async fn the_first_method_that_is_allowed_is_used() {
    for (allowed, ruled_out, expected) in
        [(&[Rebase, Merge][..], 0, Merge), (&[Rebase], 0, Rebase), (&[Squash, Rebase], 1, Rebase)]
    {
        let (b, pull, head) = ready().await;
        b.repo.set_merge_methods(allowed);
        let rule =
            failures::graphql_error("UNPROCESSABLE", "Squash merges are not allowed on this repository.");
        b.github.fail(merges(), ruled_out, rule);
        assert_eq!(b.forge.land(b.root(), 1, &head, Hooks::Run).await.unwrap().state, Merged);
        assert_eq!((pull.record().merged_by, b.github.count(merges())), (Some(expected), 1 + ruled_out));
    }
}

#[tokio::test]
async fn a_commit_that_the_operator_has_not_seen_is_never_merged() {
    let (b, pull, head) = ready().await;
    let hold = b.github.hold(merges(), Point::BeforeEffect);
    let (outcome, ()) = tokio::join!(b.forge.land(b.root(), 1, &head, Hooks::Run), async {
        hold.reached().await;
        b.repo.commit(BRANCH, "b.txt", "unseen\n");
        hold.release();
    });
    assert_refused(outcome, "Head branch was modified");
    assert_refused(b.forge.land(b.root(), 1, &head, Hooks::Run).await, "has changed");
    assert_eq!(pull.record().state, PullState::Open);
}

#[tokio::test]
async fn a_merge_waits_for_github_to_catch_up() {
    let (b, pull, old) = ready().await;
    pull.set_lagging(true);
    let head = b.push("b.txt", "new\n").await.head;
    assert_refused(b.forge.land(b.root(), 1, &old, Hooks::Run).await, "has changed");
    assert_eq!(outage(b.forge.land(b.root(), 1, &head, Hooks::Run).await).0, Outage::Failing);
    pull.set_lagging(false);
    b.github.fail(merges(), 1, failures::graphql_error("UNPROCESSABLE", "Base branch was modified."));
    assert_eq!(outage(b.forge.land(b.root(), 1, &head, Hooks::Run).await).0, Outage::Failing);
    assert_eq!(b.forge.land(b.root(), 1, &head, Hooks::Run).await.unwrap().state, Merged);
}

#[tokio::test]
async fn what_github_will_not_merge_is_refused_in_its_words() {
    let (b, pull, head) = ready().await;
    b.repo.require_reviews();
    assert_refused(b.forge.land(b.root(), 1, &head, Hooks::Run).await, "approving review is required");
    pull.approve(REVIEWER);
    assert_eq!(b.read().await.mergeability, Mergeability::Mergeable);
    b.repo.commit("main", "a.txt", "three\n");
    assert_eq!(b.read().await.mergeability, Mergeability::Conflicting);
    pull.set_mergeability_unknown(true);
    assert_eq!(b.read().await.mergeability, Mergeability::Unknown);
    assert_refused(b.forge.land(b.root(), 1, &head, Hooks::Run).await, "not mergeable");
    pull.close();
    assert_refused(b.forge.land(b.root(), 1, &head, Hooks::Run).await, "was closed");
    assert_refused(b.forge.mark_ready(b.root(), 1).await, "was closed");
    for number in [9, u64::MAX] {
        assert!(matches!(
            b.forge.land(b.root(), number, &head, Hooks::Run).await,
            Err(ProviderError::NotFound(_))
        ));
    }
}
