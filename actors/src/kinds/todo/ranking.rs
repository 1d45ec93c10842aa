//! What the ranking's agent is asked, and what its answer may change. The field comments here are the
//! descriptions that the model reads in the schema.

use coli_protocol::{Owner, SessionKind, TodoItem};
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

const MAX_WORDING_CHARS: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct Ranking {
    /// What to do first comes first.
    items: Vec<Ranked>,
}

#[derive(Deserialize, JsonSchema)]
struct Ranked {
    /// Exactly as it was given.
    key: String,
    /// The next move, in a few words.
    next: Option<String>,
    /// Why it has this place, in one short sentence.
    reason: Option<String>,
}

pub fn session_spec(
    Record { todo, notes }: &Record,
    settings: &Settings,
) -> Result<SessionSpec, BriefingError> {
    let side_session = notes.sessions.running().ok_or(BriefingError::Unprepared)?;
    let rows = todo.items.iter().map(|it| {
        json!({"key": it.key, "title": it.title, "next": it.next, "score": it.score, "facts": it.facts})
            .to_string()
    });
    let values = json!({"rows": Vec::from_iter(rows), "policy": settings.todo.prompt, "guidance": settings.guidance_for(SessionKind::Todo)});
    let brief = Brief::builder()
        .owner(Owner::Todo)
        .title("Rank the todo list")
        .kind(SessionKind::Todo)
        .cwd(&notes.dir)
        .access(Access::NoTools)
        .prompt(prompts::render(Template::Todo, &values)?)
        .output_schema(schema_of::<Ranking>())
        .build();
    Ok(side_session.session_spec(brief, Surroundings::Engine, settings))
}

/// The items in the agent's order and words, and how many of its keys were never offered.
pub fn apply(offered: &[TodoItem], output: Value) -> Result<(Vec<TodoItem>, usize), String> {
    let ranking: Ranking =
        serde_json::from_value(output).map_err(|cause| format!("The agent gave no ranking ({cause})."))?;
    let invented =
        ranking.items.iter().filter(|ranked| offered.iter().all(|it| it.key != ranked.key)).count();
    let mut rest = offered.to_vec();
    let mut items = Vec::new();
    for Ranked { key, next, reason } in ranking.items {
        let Some(place) = rest.iter().position(|it| it.key == key) else { continue };
        let mut item = rest.remove(place);
        for (own, reworded) in [(&mut item.next, next), (&mut item.reason, reason)] {
            if let Some(words) = reworded.map(|words| one_line(&words)).filter(|words| !words.is_empty()) {
                *own = clip(&words, MAX_WORDING_CHARS);
            }
        }
        items.push(item);
    }
    if items.is_empty() {
        return Err("The agent's ranking named nothing on the list.".to_owned());
    }
    rest.iter_mut().for_each(|item| item.is_left_out = true);
    Ok(([items, rest].concat(), invented))
}
