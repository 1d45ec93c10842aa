//! `:projects`: the tracker's projects.

use std::collections::BTreeMap;

use coli_client::present::tracker;
use coli_protocol::{Command, Error, PlanId, Project, ProposalKind, command, reply};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::load::Load;
use super::project::ProjectView;
use super::{Named, PlanView, Proposals};
use crate::cx::Cx;
use crate::filter::Filter;
use crate::keys::{Binding, bind};
use crate::view::{Handler, View};
use crate::widgets::{Column, List, Scrolls};
use crate::{forms, toned};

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
    filter: Filter,
    load: Load,
}

impl Projects {
    fn refilter(&mut self) {
        let kept = self.projects.iter().filter(|(_, it)| self.filter.keeps(&[&it.name, &it.description]));
        self.list.set(kept.map(|(key, _)| key.clone()).collect());
    }

    fn show(&mut self, cx: &mut Cx<'_>) {
        if let Some((name, id)) = self.list.selected() {
            cx.open(ProjectView::new(id, name));
        }
    }

    fn on_list(&mut self, reply: reply::Projects, _: &mut Cx<'_>) {
        self.projects =
            reply.projects.into_iter().map(|it| ((it.name.clone(), it.id.to_string()), it)).collect();
        self.load = Load::Done;
        self.refilter();
        if let Some(key) = self.wanted.take().and_then(|name| self.projects.keys().find(|key| key.0 == name))
        {
            self.list.select(key);
        }
    }
}

impl Named for Projects {
    fn open(selected: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self { wanted: Some(selected.to_owned()), ..Self::default() })
    }
}

impl View for Projects {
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

    fn on_refusal(&mut self, _: &Command, refusal: Error, cx: &mut Cx<'_>) {
        self.load.refuse(refusal, cx);
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn on_filter(&mut self, filter: &Filter, _: &mut Cx<'_>) -> bool {
        self.filter = filter.clone();
        self.refilter();
        true
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Cx<'_>) {
        if self.list.keys().is_empty() {
            let words = if self.projects.is_empty() {
                "The tracker has no projects."
            } else {
                "No project matches the filter."
            };
            return self.load.paint_empty(area, buffer, words);
        }
        self.list.draw_table(area, buffer, COLUMNS, |key| {
            let Some(project) = self.projects.get(key) else { return Vec::new() };
            toned::cells(tracker::project_cells(project))
        });
    }
}
