//! Plans: a row each, or one with its graph.

use coli_client::plans::{design, number, standing, terms, waves};
use coli_protocol::{Plan, PlanStatus, PlannedIssue, ProjectUpdate, State};

use super::{conversation, details, headline, next_steps, section, task, tracker};
use crate::app::App;
use crate::terminal::{self, Text, style};

pub fn table(plans: &[Plan]) -> Text {
    let rows = plans.iter().map(|plan| {
        [
            Text::styled(style::STRONG, &plan.id),
            standing(plan).into(),
            plan.issues.len().to_string().into(),
            plan.repo.as_str().into(),
            plan.title.as_str().into(),
        ]
    });
    terminal::table(["ID", "STATUS", "ISSUES", "REPO", "PROJECT"], rows)
}

/// All that an approval covers, and the conversation.
pub fn whole(app: &App, plan: &Plan, state: &State) -> Text {
    Text::paragraphs([
        facts(plan),
        section("Design", plan.prose().into()),
        section("The tracker's copy", plan.outside_edit.clone().into()),
        conversation(&plan.chat),
        graph(plan, state, true),
        verdict(app, plan),
    ])
}

pub fn summary(app: &App, plan: &Plan, state: &State) -> Text {
    Text::paragraphs([facts(plan), graph(plan, state, false), verdict(app, plan)])
}

pub fn reply(plan: &Plan) -> Text {
    plan.chat.last().and_then(|exchange| exchange.reply.clone()).into()
}

pub fn update(update: &ProjectUpdate) -> Text {
    Text::paragraphs([details([("health", tracker::health(update.health))]), update.body.as_str().into()])
}

fn facts(plan: &Plan) -> Text {
    let milestones = plan
        .milestones
        .iter()
        .map(|it| Text::from(it.name.as_str()).then(it.target_date.as_ref().map(|day| format!(" ({day})"))));
    let facts = details([
        ("status", Text::from(standing(plan)).quiet(format!(" (revision {})", plan.revision))),
        ("error", plan.error.as_ref().map(|error| Text::styled(style::BAD, error)).into()),
        ("design", design(plan).into()),
        ("repository", plan.repo.as_str().into()),
        ("milestones", Text::joined(milestones, ", ")),
        ("approved", plan.approval.as_ref().map(|it| format!("revision {}", it.revision)).into()),
        ("hash", plan.hash.clone().into()),
    ]);
    Text::lines([headline(&plan.id, &plan.title), facts])
}

fn graph(plan: &Plan, state: &State, has_descriptions: bool) -> Text {
    let node = |issue: &PlannedIssue| {
        let key = issue.key.as_ref().map(|key| Text::styled(style::STRONG, key));
        let task = issue.key.as_ref().and_then(|key| state.task(key)).map(task::standing);
        let heading = Text::joined(
            [
                format!("{:>2}", number(plan, &issue.title)).into(),
                issue.title.as_str().into(),
                Text::from(key),
                task.into(),
            ],
            "  ",
        );
        let description = has_descriptions.then(|| issue.description.trim());
        Text::lines([
            heading,
            Text::lines([Text::styled(style::QUIET, terms(plan, issue)), description.into()]).indented(4),
        ])
    };
    Text::lines(
        (1..)
            .zip(waves(plan))
            .map(|(wave, issues)| section(&format!("Wave {wave}"), Text::lines(issues.iter().map(node)))),
    )
}

fn verdict(app: &App, plan: &Plan) -> Text {
    let lines = |style, lines: &[String]| {
        Text::lines(lines.iter().map(|line| Text::styled(style, line).on_one_line()))
    };
    let (id, is_draft) = (&plan.id, plan.status == PlanStatus::Draft);
    let steps = [
        is_draft.then(|| (format!("say {id} TEXT"), "talk it over with the planner")),
        is_draft.then(|| (format!("edit {id}"), "change the draft yourself")),
        match plan.outside_edit {
            Some(_) => Some((format!("pull {id}"), "take the tracker's copy")),
            None => (!plan.is_published && !plan.prose().is_empty())
                .then(|| (format!("publish {id}"), "write the prose to the tracker")),
        },
    ];
    let approve = plan.hash.as_ref().filter(|_| is_draft).map(|hash| {
        Text::styled(style::COMMAND, app.command(format!("plan approve {id} --dispatch --hash {hash}")))
            .indented(2)
    });
    Text::paragraphs([
        section("Problems", lines(style::BAD, &plan.problems)),
        section("Overlaps", lines(style::ATTENTION, &plan.overlaps)),
        section(
            "In the project, and not in the approved plan",
            tracker::links(plan.approval.as_ref().map_or(&[], |it| &it.unmentioned)),
        ),
        Text::lines([
            next_steps(
                steps
                    .into_iter()
                    .flatten()
                    .map(|(rest, effect)| (app.command(format!("plan {rest}")), effect)),
            ),
            approve.into(),
        ]),
    ])
}
