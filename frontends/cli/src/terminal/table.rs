//! Columns that line up.

use super::{Text, style};

const GAP: usize = 2;

/// A line for each row. A column that is empty all the way down is left out.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [Text; N]>) -> Text {
    let mut rows: Vec<[Text; N]> = rows.into_iter().map(|row| row.map(Text::on_one_line)).collect();
    let used: Vec<usize> = (0..N).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    rows.insert(0, header.map(|title| Text::styled(style::QUIET, title)));
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    Text::lines(rows.iter().map(|row| {
        let (mut line, mut padding) = (Text::default(), 0);
        for &column in &used {
            if !row[column].is_empty() {
                line = line.plain(" ".repeat(std::mem::take(&mut padding))).then(row[column].clone());
            }
            padding += widths[column] + GAP - row[column].width();
        }
        line
    }))
}

/// Labels and their values, which may have several lines. One with no value is left out.
pub fn fields<L: Into<Text>>(fields: impl IntoIterator<Item = (L, Text)>) -> Text {
    let fields: Vec<(Text, Text)> = fields
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(l, value)| (l.into(), value))
        .collect();
    let width = fields.iter().map(|(label, _)| label.width()).max().unwrap_or(0) + GAP;
    Text::lines(fields.into_iter().map(|(label, value)| {
        let padding = " ".repeat(width - label.width());
        label.plain(padding).then(value.hanging(width))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_rows_stay_on_one_line() {
        let rows = [["日本", "", "two\nlines"], ["abcde", "", ""]].map(|row| row.map(Text::from));
        let shown = anstream::adapter::strip_str(&table(["A", "B", "C"], rows).to_string()).to_string();
        assert_eq!(shown, "A      C\n日本   two lines\nabcde");
    }
}
