//! A sample of every variant of the enums that cross a connection.

use std::collections::BTreeMap;

use coli_protocol::*;

use crate::records::*;

pub fn commands() -> Vec<Command> {
    let task = || key("LOC-1");
    let draft = || ProposalId::new("d1");
    let filter = IssueFilter::builder()
        .include_closed(true)
        .team("ENG")
        .mine(true)
        .states(vec![IssueState::Started])
        .labels(vec!["bug".into()])
        .project("Launch");
    let options = DispatchOptions::builder()
        .triage(false)
        .manual(true)
        .scope(scope(&["src/a"]))
        .model("opus")
        .repo("app")
        .root("/a")
        .instructions(TEXT);
    let edit = || EditTask::builder().key(task());
    vec![
        Command::CreateIssue(new_issue()),
        Command::CloseIssue { key: task(), cancelled: true },
        Command::ReopenIssue { key: task() },
        Command::CommentIssue { key: task(), text: TEXT.into() },
        Command::ListIssues(filter.build()),
        Command::GetIssue { key: task() },
        Command::ListTeams,
        Command::Propose {
            kind: ProposalKind::Project,
            sentence: TEXT.into(),
            root: Some("/a".into()),
            model: Some("opus".into()),
            placement: Placement::builder().team("ENG").project("Beta").labels(vec![TEXT.into()]).build(),
        },
        Command::FileProposal { proposal: draft(), content: None },
        Command::FileProposal { proposal: draft(), content: Some(Proposed::Issue(new_issue())) },
        Command::DiscardProposal { proposal: draft() },
        Command::PostProjectUpdate {
            project: "Launch".into(),
            text: TEXT.into(),
            health: Some(ProjectHealth::OffTrack),
        },
        Command::CreateProject { name: "Launch".into(), description: TEXT.into() },
        Command::AddMilestone { project: "Launch".into(), milestone: milestone() },
        Command::SaveDocument { project: "Launch".into(), title: "Plan".into(), content: TEXT.into() },
        Command::ListProjects,
        Command::GetProject { project: "Launch".into() },
        Command::Dispatch(Dispatch::new(task(), options.build())),
        Command::Dispatch(Dispatch::new(task(), DispatchOptions::default())),
        Command::Answer { key: task(), answers: vec![TEXT.into()], question: Some(QuestionId::new("q1")) },
        Command::Send { key: Recipient::Task(task()), text: TEXT.into(), wake: false },
        Command::Send { key: Recipient::All, text: TEXT.into(), wake: true },
        Command::Cancel { key: task() },
        Command::Resume { key: task() },
        Command::Force { key: task(), stack: true },
        Command::Rebase { key: task() },
        Command::PostReplies { key: task(), drop: vec![1], shown: Some(vec![TEXT.into()]) },
        Command::Escalate { key: task() },
        Command::Ready { key: task(), force: true },
        Command::Land { key: task() },
        Command::Edit(edit().build()),
        Command::Edit(edit().model(Patch::Clear).instructions(Patch::Set(TEXT.into())).repo("web").build()),
        Command::Edit(
            edit().pr(Patch::Set(7)).auto_rebase(Patch::Set(false)).auto_dispatch_subs(Patch::Clear).build(),
        ),
        Command::Edit(edit().pr(Patch::Clear).build()),
        Command::Forget { key: task() },
        Command::ApproveSplit {
            key: task(),
            drop: vec![2],
            dispatch: true,
            shown: Some(full_task().proposed_split),
        },
        Command::ListChannels,
        Command::GetChannel { channel: channel().name },
        Command::PostToChannel { channel: channel().name, text: TEXT.into() },
        Command::ListLeases,
        Command::Attach { key: task(), pid: 7 },
        Command::Detach { key: task() },
        Command::ListReviews,
        Command::GetReview { key: review().key },
        Command::StartReview {
            key: task().into(),
            model: Patch::Set("opus".into()),
            instructions: Patch::Clear,
        },
        Command::ChatReview { key: review().key, text: TEXT.into() },
        Command::AskReview {
            key: review().key,
            question: LineQuestion::builder().file("a").from(1).to(2).question(TEXT).build(),
        },
        Command::EditFinding { key: review().key, old: None, new: review().findings.pop() },
        Command::ReviewDiff { key: review().key },
        Command::PreviewReview { key: review().key, verdict: ReviewVerdict::RequestChanges, note: None },
        Command::PostReview {
            key: review().key,
            verdict: ReviewVerdict::Approve,
            note: Some(TEXT.into()),
            shown: Some("a".into()),
            discard_unsent: Some(7),
        },
        Command::SendFindings { key: task(), findings: Some(review().findings) },
        Command::AttachReview { key: review().key, pid: 7 },
        Command::DetachReview { key: review().key },
        Command::CancelReview { key: review().key },
        Command::ForgetReview { key: review().key },
        Command::NewPlan(
            NewPlan::builder()
                .goal(TEXT)
                .draft(TEXT)
                .project("Launch")
                .repo("app")
                .root("/a")
                .model("opus")
                .build(),
        ),
        Command::ListPlans,
        Command::GetPlan { plan: plan().id },
        Command::ChatPlan { plan: plan().id, text: TEXT.into() },
        Command::EditPlan { plan: plan().id, draft: TEXT.into(), revision: Some(2) },
        Command::PullPlan { plan: plan().id, keep_draft: true },
        Command::PublishPlan { plan: plan().id, revision: None },
        Command::ApprovePlan { plan: plan().id, hash: "a".into(), dispatch: true },
        Command::ComposePlanUpdate { plan: plan().id },
        Command::AttachPlan { plan: plan().id, pid: 7 },
        Command::DetachPlan { plan: plan().id },
        Command::CancelPlan { plan: plan().id },
        Command::ForgetPlan { plan: plan().id },
        Command::PreviewIntegration { keys: vec![task()] },
        Command::Integrate { keys: vec![task()], hash: "a".into(), resolve: true },
        Command::RefreshTodo { rank: false },
        Command::GetTodo,
        Command::CancelRanking,
        Command::ListTasks,
        Command::GetTask { key: task() },
        Command::Logs { key: task(), after: Some(Version(3)), limit: Some(10) },
        Command::Diff { key: task() },
        Command::Pane { key: task() },
        Command::Move { key: task(), host: "vm".into(), lost: true },
        Command::Shell { key: task(), pid: 7 },
        Command::Why { key: task() },
        Command::Rewind { key: task(), number: 2 },
        Command::Checkpoints { key: task() },
        Command::ListWorktrees { older_than_days: Some(0) },
        Command::RemoveWorktree {
            repo: "/a".into(),
            path: "/a-worktrees/LOC-1".into(),
            older_than_days: None,
        },
        Command::Backup { file: "/coli.tar.gz".into() },
        Command::Audit { after: Some(3) },
        Command::VerifyAudit,
        Command::Pause,
        Command::Unpause,
        Command::Curfew { at: Some(AT) },
        Command::Curfew { at: None },
        Command::Handover { key: task(), model: "gpt-5.5".into() },
        Command::Compact { key: task() },
        Command::Refresh,
        Command::GetEnvironment { repo: None, root: Some("/src/app".into()) },
        Command::UpdateEnvironment { repo: Some("app".into()), root: None },
        Command::ReloadConfig,
        Command::GetConfig,
        Command::DaemonLog { lines: Some(10) },
        Command::DaemonLog { lines: None },
        Command::Status,
        Command::Shutdown { keep_agents: true },
        Command::Subscribe { since: Some(Version(u64::MAX)) },
    ]
}

/// JSON tells outcomes apart by their fields, so the empty ones are here too.
pub fn outcomes() -> Vec<Outcome> {
    let variables = BTreeMap::from([("NAME".to_owned(), "value".to_owned())]);
    let comment = Comment::builder().author("operator").body(TEXT).at(AT).build();
    let document = Document::builder().title("Plan").content(TEXT).updated_at(AT).build();
    let update = ProjectUpdate::builder().body(TEXT).health(ProjectHealth::OnTrack).at(AT).build();
    let page = |activity| Outcome::Activity(ActivityPage::builder().activity(activity).more(false).build());
    let attachment = Attachment::builder()
        .runtime("claude")
        .program("claude")
        .args(vec!["--resume".into()])
        .cwd("/src/app".into())
        .env(variables.clone())
        .unset(vec!["OTHER".into()]);
    let status = EngineStatus::builder()
        .pid(7)
        .version("0.1.0")
        .state_dir("/state".into())
        .started_at(AT)
        .pause(Pause::DaemonStopped)
        .curfew(AT)
        .day_spent_until(AT)
        .limits(vec![limit()])
        .quota(vec![quota()])
        .concurrency(3)
        .running(2)
        .queued(1)
        .health(vec![Health::new("forge", trouble())])
        .path("/bin")
        .agent_keys(variables);
    let checkpoint = Checkpoint::builder().number(1).at(AT).reason(TEXT).commit("c").head("h");
    let worktree = WorktreeReport::builder().path("/w").repo("/a").key(key("LOC-1")).reason(TEXT).bytes(7);
    let backup = Backup::builder().file("/b").created_at(AT).config_files(1).tasks(2).transcripts(3);
    let entry = AuditEntry::builder().number(2).at(AT).kind(AuditKind::Effect).action("push").previous("a");
    vec![
        Outcome::Checkpoints { checkpoints: vec![checkpoint.uncommitted_files(2).build()] },
        Outcome::Checkpoints { checkpoints: vec![] },
        Outcome::Worktrees {
            worktrees: vec![worktree.standing(WorktreeStanding::Orphan).removable(true).build()],
        },
        Outcome::Worktrees { worktrees: vec![] },
        Outcome::Kept { kept_in: "/a-worktrees/kept/LOC-1-20260302T140000Z".into() },
        Outcome::Backup(backup.build()),
        Outcome::Audit { audit: vec![entry.details([("key".into(), TEXT.into())].into()).hash("b").build()] },
        Outcome::Audit { audit: vec![] },
        Outcome::AuditVerdict(AuditVerdict::builder().intact(1).head("a").first_altered(2).build()),
        Outcome::Key { key: key("LOC-1") },
        Outcome::Keys { keys: vec![key("LOC-1")] },
        Outcome::Keys { keys: vec![] },
        Outcome::Issue { issue: issue().into(), comments: vec![comment] },
        Outcome::Issues { issues: vec![issue()] },
        Outcome::Issues { issues: vec![] },
        Outcome::Project { project: project().into(), documents: vec![document], updates: vec![update] },
        Outcome::Project { project: project().into(), documents: vec![], updates: vec![] },
        Outcome::Teams { teams: vec![Team::new("ENG", TEXT)] },
        Outcome::Teams { teams: vec![] },
        Outcome::Proposal { proposal: proposal(ProposalState::Writing).into() },
        Outcome::Projects { projects: vec![project()] },
        Outcome::Projects { projects: vec![] },
        Outcome::Task { task: full_task().into() },
        Outcome::Tasks { tasks: vec![bare_task().into(), full_task().into()] },
        Outcome::Tasks { tasks: vec![] },
        page(vec![LoggedActivity::new(Version(3), activity())]),
        page(vec![]),
        Outcome::Diff { diff: TEXT.into() },
        Outcome::Pane { pane: TEXT.into() },
        Outcome::Wait(
            Wait::builder()
                .waits_for(WaitReason::Blockers)
                .explanation(TEXT)
                .on(vec![key("LOC-2")])
                .until(AT)
                .route(route().into())
                .build(),
        ),
        Outcome::Attachment(attachment.build()),
        Outcome::Status(status.build().into()),
        Outcome::Config(
            ConfigReport::builder()
                .settings(TEXT)
                .files(vec!["/config.json".into()])
                .repos(vec!["app".into()])
                .capabilities(vec![Capability::new("agent: attach", true)])
                .build(),
        ),
        Outcome::Config(ConfigReport::builder().settings("{}").build()),
        Outcome::Log { log: vec![TEXT.into()] },
        Outcome::Log { log: vec![] },
        Outcome::Review { review: review().into() },
        Outcome::Reviews { reviews: vec![review()] },
        Outcome::Reviews { reviews: vec![] },
        Outcome::ReviewPreview { preview: preview().into() },
        Outcome::Todo { todo: todo().into() },
        Outcome::Plan { plan: plan().into() },
        Outcome::Plans { plans: vec![plan()] },
        Outcome::Plans { plans: vec![] },
        Outcome::ProjectUpdate {
            project: project().id,
            update: ProjectUpdate::builder().body(TEXT).at(AT).build(),
        },
        Outcome::Integration { integration: integration().into() },
        Outcome::Channel { channel: channel().into() },
        Outcome::Channels { channels: vec![channel()] },
        Outcome::Channels { channels: vec![] },
        Outcome::Leases { leases: vec![lease()] },
        Outcome::Leases { leases: vec![] },
        Outcome::Environment {
            environment: RepoEnvironment::builder()
                .repo("/src/app")
                .is_from_a_shell(true)
                .names(vec!["API_KEY".into(), "PATH".into()])
                .secrets(vec!["API_KEY".into()])
                .lacking(vec![])
                .build(),
        },
        Outcome::Done {},
    ]
}

pub fn task_changes() -> Vec<TaskChange> {
    let others = vec![
        TaskChange::Created { task: full_task().into() },
        TaskChange::Activity(activity()),
        TaskChange::Removed,
        TaskChange::Unknown,
    ];
    let (bare, full) = (bare_task(), full_task());
    [others, TaskChange::between(&bare, &full), TaskChange::between(&full, &bare)].concat()
}

pub fn owners() -> Vec<Owner> {
    vec![
        Owner::Review(review().key),
        Owner::Todo,
        Owner::Plan(plan().id),
        Owner::Task(key("LOC-1")),
        Owner::Proposal(ProposalId::new("d1")),
    ]
}

pub fn session_changes() -> Vec<SessionChange> {
    let mut changes = vec![
        SessionChange::Created { session: session().into() },
        SessionChange::Activity(activity()),
        SessionChange::Tokens { tokens: tokens() },
        SessionChange::Cost { cost_micro_usd: 7 },
        SessionChange::Context { context: ContextFill::new(1, 2).unwrap() },
        SessionChange::Outage { outage: Some(TEXT.into()) },
        SessionChange::Removed,
        SessionChange::Unknown,
    ];
    changes.extend(owners().into_iter().map(|owner| {
        let mut session = session();
        (session.owner, session.kind) = (owner, SessionKind::DraftIssue);
        SessionChange::Created { session: session.into() }
    }));
    changes
}

pub fn proposed() -> Vec<Proposed> {
    let project =
        Proposed::Project { name: "Launch".into(), description: TEXT.into(), milestones: vec![milestone()] };
    vec![Proposed::Issue(new_issue()), project]
}

pub fn proposal_states() -> Vec<ProposalState> {
    let mut states = vec![
        ProposalState::Writing,
        ProposalState::Failed { error: TEXT.into() },
        ProposalState::Filed { name: "LOC-1".into() },
        ProposalState::Discarded,
    ];
    states.extend(proposed().into_iter().map(|content| ProposalState::Written { content }));
    states
}

pub fn proposal_changes() -> Vec<ProposalChange> {
    let saved = |state| ProposalChange::Saved { proposal: proposal(state).into() };
    proposal_states()
        .into_iter()
        .map(saved)
        .chain([ProposalChange::Removed, ProposalChange::Unknown])
        .collect()
}

pub fn schedule_changes() -> Vec<ScheduleChange> {
    vec![
        ScheduleChange::Pause { pause: Some(Pause::Requested) },
        ScheduleChange::Pause { pause: None },
        ScheduleChange::Granted(Grant::new(key("LOC-1"), 2)),
        ScheduleChange::Released(Grant::new(key("LOC-1"), 2)),
        ScheduleChange::Granted(Grant::new(key("LOC-2"), 1).on(Some("codex".into()))),
        ScheduleChange::Curfew { curfew: Some(AT) },
        ScheduleChange::DaySpent { until: Some(AT) },
        ScheduleChange::Limited(limit()),
        ScheduleChange::Lifted(limit()),
        ScheduleChange::Quota(quota()),
        ScheduleChange::Unknown,
    ]
}

pub fn health_changes() -> Vec<HealthChange> {
    vec![
        HealthChange::Failing(trouble()),
        HealthChange::Failing(Trouble::builder().cause(Outage::LoggedOut).problem(TEXT).since(AT).build()),
        HealthChange::Failing(Trouble::builder().problem(TEXT).since(AT).build()),
        HealthChange::Recovered,
        HealthChange::Unknown,
    ]
}

pub fn changes() -> Vec<Change> {
    let mut changes = vec![Change::Unknown];
    let of_reviews = [
        ReviewChange::Saved { review: review().into(), is_turn_over: true },
        ReviewChange::Removed,
        ReviewChange::Unknown,
    ];
    changes.extend(of_reviews.map(|change| Change::Review { key: review().key, change }));
    changes.extend(
        [TodoChange::Saved { todo: todo().into() }, TodoChange::Unknown]
            .map(|change| Change::Todo { change }),
    );
    let of_plans = [
        PlanChange::Saved { plan: plan().into(), notice: Some(TEXT.into()) },
        PlanChange::Removed,
        PlanChange::Unknown,
    ];
    changes.extend(of_plans.map(|change| Change::Plan { key: plan().id, change }));
    let of_channels = [
        ChannelChange::Created { channel: channel().into() },
        ChannelChange::Post { post: channel().posts.remove(0) },
        ChannelChange::Cursor(Cursor::new(Sender::Plan, 1)),
        ChannelChange::Removed,
        ChannelChange::Unknown,
    ];
    changes.extend(of_channels.map(|change| Change::Channel { key: channel().name, change }));
    changes.extend(
        [LeasesChange::Saved { leases: vec![lease()] }, LeasesChange::Unknown]
            .map(|change| Change::Leases { change }),
    );
    changes.extend(task_changes().into_iter().map(task_change));
    changes.extend(session_changes().into_iter().map(session_change));
    changes.extend(proposal_changes().into_iter().map(proposal_change));
    changes.extend(schedule_changes().into_iter().map(|change| Change::Schedule { change }));
    changes.extend(health_changes().into_iter().map(health_change));
    changes
}

pub fn responses() -> Vec<Response> {
    let reply = |result| Response::Reply(Reply::new(RequestId::from(7), result));
    let mut responses = vec![
        Response::Snapshot(Box::default()),
        Response::Snapshot(Snapshot::new(Version(41), state()).into()),
        reply(Err(Error::wrong_state(TEXT))),
        Response::Unknown,
    ];
    responses.extend(outcomes().into_iter().map(Ok).map(reply));
    responses
        .extend(changes().into_iter().map(|change| Response::Delta(Delta::new(Version(42), change).into())));
    responses
}
