//! The shapes that records are set out in.

use std::fmt::Display;

use super::{Text, Tone};

const GAP: usize = 2;

/// A fact, under its name.
pub type Field = (&'static str, Text);

/// A record's first line.
pub fn headline(key: &impl Display, title: &str) -> Text {
    Tone::Strong.of(format!("{key}  {title}")).on_one_line()
}

/// A title with its content under it, or nothing if there is no content.
pub fn section(title: &str, content: impl Into<Text>) -> Text {
    let content = content.into();
    if content.is_empty() { content } else { Text::lines([Tone::Strong.of(title), content.indented(2)]) }
}

/// What somebody wrote, set in under its byline, so that none of it can pass for another byline.
pub fn entry(byline: impl IntoIterator<Item = Text>, words: &str) -> Text {
    Text::lines([Text::joined(byline, ", ").on_one_line(), Text::from(words.trim()).indented(2)])
}

/// Labels and their values, which may have several lines. One with no value is left out.
pub fn labelled(values: impl IntoIterator<Item = (Text, Text)>) -> Text {
    let values = Vec::from_iter(values.into_iter().filter(|(_, value)| !value.is_empty()));
    let width = values.iter().map(|(label, _)| label.width()).max().unwrap_or(0) + GAP;
    Text::lines(values.into_iter().map(|(label, value)| {
        let padding = " ".repeat(width - label.width());
        label.plain(padding).beside(value)
    }))
}

pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Text)>) -> Text {
    labelled(fields.into_iter().map(|(name, value)| (Tone::Quiet.of(name), value)))
}

/// A line for each, after a mark that shows its tone without colour.
pub fn warnings(tone: Tone, all: impl IntoIterator<Item = impl Display>) -> Text {
    Text::lines(all.into_iter().map(|words| tone.of("! ").beside(tone.of(words))))
}

/// A line for each row. A column that is empty all the way down is left out.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [Text; N]>) -> Text {
    let mut rows: Vec<[Text; N]> = rows.into_iter().map(|row| row.map(Text::on_one_line)).collect();
    let used: Vec<usize> = (0..N).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    rows.insert(0, header.map(|title| Tone::Quiet.of(title)));
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    Text::lines(rows.iter().map(|row| {
        let mut line = Text::default();
        let mut padding = 0;
        for &column in &used {
            if !row[column].is_empty() {
                line = line.plain(" ".repeat(std::mem::take(&mut padding))).then(row[column].clone());
            }
            padding += widths[column] + GAP - row[column].width();
        }
        line
    }))
}

/// The parts that are not empty, with a dot between them.
pub fn dotted(parts: impl IntoIterator<Item = Text>) -> Text {
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    parts.reduce(|all, part| all.quiet(" · ").then(part)).unwrap_or_default()
}

pub fn comma_list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A name from the protocol, such as `at_risk`, in plain words.
pub fn spaced(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_rows_stay_on_one_line() {
        let rows = [["日本", "", "two\nlines"], ["abcde", "", ""]].map(|row| row.map(Text::from));
        assert_eq!(table(["A", "B", "C"], rows).to_string(), "A      C\n日本   two lines\nabcde");
    }
}
