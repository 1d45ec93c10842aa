//! Shell text as a flat list of simple commands. Any text gives some list.

use std::mem::take;

#[derive(Debug)]
pub enum Item {
    Command(Vec<Word>),
    OpenSubshell,
    CloseSubshell,
}

pub type Word = Vec<Piece>;

#[derive(Debug)]
pub enum Piece {
    Text(String),
    /// What stands after `$`, or between `${` and `}`.
    Variable {
        expression: String,
        is_quoted: bool,
    },
    /// A command whose output stands here.
    Output {
        script: String,
        is_quoted: bool,
    },
}

pub fn parse(text: &str) -> Vec<Item> {
    let mut parser = Parser { rest: text, ..Parser::default() };
    while let Some(next) = parser.next() {
        parser.read(next);
    }
    parser.end_command();
    parser.items
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a str,
    items: Vec<Item>,
    words: Vec<Word>,
    word: Word,
    /// The next word is where a stream goes, and no argument.
    is_redirected: bool,
    /// What ends each here-document that starts on the next line.
    document_ends: Vec<String>,
}

impl<'a> Parser<'a> {
    fn read(&mut self, next: char) {
        match next {
            ' ' | '\t' | '\r' => self.end_word(),
            '\n' => {
                self.end_command();
                self.skip_documents();
            }
            ';' | '&' | '|' => self.end_command(),
            // These parentheses hold an array or define a function.
            '(' if !self.word.is_empty() => {
                let inner = self.balanced('(', ')');
                self.push_text(inner);
                if inner.is_empty() {
                    self.word.clear();
                }
            }
            '(' | ')' => {
                self.end_command();
                self.items.push(if next == '(' { Item::OpenSubshell } else { Item::CloseSubshell });
            }
            '#' if self.word.is_empty() => {
                self.take_while(|c| c != '\n');
            }
            '<' | '>' => self.redirect(next),
            '\'' => {
                let text = self.until('\'');
                self.push_text(text);
            }
            '"' => self.quoted(),
            _ => self.read_in_word(next, false),
        }
    }

    fn quoted(&mut self) {
        self.push_text("");
        while let Some(next) = self.next().filter(|next| *next != '"') {
            self.read_in_word(next, true);
        }
    }

    fn read_in_word(&mut self, next: char, is_quoted: bool) {
        let output = |script: &str| Piece::Output { script: script.to_owned(), is_quoted };
        let variable = |expression: &str| Piece::Variable { expression: expression.to_owned(), is_quoted };
        let piece = match next {
            '\\' => return self.escaped(),
            '`' => output(self.until('`')),
            '$' if self.eat("(") => output(self.balanced('(', ')')),
            '$' if self.eat("{") => variable(self.balanced('{', '}')),
            '$' if self.eat("@") || self.eat("*") => variable("@"),
            '$' if self.rest.starts_with(is_in_name) => variable(self.take_while(is_in_name)),
            _ => return self.push_text(next.encode_utf8(&mut [0; 4])),
        };
        self.word.push(piece);
    }

    fn escaped(&mut self) {
        if !self.eat("\n")
            && !self.eat("\r\n")
            && let Some(next) = self.next()
        {
            self.push_text(next.encode_utf8(&mut [0; 4]));
        }
    }

    fn redirect(&mut self, arrow: char) {
        if matches!(&self.word[..], [Piece::Text(stream)] if stream.parse::<u8>().is_ok()) {
            self.word.clear();
        }
        self.end_word();
        let operator = self.take_while(|c| "<>&|-".contains(c));
        if arrow == '<' && matches!(operator, "<" | "<-") {
            self.take_while(|c| c == ' ');
            let end = self.take_while(|c| !c.is_whitespace() && !";&|<>)".contains(c));
            self.document_ends.push(end.replace(['\'', '"', '\\'], ""));
        } else {
            self.is_redirected = !operator.ends_with('-');
        }
    }

    fn skip_documents(&mut self) {
        for end in take(&mut self.document_ends) {
            while !self.rest.is_empty() && self.until('\n').trim() != end {}
        }
    }

    fn push_text(&mut self, more: &str) {
        match self.word.last_mut() {
            Some(Piece::Text(text)) => text.push_str(more),
            _ => self.word.push(Piece::Text(more.to_owned())),
        }
    }

    fn end_word(&mut self) {
        let word = take(&mut self.word);
        if !word.is_empty() && !take(&mut self.is_redirected) {
            self.words.push(word);
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.is_redirected = false;
        if !self.words.is_empty() {
            self.items.push(Item::Command(take(&mut self.words)));
        }
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, start: &str) -> bool {
        let rest = self.rest.strip_prefix(start);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take_while(&mut self, is_taken: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !is_taken(c)).unwrap_or(self.rest.len());
        let taken = &self.rest[..end];
        self.rest = &self.rest[end..];
        taken
    }

    fn until(&mut self, end: char) -> &'a str {
        let taken = self.take_while(|c| c != end);
        self.next();
        taken
    }

    fn balanced(&mut self, open: char, close: char) -> &'a str {
        let (inner, rest) = split_at_close(self.rest, open, close);
        self.rest = rest;
        inner
    }
}

/// Splits `text`, which follows an `open`, around the `close` that belongs to it.
pub fn split_at_close(text: &str, open: char, close: char) -> (&str, &str) {
    let mut depth = 0_usize;
    for (at, next) in text.char_indices() {
        if next == close && depth == 0 {
            return (&text[..at], &text[at + close.len_utf8()..]);
        }
        depth = depth + usize::from(next == open) - usize::from(next == close);
    }
    (text, "")
}

pub fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The name and the value, if `word` is `NAME=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_in_name))
}
