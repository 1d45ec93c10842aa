//! What a [`Tracker`] with projects must do.

use coli_protocol::{IssueFilter, Milestone, NewIssue, OperationId, Project, ProjectHealth, ProjectId};
use coli_providers::ProviderError::{NotFound, Refused};
use coli_providers::tracker::Tracker;

use crate::tracker_conformance::{AWKWARD, file, get, titles, try_file};

macro_rules! project_tests {
    ($open:path) => {
        $crate::tracker_conformance::conformance_tests!($open, tracker_conformance_projects =>
            a_repeated_operation_makes_no_second_project
            an_unknown_project_or_milestone_files_nothing
            projects_have_unique_names_and_pass_to_sub_issues
            milestones_are_saved_by_name_with_a_real_day
            documents_are_saved_by_title
            a_blocker_is_added_once_to_an_issue_that_exists
            a_report_without_health_keeps_the_projects_health
        );
    };
}
pub(crate) use project_tests;

pub async fn project(tracker: &dyn Tracker, name: &str) -> Project {
    tracker.create_project(&OperationId::new(format!("project {name}")), name, "The goal.").await.unwrap()
}

pub async fn a_repeated_operation_makes_no_second_project(tracker: &dyn Tracker) {
    let made = project(tracker, "Launch").await;
    assert_eq!(project(tracker, "Launch").await, made);
    assert_eq!(tracker.projects().await.unwrap(), [made]);
}

pub async fn an_unknown_project_or_milestone_files_nothing(tracker: &dyn Tracker) {
    project(tracker, "Launch").await;
    let bad = || NewIssue::builder().title("Bad");
    for (issue, named) in [
        (bad().project("Lunch").build(), "Lunch"),
        (bad().project("Launch").milestone("Beta").build(), "Beta"),
        (bad().milestone("Beta").build(), "Beta"),
    ] {
        let result = try_file(tracker, issue).await;
        assert!(matches!(&result, Err(NotFound(message)) if message.contains(named)), "{result:?}");
    }
    assert_eq!(tracker.list_issues(&IssueFilter::default()).await, Ok(vec![]));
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

pub async fn a_report_without_health_keeps_the_projects_health(tracker: &dyn Tracker) {
    let (launch, other) = (project(tracker, "Launch").await, project(tracker, "Other").await);
    assert_eq!(launch.health, None);
    let (at_risk, off_track) = (Some(ProjectHealth::AtRisk), Some(ProjectHealth::OffTrack));
    for (body, health) in [("Stuck", off_track), ("Slow", at_risk), ("Stuck", off_track), (AWKWARD, None)] {
        tracker.post_project_update(&OperationId::new(body), &launch.id, body, health).await.unwrap();
    }
    let (id, nowhere) = (OperationId::new("refused"), ProjectId::new("none"));
    assert!(matches!(tracker.post_project_update(&id, &launch.id, " ", None).await, Err(Refused(_))));
    assert!(matches!(tracker.post_project_update(&id, &nowhere, "Text", None).await, Err(NotFound(_))));

    let updates = tracker.project_updates(&launch.id).await.unwrap();
    let posted: Vec<_> = updates.iter().map(|update| (&*update.body, update.health)).collect();
    assert_eq!(posted, [("Stuck", off_track), ("Slow", at_risk), (AWKWARD, at_risk)]);
    let projects = tracker.projects().await.unwrap();
    assert_eq!(projects.iter().map(|project| project.health).collect::<Vec<_>>(), [at_risk, None]);
    assert_eq!(tracker.project_updates(&other.id).await, Ok(vec![]));
}

pub async fn a_blocker_is_added_once_to_an_issue_that_exists(tracker: &dyn Tracker) {
    let (first, second) =
        (file(tracker, NewIssue::titled("First")).await, file(tracker, NewIssue::titled("Second")).await);
    for _ in 0..2 {
        tracker.add_blocker(&OperationId::new("block"), &first, &second).await.unwrap();
    }
    assert_eq!(
        Vec::from_iter(get(tracker, &first).await.blocked_by.into_iter().map(|link| link.key)),
        [second]
    );
}
