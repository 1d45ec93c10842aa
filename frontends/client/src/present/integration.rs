//! What an integration would merge.

use coli_protocol::{Integration, IntegrationSource};

use super::layout::{comma_list, headline};
use super::{Text, Tone};

pub fn sources(integration: &Integration) -> Text {
    let Integration { base, repo, base_commit, sources, .. } = integration;
    if sources.is_empty() {
        return Text::default();
    }
    let heading = format!("Into {base} of {repo}, at {base_commit:.10}, in this order:");
    Text::paragraphs([heading.into()].into_iter().chain(sources.iter().map(source)))
}

fn source(source: &IntegrationSource) -> Text {
    let checks = match comma_list(source.checks.iter().map(|check| &check.name)) {
        names if names.is_empty() => "No checks are configured.".to_owned(),
        names => format!("Passed alone: {names}."),
    };
    let conflicts =
        (!source.conflicts.is_empty()).then(|| format!("Conflicts in {}.", source.conflicts.join(", ")));
    let facts = [
        Text::lines(source.commits.iter().map(|commit| Tone::Quiet.of(commit))),
        checks.into(),
        Text::lines(source.concerns.iter().map(|concern| Tone::Attention.of(concern))),
        conflicts.map(|words| Tone::Bad.of(words)).into(),
    ];
    Text::lines([headline(&source.key, &source.title), Text::lines(facts).indented(2)])
}
