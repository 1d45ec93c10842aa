//! `:projects`: the tracker's projects.

use std::collections::BTreeMap;

use coli_client::present::tracker;
use coli_protocol::{PlanId, Project, ProposalKind, command, reply};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::project::ProjectView;
use super::{PlanView, Proposals};
use crate::cx::Cx;
use crate::forms;
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Column, List, Scrolls};

const COLUMNS: &[Column] = &[
    Column::filling("NAME"),
    Column::new("STATUS", 11),
    Column::new("HEALTH", 9).from(50),
    Column::filling("MILESTONES").from(100),
    Column::filling("ABOUT").from(70),
];

#[derive(Default)]
pub struct Projects {
    /// By name, and then id: two may share a name.
    projects: BTreeMap<(String, String), Project>,
    list: List<(String, String)>,
    /// The name to select once they have come.
    wanted: Option<String>,
}

impl Projects {
    fn show(&mut self, cx: &mut Cx<'_>) {
        if let Some((name, id)) = self.list.selected() {
            cx.open(ProjectView::new(id, name));
        }
    }

    fn on_list(&mut self, reply: reply::Projects, _: &mut Cx<'_>) {
        self.projects =
            reply.projects.into_iter().map(|it| ((it.name.clone(), it.id.to_string()), it)).collect();
    }
}

impl Fixed for Projects {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["enter"], "open", "Show the project", Self::show),
        bind(&["P"], "plan", "Open its plan, which starts nothing", |view, cx| {
            view.list.selected().into_iter().for_each(|(_, id)| cx.open(PlanView::new(PlanId::new(id))))
        }),
        bind(&["n"], "new", "Have an agent write a project", |_, cx| {
            cx.form(forms::proposal::request(ProposalKind::Project, cx));
            cx.open(Proposals::default());
        }),
    ];

    fn open(selected: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self { wanted: Some(selected.to_owned()), ..Self::default() })
    }
}

impl View for Projects {
    fn crumb(&self) -> String {
        "projects".to_owned()
    }

    fn place(&self) -> String {
        let name = self.list.selected().map(|(name, _)| name).or(self.wanted.as_ref());
        format!("projects {}", name.map_or("", |name| name.lines().next().unwrap_or_default()))
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::ListProjects::new(), Self::on_list);
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let kept = self.projects.iter().filter(|(_, it)| cx.filter.keeps(&[&it.name, &it.description]));
        self.list.set(kept.map(|(key, _)| key.clone()).collect());
        if let Some(key) = self.projects.keys().find(|key| Some(&key.0) == self.wanted.as_ref()) {
            self.list.select(key);
            self.wanted = None;
        }
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        self.list.draw_table_or(area, buffer, cx, COLUMNS, "The tracker has no projects.", |key| {
            let project = self.projects.get(key)?;
            Some(tracker::project_cells(project))
        });
    }
}
