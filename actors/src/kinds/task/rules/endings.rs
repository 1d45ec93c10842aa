//! What follows the end of a session. Where the step stays as it is, `advance` starts another.

use std::time::Duration;

use coli_protocol::{ExclusionCause, LimitCause, SessionKind, Verdict};
use coli_runtimes::{Ending, Setup};
use serde_json::Value;

use super::Rules;
use crate::entity::agenda::Lane;
use crate::kinds::task::results::{self, Triaged};
use crate::kinds::task::state::{Run, Stage, Step, Wait, WaitCause};
use crate::support::prompts::MAX_PROSE_CHARS;
use crate::support::supervision::Backoff;
use crate::support::text::clip;

/// How often a session that died is started again. A cause that lasts shows by then.
pub const DEATH_RETRIES: u32 = 3;
/// A service that is down fails no task, so there is no limit to these.
const OVERLOAD_DELAY: Backoff = Backoff { first: Duration::from_secs(30), longest: Duration::from_mins(15) };

impl Rules<'_> {
    pub(super) fn on_ending(&mut self, run: &Run, ending: Ending) {
        let runtime = run.agent.as_ref().map_or("the checks", |agent| &agent.runtime);
        match ending {
            _ if run.kind == SessionKind::Compact => self.on_compacted(&ending),
            _ if run.kind == SessionKind::Coordinator => self.on_coordinator_ended(&ending),
            Ending::Finished { last_words, output } => self.on_finished(run, &last_words, output),
            Ending::NeedsSetup { setup: Setup::Secret, reason } => self.wait_for_secret(reason),
            Ending::NeedsSetup { setup: Setup::Login | Setup::Install, reason }
                if let Some(host) = self.state.host() =>
            {
                let remedy = format!("{runtime} has to be installed and logged in on the host {host}.");
                self.ask_to_retry(&reason, &format!("{remedy} `coli doctor` checks that."))
            }
            Ending::NeedsSetup { setup: Setup::Login, reason } => self.on_logged_out(run, runtime, &reason),
            Ending::NeedsSetup { setup, reason } => self.ask_for_setup(setup, runtime, &reason),
            Ending::Failed { reason } => self.fail(&reason),
            // No agent is needed until the answer comes.
            _ if self.state.question.is_some() => self.stop_for_answer(),
            Ending::Died { reason } => self.on_death(&reason),
            Ending::Overloaded { reason } => self.wait_out_overload(&reason),
            // The schedule has the limit by now, so the next route goes round it.
            Ending::OutOfAllowance { reason, .. } => self.warn(reason),
            Ending::Stalled { reason } => self.on_stalled(reason),
            Ending::OverBudget if self.is_over_budget() => self.ask_for_budget(),
            Ending::OverBudget => self.note("It was stopped at a budget that has been raised since."),
            Ending::ConversationLost if run.resume.is_some() => {
                if let Some(conversation) = self.conversation_of(run.kind) {
                    *conversation = None;
                }
                self.warn("Its conversation is gone, so a new one starts.");
            }
            _ => self.on_death("It ended before it had finished."),
        }
    }

    pub(super) fn wait_out_overload(&mut self, reason: &str) {
        let wait = |failures| OVERLOAD_DELAY.after(failures);
        let delayed = self.state.agenda.delay(Lane::Step, reason, wait, self.cx.now);
        self.warn_of(&delayed);
    }

    /// Only the task that found out first asks. The others wait for that answer.
    fn on_logged_out(&mut self, run: &Run, runtime: &str, reason: &str) {
        let limit = self
            .cx
            .schedule
            .limits
            .iter()
            .find(|it| it.cause == LimitCause::LoggedOut && it.runtime == runtime);
        let is_first = limit.is_some_and(|limit| limit.found_by.task() == Some(self.key));
        let has_prospect = self.route(run.kind).candidates.iter().any(|it| {
            it.excluded
                .as_ref()
                .is_none_or(|it| matches!(it.cause, ExclusionCause::Busy | ExclusionCause::OutOfQuota))
        });
        match self.state.question {
            Some(_) => self.stop_for_answer(),
            None if is_first && !has_prospect => self.ask_for_setup(Setup::Login, runtime, reason),
            None => self.warn(reason),
        }
    }

    /// A question that is open stays so, and its answer finds the secret lacking again.
    pub(super) fn wait_for_secret(&mut self, words: String) {
        match self.state.question {
            Some(_) => self.stop_for_answer(),
            None => self.wait(Wait { cause: WaitCause::Secret, words }),
        }
    }

    pub(super) fn on_death(&mut self, reason: &str) {
        self.state.retries.deaths += 1;
        match self.state.retries.deaths {
            deaths if deaths > DEATH_RETRIES => {
                self.fail(&format!("Its session died {deaths} times. {reason}"))
            }
            _ => self.warn(format!("Its session died, and is started again. {reason}")),
        }
    }

    fn on_finished(&mut self, run: &Run, last_words: &str, output: Option<Value>) {
        self.state.agenda.clear_lane(Lane::Step);
        self.state.retries.deaths = 0;
        self.state.retries.stalls = 0;
        self.state.memory.nudge = None;
        self.state.question = None;
        let kind = match (run.kind, &run.agent) {
            (SessionKind::Setup, _) => return self.on_set_up(),
            (SessionKind::Discovery, _) => return self.on_discovered(output, last_words),
            (SessionKind::Verify, Some(agent)) => return self.on_judged(agent, output),
            (kind, _) => kind,
        };
        self.state.memory.answers.retain(|answer| !answer.permission);
        self.state.memory.answers.iter_mut().for_each(|answer| answer.fresh = false);
        if kind == SessionKind::Triage {
            self.on_triaged(output);
        } else {
            self.on_worked(kind, last_words, output);
        }
    }

    fn on_triaged(&mut self, output: Option<Value>) {
        let Triaged { triage, repo, questions } = match results::finding(output.unwrap_or_default()) {
            Ok(finding) => finding,
            Err(cause) => {
                self.state.stage = Stage::Work;
                return self
                    .warn(format!("Triage gave no verdict ({cause}), so the work starts without one."));
            }
        };
        let verdict = match triage.verdict {
            Verdict::TooBig => "it is too big",
            Verdict::NeedsInfo => "it needs more information",
            _ => "to do it",
        };
        self.note(format!("Triage says {verdict}: {}", triage.reason));
        self.state.memory.triage = Some(triage.clone());
        if triage.verdict != Verdict::NeedsInfo {
            self.follow_triage_to(repo.as_deref());
        }
        match triage.verdict {
            Verdict::Do => self.leave_triage(),
            Verdict::TooBig => {
                self.ask_to_split(&triage.reason, triage.split.into_iter().map(|item| item.title).collect())
            }
            _ => self.ask_for_information(&triage.reason, questions),
        }
    }

    fn follow_triage_to(&mut self, repo: Option<&str>) {
        let repo = repo.and_then(|name| self.cx.settings.repo_named(name.trim()));
        // A pull request belongs to the repository that it was opened in.
        let may_move = !self.state.repo.pinned && self.state.open_pr().is_none();
        if may_move && let Some(repo) = repo.filter(|repo| repo.path != self.state.repo.path) {
            self.change_repo(repo.choice(false));
            self.state.go(Step::Preparing);
        }
    }

    /// Gives what the agent says of a red base.
    fn take_work_result(&mut self, output: Value) -> Result<Option<String>, serde_json::Error> {
        let (summary, base_failures) = results::summary(output)?;
        self.state.work.summary = Some(summary);
        Ok(base_failures)
    }

    fn on_worked(&mut self, kind: SessionKind, last_words: &str, output: Option<Value>) {
        self.settle_feedback();
        self.state.workspace.restored = None;
        let read = if kind == SessionKind::Maintenance {
            output.map(|output| self.take_maintenance_result(output).map(Some))
        } else {
            self.state.memory.last_words = clip(last_words, MAX_PROSE_CHARS);
            output.map(|output| self.take_work_result(output))
        };
        let explanation = read.transpose().unwrap_or_else(|cause| {
            self.warn(format!("The agent's summary cannot be read ({cause})."));
            None
        });
        self.take_explanation(explanation.flatten().as_deref().unwrap_or(last_words));
        self.state.stage = Stage::Deliver;
        if self.state.attempt.wake && self.has_unread_messages() {
            self.need_agent();
        } else {
            self.state.go(Step::Committing { follows_agent: true });
        }
    }
}
