//! What the engine saw of a task's commit.

use std::time::Duration;

use coli_protocol::{BreakageOutcome, CheckResult, Evidence, Task, TrialOutcome};

use super::units;
use crate::app::App;
use crate::terminal::{Text, style};

/// Enough of a failed check's output to see what failed. The JSON has all that was kept.
const OUTPUT_LINES: usize = 20;

pub fn in_full(app: &App, task: &Task) -> Text {
    let Some(commit) = &task.checked_commit else { return Text::default() };
    let void = task.checks_void.then(|| {
        let resume = app.command(format!("resume {}", task.key));
        Text::styled(
            style::ATTENTION,
            format!("void: the pull request is at another commit, which `{resume}` checks"),
        )
    });
    let none = (task.checks.is_empty() && task.pr.is_some() && task.session.is_none()).then(|| {
        Text::styled(style::ATTENTION, "none ran").quiet(format!(" (`{}` sets some)", app.command("init")))
    });
    Text::lines([
        void.into(),
        none.into(),
        checks(&task.checks),
        task.evidence.as_deref().map(findings).into(),
        Text::styled(style::QUIET, format!("on {commit:.10}")),
    ])
}

fn findings(Evidence { flags, base, trial, breakage, judgement, unjudged, .. }: &Evidence) -> Text {
    let base = base.as_ref().map(|base| {
        let explanation = base.explanation.as_ref().map(|words| format!("The agent explains: {words}"));
        Text::lines([Text::styled(style::ATTENTION, base), Text::from(explanation).indented(2)])
    });
    let breakage = breakage.as_ref().map(|breakage| {
        Text::styled(
            if breakage.outcome == BreakageOutcome::Noticed { style::GOOD } else { style::ATTENTION },
            breakage,
        )
    });
    let trial = trial.as_ref().map(|trial| {
        let style =
            if trial.outcome == TrialOutcome::FailsWithoutChange { style::GOOD } else { style::ATTENTION };
        Text::styled(style, trial.outcome).then(trial.problem.as_ref().map(|problem| format!(" {problem}")))
    });
    let judgement = judgement.as_ref().map(|judgement| {
        let criteria = judgement.criteria.iter().map(|it| {
            let verdict =
                if it.met { Text::styled(style::GOOD, "met") } else { Text::styled(style::BAD, "unmet") };
            verdict.plain(format!(": {}", it.text)).quiet(format!(" ({})", it.reason))
        });
        Text::lines([
            format!("A model's verdict ({}):", judgement.model).into(),
            Text::lines(criteria).indented(2),
        ])
    });
    Text::lines([
        base.into(),
        Text::lines(flags.iter().map(|flag| Text::styled(style::ATTENTION, flag))),
        trial.into(),
        breakage.into(),
        judgement.into(),
        unjudged.as_ref().map(|why| format!("No model judged it. {why}")).into(),
    ])
}

pub fn checks(checks: &[CheckResult]) -> Text {
    Text::lines(checks.iter().map(|check| {
        let verdict = match check.exit_code {
            _ if check.passed => Text::styled(style::GOOD, "passed"),
            _ if check.timed_out => Text::styled(style::BAD, "timed out"),
            Some(code) => Text::styled(style::BAD, format!("failed with status {code}")),
            None => Text::styled(style::BAD, "did not finish"),
        };
        let took = units::duration(Duration::from_millis(check.duration_ms));
        let line = Text::from(format!("{} ", check.name))
            .then(verdict)
            .quiet(format!(" ({}, {took})", check.command));
        let output = anstream::adapter::strip_str(&check.output).to_string();
        let output: Vec<&str> = output.trim_end().lines().filter(|_| !check.passed).collect();
        let tail = output[output.len().saturating_sub(OUTPUT_LINES)..].join("\n");
        Text::lines([line, Text::styled(style::QUIET, tail).indented(2)])
    }))
}
