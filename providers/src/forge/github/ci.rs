//! What a commit's checks and statuses add up to.

use std::collections::{BTreeMap, BTreeSet};

use coli_protocol::{Ci, CiCause, CiFailure, CiState};

use super::operations::{
    Check, CheckConclusionState as Conclusion, CheckRun, CheckStatusState, Checks, Status, StatusState,
    present,
};
use super::starts::{Start, Starts};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Running,
    Passed,
    Skipped,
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
pub(super) fn jobs<'a>(head: &'a Checks, base: Option<&Checks>, starts: &Starts) -> Vec<Job<'a>> {
    let on_base = base.map(|base| latest(base, starts)).unwrap_or_default();
    let mut jobs = latest(head, starts);
    for job in jobs.iter_mut().filter(|job| job.has_failed()) {
        // The base ran it for another event, such as `push`.
        if on_base.iter().any(|it| it.has_failed() && (it.name, it.workflow) == (job.name, job.workflow)) {
            job.verdict = Verdict::Not(CiCause::RedOnBase);
        }
    }
    jobs
}

/// `required` names the checks that the base's rules ask for.
pub(super) fn summarise(jobs: &[Job], required: &BTreeSet<&str>, has_hidden: bool) -> Ci {
    let failure = |job: &Job| match job.verdict {
        Verdict::Not(cause) => {
            Some(CiFailure::builder().name(job.name).cause(cause).maybe_url(job.url).build())
        }
        _ => None,
    };
    let failures: Vec<_> = jobs.iter().filter_map(failure).collect();
    let named =
        |verdict| BTreeSet::from_iter(jobs.iter().filter(|job| job.verdict == verdict).map(|job| job.name));
    let passed = named(Verdict::Passed);
    // A job that is skipped for one event and passes for another has run.
    let skipped = &named(Verdict::Skipped) - &passed;
    let mut pending = named(Verdict::Running);
    // One that seems to be missing may be among the hidden.
    if !has_hidden {
        pending.extend(required.iter().filter(|name| jobs.iter().all(|job| job.name != **name)));
    }
    let state = match jobs {
        _ if !failures.is_empty() => CiState::Failing,
        _ if has_hidden => CiState::Unreadable,
        _ if !pending.is_empty() => CiState::Pending,
        [] => CiState::None,
        _ if passed.is_empty() || !skipped.is_disjoint(required) => CiState::Skipped,
        _ => CiState::Passing,
    };
    let owned = |names: BTreeSet<&str>| names.into_iter().map(str::to_owned).collect();
    Ci::builder()
        .state(state)
        .failures(failures)
        .pending(owned(pending))
        .skipped(owned(skipped))
        .passed(owned(passed))
        .build()
}

/// The failed jobs that list no steps: the head's, and the base's of the same names as its failures.
pub(super) fn in_doubt<'a>(head: &'a Checks, base: Option<&'a Checks>, starts: &Starts) -> Vec<&'a CheckRun> {
    let on_head = latest(head, starts);
    let mut on_base = base.map(|base| latest(base, starts)).unwrap_or_default();
    on_base.retain(|it| on_head.iter().any(|job| job.has_failed() && job.name == it.name));
    let runs = on_head.iter().chain(&on_base).filter_map(|job| match job.source {
        Source::Run(run) => Some(run),
        Source::Status(_) => None,
    });
    runs.filter(|run| failed_with_no_steps(run)).collect()
}

fn latest<'a>(checks: &'a Checks, starts: &Starts) -> Vec<Job<'a>> {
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
                    verdict: of_run(run, starts),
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

fn failed_with_no_steps(run: &CheckRun) -> bool {
    // A report that a step publishes also belongs to the workflow and has no steps, but it has a title.
    let is_job = run.check_suite.workflow_run.is_some() && run.title.is_none();
    let has_steps = run.steps.as_ref().is_some_and(|steps| steps.total_count > 0);
    is_job && !has_steps && matches!(run.conclusion, Some(Conclusion::FAILURE | Conclusion::TIMED_OUT))
}

fn never_ran(run: &CheckRun, starts: &Starts) -> bool {
    if !failed_with_no_steps(run) {
        return false;
    }
    match starts.get(&run.id) {
        Some(Start::Ran) => false,
        Some(Start::NeverRan) => true,
        // With nothing else to go by, an empty list of steps is a sign, and a missing one is none.
        Some(Start::Ask(_) | Start::NoEvidence) | None => run.steps.is_some(),
    }
}

fn of_run(run: &CheckRun, starts: &Starts) -> Verdict {
    match (&run.status, &run.conclusion) {
        (CheckStatusState::WAITING, _) => Verdict::Not(CiCause::NotStarted),
        (CheckStatusState::COMPLETED, conclusion) => match conclusion {
            Some(Conclusion::SUCCESS | Conclusion::NEUTRAL) => Verdict::Passed,
            Some(Conclusion::SKIPPED) => Verdict::Skipped,
            Some(Conclusion::FAILURE | Conclusion::TIMED_OUT) if never_ran(run, starts) => {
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
        StatusState::PENDING | StatusState::EXPECTED => Verdict::Running,
        StatusState::FAILURE | StatusState::ERROR => Verdict::Not(CiCause::Failed),
        StatusState::Other(_) => Verdict::Not(CiCause::NotStarted),
    }
}
