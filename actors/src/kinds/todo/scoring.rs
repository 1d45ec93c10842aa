//! Reduces reviews, tasks, issues, milestones and projects to one shape, and scores each by plain rules.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use coli_protocol::{
    Issue, IssueKey, IssueState, Need, Project, ProjectHealth, PullRequestState, Review, State, Status, Task,
    Timestamp, TodoFact, TodoItem, TodoSubject, Urgency,
};

use crate::settings::Settings;

const MAX_ITEMS: usize = 200;
/// A review is due after one working day.
const REVIEW_DUE_HOURS: u64 = 8;
/// A milestone further off than this is no row of its own.
const MILESTONE_HORIZON_DAYS: i32 = 14;

pub struct Sources<'a> {
    pub state: &'a State,
    /// The open issues that are the operator's.
    pub issues: &'a [Issue],
    pub projects: &'a [Project],
    pub settings: &'a Settings,
    pub now: Timestamp,
}

/// For each issue, the open ones that it blocks.
type Waiters<'a> = HashMap<&'a IssueKey, Vec<&'a IssueKey>>;

struct Row {
    key: String,
    subject: TodoSubject,
    title: String,
    url: Option<String>,
    next: &'static str,
    facts: Vec<TodoFact>,
}

/// The highest score comes first.
pub fn score(sources: &Sources<'_>) -> Vec<TodoItem> {
    let state = sources.state;
    let waiters = sources.waiters();
    let rows = (state.reviews().filter_map(|review| sources.review(review)))
        .chain(state.tasks().filter_map(|task| sources.task(task, &waiters)))
        .chain(sources.issues.iter().map(|issue| sources.issue(issue, &waiters)))
        .chain(sources.projects.iter().flat_map(|project| sources.project(project)));
    let mut items = Vec::from_iter(rows.filter(|row| !row.subject.is_handled(state)).map(Row::scored));
    items.sort_by_key(|item| Reverse(item.score));
    items.truncate(MAX_ITEMS);
    items
}

impl Row {
    fn scored(self) -> TodoItem {
        let score = self.facts.iter().map(|fact| fact.points).sum();
        let urgency = match score {
            70.. => Urgency::Now,
            40.. => Urgency::Soon,
            _ => Urgency::Later,
        };
        let reason = Vec::from_iter(self.facts.iter().map(|fact| fact.text.as_str())).join("; ");
        let item =
            TodoItem::builder().key(self.key).subject(self.subject).title(self.title).maybe_url(self.url);
        item.next(self.next).reason(reason).score(score).urgency(urgency).facts(self.facts).build()
    }
}

impl<'a> Sources<'a> {
    fn review(&self, review: &Review) -> Option<Row> {
        let (next, fact, points) = match Need::of_review(review)? {
            Need::Post if review.pr.is_none() => {
                ("Send its findings to the agent", "its review is written", 45)
            }
            Need::Post => ("Read the findings and post", "its review is written", 50),
            Need::ReviewAgain if review.is_outdated() => ("Review it again", "its author has pushed", 40),
            Need::ReviewAgain => ("Review it again", "you were asked again", 40),
            _ if review.error.is_some() => ("Start its review again", "its review did not finish", 40),
            _ => ("Review it", "your review is wanted", 40),
        };
        Some(Row {
            key: format!("review:{}", review.key),
            subject: TodoSubject::Review { key: review.key.clone() },
            title: review.title.clone(),
            url: review.pr.as_ref().map(|pr| pr.url.clone()),
            next,
            facts: [TodoFact::new(fact, points)].into_iter().chain(self.review_clock(review)).collect(),
        })
    }

    fn review_clock(&self, review: &Review) -> Option<TodoFact> {
        let pr = review.pr.as_ref()?;
        let stale = self.settings.todo.stale;
        let untouched = self.now.since(pr.updated_at);
        if pr.state == PullRequestState::Draft {
            return Some(TodoFact::new("it is a draft, so no clock runs", -25));
        }
        if !stale.is_zero() && untouched >= stale {
            let days = count(untouched.as_secs() / (24 * 60 * 60), "day");
            return Some(TodoFact::new(format!("untouched for {days}, so no clock runs"), -25));
        }
        let hours = self.settings.calendar.working_time(pr.requested_at?, self.now).as_secs() / (60 * 60);
        let asked = format!("asked {} ago", count(hours, "working hour"));
        let points = 2 * hours.min(2 * REVIEW_DUE_HOURS) as i32;
        Some(match hours {
            REVIEW_DUE_HOURS.. => TodoFact::new(format!("late: {asked}"), points + 15),
            _ => TodoFact::new(asked, points),
        })
    }

    fn task(&self, task: &Task, waiters: &Waiters<'_>) -> Option<Row> {
        let is_draft = task.open_pr().is_some_and(|pr| pr.state == PullRequestState::Draft);
        let (next, fact, points) = match Need::of_task(task)? {
            Need::Answer => ("Answer its question", "it waits for your answer", 80),
            Need::Mend => ("See why it failed, and resume it", "it has failed", 65),
            Need::Heed => ("Look at its alert", "it has an alert", 60),
            Need::Decide if is_draft => ("Read the draft, and promote it", "its draft is open", 50),
            Need::Decide => ("Land it, or find a reviewer", "it is promoted", 35),
            Need::Resume => ("Resume it", "it was stopped", 35),
            _ => ("Work on it, or hand it to an agent", "it was dispatched manually", 30),
        };
        let issue = self.issues.iter().find(|issue| issue.key == task.key);
        let facts = [TodoFact::new(fact, points)]
            .into_iter()
            .chain(issue.into_iter().flat_map(|issue| self.weight(issue)));
        Some(Row {
            key: format!("task:{}", task.key),
            subject: TodoSubject::Task { key: task.key.clone() },
            title: task.title.clone(),
            url: task.open_pr().and_then(|pr| pr.url.clone()).or(task.url.clone()),
            next,
            facts: facts.chain(unblocks(&task.key, waiters)).collect(),
        })
    }

    fn issue(&self, issue: &Issue, waiters: &Waiters<'_>) -> Row {
        let blockers = issue.blocked_by.iter().filter(|it| it.state.is_open() && !self.is_done(&it.key));
        let (next, fact, points) = match (crate::support::text::list(blockers.map(|it| &it.key)), issue.state)
        {
            (blockers, _) if !blockers.is_empty() => {
                ("Clear its blockers", format!("blocked by {blockers}"), -15)
            }
            (_, IssueState::Started | IssueState::InReview) => {
                ("Finish it", "you have started it".to_owned(), 25)
            }
            (_, IssueState::Unstarted) => ("Dispatch it", "it is yours".to_owned(), 15),
            _ => ("Dispatch it, or let it go", "it is in the backlog".to_owned(), 0),
        };
        Row {
            key: format!("issue:{}", issue.key),
            subject: TodoSubject::Issue { key: issue.key.clone() },
            title: issue.title.clone(),
            url: issue.url.clone(),
            next,
            facts: [TodoFact::new(fact, points)]
                .into_iter()
                .chain(self.weight(issue))
                .chain(unblocks(&issue.key, waiters))
                .collect(),
        }
    }

    /// Its priority, and the nearer of its own deadline and its milestone's.
    fn weight(&self, issue: &Issue) -> impl Iterator<Item = TodoFact> + use<> {
        let priority = match u8::from(issue.priority) {
            1 => Some(TodoFact::new("urgent", 30)),
            2 => Some(TodoFact::new("high priority", 15)),
            4 => Some(TodoFact::new("low priority", -5)),
            _ => None,
        };
        let project = self.projects.iter().filter(|it| Some(&it.name) == issue.project.as_ref());
        let milestone =
            project.flat_map(|it| &it.milestones).find(|it| Some(&it.name) == issue.milestone.as_ref());
        let days = issue.due_date.iter().chain(milestone.and_then(|it| it.target_date.as_ref()));
        priority.into_iter().chain(days.filter_map(|day| self.days_until(day)).min().map(deadline))
    }

    /// Its milestones that are near, and itself if it is in trouble. Only one with the operator's issues counts.
    fn project(&self, project: &Project) -> Vec<Row> {
        let own = Vec::from_iter(
            self.issues
                .iter()
                .filter(|it| it.project.as_ref() == Some(&project.name) && !self.is_done(&it.key)),
        );
        let milestones = project.milestones.iter().filter_map(|milestone| {
            let days = self
                .days_until(milestone.target_date.as_ref()?)
                .filter(|days| *days <= MILESTONE_HORIZON_DAYS)?;
            let issues = Vec::from_iter(
                own.iter()
                    .filter(|it| it.milestone.as_ref() == Some(&milestone.name))
                    .map(|it| it.key.clone()),
            );
            Some(Row {
                key: format!("milestone:{}/{}", project.id, milestone.name),
                title: format!("{}: {}", project.name, milestone.name),
                url: project.url.clone(),
                next: "Check that it can be met",
                facts: vec![
                    TodoFact::new(format!("{} open", count(issues.len() as u64, "issue")), 20),
                    deadline(days),
                ],
                subject: TodoSubject::Milestone { project: project.id.clone(), issues },
            })
        });
        let trouble = match project.health {
            _ if own.is_empty() => None,
            Some(ProjectHealth::OffTrack) => Some(TodoFact::new("it is off track", 55)),
            Some(ProjectHealth::AtRisk) => Some(TodoFact::new("it is at risk", 40)),
            _ => None,
        };
        let itself = trouble.map(|fact| Row {
            key: format!("project:{}", project.id),
            subject: TodoSubject::Project { project: project.id.clone() },
            title: project.name.clone(),
            url: project.url.clone(),
            next: "Replan it, and post an update",
            facts: vec![fact],
        });
        milestones.chain(itself).collect()
    }

    fn waiters(&self) -> Waiters<'a> {
        let of_issues =
            self.issues.iter().flat_map(|issue| issue.blocked_by.iter().map(move |it| (&it.key, &issue.key)));
        let of_tasks =
            self.state.tasks().filter(|task| !task.status.is_finished()).flat_map(|task| {
                task.blockers.iter().filter(|it| it.open).map(move |it| (&it.key, &task.key))
            });
        let mut waiters = Waiters::new();
        for (blocker, waiter) in of_issues.chain(of_tasks).filter(|(_, waiter)| !self.is_done(waiter)) {
            waiters.entry(blocker).or_default().push(waiter);
        }
        waiters
    }

    fn is_done(&self, key: &IssueKey) -> bool {
        self.state.task(key).is_some_and(|task| task.status == Status::Done)
    }

    fn days_until(&self, day: &str) -> Option<i32> {
        self.settings.calendar.days_until(day, self.now)
    }
}

/// What waits for it, directly or through others.
fn unblocks(key: &IssueKey, waiters: &Waiters<'_>) -> Option<TodoFact> {
    let mut found = BTreeSet::new();
    let mut unvisited = vec![key];
    while let Some(blocker) = unvisited.pop() {
        unvisited.extend(
            waiters
                .get(blocker)
                .into_iter()
                .flatten()
                .filter(|waiter| **waiter != key && found.insert(**waiter)),
        );
    }
    let waiting = found.len();
    (waiting > 0).then(|| {
        TodoFact::new(format!("unblocks {}", count(waiting as u64, "issue")), 8 * waiting.min(5) as i32)
    })
}

fn deadline(days: i32) -> TodoFact {
    let span = count(days.unsigned_abs().into(), "day");
    match days {
        ..0 => TodoFact::new(format!("{span} overdue"), 55),
        0 => TodoFact::new("due today", 50),
        1 => TodoFact::new("due tomorrow", 35),
        2..=7 => TodoFact::new(format!("due in {span}"), 20),
        _ => TodoFact::new(format!("due in {span}"), 0),
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
