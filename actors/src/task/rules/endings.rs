//! What follows the end of a session. Where the step stays as it is, `advance` starts another.

use std::time::Duration;

use coli_protocol::{ExclusionCause, LimitCause, SessionKind, Status, Verdict};
use coli_runtimes::{Ending, Setup};
use serde_json::Value;

use super::Machine;
use crate::supervision::Backoff;
use crate::task::notes::{Lane, Run, Stage, Step, Wait, WaitCause};
use crate::task::results::{self, Finding, MAX_PROSE_CHARS};
use crate::text::clip;

/// How often a session that died is started again. A cause that lasts shows by then.
pub const DEATH_RETRIES: u32 = 3;
/// A service that is down fails no task, so there is no limit to these.
pub const OVERLOAD_DELAY: Backoff =
    Backoff { first: Duration::from_secs(30), longest: Duration::from_mins(15) };

impl Machine<'_> {
    pub(super) fn on_ending(&mut self, run: &Run, ending: Ending) {
        let runtime = run.agent.as_ref().map_or("the checks", |agent| &agent.runtime);
        match ending {
            _ if run.kind == SessionKind::Compact => self.on_compacted(&ending),
            _ if run.kind == SessionKind::Coordinator => self.on_coordinator_ended(&ending),
            Ending::Finished { last_words, output } => self.on_finished(run, &last_words, output),
            Ending::NeedsSetup { setup: Setup::Secret, reason } => self.wait_for_secret(reason),
            Ending::NeedsSetup { setup: Setup::Login | Setup::Install, reason }
                if let Some(host) = self.task.host() =>
            {
                let remedy = format!("{runtime} has to be installed and logged in on the host {host}.");
                self.ask_to_retry(&reason, &format!("{remedy} `coli doctor` checks that."))
            }
            Ending::NeedsSetup { setup: Setup::Login, reason } => self.on_logged_out(run, runtime, &reason),
            Ending::NeedsSetup { setup, reason } => self.ask_for_setup(setup, runtime, &reason),
            Ending::Failed { reason } => self.fail(&reason),
            // No agent is needed until the answer comes.
            _ if self.task.question.is_some() => self.stop_work(),
            Ending::Died { reason } => self.on_death(&reason),
            Ending::Overloaded { reason } => {
                self.delay(Lane::Step, &reason, |failures| OVERLOAD_DELAY.after(failures))
            }
            // The schedule has the limit by now, so the next route goes round it.
            Ending::OutOfAllowance { reason, .. } => self.warn(reason),
            Ending::Stalled { reason } => self.on_stalled(reason),
            Ending::OverBudget if self.is_over_budget() => self.ask_for_budget(),
            Ending::OverBudget => self.note("It was stopped at a budget that has been raised since."),
            Ending::ConversationLost if run.resume.is_some() => {
                self.conversation_of(run.kind).and_then(Option::take);
                self.warn("Its conversation is gone, so a new one starts.");
            }
            _ => self.on_death("It ended before it had finished."),
        }
    }

    /// Only the task that found out first asks. The others wait for that answer.
    fn on_logged_out(&mut self, run: &Run, runtime: &str, reason: &str) {
        let limit = self
            .cx
            .schedule
            .limits
            .iter()
            .find(|it| it.cause == LimitCause::LoggedOut && it.runtime == runtime);
        let is_first = limit.is_some_and(|limit| limit.found_by.task() == Some(&self.task.key));
        let has_prospect = self.route(run.kind).candidates.iter().any(|it| {
            it.excluded
                .as_ref()
                .is_none_or(|it| matches!(it.cause, ExclusionCause::Busy | ExclusionCause::OutOfQuota))
        });
        match self.task.question {
            Some(_) => self.stop_work(),
            None if is_first && !has_prospect => self.ask_for_setup(Setup::Login, runtime, reason),
            None => self.warn(reason),
        }
    }

    /// A question that is open stays so, and its answer finds the secret lacking again.
    pub(super) fn wait_for_secret(&mut self, words: String) {
        match self.task.question {
            Some(_) => self.stop_work(),
            None => self.wait(Wait { cause: WaitCause::Secret, words }),
        }
    }

    pub(super) fn on_death(&mut self, reason: &str) {
        self.notes.retries.deaths += 1;
        match self.notes.retries.deaths {
            deaths if deaths > DEATH_RETRIES => {
                self.fail(&format!("Its session died {deaths} times. {reason}"))
            }
            _ => self.warn(format!("Its session died, and is started again. {reason}")),
        }
    }

    fn on_finished(&mut self, run: &Run, last_words: &str, output: Option<Value>) {
        self.notes.setbacks.remove(&Lane::Step);
        (self.notes.retries.deaths, self.notes.retries.stalls, self.notes.nudge) = (0, 0, None);
        self.task.question = None;
        let kind = match (run.kind, &run.agent) {
            (SessionKind::Setup, _) => return self.on_set_up(),
            (SessionKind::Discovery, _) => return self.on_discovered(output, last_words),
            (SessionKind::Verify, Some(agent)) => return self.on_judged(agent, output),
            (kind, _) => kind,
        };
        self.notes.answers.retain(|answer| !answer.permission);
        self.notes.answers.iter_mut().for_each(|answer| answer.fresh = false);
        if kind == SessionKind::Triage {
            self.task.status = Status::Triage;
            self.on_triaged(output);
        } else {
            self.task.status = Status::Working;
            self.on_worked(kind, last_words, output);
        }
    }

    fn on_triaged(&mut self, output: Option<Value>) {
        let Finding { triage, repo, questions } = match results::finding(output.unwrap_or_default()) {
            Ok(finding) => finding,
            Err(cause) => {
                self.notes.stage = Stage::Work;
                return self
                    .warn(format!("Triage gave no verdict ({cause}), so the work starts without one."));
            }
        };
        self.note(format!("Triage says {}: {}", triage.verdict, triage.reason));
        self.task.triage = Some(triage.clone());
        if triage.verdict != Verdict::NeedsInfo {
            self.follow_triage_to(repo.as_deref());
        }
        match triage.verdict {
            Verdict::Do => (self.notes.stage, self.notes.triage_conversation) = (Stage::Work, None),
            Verdict::TooBig => {
                self.ask_to_split(&triage.reason, triage.split.into_iter().map(|item| item.title).collect())
            }
            _ => self.ask_for_information(&triage.reason, questions),
        }
    }

    fn follow_triage_to(&mut self, repo: Option<&str>) {
        let repo = repo.and_then(|name| self.cx.settings.repo_named(name.trim()));
        if let Some(repo) = repo.filter(|repo| !self.task.repo_pinned && repo.path != self.task.repo_path) {
            self.change_repo(repo.choice(false));
            self.notes.step = Step::Preparing;
        }
    }

    /// Gives what the agent says of a red base.
    fn take_work_result(&mut self, output: Value) -> Result<Option<String>, serde_json::Error> {
        let (summary, base_failures) = results::summary(output)?;
        self.notes.summary = Some(summary);
        Ok(base_failures)
    }

    fn on_worked(&mut self, kind: SessionKind, last_words: &str, output: Option<Value>) {
        self.settle_feedback();
        self.notes.restored = None;
        let read = if kind == SessionKind::Maintenance {
            output.map(|output| self.take_maintenance_result(output).map(Some))
        } else {
            self.notes.last_words = clip(last_words, MAX_PROSE_CHARS);
            output.map(|output| self.take_work_result(output))
        };
        let explanation = read.transpose().unwrap_or_else(|cause| {
            self.warn(format!("The agent's summary cannot be read ({cause})."));
            None
        });
        self.take_explanation(explanation.flatten().as_deref().unwrap_or(last_words));
        self.notes.stage = Stage::Deliver;
        if self.notes.wake && self.has_unread_messages() {
            self.need_agent();
        } else {
            self.notes.step = Step::Committing;
        }
    }
}
