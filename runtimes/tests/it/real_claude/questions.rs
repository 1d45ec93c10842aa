//! Questions and permission prompts.

use coli_model_server::{ModelServer, Reply};
use coli_runtimes::{Access, Ending, Event, Input, PermissionMode};

use super::Rig;
use crate::session::answer;

#[tokio::test]
async fn an_answer_reaches_the_model_even_from_a_later_daemon() {
    let rig = Rig::steps([Reply::ask("Which database?", &["Postgres", "SQLite"]), Reply::text("Noted.")]);
    let mut session = rig.start();
    let (id, permission, question) = session.connect(0).await.question().await;
    let labels: Vec<&str> = question.options.iter().map(|choice| choice.label.as_str()).collect();
    assert_eq!((permission, &*question.text, labels), (false, "Which database?", vec!["Postgres", "SQLite"]));

    let mut daemon = session.connect(0).await;
    daemon.send(answer(&id, "Neither: flat files")).await;
    daemon.until(&Event::Answered { id }).await;
    assert_eq!(session.finish().await.ending, Ending::finished("Noted."));
    let result = &rig.tool_results()[0];
    assert!(!result.is_error && result.text.contains("Neither: flat files"), "{result:?}");
}

#[tokio::test]
async fn a_command_runs_only_if_it_is_allowed() {
    let commands = ["git tag one", "git tag two", "git tag three"];
    let rig = Rig::steps(commands.map(Reply::bash).into_iter().chain([Reply::text("Done.")]));
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    for (command, reply) in commands.into_iter().zip(["Deny", "Allow", "Two is plenty"]) {
        let (id, permission, question) = daemon.question().await;
        assert_eq!((permission, question.text), (true, format!("Run this command?\n{command}")));
        daemon.send(answer(&id, reply)).await;
    }
    assert_eq!(session.finish().await.ending, Ending::finished("Done."));
    assert_eq!(rig.sh("git tag"), "two");
    assert!(rig.tool_results()[2].text.contains("Two is plenty"));
}

#[tokio::test]
async fn edits_ask_in_default_and_plan_mode() {
    for mode in [PermissionMode::Default, PermissionMode::Plan] {
        let mut rig = Rig::steps([Reply::write("hello.txt", "hi\n"), Reply::text("Done.")]);
        rig.brief.access = Access::Write(mode);
        let mut session = rig.start();
        let mut daemon = session.connect(0).await;
        let (id, permission, question) = daemon.question().await;
        assert!(permission && question.text.starts_with("Allow Write hello.txt?"), "{question:?}");
        assert!(!rig.path("hello.txt").exists());
        daemon.send(answer(&id, "Allow")).await;
        assert_eq!(session.finish().await.ending, Ending::finished("Done."));
        assert!(rig.path("hello.txt").exists());
    }
}

#[tokio::test]
async fn a_question_outlasts_a_stop_and_its_answer_resumes_the_conversation() {
    let mut rig = Rig::new(ModelServer::start(|request| match request.mentions("The answer is SQLite.") {
        true => Reply::text("SQLite it is."),
        false => Reply::ask("Which database?", &["Postgres", "SQLite"]),
    }));
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    daemon.question().await;
    daemon.send(Input::Stop).await;
    let parked = session.finish().await;
    assert_eq!(parked.ending, Ending::Stopped);
    assert_eq!(parked.count(|event| matches!(event, Event::Withdrawn { .. } | Event::Answered { .. })), 0);
    assert!(parked.spend_is_complete());
    assert_eq!(rig.server.requests().len(), 1);

    rig.resume(&parked, "The answer is SQLite.");
    assert_eq!(rig.run().await.ending, Ending::finished("SQLite it is."));
}
