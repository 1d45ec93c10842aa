//! The structured results that sessions end with. The field comments here are the descriptions
//! that the model reads in each schema.

use coli_protocol::{MAX_QUESTIONS, SplitItem, Triage, Verdict, Verification};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::Value;

use super::notes::Summary;
use super::split;
use crate::text::{clip, one_line};

/// Longer than any useful account, and short enough to keep in every snapshot.
pub const MAX_PROSE_CHARS: usize = 16_000;
const MAX_LINE_CHARS: usize = 500;
const MAX_TITLE_CHARS: usize = 200;
const MAX_LIST_ITEMS: usize = 30;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct TriageResult {
    verdict: VerdictName,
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
    #[serde(default)]
    verification: VerificationName,
    /// For `needs_info`: up to four questions, each answerable in a line.
    #[serde(default)]
    questions: Vec<String>,
    /// For `too_big`: two or more sub-issues, in the order in which they can be done.
    #[serde(default)]
    split: Vec<ProposedIssue>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum VerdictName {
    Do,
    TooBig,
    NeedsInfo,
}

/// Where the change can be shown to work.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum VerificationName {
    #[default]
    Local,
    Ci,
    NeedsEnvironment,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct ProposedIssue {
    title: String,
    /// Complete by itself: its reader has not seen your investigation.
    #[serde(default)]
    description: String,
    /// The sub-issues that must land first, by their place in this list, counted from 1.
    #[serde(default)]
    blocked_by: Vec<u32>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct WorkResult {
    /// The pull request's title: one imperative line of at most 72 characters.
    title: String,
    /// The pull request's description in Markdown, for the whole branch.
    body: String,
}

/// Triage's result, made fit to act on.
#[derive(Debug)]
pub struct Finding {
    pub triage: Triage,
    pub repo: Option<String>,
    pub questions: Vec<String>,
}

/// One self-contained schema, with no `$schema` and no references, which is what agents accept.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let no_format = schemars::transform::RecursiveTransform(|schema: &mut schemars::Schema| {
        drop(schema.remove("format"))
    });
    settings.with_transform(no_format).into_generator().into_root_schema_for::<T>().to_value()
}

pub fn finding(output: Value) -> Result<Finding, serde_json::Error> {
    let result: TriageResult = serde_json::from_value(output)?;
    let proposed = result.split.iter().take(MAX_LIST_ITEMS).map(|item| {
        SplitItem::builder()
            .title(clip(&one_line(&item.title), MAX_TITLE_CHARS))
            .description(clip(&item.description, MAX_PROSE_CHARS))
            .blocked_by(item.blocked_by.clone())
            .build()
    });
    let split = split::in_filing_order(&proposed.collect::<Vec<_>>());
    let is_a_plan = split.len() >= 2 && split.iter().all(|item| !item.title.is_empty());
    let verdict = match result.verdict {
        VerdictName::Do => Verdict::Do,
        VerdictName::TooBig if is_a_plan => Verdict::TooBig,
        VerdictName::TooBig | VerdictName::NeedsInfo => Verdict::NeedsInfo,
    };
    let triage = Triage::builder()
        .verdict(verdict)
        .reason(clip(result.reason.trim(), MAX_PROSE_CHARS))
        .plan(clip(result.plan.trim(), MAX_PROSE_CHARS))
        .acceptance_criteria(lines(&result.acceptance_criteria, MAX_LIST_ITEMS))
        .verification(match result.verification {
            VerificationName::Local => Verification::Local,
            VerificationName::Ci => Verification::Ci,
            VerificationName::NeedsEnvironment => Verification::NeedsEnvironment,
        })
        .split(if verdict == Verdict::TooBig { split } else { Vec::new() })
        .build();
    Ok(Finding { triage, repo: result.repo, questions: lines(&result.questions, MAX_QUESTIONS) })
}

pub fn summary(output: Value) -> Result<Summary, serde_json::Error> {
    let result: WorkResult = serde_json::from_value(output)?;
    Ok(Summary { title: clip(&result.title, MAX_TITLE_CHARS), body: clip(&result.body, MAX_PROSE_CHARS) })
}

fn lines(texts: &[String], limit: usize) -> Vec<String> {
    let lines = texts.iter().map(|text| clip(&one_line(text), MAX_LINE_CHARS));
    lines.filter(|line| !line.is_empty()).take(limit).collect()
}
