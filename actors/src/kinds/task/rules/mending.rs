//! Commands of the repository that do not work. One task asks for all, and an agent can be set to work them out.

use coli_protocol::{CheckResult, Choice, IssueKey, QuestionKind};
use serde_json::Value;

use super::Rules;
use super::questions::TRY_AGAIN;
use super::trials::Results;
use crate::checking::ran_to_its_end;
use crate::kinds::task::results;
use crate::kinds::task::state::{CommandTrouble, Mending, Phase, Round, Step, Wait, WaitCause};
use crate::settings::recipe::{Answered, ProposedCommands, REPO_FILE};
use crate::support::text::{list, tail};

const WORK_IT_OUT: &str = "Have an agent work it out";
const DO_WITHOUT: &str = "Go on without";
const SAVE: &str = "Save to .coli.toml";
const USE: &str = "Use on this machine";
const DISCARD: &str = "Discard";

const QUOTED_OUTPUT_CHARS: usize = 1500;

impl Rules<'_> {
    pub(super) fn on_trouble(&mut self, trouble: CommandTrouble) {
        // The cause may be mended by a commit to the base, and nothing is lost by starting from there.
        if !self.has_begun_work() && self.state.hold().is_none() {
            self.state.workspace.wants_rebase = true;
        }
        self.state.mending = Some(Mending { trouble, phase: Phase::Asking });
        self.state.go(Step::Claiming);
    }

    pub(super) fn on_claimed(&mut self, other: Option<IssueKey>) {
        let Some(other) = other else { return self.ask_about_commands(None) };
        self.state.mending = None;
        let words = format!(
            "The commands of {} do not work, and {other} asks about that. `coli answer {other}` goes for both.",
            self.state.repo.name
        );
        self.wait(Wait { cause: WaitCause::Commands, words });
    }

    /// `setback` says what became of an agent's attempt.
    fn ask_about_commands(&mut self, setback: Option<String>) {
        let Some(mending) = &mut self.state.mending else { return };
        mending.phase = Phase::Asking;
        let (reason, without) = match &mending.trouble {
            CommandTrouble::Setup(failure) => {
                (format!("The repository's `setup` {}", account(failure)), "Run no setup in this repository.")
            }
            CommandTrouble::Checks(failures) => {
                let accounts = failures
                    .iter()
                    .take(2)
                    .map(|it| format!("The check `{}` cannot start. It {}", it.name, account(it)));
                (Vec::from_iter(accounts).join("\n\n"), "Leave that check out in this repository.")
            }
            CommandTrouble::File(problem) => (
                format!("The base's `{REPO_FILE}` cannot be used. {problem}"),
                "Go by the config and the manifests.",
            ),
        };
        let remedy = format!(
            "Mend the cause: `coli shell {}` opens the worktree, and an answer from your checkout brings your shell's \
             variables. If you change the config, run `coli config reload`. Tasks that meet the same wait for this answer.",
            self.key
        );
        let options = vec![
            Choice::new(TRY_AGAIN, "That is done."),
            Choice::new(WORK_IT_OUT, "It finds the setup and the checks, and coli proves them on the base."),
            Choice::new(DO_WITHOUT, without),
        ];
        let text = Vec::from_iter(setback.into_iter().chain([reason, remedy])).join("\n\n");
        self.ask_one(QuestionKind::Setup, "Setup", text, options);
    }

    pub(super) fn take_mending_answer(&mut self, answer: &str) {
        let recipe = &self.state.recipe;
        let Some(Mending { trouble, phase }) = &mut self.state.mending else { return };
        *phase = match (&*phase, answer) {
            (Phase::Offering(proposal), SAVE | USE) => Phase::Saving {
                answered: proposal.as_answer_to(recipe),
                file: (answer == SAVE).then(|| proposal.to_toml(recipe)),
            },
            (Phase::Offering(_), _) => return self.ask_about_commands(None),
            (_, WORK_IT_OUT) => Phase::Discovering,
            (_, DO_WITHOUT) => {
                let mut answered = Answered {
                    replaces: recipe.unanswered.clone(),
                    setup: recipe.setup.clone(),
                    checks: recipe.checks.clone(),
                };
                match trouble {
                    CommandTrouble::Setup(_) => answered.setup = None,
                    CommandTrouble::Checks(failures) => {
                        answered.checks.retain(|check| failures.iter().all(|it| it.command != check.command))
                    }
                    CommandTrouble::File(_) => {}
                }
                Phase::Saving { answered, file: None }
            }
            _ => Phase::Asking,
        };
        self.queue();
    }

    /// While an agent works the commands out, a question is about that agent.
    pub(super) fn is_asking_about_commands(&self) -> bool {
        self.state
            .mending
            .as_ref()
            .is_some_and(|mending| matches!(mending.phase, Phase::Asking | Phase::Offering(_)))
    }

    pub(super) fn is_discovery_due(&self) -> bool {
        self.state.mending.as_ref().is_some_and(|mending| mending.phase == Phase::Discovering)
    }

    pub(super) fn step_of_mending(&self) -> Option<Step> {
        match self.state.mending.as_ref()?.phase {
            Phase::Discovering => Some(Step::Scouting),
            Phase::Proving(_) => {
                Some(Step::Examining { head: self.state.recipe.commit.clone(), round: Round::Proposal })
            }
            Phase::Asking | Phase::Offering(_) | Phase::Saving { .. } => None,
        }
    }

    pub(super) fn on_discovered(&mut self, output: Option<Value>, last_words: &str) {
        self.end_examination();
        let (proposal, reason) = match results::proposal(output, last_words) {
            Ok((proposal, reason)) if proposal.checks.is_empty() => {
                return self.ask_about_commands(Some(format!(
                    "An agent found no commands that work. It says: {reason}"
                )));
            }
            Ok(found) => found,
            Err(cause) => {
                return self.ask_about_commands(Some(format!(
                    "An agent gave no commands that can be read ({cause})."
                )));
            }
        };
        self.note(format!("An agent proposes commands, which are tried on the base. It says: {reason}"));
        if let Some(mending) = &mut self.state.mending {
            mending.phase = Phase::Proving(proposal);
        }
        self.begin_in_worktree();
    }

    /// The base may be red, so a check only has to run.
    pub(super) fn on_proposal_tried(&mut self, results: Results) {
        let Some(Mending { phase: Phase::Proving(proposal), .. }) = self.state.mending.clone() else {
            return;
        };
        let results = match results {
            Ok(results) => results,
            Err(failure) => return self.refuse_proposal(&failure),
        };
        match results.iter().find(|result| !ran_to_its_end(result)) {
            Some(failure) => self.refuse_proposal(failure),
            None => self.offer(proposal, &results),
        }
    }

    fn refuse_proposal(&mut self, failure: &CheckResult) {
        let setback =
            format!("An agent proposed `{}`, and on the base it {}", failure.command, account(failure));
        self.ask_about_commands(Some(setback));
    }

    fn offer(&mut self, proposal: ProposedCommands, results: &[CheckResult]) {
        let verdicts = list(
            results.iter().map(|it| format!("{} {}", it.name, if it.passed { "passes" } else { "fails" })),
        );
        let text = format!(
            "An agent has worked out these commands. On the base, {verdicts}.\n\n{}",
            proposal.to_toml(&self.state.recipe).trim_end()
        );
        let options = vec![
            Choice::new(SAVE, "Use them, and write that file into your checkout for you to commit."),
            Choice::new(USE, "Use them, and leave the repository as it is."),
            Choice::new(DISCARD, "Ask again. So does any other answer."),
        ];
        if let Some(mending) = &mut self.state.mending {
            mending.phase = Phase::Offering(proposal);
        }
        self.ask_one(QuestionKind::Setup, "Setup", text, options);
    }
}

/// Goes on from a command's name: "exited with 1", and its output.
fn account(failure: &CheckResult) -> String {
    let how = match failure.exit_code {
        Some(code) => format!("exited with {code}"),
        None if failure.timed_out => "ran out of time".to_owned(),
        None => "was killed".to_owned(),
    };
    let output = tail(failure.output.trim(), QUOTED_OUTPUT_CHARS);
    format!("{how}: `{}`\n\n{output}", failure.command).trim_end().to_owned()
}
