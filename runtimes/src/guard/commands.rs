//! Splits a shell script into its simple commands, closely enough for the guard. Nothing is expanded.

use std::str::Chars;

/// The words of every command in `script`, those in substitutions included.
///
/// Redirections are left out, and a here-document becomes the last word of its command.
pub fn split(script: &str) -> Vec<Vec<String>> {
    let mut lexer = Lexer {
        chars: script.chars(),
        commands: Vec::new(),
        level: Level::default(),
        outer: Vec::new(),
        here_documents: Vec::new(),
    };
    while let Some(c) = lexer.chars.next() {
        lexer.take(c);
    }
    while !lexer.outer.is_empty() {
        lexer.leave();
    }
    lexer.end_command();
    lexer.commands
}

struct Lexer<'a> {
    chars: Chars<'a>,
    commands: Vec<Vec<String>>,
    level: Level,
    outer: Vec<Level>,
    /// The delimiter and the command of each here-document that starts on the next line.
    here_documents: Vec<(String, usize)>,
}

/// The script itself, or a subshell or substitution in it.
#[derive(Default)]
struct Level {
    closer: Option<char>,
    in_double_quotes: bool,
    words: Vec<String>,
    word: Option<String>,
    role: Role,
}

/// What the word being read is for.
#[derive(Default)]
enum Role {
    #[default]
    Argument,
    RedirectionTarget,
    Delimiter,
}

impl Lexer<'_> {
    fn take(&mut self, c: char) {
        match c {
            '\\' => {
                let escaped = self.chars.next().filter(|escaped| *escaped != '\n');
                escaped.into_iter().for_each(|escaped| self.word().push(escaped));
            }
            '"' => {
                self.word();
                self.level.in_double_quotes ^= true;
            }
            '$' if self.eat("(") => self.enter(')'),
            '`' if self.level.closer == Some('`') => self.leave(),
            '`' => self.enter('`'),
            _ if self.level.in_double_quotes => self.word().push(c),
            '\'' => {
                let quoted: String = self.chars.by_ref().take_while(|c| *c != '\'').collect();
                self.word().push_str(&quoted);
            }
            '#' if self.level.word.is_none() => {
                let rest = self.chars.as_str();
                self.chars = rest[rest.find('\n').unwrap_or(rest.len())..].chars();
            }
            '(' => self.enter(')'),
            ')' if self.level.closer == Some(')') => self.leave(),
            '<' | '>' => self.redirect(c),
            ';' | '&' | '|' | ')' => self.end_command(),
            '\n' => {
                self.end_command();
                self.read_here_documents();
            }
            _ if c.is_whitespace() => self.end_word(),
            _ => self.word().push(c),
        }
    }

    fn eat(&mut self, expected: &str) -> bool {
        self.chars.as_str().strip_prefix(expected).map(|rest| self.chars = rest.chars()).is_some()
    }

    fn word(&mut self) -> &mut String {
        self.level.word.get_or_insert_default()
    }

    /// A substitution stands for a word, so that `git -C $(pwd) push` keeps its shape.
    fn enter(&mut self, closer: char) {
        self.word();
        let inner = Level { closer: Some(closer), ..Level::default() };
        self.outer.push(std::mem::replace(&mut self.level, inner));
    }

    fn leave(&mut self) {
        self.end_command();
        self.level = self.outer.pop().unwrap_or_default();
    }

    fn redirect(&mut self, operator: char) {
        self.level.word.take_if(|descriptor| descriptor.parse::<u8>().is_ok());
        self.end_word();
        self.level.role = if operator == '<' && self.eat("<<") {
            Role::Argument
        } else if operator == '<' && (self.eat("<-") || self.eat("<")) {
            Role::Delimiter
        } else {
            self.eat("&");
            Role::RedirectionTarget
        };
    }

    fn end_word(&mut self) {
        let Some(word) = self.level.word.take() else { return };
        match std::mem::take(&mut self.level.role) {
            Role::Argument => self.level.words.push(word),
            Role::Delimiter => self.here_documents.push((word, self.commands.len())),
            Role::RedirectionTarget => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.level.role = Role::Argument;
        if !self.level.words.is_empty() {
            self.commands.push(std::mem::take(&mut self.level.words));
        }
    }

    /// A delimiter that never comes was no delimiter, as in `$((1 << 2))`.
    fn read_here_documents(&mut self) {
        for (delimiter, command) in std::mem::take(&mut self.here_documents) {
            let rest = self.chars.as_str();
            let mut length = 0;
            for line in rest.split_inclusive('\n') {
                if line.trim() == delimiter {
                    if let Some(words) = self.commands.get_mut(command) {
                        words.push(rest[..length].to_owned());
                    }
                    self.chars = rest[length + line.len()..].chars();
                    break;
                }
                length += line.len();
            }
        }
    }
}
