//! The words on a task's draft and on its last commit.

use coli_protocol::{BlockerKind, CheckResult, Verification};
use coli_providers::forge::Draft;

use super::Record;
use crate::text::{clip, list, one_line};

const MAX_TITLE_CHARS: usize = 200;

/// Gives `None` for a task that has no branch.
pub fn compose(record: &Record, head: &str) -> Option<Draft> {
    let (branch, base) = (record.task.branch.clone()?, record.task.base.clone()?);
    Some(Draft { branch, base, head: head.to_owned(), title: title(record), body: body(record, head) })
}

pub fn commit_message(record: &Record) -> String {
    format!("{}\n\nIssue: {}\n", title(record), record.task.key)
}

fn title(Record { task, notes }: &Record) -> String {
    let own =
        notes.summary.as_ref().map(|summary| one_line(&summary.title)).filter(|title| !title.is_empty());
    clip(&own.unwrap_or_else(|| one_line(&task.title)), MAX_TITLE_CHARS)
}

/// The agent's account, and under it what the engine saw for itself.
fn body(Record { task, notes }: &Record, head: &str) -> String {
    let own = notes.summary.as_ref().map(|summary| summary.body.trim()).filter(|body| !body.is_empty());
    let mut lines = vec![format!("Issue: {}", task.url.as_deref().unwrap_or(task.key.as_str()))];
    let blockers = list(task.open_blockers(BlockerKind::Merge).map(|blocker| &blocker.key));
    if !blockers.is_empty() {
        lines.push(format!("Merge after {blockers}."));
    }
    match task.triage.as_ref().map(|triage| triage.verification) {
        Some(Verification::Ci) => {
            lines.push("Triage expects that only CI can verify this change.".to_owned())
        }
        Some(Verification::NeedsEnvironment) => {
            lines.push("Triage expects that verifying this change needs a deployed environment.".to_owned());
        }
        _ => {}
    }
    lines.push(checks(&task.checks, head));
    format!("{}\n\n---\n\n{}\n", own.unwrap_or(notes.last_words.trim()), lines.join("\n\n"))
        .trim_start()
        .to_owned()
}

fn checks(results: &[CheckResult], head: &str) -> String {
    if results.is_empty() {
        return "coli ran no checks, as it knows of none for this repository.".to_owned();
    }
    let lines = results.iter().map(|check| {
        let verdict = if check.passed { "passed" } else { "failed" };
        format!("- {}: {verdict} (`` {} ``)", one_line(&check.name), one_line(&check.command))
    });
    format!("Checks that coli ran on {head:.10}:\n\n{}", lines.collect::<Vec<_>>().join("\n"))
}
