//! The structured results that sessions end with. The field comments here are the descriptions
//! that the model reads in each schema.

use coli_protocol::{Criterion, Difficulty, DraftReply, MAX_QUESTIONS, Triage, Verdict, Verification};
use coli_providers::forge::Feedback;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::state::Summary;
use crate::settings::recipe::ProposedCommands;
use crate::support::prompts::split::{ProposedIssue, proposed_split};
use crate::support::prompts::{MAX_LIST_ITEMS, MAX_PROSE_CHARS, MAX_TITLE_CHARS};
use crate::support::text::{clip, one_line};

/// Longer than any useful account, and short enough to keep in every snapshot.
const MAX_LINE_CHARS: usize = 500;
const MAX_CHECKS: usize = 6;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct TriageResult {
    // The protocol's types have no schema of their own.
    #[schemars(with = "String", extend("enum" = [Verdict::Do, Verdict::TooBig, Verdict::NeedsInfo]))]
    verdict: Verdict,
    /// One or two sentences for the operator on why this is the verdict.
    reason: String,
    /// The name of the repository that the work belongs in, if you were given a choice.
    #[serde(default)]
    repo: Option<String>,
    /// For `do`: the steps, with the files and symbols that each touches.
    #[serde(default)]
    plan: String,
    /// For `do`: statements that can be checked, and that all hold when the issue is done.
    #[serde(default)]
    acceptance_criteria: Vec<String>,
    /// Where the change can be shown to work.
    #[serde(default)]
    #[schemars(with = "String", extend("enum" = [Verification::Local, Verification::Ci, Verification::NeedsEnvironment]))]
    verification: Verification,
    /// For `do`: how much work the change is.
    #[schemars(with = "Option<String>", extend("enum" = [Difficulty::Easy, Difficulty::Medium, Difficulty::Hard, null]))]
    difficulty: Option<Difficulty>,
    /// For `needs_info`: up to four questions, each answerable in a line.
    #[serde(default)]
    questions: Vec<String>,
    /// For `too_big`: two or more sub-issues, in the order in which they can be done.
    #[serde(default)]
    split: Vec<ProposedIssue>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct WorkResult {
    /// The pull request's title: one imperative line of at most 72 characters.
    title: String,
    /// The pull request's description in Markdown, for the whole branch.
    body: String,
    /// Only if you were told that checks fail on the base too: why they do, for the reviewer.
    #[serde(default)]
    base_failures: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct DiscoveryResult {
    /// The one command that readies a fresh checkout. Leave it out if none is needed.
    #[serde(default)]
    setup: Option<String>,
    /// The tests first.
    checks: Vec<ProposedCheck>,
    /// For the operator, in a sentence or two: what was wrong, and where these commands come from.
    reason: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct ProposedCheck {
    /// One word, such as `test` or `lint`.
    name: String,
    cmd: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct MaintenanceResult {
    /// For the operator, in a sentence or two: what you found and what you did.
    summary: String,
    /// One for each numbered review item, if you were given any.
    #[serde(default)]
    replies: Vec<ProposedReply>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct ProposedReply {
    /// The item's number.
    item: usize,
    /// What the operator might answer the reviewer: what changed, or why nothing did.
    text: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct VerifyResult {
    /// One for each numbered criterion.
    criteria: Vec<JudgedCriterion>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct JudgedCriterion {
    number: usize,
    /// What in the code shows it, or what is missing.
    reason: String,
    met: bool,
}

/// Triage's result, made fit to act on.
#[derive(Debug)]
pub struct Triaged {
    pub triage: Triage,
    pub repo: Option<String>,
    pub questions: Vec<String>,
}

pub fn finding(output: Value) -> Result<Triaged, serde_json::Error> {
    let result: TriageResult = serde_json::from_value(output)?;
    let split = proposed_split(&result.split);
    let is_a_plan = split.len() >= 2 && split.iter().all(|item| !item.title.is_empty());
    let verdict = match result.verdict {
        Verdict::TooBig if !is_a_plan => Verdict::NeedsInfo,
        verdict => verdict,
    };
    let triage = Triage::builder()
        .verdict(verdict)
        .reason(clip(result.reason.trim(), MAX_PROSE_CHARS))
        .plan(clip(result.plan.trim(), MAX_PROSE_CHARS))
        .acceptance_criteria(lines(&result.acceptance_criteria, MAX_LIST_ITEMS))
        .verification(result.verification)
        .maybe_difficulty(result.difficulty)
        .split(if verdict == Verdict::TooBig { split } else { Vec::new() })
        .build();
    Ok(Triaged { triage, repo: result.repo, questions: lines(&result.questions, MAX_QUESTIONS) })
}

/// With what the agent says of a red base.
pub fn summary(output: Value) -> Result<(Summary, Option<String>), serde_json::Error> {
    let result: WorkResult = serde_json::from_value(output)?;
    let summary =
        Summary { title: clip(&result.title, MAX_TITLE_CHARS), body: clip(&result.body, MAX_PROSE_CHARS) };
    Ok((summary, result.base_failures))
}

/// With the agent's reason. An agent that has no structured output gives the object in its last words.
pub fn proposal(
    output: Option<Value>,
    last_words: &str,
) -> Result<(ProposedCommands, String), serde_json::Error> {
    let object =
        last_words.find('{').zip(last_words.rfind('}')).and_then(|(start, end)| last_words.get(start..=end));
    let result: DiscoveryResult = match output {
        Some(output) => serde_json::from_value(output)?,
        None => serde_json::from_str(object.unwrap_or_default())?,
    };
    // The operator has to be able to read all that will run.
    let command = |text: &str| -> Result<String, serde_json::Error> {
        let text = text.trim();
        let is_legible = text.chars().count() <= MAX_LINE_CHARS && !text.contains(char::is_control);
        is_legible
            .then(|| text.to_owned())
            .ok_or_else(|| serde::de::Error::custom("a command is not one short line"))
    };
    let setup = Some(command(&result.setup.unwrap_or_default())?).filter(|setup| !setup.is_empty());
    let mut proposal = ProposedCommands { setup, checks: Vec::new() };
    for check in result.checks.iter().take(MAX_CHECKS).filter(|check| !check.cmd.trim().is_empty()) {
        let name = Some(clip(&one_line(&check.name), MAX_TITLE_CHARS)).filter(|name| !name.is_empty());
        proposal.checks.push((name.unwrap_or_else(|| "check".to_owned()), command(&check.cmd)?));
    }
    Ok((proposal, clip(result.reason.trim(), MAX_LINE_CHARS)))
}

/// `None` unless each of `criteria` is judged.
pub fn judged(output: Value, criteria: &[String]) -> Option<Vec<Criterion>> {
    let result: VerifyResult = serde_json::from_value(output).ok()?;
    let judged = criteria.iter().zip(1..).map(|(text, number)| {
        let JudgedCriterion { met, reason, .. } = result.criteria.iter().find(|it| it.number == number)?;
        Some(
            Criterion::builder().text(text).met(*met).reason(clip(&one_line(reason), MAX_LINE_CHARS)).build(),
        )
    });
    judged.collect()
}

/// The agent's account of a round of maintenance, and its replies to `feedback`.
pub fn maintenance(
    output: Value,
    feedback: &[Feedback],
) -> Result<(String, Vec<DraftReply>), serde_json::Error> {
    let result: MaintenanceResult = serde_json::from_value(output)?;
    let replies = feedback.iter().zip(1..).filter_map(|(item, number)| {
        let reply =
            result.replies.iter().find(|reply| reply.item == number && !reply.text.trim().is_empty())?;
        let last = item.comments.last()?;
        let place = item.path.as_ref().map(|path| format!(" on {path}")).unwrap_or_default();
        let about = clip(&one_line(&format!("{}{place}: {}", last.author, last.body)), MAX_TITLE_CHARS);
        Some(
            DraftReply::builder()
                .maybe_thread(item.thread.clone())
                .about(about)
                .text(clip(reply.text.trim(), MAX_PROSE_CHARS))
                .build(),
        )
    });
    Ok((result.summary.clone(), replies.collect()))
}

fn lines(texts: &[String], limit: usize) -> Vec<String> {
    let lines = texts.iter().map(|text| clip(&one_line(text), MAX_LINE_CHARS));
    lines.filter(|line| !line.is_empty()).take(limit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_triage_results() {
        let result = r#"{"verdict": "too_big", "reason": "Three parts.", "split": [{"title": "a", "blocked_by": [3]},
            {"title": "b", "blocked_by": [1, 3]}, {"title": "c", "blocked_by": [2]}]}"#;
        coli_fuzz::bytes(&[result], |bytes| {
            let Ok(found) = serde_json::from_slice(bytes).and_then(finding) else { return };
            for (item, number) in found.triage.split.iter().zip(1..) {
                assert!(item.blocked_by.iter().all(|blocker| (1..number).contains(blocker)));
                assert!(!item.title.is_empty() && !item.title.contains(char::is_control));
            }
        });
    }
}
