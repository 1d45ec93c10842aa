use coli_doubles::github::{Job, PullState, REVIEWER, STRANGER};
use coli_doubles::{Failure, Match};
use coli_protocol::Outage;
use coli_providers::forge::Forge;
use coli_providers::forge::Protection::{Behind, Blocked, Clear, Unknown};
use serde_json::json;

use super::{BRANCH, Bench, as_admin, batch, outage};
use crate::sandbox::assert_refused;

/// Changes one field in the next answer about the merge.
fn tell(b: &Bench, field: &'static str, value: &'static str) {
    let edit = Failure::edit(move |it| it["data"]["repository"]["pullRequest"][field] = json!(value));
    b.github.fail(Match::field("mergeStateStatus"), 1, edit);
}

#[tokio::test]
async fn an_admin_passes_the_rules_only_by_asking_to() {
    let (b, pull, head) = Bench::promoted().await;
    b.repo.set_admin(true);
    b.repo.require_reviews();
    assert_refused(
        b.land(&batch(&head)).await,
        "acme/app#1 may not merge yet. An approving review is required.",
    );
    b.repo.require_up_to_date();
    b.repo.commit("main", "b.txt", "new\n");
    assert_refused(b.land(&batch(&head)).await, "out of date with main");
    assert_eq!(b.github.count(Match::field("mergePullRequest")), 0);
    b.lands(&as_admin(&head)).await;
    assert_eq!(pull.record().state, PullState::Merged);
    assert_eq!(b.protection().await, Clear);
}

#[tokio::test]
async fn each_rule_that_is_not_met_has_its_sentence() {
    let (b, pull, head) = Bench::promoted().await;
    let blocked = |words: &str| Blocked(words.to_owned());
    b.repo.set_jobs(BRANCH, [Job::failed("optional", "")]);
    let thread = pull.add_thread(STRANGER, "a.txt", 1, "Why?");
    assert_eq!(b.protection().await, Clear);

    b.repo.require_reviews();
    pull.request_changes(REVIEWER, "No.");
    assert_eq!(b.protection().await, blocked("A reviewer has requested changes."));
    pull.approve(REVIEWER);

    b.repo.require_checks(&["a", "b", "c"]);
    b.repo.require_checks_by_ruleset(&["d"]);
    b.repo.add_jobs(BRANCH, [Job::failed("a", ""), Job::running("b")]);
    let words = "The required check \"a\" is failing. The required check \"b\" is in progress. \
                 The required checks \"c\" and \"d\" are expected.";
    assert_eq!(b.protection().await, blocked(words));
    b.repo.add_jobs(BRANCH, ["a", "b", "c", "d"].map(Job::passed));

    b.repo.require_resolved_threads();
    assert_eq!(b.protection().await, blocked("All conversations must be resolved."));
    pull.resolve(&thread);

    for status in ["BLOCKED", "A_NEW_KIND"] {
        tell(&b, "mergeStateStatus", status);
        assert_eq!(
            b.protection().await,
            blocked("The policy of the base branch, main, prohibits the merge.")
        );
    }
    b.repo.require_up_to_date();
    assert_eq!(b.protection().await, Clear);
    b.repo.commit("main", "b.txt", "new\n");
    assert_eq!(b.protection().await, Behind("The branch is out of date with main.".into()));
    assert_refused(b.land(&as_admin(&head)).await, "Head branch is out of date");
}

#[tokio::test]
async fn what_github_has_not_worked_out_is_no_pass_even_for_an_admin() {
    let (b, pull, head) = Bench::promoted().await;
    b.repo.set_admin(true);
    for (field, value) in [("headRefOid", "another-head"), ("baseRefName", "release"), ("state", "CLOSED")] {
        tell(&b, field, value);
        assert_eq!(b.protection().await, Unknown, "{field}");
    }
    pull.set_mergeability_unknown(true);
    assert_eq!(b.protection().await, Unknown);
    for batch in [batch(&head), as_admin(&head)] {
        assert_eq!(outage(b.land(&batch).await).0, Outage::Failing);
    }
    assert_eq!(pull.record().state, PullState::Open);
}

#[tokio::test]
async fn a_server_without_rulesets_or_merge_queues_is_read_and_merged_on() {
    let (b, _, head) = Bench::promoted().await;
    for field in ["rules", "isMergeQueueEnabled", "isInMergeQueue", "enqueuePullRequest"] {
        b.github.lack_field(field);
    }
    b.repo.require_checks(&["test"]);
    let known = [(b.root().to_owned(), b.read().await)];
    assert_eq!(known[0].1.ci.pending, ["test"]);
    let before = b.github.count(Match::any());
    assert_eq!(b.forge.refresh(&known).await.unwrap(), []);
    assert_eq!(b.github.count(Match::any()) - before, 2, "what it lacks is remembered");

    assert_refused(b.land(&batch(&head)).await, "\"test\" is expected");
    b.repo.set_jobs(BRANCH, [Job::passed("test")]);
    b.lands(&batch(&head)).await;
}
