use coli_doubles::github::MergeMethod::{Merge, Rebase, Squash};
use coli_doubles::github::{OPERATOR, PullState, REVIEWER, failures};
use coli_doubles::{Failure, Match, Point};
use coli_protocol::PullRequestState::{Closed, Draft, Merged, Ready};
use coli_protocol::{MergeMethod, Mergeability, Outage};
use coli_providers::ProviderError;
use coli_providers::forge::{Batch, Change, Forge, Protection};

use super::{BRANCH, Bench, as_admin, batch, outage};
use crate::sandbox::assert_refused;

fn merges() -> Match {
    Match::field("mergePullRequest")
}

#[tokio::test]
async fn a_draft_is_promoted_and_merged_once_though_replies_are_lost() {
    let (b, pull) = Bench::drafted().await;
    let head = pull.record().head;
    assert_refused(b.land(&batch(&head)).await, "coli ready");
    b.github.fail(Match::writes(), 2, Failure::LoseReply);
    outage(b.forge.mark_ready(b.root(), 1).await);
    assert_eq!(b.forge.mark_ready(b.root(), 1).await.unwrap().state, Ready);
    for _repeat in 0..2 {
        b.lands(&batch(&head)).await;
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
        let (b, pull, head) = Bench::promoted().await;
        b.repo.set_merge_methods(allowed);
        let rule =
            failures::graphql_error("UNPROCESSABLE", "Squash merges are not allowed on this repository.");
        b.github.fail(merges(), ruled_out, rule);
        b.lands(&batch(&head)).await;
        assert_eq!((pull.record().merged_by, b.github.count(merges())), (Some(expected), 1 + ruled_out));
    }
}

#[tokio::test]
async fn a_commit_that_the_operator_has_not_seen_is_never_merged() {
    let (b, pull, head) = Bench::promoted().await;
    let hold = b.github.hold(merges(), Point::BeforeEffect);
    let seen = batch(&head);
    let (outcome, ()) = tokio::join!(b.land(&seen), async {
        hold.reached().await;
        b.repo.commit(BRANCH, "b.txt", "unseen\n");
        hold.release();
    });
    assert_refused(outcome, "Head branch was modified");
    assert_refused(b.land(&batch(&head)).await, "has changed");
    assert_eq!(pull.record().state, PullState::Open);
}

#[tokio::test]
async fn a_merge_waits_for_github_to_catch_up() {
    let (b, pull, old) = Bench::promoted().await;
    pull.set_lagging(true);
    let head = b.push("b.txt", "new\n").await.head;
    assert_refused(b.land(&batch(&old)).await, "has changed");
    assert_eq!(outage(b.land(&batch(&head)).await).0, Outage::Failing);
    let clearance = b.restarted().clearance(b.root(), 1).await.unwrap();
    assert_eq!((&clearance.pr.head, clearance.protection), (&head, Protection::Unknown));
    pull.set_lagging(false);
    b.github.fail(merges(), 1, failures::graphql_error("UNPROCESSABLE", "Base branch was modified."));
    assert_eq!(outage(b.land(&batch(&head)).await).0, Outage::Failing);
    b.lands(&batch(&head)).await;
}

#[tokio::test]
async fn what_github_will_not_merge_is_refused_in_its_words() {
    let (b, pull, head) = Bench::promoted().await;
    b.repo.require_reviews();
    assert_refused(b.land(&batch(&head)).await, "approving review is required");
    assert_refused(b.land(&as_admin(&head)).await, "At least 1 approving review is required");
    pull.approve(REVIEWER);
    assert_eq!(b.read().await.mergeability, Mergeability::Mergeable);
    b.repo.commit("main", "a.txt", "three\n");
    assert_eq!(b.read().await.mergeability, Mergeability::Conflicting);
    assert_eq!(b.protection().await, Protection::Clear);
    assert_refused(b.land(&batch(&head)).await, "not mergeable");
    pull.set_mergeability_unknown(true);
    assert_eq!(b.read().await.mergeability, Mergeability::Unknown);
    assert_eq!(outage(b.land(&batch(&head)).await).0, Outage::Failing);
    pull.close();
    assert_refused(b.land(&batch(&head)).await, "was closed");
    assert_refused(b.forge.mark_ready(b.root(), 1).await, "was closed");
    for number in [9, u64::MAX] {
        let mut missing = batch(&head);
        missing.first.number = number;
        assert!(matches!(b.land(&missing).await, Err(ProviderError::NotFound(_))));
    }
}

#[tokio::test]
async fn a_method_that_is_set_is_the_only_one_tried() {
    for (method, expected, parents) in
        [(MergeMethod::Squash, Squash, 1), (MergeMethod::Merge, Merge, 2), (MergeMethod::Rebase, Rebase, 1)]
    {
        let (b, pull, head) = Bench::promoted().await;
        let chosen = Batch { method: Some(method), ..batch(&head) };
        let others = Vec::from_iter([Squash, Merge, Rebase].into_iter().filter(|it| *it != expected));
        b.repo.set_merge_methods(&others);
        assert_refused(b.land(&chosen).await, "`mergeMethod`");
        b.repo.set_merge_methods(&[Squash, Merge, Rebase]);
        b.github.fail(merges(), 1, failures::graphql_error("UNPROCESSABLE", "Such merges are not allowed."));
        assert_refused(b.land(&chosen).await, "`mergeMethod`");
        assert_eq!(b.github.count(merges()), 1);

        b.lands(&chosen).await;
        assert_eq!(pull.record().merged_by, Some(expected));
        assert_eq!(b.repo.git(&["log", "-1", "--format=%P", "main"]).split(' ').count(), parents);
    }
}

#[tokio::test]
async fn only_the_first_of_a_batch_is_merged_and_its_message_is_left_to_github() {
    let (b, _, head) = Bench::promoted().await;
    let other = b.repo.commit("other", "b.txt", "new\n");
    let second = b.repo.open_pull(OPERATOR, "other", "main", "Another", "");
    b.lands(&Batch { rest: vec![Change { number: 2, ..batch(&other).first }], ..batch(&head) }).await;
    assert_eq!(second.record().state, PullState::Open);
    assert_eq!(b.repo.git(&["log", "-1", "--format=%s", "main"]), "Change it (#1)");
}

#[tokio::test]
async fn a_promotion_is_taken_back_and_a_draft_closed_once_though_replies_are_lost() {
    let (b, pull, head) = Bench::promoted().await;
    let before = b.github.count(Match::writes());
    b.github.fail(Match::writes(), 2, Failure::LoseReply);
    for _repeat in 0..2 {
        assert_eq!(b.forge.mark_draft(b.root(), 1).await.unwrap().state, Draft);
    }
    assert!(pull.record().is_draft);
    for _repeat in 0..2 {
        assert_eq!(b.forge.close(b.root(), 1).await.unwrap().state, Closed);
    }
    assert_eq!(b.forge.mark_draft(b.root(), 1).await.unwrap().state, Closed);
    assert_eq!((b.github.count(Match::writes()) - before, b.repo.tip(BRANCH)), (2, Some(head)));

    pull.reopen();
    b.forge.mark_ready(b.root(), 1).await.unwrap();
    assert_eq!(b.forge.mark_draft(b.root(), 1).await.unwrap(), b.read().await);
    assert_eq!(b.forge.close(b.root(), 1).await.unwrap(), b.read().await);
}

#[tokio::test]
async fn closing_tells_of_a_merge_that_was_quicker() {
    let (b, pull, _) = Bench::promoted().await;
    let hold = b.github.hold(Match::writes(), Point::BeforeEffect);
    let (outcome, ()) = tokio::join!(b.forge.close(b.root(), 1), async {
        hold.reached().await;
        pull.merge(Squash);
        hold.release();
    });
    assert_eq!(outcome.unwrap().state, Merged);
}

#[tokio::test]
async fn nothing_is_merged_into_another_base_than_it_was_checked_on() {
    let (b, pull, head) = Bench::promoted().await;
    b.repo.commit("release", "b.txt", "new\n");
    pull.edit(|it| it.base = "release".into());
    assert_refused(b.land(&batch(&head)).await, "now merges into release");
    assert_eq!(b.github.count(merges()), 0);
}
