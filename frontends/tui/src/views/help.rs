//! `?`: the keys of the view below, and those that work everywhere.

use std::fmt::Display;

use coli_client::present::{Text, Tone, layout};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::VIEWS;
use crate::app::GLOBAL_KEYS;
use crate::cx::{Cx, Effect};
use crate::keys::{Binding, Key, MOTIONS, bind, keys_of};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Pager, Scrolls};
use crate::{CustomView, bar, forms, task_keys};

type Section = (String, Vec<(String, String)>);

pub struct Help {
    sections: Vec<Section>,
    pager: Pager,
}

impl Help {
    pub fn about(view: String, keys: Vec<Key>, custom: &[CustomView]) -> Self {
        let custom = custom.iter().map(|view| (names(&view.name, &view.aliases), view.description.clone()));
        let mut sections = vec![section(format!("In {view}"), keys)];
        sections.extend(common_sections());
        sections.push(("Your views".to_owned(), custom.collect()));
        Self { sections, pager: Pager::default() }
    }

    /// The manual's page of keys.
    #[cfg(test)]
    pub fn as_markdown() -> String {
        let own = VIEWS.iter().map(|entry| section(format!("In `:{}`", entry.name), (entry.keys)()));
        let tables = common_sections().into_iter().chain(own).filter(|(_, rows)| !rows.is_empty()).map(
            |(title, rows)| {
                let rows: String = rows
                    .iter()
                    .map(|(keys, help)| format!("| `{}` | {help} |\n", keys.replace(' ', "` `")))
                    .collect();
                format!("\n## {title}\n\n| Key | Does |\n|---|---|\n{rows}")
            },
        );
        ["# Keys\n\nThis page is made from the tables that the board itself reads. `?` shows the same.\n"
            .to_owned()]
        .into_iter()
        .chain(tables)
        .collect()
    }
}

fn section(title: impl Into<String>, keys: Vec<Key>) -> Section {
    (title.into(), keys.iter().map(|key| (key.names.join(" "), key.help.to_owned())).collect())
}

/// `:tasks :t :ls`
fn names(name: &str, aliases: &[impl Display]) -> String {
    let aliases = String::from_iter(aliases.iter().map(|alias| format!(" :{alias}")));
    format!(":{name}{aliases}")
}

fn common_sections() -> [Section; 7] {
    let views = VIEWS.iter().map(|entry| (names(entry.name, entry.aliases), entry.about.to_owned()));
    [
        section("On a task", keys_of(task_keys::KEYS)),
        section("Everywhere", keys_of(GLOBAL_KEYS)),
        section("Moving", keys_of(MOTIONS)),
        section("In a form", keys_of(forms::KEYS)),
        section("Among a form's options", keys_of(forms::OPTION_KEYS)),
        section("After : or /", keys_of(bar::KEYS)),
        ("Views".to_owned(), views.collect()),
    ]
}

impl Fixed for Help {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] =
        &[bind(&["?"], "close", "Close the help", |_, cx| cx.effects.push(Effect::Back))];
}

impl View for Help {
    fn crumb(&self) -> String {
        "help".to_owned()
    }

    fn place(&self) -> String {
        String::new()
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let sections = self.sections.iter().map(|(title, entries)| {
            let kept = entries.iter().filter(|(keys, help)| cx.filter.keeps(&[keys, help]));
            let lines =
                kept.map(|(keys, help)| Tone::Command.of(format!("{keys:19} ")).beside(help.as_str()));
            layout::section(title, Text::lines(lines))
        });
        self.pager.show(area, buffer, || Text::paragraphs(sections));
    }
}
