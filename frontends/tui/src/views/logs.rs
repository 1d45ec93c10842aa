//! `:logs`: the end of the daemon's log.

use coli_protocol::{Command, Error, Update, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::Named;
use super::load::Load;
use crate::cx::Cx;
use crate::filter::Filter;
use crate::keys::{Binding, bind};
use crate::view::{Handler, View};
use crate::widgets::{Pager, Scrolls};
use crate::{text, theme};

const LINES: u32 = 1000;

pub struct Logs {
    log: Vec<String>,
    pager: Pager,
    filter: Filter,
    load: Load,
}

impl Named for Logs {
    fn open(_: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self {
            log: Vec::new(),
            pager: Pager::following(),
            filter: Filter::default(),
            load: Load::default(),
        })
    }
}

impl View for Logs {
    const KEYS: &'static [Binding<Handler<Self>>] =
        &[bind(&["r"], "read again", "Read the log again", |logs, cx| logs.enter(cx))];

    fn crumb(&self) -> String {
        "logs".to_owned()
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::DaemonLog::new().lines(LINES), |view: &mut Self, reply, _| {
            view.log = reply.log;
            view.load = Load::Done;
            view.pager.invalidate();
        });
    }

    /// The daemon logs when something happens, and then there is a delta too.
    fn on_update(&mut self, _: &Update, cx: &mut Cx<'_>) {
        if matches!(self.load, Load::Done) {
            self.load = Load::Waiting;
            self.enter(cx);
        }
    }

    fn on_refusal(&mut self, _: &Command, refusal: Error, cx: &mut Cx<'_>) {
        self.load.refuse(refusal, cx);
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn on_filter(&mut self, filter: &Filter, _: &mut Cx<'_>) -> bool {
        self.filter = filter.clone();
        self.pager = Pager::following();
        true
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Cx<'_>) {
        if self.log.is_empty() {
            return self.load.paint_empty(area, buffer, "The daemon has logged nothing.");
        }
        self.pager.draw(area, buffer, |width| {
            let kept = self.log.iter().filter(|line| self.filter.keeps(&[line]));
            let rows: Vec<_> = kept.flat_map(|line| text::wrap(style(line), line, width)).collect();
            if rows.is_empty() { vec![text::row(theme::QUIET, "No line matches the filter.")] } else { rows }
        });
    }
}

fn style(line: &str) -> Style {
    let level = line.split_whitespace().take(3).find_map(|word| match word {
        "ERROR" => Some(theme::BAD),
        "WARN" => Some(theme::ATTENTION),
        "DEBUG" | "TRACE" => Some(theme::QUIET),
        _ => None,
    });
    level.unwrap_or(theme::PLAIN)
}
