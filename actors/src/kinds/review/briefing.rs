//! What a review's session is asked, and how its result is read. The field comments here are the
//! descriptions that the model reads in the schema.

use coli_protocol::{Owner, REVIEW_FILE, SessionKind};
use coli_runtimes::{Access, Brief};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Record;
use crate::entity::chat::TurnResult;
use crate::session::SessionSpec;
use crate::settings::{Agents, Settings};
use crate::support::prompts::{self, BriefingError, Template, schema_of};
use crate::world::environment::Surroundings;

pub const DIFF_FILE: &str = ".colinear-review.diff";
pub const SINCE_FILE: &str = ".colinear-review-since.diff";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ReviewResult {
    /// For the operator: your answer, or in a sentence or two what you found.
    reply: String,
    /// The whole review document, only if you were told to give it here.
    document: Option<String>,
}

pub fn session_spec(
    Record { review, notes }: &Record,
    settings: &Settings,
    agents: &Agents,
) -> Result<SessionSpec, BriefingError> {
    let (Some(side_session), Some(turn), Some(cwd)) =
        (notes.sessions.running(), &notes.turn, &review.worktree)
    else {
        return Err(BriefingError::Unprepared);
    };
    let values = json!({
        "review": {"key": review.key, "title": review.title, "pr": review.pr, "rounds": review.rounds, "commit": review.commit},
        "description": notes.description,
        "request": turn.request,
        "is_resumed": side_session.is_resumed,
        "has_document": !review.document.is_empty(),
        "has_moved": review.finished_commit.is_some() && review.finished_commit != review.commit,
        "posted": review.posted,
        "can_write": agents.capabilities(&side_session.agent.runtime).live_review,
        "instructions": review.instructions,
        "guidance": settings.guidance_for(SessionKind::Review),
        "files": {"document": REVIEW_FILE, "diff": DIFF_FILE, "since": SINCE_FILE},
    });
    let brief = Brief::builder()
        .owner(Owner::Review(review.key.clone()))
        .title(&review.title)
        .kind(SessionKind::Review)
        .cwd(cwd)
        .access(Access::Review)
        .prompt(prompts::render(Template::Review, &values)?)
        .output_schema(schema_of::<ReviewResult>())
        .build();
    Ok(side_session.session_spec(brief, Surroundings::Repo(notes.repo.clone()), settings))
}

pub fn read_result(output: Value) -> Option<TurnResult> {
    let ReviewResult { reply, document } = serde_json::from_value(output).ok()?;
    // Anything less than a document must not replace one.
    let is_whole = |text: &String| coli_protocol::fence::openings(text, "findings").next().is_some();
    Some(TurnResult { reply, document: document.filter(is_whole) })
}
