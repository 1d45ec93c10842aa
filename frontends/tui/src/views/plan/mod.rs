//! `:plan`: one plan's graph, design and conversation, and the keys for its two gates.

mod list;
mod tabs;

use coli_client::present::plan::{self, CATCH_UP, approval_question};
use coli_client::present::review::conversation;
use coli_protocol::{Plan, PlanId, Status, command, reply};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

pub use self::list::Plans;
use super::integration::IntegrationView;
use crate::cx::{Cx, LoopAction, Severity};
use crate::keys::{Binding, bind};
use crate::view::{Argument, Fixed, Handler, View};
use crate::widgets::{Pager, Scrolls, Tabs, task};
use crate::{forms, text, toned};

const TABS: [&str; 4] = ["graph", "design", "issues", "chat"];

pub struct PlanView {
    /// A project's name, until the daemon has said which plan that has.
    id: PlanId,
    /// Whether the tracker's copy has yet to come.
    is_opening: bool,
    tabs: Tabs,
    pager: Pager,
}

impl PlanView {
    pub fn new(id: PlanId) -> Self {
        Self { id, is_opening: true, tabs: Tabs::new(&TABS), pager: Pager::default() }
    }

    fn with(&self, cx: &mut Cx<'_>, act: impl FnOnce(&Plan, &mut Cx<'_>)) {
        if let Some(plan) = cx.state.plan(&self.id) {
            act(plan, cx);
        }
    }

    /// The hash is that of what is on the screen, so a change during the question is refused.
    fn approve(&mut self, dispatch: bool, no_stack: bool, cx: &mut Cx<'_>) {
        self.with(cx, |plan, cx| match plan.hash.clone() {
            None => cx.flash(Severity::Note, "The plan is not valid, so it has no hash to approve."),
            Some(hash) => {
                let approve =
                    command::ApprovePlan::new(plan.id.clone(), hash).dispatch(dispatch).no_stack(no_stack);
                cx.confirm(approval_question(plan, dispatch), |cx| cx.order(approve, "Approved."));
            }
        });
    }

    fn publish(&mut self, cx: &mut Cx<'_>) {
        self.with(cx, |plan, cx| {
            let publish = command::PublishPlan::new(plan.id.clone()).revision(plan.revision);
            cx.confirm(plan::publish_question(plan), |cx| cx.order(publish, "Published."));
        });
    }

    fn pull(&mut self, keep_draft: bool, cx: &mut Cx<'_>) {
        let (question, done) = match keep_draft {
            true => ("Let your prose be published over the outside edit?", "U publishes over it now."),
            false => (plan::PULL_QUESTION, "Pulled."),
        };
        let pull = command::PullPlan::new(self.id.clone()).keep_draft(keep_draft);
        cx.confirm(question, move |cx| cx.order(pull, done));
    }

    fn attach(&mut self, cx: &mut Cx<'_>) {
        let plan = self.id.clone();
        if cx.options.is_remote {
            return cx.in_loop(LoopAction::Coli(vec!["plan".into(), "attach".into(), plan.to_string()]));
        }
        cx.flash(Severity::Note, "Opening the conversation.");
        let open = command::AttachPlan::new(plan.clone(), std::process::id());
        cx.lend_terminal(open, command::DetachPlan::new(plan.clone()), |cx| {
            cx.confirm(plan::CATCH_UP_QUESTION, |cx| {
                cx.order(command::ChatPlan::new(plan, CATCH_UP.to_owned()), "The planner is at work.")
            })
        });
    }

    fn post_update(&mut self, cx: &mut Cx<'_>) {
        cx.then(
            command::ComposePlanUpdate::new(self.id.clone()),
            |reply::ProjectUpdate { project, update, .. }, cx| {
                cx.form(forms::plan::update(project, update));
            },
        );
    }

    fn integrate(&mut self, cx: &mut Cx<'_>) {
        self.with(cx, |plan, cx| {
            let tasks = plan.filed().filter_map(|(key, _)| cx.state.task(key));
            match Vec::from_iter(
                tasks.filter(|task| task.status == Status::PrOpen).map(|task| task.key.clone()),
            ) {
                none if none.is_empty() => {
                    cx.flash(Severity::Note, "None of its tasks has an open pull request.")
                }
                keys => cx.open(IntegrationView::new(keys)),
            }
        });
    }
}

impl Fixed for PlanView {
    const ARGUMENT: Argument = Argument::Name;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["M"], "chat", "Say something to the planner", |view, cx| {
            view.with(cx, |plan, cx| cx.form(forms::plan::chat(plan)))
        }),
        bind(&["e"], "edit", "Change the draft", |view, cx| {
            view.with(cx, |plan, cx| cx.form(forms::plan::edit(plan)))
        }),
        bind(&["U"], "publish", "Write the prose to the project's design", Self::publish),
        bind(&["A"], "approve", "File the milestones and issues that the project lacks", |view, cx| {
            view.approve(false, false, cx)
        }),
        bind(&["D"], "dispatch", "Approve it, and start the first wave", |view, cx| {
            view.approve(true, false, cx)
        }),
        bind(&["W"], "", "The same, but later waves wait until their blockers have landed", |view, cx| {
            view.approve(true, true, cx)
        }),
        bind(&["c", "s"], "attach", "Carry on the conversation in this terminal", Self::attach),
        bind(&["I"], "", "Preview its open pull requests as one change", Self::integrate),
        bind(&["p"], "", "Post a project update, composed from the record", Self::post_update),
        bind(&["u"], "", "Replace the prose by the tracker's copy", |view, cx| view.pull(false, cx)),
        bind(&["K"], "", "Keep the prose despite the outside edit", |view, cx| view.pull(true, cx)),
        bind(&["x"], "", "Stop the planner, or the attempts to write to the tracker", |view, cx| {
            cx.order(command::CancelPlan::new(view.id.clone()), "Stopped.")
        }),
    ];

    fn open(argument: &str, cx: &Cx<'_>) -> Result<Self, String> {
        if argument.is_empty() {
            return Err(
                "Give a project's name or a plan's id after the view's name. :plans lists them.".to_owned()
            );
        }
        let titled = cx
            .state
            .plans()
            .filter(|plan| plan.title.to_lowercase() == argument.to_lowercase())
            .max_by_key(|plan| plan.created_at);
        Ok(Self::new(titled.map_or_else(|| PlanId::new(argument), |plan| plan.id.clone())))
    }
}

impl View for PlanView {
    fn crumb(&self) -> String {
        self.id.to_string()
    }

    fn place(&self) -> String {
        format!("plan {}", self.id)
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        let project = match cx.state.plan(&self.id) {
            // Of several plans for one project, only the newest is the one that opening it would pull for.
            Some(plan)
                if cx
                    .state
                    .plans()
                    .any(|it| it.project == plan.project && it.created_at > plan.created_at) =>
            {
                None
            }
            Some(plan) => plan.project.as_ref().map(ToString::to_string),
            None => Some(self.id.to_string()),
        };
        let Some(project) = project else {
            self.is_opening = false;
            return;
        };
        if self.is_opening && cx.load.is_done() {
            let open = command::NewPlan::new().project(project).root(cx.options.root.clone());
            cx.ask(open, |view: &mut Self, reply, _| {
                view.id = reply.plan.id;
                view.is_opening = false;
            });
        }
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn tabs(&mut self) -> Option<&mut Tabs> {
        Some(&mut self.tabs)
    }

    fn on_tab(&mut self, _: &mut Cx<'_>) {
        self.pager = if self.tabs.name() == "chat" { Pager::following() } else { Pager::default() };
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let Some(plan) = cx.state.plan(&self.id) else {
            return cx.paint_empty(area, buffer, "This plan has been removed.");
        };
        text::paint(buffer, area.inner(Margin::new(1, 0)), 0, &toned::row(tabs::status_line(plan, cx.state)));
        let area = self.tabs.draw(text::below(area, 1), buffer);
        self.pager.show(area, buffer, || match self.tabs.name() {
            "graph" => tabs::graph(plan, cx.state),
            "design" => tabs::design(plan),
            "issues" => plan::graph(plan, cx.state, task::status, true),
            _ => conversation(&plan.chat).or("Nothing has been said. M begins."),
        });
    }
}
