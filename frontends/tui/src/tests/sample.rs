//! A day's work, with a task in nearly every state.

use coli_protocol::*;

use super::NOW;

pub fn key(number: u32) -> IssueKey {
    format!("ENG-{number}").parse().unwrap()
}

pub fn ago(minutes: u64) -> Timestamp {
    Timestamp(NOW.0 - minutes * 60_000)
}

pub fn task(number: u32, title: &str, status: Status) -> Task {
    let task = Task::builder().key(key(number)).title(title).repo("app").repo_path("/src/app").status(status);
    task.status_since(ago(number.into())).build()
}

fn worked(number: u32, title: &str, status: Status, minutes: u64) -> Task {
    let mut task = task(number, title, status);
    let is_running = matches!(status, Status::Triage | Status::Working);
    let entry = Spend::builder()
        .session(SessionId::new(format!("ENG-{number}.1")))
        .kind(SessionKind::Work)
        .runtime("claude");
    let started_at = ago(if is_running { minutes } else { u64::from(number) * 200 + minutes });
    let mut entry = entry
        .started_at(started_at)
        .maybe_ended_at((!is_running).then(|| ago(u64::from(number) * 200)))
        .build();
    let usage = ModelUsage::builder().model(if number.is_multiple_of(2) { "opus" } else { "sonnet" });
    let tokens = Tokens::builder().input(minutes * 9000).output(minutes * 700).build();
    entry.add(&usage.tokens(tokens).maybe_cost_micro_usd((number != 9).then_some(minutes * 110_000)).build());
    task.session = is_running.then(|| entry.session.clone());
    task.spend = vec![entry];
    task.branch = Some(format!("eng-{number}"));
    task.base = Some("main".into());
    task.worktree = Some(format!("/src/app-worktrees/ENG-{number}").into());
    task.conversation = Some(Conversation::new("claude", ConversationId::new("7f3a")));
    task.activity = vec![Activity::new(started_at, ActivityKind::Note, "Starting work on claude.")];
    task
}

fn offered(number: u32, title: &str, state: PullRequestState, ci: CiState) -> Task {
    let mut task = worked(number, title, if state.is_open() { Status::PrOpen } else { Status::Done }, 14);
    let pr = PullRequest::builder()
        .number(u64::from(number) + 100)
        .state(state)
        .title(title)
        .body("It retries three times.");
    task.pr = Some(Box::new(
        pr.branch("b").base("main").head("c0ffee").ci(Ci::builder().state(ci).build()).build(),
    ));
    task
}

fn tasks() -> Vec<Task> {
    let mut blocked = task(41, "Show import progress in the dashboard", Status::Blocked);
    blocked.blockers = vec![
        Blocker::builder()
            .key(key(4))
            .title("Stream the importer")
            .kind(BlockerKind::Start)
            .open(true)
            .build(),
    ];
    let mut working = worked(4, "Stream the importer, and stop loading whole files", Status::Working, 12);
    working.subtasks = vec![Subtask::new("Read in chunks", true), Subtask::new("Port the tests", false)];
    let mut asking = worked(7, "設定画面を日本語にする 🎌", Status::NeedsInput, 3);
    let options = vec![
        Choice::new("SQLite", "One file, and transactions."),
        Choice::new("Plain files", "Easy to edit by hand."),
    ];
    let questions = vec![
        Question::builder().text("Where should the translations be kept?").options(options).build(),
        Question::builder().text("Which locale is the fallback?").build(),
    ];
    asking.question = Some(
        QuestionSet::builder()
            .id(QuestionId::new("q"))
            .kind(QuestionKind::Agent)
            .questions(questions)
            .asked_at(NOW)
            .build(),
    );
    let mut failed = worked(9, "Upgrade the TLS library", Status::Error, 21);
    failed.error = Some("Checks failed: test.".into());
    let check = CheckResult::builder()
        .name("test")
        .command("cargo test")
        .passed(false)
        .exit_code(101)
        .duration_ms(48_000);
    failed.checks = vec![check.output("test tls::handshake ... \x1b[31mFAILED\x1b[0m\n\tleft: 1\n").build()];
    let message = Message::builder().id(MessageId::new("m")).from(Sender::Operator).text("Keep TLS 1.2.");
    failed.messages = vec![message.state(MessageState::Delivered).at(ago(30)).build()];
    let mut fixing =
        offered(12, "Rate-limit the webhook endpoint", PullRequestState::Draft, CiState::Failing);
    fixing.maintenance = Some(Maintenance::FixCi);
    let mut approved =
        offered(14, "Retry uploads after a dropped connection", PullRequestState::Ready, CiState::Passing);
    approved.pr.as_mut().unwrap().review = Some(ReviewDecision::Approved);
    let done = offered(2, "Add a --verbose flag", PullRequestState::Merged, CiState::Passing);
    vec![
        task(21, "Remove the legacy export", Status::Queued),
        blocked,
        working,
        asking,
        failed,
        fixing,
        approved,
        done,
    ]
}

pub fn with_tasks(tasks: Vec<Task>) -> State {
    let mut state = State::default();
    for task in tasks {
        if let Some(id) = task.session.clone() {
            let line = Activity::new(ago(1), ActivityKind::Tool, "Edit src/import/reader.rs");
            let session = Session::builder()
                .id(id.clone())
                .owner(Owner::Task(task.key.clone()))
                .kind(SessionKind::Work);
            let session =
                session.runtime("claude").model("opus").started_at(ago(12)).activity(vec![line]).build();
            state
                .apply(&Change::Session {
                    key: id,
                    change: SessionChange::Created { session: session.into() },
                })
                .unwrap();
        }
        state
            .apply(&Change::Task { key: task.key.clone(), change: TaskChange::Created { task: task.into() } })
            .unwrap();
    }
    state
}

pub fn state() -> State {
    with_tasks(tasks())
}
