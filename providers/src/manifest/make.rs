//! A Makefile's targets.

use std::collections::{BTreeMap, BTreeSet};

use super::Directory;
use super::project::{Check, Kind, edits_or_watches};

const BESIDE_TESTS: [(Kind, &[&str]); 2] =
    [(Kind::Lint, &["lint"]), (Kind::Types, &["typecheck", "type-check"])];

#[derive(Default)]
struct Rule<'a> {
    /// Its prerequisites, and the words of each line of its recipe that runs make.
    calls: Vec<&'a str>,
    edits_or_watches: bool,
}

type Rules<'a> = BTreeMap<&'a str, Rule<'a>>;

pub(super) fn checks(dir: &Directory) -> Vec<Check> {
    // The order in which make looks.
    let Some(source) = dir.first_of(&["GNUmakefile", "makefile", "Makefile"]) else { return Vec::new() };
    let rules = rules(dir.text(source));
    let Some(test) = ["test", "check"].into_iter().find(|target| rules.contains_key(target)) else {
        return Vec::new();
    };
    let check = |kind, target: &str| Check {
        kind,
        label: "make",
        command: dir.command(source, &format!("make {target}")),
    };
    let tested = reached(&rules, test);
    let only_looks = |target| reached(&rules, target).iter().all(|each| !rules[each].edits_or_watches);
    let mut checks = vec![check(Kind::Test, test)];
    for (kind, targets) in BESIDE_TESTS {
        let Some(target) = targets.iter().find(|target| rules.contains_key(*target)) else { continue };
        if !tested.contains(target) && only_looks(target) {
            checks.push(check(kind, target));
        }
    }
    checks
}

fn rules(makefile: &str) -> Rules<'_> {
    let mut rules = Rules::new();
    let mut current = "";
    for line in makefile.lines() {
        let mut calls = "";
        if let Some((targets, prerequisites)) = rule_head(line) {
            current = targets;
            calls = prerequisites.split('#').next().unwrap_or_default();
        } else if !line.starts_with('\t') {
            continue;
        } else if line.contains("MAKE") || line.contains("make ") {
            calls = line;
        }
        for target in current.split_whitespace() {
            let rule = rules.entry(target).or_default();
            rule.calls.extend(calls.split_whitespace());
            rule.edits_or_watches |= edits_or_watches(line.split('#').next().unwrap_or_default());
        }
    }
    rules
}

/// The two sides of a line, if it is a rule and not a recipe, a comment or an assignment.
fn rule_head(line: &str) -> Option<(&str, &str)> {
    let (targets, rest) = line.split_once(':')?;
    let rest = rest.trim_start_matches(':');
    let is_rule = !line.starts_with('\t') && !targets.contains(['#', '=']) && !rest.starts_with('=');
    is_rule.then_some((targets, rest))
}

/// The targets that making `first` makes, itself among them.
fn reached<'a>(rules: &Rules<'a>, first: &'a str) -> BTreeSet<&'a str> {
    let mut reached = BTreeSet::new();
    let mut waiting = vec![first];
    while let Some(target) = waiting.pop() {
        if let Some(rule) = rules.get(target)
            && reached.insert(target)
        {
            waiting.extend(&rule.calls);
        }
    }
    reached
}
