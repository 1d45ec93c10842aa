//! The Linear tracker, against its double: the conformance suite, and Linear's own ways.

use std::fs;

use coli_doubles::{Failure, Linear, Match, Seed};
use coli_protocol::IssueState::{Backlog, Cancelled, Completed, InReview, Started, Unstarted};
use coli_protocol::{IssueFilter, IssueKey, Milestone, NewIssue, OperationId, ProjectId};
use coli_providers::ProviderError::{NotFound, Refused};
use coli_providers::http::Secret;
use coli_providers::tracker::{LinearSettings, LinearTracker, Tracker};
use tempfile::TempDir;

use crate::tracker_conformance::{LABELS, conformance_tests, file, get, key, titles, try_file};
use crate::tracker_conformance_projects::{project, project_tests};

pub fn settings(linear: &Linear) -> LinearSettings {
    LinearSettings::builder().url(linear.api_url()).key(Secret::new(Linear::KEY)).build()
}

pub async fn open(linear: &Linear, adjust: impl FnOnce(&mut LinearSettings)) -> LinearTracker {
    let mut settings = settings(linear);
    adjust(&mut settings);
    LinearTracker::open(settings).await.unwrap()
}

pub async fn empty() -> (LinearTracker, Linear) {
    let linear = Linear::start();
    LABELS.iter().for_each(|label| linear.add_label(label, None));
    (open(&linear, |_| {}).await, linear)
}

conformance_tests!(empty);
project_tests!(empty);

#[tokio::test]
async fn six_hundred_issues_come_whole_in_six_requests() {
    let (tracker, linear) = empty().await;
    let keys: Vec<IssueKey> = (0..600).map(|_| key(&linear.add("One of many"))).collect();
    let listed = tracker.list_issues(&IssueFilter::default()).await.unwrap();
    assert_eq!(listed.iter().map(|issue| issue.key.clone()).collect::<Vec<_>>(), keys);
    assert_eq!(linear.count(Match::any()), 6);
    // First by number, and then by id.
    for requests in [8, 10] {
        assert_eq!(tracker.issues(&keys[..200]).await.unwrap().len(), 200);
        assert_eq!(linear.count(Match::any()), requests);
    }
}

#[tokio::test]
async fn nested_lists_are_read_to_their_ends() {
    let (tracker, linear) = empty().await;
    let (hub, blocker, other) = (linear.add("Hub"), linear.add("Blocker"), linear.add("Other"));
    // The oldest relation is the last that Linear lists.
    linear.relate(&blocker, "blocks", &hub);
    linear.relate(&hub, "blocks", &other);
    for number in 0..270 {
        let child = linear.add(Seed::titled("Child").parent(&hub));
        linear.relate(&child, "related", &hub);
        linear.add_comment(&hub, "ana", &number.to_string());
    }
    (0..15).for_each(|number| linear.label(&hub, &format!("label {number}")));

    let issue = get(&tracker, &key(&hub)).await;
    assert_eq!((issue.sub_issues.len(), issue.labels.len()), (270, 15));
    assert_eq!(issue.blocked_by.iter().map(|link| link.key.as_str()).collect::<Vec<_>>(), [blocker]);
    let comments = tracker.comments(&issue.key).await.unwrap();
    assert!(comments.iter().map(|comment| comment.body.parse::<u32>().unwrap()).eq(0..270));
    assert_eq!(comments[0].author.as_deref(), Some("ana"));
}

#[tokio::test]
async fn projects_and_their_milestones_are_read_to_their_ends() {
    let (tracker, linear) = empty().await;
    let id = ProjectId::new(linear.add_project("A project"));
    let milestones: Vec<_> = (0..27).map(|n| Milestone::builder().name(n.to_string()).build()).collect();
    let dated = Milestone::builder().name("0").target_date("2030-01-31").build();
    for milestone in [&dated].into_iter().chain(&milestones) {
        tracker.save_milestone(&id, milestone).await.unwrap();
    }
    (0..60).for_each(|_| drop(linear.add_project("Twin")));
    let projects = tracker.projects().await.unwrap();
    assert_eq!((projects.len(), &projects[0].milestones), (61, &milestones));

    let ambiguous = tracker.list_issues(&IssueFilter::builder().project("twin").build()).await;
    assert!(matches!(ambiguous, Err(Refused(message)) if message.contains(projects[1].id.as_str())));
}

#[tokio::test]
async fn an_issue_on_two_pages_is_listed_once() {
    let (tracker, linear) = empty().await;
    (0..101).for_each(|_| drop(linear.add("Issue")));
    let step_back = Failure::edit(|body| body["data"]["issues"]["pageInfo"]["endCursor"] = "95".into());
    linear.fail(Match::any(), 1, step_back);
    assert_eq!(titles(&tracker, IssueFilter::default()).await.len(), 101);
}

#[tokio::test]
async fn archived_trashed_duplicate_and_deleted_issues_read_as_they_are() {
    let (tracker, linear) = empty().await;
    let [archived, trashed, duplicate, deleted] = ["A", "T", "Dup", "Del"].map(|title| linear.add(title));
    let all = [&archived, &trashed, &duplicate, &deleted];
    let waiting = key(&linear.add(all.iter().fold(Seed::titled("Waiting"), Seed::blocked_by)));
    let keys = all.map(|text| key(text));
    assert_eq!(tracker.issues(&keys).await.unwrap().len(), 4);
    linear.close(&archived);
    linear.archive(&archived);
    linear.trash(&trashed);
    linear.set_state(&duplicate, "Duplicate");
    linear.delete(&deleted);

    let mut issues = tracker.issues(&keys).await.unwrap();
    issues.sort_by_key(|issue| issue.key.clone());
    let expected = [Completed, Cancelled, Cancelled];
    assert_eq!(issues.iter().map(|issue| issue.state).collect::<Vec<_>>(), expected);
    let blockers = get(&tracker, &waiting).await.blocked_by;
    assert_eq!(blockers.iter().map(|link| link.state).collect::<Vec<_>>(), expected);
    assert_eq!(titles(&tracker, IssueFilter::default()).await, ["Waiting"]);
    let everything = IssueFilter::builder().include_closed(true).build();
    assert_eq!(titles(&tracker, everything).await, ["A", "Dup", "Waiting"]);
    assert!(matches!(tracker.move_issue(&keys[3], Started).await, Err(NotFound(_))));
}

#[tokio::test]
async fn an_issue_that_moves_team_keeps_its_key_across_a_restart() {
    let (linear, dir) = (Linear::start(), TempDir::new().unwrap());
    let on_disk = |settings: &mut LinearSettings| settings.ids = Some(dir.path().join("keys.db"));
    linear.add_team("OPS", &[("Later", "backlog"), ("Next", "unstarted"), ("Doing", "started")]);
    let blocker = linear.add("Blocker");
    let waiting = linear.add(Seed::titled("Waiting").blocked_by(&blocker));
    get(&open(&linear, on_disk).await, &key(&waiting)).await;
    let [_, moved] = [&blocker, &waiting].map(|key| linear.move_to_team(key, "OPS"));

    let tracker = open(&linear, on_disk).await;
    let stored = || ["keys.db", "keys.db-wal"].map(|name| fs::read(dir.path().join(name)).unwrap());
    let before = stored();
    let [issue] = tracker.issues(&[key(&waiting), key(&moved)]).await.unwrap().try_into().unwrap();
    assert_eq!((issue.key.as_str(), issue.team.as_deref()), ("ENG-2", Some("OPS")));
    assert_eq!(get(&tracker, &issue.blocked_by[0].key).await.key.as_str(), "ENG-1");
    assert_eq!(tracker.list_issues(&IssueFilter::default()).await.unwrap()[1].key, issue.key);
    tracker.move_issue(&issue.key, Started).await.unwrap();
    assert_eq!(linear.issue(&moved).state, "Doing");
    assert!(stored() == before);

    let elsewhere = Linear::start();
    elsewhere.add("In another workspace");
    assert_eq!(get(&open(&elsewhere, on_disk).await, &key("ENG-1")).await.title, "In another workspace");
}

#[tokio::test]
async fn work_never_moves_an_issue_backwards() {
    let (tracker, linear) = empty().await;
    let started = ["Doing", "Peer review", "QA"].map(|name| (name, "started"));
    let others = [("Todo", "unstarted"), ("Done", "completed"), ("Snoozed", "a new type")];
    linear.add_team("QA", &[&others[..], &started].concat());
    linear.add_team("FLAT", &[others[0], started[0], started[2]]);
    for (team, from, wanted, expected) in [
        ("QA", "Todo", Started, "Doing"),
        ("QA", "Doing", InReview, "Peer review"),
        ("QA", "Peer review", Started, "Peer review"),
        ("QA", "QA", InReview, "QA"),
        ("QA", "Done", Started, "Done"),
        ("QA", "Snoozed", Started, "Doing"),
        ("FLAT", "Todo", InReview, "Doing"),
        ("FLAT", "QA", InReview, "QA"),
        ("ENG", "Todo", Cancelled, "Canceled"),
    ] {
        let issue = linear.add_to(team, "Moving");
        linear.set_state(&issue, from);
        tracker.move_issue(&key(&issue), wanted).await.unwrap();
        assert_eq!(linear.issue(&issue).state, expected, "{from} to {wanted}");
    }
    linear.set_state("QA-1", "Snoozed");
    assert_eq!(get(&tracker, &key("QA-1")).await.state, Backlog);
    assert!(matches!(tracker.move_issue(&key("FLAT-1"), Completed).await, Err(Refused(_))));
}

#[tokio::test]
async fn a_change_touches_nothing_else_and_a_link_is_kept_once() {
    let (tracker, linear) = empty().await;
    let issue = linear.add(Seed::titled("Child").parent(linear.add("Parent")).assignee("ana").label("bug"));
    let mut expected = linear.issue(&issue);
    assert!(!get(&tracker, &key(&issue)).await.assignee.unwrap().is_me);

    tracker.move_issue(&key(&issue), Started).await.unwrap();
    expected.state = "In Progress".into();
    assert_eq!(linear.issue(&issue), expected);
    tracker.assign_to_me(&key(&issue)).await.unwrap();
    for title in ["Draft", "Ready"] {
        tracker.link(&key(&issue), "https://forge.test/pull/1", title).await.unwrap();
    }
    expected.assignees = vec![Linear::ME.into()];
    expected.attachments = vec!["https://forge.test/pull/1".into()];
    assert_eq!(linear.issue(&issue), expected);
    assert_eq!(get(&tracker, &key(&issue)).await.branch_name.unwrap(), "operator/eng-2-child");
}

#[tokio::test]
async fn an_issue_is_filed_in_the_right_team_with_that_teams_labels() {
    let (tracker, linear) = empty().await;
    project(&tracker, "Launch").await;
    linear.add_team("OPS", Linear::STATES);
    linear.add_label("infra", Some("OPS"));
    linear.add_label_group("Area");
    let unplaced = try_file(&tracker, NewIssue::titled("Unplaced")).await;
    assert!(matches!(unplaced, Err(Refused(message)) if message.contains("ENG, OPS")));

    let tracker = open(&linear, |settings| settings.team = Some("eng".into())).await;
    let labelled = |label: &str| NewIssue::builder().title(label).labels(vec![label.into()]);
    assert!(matches!(try_file(&tracker, labelled("infra").build()).await, Err(NotFound(_))));
    assert!(matches!(try_file(&tracker, labelled("Area").build()).await, Err(Refused(_))));
    let top = file(&tracker, labelled("bug").project("Launch").build()).await;
    let middle = file(&tracker, labelled("INFRA").team("OPS").parent(top).build()).await;
    let bottom = get(&tracker, &file(&tracker, labelled("ui").parent(middle).build()).await).await;
    assert_eq!((bottom.key.as_str(), bottom.state), ("OPS-2", Unstarted));
    assert_eq!(titles(&tracker, IssueFilter::default()).await, ["bug"]);
}

#[tokio::test]
async fn a_long_brief_is_kept_whole_and_a_document_is_not_silently_left_full() {
    let (tracker, _linear) = empty().await;
    let brief = format!("{}\n\nMore.", "é".repeat(300));
    let made = tracker.create_project(&OperationId::new("long"), "Launch", &brief).await.unwrap();
    assert_eq!((made.description, made.status.as_deref()), (brief, Some("Backlog")));
    tracker.save_document(&made.id, "Plan", "Text").await.unwrap();
    assert!(matches!(tracker.save_document(&made.id, "plan", "").await, Err(Refused(_))));
}
