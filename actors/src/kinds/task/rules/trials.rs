//! Whether the checks say anything of a change: the trial of its tests on the base, and the run with it broken.
//! One that cannot be had is said so, and holds up nothing.

use std::time::Duration;

use coli_protocol::{Breakage, BreakageOutcome, CheckResult, Trial, TrialOutcome};

use super::Rules;
use crate::checking::sources::is_static;
use crate::checking::{has_exited, ran_to_its_end};
use crate::kinds::task::flags;
use crate::kinds::task::state::{Round, Step};
use crate::support::text::{clip, tail};

/// Past this, running the checks up to three times more would keep the operator waiting.
const SLOW: Duration = Duration::from_mins(10);
/// These records are in every snapshot.
const MAX_CHARS: usize = 2000;
const MAX_FILES: usize = 100;

/// The error is a setup that failed.
pub type Results = Result<Vec<CheckResult>, CheckResult>;

impl Rules<'_> {
    pub(super) fn try_on_base(&mut self, head: String) {
        let outcome = match &self.state.attempt.proof.tests {
            None => TrialOutcome::NoTestsChanged,
            Some(_) if self.state.attempt.proof.has_only_tests => TrialOutcome::OnlyTestsChanged,
            Some(_) if self.are_checks_slow() => TrialOutcome::TooSlow,
            Some(_) => {
                self.state.go(Step::Examining { head, round: Round::Baseline });
                return;
            }
        };
        self.conclude_trial(head, outcome, Vec::new(), None);
    }

    pub(super) fn on_baseline(&mut self, head: String, results: Results) {
        let Ok(results) = results else { return self.give_up_trial(head, "The setup failed on the base.") };
        let passing = Vec::from_iter(results.into_iter().filter(|result| result.passed));
        if !passing.iter().any(runs_code) {
            return self.give_up_trial(head, "No check that runs tests passes on the bare base.");
        }
        self.state.attempt.proof.passing_on_base = passing.into_iter().map(|result| result.command).collect();
        self.state.go(Step::Examining { head, round: Round::Trial });
    }

    pub(super) fn on_tried(&mut self, head: String, results: Results) {
        let (outcome, problem) = match &results {
            Err(_) => (TrialOutcome::Inconclusive, Some("The setup failed on the base.")),
            Ok(checks) if checks.iter().any(|check| !check.passed && ran_to_its_end(check)) => {
                (TrialOutcome::FailsWithoutChange, None)
            }
            Ok(checks) if checks.iter().all(|check| check.passed) => {
                (TrialOutcome::PassesWithoutChange, None)
            }
            Ok(_) => (TrialOutcome::Inconclusive, Some("A check could not run to its end on the base.")),
        };
        self.conclude_trial(head, outcome, results.unwrap_or_else(|setup| vec![setup]), problem);
    }

    pub(super) fn give_up_trial(&mut self, head: String, problem: &str) {
        self.conclude_trial(head, TrialOutcome::Inconclusive, Vec::new(), Some(problem));
    }

    fn conclude_trial(
        &mut self,
        head: String,
        outcome: TrialOutcome,
        mut checks: Vec<CheckResult>,
        problem: Option<&str>,
    ) {
        let proof = &self.state.attempt.proof;
        let tests = proof.tests.iter().flatten().take(MAX_FILES).cloned().collect();
        for check in &mut checks {
            check.output = tail(&check.output, MAX_CHARS);
            check.failed_tests.truncate(MAX_FILES);
        }
        let trial = Trial::builder().outcome(outcome).base(&proof.base).tests(tests).checks(checks);
        self.evidence().trial = Some(trial.maybe_problem(problem.map(|it| clip(it, MAX_CHARS))).build());
        self.note(outcome.to_string());
        self.break_the_change(head);
    }

    fn break_the_change(&mut self, head: String) {
        let outcome = if self.state.attempt.proof.sources.is_empty() {
            BreakageOutcome::NoSourceChanged
        } else if self.are_checks_slow() {
            BreakageOutcome::TooSlow
        } else if self.state.checked.results.iter().any(|check| check.passed) {
            self.state.go(Step::Examining { head, round: Round::Breakage });
            return;
        } else {
            return self.give_up_breakage(head, "No check passes, so none could notice.");
        };
        self.conclude_breakage(head, Breakage::builder().outcome(outcome).build());
    }

    pub(super) fn on_broken(&mut self, head: String, results: Results) {
        let Ok(results) = results else {
            return self.give_up_breakage(head, "The setup fails with the change broken, so no check ran.");
        };
        // A broken script may well not start, and then its check has noticed.
        let noticed = Vec::from_iter(results.iter().filter(|check| !check.passed && has_exited(check)));
        let is_in_doubt = |check: &CheckResult| runs_code(check) && !check.passed;
        let has_run_code = |check: &CheckResult| {
            runs_code(check)
                && (!check.failed_tests.is_empty()
                    || !self.state.attempt.proof.partly_static.contains(&check.command))
        };
        let (outcome, problem) = if noticed.iter().copied().any(has_run_code) {
            (BreakageOutcome::Noticed, None)
        } else if noticed.iter().copied().any(runs_code) {
            (
                BreakageOutcome::Inconclusive,
                Some("The check that failed also lints or checks types, and it named no test."),
            )
        } else if results.iter().any(is_in_doubt) {
            (BreakageOutcome::Inconclusive, Some("A check did not run to its end."))
        } else if self.state.checked.results.iter().any(is_in_doubt) {
            (BreakageOutcome::Inconclusive, Some("A check that might notice fails anyway."))
        } else {
            (BreakageOutcome::Unnoticed, None)
        };
        let sources = self.state.attempt.proof.sources.clone();
        if outcome == BreakageOutcome::Unnoticed {
            self.evidence().flags.extend(flags::unexercised(&sources));
        }
        let breakage = Breakage::builder()
            .outcome(outcome)
            .files(sources.into_iter().take(MAX_FILES).collect())
            .noticed_by(noticed.iter().map(|check| check.name.clone()).collect());
        self.conclude_breakage(head, breakage.maybe_problem(problem).build());
    }

    pub(super) fn give_up_breakage(&mut self, head: String, problem: &str) {
        let breakage =
            Breakage::builder().outcome(BreakageOutcome::Inconclusive).problem(clip(problem, MAX_CHARS));
        self.conclude_breakage(head, breakage.build());
    }

    fn conclude_breakage(&mut self, head: String, breakage: Breakage) {
        self.note(breakage.to_string());
        self.evidence().breakage = Some(breakage);
        self.verify(head);
    }

    fn are_checks_slow(&self) -> bool {
        self.state
            .checked
            .results
            .iter()
            .map(|check| Duration::from_millis(check.duration_ms))
            .sum::<Duration>()
            > SLOW
    }
}

fn runs_code(check: &CheckResult) -> bool {
    !is_static(&check.name, &check.command)
}
