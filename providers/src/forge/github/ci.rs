//! What a commit's checks and statuses add up to.

use std::collections::BTreeMap;

use coli_protocol::{Ci, CiCause, CiFailure, CiState};

use super::operations::{
    Check, CheckConclusionState as Conclusion, CheckRun, CheckStatusState, Checks, Status, StatusState,
    present,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Running,
    Passed,
    Not(CiCause),
}

/// The latest run of a check, or the latest value of a status.
pub(super) struct Job<'a> {
    pub name: &'a str,
    pub url: Option<&'a str>,
    pub source: Source<'a>,
    workflow: Option<&'a str>,
    verdict: Verdict,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Run(&'a CheckRun),
    Status(&'a Status),
}

impl Job<'_> {
    pub fn has_failed(&self) -> bool {
        self.verdict == Verdict::Not(CiCause::Failed)
    }
}

/// In the order of their names, so that GitHub's own order is no change.
pub(super) fn jobs<'a>(head: &'a Checks, base: Option<&Checks>) -> Vec<Job<'a>> {
    let on_base = base.map(latest).unwrap_or_default();
    let mut jobs = latest(head);
    for job in jobs.iter_mut().filter(|job| job.has_failed()) {
        // The base ran it for another event, such as `push`.
        if on_base.iter().any(|it| it.has_failed() && (it.name, it.workflow) == (job.name, job.workflow)) {
            job.verdict = Verdict::Not(CiCause::RedOnBase);
        }
    }
    jobs
}

pub(super) fn summarise(jobs: &[Job]) -> Ci {
    let failure = |job: &Job| match job.verdict {
        Verdict::Not(cause) => {
            Some(CiFailure::builder().name(job.name).cause(cause).maybe_url(job.url).build())
        }
        _ => None,
    };
    let failures: Vec<_> = jobs.iter().filter_map(failure).collect();
    let state = match jobs {
        [] => CiState::None,
        _ if jobs.iter().any(|job| job.verdict == Verdict::Running) => CiState::Pending,
        _ if failures.is_empty() => CiState::Passing,
        _ => CiState::Failing,
    };
    Ci::builder().state(state).failures(failures).build()
}

fn latest(checks: &Checks) -> Vec<Job<'_>> {
    let mut runs = Vec::new();
    for check in present(&checks.nodes) {
        match check {
            Check::CheckRun(run) => {
                let of = run.check_suite.workflow_run.as_ref();
                let job = Job {
                    name: &run.name,
                    url: run.details_url.as_deref(),
                    source: Source::Run(run),
                    workflow: of.map(|it| it.workflow.name.as_str()),
                    verdict: of_run(run),
                };
                // Ids only grow, and a run that is queued has no time yet.
                runs.push(((run.database_id, ""), Some(of.map_or("", |it| it.event.as_str())), job));
            }
            Check::StatusContext(status) => {
                let job = Job {
                    name: &status.context,
                    url: status.target_url.as_deref(),
                    source: Source::Status(status),
                    workflow: None,
                    verdict: of_status(status),
                };
                runs.push(((None, status.created_at.as_str()), None, job));
            }
            Check::Unknown => {}
        }
    }
    runs.sort_by_key(|(age, ..)| *age);
    let mut newest = BTreeMap::new();
    newest.extend(runs.into_iter().map(|(_, event, job)| ((job.name, job.workflow, event), job)));
    newest.into_values().collect()
}

fn of_run(run: &CheckRun) -> Verdict {
    // A report that a step publishes also belongs to the workflow and has no steps, but it has a title.
    let is_job = run.check_suite.workflow_run.is_some() && run.title.is_none();
    let never_ran = is_job && run.steps.as_ref().is_some_and(|steps| steps.total_count == 0);
    match (&run.status, &run.conclusion) {
        (CheckStatusState::WAITING, _) => Verdict::Not(CiCause::NotStarted),
        (CheckStatusState::COMPLETED, conclusion) => match conclusion {
            Some(Conclusion::SUCCESS | Conclusion::NEUTRAL | Conclusion::SKIPPED) => Verdict::Passed,
            Some(Conclusion::FAILURE | Conclusion::TIMED_OUT) if never_ran => {
                Verdict::Not(CiCause::NotStarted)
            }
            Some(Conclusion::FAILURE | Conclusion::TIMED_OUT) => Verdict::Not(CiCause::Failed),
            Some(Conclusion::STARTUP_FAILURE | Conclusion::ACTION_REQUIRED) => {
                Verdict::Not(CiCause::NotStarted)
            }
            Some(Conclusion::CANCELLED | Conclusion::STALE | Conclusion::Other(_)) | None => {
                Verdict::Not(CiCause::Cancelled)
            }
        },
        _ => Verdict::Running,
    }
}

fn of_status(status: &Status) -> Verdict {
    match status.state {
        StatusState::SUCCESS => Verdict::Passed,
        StatusState::PENDING => Verdict::Running,
        StatusState::FAILURE | StatusState::ERROR => Verdict::Not(CiCause::Failed),
        StatusState::EXPECTED | StatusState::Other(_) => Verdict::Not(CiCause::NotStarted),
    }
}
