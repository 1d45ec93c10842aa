//! `:logs`: the end of the daemon's log.

use coli_protocol::{Update, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::cx::Cx;
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Pager, Scrolls};
use crate::{text, theme};

const LINES: u32 = 1000;

pub struct Logs {
    log: Vec<String>,
    pager: Pager,
}

impl Fixed for Logs {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] =
        &[bind(&["r"], "read again", "Read the log again", |logs, cx| logs.enter(cx))];

    fn open(_: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self { log: Vec::new(), pager: Pager::following() })
    }
}

impl View for Logs {
    fn crumb(&self) -> String {
        "logs".to_owned()
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::DaemonLog::new().lines(LINES), |view: &mut Self, reply, _| {
            view.log = reply.log;
        });
    }

    /// The daemon logs when something happens, and then there is a delta too.
    fn on_update(&mut self, _: &Update, cx: &mut Cx<'_>) {
        if cx.load.is_done() {
            self.enter(cx);
        }
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn on_filter(&mut self, _: &mut Cx<'_>) {
        self.pager = Pager::following();
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        if self.log.is_empty() {
            return cx.paint_empty(area, buffer, "The daemon has logged nothing.");
        }
        self.pager.draw(area, buffer, |width| {
            let kept = self.log.iter().filter(|line| cx.filter.keeps(&[line]));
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
