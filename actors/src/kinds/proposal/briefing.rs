//! What a proposal's session is asked, and how its result is read. The field comments here are the
//! descriptions that the model reads in each schema.

use coli_protocol::{Milestone, NewIssue, Owner, Placement, Priority, ProposalKind, Proposed, SessionKind};
use coli_runtimes::{Access, Brief};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Record;
use crate::session::SessionSpec;
use crate::settings::Settings;
use crate::support::prompts::{self, BriefingError, Template, schema_of};
use crate::support::text::{clip, one_line};
use crate::world::environment::Surroundings;

const MAX_NAME_CHARS: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 30_000;
const MAX_NAMES: usize = 20;

#[derive(Deserialize, JsonSchema)]
struct IssueResult {
    title: String,
    /// In Markdown.
    description: String,
    #[serde(default)]
    labels: Vec<String>,
    /// 1 is urgent, 2 high, 3 normal and 4 low. 0 is none.
    #[serde(default)]
    priority: u8,
}

#[derive(Deserialize, JsonSchema)]
struct ProjectResult {
    name: String,
    /// In Markdown.
    description: String,
    #[serde(default)]
    milestones: Vec<String>,
}

pub fn session_kind(kind: ProposalKind) -> SessionKind {
    if kind == ProposalKind::Project { SessionKind::DraftProject } else { SessionKind::DraftIssue }
}

pub fn session_spec(
    Record { proposal, notes }: &Record,
    settings: &Settings,
) -> Result<SessionSpec, BriefingError> {
    let side_session = notes.sessions.running().ok_or(BriefingError::Unprepared)?;
    let kind = session_kind(proposal.kind);
    let values = json!({
        "kind": proposal.kind,
        "sentence": proposal.sentence,
        "repo": notes.working_dir.repo,
        "guidance": settings.guidance_for(kind),
    });
    let schema = if kind == SessionKind::DraftProject {
        schema_of::<ProjectResult>()
    } else {
        schema_of::<IssueResult>()
    };
    let brief = Brief::builder()
        .owner(Owner::Proposal(proposal.id.clone()))
        .title(name(&proposal.sentence))
        .kind(kind)
        .cwd(&notes.working_dir.dir)
        .access(Access::ReadOnly)
        .prompt(prompts::render(Template::Proposal, &values)?)
        .output_schema(schema)
        .build();
    let surroundings = match notes.working_dir.repo {
        Some(_) => Surroundings::Repo(notes.working_dir.dir.clone()),
        None => Surroundings::Engine,
    };
    Ok(side_session.session_spec(brief, surroundings, settings))
}

pub fn read_result(
    kind: ProposalKind,
    output: Value,
    placement: &Placement,
    has_priorities: bool,
) -> Result<Proposed, serde_json::Error> {
    if kind == ProposalKind::Project {
        let result: ProjectResult = serde_json::from_value(output)?;
        return Ok(Proposed::Project {
            name: name(&result.name),
            description: clip(&result.description, MAX_DESCRIPTION_CHARS),
            milestones: names(&result.milestones)
                .map(|name| Milestone::builder().name(name).build())
                .collect(),
        });
    }
    let result: IssueResult = serde_json::from_value(output)?;
    let is_new = |label: &String| !placement.labels.iter().any(|own| own.eq_ignore_ascii_case(label));
    let issue = NewIssue::builder()
        .title(name(&result.title))
        .description(clip(&result.description, MAX_DESCRIPTION_CHARS))
        .maybe_team(placement.team.clone())
        .maybe_project(placement.project.clone())
        .labels(placement.labels.iter().cloned().chain(names(&result.labels).filter(is_new)).collect())
        .priority(if has_priorities {
            Priority::try_from(result.priority).unwrap_or_default()
        } else {
            Priority::default()
        });
    Ok(Proposed::Issue(issue.build()))
}

fn name(text: &str) -> String {
    clip(&one_line(text), MAX_NAME_CHARS)
}

fn names(texts: &[String]) -> impl Iterator<Item = String> {
    texts.iter().map(|text| name(text)).filter(|name| !name.is_empty()).take(MAX_NAMES)
}
