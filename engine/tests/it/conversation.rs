//! Questions and messages between the operator and an agent.

use std::time::Duration;

use coli_engine::protocol::{
    ErrorCode, MessageState, QuestionId, QuestionKind, Recipient, Status, WaitReason, command, reply,
};
use coli_engine::runtime::Ending;

use crate::bench::{Bench, asked, assert_has, patiently, question};

#[tokio::test]
async fn a_live_agent_gets_its_answer() {
    let bench = Bench::start().await;
    let key = bench.begin("Store it").await;
    let turn = bench.turn().await;
    let operator = async {
        assert_eq!(asked(&bench.status(&key, Status::NeedsInput).await), "Which store?");
        assert_eq!(bench.why(&key).await.waits_for, WaitReason::Operator);
        let stale = command::Answer::new(key.clone(), vec!["1".into()]).question(QuestionId::new("old"));
        assert_eq!(bench.request(stale).await.unwrap_err().code, ErrorCode::WrongState);
        bench.answer(&key, ["2"]).await.unwrap();
    };
    let (answers, ()) =
        tokio::join!(patiently(turn.ask(vec![question("Which store?", &["Files", "SQLite"])])), operator);
    assert_eq!(answers, ["SQLite"]);
    let task = bench.task(&key).await.unwrap();
    assert_eq!((task.status, task.question), (Status::Working, None));
}

#[tokio::test]
async fn an_unanswered_question_frees_the_slot_and_its_answer_resumes_the_conversation() {
    let mut bench =
        Bench::with(|config| (config.concurrency, config.question_park) = (1, Duration::from_millis(1)))
            .await;
    let (key, other) = (bench.begin("Asks").await, bench.begin("Waits").await);
    let turn = bench.turn().await;
    let next = tokio::select! {
        _ = turn.ask(vec![question("Which store?", &["Files", "SQLite"])]) => unreachable!(),
        next = bench.turn() => next,
    };
    assert_eq!(next.task(), other);
    next.deliver().await;
    bench.status(&other, Status::PrOpen).await;

    bench.restart().await;
    let parked = bench.rests(&key, Status::NeedsInput).await;
    bench.answer(&key, ["sqlite"]).await.unwrap();
    let turn = bench.turn().await;
    assert_eq!(turn.brief().resume, Some(parked.conversation.unwrap().id));
    assert_has(turn.prompt(), "> Which store?\n\nAnswer: SQLite");
}

#[tokio::test]
async fn a_permission_that_was_granted_while_parked_is_not_asked_for_twice() {
    let bench = Bench::with(|config| config.question_park = Duration::from_millis(1)).await;
    let key = bench.begin("Installs").await;
    let prompt = || question("Run `npm install`?", &["Allow", "Deny"]);
    let turn = bench.turn().await;
    let parked = tokio::select! {
        _ = turn.ask_permission(prompt()) => unreachable!(),
        parked = bench.rests(&key, Status::NeedsInput) => parked,
    };
    assert_eq!(parked.question.unwrap().kind, QuestionKind::Permission);
    bench.answer(&key, ["Allow"]).await.unwrap();

    let turn = bench.turn().await;
    assert_eq!(patiently(turn.ask_permission(prompt())).await, "Allow");
    tokio::select! {
        _ = turn.ask_permission(prompt()) => panic!("one answer allowed two calls"),
        _ = bench.status(&key, Status::NeedsInput) => {}
    }
}

#[tokio::test]
async fn a_message_reaches_a_live_agent() {
    let bench = Bench::start().await;
    let (key, turn) = (bench.begin("Listens").await, bench.turn().await);
    bench.say(&key, "Use tabs.", true).await;
    assert_eq!(patiently(turn.next_message()).await, "Use tabs.");
    bench.until(&key, |task| task.messages[0].state == MessageState::Delivered).await;
    turn.deliver().await;
    assert_eq!(bench.rests(&key, Status::PrOpen).await.spend.len(), 1);
}

#[tokio::test]
async fn a_message_that_the_agent_finished_without_is_put_to_it_before_the_draft() {
    let bench = Bench::start().await;
    let (key, turn) = (bench.begin("Deaf").await, bench.turn().await);
    bench.say(&key, "Use tabs.", true).await;
    turn.deliver().await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "Use tabs.");
    assert_eq!(bench.task(&key).await.unwrap().pr, None);
    turn.end(Ending::finished("Done."));
    assert_eq!(bench.status(&key, Status::PrOpen).await.messages[0].state, MessageState::Delivered);
}

#[tokio::test]
async fn a_message_wakes_an_idle_task_unless_told_not_to_and_the_draft_is_updated() {
    let bench = Bench::start().await;
    let key = bench.drafted("Sleeps").await;
    let first = bench.task(&key).await.unwrap().pr.unwrap();
    bench.say(&key, "For later.", false).await;
    let task = bench.task(&key).await.unwrap();
    assert_eq!((task.status, task.messages[0].state), (Status::PrOpen, MessageState::Queued));

    bench.say(&key, "Rename it.", true).await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "For later.\n\nRename it.");
    turn.deliver().await;
    let pr = bench.status(&key, Status::PrOpen).await.pr.unwrap();
    assert!(pr.number == first.number && pr.head != first.head);
}

#[tokio::test]
async fn a_task_takes_any_number_of_messages_and_its_record_keeps_the_latest_and_the_unread() {
    let mut bench = Bench::start().await;
    let key = bench.drafted("Hears much").await;
    let texts = Vec::from_iter((0..520).map(|number| format!("Note {number}.")));
    for text in &texts {
        bench.say(&key, text, false).await;
    }
    assert_eq!(bench.task(&key).await.unwrap().messages.len(), 520);
    bench.ok(command::Resume::new(key.clone())).await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), &texts.join("\n\n"));
    turn.deliver().await;
    let kept = bench.rests(&key, Status::PrOpen).await.messages;
    assert!(kept.iter().map(|it| &*it.text).eq(&texts[500..]));
    bench.restart().await;
    assert_eq!(bench.task(&key).await.unwrap().messages, kept);

    let first = bench.ok(command::Messages::new(key.clone()).limit(1000)).await;
    assert!(first.more && first.messages.iter().map(|it| &*it.text).eq(&texts[..100]));
    assert!(first.messages.iter().all(|it| it.state == MessageState::Delivered));
    let last = bench.ok(command::Messages::new(key.clone()).after(kept[9].id.clone())).await;
    assert_eq!((last.more, &last.messages[..]), (false, &kept[10..]));

    bench.say(&key, "Last.", true).await;
    bench.turn().await.end(Ending::ConversationLost);
    assert_has(bench.turn().await.prompt(), &format!("{}\n\nLast.", texts.join("\n\n")));
}

#[tokio::test]
async fn a_message_to_all_reaches_what_is_in_flight_and_jumps_no_blocker() {
    let bench = Bench::start().await;
    bench.drafted("Rests").await;
    let (working, turn) = (bench.begin("Works").await, bench.turn().await);
    let blocked = bench.file("Waits", &[&working]).await;
    bench.ok(bench.dispatching(&blocked, |_| {})).await;

    let sent = bench.ok(command::Send::new(Recipient::All, "Freeze at noon.".into(), true)).await;
    assert_eq!(sent, reply::Keys::new(vec![working, blocked.clone()]));
    assert_eq!(patiently(turn.next_message()).await, "Freeze at noon.");
    bench.say(&blocked, "Hurry.", true).await;
    assert_eq!(bench.task(&blocked).await.unwrap().status, Status::Blocked);
}
