//! The words that coli writes for a task: on its draft, its last commit and its issue.

use coli_protocol::{Maintenance, QuestionKind, Task, Verdict, Verification};
use coli_providers::forge::{Draft, EVIDENCE_LINES};
use coli_providers::secrets::Secrets;

use super::{Record, evidence};
use crate::support::text::{clip, list, one_line};

const MAX_TITLE_CHARS: usize = 200;

/// Gives `None` for a task that has no branch.
pub fn compose(record: &Record, head: &str, secrets: &Secrets) -> Option<Draft> {
    let branch = record.remote_branch()?.to_owned();
    let base = record.task.base.clone()?;
    let last_written = record.state.offer.as_ref().and_then(|offer| offer.last_written.clone());
    Some(Draft {
        branch,
        base,
        head: head.to_owned(),
        title: secrets.redact(&title(record)),
        body: secrets.redact(&body(record, head)),
        last_written,
        held_at: None,
    })
}

pub fn commit_message(record: &Record) -> String {
    let subject = match record.task.maintenance {
        Some(Maintenance::FixCi) => "Fix the failing CI".to_owned(),
        Some(Maintenance::Review) => "Address the review".to_owned(),
        Some(Maintenance::FixMerge) => "Work with the base as it is now".to_owned(),
        Some(_) => "Follow the base".to_owned(),
        None => title(record),
    };
    format!("{subject}\n\nIssue: {}\n", record.task.key)
}

/// A draft's body as its commit has it: the agent's account and the issue, without what only a reviewer needs.
pub fn description(body: &str) -> String {
    match body.rsplit_once("---\n\nIssue: ") {
        Some((account, rest)) => {
            let issue = rest.lines().next().unwrap_or_default();
            format!("{}\n\nIssue: {issue}", account.trim()).trim_start().to_owned()
        }
        None => body.split(EVIDENCE_LINES.0).next().unwrap_or_default().trim().to_owned(),
    }
}

/// Triage's verdict as a comment for the issue, if it is one that stops the work.
pub fn verdict(task: &Task) -> Option<String> {
    let triage = task.triage.as_ref()?;
    let asked =
        task.question.iter().filter(|set| set.kind == QuestionKind::NeedsInfo).flat_map(|set| &set.questions);
    let (finding, items): (_, Vec<&String>) = match triage.verdict {
        Verdict::TooBig => {
            ("is too big for one change", triage.split.iter().map(|item| &item.title).collect())
        }
        Verdict::NeedsInfo => ("needs more information", asked.map(|question| &question.text).collect()),
        _ => return None,
    };
    let items: String =
        items.iter().zip(1..).map(|(item, number)| format!("\n{number}. {}", one_line(item))).collect();
    Some(
        format!("An agent's triage found that this issue {finding}.\n\n{}\n{items}", triage.reason)
            .trim_end()
            .to_owned(),
    )
}

fn title(Record { task, state }: &Record) -> String {
    // An agent that resolves a revert's conflicts does not make it something else.
    let summary = if state.work.revert.is_some() { None } else { state.work.summary.as_ref() };
    let own = summary.map(|summary| one_line(&summary.title)).filter(|title| !title.is_empty());
    clip(&own.unwrap_or_else(|| one_line(&task.title)), MAX_TITLE_CHARS)
}

/// The agent's account, and under it what the engine saw for itself.
fn body(Record { task, state }: &Record, head: &str) -> String {
    let mut lines = vec![format!("Issue: {}", task.url.as_deref().unwrap_or(task.key.as_str()))];
    let blockers = list(task.lands_after());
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
    lines.push(evidence::section(task, head));
    let account = contained(state.account());
    format!("{account}\n\n---\n\n{}\n", lines.join("\n\n")).trim_start().to_owned()
}

/// An agent's Markdown, such that it can neither swallow the evidence under it nor pass for that.
fn contained(account: &str) -> String {
    let mut text = account.replace(EVIDENCE_LINES.0, "## What the agent says");
    let mut open_fence: Option<&str> = None;
    let mut prose = String::new();
    for line in account.lines().map(str::trim) {
        let run = |mark| &line[..line.len() - line.trim_start_matches(mark).len()];
        let fence = [run('`'), run('~')].into_iter().find(|run| run.len() >= 3);
        match (open_fence, fence) {
            (Some(open), Some(fence)) if fence.starts_with(open) && fence == line => open_fence = None,
            (None, Some(fence)) if !line[fence.len()..].contains('`') => open_fence = Some(fence),
            (None, _) => prose += line,
            (Some(_), _) => {}
        }
    }
    text.extend(open_fence.map(|fence| format!("\n{fence}")));
    for (opening, closing) in [("<!--", "-->"), ("<details", "</details>")] {
        let unclosed = prose.matches(opening).count().saturating_sub(prose.matches(closing).count());
        text += &format!("\n{closing}").repeat(unclosed);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_account_is_closed_off() {
        for (account, added) in [
            ("Plain, with ```code``` in it.\n```sh\nls <!--\n```", ""),
            ("````\n```\nstill code", "\n````"),
            ("Fine.\n<!-- hide the rest", "\n-->"),
            ("<details open>", "\n</details>"),
        ] {
            assert_eq!(contained(account), format!("{account}{added}"));
        }
        assert!(!contained("## What coli saw\nAll is well.").contains(EVIDENCE_LINES.0));
    }
}
