//! A task's card, and the details of the one that is selected.

use coli_client::present::layout::dotted;
use coli_client::present::{self, activity};
use coli_protocol::Task;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use crate::cx::Cx;
use crate::text::{self, Row, span};
use crate::theme;
use crate::toned;
use crate::views::task::sections;
use crate::widgets::task;

const LINES: u16 = 4;

/// Cards have a blank line between them only while all of them fit.
pub fn height(room: u16, count: usize) -> u16 {
    if count * usize::from(LINES + 1) <= usize::from(room) { LINES + 1 } else { LINES }
}

pub fn draw(task: &Task, is_selected: bool, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
    let area = Rect { height: area.height.min(LINES), ..area };
    let (edges, style) = if is_selected {
        (["┏", "┃", "┃", "┗"], theme::ACCENT)
    } else {
        (["╭", "│", "│", "╰"], theme::QUIET)
    };
    text::paint_all(buffer, area, &edges.map(|edge| text::row(style, edge)));

    let inner = Rect { x: area.x + 2, width: area.width.saturating_sub(3), ..area };
    let key = span(if is_selected { theme::STRONG.patch(theme::SELECTED) } else { theme::STRONG }, &task.key);
    let mark = span(
        theme::ATTENTION.patch(theme::STRONG),
        if task.alerts.is_empty() && task.clashes.is_empty() { "" } else { "!" },
    );
    let heading = text::join([key, mark].into_iter().chain(toned::row(task::status(task))), " ");
    let title = text::row(theme::PLAIN, &task.title);
    let headline = toned::row(task::headline(task, cx.state));
    let figures = [
        task::time(task, cx.now),
        task::tokens(task::token_count(task, cx.state)),
        present::task::progress(task).into(),
    ];
    text::paint_all(buffer, inner, &[heading, title, headline, toned::row(dotted(figures))]);
}

/// What the task waits for comes first, and its latest activity fills the rest.
pub fn draw_details(task: &Task, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
    let title = text::join([span(theme::STRONG, &task.key), span(theme::PLAIN, &task.title)], " ");
    let area = text::rule(buffer, area, theme::QUIET, title).inner(Margin::new(1, 0));
    let mut rows: Vec<Row> = vec![toned::row(sections::summary(task, cx))];
    rows.extend(toned::rows(&sections::needs(task, cx), area.width));
    let lines = task::recent_activity(task, cx.state).into_iter();
    let activity: Vec<Row> = lines
        .flat_map(|line| {
            toned::rows(&activity::line(line, cx.time(line.at, "%H:%M")), area.width).into_iter().take(2)
        })
        .collect();
    let room = usize::from(area.height).saturating_sub(rows.len());
    rows.extend(activity.iter().skip(activity.len().saturating_sub(room)).cloned());
    text::paint_all(buffer, area, &rows);
}
