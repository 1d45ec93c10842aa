//! One person with one issue, who sees it through and notes all that coli acknowledges.

use std::thread::sleep;
use std::time::{Duration, Instant};

use coli_protocol::{Error, ErrorCode, IssueKey, MessageState, Outcome, QuestionKind, Status, Task};
use fastrand::Rng;
use serde_json::{Value, json};

use super::agent::{ANSWER, ASK_FIRST, COORDINATE, HOST, IN_A_WINDOW, MODELS, PROJECT, WINDOW};
use crate::real_claude::hosted::Hosted;
use crate::world::Socket;

/// For the whole of a run. Only one that is failing takes this long.
const PATIENCE: Duration = Duration::from_secs(10 * 60);
pub const LOOK_EVERY: Duration = Duration::from_millis(500);

/// The only failures that faults may cause: a budget of retries that they have spent.
pub const SPENT_BUDGETS: [&str; 3] = ["Its session died", "It was tried", "coli kept crashing"];

/// Every text in it is unique.
#[derive(Debug, Default)]
pub struct Account {
    pub title: String,
    pub key: Option<IssueKey>,
    pub comment: String,
    pub messages: Vec<String>,
    pub answers: Vec<String>,
    pub proposal: Option<String>,
    pub post: String,
    /// The number of the pull request that it has reviewed.
    pub reviewed: Option<u64>,
    /// The goal of the plan that it has approved.
    pub planned: Option<String>,
    pub acknowledged: usize,
    /// How often a command was sent again.
    pub repeats: usize,
    /// How often work was resumed, having spent a budget.
    pub resumed: usize,
    /// Why the operator gave up.
    pub complaint: Option<String>,
}

pub struct Operator<'a> {
    pub hosted: &'a Hosted,
    pub number: usize,
    rng: Rng,
    socket: Option<Socket>,
    pub deadline: Instant,
    commands: usize,
    pub account: Account,
}

impl<'a> Operator<'a> {
    pub fn new(hosted: &'a Hosted, number: usize, rng: Rng) -> Self {
        let account = Account {
            title: format!("Issue {number}"),
            comment: format!("Comment {number}."),
            post: format!("Post {number}."),
            ..Account::default()
        };
        Self { hosted, number, rng, socket: None, deadline: Instant::now() + PATIENCE, commands: 0, account }
    }

    pub fn see_through(mut self) -> Account {
        self.account.complaint = self.work().err();
        self.account
    }

    fn work(&mut self) -> Result<(), String> {
        let (number, root) = (self.number, &self.hosted.world.repo);
        sleep(Duration::from_millis(self.rng.u64(..=2000 * number as u64)));
        let model = MODELS[number % MODELS.len()];
        let description = match number % 3 {
            _ if model == WINDOW => IN_A_WINDOW,
            1 => ASK_FIRST,
            2 => COORDINATE,
            _ => "Write the file.",
        };
        let title = &self.account.title;
        let filing =
            json!({"type": "create_issue", "title": title, "description": description, "project": PROJECT});
        let Ok(Outcome::Key(filed)) = self.order(filing)? else { return Err("no issue was filed".into()) };
        let key = filed.key;
        self.account.key = Some(key.clone());
        self.require(json!({"type": "comment_issue", "key": key, "text": self.account.comment}))?;
        // On a host, a window would wait for somebody to trust its repository.
        let host = (matches!(number % 5, 2 | 4) && model != WINDOW).then_some(HOST);
        let triage = number.is_multiple_of(4);
        self.require(json!({
            "type": "dispatch", "key": key, "triage": triage, "root": root, "model": model, "host": host,
        }))?;
        self.require(json!({"type": "post_to_channel", "channel": PROJECT, "text": self.account.post}))?;
        self.run_errand()?;
        loop {
            let Ok(Outcome::Task(found)) = self.send(&json!({"type": "get_task", "key": key}))? else {
                return Err(format!("{key} has gone"));
            };
            let task = found.task;
            if task.status == Status::Done && task.issue_closed {
                return Ok(());
            }
            self.attend_to(&task).map_err(|complaint| format!("{complaint}: {task:#?}"))?;
            sleep(LOOK_EVERY);
        }
    }

    /// The task may have moved on meanwhile, so any of these may be refused.
    fn attend_to(&mut self, task: &Task) -> Result<(), String> {
        let (key, unique) = (&task.key, format!("{}.{}.", self.number, self.commands));
        let is_settled = |state| matches!(state, MessageState::Delivered | MessageState::Unverified);
        let has_read_all = task.messages.iter().all(|message| is_settled(message.state));
        let owes_message = self.account.messages.len() < self.number % 3 + usize::from(self.number == 0);
        match (task.status, &task.question) {
            _ if Instant::now() > self.deadline => return Err("it never settled".into()),
            (Status::NeedsInput, Some(set)) if set.kind == QuestionKind::Agent => {
                let text = format!("{ANSWER}{unique}");
                let answer = json!({"type": "answer", "key": key, "answers": [text], "question": set.id});
                let is_taken = self.order(answer)?.is_ok();
                self.account.answers.extend(is_taken.then_some(text));
            }
            (Status::Error, _)
                if SPENT_BUDGETS.iter().any(|it| task.error.iter().any(|error| error.contains(it))) =>
            {
                self.account.resumed +=
                    usize::from(self.order(json!({"type": "resume", "key": key}))?.is_ok());
            }
            (Status::Error | Status::NeedsInput | Status::Interrupted | Status::Cancelled, _) => {
                return Err("it stopped".into());
            }
            (Status::Working | Status::Checks | Status::PrOpen, _)
                if owes_message && self.rng.u8(..6) == 0 =>
            {
                let text = format!("Message {unique}");
                let is_taken = self.order(json!({"type": "send", "key": key, "text": text}))?.is_ok();
                self.account.messages.extend(is_taken.then_some(text));
            }
            (Status::PrOpen, _)
                if !owes_message
                    && has_read_all
                    && task.slot.is_none()
                    && task.queued_landing().is_none() =>
            {
                let is_ready = self.order(json!({"type": "ready", "key": key}))?.is_ok();
                if is_ready {
                    self.order(json!({"type": "land", "key": key}))?.ok();
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn require(&mut self, command: Value) -> Result<Outcome, String> {
        self.order(command.clone())?.map_err(|refusal| format!("{command} was refused: {refusal}"))
    }

    /// Sends a command under a key of its own, and sometimes again as if its reply had been lost.
    fn order(&mut self, mut command: Value) -> Result<Result<Outcome, Error>, String> {
        self.commands += 1;
        command["idempotency_key"] = format!("{}.{}", self.number, self.commands).into();
        let reply = self.send(&command)?;
        self.account.acknowledged += usize::from(reply.is_ok());
        if self.rng.u8(..4) == 0 {
            self.account.repeats += 1;
            let second = self.send(&command)?;
            if second != reply {
                return Err(format!("{command} got {reply:?} and then {second:?}"));
            }
        }
        Ok(reply)
    }

    /// Tries until there is a reply that is meant to last.
    pub fn send(&mut self, request: &Value) -> Result<Result<Outcome, Error>, String> {
        while Instant::now() < self.deadline + PATIENCE / 10 {
            self.socket = self.socket.take().or_else(|| self.hosted.world.socket().ok());
            if let Some(socket) = &mut self.socket {
                match socket.request(request) {
                    Ok(Err(error)) if error.code == ErrorCode::Unavailable => {}
                    Ok(reply) => return Ok(reply),
                    Err(_) => self.socket = None,
                }
                self.account.repeats += usize::from(request.get("idempotency_key").is_some());
            }
            sleep(LOOK_EVERY);
        }
        Err(format!("{request} got no reply"))
    }
}
