//! What a runner promises its daemon, whatever the job does.

use std::future::pending;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use coli_protocol::{ActivityKind, MessageState, QuestionId};
use coli_runtimes::runner::{self, MAX_ACTIVITY_CHARS, Spec};
use coli_runtimes::{Brief, Capabilities, Ending, Event, Input, Link, Runtime, Scripted};

use crate::session::*;

/// Leaves an orphan in a session of its own where it can, as an agent's commands do.
const START_STRAY: &str = "$(command -v setsid) sh -c 'echo $$ > stray; exec sleep 600' >/dev/null 2>&1 &
    until [ -s stray ]; do sleep 0.01; done";

/// Says each input that reaches it, until a stop. If `deaf`, it goes on after that too.
struct Echo {
    deaf: bool,
}

#[async_trait]
impl Runtime for Echo {
    fn name(&self) -> &str {
        "scripted"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    async fn run(&self, _: Brief, mut link: Link) -> Ending {
        link.emit(said("ready")).await;
        loop {
            match link.next_input().await {
                Input::Message { text, .. } => link.emit(said(&text)).await,
                Input::Answer { answers, .. } => link.emit(said(&answers.join(","))).await,
                Input::Stop if !self.deaf => return Ending::Stopped,
                other => link.emit(said(&format!("{other:?}"))).await,
            }
        }
    }
}

fn said(text: &str) -> Event {
    Event::activity(ActivityKind::Said, text)
}

fn start(cwd: &Path, runtime: impl Runtime + 'static) -> Session {
    Session::start(agent_job("scripted", brief(cwd), &[]), runtime, path_only())
}

fn echo() -> Session {
    start(Path::new("/"), Echo { deaf: false })
}

#[tokio::test]
async fn a_new_daemon_reads_on_from_its_cursor() {
    let mut session = echo();
    let mut first = session.connect(0).await;
    first.send(message("1", "one")).await;
    first.send(message("2", "two")).await;
    first.until(&said("two")).await;
    drop(first);

    let (mut second, ahead, from_start) =
        (session.connect(2).await, session.connect(4).await, session.connect(0).await);
    second.send(message("3", "three")).await;
    second.until(&said("three")).await;
    second.send(Input::Stop).await;
    assert_eq!(session.finish().await.activity(ActivityKind::Said), ["ready", "one", "two", "three"]);

    let spool = session.spool();
    assert_eq!(second.read_to_end().await, spool[2..]);
    assert_eq!(ahead.read_to_end().await, spool[4..]);
    assert_eq!(from_start.read_to_end().await, spool);
}

#[tokio::test]
async fn an_input_counts_once_however_often_it_comes() {
    let job = agent_job("scripted", brief(Path::new("/")), &["carried"]);
    let mut session = Session::start(job, Echo { deaf: false }, path_only());
    let inputs = [message("1", "one"), message("carried", "again"), answer(&QuestionId::new("q"), "yes")];
    for end in ["first end", "second end"] {
        let mut daemon = session.connect(0).await;
        for input in inputs.iter().chain(&inputs) {
            daemon.send(input.clone()).await;
        }
        daemon.send(message(end, end)).await;
        daemon.until(&said(end)).await;
    }
    let mut daemon = session.connect(0).await;
    daemon.send(Input::Stop).await;
    let outcome = session.finish().await;
    assert_eq!(outcome.activity(ActivityKind::Said), ["ready", "one", "yes", "first end", "second end"]);
}

#[tokio::test]
async fn what_a_daemon_sent_before_it_hung_up_counts() {
    let mut session = echo();
    let mut daemon = session.connect(0).await;
    daemon.send(message("1", "one")).await;
    daemon.send(Input::Stop).await;
    drop(daemon);
    assert_eq!(session.finish().await.activity(ActivityKind::Said), ["ready", "one"]);
}

#[tokio::test]
async fn lines_that_are_not_understood_are_skipped() {
    let mut session = echo();
    let mut daemon = session.connect(0).await;
    for line in ["", "not json", r#"{"type":"rewind","to":3}"#, r#"{"type":"message"}"#] {
        daemon.send_line(line).await;
    }
    daemon.send_line(r#"{"type":"message","id":"1","text":"one","urgent":true}"#).await;
    daemon.send(Input::Stop).await;
    assert_eq!(session.finish().await.activity(ActivityKind::Said), ["ready", "one"]);
}

#[tokio::test]
async fn a_second_runner_does_nothing_during_the_first_or_after_it() {
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = runs.clone();
    let runtimes: [Arc<dyn Runtime>; 1] = [Arc::new(Scripted::new(move |_| {
        counted.fetch_add(1, Ordering::SeqCst);
        async { Ok(Ending::finished("")) }
    }))];
    let mut session = echo();
    let spec = Spec { dir: session.dir(), job: agent_job("scripted", brief(Path::new("/")), &[]) };
    session.connect(0).await.until(&said("ready")).await;

    in_time(runner::run(spec.clone(), &runtimes, path_only())).await.unwrap();
    session.connect(0).await.send(Input::Stop).await;
    assert_eq!(session.finish().await.ending, Ending::Stopped);

    let spool = session.spool();
    in_time(runner::run(spec, &runtimes, path_only())).await.unwrap();
    assert_eq!((runs.load(Ordering::SeqCst), session.spool()), (0, spool));
}

#[tokio::test]
async fn a_daemon_that_does_not_read_holds_nothing_up() {
    let runtime = Scripted::new(|agent| async move {
        agent.next_message().await;
        (0..1000).for_each(|_| agent.say("ü".repeat(MAX_ACTIVITY_CHARS + 1)));
        Ok(Ending::finished(""))
    });
    let mut session = start(Path::new("/"), runtime);
    let mut stalled = session.connect(0).await;
    stalled.send(message("1", "go")).await;
    let cut = format!("{} […]", "ü".repeat(MAX_ACTIVITY_CHARS));
    assert_eq!(session.finish().await.count(|event| *event == said(&cut)), 1000);
}

#[tokio::test]
async fn no_process_outlives_a_session_however_it_ends() {
    let died = Ending::Died { reason: "The runtime panicked: out of ideas".to_owned() };
    for (how, ending) in [("finish", Ending::finished("")), ("panic", died), ("wait", Ending::Stopped)] {
        let cwd = tempfile::tempdir().unwrap();
        let runtime = Scripted::new(move |agent| async move {
            agent.sh(START_STRAY).await?;
            agent.next_message().await;
            match how {
                "finish" => Ok(Ending::finished("")),
                "panic" => panic!("out of {}", "ideas".to_owned()),
                _ => pending().await,
            }
        });
        let mut session = start(cwd.path(), runtime);
        let stray = pid_in(&cwd.path().join("stray")).await;
        assert!(!is_gone(stray));
        let mut daemon = session.connect(0).await;
        daemon.send(if how == "wait" { Input::Stop } else { message("1", "go") }).await;

        daemon.until(&Event::Ended { ending }).await;
        assert!(is_gone(stray), "{how}");
        assert_eq!(session.finish().await.spend_is_complete(), how != "panic");
    }
}

#[tokio::test]
async fn a_dropped_runner_ends_its_processes_and_writes_no_ending() {
    let cwd = tempfile::tempdir().unwrap();
    let runtime = Scripted::new(|agent| async move {
        agent.sh(START_STRAY).await?;
        pending().await
    });
    let session = start(cwd.path(), runtime);
    let stray = pid_in(&cwd.path().join("stray")).await;
    session.runner.abort();
    eventually(async || is_gone(stray).then_some(())).await;
    assert!(!session.spool().iter().any(|line| matches!(line.event, Event::Ended { .. })));
}

#[tokio::test]
async fn a_job_that_ignores_a_stop_is_ended_by_force() {
    let mut session = start(Path::new("/"), Echo { deaf: true });
    let mut daemon = session.connect(0).await;
    daemon.send(Input::Stop).await;
    daemon.until(&said("Stop")).await;
    tokio::time::pause();
    tokio::time::advance(runner::STOP_GRACE).await;
    tokio::time::resume();
    assert_eq!(session.finish().await.ending, Ending::Stopped);
}

#[tokio::test]
async fn messages_in_the_prompt_are_delivered_only_if_it_was_read() {
    use MessageState::{Accepted, Delivered};
    let died = Ending::Died { reason: "gone".to_owned() };
    for (ending, states) in [(Ending::finished(""), vec![Accepted, Delivered]), (died, vec![Accepted])] {
        let runtime = Scripted::new(move |_| std::future::ready(Ok(ending.clone())));
        let job = agent_job("scripted", brief(Path::new("/")), &["carried"]);
        assert_eq!(Session::start(job, runtime, path_only()).finish().await.receipts("carried"), states);
    }
}

#[tokio::test]
async fn an_unknown_runtime_is_named() {
    let job = agent_job("nonesuch", brief(Path::new("/")), &[]);
    let outcome = Session::start(job, Echo { deaf: false }, path_only()).finish().await;
    let reason = "No runtime is called \"nonesuch\". There are: scripted.".to_owned();
    assert_eq!(outcome.ending, Ending::Failed { reason });
}

#[tokio::test]
async fn programs_get_only_the_given_environment_and_the_spool_gets_none_of_it() {
    let runtime = Scripted::new(|agent| async move {
        let output = agent.sh(r#"echo "${HOME-unset} $SHARED ${#SECRET} $COLI_RUNNER""#).await?;
        Ok(Ending::finished(String::from_utf8_lossy(&output.stdout).trim()))
    });
    let mut brief = brief(Path::new("/"));
    brief.program.env = [("SHARED".into(), "program's".into()), ("SECRET".into(), "hunter2".into())].into();
    let environment = [path_only(), vec![("SHARED".into(), "daemon's".into())]].concat();
    let mut session = Session::start(agent_job("scripted", brief, &[]), runtime, environment);
    let expected = format!("unset program's 7 {}", session.dir().display());
    assert_eq!(session.finish().await.ending, Ending::finished(expected));
    assert!(!format!("{:?}", session.spool()).contains("hunter2"));
}
