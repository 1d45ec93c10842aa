//! What the planner is asked, and how its result is read. The field comments here are the descriptions
//! that the model reads in the schema.

use coli_protocol::{Owner, SessionKind};
use coli_runtimes::{Access, Brief};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Record;
use crate::entity::chat::TurnResult;
use crate::session::SessionSpec;
use crate::session::coordination::Seat;
use crate::settings::Settings;
use crate::support::prompts::{self, BriefingError, Template, schema_of};
use crate::world::environment::Surroundings;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct PlanResult {
    /// For the operator: your answer, what you changed, and what you need to know.
    reply: String,
    /// The whole new draft, prose and fence. Leave it out if the draft stays as it is.
    draft: Option<String>,
}

pub fn session_spec(
    Record { plan, notes }: &Record,
    settings: &Settings,
) -> Result<SessionSpec, BriefingError> {
    let (Some(side_session), Some(turn), Some(cwd)) = (notes.sessions.running(), &notes.turn, &plan.worktree)
    else {
        return Err(BriefingError::Unprepared);
    };
    let repos = settings.repos.iter().map(|repo| json!({"name": repo.name, "description": repo.description}));
    let values = json!({
        "plan": {"title": plan.title, "repo": plan.repo, "draft": plan.draft, "is_new": plan.project.is_none()},
        "problems": if plan.draft.is_empty() { &[][..] } else { &plan.problems },
        "overlaps": plan.overlaps,
        "outside_edit": plan.outside_edit,
        "existing": notes.existing,
        "repos": Vec::from_iter(repos),
        "earlier": Vec::from_iter(plan.chat.iter().filter(|it| it.reply.is_some())),
        "said": turn.request,
        "is_resumed": side_session.is_resumed,
        "guidance": settings.guidance_for(SessionKind::Plan),
    });
    let brief = Brief::builder()
        .owner(Owner::Plan(plan.id.clone()))
        .title(&plan.title)
        .kind(SessionKind::Plan)
        .cwd(cwd)
        .access(Access::ReadOnly)
        .prompt(prompts::render(Template::Plan, &values)?)
        .output_schema(schema_of::<PlanResult>())
        .build();
    Ok(SessionSpec {
        seat: settings.has_coordination().then(|| Seat::of_plan(plan)),
        ..side_session.session_spec(brief, Surroundings::Repo(plan.repo_path.clone()), settings)
    })
}

pub fn read_result(output: Value) -> Option<TurnResult> {
    let PlanResult { reply, draft } = serde_json::from_value(output).ok()?;
    Some(TurnResult { reply, document: draft.filter(|draft| !draft.trim().is_empty()) })
}
