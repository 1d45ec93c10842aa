//! From a commit to its evidence: the checks, whose fault a failure is, and a model's judgement.

use coli_protocol::{CheckResult, Evidence, Judgement, Status, Timestamp};
use coli_runtimes::{Ending, Setup};
use serde_json::Value;

use super::Rules;
use super::trials::Results;
use crate::checking::{CheckOutcome, Examined, blame, cannot_start};
use crate::kinds::task::progress::Survey;
use crate::kinds::task::state::{Checked, CommandTrouble, Errand, Proof, RedBase, Round, Stage, Step};
use crate::kinds::task::{flags, results};
use crate::settings::routing::Assignment;
use crate::support::text::{clip, list};

const MAX_EXPLANATION_CHARS: usize = 2000;

impl Rules<'_> {
    pub(super) fn prove(&mut self, head: String, Survey { flags, proof, recipe, .. }: Survey) {
        self.take_recipe(recipe);
        if let Some(problem) = self.state.recipe.problem.clone() {
            return self.on_trouble(CommandTrouble::File(problem));
        }
        let passed =
            self.state.checked.results.iter().filter(|check| check.passed).map(|check| &check.command);
        let has_passed = self.state.checked.commit.as_ref() == Some(&head)
            && passed.eq(self.state.recipe.checks.iter().map(|check| &check.command));
        // Maintenance that changed nothing, such as an answer to a review, has nothing to prove.
        if self.state.maintenance().is_some() && has_passed {
            return self.publish(head);
        }
        self.state.checked = Checked { commit: Some(head.clone()), ..Checked::default() };
        self.evidence().flags = [flags, flags::left_out(&self.state.recipe.left_out)].concat();
        self.state.attempt.proof = proof;
        if self.state.recipe.checks.is_empty() {
            self.verify(head);
        } else {
            self.state.go(Step::Examining { head, round: Round::Commit });
        }
    }

    /// Somebody else may move the branch while the task rests.
    pub(super) fn follow_head(&mut self) {
        let is_at_rest = self.state.status() == Status::PrOpen && !self.state.is_under_way();
        if is_at_rest && let Some(pr) = self.state.open_pr() {
            self.state.checked.is_void =
                self.state.checked.commit.as_ref().is_some_and(|checked| *checked != pr.head);
        }
    }

    pub(super) fn evidence(&mut self) -> &mut Evidence {
        self.state.checked.evidence.get_or_insert_default()
    }

    /// Where the step stays as it is, `advance` runs the round again.
    pub(super) fn on_examined(&mut self, examined: Examined, suspects: Vec<String>) {
        self.end_examination();
        let Step::Examining { head, round } = self.state.step().clone() else { return };
        let outcomes = match examined {
            Examined::Ended(Ending::NeedsSetup { setup: Setup::Secret, reason }) => {
                return self.wait_for_secret(reason);
            }
            Examined::Ended(Ending::Failed { reason }) => return self.on_unexamined(&reason),
            Examined::Ended(ending) => return self.on_death(ending.reason().unwrap_or("It was stopped.")),
            Examined::Unready(failure) => Err(failure),
            Examined::Checked(outcomes) => Ok(outcomes),
        };
        self.state.retries.deaths = 0;
        let results =
            outcomes.clone().map(|all| Vec::from_iter(all.into_iter().map(|outcome| outcome.result)));
        match round {
            Round::Commit => {
                self.state.memory.suspects = suspects;
                self.on_commit_checked(
                    head,
                    outcomes.unwrap_or_else(|result| vec![CheckOutcome { result, altered: Vec::new() }]),
                );
            }
            Round::Blame => self.on_base_checked(head, results),
            Round::Baseline => self.on_baseline(head, results),
            Round::Trial => self.on_tried(head, results),
            Round::Breakage => self.on_broken(head, results),
            Round::Proposal => self.on_proposal_tried(results),
        }
    }

    /// A checkout that cannot be had fails the task only if it is the commit's.
    pub(super) fn on_unexamined(&mut self, problem: &str) {
        self.end_examination();
        let Step::Examining { head, round } = self.state.step().clone() else { return };
        match round {
            Round::Commit | Round::Proposal => self.fail(problem),
            Round::Blame => {
                self.warn(format!("The checks could not be run on the base. {problem}"));
                self.send_back();
            }
            Round::Baseline | Round::Trial => self.give_up_trial(head, problem),
            Round::Breakage => self.give_up_breakage(head, problem),
        }
    }

    fn on_commit_checked(&mut self, head: String, outcomes: Vec<CheckOutcome>) {
        let flags = flags::of_outcomes(&outcomes);
        self.evidence().flags.extend(flags);
        self.state.checked.results = outcomes.into_iter().map(|outcome| outcome.result).collect();
        if self.state.checked.results.iter().any(|check| !check.passed) {
            self.state.go(Step::Examining { head, round: Round::Blame });
            return;
        }
        self.state.memory.red_base = None;
        self.try_on_base(head);
    }

    fn on_base_checked(&mut self, head: String, results: Results) {
        let failed = Vec::from_iter(self.state.checked.failures());
        let is_own_setup =
            |check: &&CheckResult| self.state.recipe.checks.iter().all(|it| it.command != check.command);
        let on_base = match results {
            Err(failure) if failed.iter().any(is_own_setup) => {
                return self.on_trouble(CommandTrouble::Setup(failure));
            }
            results => results.unwrap_or_default(),
        };
        let is_unstartable = |own: &&CheckResult| {
            cannot_start(own) && on_base.iter().any(|base| base.command == own.command && cannot_start(base))
        };
        let unstartable = Vec::from_iter(failed.iter().copied().filter(is_unstartable).cloned());
        if !unstartable.is_empty() {
            return self.on_trouble(CommandTrouble::Checks(unstartable));
        }
        let mut run = blame::compare(&failed, &self.state.attempt.proof.base, &on_base);
        let commands = Vec::from_iter(failed.iter().map(|check| check.command.clone()));
        let told = self
            .state
            .memory
            .red_base
            .as_ref()
            .filter(|told| commands.iter().all(|it| told.commands.contains(it)));
        let is_out_of_retries = self.state.retries.checks >= self.cx.settings.check_retries;
        let has_no_agent = self.state.work.is_made_by_git() && !self.has_had_an_agent();
        let goes_on = run.is_to_blame && (told.is_some() || is_out_of_retries || has_no_agent);
        if run.is_to_blame {
            run.explanation = told.and_then(|told| told.explanation.clone());
        }
        let words = run.to_string();
        if run.is_to_blame && !goes_on {
            self.state.memory.red_base = Some(RedBase { commands, explanation: None });
        }
        self.evidence().base = Some(run).filter(|run| !run.checks.is_empty());
        if !goes_on {
            return self.send_back();
        }
        self.warn(format!("{words} The draft says so."));
        self.try_on_base(head);
    }

    /// What an agent said after it was told of a red base.
    pub(super) fn take_explanation(&mut self, words: &str) {
        if let Some(red_base) = &mut self.state.memory.red_base
            && self.state.work.errand == Errand::FixChecks
            && !words.trim().is_empty()
        {
            red_base.explanation = Some(clip(words.trim(), MAX_EXPLANATION_CHARS));
        }
    }

    fn send_back(&mut self) {
        let failed = list(self.state.checked.failures().map(|check| &check.name));
        self.state.stage = Stage::Work;
        self.state.work.errand = Errand::FixChecks;
        self.state.retries.checks += 1;
        if let Some(failure) = self.failure_of_the_whole(&failed) {
            self.fail(&failure);
        } else if self.state.retries.checks > self.cx.settings.check_retries {
            let key = self.key;
            self.fail(&format!("Checks failed: {failed}. `coli show {key}` has their output."));
        } else {
            self.state.go(Step::Agent);
            self.warn(format!("Checks failed: {failed}. Their output goes back to the agent."));
        }
    }

    pub(super) fn verify(&mut self, head: String) {
        if !self.cx.settings.verify || self.state.attempt.proof.patch.is_none() {
            return self.publish(head);
        }
        let obstacle = if self.state.maintenance().is_some() {
            "It comes from the maintenance of the pull request."
        } else if self.criteria().is_empty() {
            "Triage gave no acceptance criteria."
        } else {
            self.state.go(Step::Verifying { head });
            return;
        };
        self.publish_unjudged(head, obstacle);
    }

    fn criteria(&self) -> &[String] {
        self.state.memory.triage.as_ref().map_or(&[], |triage| &triage.acceptance_criteria)
    }

    pub(super) fn on_judged(
        &mut self,
        Assignment { runtime, model, .. }: &Assignment,
        output: Option<Value>,
    ) {
        let Step::Verifying { head } = self.state.step().clone() else { return };
        let Some(criteria) = output.and_then(|output| results::judged(output, self.criteria())) else {
            return self.publish_unjudged(head, "The model did not judge every criterion.");
        };
        let model = model.as_ref().map_or(runtime.clone(), |model| format!("{runtime}/{model}"));
        let judgement = Judgement::builder().model(model).criteria(criteria).build();
        let unmet = judgement.unmet().count();
        let all = judgement.criteria.len();
        self.evidence().judgement = Some(judgement);
        self.note(format!("A model finds {} of {all} acceptance criteria met.", all - unmet));
        // An opinion fails no task. Once the agent has had its attempts, the reviewer decides.
        if unmet == 0 || self.state.retries.verdicts >= self.cx.settings.check_retries.max(1) {
            return self.publish(head);
        }
        self.state.retries.verdicts += 1;
        self.state.stage = Stage::Work;
        self.state.work.errand = Errand::MeetCriteria;
        self.state.go(Step::Agent);
    }

    pub(super) fn publish_unjudged(&mut self, head: String, why: &str) {
        self.evidence().unjudged = Some(why.to_owned());
        self.publish(head);
    }

    fn publish(&mut self, head: String) {
        self.state.attempt.proof = Proof::default();
        self.state.fresh_since = Timestamp::default();
        self.state.go(Step::Publishing { head });
    }
}
