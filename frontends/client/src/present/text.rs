//! Text whose pieces have a tone each, and which cannot steer a terminal.

use std::fmt::{self, Display};

use unicode_width::UnicodeWidthStr;

/// What a piece of text means. Each frontend has a style for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Quiet,
    Good,
    Bad,
    /// Something waits for the operator.
    Attention,
    /// Work in progress.
    Busy,
    /// Something to type.
    Command,
}

impl Tone {
    pub fn of(self, content: impl Display) -> Text {
        Text::default().with(self, content)
    }
}

pub type Span = (Tone, String);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Line {
    /// An indent or a label. A frontend that wraps the body keeps it to the right of this.
    pub margin: Vec<Span>,
    pub body: Vec<Span>,
}

impl Line {
    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        self.margin.iter().chain(&self.body)
    }
}

/// Whatever goes in is made harmless, so a renderer has nothing to escape.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Text(Vec<Line>);

impl Text {
    #[must_use]
    pub fn with(self, tone: Tone, content: impl Display) -> Self {
        let content = harmless(&content.to_string());
        let line = |words: &str| Line { margin: Vec::new(), body: vec![(tone, words.to_owned())] };
        self.then(Self(content.split('\n').map(line).collect()))
    }

    #[must_use]
    pub fn plain(self, content: impl Display) -> Self {
        self.with(Tone::Plain, content)
    }

    #[must_use]
    pub fn quiet(self, content: impl Display) -> Self {
        self.with(Tone::Quiet, content)
    }

    /// Adds a quiet remark in brackets.
    #[must_use]
    pub fn aside(self, remark: impl Display) -> Self {
        self.quiet(format!(" ({remark})"))
    }

    #[must_use]
    pub fn newline(self) -> Self {
        self.plain('\n')
    }

    /// Goes on at the end of the last line.
    #[must_use]
    pub fn then(mut self, more: impl Into<Self>) -> Self {
        let mut more = more.into().0.into_iter();
        if let Some(last) = self.0.last_mut()
            && let Some(first) = more.next()
        {
            if last.body.iter().all(|(_, words)| words.is_empty()) {
                last.margin.extend(first.margin);
            } else {
                last.body.extend(first.margin);
            }
            last.body.extend(first.body);
        }
        self.0.extend(more);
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

    /// Puts every line of `body` to the right of this one, so that none can pass for a line of coli's own.
    #[must_use]
    pub fn beside(self, body: impl Into<Self>) -> Self {
        let mut body = body.into().hanging(self.width());
        match body.0.first_mut() {
            Some(first) => drop(first.margin.splice(..0, self.spans())),
            None => return self,
        }
        body
    }

    /// Moves every line but the first to the right.
    #[must_use]
    pub fn hanging(mut self, columns: usize) -> Self {
        for line in self.0.iter_mut().skip(1) {
            line.margin.insert(0, (Tone::Plain, " ".repeat(columns)));
        }
        self
    }

    #[must_use]
    pub fn indented(self, columns: usize) -> Self {
        if self.is_empty() { self } else { Self::from(" ".repeat(columns)).beside(self) }
    }

    #[must_use]
    pub fn on_one_line(self) -> Self {
        Self(vec![Line { margin: Vec::new(), body: self.spans() }])
    }

    /// The text as it is on one line, with a space for each line break and each tab.
    pub fn spans(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        for (place, line) in self.0.iter().enumerate() {
            if place > 0 {
                spans.push((Tone::Plain, " ".to_owned()));
            }
            spans.extend(line.spans().map(|(tone, words)| (*tone, words.replace('\t', " "))));
        }
        spans
    }

    pub fn as_lines(&self) -> &[Line] {
        if self.is_empty() { &[] } else { &self.0 }
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() <= 1 && self.0.iter().flat_map(Line::spans).all(|(_, words)| words.is_empty())
    }

    /// The columns that it takes on one line.
    pub fn width(&self) -> usize {
        self.spans().iter().map(|(_, words)| words.width()).sum()
    }

    /// Itself, or quiet words in place of nothing.
    #[must_use]
    pub fn or(self, none: &str) -> Self {
        if self.is_empty() { Tone::Quiet.of(none) } else { self }
    }
}

impl From<&str> for Text {
    fn from(content: &str) -> Self {
        Tone::Plain.of(content)
    }
}

impl From<String> for Text {
    fn from(content: String) -> Self {
        Tone::Plain.of(content)
    }
}

impl<T: Into<Self>> From<Option<T>> for Text {
    fn from(content: Option<T>) -> Self {
        content.map(Into::into).unwrap_or_default()
    }
}

/// Without its tones.
impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines =
            self.0.iter().map(|line| String::from_iter(line.spans().map(|(_, words)| words.as_str())));
        f.write_str(&Vec::from_iter(lines).join("\n"))
    }
}

/// The text with a visible stand-in for each character that could steer a terminal.
pub fn harmless(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    if text.chars().all(is_harmless) {
        return text;
    }
    text.chars().map(|c| if is_harmless(c) { c } else { stand_in(c) }).collect()
}

/// Control characters steer a terminal, and direction overrides make a line read as another.
pub fn is_harmless(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    matches!(c, '\n' | '\t') || !(c.is_control() || reorders)
}

/// Unicode has a picture for each ASCII control, such as ␛.
fn stand_in(c: char) -> char {
    let picture = if c < ' ' { char::from_u32(0x2400 + u32::from(c)) } else { None };
    picture.unwrap_or(char::REPLACEMENT_CHARACTER)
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

    #[test]
    fn no_line_of_a_value_starts_where_its_label_does() {
        let field = Text::from("日本 ").beside("one\nstatus  done").indented(2);
        assert_eq!(
            Text::lines(["Title".into(), field]).to_string(),
            "Title\n  日本 one\n       status  done"
        );
    }
}
