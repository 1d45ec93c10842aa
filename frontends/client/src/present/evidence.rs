//! What the engine saw of a task's commit.

use std::time::Duration;

use coli_protocol::{BreakageOutcome, CheckResult, Evidence, Judgement, Task, TrialOutcome};

use super::{Text, Tone, units};

/// Enough of a failed check's output to see what failed. The JSON has all that was kept.
const TAIL_LINES: usize = 20;

/// How much is shown of what checks have printed.
#[derive(Clone, Copy)]
pub enum Output {
    TailOfFailures,
    Whole,
}

/// The commit that the evidence is about. `resume` is how the reader resumes the task.
pub fn commit(task: &Task, resume: &str) -> Text {
    match &task.checked_commit {
        Some(commit) if task.checks_void => Tone::Attention.of(format!(
            "void: this is about {commit:.10}, and the pull request is at another commit, which {resume} checks"
        )),
        Some(commit) => Tone::Quiet.of(format!("on {commit:.10}")),
        None => Text::default(),
    }
}

pub fn findings(Evidence { flags, base, trial, breakage, judgement, unjudged, .. }: &Evidence) -> Text {
    let good_if = |is_good| if is_good { Tone::Good } else { Tone::Attention };
    let base = base.as_ref().map(|base| {
        let explanation = base.explanation.as_ref().map(|words| format!("The agent explains: {words}"));
        Text::lines([Tone::Attention.of(base), Text::from(explanation).indented(2)])
    });
    let trial = trial.as_ref().map(|trial| {
        let outcome = good_if(trial.outcome == TrialOutcome::FailsWithoutChange).of(trial.outcome);
        Text::joined([outcome, trial.problem.as_deref().into()], " ")
    });
    Text::lines([
        base.into(),
        Text::lines(flags.iter().map(|flag| Tone::Attention.of(flag))),
        trial.into(),
        breakage.as_ref().map(|it| good_if(it.outcome == BreakageOutcome::Noticed).of(it)).into(),
        judgement.as_ref().map(verdict).into(),
        unjudged.as_ref().map(|why| format!("No model judged it. {why}")).into(),
    ])
}

fn verdict(judgement: &Judgement) -> Text {
    let criteria = judgement.criteria.iter().map(|it| {
        let verdict = if it.met { Tone::Good.of("met") } else { Tone::Bad.of("unmet") };
        verdict.plain(format!(": {}", it.text)).aside(&it.reason)
    });
    Text::lines([
        format!("A model's verdict ({}):", judgement.model).into(),
        Text::lines(criteria).indented(2),
    ])
}

pub fn checks<'a>(checks: impl IntoIterator<Item = &'a CheckResult>, output: Output) -> Text {
    Text::lines(checks.into_iter().map(|it| check(it, output)))
}

fn check(check: &CheckResult, output: Output) -> Text {
    let verdict = match check.exit_code {
        _ if check.passed => Tone::Good.of("passed"),
        _ if check.timed_out => Tone::Bad.of("timed out"),
        Some(code) => Tone::Bad.of(format!("failed with status {code}")),
        None => Tone::Bad.of("did not finish"),
    };
    let took = units::duration(Duration::from_millis(check.duration_ms));
    let head =
        Tone::Strong.of(&check.name).plain(' ').then(verdict).aside(format!("{}, {took}", check.command));
    let printed = anstream::adapter::strip_str(&check.output).to_string();
    let lines = Vec::from_iter(printed.trim_end().lines());
    let first = match output {
        Output::Whole => 0,
        Output::TailOfFailures if check.passed => lines.len(),
        Output::TailOfFailures => lines.len().saturating_sub(TAIL_LINES),
    };
    Text::lines([head, Tone::Quiet.of(lines[first..].join("\n")).indented(2)])
}
