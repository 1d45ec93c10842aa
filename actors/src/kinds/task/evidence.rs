//! The end of a pull request's body: what the engine saw for itself.

use std::time::Duration;

use coli_protocol::{BaseRun, Breakage, CheckResult, Flag, Judgement, Task, Trial};
use coli_providers::forge::EVIDENCE_LINES;

use crate::support::text::{list, one_line};

const FILES_NAMED: usize = 10;

pub fn section(task: &Task, head: &str) -> String {
    let (first, last) = EVIDENCE_LINES;
    let mut parts = vec![first.to_owned(), format!("Commit {head}")];
    parts.push(match &task.checks[..] {
        [] => "**coli ran no checks**, as this repository declares none and its manifests imply none."
            .to_owned(),
        results => checks(results),
    });
    if let Some(evidence) = &task.evidence {
        parts.extend(evidence.base.as_ref().map(base));
        if !evidence.flags.is_empty() {
            parts.push(format!("**Flagged for the reviewer**\n\n{}", lines(evidence.flags.iter().map(flag))));
        }
        parts.extend(evidence.trial.as_ref().map(trial));
        parts.extend(evidence.breakage.as_ref().map(breakage));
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
        let verdict = if check.passed { "passed" } else { "failed" };
        let took = Duration::from_millis(check.duration_ms);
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
    parts.extend(problem.as_deref().map(prose));
    if !results.is_empty() {
        parts.extend([format!("On {base:.10} with {}:", files(tests)), checks(results)]);
    }
    parts.join("\n\n")
}

fn base(run: &BaseRun) -> String {
    let mut parts = vec![
        format!("**{}**", prose(&run.to_string())),
        format!("On the base, {:.10}:", run.commit),
        checks(&run.checks),
    ];
    parts.extend(run.explanation.as_deref().map(|words| format!("The agent explains: {}", prose(words))));
    parts.join("\n\n")
}

fn breakage(Breakage { outcome, files: broken, noticed_by, problem, .. }: &Breakage) -> String {
    let mut parts = vec![format!("**{outcome}**")];
    parts.extend(problem.as_deref().map(prose));
    if !broken.is_empty() {
        let noticed_by = if noticed_by.is_empty() { "none".to_owned() } else { prose(&list(noticed_by)) };
        parts.push(format!("Broken: {}. Checks that noticed: {noticed_by}.", files(broken)));
    }
    parts.join("\n\n")
}

fn files(paths: &[String]) -> String {
    let more = if paths.len() > FILES_NAMED { " and more" } else { "" };
    format!("{}{more}", list(paths.iter().take(FILES_NAMED).map(|path| code(path))))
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
    let ticks = "`".repeat(longest + 1);
    let space = if longest > 0 { " " } else { "" };
    format!("{ticks}{space}{}{space}{ticks}", one_line(text))
}

fn prose(text: &str) -> String {
    one_line(text).replace('<', "&lt;")
}
