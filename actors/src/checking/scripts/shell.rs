//! Goes through shell text, keeping track of the directory and the variables.

use std::collections::BTreeMap;

use super::paths::{self, UNKNOWN};
use super::programs;
use super::syntax::{self, Item, Piece, Word, assignment, is_in_name};
use super::trace::Trace;

/// A variable that is set to itself twice over doubles each time.
pub const MAX_VALUE_BYTES: usize = 4_096;
const MAX_VARIABLES: usize = 256;
const MAX_WORDS: usize = 256;
const MAX_SUBSHELLS: usize = 32;

const KEYWORDS: &[&str] = &["if", "then", "elif", "else", "while", "until", "do", "!", "{"];

#[derive(Clone, Default)]
pub struct Shell {
    pub dir: String,
    /// The script that runs, which is `$0`.
    pub script: String,
    pub arguments: Vec<String>,
    variables: BTreeMap<String, String>,
    /// What the last command printed, for the few that scripts use to find their way.
    printed: Option<String>,
}

impl Shell {
    pub fn in_dir(&self, dir: &str) -> Self {
        Self { dir: dir.to_owned(), ..self.clone() }
    }

    /// Stays put if `word` leads nowhere known, which is the best guess for the paths that follow.
    pub fn enter(&mut self, word: &str) {
        if let Some(dir) = paths::join(&self.dir, word) {
            self.dir = dir;
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        if self.variables.len() < MAX_VARIABLES {
            self.variables.insert(name.to_owned(), value.to_owned());
        }
    }

    fn value(&self, expression: &str) -> Option<String> {
        let end = expression.find(|c| !is_in_name(c) && c != '@').unwrap_or(expression.len());
        let (name, operation) = expression.split_at(end);
        let value = match name.parse::<usize>() {
            Ok(0) => Some(paths::absolute(&self.script)),
            Ok(place) => self.arguments.get(place - 1).cloned(),
            Err(_) if name == "@" => Some(self.arguments.join(" ")),
            Err(_) if name == "PWD" => Some(paths::absolute(&self.dir)),
            Err(_) => self.variables.get(name).cloned(),
        };
        match operation.trim_start_matches("[0]").trim_start_matches("[@]").trim_start_matches(':') {
            "" => value,
            "%/*" => Some(dirname(&value?)),
            operation => {
                let default = operation.strip_prefix(['-', '='])?;
                value.or_else(|| (!default.contains('$')).then(|| default.replace(['"', '\''], "")))
            }
        }
    }
}

pub fn run(trace: &mut Trace, shell: &mut Shell, text: &str) {
    trace.deeper(|trace| run_items(trace, shell, &syntax::parse(text)));
}

/// Runs the file at `path` in `shell`, as `source` does.
pub fn source(trace: &mut Trace, shell: &mut Shell, path: &str) {
    let Some(text) = trace.read_script(path) else { return };
    let outer = shell.variables.get("BASH_SOURCE").cloned().unwrap_or_default();
    let this = paths::absolute(path);
    if outer != this {
        shell.set("BASH_SOURCE", &this);
        run(trace, shell, text);
        shell.set("BASH_SOURCE", &outer);
    }
}

fn run_items(trace: &mut Trace, shell: &mut Shell, mut items: &[Item]) {
    let mut outer_shells = Vec::new();
    while let [item, rest @ ..] = items
        && trace.step()
    {
        items = rest;
        match item {
            Item::OpenSubshell if outer_shells.len() < MAX_SUBSHELLS => outer_shells.push(shell.clone()),
            Item::OpenSubshell => {}
            Item::CloseSubshell => {
                if let Some(outer) = outer_shells.pop() {
                    *shell = outer;
                }
            }
            Item::Command(words) => {
                let words = without_keywords(words).iter().flat_map(|word| expand(trace, shell, word));
                let words: Vec<_> = words.take(MAX_WORDS).collect();
                match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                    ["for", name, "in", values @ ..] if !values.is_empty() => {
                        let (body, after) = items.split_at(loop_length(items));
                        items = after;
                        for value in values {
                            shell.set(name, value);
                            trace.deeper(|trace| run_items(trace, shell, body));
                        }
                    }
                    words => run_command(trace, shell, words),
                }
            }
        }
    }
}

fn literal(word: Option<&Word>) -> &str {
    match word.map(Vec::as_slice) {
        Some([Piece::Text(text)]) => text,
        _ => "",
    }
}

fn without_keywords(mut words: &[Word]) -> &[Word] {
    while KEYWORDS.contains(&literal(words.first())) {
        words = &words[1..];
    }
    words
}

/// How many of `items` come before the `done` of the loop that they are in.
fn loop_length(items: &[Item]) -> usize {
    let mut depth = 0_usize;
    for (place, item) in items.iter().enumerate() {
        let Item::Command(words) = item else { continue };
        match literal(words.first()) {
            "do" => depth += 1,
            "done" if depth <= 1 => return place,
            "done" => depth -= 1,
            _ => {}
        }
    }
    items.len()
}

fn run_command(trace: &mut Trace, shell: &mut Shell, words: &[&str]) {
    shell.printed = None;
    let operand = words.iter().skip(1).find(|word| !word.starts_with('-')).copied().unwrap_or_default();
    match words {
        [] | ["fi" | "done" | "esac" | "}" | "for" | "case" | "function" | "set", ..] => {}
        ["popd"] | ["cd", "-"] => shell.enter(&shell.value("OLDPWD").unwrap_or_default()),
        ["cd" | "pushd", ..] => {
            shell.set("OLDPWD", &paths::absolute(&shell.dir));
            shell.enter(operand);
        }
        ["shift"] => shell.arguments = shell.arguments.iter().skip(1).cloned().collect(),
        ["pwd", ..] => shell.printed = Some(paths::absolute(&shell.dir)),
        ["dirname", ..] => shell.printed = Some(dirname(operand)),
        ["realpath" | "readlink", ..] => {
            shell.printed = paths::join(&shell.dir, operand).map(|path| paths::absolute(&path));
        }
        ["git", "rev-parse", "--show-toplevel"] => shell.printed = Some(paths::absolute("")),
        ["." | "source", ..] => {
            if let Some(path) = paths::file(&shell.dir, operand) {
                source(trace, shell, &path);
            }
        }
        ["eval", rest @ ..] => run(trace, shell, &rest.join(" ")),
        ["export" | "local" | "readonly" | "declare", rest @ ..] => {
            rest.iter().filter_map(|word| assignment(word)).for_each(|(name, value)| shell.set(name, value));
        }
        _ => {
            let assignments: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
            assignments.iter().for_each(|(name, value)| shell.set(name, value));
            programs::run(trace, shell, &words[assignments.len()..]);
        }
    }
}

fn dirname(word: &str) -> String {
    word.trim_end_matches('/').rsplit_once('/').map_or(".", |(dir, _)| dir).to_owned()
}

/// The arguments that `word` becomes.
fn expand(trace: &mut Trace, shell: &Shell, word: &Word) -> Vec<String> {
    let is_assignment = matches!(word.first(), Some(Piece::Text(text)) if assignment(text).is_some());
    let mut expanded = String::new();
    for piece in word {
        let (value, is_whole) = match piece {
            Piece::Text(text) => (Some(text.clone()), true),
            Piece::Variable { expression, is_quoted } => {
                (shell.value(expression), *is_quoted && !expression.contains('@'))
            }
            Piece::Output { script, is_quoted } => {
                let mut subshell = shell.clone();
                run(trace, &mut subshell, script);
                (subshell.printed, *is_quoted)
            }
        };
        let value = value.as_deref().unwrap_or(UNKNOWN);
        // No argument can hold a null, so it can mark where one ends.
        expanded += &if is_whole || is_assignment { value.to_owned() } else { value.replace(' ', "\0") };
        if expanded.len() > MAX_VALUE_BYTES {
            return vec![UNKNOWN.to_owned()];
        }
    }
    expanded.split('\0').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
