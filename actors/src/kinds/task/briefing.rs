//! What a task's session is started with: its prompt, its rights and its program.

use coli_protocol::{BlockerKind, Judgement, Message, MessageState, Owner, Session, SessionKind, Timestamp};
use coli_providers::git::CHECKLIST_FILE;
use coli_runtimes::runner::Job;
use coli_runtimes::{Access, Brief};
use serde_json::{Value, json};

use super::Record;
use super::results::{DiscoveryResult, MaintenanceResult, TriageResult, VerifyResult, WorkResult};
use super::state::{Run, Usage, is_work};
use crate::checking::Side;
use crate::session::SessionSpec;
use crate::session::coordination::{Seat, attributed};
use crate::settings::routing::Assignment;
use crate::settings::{Agents, RepoSettings, Settings};
use crate::support::prompts::{self, BriefingError, Template, schema_of};
use crate::world::environment::Surroundings;

pub fn session_spec(
    record: &Record,
    messages: &[Message],
    settings: &Settings,
    agents: &Agents,
) -> Result<SessionSpec, BriefingError> {
    let run = record.state.run.as_ref().ok_or(BriefingError::Unprepared)?;
    let is_coordinator = run.kind == SessionKind::Coordinator;
    // One that was dismissed has no directory, and is only followed to its end.
    let cwd = if is_coordinator {
        Some(record.state.coordinator.dir.clone().unwrap_or_default())
    } else {
        record.task.worktree.clone()
    };
    let cwd = cwd.ok_or(BriefingError::Unprepared)?;
    let cwd = if run.kind == SessionKind::Discovery { Side::Base.dir(&cwd) } else { cwd };
    let own = record.checkout(&cwd);
    let surroundings = match run.kind {
        SessionKind::Coordinator => Surroundings::Repo(own.repo),
        SessionKind::Discovery => Surroundings::Checkout(Side::Base.apart(own)),
        _ => Surroundings::Checkout(own),
    };
    let job = match &run.agent {
        None => Job::Checks {
            cwd,
            checks: Vec::from_iter(
                record.state.worktree().and_then(|it| it.rest_of_setup.clone().or(it.setup.clone())),
            ),
        },
        Some(agent) => {
            let schema = match run.kind {
                SessionKind::Triage => schema_of::<TriageResult>(),
                SessionKind::Maintenance => schema_of::<MaintenanceResult>(),
                SessionKind::Verify => schema_of::<VerifyResult>(),
                SessionKind::Discovery => schema_of::<DiscoveryResult>(),
                _ => schema_of::<WorkResult>(),
            };
            let is_compaction = run.kind == SessionKind::Compact;
            let is_beside_the_work = is_compaction || is_coordinator;
            let has_schema = !is_beside_the_work && agents.capabilities(&agent.runtime).structured_output;
            let used = if is_beside_the_work { Usage::default() } else { record.state.spending.of_budget() };
            let others = repo_choices(record, run, settings)
                .iter()
                .filter(|repo| repo.path != record.task.repo_path && record.task.workplace.is_none());
            let brief = Brief::builder()
                .owner(Owner::Task(record.task.key.clone()))
                .title(&record.task.title)
                .kind(run.kind)
                .cwd(cwd)
                .other_dirs(others.map(|repo| repo.path.clone()).collect())
                .prompt(if is_compaction {
                    String::new()
                } else {
                    prompt(record, messages, run, agent, settings, agents)?
                })
                .maybe_resume(run.resume.clone())
                .access(match run.kind {
                    kind if is_work(kind) || kind == SessionKind::Discovery => {
                        Access::Write(settings.agent_permission_mode)
                    }
                    SessionKind::Coordinator => Access::NoTools,
                    _ => Access::ReadOnly,
                })
                .maybe_output_schema(has_schema.then_some(schema))
                .allowed_kinds(record.state.memory.allowed_kinds.clone())
                .build();
            agent.job(brief, run.carries.clone(), settings.bounds(used.tokens, used.micro_usd), settings)
        }
    };
    let session = Session::builder()
        .id(run.id.clone())
        .owner(Owner::Task(record.task.key.clone()))
        .kind(run.kind)
        .maybe_runtime(run.agent.as_ref().map(|agent| agent.runtime.clone()))
        .maybe_model(run.agent.as_ref().and_then(|agent| agent.model.clone()))
        .has_window(run.has_window(agents))
        .maybe_workplace(if is_coordinator { None } else { record.task.workplace.clone() })
        .started_at(Timestamp::now())
        .build();
    let seat = if settings.has_coordination() { Seat::of_task(&record.task, run.kind) } else { None };
    Ok(SessionSpec { session, job, surroundings, seat, applied: run.applied })
}

fn prompt(
    record: &Record,
    messages: &[Message],
    run: &Run,
    agent: &Assignment,
    settings: &Settings,
    agents: &Agents,
) -> Result<String, minijinja::Error> {
    let Record { task, state } = record;
    let resumed = run.resume.is_some();
    let can = agents.capabilities(&agent.runtime);
    // A new conversation has to hear everything, and one that is resumed only what it missed.
    let answers =
        state.memory.answers.iter().filter(|answer| if resumed { answer.fresh } else { !answer.permission });
    let messages = messages.iter().filter(|message| match message.state {
        _ if run.carries.contains(&message.id) => true,
        MessageState::Queued => run.kind == SessionKind::Triage,
        MessageState::Unverified => false,
        _ => !resumed,
    });
    let (relayed, messages): (Vec<_>, Vec<_>) = messages.partition(|message| message.from.is_agent());
    let repos = repo_choices(record, run, settings).iter().map(|repo| {
        json!({"name": repo.name, "path": repo.path.to_string_lossy(), "description": repo.description})
    });
    let values: Value = json!({
        "task": {
            "key": task.key,
            "title": task.title,
            "repo": task.repo,
            "package": task.package,
            "branch": task.branch,
            "base": task.base,
            "start": record.workspace().map(|(_, start)| start),
            "supports": Vec::from_iter(task.supports.iter().map(|support| &support.key)),
            "scope": task.scope,
            "reverts": task.reverts,
            "sources": task.sources(),
            "instructions": task.instructions,
            "triage": task.triage,
            "pr": task.open_pr(),
            "checks": task.checks,
            "checked_commit": task.checked_commit,
            "subtasks": task.subtasks,
        },
        "issue": state.issue.background,
        "ahead_of": Vec::from_iter(task.open_blockers(BlockerKind::Merge).filter(|it| task.supports.iter().all(|support| support.key != it.key))),
        "guidance": settings.guidance_for(run.kind),
        "answers": Vec::from_iter(answers),
        "messages": messages,
        "relayed": Vec::from_iter(relayed.iter().map(|it| attributed(&it.from, &it.text))),
        "is_resumed": resumed,
        "errand": state.work.errand,
        "restored": state.workspace.restored,
        "pointers": state.worktree().map(|it| &it.pointers),
        "handover": run.handover,
        "last_words": state.memory.last_words,
        "nudge": state.memory.nudge,
        "patch": state.attempt.proof.patch,
        "unmet": Vec::from_iter(task.evidence.iter().flat_map(|it| &it.judgement).flat_map(Judgement::unmet)),
        "obstacle": state.workspace.obstacle,
        "failed_jobs": state.upkeep().map_or(&[][..], |it| &it.failed_jobs),
        "feedback": state.upkeep().map_or(&[][..], |it| &it.feedback),
        "is_maintenance": run.kind == SessionKind::Maintenance,
        "checks": state.recipe.checks,
        "setup": state.recipe.setup,
        "repo_guidance": state.recipe.guidance,
        "base_run": task.evidence.as_ref().and_then(|evidence| evidence.base.as_ref()),
        "suspects": state.memory.suspects,
        "trouble": state.mending.as_ref().map(|mending| &mending.trouble),
        "failed_checks": Vec::from_iter(task.checks.iter().filter(|check| !check.passed)),
        "repos": Vec::from_iter(repos),
        "checklist_file": CHECKLIST_FILE,
        "worked_before": task.pr.is_some() || state.spending.work().count() > 1,
        "can": {"ask": can.questions, "structure": can.structured_output},
    });
    let prompt = match (run.kind, resumed) {
        (SessionKind::Triage, false) => Template::Triage,
        (SessionKind::Triage, true) => Template::TriageResumed,
        (SessionKind::Coordinator, _) => Template::Coordinator,
        (SessionKind::Verify, _) => Template::Verify,
        (SessionKind::Discovery, _) => Template::Discovery,
        (_, false) => Template::Work,
        (_, true) => Template::WorkResumed,
    };
    prompts::render(prompt, &values)
}

/// The repositories that this session picks among. None, unless it is triage and has a choice.
fn repo_choices<'a>(record: &Record, run: &Run, settings: &'a Settings) -> &'a [RepoSettings] {
    let has_choice = run.kind == SessionKind::Triage && !record.task.repo_pinned && settings.repos.len() > 1;
    if has_choice { &settings.repos } else { &[] }
}
