//! What every [`Tracker`] must do, as far as its capabilities go. Each case takes one that has no
//! issues, and one team that can use [`LABELS`].

use coli_protocol::{Issue, IssueFilter, IssueKey, IssueLink, IssueState, NewIssue, OperationId, Priority};
use coli_providers::ProviderError::{NotFound, Refused, Unsupported};
use coli_providers::Result;
use coli_providers::tracker::Tracker;

/// Makes a test of each case. `$open` is an async function that gives a tracker, and something to
/// keep for as long as the tracker is used.
macro_rules! conformance_tests {
    ($open:path) => {
        $crate::tracker_conformance::conformance_tests!($open, tracker_conformance =>
            an_issue_comes_back_as_it_was_filed
            keys_are_found_in_any_case_among_thousands
            a_repeated_operation_makes_nothing_new
            relations_show_the_other_issue_as_it_stands
            a_bad_issue_files_nothing
            lists_are_filtered_and_in_priority_order
            comments_are_kept_in_order
            teams_name_the_keys_and_narrow_lists
            a_closed_issue_can_be_reopened
            an_assigned_issue_is_mine
            only_what_it_lacks_is_unsupported
        );
    };
    ($open:path, $module:ident => $($case:ident)+) => {$(
        #[tokio::test]
        async fn $case() {
            let (tracker, _keep) = $open().await;
            $crate::$module::$case(&tracker).await;
        }
    )+};
}
pub(crate) use conformance_tests;

pub const LABELS: [&str; 2] = ["ui", "bug"];

pub const AWKWARD: &str = "Robert'); DROP TABLE issues; -- \"100%\" _ \\ $(x) naïve 日本語 🦀";

/// Files an issue under an operation that is named after its title.
pub async fn try_file(tracker: &dyn Tracker, issue: NewIssue) -> Result<IssueKey> {
    tracker.create_issue(&OperationId::new(&issue.title), &issue).await
}

pub async fn file(tracker: &dyn Tracker, issue: NewIssue) -> IssueKey {
    try_file(tracker, issue).await.unwrap()
}

pub async fn get(tracker: &dyn Tracker, key: &IssueKey) -> Issue {
    tracker.issues(std::slice::from_ref(key)).await.unwrap().pop().unwrap()
}

pub async fn titles(tracker: &dyn Tracker, filter: IssueFilter) -> Vec<String> {
    tracker.list_issues(&filter).await.unwrap().into_iter().map(|issue| issue.title).collect()
}

pub fn key(text: &str) -> IssueKey {
    text.parse().unwrap()
}

fn priority(tracker: &dyn Tracker, level: u8) -> Priority {
    if tracker.capabilities().priorities { level.try_into().unwrap() } else { Priority::default() }
}

fn unknown(like: &IssueKey) -> IssueKey {
    format!("{}-999999", like.prefix()).parse().unwrap()
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

pub async fn an_issue_comes_back_as_it_was_filed(tracker: &dyn Tracker) {
    let description = format!("    indented\n\n{AWKWARD}\n");
    let new = NewIssue::builder()
        .title(AWKWARD)
        .description(&description)
        .priority(priority(tracker, 2))
        .labels(strings(&["bug", "ui"]))
        .build();
    let mut issue = get(tracker, &file(tracker, new.clone()).await).await;
    issue.labels.sort();
    assert_eq!((issue.title, issue.description), (new.title, new.description));
    assert_eq!((issue.priority, issue.labels), (new.priority, new.labels));
    assert_eq!((issue.state, issue.parent, issue.project), (IssueState::Unstarted, None, None));
    assert_eq!(issue.branch_name.is_some(), tracker.capabilities().branch_names);
    assert!(issue.created_at.0 > 0);
}

pub async fn keys_are_found_in_any_case_among_thousands(tracker: &dyn Tracker) {
    let key = file(tracker, NewIssue::titled("Wanted")).await;
    file(tracker, NewIssue::titled("Not wanted")).await;
    let absent = (1000..3000).map(|number| format!("{}-{number}", key.prefix()));
    let present = [key.as_str().to_lowercase(), key.as_str().to_uppercase()];
    let keys: Vec<IssueKey> = absent.chain(present).map(|key| key.parse().unwrap()).collect();

    let found = tracker.issues(&keys).await.unwrap();
    assert_eq!(found.iter().map(|issue| issue.key.as_str()).collect::<Vec<_>>(), [key.as_str()]);
    assert_eq!(tracker.issues(&[]).await, Ok(vec![]));
}

pub async fn a_repeated_operation_makes_nothing_new(tracker: &dyn Tracker) {
    let key = file(tracker, NewIssue::titled("Once")).await;
    assert_eq!(file(tracker, NewIssue::titled("Once")).await, key);
    let twin = tracker.create_issue(&OperationId::new("another"), &NewIssue::titled("Once")).await.unwrap();
    assert_ne!(twin, key);
    assert_eq!(titles(tracker, IssueFilter::default()).await, ["Once", "Once"]);

    for id in ["first", "first", "second"] {
        tracker.comment(&OperationId::new(id), &key, "Hello").await.unwrap();
    }
    assert_eq!(tracker.comments(&key).await.unwrap().len(), 2);
}

pub async fn relations_show_the_other_issue_as_it_stands(tracker: &dyn Tracker) {
    let parent = file(tracker, NewIssue::titled("Parent")).await;
    let sub_issue = |title| NewIssue::builder().title(title).parent(parent.clone());
    let first = file(tracker, sub_issue("First").build()).await;
    let second =
        file(tracker, sub_issue("Second").blocked_by(vec![first.clone(), first.clone()]).build()).await;
    tracker.move_issue(&parent, IssueState::Started).await.unwrap();
    for _repeat in 0..2 {
        tracker.move_issue(&first, IssueState::Completed).await.unwrap();
    }

    let first = IssueLink::new(first, "First", IssueState::Completed);
    let issue = get(tracker, &second).await;
    let begun =
        if tracker.capabilities().workflow_states { IssueState::Started } else { IssueState::Unstarted };
    assert_eq!(issue.parent, Some(IssueLink::new(parent.clone(), "Parent", begun)));
    assert_eq!(issue.blocked_by, std::slice::from_ref(&first));
    assert_eq!(
        get(tracker, &parent).await.sub_issues,
        [first, IssueLink::new(second, "Second", IssueState::Unstarted)]
    );
    assert!(matches!(tracker.move_issue(&unknown(&parent), IssueState::Started).await, Err(NotFound(_))));
}

pub async fn a_bad_issue_files_nothing(tracker: &dyn Tracker) {
    let top = file(tracker, NewIssue::titled("Top")).await;
    let middle = file(tracker, NewIssue::builder().title("Middle").parent(top.clone()).build()).await;
    let bad = || NewIssue::builder().title("Bad");

    for (issue, named) in [
        (bad().parent(unknown(&top)).build(), "-999999"),
        (bad().blocked_by(vec![top.clone(), unknown(&top)]).build(), "-999999"),
        (bad().team("Nobody").build(), "Nobody"),
    ] {
        let result = try_file(tracker, issue).await;
        assert!(matches!(&result, Err(NotFound(message)) if message.contains(named)), "{result:?}");
    }
    for issue in [
        NewIssue::titled(""),
        NewIssue::titled(" \r\n"),
        bad().parent(middle.clone()).blocked_by(vec![middle.clone()]).build(),
        bad().parent(middle).blocked_by(vec![top]).build(),
    ] {
        let result = try_file(tracker, issue).await;
        assert!(matches!(result, Err(Refused(_))), "{result:?}");
    }
    assert_eq!(titles(tracker, IssueFilter::default()).await, ["Top", "Middle"]);
}

pub async fn lists_are_filtered_and_in_priority_order(tracker: &dyn Tracker) {
    let rows: [(&str, u8, &[&str], IssueState); 6] = [
        ("none", 0, &["bug"], IssueState::Backlog),
        ("low", 4, &["bug", "ui"], IssueState::InReview),
        ("urgent", 1, &[], IssueState::Started),
        ("low again", 4, &["ui"], IssueState::Triage),
        ("done", 2, &["bug"], IssueState::Completed),
        ("dropped", 3, &[], IssueState::Cancelled),
    ];
    for (title, level, labels, state) in rows {
        let issue =
            NewIssue::builder().title(title).priority(priority(tracker, level)).labels(strings(labels));
        tracker.move_issue(&file(tracker, issue.build()).await, state).await.unwrap();
    }
    let labelled = |labels| IssueFilter::builder().labels(strings(labels)).build();
    let cases: [(IssueFilter, &[&str]); 5] = [
        (IssueFilter::default(), &["urgent", "low", "low again", "none"]),
        (
            IssueFilter::builder().include_closed(true).build(),
            &["urgent", "done", "dropped", "low", "low again", "none"],
        ),
        (labelled(&["BUG"]), &["low", "none"]),
        (labelled(&["bug", "ui"]), &["low"]),
        (labelled(&["b%"]), &[]),
    ];
    for (filter, expected) in cases {
        let mut expected = expected.to_vec();
        if !tracker.capabilities().priorities {
            expected.sort_by_key(|title| rows.iter().position(|row| row.0 == *title));
        }
        assert_eq!(titles(tracker, filter.clone()).await, expected, "{filter:?}");
    }
}

pub async fn comments_are_kept_in_order(tracker: &dyn Tracker) {
    let key = file(tracker, NewIssue::titled("Discussed")).await;
    let quiet = file(tracker, NewIssue::titled("Quiet")).await;
    let bodies = ["Zebra", AWKWARD, "Aardvark"];
    for body in bodies {
        tracker.comment(&OperationId::new(body), &key, body).await.unwrap();
    }
    let id = OperationId::new("refused");
    assert!(matches!(tracker.comment(&id, &key, " ").await, Err(Refused(_))));
    assert!(matches!(tracker.comment(&id, &unknown(&key), "Hello").await, Err(NotFound(_))));
    assert!(matches!(tracker.comments(&unknown(&key)).await, Err(NotFound(_))));

    let comments = tracker.comments(&key).await.unwrap();
    assert_eq!(comments.iter().map(|comment| &comment.body).collect::<Vec<_>>(), bodies);
    assert_eq!(tracker.comments(&quiet).await, Ok(vec![]));
}

pub async fn teams_name_the_keys_and_narrow_lists(tracker: &dyn Tracker) {
    let [team] = tracker.teams().await.unwrap().try_into().unwrap();
    let key = file(tracker, NewIssue::builder().title("Ours").team(team.key.to_lowercase()).build()).await;
    assert_eq!((key.prefix(), get(tracker, &key).await.team.as_ref()), (&*team.key, Some(&team.key)));

    let of = |team: &str| IssueFilter::builder().team(team).build();
    assert_eq!(titles(tracker, of(&team.key.to_uppercase())).await, ["Ours"]);
    let result = tracker.list_issues(&of("Nobody")).await;
    assert!(matches!(&result, Err(NotFound(message)) if message.contains(&team.key)), "{result:?}");
}

pub async fn a_closed_issue_can_be_reopened(tracker: &dyn Tracker) {
    use IssueState::{Backlog, Cancelled, Completed, InReview, Started, Triage, Unstarted};
    let key = file(tracker, NewIssue::titled("Restless")).await;
    for state in [Started, InReview, Completed, Unstarted, Cancelled, Completed, Backlog, Triage] {
        tracker.move_issue(&key, state).await.unwrap();
        let kept = tracker.capabilities().workflow_states || !state.is_open();
        assert_eq!(get(tracker, &key).await.state, if kept { state } else { Unstarted });
    }
}

pub async fn an_assigned_issue_is_mine(tracker: &dyn Tracker) {
    let key = file(tracker, NewIssue::titled("Taken")).await;
    file(tracker, NewIssue::titled("Free")).await;
    let mine = || titles(tracker, IssueFilter::builder().mine(true).build());
    if !tracker.capabilities().assignees {
        assert!(matches!(tracker.assign_to_me(&key).await, Err(Unsupported(_))));
        return assert_eq!(mine().await, ["Taken", "Free"]);
    }
    assert_eq!(get(tracker, &key).await.assignee, None);
    for _repeat in 0..2 {
        tracker.assign_to_me(&key).await.unwrap();
    }
    let assignee = get(tracker, &key).await.assignee.unwrap();
    assert_eq!((Some(assignee.name), assignee.is_me), (tracker.whoami().await.unwrap(), true));
    assert_eq!(mine().await, ["Taken"]);
    assert!(matches!(tracker.assign_to_me(&unknown(&key)).await, Err(NotFound(_))));
}

pub async fn only_what_it_lacks_is_unsupported(tracker: &dyn Tracker) {
    let (can, key) = (tracker.capabilities(), file(tracker, NewIssue::titled("Any")).await);
    let urgent = NewIssue::builder().title("Urgent").priority(1.try_into().unwrap()).build();
    for (capable, result) in [
        (can.links, tracker.link(&key, "https://forge.test/pull/1", "Pull request").await),
        (can.priorities, try_file(tracker, urgent).await.map(drop)),
        (can.projects, tracker.create_project(&OperationId::new("p"), "Launch", "").await.map(drop)),
        (
            can.projects,
            try_file(tracker, NewIssue::builder().title("In").project("Launch").build()).await.map(drop),
        ),
        (
            can.projects,
            tracker.list_issues(&IssueFilter::builder().project("Launch").build()).await.map(drop),
        ),
    ] {
        assert!(matches!((capable, &result), (true, Ok(())) | (false, Err(Unsupported(_)))), "{result:?}");
    }
}
