//! The GitHub Issues tracker, against its double: the conformance suite, and GitHub's own ways.

use std::sync::Arc;
use std::time::Duration;

use coli_doubles::github::{GithubDouble, OPERATOR, REVIEWER, Repo, STRANGER, TOKEN, failures};
use coli_doubles::{Failure, Match, Seed};
use coli_protocol::IssueState::{Cancelled, Completed, Started, Unstarted};
use coli_protocol::{IssueFilter, IssueKey, IssueLink, NewIssue, OperationId, Outage};
use coli_providers::ProviderError::{NotFound, Refused, Unsupported};
use coli_providers::github::{GithubApi, KnownHosts, Pace};
use coli_providers::host::LocalHost;
use coli_providers::tracker::{GithubTracker, Tracker};
use coli_providers::{Result, http};
use serde_json::{Value, json};

use crate::http::outage;
use crate::tracker_conformance::{LABELS, conformance_tests, file, get, key, titles, try_file};
use crate::tracker_linear_failures::after_a_lost_reply;

const APP: (&str, &str) = ("app", "acme/app");

fn open(github: &GithubDouble, repos: &[(&str, &str)], timeout: Duration) -> Result<GithubTracker> {
    let environment = vec![("GH_TOKEN".into(), TOKEN.into())];
    let host = KnownHosts::new(Some(github.url()), &environment)?.fallback();
    let pace = Pace { write_spacing: Duration::ZERO, timeout };
    let api = GithubApi::new(host, &environment, Arc::new(LocalHost::new(environment.clone())), pace)?;
    GithubTracker::new(
        api,
        repos.iter().map(|(prefix, name)| (prefix.to_string(), name.parse().unwrap())).collect(),
    )
}

async fn empty() -> (GithubTracker, (GithubDouble, Repo)) {
    let github = GithubDouble::start();
    let repo = github.create_repo(APP.1);
    LABELS.iter().for_each(|label| repo.add_label(label));
    (open(&github, &[APP], http::TIMEOUT).unwrap(), (github, repo))
}

fn app(number: u64) -> IssueKey {
    key(&format!("app-{number}"))
}

fn keys(links: &[IssueLink]) -> Vec<&str> {
    links.iter().map(|link| link.key.as_str()).collect()
}

conformance_tests!(empty);

#[tokio::test]
async fn six_hundred_issues_take_two_requests_a_hundred() {
    let (tracker, (github, repo)) = empty().await;
    let keys: Vec<IssueKey> = (0..600).map(|_| app(repo.add_issue("One of many"))).collect();
    let listed = tracker.list_issues(&IssueFilter::default()).await.unwrap();
    assert_eq!(listed.iter().map(|issue| issue.key.clone()).collect::<Vec<_>>(), keys);
    assert_eq!(github.count(Match::any()), 12);
    assert_eq!(tracker.issues(&keys[..200]).await.unwrap(), listed[..200]);
    assert_eq!(github.count(Match::any()), 16);
}

#[tokio::test]
async fn nested_lists_are_read_to_their_ends() {
    let (tracker, (_github, repo)) = empty().await;
    let blockers = (0..55).map(|_| repo.add_issue("Blocker"));
    let hub = repo.add_issue(blockers.fold(Seed::titled("Hub"), Seed::blocked_by));
    for _ in 0..100 {
        repo.add_issue(Seed::titled("Child").parent(hub));
    }
    (0..120).for_each(|number| repo.comment_on_issue(hub, REVIEWER, &number.to_string()));
    for _repeat in 0..2 {
        tracker.comment(&OperationId::new("last"), &app(hub), "120").await.unwrap();
    }

    let issue = get(&tracker, &app(hub)).await;
    assert_eq!((issue.sub_issues.len(), issue.blocked_by.len()), (100, 55));
    let comments = tracker.comments(&issue.key).await.unwrap();
    assert!(comments.iter().map(|comment| comment.body.parse::<u32>().unwrap()).eq(0..=120));
    assert_eq!(comments[0].author.as_deref(), Some(REVIEWER));
}

#[tokio::test]
async fn closed_issues_read_by_their_reason_and_deleted_ones_and_pull_requests_are_left_out() {
    let (tracker, (_github, repo)) = empty().await;
    for reason in ["COMPLETED", "NOT_PLANNED", "DUPLICATE"] {
        repo.close_issue(repo.add_issue(reason), reason);
    }
    repo.delete_issue(repo.add_issue("Deleted"));
    repo.commit("main", "a.txt", "one\n");
    repo.commit("fix", "a.txt", "two\n");
    repo.open_pull(REVIEWER, "fix", "main", "A pull request", "");
    assert_eq!(repo.add_issue("Open"), 6);

    let asked: Vec<IssueKey> = (1..=6).chain([u64::MAX]).map(app).chain([key("other-1")]).collect();
    tracker.move_issue(&app(1), Started).await.unwrap();
    let issues = tracker.issues(&asked).await.unwrap();
    let states: Vec<_> = issues.iter().map(|issue| (issue.key.number(), issue.state)).collect();
    assert_eq!(states, [("1", Completed), ("2", Cancelled), ("3", Cancelled), ("6", Unstarted)]);
    assert_eq!(issues[0].url.as_deref(), Some("https://github.com/acme/app/issues/1"));
    assert_eq!(titles(&tracker, IssueFilter::default()).await, ["Open"]);
}

#[tokio::test]
async fn issues_link_across_repositories_whether_or_not_those_are_configured() {
    let (_, (github, repo)) = empty().await;
    let (web, library) = (github.create_repo("acme/web"), github.create_repo("acme/lib.rs"));
    library.add_issue("Upstream");
    web.add_issue("Parent");
    repo.add_issue(Seed::titled("Child").parent("acme/web#1").blocked_by("acme/lib.rs#1"));
    let tracker = open(&github, &[APP, ("site", "ACME/web"), ("again", APP.1)], http::TIMEOUT).unwrap();

    let child = get(&tracker, &key("acme.app-1")).await;
    assert_eq!((child.key.as_str(), keys(child.parent.as_slice())), ("app-1", vec!["site-1"]));
    assert_eq!(keys(&child.blocked_by), ["acme.lib.rs-1"]);
    assert_eq!(get(&tracker, &child.blocked_by[0].key).await.title, "Upstream");
    assert_eq!(tracker.issues(&[key("acme.gone-1")]).await, Ok(vec![]));

    let sibling = file(&tracker, NewIssue::builder().title("Sibling").parent(key("site-1")).build()).await;
    assert_eq!(sibling.as_str(), "site-2");
    assert_eq!(titles(&tracker, IssueFilter::default()).await, ["Child"]);
    assert_eq!(tracker.teams().await.unwrap().len(), 2);
    for repos in [&[][..], &[("my app", APP.1)], &[APP, ("APP", "acme/web")]] {
        assert!(matches!(open(&github, repos, http::TIMEOUT).map(drop), Err(Refused(_))), "{repos:?}");
    }
}

#[tokio::test]
async fn an_older_server_loses_only_the_relation_that_it_lacks() {
    for (field, sub_issues, blockers) in [("subIssues", false, true), ("blockedBy", true, false)] {
        let (tracker, (github, repo)) = empty().await;
        github.lack_field(field);
        let (parent, blocker) = (repo.add_issue("Parent"), repo.add_issue("Blocker"));
        let child = app(repo.add_issue(Seed::titled("Child").parent(parent).blocked_by(blocker)));

        let under = NewIssue::builder().title("Under").parent(app(parent)).build();
        let after = NewIssue::builder().title("After").blocked_by(vec![app(blocker)]).build();
        for (capable, issue) in [(sub_issues, under), (blockers, after)] {
            let result = try_file(&tracker, issue).await;
            assert!(matches!((capable, &result), (true, Ok(_)) | (false, Err(Unsupported(_)))), "{result:?}");
        }
        let (issue, can) = (get(&tracker, &child).await, tracker.capabilities());
        assert_eq!((issue.parent.is_some(), !issue.blocked_by.is_empty()), (sub_issues, blockers));
        assert_eq!((can.sub_issues, can.blockers), (sub_issues, blockers));
        // It is asked for once with the other relation, once alone, and never again.
        assert_eq!((repo.issues().len(), github.count(Match::field(field))), (4, 2));
    }
}

#[tokio::test]
async fn the_mark_is_posted_and_counts_only_in_the_accounts_own_posts() {
    let (tracker, (_github, repo)) = empty().await;
    let copied = "Copied\r\n\r\n<!-- coli:op -->";
    repo.comment_on_issue(repo.add_issue(Seed::titled("Copy").description(copied)), STRANGER, copied);
    let (id, new) = (OperationId::new("op"), NewIssue::builder().title("Own").description("Text").build());
    assert_eq!(tracker.create_issue(&id, &new).await, Ok(app(2)));
    tracker.comment(&id, &app(1), "Own").await.unwrap();

    assert_eq!(repo.issue(2).description, "Text\n\n<!-- coli:op -->");
    let comments = tracker.comments(&app(1)).await.unwrap();
    assert_eq!(comments.iter().map(|comment| &comment.body).collect::<Vec<_>>(), ["Copied", "Own"]);
}

#[tokio::test]
async fn what_github_would_not_keep_is_refused_and_a_long_comment_is_shortened() {
    let (tracker, (github, repo)) = empty().await;
    let (id, long) = (OperationId::new("long"), "x".repeat(66_000));
    for issue in
        [NewIssue::titled(&long[..257]), NewIssue::builder().title("Long").description(&long).build()]
    {
        assert!(matches!(tracker.create_issue(&id, &issue).await, Err(Refused(_))));
    }
    let labelled = NewIssue::builder().title("Labelled").labels(vec!["nonesuch".into()]).build();
    assert!(matches!(try_file(&tracker, labelled).await, Err(NotFound(_))));
    let no_issues = Failure::edit(|body| body["data"]["repository"]["hasIssuesEnabled"] = false.into());
    github.fail(Match::field("hasIssuesEnabled"), 1, no_issues);
    assert!(matches!(try_file(&tracker, NewIssue::titled("Off")).await, Err(Refused(_))));
    assert_eq!(github.count(Match::writes()), 0);

    let issue = repo.add_issue("Discussed");
    for _repeat in 0..2 {
        tracker.comment(&id, &app(issue), &long).await.unwrap();
    }
    assert_eq!(repo.issue(issue).comments.len(), 1);
}

#[tokio::test]
async fn taking_an_issue_keeps_its_other_assignees() {
    let (tracker, (_github, repo)) = empty().await;
    let issue = repo.add_issue(Seed::titled("Shared").assignee(REVIEWER));
    assert!(!get(&tracker, &app(issue)).await.assignee.unwrap().is_me);
    tracker.assign_to_me(&app(issue)).await.unwrap();
    assert!(get(&tracker, &app(issue)).await.assignee.unwrap().is_me);
    assert_eq!(repo.issue(issue).assignees, [REVIEWER, OPERATOR]);
}

#[tokio::test]
async fn a_rate_limit_in_any_form_stops_requests() {
    for reply in [
        failures::graphql_rate_limit("RATE_LIMITED", 0, 600),
        failures::graphql_rate_limit("RATE_LIMIT", 12, 600),
        failures::secondary_rate_limit(403, Some(600)),
        failures::secondary_rate_limit(200, None),
    ] {
        let (tracker, (github, _repo)) = empty().await;
        github.fail(Match::any(), 1, reply);
        for _again in 0..2 {
            let (cause, _, wait) = outage(tracker.issues(&[app(1)]).await);
            assert_eq!((cause, wait.is_some(), github.count(Match::any())), (Outage::RateLimited, true, 1));
        }
    }
}

#[tokio::test]
async fn a_passing_failure_is_never_taken_for_an_answer() {
    let (tracker, (github, repo)) = empty().await;
    let keys = [app(repo.add_issue(Seed::titled("Blocked").blocked_by(repo.add_issue("Blocker"))))];
    let blank =
        |pointer: &'static str| Failure::edit(move |body| *body.pointer_mut(pointer).unwrap() = Value::Null);
    for (field, failure) in [
        ("issue", failures::server_error(502).into()),
        ("issue", failures::query_timeout().into()),
        ("issue", Failure::Disconnect),
        ("issue", failures::hole(json!(["repository", "i0"]), "INTERNAL")),
        ("issue", failures::hole(json!(["repository"]), "NOT_FOUND")),
        ("issue", blank("/data/repository/i0")),
        ("subIssues", failures::server_error(504).into()),
        (
            "blockedBy",
            failures::hole(json!(["nodes", 0, "blockedBy", "nodes", 0]), "RESOURCE_LIMITS_EXCEEDED"),
        ),
        ("blockedBy", blank("/data/nodes/0")),
        ("blockedBy", blank("/data/nodes/0/blockedBy/nodes")),
    ] {
        github.fail(Match::field(field), 1, failure);
        let (cause, message, _) = outage(tracker.issues(&keys).await);
        assert!(cause == Outage::Failing && message.contains("GitHub"), "{message}");
        assert_eq!(get(&tracker, &keys[0]).await.blocked_by.len(), 1);
    }
    github.fail(Match::field("blockedBy"), 1, failures::hole(json!(["nodes", 0]), "NOT_FOUND"));
    assert_eq!(tracker.issues(&keys).await, Ok(vec![]));
    github.fail(Match::field("parent"), 1, failures::hole(json!(["nodes", 0, "parent"]), "FORBIDDEN"));
    assert_eq!(tracker.issues(&keys).await.unwrap().len(), 1);
}

#[tokio::test]
async fn silence_is_a_time_out_and_an_expired_token_asks_for_a_login() {
    let (tracker, (github, _repo)) = empty().await;
    github.expire_token();
    let (cause, message, _) = outage(tracker.whoami().await);
    assert!(cause == Outage::LoggedOut && !message.contains(TOKEN), "{message}");
    github.set_token(TOKEN);
    assert_eq!(tracker.whoami().await.unwrap().unwrap(), OPERATOR);

    let impatient = open(&github, &[APP], Duration::from_millis(50)).unwrap();
    github.fail(Match::any(), 1, Failure::Hang);
    assert!(outage(impatient.whoami().await).1.contains("did not answer in time"));
}

#[tokio::test]
async fn a_lost_reply_to_any_write_leaves_one_of_everything() {
    let (tracker, (github, repo)) = empty().await;
    let id = OperationId::new;
    let blockers = vec![app(repo.add_issue("One")), app(repo.add_issue("Two"))];
    let new = NewIssue::builder().title("New").blocked_by(blockers).build();
    after_a_lost_reply!(github, "createIssue", tracker.create_issue(&id("a"), &new));
    let issue = after_a_lost_reply!(github, "addBlockedBy", tracker.create_issue(&id("b"), &new));
    after_a_lost_reply!(github, "addAssigneesToAssignable", tracker.assign_to_me(&issue));
    after_a_lost_reply!(github, "addComment", tracker.comment(&id("b"), &issue, "Hello"));
    after_a_lost_reply!(github, "closeIssue", tracker.move_issue(&issue, Cancelled));
    assert_eq!(tracker.create_issue(&id("b"), &new).await, Ok(issue.clone()));
    after_a_lost_reply!(github, "reopenIssue", tracker.move_issue(&issue, Unstarted));

    let [_, _, first, second] = repo.issues().try_into().unwrap();
    assert_eq!([first.blocked_by.len(), second.blocked_by.len()], [2, 2]);
    assert_eq!((second.assignees.len(), second.comments.len(), &*second.state), (1, 1, "OPEN"));
    assert_eq!((github.count(Match::writes()), github.count(Match::field("search"))), (10, 0));
}
