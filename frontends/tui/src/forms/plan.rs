//! The forms that act on a plan.

use std::path::PathBuf;

use coli_protocol::{Plan, ProjectId, ProjectUpdate, command, reply};

use super::{Field, Form, Submission};
use crate::views::PlanView;

pub fn start(root: PathBuf) -> Form {
    Form::new("New plan", Field::text("The goal, for the planner", "", 4), [], move |fields| {
        let new = command::NewPlan::new().goal(fields[0].typed()).root(root.clone());
        Ok(Submission::then(new, |reply::Plan { plan, .. }, cx| {
            cx.open(PlanView::new(plan.id));
        }))
    })
}

pub fn chat(plan: &Plan) -> Form {
    let id = plan.id.clone();
    Form::new(
        format!("Plan {}", plan.title),
        Field::text("For the planner. No words approve anything", "", 5),
        [],
        move |fields| {
            Ok(Submission::of(
                command::ChatPlan::new(id.clone(), fields[0].typed()),
                "The reply will be under chat.",
            ))
        },
    )
}

pub fn edit(plan: &Plan) -> Form {
    let id = plan.id.clone();
    let revision = Some(plan.revision);
    Form::new(
        format!("The draft of {}", plan.title),
        Field::text("Any change voids the hash", &plan.draft, 16),
        [],
        move |fields| {
            Ok(Submission::of(
                command::EditPlan::new(id.clone(), fields[0].typed()).revision(revision),
                "The draft is saved.",
            ))
        },
    )
}

pub fn update(project: ProjectId, ProjectUpdate { body, health, .. }: ProjectUpdate) -> Form {
    let label = health.map(|health| format!("It is posted as {}", health.to_string().replace('_', " ")));
    Form::new("Post a project update", Field::text(label.unwrap_or_default(), &body, 14), [], move |fields| {
        Ok(Submission::of(
            command::PostProjectUpdate::new(project.to_string(), fields[0].typed()).health(health),
            "The update is posted.",
        ))
    })
}
