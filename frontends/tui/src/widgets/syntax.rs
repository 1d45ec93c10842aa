//! Syntax colours, a line at a time, so that only what is visible is ever looked at.

use ratatui::style::Style;
use ratatui::text::Span;
use synoptic::{Highlighter, TokOpt};

use crate::theme;

pub struct Syntax(Highlighter);

impl Syntax {
    pub fn of(path: &str) -> Self {
        let known = path.rsplit_once('.').and_then(|(_, extension)| synoptic::from_extension(extension, 4));
        Self(known.unwrap_or_else(|| Highlighter::new(4)))
    }

    /// `line` is clean already.
    pub fn spans(&mut self, line: &str) -> Vec<Span<'static>> {
        // The highlighter counts in columns. With ASCII in place of the rest, those are characters.
        let ascii: String = line.chars().map(|c| if c.is_ascii() { c } else { 'x' }).collect();
        self.0.run(std::slice::from_ref(&ascii));
        let mut rest = line.chars();
        let spans = self.0.line(0, &ascii).into_iter().map(|token| {
            let style = if let TokOpt::Some(_, kind) = &token { style(kind) } else { theme::PLAIN };
            Span::styled(rest.by_ref().take(token.text().len()).collect::<String>(), style)
        });
        let mut spans: Vec<_> = spans.collect();
        spans.push(Span::raw(rest.collect::<String>()));
        spans
    }
}

/// Red and green are left to the diff itself.
fn style(kind: &str) -> Style {
    match kind {
        "comment" => theme::QUIET,
        "keyword" | "tag" | "boolean" => theme::ATTENTION,
        "string" | "character" | "digit" | "link" => theme::ACCENT,
        "function" | "macro" | "struct" | "attribute" | "key" => theme::BUSY,
        "heading" | "header" | "table" | "bold" => theme::STRONG,
        _ => theme::PLAIN,
    }
}
