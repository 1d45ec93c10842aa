//! The checks tab: the setup, the checks, and what else the engine saw of the commit.

use std::time::Duration;

use coli_client::wording;
use coli_protocol::{BreakageOutcome, CheckResult, Evidence, Task, TrialOutcome};

use crate::text::{self, Row, span};
use crate::theme;

pub fn rows(task: &Task, width: u16) -> Vec<Row> {
    let commit = match &task.checked_commit {
        Some(commit) if task.checks_void => {
            let words = format!(
                "Void: this is about {commit:.10}, and the pull request is at another commit. r checks that."
            );
            text::wrap(theme::ATTENTION, &words, width)
        }
        Some(commit) => vec![text::row(theme::QUIET, format!("On {commit:.10}"))],
        None => Vec::new(),
    };
    let findings = task.evidence.iter().flat_map(|evidence| findings(evidence, width));
    let mut rows: Vec<_> = commit.into_iter().chain(findings).collect();
    rows.extend((!rows.is_empty()).then(Row::default));
    if task.checks.is_empty() {
        rows.extend([text::row(theme::QUIET, "No checks have run."), Row::default()]);
    }
    rows.extend(task.checks.iter().chain(task.setup.as_deref()).flat_map(|check| result(check, width)));
    if let Some(base) = task.evidence.as_ref().and_then(|evidence| evidence.base.as_ref()) {
        rows.extend([text::row(theme::QUIET, format!("On the base, {:.10}", base.commit)), Row::default()]);
        rows.extend(base.checks.iter().flat_map(|check| result(check, width)));
    }
    rows
}

fn findings(
    Evidence { flags, base, trial, breakage, judgement, unjudged, .. }: &Evidence,
    width: u16,
) -> Vec<Row> {
    let mut lines = Vec::new();
    if let Some(base) = base {
        lines.push((theme::ATTENTION, base.to_string()));
        lines.extend(
            base.explanation.iter().map(|words| (theme::PLAIN, format!("The agent explains: {words}"))),
        );
    }
    lines.extend(flags.iter().map(|flag| (theme::ATTENTION, flag.to_string())));
    if let Some(trial) = trial {
        let style =
            if trial.outcome == TrialOutcome::FailsWithoutChange { theme::GOOD } else { theme::ATTENTION };
        lines.push((style, format!("{} {}", trial.outcome, trial.problem.as_deref().unwrap_or_default())));
    }
    if let Some(breakage) = breakage {
        let style = if breakage.outcome == BreakageOutcome::Noticed { theme::GOOD } else { theme::ATTENTION };
        lines.push((style, breakage.to_string()));
    }
    if let Some(judgement) = judgement {
        lines.push((theme::PLAIN, format!("A model's verdict ({}):", judgement.model)));
        lines.extend(judgement.criteria.iter().map(|it| {
            let (style, verdict) = if it.met { (theme::GOOD, "Met") } else { (theme::BAD, "Unmet") };
            (style, format!("{verdict}: {} ({})", it.text, it.reason))
        }));
    }
    lines.extend(unjudged.iter().map(|why| (theme::QUIET, format!("No model judged it. {why}"))));
    lines.iter().flat_map(|(style, words)| text::wrap(*style, words, width)).collect()
}

fn result(check: &CheckResult, width: u16) -> Vec<Row> {
    let verdict = match check.exit_code {
        _ if check.passed => span(theme::GOOD, "passed"),
        _ if check.timed_out => span(theme::BAD, "timed out"),
        Some(code) => span(theme::BAD, format!("failed with {code}")),
        None => span(theme::BAD, "was killed"),
    };
    let took = wording::duration(Duration::from_millis(check.duration_ms));
    let head = [
        span(theme::STRONG, &check.name),
        verdict,
        span(theme::QUIET, took),
        span(theme::QUIET, &check.command),
    ];
    [
        vec![text::join(head, " · ")],
        text::hang(Row::from("  "), theme::PLAIN, &check.output, width),
        vec![Row::default()],
    ]
    .concat()
}
