//! The local tracker: the conformance suite, and what only it promises.

use std::fs;
use std::path::PathBuf;

use coli_protocol::{IssueFilter, IssueKey, IssueState, MAX_TEXT_BYTES, NewIssue};
use coli_providers::ProviderError::{NotFound, Refused};
use coli_providers::tracker::{LocalTracker, Tracker};
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::tracker_conformance::{conformance_tests, file, get, key, titles, try_file};
use crate::tracker_conformance_projects::project_tests;

fn path(dir: &TempDir) -> PathBuf {
    dir.path().join("my stäte/issues.db")
}

async fn empty() -> (LocalTracker, TempDir) {
    let dir = TempDir::new().unwrap();
    (LocalTracker::open(&path(&dir), "LOC").await.unwrap(), dir)
}

conformance_tests!(empty);
project_tests!(empty);

#[tokio::test]
async fn more_keys_than_a_statement_has_parameters_are_looked_up() {
    let (tracker, _dir) = empty().await;
    file(&tracker, NewIssue::titled("Wanted")).await;
    let keys: Vec<IssueKey> = (1..=40_000).map(|number| key(&format!("LOC-{number}"))).collect();
    assert_eq!(tracker.issues(&keys).await.unwrap().len(), 1);
}

#[tokio::test]
async fn keys_count_up_and_outlive_their_prefix() {
    let (tracker, dir) = empty().await;
    assert_eq!(tracker.name(), "sqlite");
    assert_eq!(file(&tracker, NewIssue::titled("Old")).await.as_str(), "LOC-1");
    drop(tracker);

    let tracker = LocalTracker::open(&path(&dir), "eng").await.unwrap();
    assert_eq!(file(&tracker, NewIssue::titled("Old")).await.as_str(), "LOC-1");
    let new = file(&tracker, NewIssue::builder().title("New").parent(key("loc-1")).build()).await;
    assert_eq!(new.as_str(), "eng-2");
    assert_eq!(get(&tracker, &key("ENG-2")).await.parent.unwrap().key.as_str(), "LOC-1");
    assert_eq!(tracker.issues(&[key("ENG-1"), key("LOC-2"), key("LOC-01")]).await, Ok(vec![]));

    let teams = tracker.teams().await.unwrap();
    assert_eq!(teams.iter().map(|team| &team.key).collect::<Vec<_>>(), ["eng", "LOC"]);
    assert_eq!(titles(&tracker, IssueFilter::builder().team("loc").build()).await, ["Old"]);
}

#[tokio::test]
async fn a_number_is_never_reused_and_a_refusal_takes_none() {
    let (tracker, dir) = empty().await;
    file(&tracker, NewIssue::titled("Deleted by hand")).await;
    rusqlite::Connection::open(path(&dir)).unwrap().execute("DELETE FROM issues", []).unwrap();

    let own_blocker = NewIssue::builder().title("Bad").blocked_by(vec![key("LOC-2")]).build();
    assert!(matches!(try_file(&tracker, own_blocker).await, Err(NotFound(_))));
    let empty_label = NewIssue::builder().title("Bad").labels(vec!["fine".into(), " ".into()]).build();
    assert!(matches!(try_file(&tracker, empty_label).await, Err(Refused(_))));
    assert_eq!(file(&tracker, NewIssue::titled("Next")).await.as_str(), "LOC-2");
}

#[tokio::test]
async fn a_prefix_that_makes_no_key_is_refused() {
    let dir = TempDir::new().unwrap();
    for prefix in ["", "my team", "../x", "-x", "Équipe", &"X".repeat(119)] {
        assert!(matches!(LocalTracker::open(&path(&dir), prefix).await, Err(Refused(_))), "{prefix}");
    }
    assert!(!path(&dir).exists());
}

#[tokio::test]
async fn a_deadlock_through_other_issues_is_refused() {
    let (tracker, _dir) = empty().await;
    let parent = file(&tracker, NewIssue::titled("Parent")).await;
    let later =
        file(&tracker, NewIssue::builder().title("Later").blocked_by(vec![parent.clone()]).build()).await;
    let stuck = NewIssue::builder().title("Stuck").parent(parent).blocked_by(vec![later]).build();
    assert!(matches!(try_file(&tracker, stuck).await, Err(Refused(message)) if message.contains("LOC-2")));
}

#[tokio::test]
async fn titles_and_labels_are_tidied_and_text_is_bounded() {
    let (tracker, _dir) = empty().await;
    let untidy = NewIssue::builder().title(" Title\r\n").labels(vec![" Bug ".into(), "bug".into()]).build();
    let issue = get(&tracker, &file(&tracker, untidy).await).await;
    assert_eq!((issue.title.as_str(), issue.labels), ("Title", vec!["Bug".to_owned()]));

    let of_length = |title, bytes| NewIssue::builder().title(title).description("x".repeat(bytes)).build();
    file(&tracker, of_length("Longest", MAX_TEXT_BYTES)).await;
    assert!(matches!(try_file(&tracker, of_length("Too long", MAX_TEXT_BYTES + 1)).await, Err(Refused(_))));
}

#[tokio::test]
async fn two_writers_of_the_same_operations_file_each_issue_once() {
    let (one, dir) = empty().await;
    let other = LocalTracker::open(&path(&dir), "LOC").await.unwrap();
    let mut writers = JoinSet::new();
    for tracker in [one.clone(), other] {
        writers.spawn(async move {
            let mut keys = Vec::new();
            for number in 1..=12 {
                keys.push(file(&tracker, NewIssue::titled(number.to_string())).await);
            }
            keys
        });
    }
    let expected: Vec<_> = (1..=12).map(|number| key(&format!("LOC-{number}"))).collect();
    assert_eq!(writers.join_all().await, [expected.clone(), expected]);
    assert_eq!(
        titles(&one, IssueFilter::default()).await,
        (1..=12).map(|n| n.to_string()).collect::<Vec<_>>()
    );
}

#[tokio::test]
async fn reading_and_repeating_write_nothing() {
    let (tracker, dir) = empty().await;
    let key = file(&tracker, NewIssue::titled("Polled")).await;
    let stored = || ["db", "db-wal"].map(|extension| fs::read(path(&dir).with_extension(extension)).unwrap());
    let before = stored();

    get(&tracker, &key).await;
    titles(&tracker, IssueFilter::default()).await;
    tracker.comments(&key).await.unwrap();
    tracker.projects().await.unwrap();
    tracker.move_issue(&key, IssueState::Unstarted).await.unwrap();
    file(&tracker, NewIssue::titled("Polled")).await;
    assert!(stored() == before);
}
