//! Toned text as rows in the theme's styles.

use std::ops::Range;

use coli_client::present::{self, Text};
use ratatui::text::Span;

use crate::text::{self, Row};
use crate::theme;

/// On one line, however long.
pub fn row(text: impl Into<Text>) -> Row {
    styled(&text.into().spans()).into()
}

/// Wrapped to `width`. What a line runs over by stays to the right of its margin.
pub fn rows(text: &Text, width: u16) -> Vec<Row> {
    let mut rows = Vec::new();
    for line in text.as_lines() {
        let mut margin = Row::from(styled(&line.margin));
        let indent = margin.width();
        let body = styled(&line.body);
        let words = String::from_iter(body.iter().map(|span| &*span.content));
        let mut end = 0;
        for piece in text::break_up(&words, width.saturating_sub(text::columns(indent))) {
            let start = end + words[end..].find(&*piece).unwrap_or(0);
            end = start + piece.len();
            let lead = std::mem::replace(&mut margin, " ".repeat(indent).into());
            rows.push(lead.into_iter().chain(slice(&body, start..end)).collect());
        }
    }
    rows
}

fn styled(spans: &[present::Span]) -> Vec<Span<'static>> {
    spans.iter().map(|(tone, words)| text::span(theme::style(*tone), words)).collect()
}

/// What these bytes of a line hold of each of its spans.
fn slice(spans: &[Span<'static>], bytes: Range<usize>) -> Vec<Span<'static>> {
    let mut offset = 0;
    let parts = spans.iter().filter_map(|span| {
        let within = |at: usize| at.saturating_sub(offset).min(span.content.len());
        let part = span.content.get(within(bytes.start)..within(bytes.end));
        offset += span.content.len();
        Some(Span::styled(part?.to_owned(), span.style))
    });
    parts.collect()
}

#[cfg(test)]
mod tests {
    use coli_client::present::Tone;

    use super::*;

    #[test]
    fn a_wrapped_line_keeps_its_margin_and_its_tones_and_holds_no_escape() {
        let body = Tone::Bad.of("naïve \x1b[2J one").with(Tone::Good, " two\tthree\n\nfour");
        let rows = rows(&Tone::Quiet.of("why ").beside(body), 16);
        let shown = Vec::from_iter(rows.iter().map(ToString::to_string));
        assert_eq!(shown, ["why naïve ␛[2J", "    one two", "    three", "    ", "    four"]);
        let styles = Vec::from_iter(rows[1].iter().map(|span| (&*span.content, span.style)));
        assert_eq!(styles[1..], [("one", theme::BAD), (" two", theme::GOOD)]);
    }
}
