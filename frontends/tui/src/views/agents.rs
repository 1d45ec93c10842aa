//! `:agents`: the sessions that are running now, and the quota that their providers report.

use coli_client::present::{Tone, routing, units};
use coli_protocol::{IssueKey, Owner, Session, SessionId, State};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};

use crate::cx::Cx;
use crate::view::{Fixed, View};
use crate::widgets::{Column, List, Scrolls, task};
use crate::{text, theme};

const COLUMNS: &[Column] = &[
    Column::new("FOR", 9),
    Column::new("KIND", 11),
    Column::filling("TITLE").from(110),
    Column::new("RUNTIME", 8).from(100),
    Column::new("MODEL", 10).from(76),
    Column::new("TIME", 5),
    Column::new("TOKENS", 10).from(60),
    Column::new("CONTEXT", 7).from(76),
    Column::filling("NOW"),
];

#[derive(Default)]
pub struct Agents {
    list: List<(SessionId, Option<IssueKey>)>,
}

impl Fixed for Agents {
    const HAS_FILTER: bool = true;

    fn open(selected: &str, cx: &Cx<'_>) -> Result<Self, String> {
        let key = selected.parse::<IssueKey>().ok();
        let session = key.as_ref().and_then(|key| cx.state.task(key)?.session.clone());
        Ok(Self { list: List::starting_at(session.map(|session| (session, key))) })
    }
}

impl View for Agents {
    fn crumb(&self) -> String {
        "agents".to_owned()
    }

    fn place(&self) -> String {
        format!("agents {}", self.task().map_or("", IssueKey::as_str))
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let is_kept = |session: &&Session| {
            let kind = session.kind.to_string();
            let texts = [title(session, cx.state), &kind, session.model.as_deref().unwrap_or_default()];
            session
                .owner
                .task()
                .map_or_else(|| cx.filter.keeps(&texts), |key| cx.filter.keeps_keyed(key, &texts))
        };
        let mut sessions: Vec<_> = cx.state.sessions().filter(is_kept).collect();
        sessions.sort_by_key(|session| session.started_at);
        self.list.set(sessions.iter().map(|it| (it.id.clone(), it.owner.task().cloned())).collect());
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn task(&self) -> Option<&IssueKey> {
        self.list.selected()?.1.as_ref()
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let quota = routing::quota(&cx.state.schedule().quota, cx.clock());
        let [area, foot] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(text::columns(quota.len()))])
                .areas(area);
        text::paint_all(
            buffer,
            foot.inner(Margin::new(1, 0)),
            &Vec::from_iter(quota.iter().map(|line| text::row(theme::QUIET, line))),
        );
        let none = "No agent is running. D in :issues starts one.";
        self.list.draw_table_or(area, buffer, cx, COLUMNS, none, |(id, _)| {
            let session = cx.state.session(id)?;
            Some([
                Tone::Strong.of(&session.owner),
                Tone::Busy.of(session.kind),
                Tone::Plain.of(title(session, cx.state)),
                Tone::Quiet.of(session.runtime.as_deref().unwrap_or_default()),
                Tone::Quiet.of(session.model.as_deref().unwrap_or_default()),
                Tone::Plain.of(units::age(session.started_at, cx.now)),
                task::tokens(session.tokens.fresh()),
                Tone::Plain
                    .of(session.context.map(|fill| format!("{}%", fill.percent())).unwrap_or_default()),
                Tone::Plain.of(session.activity.last().map_or("", |line| &line.text)),
            ])
        });
    }
}

fn title<'a>(session: &Session, state: &'a State) -> &'a str {
    match &session.owner {
        Owner::Task(key) => state.task(key).map_or("", |task| &task.title),
        Owner::Review(key) => state.review(key).map_or("", |review| &review.title),
        Owner::Plan(id) => state.plan(id).map_or("", |plan| &plan.title),
        Owner::Proposal(id) => state.proposal(id).map_or("", |proposal| &proposal.sentence),
        _ => "",
    }
}
