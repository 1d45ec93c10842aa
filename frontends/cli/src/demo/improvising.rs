//! What the scripted agent does with whatever a person in the TUI comes up with.

use std::io;
use std::sync::atomic::Ordering;

use coli_engine::runtime::Event;
use coli_protocol::{ModelUsage, Owner, SessionKind, Tokens};
use serde_json::{Value, json};

use super::agent::{Actor, CHECKLIST};

/// Its name says, wherever spend is shown, that no model was called.
const MODEL: &str = "scripted (made up)";
const STEP_INPUT_TOKENS: u64 = 2_400;
const STEP_OUTPUT_TOKENS: u64 = 350;
const STEP_MICRO_USD: u64 = 12_450;

const MESSAGES_HEADING: &str = "## Messages from the operator";
const CANNOT_ACT: &str = "A real agent would act on it; a script only reads it.";

impl Actor {
    pub async fn improvise(&self) -> io::Result<Value> {
        self.messages().into_iter().for_each(|messages| self.acknowledge(messages));
        let listen = async {
            loop {
                self.acknowledge(&self.agent.next_message().await);
            }
        };
        let act = async {
            match self.agent.brief().kind {
                SessionKind::DraftIssue | SessionKind::DraftProject => Ok(self.draft().await),
                SessionKind::Review => self.review().await,
                SessionKind::Plan => Ok(self.plan().await),
                SessionKind::Coordinator => self.coordinate().await,
                SessionKind::Todo => Ok(self.rank().await),
                SessionKind::Triage => Ok(self.triage().await),
                _ if self.has_delivered().await? => Ok(self.stand_by_the_work().await),
                _ => self.work().await,
            }
        };
        tokio::select! {
            biased;
            never = listen => never,
            output = act => output,
        }
    }

    /// Charges one step of the script.
    pub fn spend(&self) {
        let tokens = |steps: u64| {
            Tokens::builder().input(steps * STEP_INPUT_TOKENS).output(steps * STEP_OUTPUT_TOKENS).build()
        };
        self.agent.emit(Event::Tokens { tokens: tokens(self.steps.fetch_add(1, Ordering::Relaxed) + 1) });
        let usage = ModelUsage::builder().model(MODEL).tokens(tokens(1)).cost_micro_usd(STEP_MICRO_USD);
        self.agent.spend(usage.build());
    }

    /// The work on an issue that the script does not know. Each has its own file, so none conflict.
    pub async fn note(&self) -> io::Result<String> {
        let Owner::Task(key) = &self.agent.brief().owner else {
            return Err(io::Error::other("only a task has work to do"));
        };
        let path = format!("notes/{key}.md");
        self.write(CHECKLIST, "- [ ] Write a note\n- [ ] Commit it\n").await?;
        self.say("The script does not know this issue, so it writes a note in place of the work.").await;
        self.write(&path, &format!("# {}\n\nA real agent would have done this.\n", self.title())).await?;
        self.write(CHECKLIST, "- [x] Write a note\n- [ ] Commit it\n").await?;
        self.commit(self.title()).await?;
        self.write(CHECKLIST, "- [x] Write a note\n- [x] Commit it\n").await?;
        Ok(format!("Adds {path}, which is all that a script can do for this issue."))
    }

    fn acknowledge(&self, message: &str) {
        self.agent.say(format!("I have read your message: {}\n{CANNOT_ACT}", message.trim()));
    }

    async fn draft(&self) -> Value {
        self.say("Turning your sentence into a draft.").await;
        let description = format!("{}\n\nDrafted by a script, which only repeats the request.", self.title());
        json!({"title": self.title(), "name": self.title(), "description": description})
    }

    /// It drafts a plan once, and has no opinion on one that exists.
    async fn plan(&self) -> Value {
        self.say("Reading the repository.").await;
        if self.agent.brief().prompt.contains("> ```plan") {
            return json!({"reply": format!("I have read your message. {CANNOT_ACT}")});
        }
        let [first, second] = ["Prepare", "Finish"].map(|step| format!("{step}: {}", self.title()));
        let graph = json!({"issues": [{"title": first}, {"title": second, "blockedBy": [first]}]});
        let draft = format!(
            "# {}\n\nDrafted by a script, which only repeats the goal.\n\n```plan\n{graph:#}\n```\n",
            self.title()
        );
        json!({"reply": "Here are two steps, which is all that a script can think of.", "draft": draft})
    }

    /// It reports on the family, and proposes the operator's last message as a sub-issue.
    async fn coordinate(&self) -> io::Result<Value> {
        self.say(&self.agent.call("family_status", json!({})).await.map_err(io::Error::other)?).await;
        if let Some(wish) = self.messages().and_then(|all| all.lines().rfind(|line| !line.trim().is_empty()))
        {
            let issue = json!({"title": wish, "description": "Proposed by a script, which only repeats the request."});
            self.say(
                &self
                    .agent
                    .call("family_propose", json!({"issues": [issue]}))
                    .await
                    .map_err(io::Error::other)?,
            )
            .await;
        }
        Ok(Value::Null)
    }

    /// Those in its prompt.
    fn messages(&self) -> Option<&str> {
        self.agent.brief().prompt.split_once(MESSAGES_HEADING)?.1.split("\n## ").next()
    }

    /// A script has no better order than the one that it was given.
    async fn rank(&self) -> Value {
        self.say("Keeping the order of the scores.").await;
        let rows =
            self.agent.brief().prompt.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        json!({"items": rows.map(|row| json!({"key": row["key"]})).collect::<Value>()})
    }

    /// Whether an earlier session committed this issue's work, and it passes the check.
    async fn has_delivered(&self) -> io::Result<bool> {
        if self.agent.brief().resume.is_none() {
            return Ok(false);
        }
        let subjects = self.sh("git log --format=%s main..HEAD").await?;
        let has_committed = subjects.lines().any(|subject| subject == self.title().trim());
        Ok(has_committed && self.agent.sh("sh check.sh").await?.status.success())
    }

    async fn stand_by_the_work(&self) -> Value {
        let words = "The work is committed and passes the check. The script has nothing to add.";
        self.agent.say(words);
        let earlier = self.summaries.lock().await.get(self.title()).cloned();
        earlier.unwrap_or_else(|| json!({"title": self.title(), "body": words, "summary": words}))
    }
}
