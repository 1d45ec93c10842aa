//! The scripted agent as a reviewer. It reads the real diff, and has the same to say of any.

use std::io;

use coli_protocol::patch::{self, Kind};
use coli_protocol::{Finding, FindingSeverity, REVIEW_FILE, findings_fence};
use serde_json::{Value, json};

use super::agent::Actor;

const DIFF_FILE: &str = ".colinear-review.diff";
/// How the prompt for a chat or a question begins its request.
const CONVERSING: [&str; 2] = ["The operator says this", "The operator has marked"];

impl Actor {
    pub async fn review(&self) -> io::Result<Value> {
        let brief = self.agent.brief();
        if CONVERSING.iter().any(|opening| brief.prompt.contains(opening)) {
            self.say("Reading what you asked.").await;
            return Ok(json!({"reply": "A real agent would answer that. A script only reads it."}));
        }
        let files = patch::files(&tokio::fs::read_to_string(brief.cwd.join(DIFF_FILE)).await?);
        let prose = format!(
            "# {}\n\nA script wrote this review. It points at the first new line of each file.\n",
            self.title()
        );
        let mut findings = vec![Finding::builder().comment("Looks fine to a script").build()];
        for (file, severity) in
            files.iter().zip([FindingSeverity::Consider, FindingSeverity::Nit].into_iter().cycle())
        {
            let line = file
                .lines
                .iter()
                .find(|line| line.kind == Kind::Added)
                .and_then(|line| line.number.try_into().ok());
            let finding = Finding::builder().file(&file.path).maybe_line(line).severity(severity);
            findings.push(finding.comment("Say what this does with a negative number.").build());
        }
        for written in 1..=findings.len() {
            self.write(
                REVIEW_FILE,
                &findings_fence::write(&prose, &findings[..written]).map_err(io::Error::other)?,
            )
            .await?;
        }
        Ok(json!({"reply": "I have pointed at each file once."}))
    }
}
