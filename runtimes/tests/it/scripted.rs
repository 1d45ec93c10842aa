//! The scripted runtime keeps the contract that the real ones keep.

use std::path::Path;

use coli_protocol::{ConversationId, MessageState, ModelUsage, Question, Tokens};
use coli_runtimes::{Access, Brief, Ending, Event, Input, Scripted};

use crate::session::*;

fn start(brief: Brief, runtime: Scripted) -> Session {
    Session::start(agent_job("scripted", brief, &[]), runtime, path_only())
}

fn which() -> Vec<Question> {
    vec![Question::builder().text("Which?".to_owned()).build()]
}

#[tokio::test]
async fn a_script_works_asks_listens_and_spends() {
    let usage = || ModelUsage::builder().model("m").tokens(Tokens::builder().input(5).build()).build();
    let runtime = Scripted::new(move |agent| async move {
        let answers = agent.ask(which()).await;
        agent.write("notes/answer", &answers[0]).await?;
        agent.spend(usage());
        Ok(Ending::finished(agent.next_message().await))
    });
    let cwd = tempfile::tempdir().unwrap();
    let mut brief = brief(cwd.path());
    brief.resume = Some(ConversationId::new("earlier"));
    let mut session = start(brief, runtime);
    let mut daemon = session.connect(0).await;
    let (id, permission, question) = daemon.question().await;
    assert_eq!((permission, question.text.as_str()), (false, "Which?"));
    daemon.send(answer(&id, "This one")).await;
    daemon.until(&Event::Answered { id }).await;
    daemon.send(message("1", "Thanks")).await;
    daemon.until(&receipt("1", MessageState::Delivered)).await;

    let outcome = session.finish().await;
    assert_eq!(outcome.ending, Ending::finished("Thanks"));
    assert_eq!(outcome.events[0], Event::Conversation { id: ConversationId::new("earlier") });
    assert_eq!(outcome.events.last(), Some(&Event::TurnEnded { usage: vec![usage()] }));
    assert_eq!(std::fs::read_to_string(cwd.path().join("notes/answer")).unwrap(), "This one");
}

#[tokio::test]
async fn a_question_is_withdrawn_by_its_script_but_not_by_a_stop() {
    for (input, withdrawn) in [(message("1", "Never mind"), 1), (Input::Stop, 0)] {
        let runtime = Scripted::new(|agent| async move {
            tokio::select! {
                _ = agent.ask(which()) => {}
                _ = agent.next_message() => {}
            }
            Ok(Ending::finished(""))
        });
        let mut session = start(brief(Path::new("/")), runtime);
        let mut daemon = session.connect(0).await;
        let (id, ..) = daemon.question().await;
        daemon.send(input).await;
        let outcome = session.finish().await;
        assert_eq!(outcome.count(|event| *event == Event::Withdrawn { id: id.clone() }), withdrawn);
    }
}

#[tokio::test]
async fn a_script_writes_nothing_when_read_only_or_outside_its_worktree() {
    let root = tempfile::tempdir().unwrap();
    let cwd = root.path().join("worktree");
    std::fs::create_dir(&cwd).unwrap();
    let write = |path| {
        Scripted::new(move |agent| async move { agent.write(path, "").await.map(|()| Ending::finished("")) })
    };
    let touch = Scripted::new(|agent| async move { agent.sh("touch a").await.map(|_| Ending::finished("")) });
    let cases = [
        (Access::ReadOnly, write("a"), "read-only"),
        (Access::ReadOnly, touch, "read-only"),
        (brief(&cwd).access, write("../a"), "inside the worktree"),
    ];
    for (access, runtime, words) in cases {
        let mut brief = brief(&cwd);
        brief.access = access;
        let ending = start(brief, runtime).finish().await.ending;
        assert!(matches!(&ending, Ending::Failed { reason } if reason.contains(words)), "{ending:?}");
        assert!(!cwd.join("a").exists() && !root.path().join("a").exists());
    }
}
