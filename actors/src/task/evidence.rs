//! The end of a pull request's body: what the engine saw for itself.

use std::time::Duration;

use coli_protocol::{CheckResult, Flag, Judgement, Task, Trial};
use coli_providers::forge::EVIDENCE_LINES;

use crate::text::{list, one_line};

const TESTS_NAMED: usize = 10;

pub fn section(task: &Task, head: &str) -> String {
    let (first, last) = EVIDENCE_LINES;
    let mut parts = vec![first.to_owned(), format!("Commit {head}")];
    parts.push(match &task.checks[..] {
        [] => "**coli ran no checks**, as none is configured for this repository.".to_owned(),
        results => checks(results),
    });
    if let Some(evidence) = &task.evidence {
        if !evidence.flags.is_empty() {
            parts.push(format!("**Flagged for the reviewer**\n\n{}", lines(evidence.flags.iter().map(flag))));
        }
        parts.extend(evidence.trial.as_ref().map(trial));
        parts.extend(evidence.judgement.as_ref().map(judgement));
        parts.extend(evidence.unjudged.as_ref().map(|why| format!("No model judged this commit. {why}")));
    }
    parts.push(last.to_owned());
    parts.join("\n\n")
}

fn checks(results: &[CheckResult]) -> String {
    lines(results.iter().map(|check| {
        let ending = match check.exit_code {
            Some(code) => format!("exit code {code}"),
            None if check.timed_out => "out of time".to_owned(),
            None => "killed".to_owned(),
        };
        let (verdict, took) =
            (if check.passed { "passed" } else { "failed" }, Duration::from_millis(check.duration_ms));
        format!(
            "{}: {verdict}, {ending}, {:.1} s: {}",
            one_line(&check.name),
            took.as_secs_f64(),
            code(&check.command)
        )
    }))
}

fn flag(flag: &Flag) -> String {
    let detail = flag.detail.as_ref().map(|detail| format!(", {}", code(detail)));
    format!("{}: {}{}", flag.kind, code(&flag.path), detail.unwrap_or_default())
}

fn trial(Trial { outcome, base, tests, checks: results, problem, .. }: &Trial) -> String {
    let mut parts = vec![format!("**{outcome}**")];
    parts.extend(problem.as_deref().map(code));
    if !results.is_empty() {
        let more = if tests.len() > TESTS_NAMED { " and more" } else { "" };
        let tests = list(tests.iter().take(TESTS_NAMED).map(|test| code(test)));
        parts.extend([format!("On {base:.10} with {tests}{more}:"), checks(results)]);
    }
    parts.join("\n\n")
}

fn judgement(Judgement { model, criteria, .. }: &Judgement) -> String {
    let criteria = criteria.iter().map(|it| {
        format!("{}: {} ({})", if it.met { "Met" } else { "**Unmet**" }, prose(&it.text), prose(&it.reason))
    });
    format!("**A model's verdict** ({model}), which is an opinion and no proof:\n\n{}", lines(criteria))
}

fn lines(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

/// A span that nothing in `text` can end.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (ticks, space) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{ticks}{space}{}{space}{ticks}", one_line(text))
}

fn prose(text: &str) -> String {
    one_line(text).replace('<', "&lt;")
}
