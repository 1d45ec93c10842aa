//! What a pane's text says about its interface.

use std::ops::Range;

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};

use super::collar::Patterns;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Composer {
    Empty,
    Draft(String),
    /// A question of the interface's own, which is the operator's to answer.
    Prompt,
    /// With the reason.
    Unknown(String),
}

/// A pane's text. Placeholders look like drafts, but for being dim.
#[derive(Debug, Clone, Default)]
pub struct Screen {
    text: String,
    /// For each byte of `text`.
    dim: Vec<bool>,
}

impl Screen {
    /// Reads the output of `capture-pane -e`.
    pub fn new(styled: &str) -> Self {
        let (mut parser, mut painter) = (Parser::<DefaultCharAccumulator>::new(), Painter::default());
        styled.bytes().for_each(|byte| parser.advance(&mut painter, byte));
        painter.screen
    }

    pub fn text(&self) -> &str {
        self.text.trim_end()
    }

    pub fn composer(&self, patterns: &Patterns) -> Composer {
        if patterns.prompt.0.is_match(self.text()) {
            return Composer::Prompt;
        }
        let found = patterns.composers().find_map(|it| it.0.captures_iter(self.text()).last());
        match found.and_then(|found| found.name("draft")).map(|draft| self.solid(draft.range())) {
            None => Composer::Unknown("its screen shows neither a composer nor a prompt".to_owned()),
            Some(draft) if draft.trim().is_empty() => Composer::Empty,
            Some(draft) => Composer::Draft(draft.trim().to_owned()),
        }
    }

    fn solid(&self, range: Range<usize>) -> String {
        let characters = self.text[range.clone()].char_indices();
        characters.filter(|(at, _)| !self.dim[range.start + at]).map(|(_, character)| character).collect()
    }
}

#[derive(Default)]
struct Painter {
    screen: Screen,
    is_dim: bool,
    is_inverse: bool,
    /// Where the last character starts, if it was inverse.
    cursor: Option<usize>,
}

impl Perform for Painter {
    fn print(&mut self, character: char) {
        let Screen { text, dim } = &mut self.screen;
        // An interface that draws its own cursor does so on the placeholder's first letter.
        if let Some(cursor) = self.cursor.filter(|_| self.is_dim) {
            dim[cursor..].fill(true);
        }
        self.cursor = self.is_inverse.then_some(text.len());
        text.push(character);
        dim.resize(text.len(), self.is_dim);
    }

    fn execute(&mut self, byte: u8) {
        if byte == b'\n' {
            self.cursor = None;
            self.print('\n');
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: u8) {
        let mut codes = params.iter().filter(|_| action == b'm');
        while let Some(code) = codes.next() {
            match code {
                [0] => (self.is_dim, self.is_inverse) = (false, false),
                [code @ (2 | 22)] => self.is_dim = *code == 2,
                [code @ (7 | 27)] => self.is_inverse = *code == 7,
                // A colour's numbers are no codes.
                [38 | 48 | 58] => {
                    let count = if codes.next() == Some(&[2]) { 3 } else { 1 };
                    codes.nth(count - 1);
                }
                _ => {}
            }
        }
    }
}
