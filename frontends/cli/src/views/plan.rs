//! Plans: a row each, or one with its graph.

use coli_client::present::layout::{self, headline, section};
use coli_client::present::plan::{self, status};
use coli_client::present::{Text, Tone, review, tracker};
use coli_protocol::{Plan, PlanStatus, ProjectUpdate, State};

use super::{details, next_steps, task};
use crate::app::App;

pub fn table(plans: &[Plan]) -> Text {
    let rows = plans.iter().map(|plan| {
        [
            Tone::Strong.of(&plan.id),
            status(plan),
            plan.issues.len().to_string().into(),
            plan.repo.as_str().into(),
            plan.title.as_str().into(),
        ]
    });
    layout::table(["ID", "STATUS", "ISSUES", "REPO", "PROJECT"], rows)
}

/// All that an approval covers, and the conversation.
pub fn whole(app: &App, plan: &Plan, state: &State) -> Text {
    Text::paragraphs([
        facts(plan),
        plan::design(plan),
        section("Conversation", review::conversation(&plan.chat)),
        plan::graph(plan, state, task::status, true),
        verdict(app, plan),
    ])
}

pub fn summary(app: &App, plan: &Plan, state: &State) -> Text {
    Text::paragraphs([facts(plan), plan::graph(plan, state, task::status, false), verdict(app, plan)])
}

pub fn reply(plan: &Plan) -> Text {
    plan.chat.last().and_then(|exchange| exchange.reply.clone()).into()
}

pub fn update(update: &ProjectUpdate) -> Text {
    Text::paragraphs([details([("health", tracker::health(update.health))]), update.body.as_str().into()])
}

fn facts(plan: &Plan) -> Text {
    let lead = [
        ("status", status(plan).aside(format!("revision {}", plan.revision))),
        ("error", plan.error.as_ref().map(|error| Tone::Bad.of(error)).into()),
    ];
    let facts = lead.into_iter().chain(plan::facts(plan)).chain([("hash", plan.hash.as_deref().into())]);
    Text::lines([headline(&plan.id, &plan.title), details(facts)])
}

fn verdict(app: &App, plan: &Plan) -> Text {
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
    let steps =
        steps.into_iter().flatten().map(|(rest, effect)| (app.command(format!("plan {rest}")), effect));
    let mut next = next_steps(steps);
    if is_draft && let Some(hash) = &plan.hash {
        let approve = Tone::Command.of(app.command(format!("plan approve {id} --dispatch --hash {hash}")));
        next = Text::lines([next, approve.indented(2)]);
    }
    Text::paragraphs([plan::problems(plan), plan::caveats(plan), next])
}
