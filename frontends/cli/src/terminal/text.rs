//! Styled text that holds no escape sequence but its own.

use std::fmt::{self, Display};

use anstyle::Style;
use coli_client::wording::harmless;
pub(super) use coli_client::wording::is_harmless;

use super::style;

/// Pieces of text with a style each. Whatever goes in is made harmless.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Text(Vec<(Style, String)>);

impl Text {
    pub fn styled(style: Style, content: impl Display) -> Self {
        Self::default().with(style, content)
    }

    #[must_use]
    pub fn with(mut self, style: Style, content: impl Display) -> Self {
        self.0.push((style, harmless(&content.to_string())));
        self
    }

    #[must_use]
    pub fn plain(self, content: impl Display) -> Self {
        self.with(style::PLAIN, content)
    }

    #[must_use]
    pub fn quiet(self, content: impl Display) -> Self {
        self.with(style::QUIET, content)
    }

    #[must_use]
    pub fn newline(self) -> Self {
        self.plain('\n')
    }

    #[must_use]
    pub fn then(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    /// The parts that are not empty, one under the other.
    pub fn lines(parts: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::joined(parts, "\n")
    }

    /// The parts that are not empty, with a blank line between them.
    pub fn paragraphs(parts: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::joined(parts, "\n\n")
    }

    pub fn joined(parts: impl IntoIterator<Item = impl Into<Self>>, separator: &str) -> Self {
        let parts = parts.into_iter().map(Into::into).filter(|part| !part.is_empty());
        parts.reduce(|all, part| all.plain(separator).then(part)).unwrap_or_default()
    }

    /// Moves every line but the first to the right, so that none can pass for a line of coli's own.
    #[must_use]
    pub fn hanging(self, columns: usize) -> Self {
        self.replace(&['\n'], &format!("\n{:columns$}", ""))
    }

    #[must_use]
    pub fn indented(self, columns: usize) -> Self {
        if self.is_empty() { self } else { Self::from(" ".repeat(columns)).then(self.hanging(columns)) }
    }

    #[must_use]
    pub fn on_one_line(self) -> Self {
        self.replace(&['\n', '\t'], " ")
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|(_, content)| content.is_empty())
    }

    /// The columns that a single line takes.
    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, content)| unicode_width::UnicodeWidthStr::width(content.as_str())).sum()
    }

    fn replace(self, from: &[char], to: &str) -> Self {
        Self(self.0.into_iter().map(|(style, content)| (style, content.replace(from, to))).collect())
    }
}

impl From<&str> for Text {
    fn from(content: &str) -> Self {
        Self::default().plain(content)
    }
}

impl From<String> for Text {
    fn from(content: String) -> Self {
        content.as_str().into()
    }
}

impl<T: Into<Self>> From<Option<T>> for Text {
    fn from(content: Option<T>) -> Self {
        content.map(Into::into).unwrap_or_default()
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(style, content)| write!(f, "{style}{content}{style:#}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_harmless_characters_get_through() {
        for (given, shown) in [
            ("naïve 日本語\ttab\n", "naïve 日本語\ttab\n"),
            ("one\r\ntwo", "one\ntwo"),
            ("\x1b[2Jgone", "␛[2Jgone"),
            ("\x1b]0;title\x07", "␛]0;title␇"),
            ("safe\rrm -rf", "safe␍rm -rf"),
            ("\u{9b}31m\x7f", "�31m�"),
            ("a\u{202e}b", "a�b"),
        ] {
            assert_eq!(Text::from(given).to_string(), shown);
        }
    }
}
