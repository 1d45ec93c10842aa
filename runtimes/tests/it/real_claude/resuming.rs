//! Stops, deaths, and the sessions after them.

use coli_model_server::{Gate, ModelServer, Reply, Usage};
use coli_protocol::ConversationId;
use coli_runtimes::{Claude, Ending, Event, Input, PermissionMode, Runtime};
use rustix::process::{Pid, Signal, kill_process};

use super::{Rig, spent};
use crate::session::{eventually, is_gone, pid_in};

/// An agent that is stuck in a command until it is told to carry on.
fn busy() -> Rig {
    let rig = Rig::new(ModelServer::start(|request| match request.mentions("Carry on.") {
        true => Reply::text("Carried on."),
        false => Reply::bash("echo $PPID > agent; tail -f /dev/null & echo $! > command; wait"),
    }));
    rig.server.allow(&["Bash"]);
    rig
}

#[tokio::test]
async fn resumes_keep_the_conversation_and_count_nothing_twice() {
    let mut rig = Rig::steps(["One.", "Two.", "Three."].map(Reply::text));
    let first = rig.run().await;
    rig.resume(&first, "More.");
    let second = rig.run().await;
    let third = rig.run().await;

    assert_eq!(third.ending, Ending::finished("Three."));
    for session in [&first, &second, &third] {
        assert_eq!((session.conversation(), spent(&[session])), (first.conversation(), Usage::PER_REPLY));
    }
    assert!(third.usage().eq(first.usage()));
    assert!(rig.server.requests()[2].mentions("Add a greeting."));
}

#[tokio::test]
async fn a_stop_interrupts_a_command_and_reports_the_spend() {
    let mut rig = busy();
    let mut session = rig.start();
    let (agent, command) = (pid_in(&rig.path("agent")).await, pid_in(&rig.path("command")).await);
    session.connect(0).await.send(Input::Stop).await;
    let stopped = session.finish().await;
    assert_eq!(stopped.ending, Ending::Stopped);
    assert!(is_gone(agent) && is_gone(command) && stopped.spend_is_complete());

    rig.resume(&stopped, "Carry on.");
    let resumed = rig.run().await;
    assert_eq!(resumed.ending, Ending::finished("Carried on."));
    assert_eq!(spent(&[&stopped, &resumed]), rig.server.billed());
}

#[tokio::test]
async fn a_killed_agent_has_died_with_its_spend_unreported_and_can_be_resumed() {
    for signal in [Signal::KILL, Signal::TERM] {
        let mut rig = busy();
        let mut session = rig.start();
        let (agent, command) = (pid_in(&rig.path("agent")).await, pid_in(&rig.path("command")).await);
        // The CLI saves its conversation a little later, and one that it has not saved is lost.
        let saved = r#"grep -hs '"type":"assistant"' ~/.claude/projects/*/*.jsonl | grep 'tail -f'; true"#;
        eventually(async || (!rig.sh(saved).is_empty()).then_some(())).await;
        kill_process(Pid::from_raw(agent.cast_signed()).unwrap(), signal).unwrap();
        let killed = session.finish().await;
        assert!(matches!(killed.ending, Ending::Died { .. }), "{killed:#?}");
        assert!(is_gone(command) && !killed.spend_is_complete());

        rig.resume(&killed, "Carry on.");
        let resumed = rig.run().await;
        assert_eq!(resumed.ending, Ending::finished("Carried on."));
        assert_eq!(spent(&[&killed, &resumed]), Usage::PER_REPLY);
        assert!(rig.server.requests().last().unwrap().mentions("Add a greeting."));
    }
}

#[tokio::test]
async fn a_stop_at_once_ends_the_session() {
    let rig = busy();
    let mut session = rig.start();
    session.connect(0).await.send(Input::Stop).await;
    assert_eq!(session.finish().await.ending, Ending::Stopped);
}

#[tokio::test]
async fn a_conversation_that_does_not_exist_is_lost() {
    let mut rig = Rig::steps([Reply::text("Unused.")]);
    for id in ["3f0c2a52-6f0e-4c55-9a38-0d6f3b1c7e11", "not-a-uuid"] {
        rig.brief.resume = Some(ConversationId::new(id));
        let outcome = rig.run().await;
        assert_eq!(outcome.ending, Ending::ConversationLost);
        assert!(outcome.spend_is_complete());
    }
    assert_eq!(rig.server.requests(), []);
}

#[tokio::test]
async fn a_kill_before_the_first_reply_never_resumes_without_the_prompt() {
    let gate = Gate::new();
    let mut rig = Rig::steps([Reply::text("Done.").held_at(&gate)]);
    rig.brief.program.command = Some("sh".to_owned());
    rig.brief.program.args = ["-c", r#"echo $$ > agent; exec claude "$@""#, "sh"].map(String::from).into();
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    daemon.find(|event| matches!(event, Event::Conversation { .. }).then_some(())).await;
    gate.reached().await;
    kill_process(Pid::from_raw(pid_in(&rig.path("agent")).await.cast_signed()).unwrap(), Signal::KILL)
        .unwrap();
    let killed = session.finish().await;
    gate.release();

    // The CLI saves its conversation a moment after it has sent the request.
    rig.resume(&killed, "Carry on.");
    match rig.run().await.ending {
        Ending::ConversationLost => assert_eq!(rig.server.requests().len(), 1),
        ending => {
            assert_eq!(ending, Ending::finished("Done."));
            assert!(rig.server.requests()[1].mentions("Add a greeting."));
        }
    }
}

#[tokio::test]
async fn what_is_said_while_attached_is_remembered_and_not_counted() {
    let mut rig = Rig::steps(["One.", "Two.", "Three."].map(Reply::text));
    let first = rig.run().await;
    let args = Claude.attach_args(&first.conversation(), PermissionMode::AcceptEdits).unwrap();
    assert_eq!(rig.sh(&format!("claude {} --print 'By hand.'", args.join(" "))), "Two.");

    rig.resume(&first, "Carry on.");
    let resumed = rig.run().await;
    assert_eq!((&resumed.ending, spent(&[&resumed])), (&Ending::finished("Three."), Usage::PER_REPLY));
    assert!(rig.server.requests()[2].mentions("By hand."));
}
