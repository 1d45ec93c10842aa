//! The demo's one pretence: an agent that follows a script. Its edits and commits are real.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use coli_engine::runtime::{Ending, Scripted, ScriptedAgent};
use coli_protocol::{Choice, Question, SessionKind};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::backlog::{DURATIONS, FAHRENHEIT, HOURS, KILOBYTES, MINUTES, README};

pub const CHECKLIST: &str = ".colinear-subtasks.md";

#[derive(Clone, Copy)]
pub struct Staging {
    /// Between two steps.
    pub pace: Duration,
    /// Whether a person may do anything to it, as in the TUI. It then also reports made-up spend.
    pub is_steered: bool,
}

pub fn scripted(staging: Staging) -> Scripted {
    let summaries = Arc::default();
    Scripted::new(move |agent| {
        let actor = Actor { agent, staging, steps: AtomicU64::new(0), summaries: Arc::clone(&summaries) };
        async move {
            let output = if staging.is_steered {
                actor.improvise().await?
            } else if actor.agent.brief().kind == SessionKind::Triage {
                actor.triage().await
            } else {
                actor.work().await?
            };
            Ok(Ending::Finished { last_words: String::new(), output: Some(output) })
        }
    })
}

pub struct Actor {
    pub agent: ScriptedAgent,
    pub steps: AtomicU64,
    /// What earlier sessions said of their work, by title. A real agent has that in its conversation.
    pub summaries: Arc<Mutex<HashMap<String, Value>>>,
    staging: Staging,
}

impl Actor {
    pub fn title(&self) -> &str {
        &self.agent.brief().title
    }

    pub async fn triage(&self) -> Value {
        self.step().await;
        let (verdict, reason, split) = match self.title() {
            DURATIONS => {
                let minutes = json!({"title": MINUTES, "description": "Round down.", "blocked_by": []});
                let hours =
                    json!({"title": HOURS, "description": "Build on the minutes.", "blocked_by": [1]});
                ("too_big", "These are two units, and the second builds on the first.", vec![minutes, hours])
            }
            _ => ("do", "It is small and clear.", Vec::new()),
        };
        json!({
            "verdict": verdict,
            "reason": reason,
            "plan": "Follow the pattern of the inches.",
            "acceptance_criteria": ["`sh check.sh` passes."],
            "verification": "local",
            "questions": [],
            "split": split,
        })
    }

    pub async fn work(&self) -> io::Result<Value> {
        let body = match self.title() {
            FAHRENHEIT => self.fahrenheit().await?,
            README => self.readme().await?,
            KILOBYTES => self.kilobytes().await?,
            MINUTES => self.minutes().await?,
            HOURS => self.hours().await?,
            // The operator may turn the split down.
            DURATIONS => format!("{} {}", self.minutes().await?, self.hours().await?),
            _ => self.note().await?,
        };
        let summary = json!({"title": self.title(), "summary": body, "body": body});
        self.summaries.lock().await.insert(self.title().to_owned(), summary.clone());
        Ok(summary)
    }

    async fn fahrenheit(&self) -> io::Result<String> {
        if !tokio::fs::try_exists(self.agent.brief().cwd.join("tests/fahrenheit")).await? {
            self.write(CHECKLIST, "- [ ] Add the unit\n- [ ] Test it\n").await?;
            self.add_unit("fahrenheit", "$1 * (9 / 5) + 32", "0 32\n100 212\n", FAHRENHEIT).await?;
            self.write(CHECKLIST, "- [x] Add the unit\n- [x] Test it\n").await?;
        } else {
            self.say("The check is right: in whole numbers 9 / 5 is 1. Multiplying first fixes it.").await;
            self.write("units/fahrenheit.sh", "echo $(($1 * 9 / 5 + 32))\n").await?;
            self.commit("Multiply before dividing").await?;
        }
        Ok("Adds Fahrenheit, tested where water freezes and boils.".to_owned())
    }

    async fn readme(&self) -> io::Result<String> {
        // This works only on a branch that was cut after the blocker had landed.
        let boiling = self.sh("sh units/fahrenheit.sh 100").await?;
        let readme = tokio::fs::read_to_string(self.agent.brief().cwd.join("README.md")).await?;
        self.write("README.md", &format!("{readme}`sh units/fahrenheit.sh 100` prints {boiling}.\n")).await?;
        self.commit(README).await?;
        Ok("Adds an example, with the output that it really gives.".to_owned())
    }

    async fn kilobytes(&self) -> io::Result<String> {
        let options =
            vec![Choice::new("1000", "as disk makers count"), Choice::new("1024", "as memory is counted")];
        let question =
            Question::builder().text("How many bytes make a kilobyte here?").options(options).build();
        let size = loop {
            let answer = self.agent.ask(vec![question.clone()]).await.concat();
            match answer.trim().parse::<u16>() {
                Ok(size @ 1..) => break u32::from(size),
                _ => {
                    self.say("A script understands less than a model would. Give me a number up to 65535.")
                        .await
                }
            }
        };
        self.say(&format!("{size} it is.")).await;
        self.add_unit("kilobytes", &format!("$1 / {size}"), &format!("{} 3\n", 3 * size), KILOBYTES).await?;
        Ok(format!("Adds kilobytes of {size} bytes, as the operator chose."))
    }

    async fn minutes(&self) -> io::Result<String> {
        self.add_unit("minutes", "$1 / 60", "150 2\n", MINUTES).await?;
        Ok("Adds minutes.".to_owned())
    }

    async fn hours(&self) -> io::Result<String> {
        self.add_unit("hours", "$(sh units/minutes.sh \"$1\") / 60", "7200 2\n", HOURS).await?;
        Ok("Adds hours, by way of minutes.".to_owned())
    }

    async fn add_unit(&self, unit: &str, formula: &str, cases: &str, subject: &str) -> io::Result<()> {
        self.post(&format!("Taking units/{unit}.sh and tests/{unit}.")).await;
        self.write(&format!("units/{unit}.sh"), &format!("echo $(({formula}))\n")).await?;
        self.write(&format!("tests/{unit}"), cases).await?;
        self.commit(subject).await
    }

    async fn step(&self) {
        tokio::time::sleep(self.staging.pace).await;
        if self.staging.is_steered {
            self.spend();
        }
    }

    pub async fn say(&self, words: &str) {
        self.step().await;
        self.agent.say(words);
    }

    /// An issue with no family and no project has no channel.
    async fn post(&self, message: &str) {
        if self.agent.brief().tools.iter().any(|tool| tool.name == "channel_post")
            && let Err(refusal) = self.agent.call("channel_post", json!({"message": message})).await
        {
            self.agent.say(refusal);
        }
    }

    pub async fn write(&self, path: &str, content: &str) -> io::Result<()> {
        self.step().await;
        self.agent.write(path, content).await
    }

    /// An interrupted session may have made the commit already.
    pub async fn commit(&self, subject: &str) -> io::Result<()> {
        if self.staging.is_steered && self.sh("git status --porcelain").await?.is_empty() {
            return Ok(());
        }
        let subject = subject.replace('\'', r"'\''");
        self.sh(&format!("git add -A && git commit -qm '{subject}'")).await.map(drop)
    }

    pub async fn sh(&self, command: &str) -> io::Result<String> {
        self.step().await;
        let output = self.agent.sh(command).await?;
        if !output.status.success() {
            return Err(io::Error::other(format!(
                "`{command}` failed: {}",
                String::from_utf8_lossy(&output.stderr)
            )));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}
