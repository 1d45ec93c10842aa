//! What every [`Tracker`] must do. Each case takes an empty one that has the capabilities it uses.

use coli_protocol::{
    Issue, IssueFilter, IssueKey, IssueLink, IssueState, Milestone, NewIssue, OperationId, Priority, Project,
    ProjectId,
};
use coli_providers::ProviderError::{NotFound, Refused};
use coli_providers::Result;
use coli_providers::tracker::Tracker;

/// Makes a test of each case. `$open` is an async function that gives a tracker, and something to
/// keep for as long as the tracker is used.
macro_rules! conformance_tests {
    ($open:path) => {
        $crate::tracker_conformance::conformance_tests!($open =>
            an_issue_comes_back_as_it_was_filed
            keys_are_found_in_any_case_among_thousands
            a_repeated_operation_makes_nothing_new
            relations_show_the_other_issue_as_it_stands
            a_bad_issue_files_nothing
            lists_are_filtered_and_in_priority_order
            comments_are_kept_in_order
            projects_have_unique_names_and_pass_to_sub_issues
            milestones_are_saved_by_name_with_a_real_day
            documents_are_saved_by_title
        );
    };
    ($open:path => $($case:ident)+) => {$(
        #[tokio::test]
        async fn $case() {
            let (tracker, _keep) = $open().await;
            $crate::tracker_conformance::$case(&tracker).await;
        }
    )+};
}
pub(crate) use conformance_tests;

const AWKWARD: &str = "Robert'); DROP TABLE issues; -- \"100%\" _ \\ $(x) naïve 日本語 🦀";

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

async fn project(tracker: &dyn Tracker, name: &str) -> Project {
    tracker.create_project(&OperationId::new(format!("project {name}")), name, "The goal.").await.unwrap()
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
        .priority(Priority::try_from(2).unwrap())
        .labels(strings(&["ui", "bug"]))
        .build();
    let issue = get(tracker, &file(tracker, new.clone()).await).await;
    assert_eq!((issue.title, issue.description), (new.title, new.description));
    assert_eq!((issue.priority, issue.labels), (new.priority, new.labels));
    assert_eq!((issue.state, issue.parent, issue.project), (IssueState::Unstarted, None, None));
    assert!(issue.created_at.0 > 0);
}

pub async fn keys_are_found_in_any_case_among_thousands(tracker: &dyn Tracker) {
    let key = file(tracker, NewIssue::titled("Wanted")).await;
    file(tracker, NewIssue::titled("Not wanted")).await;
    let absent = (1000..41_000).map(|number| format!("{}-{number}", key.prefix()));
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

    let made = project(tracker, "Launch").await;
    assert_eq!(project(tracker, "Launch").await, made);
    assert_eq!(tracker.projects().await.unwrap(), [made]);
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
    assert_eq!(issue.parent, Some(IssueLink::new(parent.clone(), "Parent", IssueState::Started)));
    assert_eq!(issue.blocked_by, std::slice::from_ref(&first));
    assert_eq!(
        get(tracker, &parent).await.sub_issues,
        [first, IssueLink::new(second, "Second", IssueState::Unstarted)]
    );
    assert!(matches!(tracker.move_issue(&unknown(&parent), IssueState::Started).await, Err(NotFound(_))));
}

pub async fn a_bad_issue_files_nothing(tracker: &dyn Tracker) {
    project(tracker, "Launch").await;
    let top = file(tracker, NewIssue::titled("Top")).await;
    let middle = file(tracker, NewIssue::builder().title("Middle").parent(top.clone()).build()).await;
    let bad = || NewIssue::builder().title("Bad");

    for (issue, named) in [
        (bad().parent(unknown(&top)).build(), "-999999"),
        (bad().blocked_by(vec![top.clone(), unknown(&top)]).build(), "-999999"),
        (bad().project("Lunch").build(), "Lunch"),
        (bad().project("Launch").milestone("Beta").build(), "Beta"),
        (bad().milestone("Beta").build(), "Beta"),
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
            NewIssue::builder().title(title).priority(level.try_into().unwrap()).labels(strings(labels));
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

pub async fn projects_have_unique_names_and_pass_to_sub_issues(tracker: &dyn Tracker) {
    let summer = project(tracker, "Été").await;
    project(tracker, "Winter").await;
    assert_eq!(summer.description, "The goal.");
    for name in ["ÉTÉ", " "] {
        let result = tracker.create_project(&OperationId::new(name), name, "").await;
        assert!(matches!(result, Err(Refused(_))), "{result:?}");
    }

    let issue = |title| NewIssue::builder().title(title);
    let parent = file(tracker, issue("By name").project("éTÉ").build()).await;
    file(tracker, issue("By id").project(summer.id.as_str()).build()).await;
    file(tracker, issue("Inherits").parent(parent.clone()).build()).await;
    file(tracker, issue("Has its own").parent(parent.clone()).project("Winter").build()).await;
    file(tracker, issue("In none").build()).await;

    let within = |project| IssueFilter::builder().project(project).build();
    for name in ["été", summer.id.as_str()] {
        assert_eq!(titles(tracker, within(name)).await, ["By name", "By id", "Inherits"]);
    }
    assert_eq!(get(tracker, &parent).await.project.as_deref(), Some("Été"));
    assert!(matches!(tracker.list_issues(&within("Spring")).await, Err(NotFound(_))));
}

pub async fn milestones_are_saved_by_name_with_a_real_day(tracker: &dyn Tracker) {
    let id = project(tracker, "Launch").await.id;
    let milestone = |name, day: Option<&str>| Milestone::builder().name(name).maybe_target_date(day).build();
    let expected = [milestone("Beta", Some("2028-02-29")), milestone("Alpha", None)];
    tracker.save_milestone(&id, &milestone("Beta", Some("2027-01-31"))).await.unwrap();
    let key =
        file(tracker, NewIssue::builder().title("Due").project("Launch").milestone("beta").build()).await;
    for milestone in &expected {
        tracker.save_milestone(&id, milestone).await.unwrap();
    }
    for day in ["2027-02-29", "2027-13-01", "2027-1-5", "20270105", "01/02/2027", "2027-01-05T10:00", ""] {
        assert!(
            matches!(tracker.save_milestone(&id, &milestone("Beta", Some(day))).await, Err(Refused(_))),
            "{day}"
        );
    }
    assert!(matches!(tracker.save_milestone(&id, &milestone("", None)).await, Err(Refused(_))));
    assert!(matches!(tracker.save_milestone(&ProjectId::new("none"), &expected[0]).await, Err(NotFound(_))));

    assert_eq!(tracker.projects().await.unwrap()[0].milestones, expected);
    assert_eq!(get(tracker, &key).await.milestone.as_deref(), Some("Beta"));
    project(tracker, "Other").await;
    let elsewhere = NewIssue::builder().title("Elsewhere").project("Other").milestone("Beta").build();
    assert!(matches!(try_file(tracker, elsewhere).await, Err(NotFound(_))));
}

pub async fn documents_are_saved_by_title(tracker: &dyn Tracker) {
    let (id, other) = (project(tracker, "Launch").await.id, project(tracker, "Other").await.id);
    for (title, content) in [("Plan", "Draft"), ("Notes", ""), ("Plan", AWKWARD)] {
        tracker.save_document(&id, title, content).await.unwrap();
    }
    let nowhere = ProjectId::new("none");
    assert!(matches!(tracker.save_document(&id, "", "Text").await, Err(Refused(_))));
    assert!(matches!(tracker.save_document(&nowhere, "Plan", "Text").await, Err(NotFound(_))));
    assert!(matches!(tracker.documents(&nowhere).await, Err(NotFound(_))));

    let documents = tracker.documents(&id).await.unwrap();
    let saved: Vec<_> = documents.iter().map(|document| (&*document.title, &*document.content)).collect();
    assert_eq!(saved, [("Plan", AWKWARD), ("Notes", "")]);
    assert_eq!(tracker.documents(&other).await, Ok(vec![]));
}
