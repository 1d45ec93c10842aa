//! From a commit to its evidence: the checks, the trial on the base, and a model's judgement.

use coli_protocol::{CheckResult, Evidence, Judgement, Status, Trial, TrialOutcome};
use serde_json::Value;

use super::Machine;
use crate::routing::Assignment;
use crate::task::input::Survey;
use crate::task::notes::{Errand, Leftover, Proof, Stage, Step};
use crate::task::results;
use crate::text::{clip, list, tail};

/// The trial's record is in every snapshot.
const MAX_TRIAL_CHARS: usize = 2000;
const MAX_TRIAL_TESTS: usize = 100;
/// What a shell exits with when it cannot run a command at all.
const COULD_NOT_RUN: [i32; 2] = [126, 127];

impl Machine<'_> {
    pub(super) fn prove(&mut self, head: String, Survey { flags, proof, .. }: Survey) {
        let has_passed = self.task.checked_commit.as_ref() == Some(&head)
            && self.task.checks.iter().filter(|check| check.passed).count() == self.notes.checks.len();
        // Maintenance that changed nothing, such as an answer to a review, has nothing to prove.
        if self.task.maintenance.is_some() && has_passed {
            return self.publish(head);
        }
        self.void_evidence(Some(head.clone()));
        (self.evidence().flags, self.notes.proof) = (flags, proof);
        match self.notes.checks.is_empty() {
            true => self.verify(head),
            false => self.notes.step = Step::Checking { head },
        }
    }

    pub(super) fn void_evidence(&mut self, next_commit: Option<String>) {
        let task = &mut self.task;
        (task.checks, task.evidence, task.checked_commit, task.checks_void) =
            (Vec::new(), None, next_commit, false);
    }

    /// Somebody else may move the branch while the task rests.
    pub(super) fn follow_head(&mut self) {
        let is_at_rest = self.task.status == Status::PrOpen && !self.is_under_way();
        if let Some(pr) = self.task.open_pr().filter(|_| is_at_rest) {
            self.task.checks_void =
                self.task.checked_commit.as_ref().is_some_and(|checked| *checked != pr.head);
        }
    }

    fn evidence(&mut self) -> &mut Evidence {
        self.task.evidence.get_or_insert_default()
    }

    pub(super) fn on_checks_finished(&mut self) {
        let Step::Checking { head } = self.notes.step.clone() else { return };
        let failed = list(self.task.checks.iter().filter(|check| !check.passed).map(|check| &check.name));
        if failed.is_empty() {
            return self.try_on_base(head);
        }
        (self.notes.stage, self.notes.errand) = (Stage::Work, Errand::FixChecks);
        self.notes.retries.checks += 1;
        if let Some(failure) = self.failure_of_the_whole(&failed) {
            self.fail(&failure);
        } else if self.notes.retries.checks > self.cx.settings.check_retries {
            let key = &self.task.key;
            self.fail(&format!("Checks failed: {failed}. `coli show {key}` has their output."));
        } else {
            self.notes.step = Step::Agent;
            self.warn(format!("Checks failed: {failed}. Their output goes back to the agent."));
        }
    }

    fn try_on_base(&mut self, head: String) {
        match self.notes.proof.tests.as_deref() {
            None => self.verify(head),
            Some([]) => self.conclude_trial(head, TrialOutcome::NoTestsChanged, None),
            Some(_) => self.notes.step = Step::Staging { head },
        }
    }

    /// A trial that cannot be had is said so, and holds up nothing.
    pub(super) fn on_staged(&mut self, head: String, problem: Option<String>) {
        match problem {
            None => self.notes.step = Step::Trying { head },
            Some(problem) => {
                self.end_trial(head, TrialOutcome::Inconclusive, Some(clip(&problem, MAX_TRIAL_CHARS)))
            }
        }
    }

    pub(super) fn on_tried(&mut self) {
        let Step::Trying { head } = self.notes.step.clone() else { return };
        let preparations = self.notes.readiness.setup.iter().chain(&self.notes.proof.hook).count();
        let (outcome, problem) = outcome(&self.notes.proof.trial_results, preparations);
        self.end_trial(head, outcome, problem.map(str::to_owned));
    }

    fn end_trial(&mut self, head: String, outcome: TrialOutcome, problem: Option<String>) {
        self.notes.leftovers.push_back(Leftover::Trial(self.task.repo_path.clone()));
        self.conclude_trial(head, outcome, problem);
    }

    fn conclude_trial(&mut self, head: String, outcome: TrialOutcome, problem: Option<String>) {
        let proof = &mut self.notes.proof;
        let (mut tests, mut checks) =
            (proof.tests.take().unwrap_or_default(), std::mem::take(&mut proof.trial_results));
        tests.truncate(MAX_TRIAL_TESTS);
        checks.iter_mut().for_each(|check| check.output = tail(&check.output, MAX_TRIAL_CHARS));
        let trial = Trial::builder().outcome(outcome).base(&proof.base).tests(tests).checks(checks);
        self.evidence().trial = Some(trial.maybe_problem(problem).build());
        self.note(outcome.to_string());
        self.verify(head);
    }

    fn verify(&mut self, head: String) {
        if !self.cx.settings.verify || self.notes.proof.patch.is_none() {
            return self.publish(head);
        }
        let obstacle = if self.task.maintenance.is_some() {
            "It comes from the maintenance of the pull request."
        } else if self.criteria().is_empty() {
            "Triage gave no acceptance criteria."
        } else {
            self.notes.step = Step::Verifying { head };
            return;
        };
        self.publish_unjudged(head, obstacle);
    }

    fn criteria(&self) -> &[String] {
        self.task.triage.as_ref().map_or(&[], |triage| &triage.acceptance_criteria)
    }

    pub(super) fn on_judged(
        &mut self,
        Assignment { runtime, model, .. }: &Assignment,
        output: Option<Value>,
    ) {
        let Step::Verifying { head } = self.notes.step.clone() else { return };
        self.task.status = Status::Checks;
        let Some(criteria) = output.and_then(|output| results::judged(output, self.criteria())) else {
            return self.publish_unjudged(head, "The model did not judge every criterion.");
        };
        let model = model.as_ref().map_or(runtime.clone(), |model| format!("{runtime}/{model}"));
        let judgement = Judgement::builder().model(model).criteria(criteria).build();
        let (unmet, all) = (judgement.unmet().count(), judgement.criteria.len());
        self.evidence().judgement = Some(judgement);
        self.note(format!("A model finds {} of {all} acceptance criteria met.", all - unmet));
        // An opinion fails no task. Once the agent has had its attempts, the reviewer decides.
        if unmet == 0 || self.notes.retries.verdicts >= self.cx.settings.check_retries.max(1) {
            return self.publish(head);
        }
        self.notes.retries.verdicts += 1;
        (self.notes.stage, self.notes.errand, self.notes.step) =
            (Stage::Work, Errand::MeetCriteria, Step::Agent);
    }

    pub(super) fn publish_unjudged(&mut self, head: String, why: &str) {
        self.evidence().unjudged = Some(why.to_owned());
        self.publish(head);
    }

    fn publish(&mut self, head: String) {
        (self.notes.proof, self.notes.step) = (Proof::default(), Step::Publishing { head });
    }
}

/// Only a check that ran to its end says anything of the tests.
fn outcome(results: &[CheckResult], preparations: usize) -> (TrialOutcome, Option<&'static str>) {
    let (setup, checks) = results.split_at(results.len().min(preparations));
    let has_failed =
        |check: &CheckResult| check.exit_code.is_some_and(|code| code != 0 && !COULD_NOT_RUN.contains(&code));
    if setup.iter().any(|setup| !setup.passed) {
        (TrialOutcome::Inconclusive, Some("The setup failed on the base."))
    } else if checks.iter().any(has_failed) {
        (TrialOutcome::FailsWithoutChange, None)
    } else if checks.iter().all(|check| check.passed) {
        (TrialOutcome::PassesWithoutChange, None)
    } else {
        (TrialOutcome::Inconclusive, Some("A check could not run to its end on the base."))
    }
}
