//! The questions that a task asks, and what each answer leads to.

use coli_protocol::{
    Choice, Error, ErrorCode, Maintenance, OperationId, Question, QuestionId, QuestionKind, QuestionSet,
    Status,
};
use coli_runtimes::Setup;

use super::Rules;
use crate::entity::agenda::OrderState;
use crate::kinds::task::state::{Action, AnsweredQuestion, Rest, Stage};
use crate::support::prompts::split;
use crate::support::text::clip;
use crate::world::mail::task::SplitApproval;

const APPROVE_AND_DISPATCH: &str = "Approve and dispatch";
const APPROVE: &str = "Approve";
const DO_AS_ONE: &str = "Do it as one change";
pub const TRY_AGAIN: &str = "Try again";
pub const CARRY_ON: &str = "Carry on";
const LEAVE_IT: &str = "Leave it to me";
const CLOSE_AS_DONE: &str = "Close as done";

const MAX_QUOTED_CHARS: usize = 4000;

impl Rules<'_> {
    /// A running agent asks, and waits.
    pub(super) fn on_asked(&mut self, id: QuestionId, permission: bool, questions: Vec<Question>) {
        if self.state.run.as_ref().is_some_and(|run| run.has_window(self.cx.agents)) {
            return self.pose(id, QuestionKind::Window, questions);
        }
        // The operator answered this very prompt while the agent was stopped.
        let is_repeat = |it: &&mut AnsweredQuestion| {
            it.fresh && it.permission && questions.iter().map(|q| &q.text).eq([&it.question])
        };
        if let Some((run, answered)) =
            self.state.run.as_mut().zip(self.state.memory.answers.iter_mut().find(is_repeat))
        {
            answered.set = id.clone();
            run.answers.push((id, vec![answered.answer.clone()]));
            return;
        }
        self.pose(id, if permission { QuestionKind::Permission } else { QuestionKind::Agent }, questions);
    }

    /// The agent has its answer, or no longer wants one.
    pub(super) fn on_question_closed(&mut self, id: &QuestionId) {
        self.state
            .memory
            .answers
            .iter_mut()
            .filter(|answer| answer.set == *id)
            .for_each(|answer| answer.fresh = false);
        self.state.memory.answers.retain(|answer| answer.fresh || !answer.permission);
        if let Some(run) = &mut self.state.run {
            run.answers.retain(|(answered, _)| answered != id);
        }
        if self.state.live_run().is_some() && self.state.question.as_ref().is_some_and(|set| set.id == *id) {
            self.state.question = None;
        }
    }

    pub(super) fn park_question(&mut self) {
        self.stop_for_answer();
        self.note("Nobody has answered, so the agent is stopped. An answer resumes it.");
    }

    /// Nobody can enter a window that has closed, so the question becomes one that takes an answer.
    pub(super) fn follow_window(&mut self) {
        let asked = self.state.question.as_ref().filter(|set| set.kind == QuestionKind::Window);
        if self.state.live_run().is_none()
            && let Some(question) = asked.and_then(|set| set.questions.first())
        {
            let reason =
                format!("Its window closed while it waited for you. {}", first_paragraph(&question.text));
            self.ask_to_retry(&reason, &format!("Try again, and then `coli attach {}`.", self.key));
        }
    }

    pub(super) fn ask_for_information(&mut self, reason: &str, questions: Vec<String>) {
        let questions = if questions.is_empty() {
            vec![format!("{reason}\n\nHow should this go on?")]
        } else {
            questions
        };
        let questions =
            questions.into_iter().map(|text| Question::builder().header("Triage").text(text).build());
        self.stop_and_ask(QuestionKind::NeedsInfo, questions.collect());
    }

    pub(super) fn ask_to_split(&mut self, reason: &str, titles: Vec<String>) {
        let items: String =
            titles.iter().zip(1..).map(|(title, number)| format!("\n{number}. {title}")).collect();
        let options = vec![
            Choice::new(APPROVE_AND_DISPATCH, "File the sub-issues and start them."),
            Choice::new(APPROVE, "File the sub-issues, and start none."),
            Choice::new(DO_AS_ONE, "Overrule triage. Any other answer goes back to it."),
        ];
        self.ask_one(
            QuestionKind::Split,
            "Split",
            format!("{reason}\n\nTriage proposes these sub-issues:{items}"),
            options,
        );
    }

    pub(super) fn ask_about_no_changes(&mut self) {
        let text = match self.state.account() {
            "" => "The agent changed nothing, and did not say why.".to_owned(),
            explanation => {
                format!("The agent changed nothing. It says: {}", clip(explanation, MAX_QUOTED_CHARS))
            }
        };
        let options = vec![
            Choice::new(TRY_AGAIN, "Send the agent back. Any other answer goes to it too."),
            Choice::new(CLOSE_AS_DONE, "No change is needed."),
        ];
        self.ask_one(QuestionKind::NoChanges, "No changes", text, options);
    }

    pub(super) fn ask_to_go_on(&mut self, rounds: u32, next: Maintenance) {
        let text =
            format!("Its pull request has had {rounds} rounds of maintenance in a row. Go on with {next}?");
        let options = vec![
            Choice::new(CARRY_ON, "Allow as many again. Any other answer does too, and goes to the agent."),
            Choice::new(LEAVE_IT, "No maintenance until you next start the task."),
        ];
        self.ask_one(QuestionKind::Maintenance, "Maintenance", text, options);
    }

    pub(super) fn ask_for_setup(&mut self, setup: Setup, runtime: &str, reason: &str) {
        let remedy = match setup {
            Setup::Install => format!(
                "Once the agent is installed, run `coli env update` in the repository. Or set `runtimes.{runtime}.command` to where it is, and run `coli config reload`."
            ),
            Setup::Login => format!("Log in to {runtime}. `coli doctor` shows which account the daemon uses. Other tasks on it wait for this answer."),
            Setup::Tmux => "Install it, or use `coli edit` to pick a model with no `terminal/` before it.".to_owned(),
            Setup::PermissionMode => {
                "Set `agentPermissionMode` to a mode that is available, such as `acceptEdits`, and run `coli config reload`.".to_owned()
            }
            _ => format!("Change `model` and run `coli config reload`, or use `coli edit {} --model`.", self.key),
        };
        self.ask_to_retry(reason, &remedy);
    }

    pub(super) fn ask_to_retry(&mut self, reason: &str, remedy: &str) {
        let text = format!("{}\n\n{remedy}", clip(reason, MAX_QUOTED_CHARS)).trim_start().to_owned();
        self.ask_one(QuestionKind::Setup, "Setup", text, vec![Choice::new(TRY_AGAIN, "That is done.")]);
    }

    pub(super) fn ask_one(&mut self, kind: QuestionKind, header: &str, text: String, options: Vec<Choice>) {
        self.stop_and_ask(kind, vec![Question::builder().header(header).text(text).options(options).build()]);
    }

    fn stop_and_ask(&mut self, kind: QuestionKind, questions: Vec<Question>) {
        self.stop_for_answer();
        let id = QuestionId::new(self.mint("question"));
        self.pose(id, kind, questions);
    }

    fn pose(&mut self, id: QuestionId, kind: QuestionKind, questions: Vec<Question>) {
        for question in &questions {
            self.note(format!("Question: {}", first_paragraph(&question.text)));
        }
        self.state.question =
            Some(QuestionSet::builder().id(id).kind(kind).questions(questions).asked_at(self.cx.now).build());
    }

    pub(super) fn answer(
        &mut self,
        id: &OperationId,
        typed: &[String],
        meant: Option<&QuestionId>,
    ) -> Result<OrderState, Error> {
        let Some(set) = self.state.question.clone() else {
            return Err(self.refusal("and has no open question"));
        };
        if meant.is_some_and(|meant| *meant != set.id) {
            return Err(self.refusal("but its question is no longer the one that was answered"));
        }
        if set.kind == QuestionKind::Window {
            return Err(self.refusal(&format!(
                "and only its own window takes the answer. `coli attach {}` enters it",
                self.key
            )));
        }
        self.require_detached()?;
        let answers = set.resolve(typed)?;
        self.note(format!("Answer: {}", answers.join("; ")));
        match (set.kind, answers.first().map_or("", String::as_str)) {
            (QuestionKind::Split, APPROVE_AND_DISPATCH) => {
                return self.approve_split(id, SplitApproval { dispatch: true, ..SplitApproval::default() });
            }
            (QuestionKind::Split, APPROVE) => return self.approve_split(id, SplitApproval::default()),
            (QuestionKind::Split, DO_AS_ONE) => {
                self.overrule_triage();
                self.queue();
            }
            (QuestionKind::NoChanges, CLOSE_AS_DONE) => self.finish(Rest::Done, "Closed with no change."),
            (QuestionKind::Maintenance, answer) => {
                self.state.set_upkeep_off(answer == LEAVE_IT);
                if ![CARRY_ON, LEAVE_IT].contains(&answer) {
                    self.keep_answers(&set, &answers);
                }
                self.rest(Rest::Offered);
            }
            (QuestionKind::Setup, answer) if self.is_asking_about_commands() => {
                self.take_mending_answer(answer)
            }
            (QuestionKind::Setup, _) | (QuestionKind::Stall, TRY_AGAIN) => self.queue(),
            (QuestionKind::Budget, answer) => {
                if !self.take_budget_answer(answer) {
                    return Err(Error::bad_request(
                        "Answer 1 to carry on, or 2 to stop. `coli send` has a word with the agent.",
                    ));
                }
            }
            _ => self.pass_to_agent(&set, answers),
        }
        Ok(OrderState::Done)
    }

    fn keep_answers(&mut self, set: &QuestionSet, answers: &[String]) {
        self.state.memory.answers.extend(set.questions.iter().zip(answers).map(|(question, answer)| {
            AnsweredQuestion {
                set: set.id.clone(),
                question: question.text.clone(),
                answer: answer.clone(),
                permission: set.kind == QuestionKind::Permission,
                fresh: true,
            }
        }));
    }

    fn pass_to_agent(&mut self, set: &QuestionSet, answers: Vec<String>) {
        self.keep_answers(set, &answers);
        match self.state.run.as_mut().filter(|run| run.is_live()) {
            Some(run) => {
                run.answers.push((set.id.clone(), answers));
                self.state.question = None;
            }
            None => self.follow_up(),
        }
    }

    /// Goes on to the work, if triage's verdict is what holds it up.
    pub(super) fn overrule_triage(&mut self) {
        if self
            .state
            .question
            .as_ref()
            .is_some_and(|set| matches!(set.kind, QuestionKind::Split | QuestionKind::NeedsInfo))
        {
            self.leave_triage();
        }
    }

    pub(super) fn leave_triage(&mut self) {
        self.state.stage = Stage::Work;
        if let Some(worktree) = &mut self.state.workspace.worktree {
            worktree.triage_conversation = None;
        }
    }

    pub(super) fn approve_split(
        &mut self,
        id: &OperationId,
        SplitApproval { drop, dispatch, shown }: SplitApproval,
    ) -> Result<OrderState, Error> {
        let proposed = self.before.split_to_approve().to_vec();
        if proposed.is_empty() {
            return Err(self.refusal("and has no split to approve"));
        }
        if shown.is_some_and(|shown| shown != proposed) {
            return Err(self.refusal("but its proposed sub-issues are no longer the ones that were shown"));
        }
        self.require_detached()?;
        if !self.cx.tracker.sub_issues {
            return Err(Error::new(
                ErrorCode::Unsupported,
                "This tracker has no sub-issues. File the parts by hand.",
            ));
        }
        let count = proposed.len();
        if let Some(number) = drop.iter().find(|number| !(1..=count).contains(&(**number as usize))) {
            return Err(Error::bad_request(format!(
                "There is no item {number} to drop: the split has 1 to {count}."
            )));
        }
        let items = split::without(&proposed, &drop);
        let is_addition = self.state.status() == Status::Tracking;
        self.state.coordinator.proposed_split.clear();
        match (items.is_empty(), is_addition) {
            (true, true) => {
                self.note("The proposed sub-issues are discarded.");
                return Ok(OrderState::Done);
            }
            (true, false) => {
                return Err(Error::bad_request(
                    "That drops every item. Keep at least one, or cancel the task.",
                ));
            }
            (false, true) => {}
            (false, false) => self.track(),
        }
        Ok(self.state.agenda.intend(id, Action::FileSplit { items, dispatch, is_addition }))
    }
}

fn first_paragraph(text: &str) -> &str {
    text.split("\n\n").next().unwrap_or_default()
}
