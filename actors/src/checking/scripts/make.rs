//! A Makefile's targets, through their prerequisites to their recipes.

use std::collections::BTreeMap;

use super::paths::{self, UNKNOWN};
use super::programs::{all_operands, values};
use super::shell::{self, MAX_VALUE_BYTES, Shell};
use super::syntax::{assignment, split_at_close};
use super::trace::Trace;

/// In the order in which make looks for them.
const NAMES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
const DIR_OPTIONS: &[&str] = &["-C", "--directory"];
const FILE_OPTIONS: &[&str] = &["-f", "--file", "--makefile"];

/// How many references one text may expand, as variables can refer to each other without end.
const MAX_REFERENCES: usize = 100;

#[derive(Default)]
struct Makefile {
    dir: String,
    variables: BTreeMap<String, String>,
    /// From the command line, which outranks the file.
    overrides: BTreeMap<String, String>,
    rules: Vec<Rule>,
}

struct Rule {
    targets: Vec<String>,
    prerequisites: String,
    recipe: Vec<String>,
}

pub fn run(trace: &mut Trace, shell: &Shell, arguments: &[&str]) {
    let mut shell = shell.clone();
    let attached = arguments.iter().filter_map(|word| word.strip_prefix("-C"));
    values(arguments, DIR_OPTIONS).chain(attached).for_each(|dir| shell.enter(dir));
    let mut goals = all_operands(arguments, &[DIR_OPTIONS, FILE_OPTIONS].concat());
    let overrides = goals.iter().filter_map(|word| assignment(word));
    let overrides = overrides.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    // A number is the value of `-j`.
    goals.retain(|word| assignment(word).is_none() && word.parse::<u32>().is_err() && *word != UNKNOWN);

    let mut makefile = Makefile { dir: shell.dir.clone(), overrides, ..Makefile::default() };
    let files: Vec<_> = values(arguments, FILE_OPTIONS).collect();
    for file in &files {
        makefile.include(trace, file);
    }
    if files.is_empty() {
        for name in NAMES {
            if makefile.include(trace, name) {
                break;
            }
        }
    }
    let default = makefile.default_goal();
    if goals.is_empty() {
        goals.extend(default.as_deref());
    }
    let identity = arguments.join(" ");
    goals.iter().for_each(|goal| makefile.build(trace, &shell, &identity, goal));
}

impl Makefile {
    /// Tells whether there is such a file.
    fn include(&mut self, trace: &mut Trace, word: &str) -> bool {
        let Some(path) = paths::file(&self.dir, word) else { return false };
        let Some(text) = trace.read_script(&path) else { return false };
        trace.deeper(|trace| self.parse(trace, text));
        true
    }

    fn parse(&mut self, trace: &mut Trace, text: &str) {
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            if let Some(command) = line.strip_prefix('\t')
                && let Some(rule) = self.rules.last_mut()
            {
                rule.recipe.push(command.to_owned());
                continue;
            }
            let line = line.split('#').next().unwrap_or(line).trim();
            let line = line.trim_start_matches("export ").trim_start_matches("override ");
            match line.split_once(' ') {
                Some(("include" | "-include" | "sinclude", files)) => {
                    for file in self.expand(files, &[]).split_whitespace() {
                        self.include(trace, file);
                    }
                }
                Some(("define", name)) => {
                    let body: Vec<_> = lines.by_ref().take_while(|line| line.trim() != "endef").collect();
                    self.variables.insert(name.trim_matches([' ', ':', '=']).to_owned(), body.join("\n"));
                }
                _ => self.parse_statement(line),
            }
        }
    }

    fn parse_statement(&mut self, line: &str) {
        if let Some((left, value)) = line.split_once('=')
            && let name = left.trim_end_matches([':', '?', '+', '!']).trim()
            && !name.contains([':', ' '])
        {
            let old = self.variables.get(name);
            let value = match (left.chars().last(), old) {
                (Some('?'), Some(_)) => return,
                (Some('+'), Some(old)) => format!("{old} {}", value.trim()),
                (Some(':'), _) => self.expand(value.trim(), &[]).replace('$', "$$"),
                _ => value.trim().to_owned(),
            };
            self.variables.insert(name.to_owned(), value);
        } else if let Some((targets, rest)) = line.split_once(':') {
            let (prerequisites, command) = rest.split_once(';').unwrap_or((rest, ""));
            self.rules.push(Rule {
                targets: self.expand(targets, &[]).split_whitespace().map(str::to_owned).collect(),
                prerequisites: self.expand(prerequisites.trim_start_matches(':'), &[]),
                recipe: command.lines().map(str::to_owned).collect(),
            });
        }
    }

    fn default_goal(&self) -> Option<String> {
        let mut targets = self.rules.iter().flat_map(|rule| &rule.targets);
        let first = targets.find(|target| !target.starts_with('.') && !target.contains('%'));
        self.variables.get(".DEFAULT_GOAL").or(first).cloned()
    }

    fn build(&self, trace: &mut Trace, shell: &Shell, identity: &str, goal: &str) {
        let is_named = |rule: &Rule| rule.targets.iter().any(|target| target == goal);
        let has_recipe = self.rules.iter().any(|rule| is_named(rule) && !rule.recipe.is_empty());
        trace.once(&["make", &self.dir, identity, goal], |trace| {
            for rule in &self.rules {
                let stem = match rule.targets.iter().find_map(|pattern| stem(pattern, goal)) {
                    _ if is_named(rule) => "",
                    Some(stem) if !has_recipe => stem,
                    _ => continue,
                };
                let all = rule.prerequisites.replace('%', stem);
                all.split_whitespace().for_each(|goal| self.build(trace, shell, identity, goal));
                let first = all.split_whitespace().next().unwrap_or_default();
                let automatic = [("@", goal), ("*", stem), ("<", first), ("^", all.trim())];
                for line in &rule.recipe {
                    for command in self.expand(line, &automatic).lines() {
                        let command = command.trim_start_matches(['@', '-', '+', ' ', '\t']);
                        shell::run(trace, &mut shell.clone(), command);
                    }
                }
            }
        });
    }

    fn expand(&self, text: &str, automatic: &[(&str, &str)]) -> String {
        let mut expanded = String::new();
        let mut rest = text.to_owned();
        for _ in 0..MAX_REFERENCES {
            let Some((before, after)) = rest.split_once('$') else { break };
            expanded += before;
            let (reference, after) = match after.chars().next() {
                Some('(') => split_at_close(&after[1..], '(', ')'),
                Some('{') => split_at_close(&after[1..], '{', '}'),
                next => after.split_at(next.map_or(0, char::len_utf8)),
            };
            if reference == "$" {
                expanded.push('$');
                rest = after.to_owned();
            } else {
                let value = self.value(reference, automatic).filter(|value| value.len() <= MAX_VALUE_BYTES);
                rest = format!("{}{after}", value.as_deref().unwrap_or(UNKNOWN));
            }
        }
        expanded + &rest
    }

    /// What `reference` stands for, which may hold more references.
    fn value(&self, reference: &str, automatic: &[(&str, &str)]) -> Option<String> {
        if let Some((_, value)) = automatic.iter().find(|(name, _)| *name == reference) {
            return Some((*value).to_owned());
        }
        if let Some(value) = self.overrides.get(reference).or_else(|| self.variables.get(reference)) {
            return Some(value.clone());
        }
        match reference.split_once(' ').unwrap_or((reference, "")) {
            ("MAKE", _) => Some("make".to_owned()),
            ("SHELL", _) => Some("sh".to_owned()),
            ("CURDIR" | "PWD", _) => Some(paths::absolute(&self.dir)),
            ("shell", command) => Some(format!("$$({command})")),
            ("call", arguments) => self.variables.get(arguments.split(',').next()?.trim()).cloned(),
            // A variable that nothing sets is empty, as `$(ARGS)` mostly is.
            (_, "") if !reference.contains([':', '$']) => Some(String::new()),
            _ => None,
        }
    }
}

/// What `%` stands for, if `pattern` has one and matches `goal`.
fn stem<'a>(pattern: &str, goal: &'a str) -> Option<&'a str> {
    let (start, end) = pattern.split_once('%')?;
    goal.strip_prefix(start)?.strip_suffix(end)
}
