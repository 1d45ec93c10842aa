//! What an integration would merge.

use coli_client::present::integration::sources;
use coli_client::present::{Text, Tone};
use coli_protocol::Integration;

use crate::app::App;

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
            Tone::Command.of(app.command(format!("integrate {keys}{flag} --hash {hash}"))).indented(2),
        ])
    });
    Text::paragraphs([sources(integration), apply.into()])
}
