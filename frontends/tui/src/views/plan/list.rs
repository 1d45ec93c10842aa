//! `:plans`: every plan as a row.

use coli_client::present::{Tone, plan};
use coli_protocol::{PlanId, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::PlanView;
use crate::cx::Cx;
use crate::forms;
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Column, List, Scrolls};

const COLUMNS: &[Column] = &[
    Column::filling("PROJECT"),
    Column::new("STATUS", 24),
    Column::new("ISSUES", 6),
    Column::new("REPO", 12).from(100),
    Column::new("ID", 13).from(70),
];

#[derive(Default)]
pub struct Plans {
    list: List<PlanId>,
}

impl Plans {
    fn forget(&mut self, cx: &mut Cx<'_>) {
        if let Some(plan) = self.list.selected().and_then(|id| cx.state.plan(id)) {
            let forget = command::ForgetPlan::new(plan.id.clone());
            cx.confirm(plan::forget_question(&plan.title, &plan::loss(plan, cx.state)), |cx| {
                cx.order(forget, "Removed. What it filed stays.")
            });
        }
    }
}

impl Fixed for Plans {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["enter"], "open", "Show the plan", |view, cx| {
            view.list.selected().into_iter().for_each(|id| cx.open(PlanView::new(id.clone())))
        }),
        bind(&["n"], "new", "Start a plan from a goal", |_, cx| {
            cx.form(forms::plan::start(cx.options.root.clone()))
        }),
        bind(&["X"], "", "Remove it. Its project and its issues stay", Self::forget),
    ];

    fn open(selected: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self { list: List::starting_at((!selected.is_empty()).then(|| PlanId::new(selected))) })
    }
}

impl View for Plans {
    fn crumb(&self) -> String {
        "plans".to_owned()
    }

    fn place(&self) -> String {
        format!("plans {}", self.list.selected().map_or("", PlanId::as_str))
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let mut plans = Vec::from_iter(
            cx.state.plans().filter(|plan| cx.filter.keeps(&[&plan.title, plan.id.as_str(), &plan.repo])),
        );
        plans.sort_by_key(|plan| std::cmp::Reverse(plan.created_at));
        self.list.set(plans.iter().map(|plan| plan.id.clone()).collect());
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let none = "No plans yet. n starts one from a goal, and P in :projects opens a project's.";
        self.list.draw_table_or(area, buffer, cx, COLUMNS, none, |id| {
            let plan = cx.state.plan(id)?;
            Some([
                Tone::Strong.of(&plan.title),
                plan::status(plan),
                Tone::Plain.of(plan.issues.len()),
                Tone::Quiet.of(&plan.repo),
                Tone::Quiet.of(id),
            ])
        });
    }
}
