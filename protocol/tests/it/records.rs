//! Sample records, with every optional field set.

use coli_protocol::*;

pub const TEXT: &str = "Two\nlines, \"quoted\", \\ \0 naïve 🦀";
pub const AT: Timestamp = Timestamp(1_700_000_000_000);

pub fn key(text: &str) -> IssueKey {
    text.parse().unwrap()
}

pub fn link() -> IssueLink {
    IssueLink::new(key("LOC-3"), TEXT, IssueState::InReview)
}

pub fn activity() -> Activity {
    Activity::new(AT, ActivityKind::Said, TEXT)
}

pub fn tokens() -> Tokens {
    Tokens::builder().input(1).output(2).cache_read(u64::MAX / 2).cache_write(4).build()
}

pub fn message(id: &str, state: MessageState) -> Message {
    Message::builder().id(MessageId::new(id)).from(Sender::Operator).text(TEXT).state(state).at(AT).build()
}

/// A ledger entry with nothing reported yet.
pub fn spend(session: &str) -> Spend {
    Spend::builder()
        .session(SessionId::new(session))
        .kind(SessionKind::Work)
        .runtime("claude")
        .started_at(AT)
        .build()
}

pub fn usage(cost: Option<u64>) -> ModelUsage {
    ModelUsage::builder().model("opus").tokens(tokens()).maybe_cost_micro_usd(cost).build()
}

pub fn question(labels: &[&str], multi_select: bool) -> Question {
    let options = labels.iter().map(|label| Choice::new(*label, "Why")).collect();
    Question::builder().text("Which?").header("Store").options(options).multi_select(multi_select).build()
}

pub fn question_set(questions: Vec<Question>) -> QuestionSet {
    QuestionSet::builder()
        .id(QuestionId::new("q1"))
        .kind(QuestionKind::Agent)
        .questions(questions)
        .asked_at(AT)
        .build()
}

pub fn milestone() -> Milestone {
    Milestone::builder().name("Beta").target_date("2030-01-31").build()
}

pub fn project() -> Project {
    Project::builder()
        .id(ProjectId::new("p1"))
        .name("Launch")
        .description(TEXT)
        .milestones(vec![milestone()])
        .status("Planned")
        .health(ProjectHealth::AtRisk)
        .url("https://tracker.example/p1")
        .build()
}

pub fn new_issue() -> NewIssue {
    NewIssue::builder()
        .title("Title")
        .description(TEXT)
        .team("ENG")
        .parent(key("LOC-1"))
        .blocked_by(vec![key("LOC-2")])
        .priority(Priority::try_from(4).unwrap())
        .labels(vec!["bug".into()])
        .project("Launch")
        .milestone("Beta")
        .build()
}

pub fn proposal(state: ProposalState) -> Proposal {
    Proposal::builder()
        .id(ProposalId::new("d1"))
        .kind(ProposalKind::Issue)
        .sentence(TEXT)
        .state(state)
        .session(SessionId::new("s3"))
        .spend(vec![spend("s3")])
        .created_at(AT)
        .build()
}

pub fn trouble() -> Trouble {
    Trouble::builder().cause(Outage::RateLimited).problem(TEXT).since(AT).until(AT).build()
}

pub fn session() -> Session {
    Session::builder()
        .has_window(true)
        .id(SessionId::new("s1"))
        .owner(Owner::Task(key("LOC-1")))
        .kind(SessionKind::Triage)
        .runtime("claude")
        .model("opus")
        .started_at(AT)
        .tokens(tokens())
        .activity(vec![activity()])
        .build()
}

pub fn limit() -> Limit {
    let limit = Limit::builder().runtime("codex").model("gpt-5.5").cause(LimitCause::OutOfQuota).reason(TEXT);
    limit.found_by(Owner::Task(key("LOC-1"))).since(AT).resets_at(AT).retry_at(AT).build()
}

pub fn quota() -> QuotaWindow {
    QuotaWindow::builder().runtime("codex").window("5h").used_percent(43).resets_at(AT).build()
}

pub fn route() -> Route {
    let excluded = Exclusion::builder().cause(ExclusionCause::OutOfQuota).text(TEXT).until(AT).build();
    let score = Score::builder().order(-1).chosen(200).conversation(400).quota(-100).build();
    let candidates = vec![
        Candidate::builder().runtime("claude").model("opus").excluded(excluded).build(),
        Candidate::builder().runtime("codex").score(score).build(),
    ];
    Route::builder()
        .kind(SessionKind::Work)
        .at(AT)
        .difficulty(Difficulty::Hard)
        .candidates(candidates)
        .build()
}

/// A task with nothing optional.
pub fn bare_task() -> Task {
    Task::builder().key(key("LOC-1")).title("Bare").repo("app").repo_path("/src/app").build()
}

/// The same task with every field changed that [`TaskChange::between`] covers.
pub fn full_task() -> Task {
    let mut priced = spend("s2");
    priced.add(&usage(Some(1500)));
    priced.ended_at = Some(AT);
    let blocker = Blocker::builder().key(key("LOC-4")).title(TEXT).kind(BlockerKind::Merge).open(true);
    let check = CheckResult::builder().name("test").command("make").passed(false).exit_code(-1).output(TEXT);
    let check = check.build();
    let trial = Trial::builder().outcome(TrialOutcome::Inconclusive).base("beef").problem(TEXT);
    let criterion = Criterion::builder().text(TEXT).met(false).reason(TEXT).build();
    let evidence = Evidence::builder()
        .flags(vec![Flag::builder().kind(FlagKind::DeletedTest).path("a.rs").detail(TEXT).build()])
        .trial(trial.tests(vec!["a.rs".into()]).checks(vec![check.clone()]).build())
        .judgement(Judgement::builder().model("claude/opus").criteria(vec![criterion]).build())
        .unjudged(TEXT);
    Task::builder()
        .scope(scope(&["src"]))
        .workplace(Workplace::new("vm", &key("LOC-1"), AT))
        .project("Launch")
        .proposed_split(triage().split)
        .clashes(vec![Clash::new(key("LOC-2"), vec![TEXT.into()])])
        .integration(integration().into())
        .key(key("LOC-1"))
        .title(TEXT)
        .url("https://tracker.example/LOC-1")
        .parent(key("LOC-2"))
        .status(Status::NeedsInput)
        .status_since(AT)
        .error(TEXT)
        .repo("web")
        .repo_path("/my src/wéb")
        .repo_pinned(true)
        .branch("loc-1")
        .base("main")
        .worktree("/my src/wéb-worktrees/LOC-1")
        .model("opus")
        .instructions(TEXT)
        .blockers(vec![blocker.build()])
        .sub_issues(vec![link()])
        .triage(triage())
        .subtasks(vec![Subtask::new(TEXT, true)])
        .question(question_set(vec![question(&["A", "B"], true), question(&[], false)]))
        .messages(vec![message("m1", MessageState::Delivered)])
        .spend(vec![spend("s1"), priced])
        .checked_commit("c0ffee")
        .issue_closed(true)
        .checks(vec![check.clone()])
        .checks_void(true)
        .evidence(evidence.build().into())
        .setup(check.into())
        .port(10_000)
        .pr(pull_request().into())
        .pr_pinned(true)
        .stacked_on(key("LOC-4"))
        .auto_rebase(true)
        .auto_dispatch_subs(false)
        .maintenance(Maintenance::FixCi)
        .replies(vec![DraftReply::builder().thread("T1").about("a.rs:3").text(TEXT).build()])
        .alerts(vec![Alert::new(AlertKind::RedCi, TEXT), Alert::new(AlertKind::Unknown, TEXT)])
        .hold(Hold::Attached)
        .delay(Delay::new(TEXT, AT))
        .slot(SlotClaim::builder().ticket(2).since(AT).held(true).new_work(true).build())
        .session(SessionId::new("s2"))
        .context(ContextFill::new(1, 2).unwrap())
        .route(route().into())
        .day_budget_waived_until(AT)
        .conversation(Conversation::new("claude", ConversationId::new("c1")))
        .build()
}

fn triage() -> Triage {
    Triage::builder()
        .verdict(Verdict::TooBig)
        .reason(TEXT)
        .plan("Split it")
        .acceptance_criteria(vec![TEXT.into()])
        .verification(Verification::NeedsEnvironment)
        .split(vec![SplitItem::builder().title("Part").description(TEXT).blocked_by(vec![1]).build()])
        .build()
}

fn pull_request() -> PullRequest {
    let job = CiFailure::builder().name("test").cause(CiCause::RedOnBase).url("https://forge.example/job");
    PullRequest::builder()
        .number(7)
        .state(PullRequestState::Draft)
        .title("Title")
        .body(TEXT)
        .branch("loc-1")
        .base("main")
        .head("0123abc")
        .url("https://forge.example/7")
        .forge("forge.example")
        .id("PR_7")
        .opened_by("contributor")
        .from_fork(true)
        .ci(Ci::builder().state(CiState::Failing).failures(vec![job.build()]).build())
        .review(ReviewDecision::ChangesRequested)
        .mergeability(Mergeability::Conflicting)
        .feedback(vec!["C1".into()])
        .build()
}

pub fn task_change(change: TaskChange) -> Change {
    Change::Task { key: key("LOC-1"), change }
}

pub fn created(task: Task) -> Change {
    task_change(TaskChange::Created { task: task.into() })
}

pub fn session_change(change: SessionChange) -> Change {
    Change::Session { key: SessionId::new("s1"), change }
}

pub fn proposal_change(change: ProposalChange) -> Change {
    Change::Proposal { key: ProposalId::new("d1"), change }
}

pub fn health_change(change: HealthChange) -> Change {
    Change::Health { key: "tracker".into(), change }
}

/// A state with one entity of each kind.
pub fn state() -> State {
    let mut state = State::default();
    for change in [
        created(full_task()),
        session_change(SessionChange::Created { session: session().into() }),
        Change::Schedule { change: ScheduleChange::Granted(Grant::new(key("LOC-1"), 2)) },
        proposal_change(ProposalChange::Saved { proposal: proposal(ProposalState::Writing).into() }),
        health_change(HealthChange::Failing(trouble())),
    ] {
        state.apply(&change).unwrap();
    }
    state
}

pub fn review() -> Review {
    let pr = ReviewedPull::builder()
        .id("PR_1")
        .forge("github.com")
        .url("u")
        .author("author")
        .state(PullRequestState::Ready);
    let findings = vec![
        Finding::builder().comment(TEXT).build(),
        Finding::builder()
            .file("a.rs")
            .line(7)
            .severity(FindingSeverity::Nit)
            .comment(TEXT)
            .by(FindingAuthor::Operator)
            .build(),
    ];
    Review::builder()
        .key("acme/app#7".parse().unwrap())
        .title(TEXT)
        .status(ReviewStatus::Posted)
        .status_since(AT)
        .pr(pr.base("main").head("h").updated_at(AT).requested_at(AT).build())
        .document(TEXT)
        .findings(findings)
        .chat(vec![Exchange::builder().said(TEXT).reply(TEXT).at(AT).build()])
        .posts(vec![PostedReview::builder().verdict(ReviewVerdict::Approve).commit("h").at(AT).build()])
        .build()
}

pub fn todo() -> Todo {
    let item = TodoItem::builder()
        .key("review:acme/app#7")
        .subject(TodoSubject::Review { key: review().key })
        .title(TEXT);
    let item =
        item.next(TEXT).reason(TEXT).score(-5).urgency(Urgency::Later).facts(vec![TodoFact::new(TEXT, -5)]);
    Todo::builder().items(vec![item.build()]).gathered_at(AT).notes(vec![TEXT.into()]).build()
}

pub fn scope(paths: &[&str]) -> Scope {
    Vec::from_iter(paths.iter().map(|path| (*path).to_owned())).try_into().unwrap()
}

pub fn plan() -> Plan {
    let issue = PlannedIssue::builder()
        .title(TEXT)
        .blocked_by(vec![TEXT.into()])
        .scope(scope(&["db"]))
        .repo("app")
        .model("opus")
        .wave(1)
        .key(key("LOC-1"))
        .build();
    let approval = Approval::builder()
        .hash("a")
        .revision(1)
        .at(AT)
        .issues(vec![issue.clone()])
        .unmentioned(vec![link()]);
    let plan = Plan::builder()
        .id(PlanId::new("plan-1"))
        .title(TEXT)
        .project(project().id)
        .repo("app")
        .repo_path("/a")
        .draft(TEXT)
        .hash("a");
    plan.milestones(vec![milestone()])
        .issues(vec![issue])
        .approval(approval.build())
        .spend(vec![spend("plan-1.1")])
        .build()
}

pub fn integration() -> Integration {
    let source = IntegrationSource::builder()
        .key(key("LOC-2"))
        .title(TEXT)
        .branch("b")
        .head("h")
        .conflicts(vec![TEXT.into()]);
    Integration::builder()
        .hash("a")
        .repo("app")
        .base("main")
        .base_commit("c")
        .sources(vec![source.build()])
        .build()
}

pub fn channel() -> Channel {
    let post = Post::builder().id(MessageId::new("m1")).number(1).from(Sender::Operator).text(TEXT).at(AT);
    let posts = vec![post.delivered_to(vec![Sender::Task(key("LOC-2")), Sender::Plan, Sender::Coli]).build()];
    Channel::builder()
        .name(ChannelName::of_project("A launch"))
        .posts(posts)
        .cursors(vec![Cursor::new(Sender::Plan, 1)])
        .build()
}

pub fn lease() -> Lease {
    let lease = Lease::builder().repo_path("/src/app").resource(TEXT).by(Sender::Task(key("LOC-1")));
    lease.session(SessionId::new("s1")).since(AT).waits_until(AT).build()
}
