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
    let field = Field::text("For the planner. No words approve anything", "", 5);
    Form::of_text(format!("Plan {}", plan.title), field, "The reply will be under chat.", move |text| {
        command::ChatPlan::new(id.clone(), text)
    })
}

pub fn edit(plan: &Plan) -> Form {
    let id = plan.id.clone();
    let revision = Some(plan.revision);
    let field = Field::text("Any change voids the hash", &plan.draft, 16);
    Form::of_text(format!("The draft of {}", plan.title), field, "The draft is saved.", move |text| {
        command::EditPlan::new(id.clone(), text).revision(revision)
    })
}

pub fn update(project: ProjectId, ProjectUpdate { body, health, .. }: ProjectUpdate) -> Form {
    let label = health.map(|health| format!("It is posted as {}", health.to_string().replace('_', " ")));
    let field = Field::text(label.unwrap_or_default(), &body, 14);
    Form::of_text("Post a project update", field, "The update is posted.", move |text| {
        command::PostProjectUpdate::new(project.to_string(), text).health(health)
    })
}
