//! What a task's session is started with: its prompt, its rights and its program.

use coli_protocol::{BlockerKind, MessageState, Session, SessionKind, Timestamp};
use coli_providers::git::CHECKLIST_FILE;
use coli_runtimes::runner::Job;
use coli_runtimes::{Access, Brief};
use serde_json::{Value, json};

use super::Record;
use super::notes::Run;
use super::results::{TriageResult, WorkResult, schema_of};
use crate::agents::Assignment;
use crate::prompts::{self, Prompt};
use crate::session::Commission;
use crate::{Agents, RepoSettings, Settings};

#[derive(Debug, thiserror::Error)]
pub enum BriefingError {
    #[error("a session was started with no worktree")]
    NoWorktree,
    #[error("a prompt could not be written: {0}")]
    Prompt(#[from] minijinja::Error),
}

pub fn commission(
    record: &Record,
    run: &Run,
    settings: &Settings,
    agents: &Agents,
) -> Result<Commission, BriefingError> {
    let cwd = record.task.worktree.clone().ok_or(BriefingError::NoWorktree)?;
    let job = match &run.agent {
        None => Job::Checks { cwd, checks: record.notes.checks.clone() },
        Some(agent) => {
            let is_triage = run.kind == SessionKind::Triage;
            let schema = if is_triage { schema_of::<TriageResult>() } else { schema_of::<WorkResult>() };
            let others =
                repo_choices(record, run, settings).iter().filter(|repo| repo.path != record.task.repo_path);
            let brief = Brief::builder()
                .task(record.task.key.clone())
                .title(&record.task.title)
                .kind(run.kind)
                .cwd(cwd)
                .other_dirs(others.map(|repo| repo.path.clone()).collect())
                .prompt(prompt(record, run, agent, settings, agents)?)
                .maybe_resume(run.resume.clone())
                .maybe_model(agent.model.clone())
                .maybe_fallback_model(agent.fallback_model.clone())
                .access(if is_triage {
                    Access::ReadOnly
                } else {
                    Access::Write(settings.agent_permission_mode)
                })
                .deny_tools(settings.deny_tools.clone())
                .maybe_output_schema(agents.capabilities(&agent.runtime).structured_output.then_some(schema))
                .maybe_program(settings.programs.get(&agent.runtime).cloned())
                .build();
            Job::Agent {
                runtime: agent.runtime.clone(),
                brief: Box::new(brief),
                carries: run.carries.clone(),
            }
        }
    };
    let session = Session::builder()
        .id(run.id.clone())
        .task(record.task.key.clone())
        .kind(run.kind)
        .maybe_runtime(run.agent.as_ref().map(|agent| agent.runtime.clone()))
        .maybe_model(run.agent.as_ref().and_then(|agent| agent.model.clone()))
        .started_at(Timestamp::now())
        .build();
    Ok(Commission { session, job, applied: run.applied })
}

fn prompt(
    record: &Record,
    run: &Run,
    agent: &Assignment,
    settings: &Settings,
    agents: &Agents,
) -> Result<String, minijinja::Error> {
    let Record { task, notes } = record;
    let (resumed, can) = (run.resume.is_some(), agents.capabilities(&agent.runtime));
    // A new conversation has to hear everything, and one that is resumed only what it missed.
    let answers =
        notes.answers.iter().filter(|answer| if resumed { answer.fresh } else { !answer.permission });
    let messages = task.messages.iter().filter(|message| match message.state {
        _ if run.carries.contains(&message.id) => true,
        MessageState::Queued => run.kind == SessionKind::Triage,
        _ => !resumed,
    });
    let repos = repo_choices(record, run, settings).iter().map(|repo| {
        json!({"name": repo.name, "path": repo.path.to_string_lossy(), "description": repo.description})
    });
    let values: Value = json!({
        "task": {
            "key": task.key,
            "title": task.title,
            "repo": task.repo,
            "branch": task.branch,
            "base": task.base,
            "instructions": task.instructions,
            "triage": task.triage,
            "pr": task.open_pr(),
        },
        "issue": notes.background,
        "ahead_of": Vec::from_iter(task.open_blockers(BlockerKind::Merge)),
        "guidance": guidance(settings, run.kind),
        "answers": Vec::from_iter(answers),
        "messages": Vec::from_iter(messages),
        "errand": notes.errand,
        "checks": notes.checks,
        "failed_checks": Vec::from_iter(task.checks.iter().filter(|check| !check.passed)),
        "repos": Vec::from_iter(repos),
        "checklist_file": CHECKLIST_FILE,
        "worked_before": task.spend.iter().filter(|entry| entry.kind == SessionKind::Work).count() > 1,
        "can": {"ask": can.questions, "structure": can.structured_output},
    });
    let prompt = match (run.kind, resumed) {
        (SessionKind::Triage, false) => Prompt::Triage,
        (SessionKind::Triage, true) => Prompt::TriageResumed,
        (_, false) => Prompt::Work,
        (_, true) => Prompt::WorkResumed,
    };
    prompts::render(prompt, &values)
}

/// The repositories that this session picks among. None, unless it is triage and has a choice.
fn repo_choices<'a>(record: &Record, run: &Run, settings: &'a Settings) -> &'a [RepoSettings] {
    let has_choice = run.kind == SessionKind::Triage && !record.task.repo_pinned && settings.repos.len() > 1;
    if has_choice { &settings.repos } else { &[] }
}

/// A kind's guidance adds to the general guidance. An empty one switches both off.
fn guidance(settings: &Settings, kind: SessionKind) -> Vec<&String> {
    match settings.guidance.only(kind) {
        Some(own) if own.is_empty() => Vec::new(),
        own => settings.guidance.general.iter().chain(own).filter(|text| !text.is_empty()).collect(),
    }
}
