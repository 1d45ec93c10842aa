//! `:board`: every task as a card, in the column of what it is doing.

mod card;
mod layout;

use coli_protocol::{IssueKey, Need, NewIssue, Recipient, Status, Task};
use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::style::Style;

use crate::cx::Cx;
use crate::keys::{Binding, Motion, bind};
use crate::text::{self, Row, span};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{List, Scrolls, task};
use crate::{forms, theme};

const COLUMNS: [(&str, Style); 7] = [
    ("Queued", theme::PLAIN),
    ("Triage", theme::BUSY),
    ("Working", theme::BUSY),
    ("Needs Input", theme::ATTENTION),
    ("PR Open", theme::GOOD),
    ("Failed", theme::BAD),
    ("Done", theme::PLAIN),
];

fn column_of(task: &Task) -> usize {
    match task.status {
        Status::Triage => 1,
        Status::Working | Status::Checks | Status::Tracking => 2,
        Status::NeedsInput => 3,
        Status::PrOpen => 4,
        Status::Error | Status::Interrupted => 5,
        Status::Done | Status::Cancelled => 6,
        _ => 0,
    }
}

#[derive(Default)]
pub struct Board {
    columns: [List<IssueKey>; 7],
    current: usize,
    /// The first column that is shown, while not all fit.
    first: usize,
    /// The task to select once the columns are filled.
    wanted: Option<IssueKey>,
    hides_details: bool,
}

impl Fixed for Board {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["n"], "new", "File a new issue", |_, cx| {
            cx.form(forms::issue::new_issue(NewIssue::titled(""), cx))
        }),
        bind(&["@"], "", "Send a message to every task that is under way", |_, cx| {
            cx.form(forms::task::message(Recipient::All))
        }),
        bind(&["i"], "", "Hide or show the details", |board, _| board.hides_details = !board.hides_details),
    ];

    fn open(selected: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self { wanted: selected.parse().ok(), ..Self::default() })
    }
}

impl Board {
    fn title(&self, place: usize, is_shown: bool) -> Row {
        let (name, style) = COLUMNS[place];
        let count = self.columns[place].keys().len();
        let style = match count {
            0 => theme::QUIET,
            _ if place == self.current => style.patch(theme::STRONG),
            _ if is_shown => style,
            _ => style.patch(theme::QUIET),
        };
        text::row(style, if count == 0 { name.to_owned() } else { format!("{name} {count}") })
    }

    fn draw_columns(&mut self, mut area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let wishes: [_; 7] = std::array::from_fn(|place| {
            (!self.columns[place].keys().is_empty(), COLUMNS[place].0.cell_width() + 2)
        });
        let widths = layout::widths(wishes, area.width, self.current, &mut self.first);
        if widths.contains(&0) {
            let titles = (0..COLUMNS.len()).flat_map(|place| self.title(place, widths[place] > 0));
            text::paint(buffer, area.inner(Margin::new(1, 0)), 0, &text::join(titles, "  "));
            area = text::below(area, 1);
        }
        let slots: [Rect; 7] = Layout::horizontal(widths.map(Constraint::Length)).areas(area);
        for (place, slot) in slots.into_iter().enumerate() {
            let slot = Rect { x: slot.x + 1, width: slot.width.saturating_sub(1), ..slot };
            let title = self.title(place, true);
            let column = &mut self.columns[place];
            column.hide();
            if slot.is_empty() {
                continue;
            }
            let cards = text::below(slot, 1);
            let count = column.keys().len();
            let height = card::height(cards.height, count);
            let overflows = count > usize::from(cards.height / height);
            let position = text::row(
                theme::QUIET,
                if overflows { format!("{}/{count} ", column.place() + 1) } else { String::new() },
            );
            text::paint_ends(buffer, slot, 0, &title, &position);
            for (key, area, is_selected) in column.visible(cards, height) {
                if let Some(task) = cx.state.task(key) {
                    card::draw(task, is_selected && place == self.current, area, buffer, cx);
                }
            }
        }
    }

    fn advice(cx: &Cx<'_>) -> Vec<Row> {
        let step = |key: &str, does: &str| {
            Row::from(vec![span(theme::ACCENT, format!("{key:9}")), span(theme::PLAIN, does)])
        };
        if !cx.filter.is_empty() {
            return vec![
                text::row(theme::STRONG, "No task matches the filter."),
                Row::default(),
                step("esc", "clear it"),
            ];
        }
        vec![
            text::row(theme::STRONG, "No tasks yet."),
            Row::default(),
            step("n", "write an issue, and have an agent work on it"),
            step(":issues", "pick from your tracker's issues"),
            step("?", "see every key"),
        ]
    }
}

impl View for Board {
    fn crumb(&self) -> String {
        "board".to_owned()
    }

    fn place(&self) -> String {
        format!("board {}", self.wanted.as_ref().or(self.task()).map_or("", IssueKey::as_str))
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let followed = self.wanted.take().or_else(|| self.task().cloned());
        let mut tasks: Vec<&Task> = cx.state.tasks().filter(|it| task::is_kept(it, &cx.filter)).collect();
        // What needs the operator is on top, and of what has finished, the latest.
        let recency = |task: &Task| std::cmp::Reverse(task.status.is_finished().then_some(task.status_since));
        tasks.sort_by_key(|it| {
            (Need::of_task(it).is_none(), Need::of_task(it), it.status == Status::Blocked, recency(it))
        });
        for (place, column) in self.columns.iter_mut().enumerate() {
            column.set(tasks.iter().filter(|it| column_of(it) == place).map(|it| it.key.clone()).collect());
        }
        let has_followed = followed.as_ref().is_some_and(|key| self.select(key));
        if !has_followed
            && (followed.is_none() || self.task().is_none())
            && let Some(first) = tasks.first()
        {
            self.select(&first.key);
        }
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.columns[self.current]
    }

    fn on_motion(&mut self, motion: Motion, _: &mut Cx<'_>) {
        let is_filled = |place: &usize| !self.columns[*place].keys().is_empty();
        match motion {
            Motion::Left => self.current = (0..self.current).rfind(is_filled).unwrap_or(self.current),
            Motion::Right => {
                self.current = (self.current + 1..COLUMNS.len()).find(is_filled).unwrap_or(self.current)
            }
            _ => self.body().on_motion(motion),
        }
    }

    fn on_click(&mut self, at: Position, _: &mut Cx<'_>) -> bool {
        let hit = self
            .columns
            .iter_mut()
            .enumerate()
            .find_map(|(place, column)| Some((place, column.on_click(at)?)));
        hit.is_some_and(|(place, was_selected)| {
            std::mem::replace(&mut self.current, place) == place && was_selected
        })
    }

    fn task(&self) -> Option<&IssueKey> {
        self.columns[self.current].selected()
    }

    fn select(&mut self, key: &IssueKey) -> bool {
        self.columns
            .iter_mut()
            .position(|column| column.select(key))
            .map(|place| self.current = place)
            .is_some()
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let Some(selected) = self.task().and_then(|key| cx.state.task(key)) else {
            return text::paint_empty(buffer, area, &Self::advice(cx));
        };
        let details = if self.hides_details || area.height < 12 { 0 } else { (area.height / 3).min(14) };
        let [columns, details] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(details)]).areas(area);
        self.draw_columns(columns, buffer, cx);
        card::draw_details(selected, details, buffer, cx);
    }
}
