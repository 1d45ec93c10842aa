//! From a draft's fence to a graph that can be approved, or to all that is wrong with it.

use std::collections::BTreeSet;

use coli_protocol::fence::{self, FenceError};
use coli_protocol::{Milestone, Plan, PlannedIssue, Priority, Scope, is_model_name};
use serde::Deserialize;
use serde_json::json;

use crate::settings::{Agents, Settings};
use crate::support::digest::Digest;
use crate::support::text::{clip, list, one_line};
use crate::support::waves::waves;

const MAX_ISSUES: usize = 100;
const MAX_TITLE_CHARS: usize = 200;
/// Of problems and of overlaps. Each is in every snapshot.
const MAX_REPORTED: usize = 30;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `issues`")]
struct Written {
    milestones: Option<Vec<WrittenMilestone>>,
    issues: Vec<WrittenIssue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "an object with a `name`")]
struct WrittenMilestone {
    name: String,
    target_date: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "an object with a `title`")]
struct WrittenIssue {
    title: String,
    description: Option<String>,
    milestone: Option<String>,
    blocked_by: Option<Vec<String>>,
    scope: Option<Vec<String>>,
    repo: Option<String>,
    model: Option<String>,
    priority: Option<Priority>,
}

/// The form in which titles and names are compared.
pub fn folded(name: &str) -> String {
    one_line(name).to_lowercase()
}

/// Sets all that follows from the plan's draft and the settings: its graph and its seal, or its problems.
pub fn validate(plan: &mut Plan, settings: &Settings, agents: &Agents) {
    let mut check = Check { plan, settings, agents, problems: Vec::new() };
    let graph = check.graph();
    let mut problems = check.problems;
    let graph = if problems.is_empty() { graph } else { None };
    problems.truncate(MAX_REPORTED);
    let sealed = json!([plan.id, plan.revision, plan.title, plan.repo_path.to_string_lossy(), plan.draft]);
    plan.hash = graph.as_ref().map(|_| Digest::of(&sealed.to_string()).0);
    let (milestones, issues) = graph.unwrap_or_default();
    plan.milestones = milestones;
    plan.issues = issues;
    plan.overlaps = overlaps(&plan.issues);
    plan.problems = problems;
}

struct Check<'a> {
    plan: &'a Plan,
    settings: &'a Settings,
    agents: &'a Agents,
    problems: Vec<String>,
}

impl Check<'_> {
    fn graph(&mut self) -> Option<(Vec<Milestone>, Vec<PlannedIssue>)> {
        let Written { milestones, issues } =
            match self.plan.parts().and_then(|_| fence::locate(&self.plan.draft, "plan")) {
                Ok(fence) => fence.content,
                Err(FenceError::Missing(_)) => {
                    return self.object("The draft has no `plan` fence yet.".to_owned());
                }
                Err(error) => return self.object(error.to_string()),
            };
        let milestones = milestones.unwrap_or_default();
        if issues.is_empty() || issues.len().max(milestones.len()) > MAX_ISSUES {
            return self.object(format!(
                "A plan has from 1 to {MAX_ISSUES} issues, and no more milestones than that."
            ));
        }
        let milestones = Vec::from_iter(milestones.into_iter().map(|it| self.milestone(it)));
        let titles = Vec::from_iter(issues.iter().map(|it| one_line(&it.title)));
        let names = Vec::from_iter(milestones.iter().map(|it| it.name.clone()));
        self.require_distinct("issue", "title", &titles);
        self.require_distinct("milestone", "name", &names);
        let mut issues = Vec::from_iter(issues.into_iter().map(|it| self.issue(it, &titles, &names)));
        match waves(&blockers_of(&issues)) {
            Ok(waves) => issues.iter_mut().zip(waves).for_each(|(issue, wave)| issue.wave = wave),
            Err(cycle) => {
                let names = Vec::from_iter(
                    cycle.iter().chain(cycle.first()).map(|place| format!("{:?}", titles[*place])),
                );
                return self.object(format!("There is a cycle: {}.", names.join(" waits for ")));
            }
        }
        issues.sort_by_key(|issue| issue.wave);
        Some((milestones, issues))
    }

    fn object<T>(&mut self, problem: String) -> Option<T> {
        self.problems.push(clip(&problem, 5 * MAX_TITLE_CHARS));
        None
    }

    fn require_distinct(&mut self, what: &str, field: &str, names: &[String]) {
        for (name, number) in names.iter().zip(1..) {
            let first = names
                .iter()
                .position(|other| folded(other) == folded(name))
                .map_or(number, |place| place + 1);
            if name.is_empty() || name.chars().count() > MAX_TITLE_CHARS {
                self.problems.push(format!(
                    "The {field} of {what} {number} needs from 1 to {MAX_TITLE_CHARS} characters."
                ));
            } else if first != number {
                self.problems
                    .push(format!("The {what}s {first} and {number} have the same {field}, {name:?}."));
            }
        }
    }

    fn milestone(&mut self, WrittenMilestone { name, target_date }: WrittenMilestone) -> Milestone {
        let is_day =
            |day: &String| day.parse::<jiff::civil::Date>().is_ok_and(|date| date.to_string() == *day);
        let day = target_date.and_then(|day| {
            if is_day(&day) {
                Some(day)
            } else {
                self.object(format!("{name:?}: the `targetDate` {day:?} is no day, such as 2030-01-31."))
            }
        });
        Milestone::builder().name(one_line(&name)).maybe_target_date(day).build()
    }

    fn issue(&mut self, written: WrittenIssue, titles: &[String], milestones: &[String]) -> PlannedIssue {
        let title = one_line(&written.title);
        let Self { plan, settings, agents, .. } = *self;
        let mut known = |what: &str, name: &str, among: &[String], hint: &str| match among
            .iter()
            .find(|it| folded(it) == folded(name))
        {
            Some(found) => Some(found.clone()),
            None => self.object(format!("{title:?}: the {what} {name:?} is not {hint}.")),
        };
        let repos = BTreeSet::from_iter(
            settings.repos.iter().map(|it| &it.name).chain(settings.repos.is_empty().then_some(&plan.repo)),
        );
        let repos = Vec::from_iter(repos.into_iter().cloned());
        let repo = known(
            "repository",
            written.repo.as_ref().unwrap_or(&plan.repo),
            &repos,
            &format!("one of {}", list(&repos)),
        );
        let milestone = written
            .milestone
            .and_then(|name| known("milestone", &name, milestones, "among the plan's `milestones`"));
        let blocked_by = written
            .blocked_by
            .iter()
            .flatten()
            .filter_map(|name| known("blocker", name, titles, "the title of an issue of the plan"));
        let blocked_by = BTreeSet::from_iter(blocked_by);
        let scope = Scope::try_from(written.scope.unwrap_or_default())
            .map_or_else(|cause| self.object(format!("{title:?}: {cause}.")), Some);
        let model = written.model.and_then(|model| match is_model_name(&model) && agents.knows(&model, settings) {
            true => Some(model),
            false => self.object(format!("{title:?}: no runtime knows the model {model:?}. Write it as RUNTIME/MODEL, with one of {}.", list(agents.names()))),
        });
        let key = plan
            .filed()
            .find(|(_, filed)| folded(&filed.title) == folded(&title))
            .map(|(key, _)| key.clone());
        PlannedIssue::builder()
            .title(title)
            .maybe_description(written.description)
            .maybe_milestone(milestone)
            .maybe_priority(written.priority)
            .blocked_by(titles.iter().filter(|it| blocked_by.contains(*it)).cloned().collect())
            .maybe_scope(scope)
            .repo(repo.unwrap_or_default())
            .maybe_model(model)
            .maybe_key(key)
            .wave(0)
            .build()
    }
}

/// For each issue, the places of its blockers.
pub fn blockers_of(issues: &[PlannedIssue]) -> Vec<Vec<usize>> {
    let place = |title: &String| issues.iter().position(|it| it.title == *title);
    issues.iter().map(|issue| issue.blocked_by.iter().filter_map(place).collect()).collect()
}

/// `issues` are by wave, so each comes after all that it waits for.
fn overlaps(issues: &[PlannedIssue]) -> Vec<String> {
    let mut awaited = Vec::<BTreeSet<usize>>::new();
    let mut found = Vec::new();
    for ((place, issue), blockers) in issues.iter().enumerate().zip(blockers_of(issues)) {
        let all =
            BTreeSet::from_iter(blockers.iter().flat_map(|it| awaited[*it].iter().chain([it]).copied()));
        let parallel = (0..place)
            .filter(|it| !all.contains(it))
            .map(|it| &issues[it])
            .filter(|other| other.repo == issue.repo);
        let overlaps = parallel.filter_map(|other| {
            let path = other.scope.overlap(&issue.scope)?;
            Some(format!(
                "{:?} and {:?} overlap in {path}, so they will not run together.",
                other.title, issue.title
            ))
        });
        found.extend(overlaps.take(MAX_REPORTED - found.len()));
        awaited.push(all);
    }
    found
}
