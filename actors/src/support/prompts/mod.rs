//! The prompts: Jinja templates in the Markdown files of `templates`.
//!
//! Text that the operator did not write goes through `quote` or `line`, so that it can never start
//! a line of its own and pass for one of the prompt's headings.

pub mod split;

use include_dir::{Dir, File, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, UndefinedBehavior, Value};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Serialize;

use crate::support::text::one_line;

/// What is kept of a model's structured result.
pub const MAX_PROSE_CHARS: usize = 16_000;
pub const MAX_TITLE_CHARS: usize = 200;
pub const MAX_LIST_ITEMS: usize = 30;

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/support/prompts/templates");

#[derive(Debug, thiserror::Error)]
pub enum BriefingError {
    #[error("a session was started with nothing to run, or nowhere to run it")]
    Unprepared,
    #[error("a prompt could not be written: {0}")]
    Prompt(#[from] minijinja::Error),
    #[error(transparent)]
    Store(#[from] coli_providers::ProviderError),
}

/// Each is named as its file.
#[derive(Debug, Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Template {
    Coordination,
    Coordinator,
    Discovery,
    Plan,
    Proposal,
    Review,
    Todo,
    Triage,
    TriageResumed,
    Verify,
    Work,
    WorkResumed,
}

pub fn render(template: Template, values: &impl Serialize) -> Result<String, Error> {
    let mut templates = Environment::new();
    templates.set_syntax(
        SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
    );
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_filter("quote", quote);
    templates.add_filter("line", |text: &str| one_line(text));
    templates.set_loader(|name| Ok(TEMPLATES.get_file(name).and_then(File::contents_utf8)));

    templates.get_template(&format!("{template}.md"))?.render(Value::from(Serde(values)))
}

/// One self-contained schema, with no `$schema` and no references, which is what agents accept.
pub fn schema_of<T: JsonSchema>() -> serde_json::Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let no_format = RecursiveTransform(|schema: &mut Schema| drop(schema.remove("format")));
    settings.with_transform(no_format).into_generator().into_root_schema_for::<T>().to_value()
}

pub fn quote(text: &str) -> String {
    let text = text.trim_matches(['\r', '\n']).replace("\r\n", "\n");
    let lines = text.split(['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}']);
    lines.map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}
