//! Messages to a running agent, and their receipts.

use coli_model_server::{Gate, ModelServer, Reply};
use coli_protocol::MessageState::{Accepted, Delivered};
use coli_runtimes::{Ending, Input};
use serde_json::json;

use super::{Rig, spent};
use crate::session::{Outcome, message, receipt};

/// Sends `text` while the model is at the gate, and then lets the model go on.
async fn send_mid_turn(rig: &Rig, gate: &Gate, text: &str) -> Outcome {
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    gate.reached().await;
    daemon.send(message("1", text)).await;
    daemon.send(message("1", text)).await;
    daemon.until(&receipt("1", Accepted)).await;
    gate.release();
    session.finish().await
}

#[tokio::test]
async fn a_message_joins_the_turn_at_its_next_tool_call() {
    let gate = Gate::new();
    let rig = Rig::steps([Reply::bash("ls").held_at(&gate), Reply::text("In Welsh, then.")]);
    let outcome = send_mid_turn(&rig, &gate, "Make it Welsh.").await;
    assert_eq!(outcome.ending, Ending::finished("In Welsh, then."));
    assert_eq!(outcome.receipts("1"), [Accepted, Delivered]);
    let requests = rig.server.requests();
    assert_eq!((requests.len(), requests[1].latest.matches("Make it Welsh.").count()), (2, 1));
}

#[tokio::test]
async fn a_message_during_the_last_reply_gets_a_turn_of_its_own() {
    let gate = Gate::new();
    let rig = Rig::steps([Reply::text("Done.").held_at(&gate), Reply::text("In Welsh, then.")]);
    let outcome = send_mid_turn(&rig, &gate, "Make it Welsh.").await;
    assert_eq!(outcome.ending, Ending::finished("In Welsh, then."));
    assert_eq!(outcome.receipts("1"), [Accepted, Delivered]);
    assert_eq!(spent(&[&outcome]), rig.server.billed());
}

#[tokio::test]
async fn a_message_during_the_structured_output_is_still_read() {
    let gate = Gate::new();
    let mut rig = Rig::steps([
        Reply::structured(json!({"title": "Hello"})).held_at(&gate),
        Reply::structured(json!({"title": "Helo"})),
    ]);
    rig.brief.output_schema = Some(json!({"type": "object"}));
    let outcome = send_mid_turn(&rig, &gate, "Make it Welsh.").await;
    assert!(rig.model_saw("Make it Welsh."));
    assert_eq!(outcome.receipts("1"), [Accepted, Delivered]);
    let output = Some(json!({"title": "Helo"}));
    assert_eq!(outcome.ending, Ending::Finished { last_words: String::new(), output });
}

#[tokio::test]
async fn text_is_neither_a_slash_command_nor_a_file_reference() {
    let gate = Gate::new();
    let mut rig = Rig::steps([Reply::text("Done.").held_at(&gate), Reply::text("Noted.")]);
    rig.brief.prompt = "Look at @README first.".to_owned();
    send_mid_turn(&rig, &gate, "/clear").await;
    let last = rig.server.requests().pop().unwrap();
    assert!(last.latest.contains("/clear") && last.mentions("@README") && !last.mentions("A sample."));
}

#[tokio::test]
async fn a_message_that_a_stop_overtakes_is_not_delivered() {
    let gate = Gate::new();
    let rig = Rig::steps([Reply::text("Done.").held_at(&gate)]);
    let mut session = rig.start();
    let mut daemon = session.connect(0).await;
    gate.reached().await;
    daemon.send(message("1", "Make it Welsh.")).await;
    daemon.until(&receipt("1", Accepted)).await;
    daemon.send(Input::Stop).await;

    let outcome = session.finish().await;
    assert_eq!(outcome.ending, Ending::Stopped);
    assert_eq!((outcome.receipts("1"), outcome.receipts("carried")), (vec![Accepted], vec![Accepted]));
    assert!(!rig.model_saw("Make it Welsh."));
}

#[tokio::test]
async fn a_message_whose_model_call_fails_is_not_delivered() {
    for first in [Reply::bash("ls"), Reply::text("Done.")] {
        let gate = Gate::new();
        let first = first.held_at(&gate);
        let rig = Rig::new(ModelServer::start(move |request| match request.assistant_turns {
            0 => first.clone(),
            _ => Reply::out_of_allowance(),
        }));
        let outcome = send_mid_turn(&rig, &gate, "Make it Welsh.").await;
        assert!(matches!(outcome.ending, Ending::OutOfAllowance { .. }), "{outcome:#?}");
        assert_eq!(outcome.receipts("1"), [Accepted]);
    }
}
