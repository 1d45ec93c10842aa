//! The parts of a plan, as its tabs show them.

use coli_client::present::layout::{fields, warnings};
use coli_client::present::{Text, Tone, plan};
use coli_protocol::{Plan, State};

use crate::widgets::task;

pub fn status_line(plan: &Plan, state: &State) -> Text {
    let detail = match (plan.session.as_ref().and_then(|id| state.session(id)?.activity.last()), &plan.hash) {
        (Some(line), _) => line.text.clone(),
        (None, Some(hash)) => format!("revision {}, sealed {hash:.12}", plan.revision),
        (None, None) => format!("revision {}", plan.revision),
    };
    Text::joined([Tone::Strong.of(&plan.title), plan::status(plan), Tone::Quiet.of(detail)], "  ")
}

pub fn graph(plan: &Plan, state: &State) -> Text {
    let error = warnings(Tone::Bad, &plan.error);
    if plan.draft.is_empty() {
        let hint =
            "There is no draft yet. M talks to the planner, c does that in a terminal, and e writes one.";
        return Text::paragraphs([error, hint.into()]);
    }
    let graph = plan::graph(plan, state, task::status, false);
    Text::paragraphs([error, plan::problems(plan), graph, plan::caveats(plan)])
}

pub fn design(plan: &Plan) -> Text {
    let hint = plan
        .outside_edit
        .as_ref()
        .map(|_| Tone::Attention.of("u takes the tracker's copy, and K keeps yours."));
    Text::paragraphs([Text::lines([fields(plan::facts(plan)), hint.into()]), plan::design(plan)])
}
