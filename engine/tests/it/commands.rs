//! What holds for every command: refusals, limits, idempotency, and who may hold a state directory.

use coli_engine::StartError;
use coli_engine::config::ConfigSource;
use coli_engine::protocol::{
    Command, ErrorCode, IssueFilter, IssueKey, MAX_TEXT_BYTES, Milestone, NewIssue, Recipient, Status,
    command, reply,
};

use crate::bench::{Bench, assert_has};

#[tokio::test]
async fn an_unknown_key_or_a_wrong_state_is_refused_and_changes_nothing() {
    let bench = Bench::start().await;
    let key = bench.drafted("Rests").await;
    let unknown: IssueKey = "LOC-9".parse().unwrap();
    let send = |key: &IssueKey, text: String| command::Send::new(Recipient::Task(key.clone()), text, true);
    for (command, code, words) in [
        (Command::from(command::Cancel::new(unknown.clone())), ErrorCode::NotFound, "No task LOC-9."),
        (command::Why::new(unknown.clone()).into(), ErrorCode::NotFound, "No task LOC-9."),
        (send(&unknown, "Hi".into()).into(), ErrorCode::NotFound, "No task LOC-9."),
        (bench.dispatching(&unknown, |_| {}).into(), ErrorCode::NotFound, "No issue LOC-9."),
        (bench.dispatching(&key, |_| {}).into(), ErrorCode::WrongState, "has its draft"),
        (command::Force::new(key.clone()).into(), ErrorCode::WrongState, "LOC-1 is up for review"),
        (command::Cancel::new(key.clone()).into(), ErrorCode::WrongState, "nothing to cancel"),
        (
            command::Answer::new(key.clone(), vec!["1".into()]).into(),
            ErrorCode::WrongState,
            "no open question",
        ),
        (command::ApproveSplit::new(key.clone()).into(), ErrorCode::WrongState, "no split"),
        (send(&key, " \n".into()).into(), ErrorCode::BadRequest, "empty"),
        (send(&key, "x".repeat(MAX_TEXT_BYTES + 1)).into(), ErrorCode::BadRequest, "the limit is"),
        (
            bench.dispatching(&key, |options| options.model = Some("--help".into())).into(),
            ErrorCode::BadRequest,
            "model's name",
        ),
    ] {
        let error = bench.refused(command).await;
        assert_eq!(error.code, code, "{error}");
        assert_has(&error.message, words);
    }
}

#[tokio::test]
async fn a_key_in_another_letter_case_names_the_same_task() {
    let bench = Bench::start().await;
    bench.file("Quiet", &[]).await;
    let typed: IssueKey = "loc-1".parse().unwrap();
    bench.ok(bench.dispatching(&typed, |_| {})).await;
    bench.turn().await.deliver().await;
    assert_eq!(bench.status(&typed, Status::PrOpen).await.key.as_str(), "LOC-1");
    assert_has(&bench.log(&typed).await.join("\n"), "Write LOC-1.txt");
}

#[tokio::test]
async fn an_idempotency_key_gives_the_first_reply_across_restarts() {
    let mut bench = Bench::start().await;
    let create = |title: &str| command::CreateIssue::new(NewIssue::titled(title));
    let (first, twin) = tokio::join!(
        bench.request_once("import-17", create("Once")),
        bench.request_once("import-17", create("Once"))
    );
    assert_eq!(first, twin);
    bench.restart().await;
    assert_eq!(bench.request_once("import-17", create("Once")).await, first);
    assert_eq!(bench.request_once("import-17", create("Other")).await.unwrap_err().code, ErrorCode::Conflict);
    let issues = bench.ok(command::ListIssues::new(IssueFilter::default())).await.issues;
    assert_eq!(issues.len(), 1);

    let key = bench.drafted("Told once").await;
    for _ in 0..2 {
        let send = command::Send::new(Recipient::Task(key.clone()), "Hi".into(), false);
        bench.request_once("greeting", send).await.unwrap();
    }
    assert_eq!(bench.task(&key).await.unwrap().messages.len(), 1);
}

#[tokio::test]
async fn the_log_is_paged_in_order() {
    let bench = Bench::start().await;
    let (key, turn) = (bench.begin("Chatty").await, bench.turn().await);
    (0..30).for_each(|line| turn.say(format!("line {line}")));
    turn.deliver().await;
    bench.rests(&key, Status::PrOpen).await;
    let (mut lines, mut after) = (Vec::new(), None);
    loop {
        let page = bench.ok(command::Logs::new(key.clone()).after(after).limit(7)).await;
        after = page.activity.last().map(|logged| logged.version);
        lines.extend(page.activity.into_iter().map(|logged| logged.line.text));
        if !page.more {
            break;
        }
    }
    assert_eq!(lines, bench.log(&key).await);
    lines.retain(|line| line.starts_with("line"));
    assert_eq!(lines, Vec::from_iter((0..30).map(|line| format!("line {line}"))));
}

#[tokio::test]
async fn projects_are_found_by_name() {
    let bench = Bench::start().await;
    bench.ok(command::CreateProject::new("Importer".into())).await;
    bench.ok(command::AddMilestone::new("importer".into(), Milestone::builder().name("Beta").build())).await;
    bench.ok(command::SaveDocument::new("IMPORTER".into(), "Design".into(), "Rows.".into())).await;
    let reply::Project { project, documents, .. } =
        bench.ok(command::GetProject::new("Importer".into())).await;
    assert_eq!((project.milestones[0].name.as_str(), documents[0].content.as_str()), ("Beta", "Rows."));
    assert_has(
        &bench.refused(command::GetProject::new("Exporter".into())).await.message,
        "There are: Importer",
    );
}

#[tokio::test]
async fn a_reload_applies_a_good_file_and_keeps_the_settings_after_a_bad_one() {
    let mut bench = Bench::stopped();
    let file = bench.home.join("config.json");
    std::fs::write(&file, r#"{"concurrency": 1}"#).unwrap();
    bench.restart_as(bench.builder().config_source(ConfigSource::new(&bench.home))).await;
    let (_, _turn, second) = (bench.begin("First").await, bench.turn().await, bench.begin("Second").await);

    for bad in [
        r#"{"concurency": 2}"#,
        r#"{"concurrency": 2, "agent": "clod"}"#,
        r#"{"concurrency": 2, "team": "X"}"#,
    ] {
        std::fs::write(&file, bad).unwrap();
        assert_eq!(bench.request(command::ReloadConfig::new()).await.unwrap_err().code, ErrorCode::Config);
        assert_has(&bench.why(&second).await.explanation, "`concurrency` is 1");
    }
    std::fs::write(&file, r#"{"concurrency": 2}"#).unwrap();
    bench.ok(command::ReloadConfig::new()).await;
    assert_eq!(bench.turn().await.task(), second);
}

#[tokio::test]
async fn the_config_report_is_of_what_was_last_applied_and_holds_no_secret() {
    let mut bench = Bench::stopped();
    let file = bench.home.join("config.json");
    let save = |concurrency: u32| {
        let keys = r#""runtimes": {"claude": {"env": {"TOKEN": "hunter2"}}}"#;
        std::fs::write(&file, format!(r#"{{"concurrency": {concurrency}, {keys}}}"#)).unwrap();
    };
    save(1);
    bench.restart_as(bench.builder().config_source(ConfigSource::new(&bench.home))).await;
    for (saved, in_effect) in [(0, 1), (2, 2)] {
        save(saved);
        assert_eq!(bench.request(command::ReloadConfig::new()).await.is_ok(), saved == in_effect);
        let report = bench.request(command::GetConfig::new()).await.unwrap();
        assert_has(&report.settings, &format!(r#""concurrency": {in_effect}"#));
        assert!(!report.settings.contains("hunter2"));
        assert_eq!(report.files, std::slice::from_ref(&file));
        let has = |feature| report.capabilities.iter().find(|can| can.feature == feature).unwrap().available;
        assert!(has("tracker: blockers") && !has("scripted: attach"));
    }
}

#[tokio::test]
async fn the_daemon_log_is_the_last_whole_lines_of_the_file() {
    let mut bench = Bench::start().await;
    let log =
        async |bench: &Bench, lines| bench.request(command::DaemonLog::new().lines(lines)).await.unwrap().log;
    assert!(log(&bench, None).await.is_empty());

    let file = bench.home.join("coli.log");
    bench.restart_as(bench.builder().log_file(&file)).await;
    assert!(log(&bench, None).await.is_empty());
    std::fs::write(&file, format!("{}\none\ntwo\nthree\n", "x".repeat(2 << 20))).unwrap();
    assert_eq!(log(&bench, Some(2)).await, ["two", "three"]);
    assert_eq!(log(&bench, None).await, ["one", "two", "three"]);
}

#[tokio::test]
async fn one_engine_holds_a_state_directory_and_two_share_a_process() {
    let (mut first, second) = (Bench::start().await, Bench::start().await);
    assert!(matches!(first.builder().start().await, Err(StartError::Locked { .. })));
    first.drafted("Mine").await;
    assert_eq!(second.drafted("Also mine").await.as_str(), "LOC-1");

    first.stop().await;
    assert_eq!(first.request(command::ListTasks::new()).await.unwrap_err().code, ErrorCode::Unavailable);
    second.ok(command::ListTasks::new()).await;
}

#[tokio::test]
async fn a_store_that_is_not_one_is_refused_and_left_alone() {
    let mut bench = Bench::start().await;
    bench.stop().await;
    let store = bench.home.join("state/state.db");
    for suffix in ["-wal", "-shm"] {
        std::fs::remove_file(format!("{}{suffix}", store.display())).ok();
    }
    std::fs::write(&store, "not a database, but somebody's file").unwrap();
    let Err(error) = bench.builder().start().await else { panic!("it started") };
    assert_has(&error.to_string(), "state.db is damaged");
    assert_eq!(std::fs::read_to_string(&store).unwrap(), "not a database, but somebody's file");
}
