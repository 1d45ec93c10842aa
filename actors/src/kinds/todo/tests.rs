//! Scoring, and what a ranking can do to its result.

use std::time::Duration;

use coli_protocol::*;
use serde_json::json;

use super::ranking;
use super::scoring::{Sources, score};
use crate::settings::Settings;

/// Monday 2026-03-02, 14:00 UTC.
const NOW: Timestamp = Timestamp(1_772_460_000_000);

#[derive(Default)]
struct Desk {
    state: State,
    issues: Vec<Issue>,
    projects: Vec<Project>,
}

fn key(number: u32) -> IssueKey {
    format!("T-{number}").parse().unwrap()
}

fn hours_ago(hours: u64) -> Timestamp {
    Timestamp(NOW.0 - hours * 3_600_000)
}

impl Desk {
    fn issue(&mut self, number: u32) -> &mut Issue {
        self.issues.push_mut(Issue::builder().key(key(number)).title("").build())
    }

    fn task(&mut self, number: u32, status: Status) {
        let task = Task::builder().key(key(number)).title("").repo("").repo_path("/").status(status).build();
        self.state
            .apply(&Change::Task { key: key(number), change: TaskChange::Created { task: task.into() } })
            .unwrap();
    }

    fn review(
        &mut self,
        number: u32,
        asked_hours_ago: u64,
        edit: impl FnOnce(&mut Review, &mut ReviewedPull),
    ) {
        let key: ReviewKey = format!("a/b#{number}").parse().unwrap();
        let pr = ReviewedPull::builder()
            .id("")
            .forge("")
            .url("")
            .author("")
            .state(PullRequestState::Ready)
            .base("")
            .head("h");
        let mut pr = pr.updated_at(NOW).requested_at(hours_ago(asked_hours_ago)).build();
        let mut review = Review::builder()
            .key(key.clone())
            .title("")
            .status(ReviewStatus::Requested)
            .status_since(NOW)
            .build();
        edit(&mut review, &mut pr);
        review.pr = Some(pr);
        self.state
            .apply(&Change::Review {
                key,
                change: ReviewChange::Saved { review: review.into(), is_turn_over: false },
            })
            .unwrap();
    }

    fn items(&self) -> Vec<TodoItem> {
        let mut settings = Settings::default();
        settings.todo.stale = Duration::from_hours(14 * 24);
        score(&Sources {
            state: &self.state,
            issues: &self.issues,
            projects: &self.projects,
            settings: &settings,
            now: NOW,
        })
    }

    fn rows(&self) -> Vec<String> {
        self.items().iter().map(|it| format!("{} {} {}", it.key, it.score, it.reason)).collect()
    }
}

#[test]
fn the_review_clock_skips_the_weekend_and_stops_for_drafts_and_stale_work() {
    let mut desk = Desk::default();
    desk.review(1, 70, |_, _| {});
    desk.review(2, 76, |_, _| {});
    desk.review(3, 76, |_, pr| pr.state = PullRequestState::Draft);
    desk.review(4, 500, |_, pr| pr.updated_at = hours_ago(400));
    assert_eq!(
        desk.rows(),
        [
            "review:a/b#2 79 your review is wanted; late: asked 12 working hours ago",
            "review:a/b#1 52 your review is wanted; asked 6 working hours ago",
            "review:a/b#3 15 your review is wanted; it is a draft, so no clock runs",
            "review:a/b#4 15 your review is wanted; untouched for 16 days, so no clock runs",
        ]
    );
}

#[test]
fn a_row_is_handled_exactly_when_it_would_not_be_listed() {
    let posted = |hours, verdict, commit: &'static str| {
        move |review: &mut Review, _: &mut ReviewedPull| {
            review.status = ReviewStatus::Posted;
            review.commit = Some(commit.into());
            review.posts =
                vec![PostedReview::builder().verdict(verdict).commit(commit).at(hours_ago(hours)).build()];
        }
    };
    let mut desk = Desk::default();
    (1..=4).for_each(|number| desk.review(number, 2, |_, _| {}));
    (1..=3).for_each(|number| _ = desk.issue(number));
    let before = desk.items();
    desk.review(1, 2, posted(1, ReviewVerdict::Comment, "h"));
    desk.review(2, 2, posted(3, ReviewVerdict::Comment, "h"));
    desk.review(3, 2, posted(1, ReviewVerdict::RequestChanges, "older"));
    desk.review(4, 2, posted(1, ReviewVerdict::Approve, "older"));
    desk.task(1, Status::Working);
    desk.task(2, Status::NeedsInput);

    let open = before.iter().filter(|it| !it.is_handled(&desk.state)).map(|it| &it.key);
    assert_eq!(Vec::from_iter(open), ["review:a/b#2", "review:a/b#3", "issue:T-3"]);
    assert_eq!(
        Vec::from_iter(desk.items().iter().map(|it| &it.key)),
        ["task:T-2", "review:a/b#2", "review:a/b#3", "issue:T-3"]
    );
}

#[test]
fn what_a_task_unblocks_raises_it_even_through_a_cycle() {
    let mut desk = Desk::default();
    (1..=2).for_each(|number| desk.task(number, Status::Error));
    for (waiter, blocker) in [(3, 2), (4, 3), (2, 4)] {
        desk.issue(waiter).blocked_by = vec![IssueLink::new(key(blocker), "", IssueState::Started)];
    }
    assert_eq!(
        desk.rows()[..2],
        ["task:T-2 81 it has failed; unblocks 2 issues", "task:T-1 65 it has failed"]
    );
}

#[test]
fn issues_that_share_a_deadline_make_a_milestone_row() {
    let mut desk = Desk::default();
    let milestones = [("Beta", "2026-03-03"), ("Lone", "2026-03-01")]
        .map(|(name, day)| Milestone::builder().name(name).target_date(day).build());
    let project = |id: &str| Project::builder().id(ProjectId::new(id)).name(id).health(ProjectHealth::AtRisk);
    desk.projects = vec![project("P").milestones(milestones.into()).build(), project("Others").build()];
    for (number, milestone) in [(1, "Beta"), (2, "Beta"), (3, "Lone")] {
        let issue = desk.issue(number);
        issue.project = Some("P".into());
        issue.milestone = Some(milestone.into());
    }
    desk.issues[1].due_date = Some("2026-03-02".into());
    assert_eq!(
        desk.rows(),
        [
            "issue:T-3 70 it is yours; 1 day overdue",
            "issue:T-2 65 it is yours; due today",
            "milestone:P/Beta 55 2 issues open; due tomorrow",
            "issue:T-1 50 it is yours; due tomorrow",
            "project:P 40 it is at risk",
        ]
    );
}

#[test]
fn a_ranking_reorders_rewords_and_leaves_out_but_never_adds() {
    let mut desk = Desk::default();
    (1..=3).for_each(|number| _ = desk.issue(number));
    let offered = desk.items();
    let answer = json!({"items": [
        {"key": "issue:T-3", "next": "Go\u{1b}\nnow", "title": "Forged", "url": "https://elsewhere"},
        {"key": "issue:T-9"}, {"key": "issue:T-1", "reason": " "}, {"key": "issue:T-3"},
    ]});
    let mut expected = [2, 0, 1].map(|place| offered[place].clone());
    expected[0].next = "Go now".into();
    expected[2].is_left_out = true;
    assert_eq!(ranking::apply(&offered, answer), Ok((expected.into(), 1)));
    for useless in [json!(null), json!({"items": []}), json!({"items": [{"key": "issue:T-9"}]})] {
        assert!(ranking::apply(&offered, useless).is_err());
    }
}
