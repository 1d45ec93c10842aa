//! What an integration would merge.

use coli_client::plans::{checks, integration_heading};
use coli_protocol::{Integration, IntegrationSource};

use super::headline;
use crate::app::App;
use crate::terminal::{Text, style};

pub fn preview(app: &App, integration: &Integration) -> Text {
    let keys = Vec::from_iter(integration.sources.iter().map(|source| source.key.as_str())).join(" ");
    let apply = integration.hash.as_ref().map(|hash| {
        let (flag, effect) = match integration.has_conflicts() {
            true => (
                " --resolve",
                "To have an agent resolve the conflicts, check the whole and offer it as one draft:",
            ),
            false => ("", "To merge exactly this, check the whole and offer it as one draft:"),
        };
        Text::lines([
            effect.into(),
            Text::styled(style::COMMAND, app.command(format!("integrate {keys}{flag} --hash {hash}")))
                .indented(2),
        ])
    });
    Text::paragraphs([sources(integration), apply.into()])
}

pub fn sources(integration: &Integration) -> Text {
    let heading = (!integration.sources.is_empty()).then(|| integration_heading(integration));
    Text::paragraphs([heading.into()].into_iter().chain(integration.sources.iter().map(source)))
}

fn source(source: &IntegrationSource) -> Text {
    let conflicts = (!source.conflicts.is_empty())
        .then(|| Text::styled(style::BAD, format!("Conflicts in {}.", source.conflicts.join(", "))));
    let facts = [
        Text::lines(source.commits.iter().map(|commit| Text::styled(style::QUIET, commit))),
        checks(source).into(),
        Text::lines(source.concerns.iter().map(|concern| Text::styled(style::ATTENTION, concern))),
        conflicts.into(),
    ];
    Text::lines([headline(&source.key, &source.title), Text::lines(facts).indented(2)])
}
