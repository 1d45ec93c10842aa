//! `:config`: what the daemon runs with, and what its tracker and its agent can do.

use coli_client::present::{Text, Tone, daemon, housekeeping};
use coli_protocol::{ConfigReport, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::{Cx, LoopAction, Severity};
use crate::filter::Filter;
use crate::forms::{Field, Form, Submission};
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Pager, Scrolls};

#[derive(Default)]
pub struct Config {
    report: Option<ConfigReport>,
    pager: Pager,
}

impl Fixed for Config {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["e"], "edit", "Edit the config file", |_, cx| cx.in_loop(LoopAction::EditConfig)),
        bind(&["r"], "reload", "Have the daemon read it again", |_, cx| {
            cx.order(command::ReloadConfig::new(), daemon::RELOADED)
        }),
        bind(&["v"], "variables", "Give this repository's tasks the variables of this shell", |_, cx| {
            let update = command::UpdateEnvironment::new().root(cx.options.root.clone());
            cx.order(update, "Its tasks now get this shell's variables.")
        }),
        bind(&["B"], "backup", "Write the config, the store and the transcripts to a file", |_, cx| {
            cx.form(backup(cx))
        }),
    ];

    fn open(_: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self::default())
    }
}

impl View for Config {
    fn crumb(&self) -> String {
        "config".to_owned()
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::GetConfig::new(), |view: &mut Self, reply, _| {
            view.report = Some(reply);
        });
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.pager
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        match &self.report {
            Some(report) => self.pager.show(area, buffer, || text(report, &cx.filter)),
            None => cx.paint_empty(area, buffer, ""),
        }
    }
}

fn backup(cx: &Cx<'_>) -> Form {
    let root = cx.options.root.clone();
    let name = format!("coli-{}.tar.gz", cx.time(cx.now, "%Y-%m-%d"));
    // Beside the repository, where it cannot be committed.
    let suggested = root.parent().unwrap_or(&root).join(name);
    let field = Field::line("The file. It holds any keys that the config does", &suggested.to_string_lossy());
    Form::new("Back up", field, [], move |fields| {
        let file = root.join(fields[0].typed());
        Ok(Submission::then(command::Backup::new(file), |backup, cx| {
            cx.flash(Severity::Done, housekeeping::backup(&backup));
        }))
    })
}

fn text(report: &ConfigReport, filter: &Filter) -> Text {
    let files: Vec<_> = report.files.iter().map(|file| file.display().to_string()).collect();
    let features = |available: bool| -> Vec<_> {
        let features = report.capabilities.iter().filter(|it| it.available == available);
        features.map(|it| it.feature.as_str()).filter(|feature| filter.keeps(&[feature])).collect()
    };
    let facts = [
        (
            "Files",
            if files.is_empty() { "None, so these are the defaults.".to_owned() } else { files.join("\n") },
        ),
        ("Repositories", report.repos.join(", ")),
        ("Available", grouped(&features(true))),
        ("Unavailable", grouped(&features(false))),
    ];
    let facts = facts.iter().filter(|(_, words)| !words.is_empty());
    let facts = facts.map(|(name, words)| Tone::Strong.of(format!("{name:14}")).beside(words.as_str()));
    let settings = report.settings.lines().filter(|line| filter.keeps(&[line])).map(|line| {
        let (name, value) = line.split_at(line.find("\": ").map_or(0, |at| at + 3));
        Tone::Command.of(name).beside(value)
    });
    Text::paragraphs([Text::lines(facts), Text::lines(settings)])
}

/// `tracker: blockers` and `tracker: labels` become `tracker: blockers, labels`, a line for each owner.
fn grouped(features: &[&str]) -> String {
    let features: Vec<_> =
        features.iter().map(|it| it.split_at(it.find(": ").map_or(0, |at| at + 2))).collect();
    let lines = features.chunk_by(|a, b| a.0 == b.0).map(|same| {
        format!("{}{}", same[0].0, same.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(", "))
    });
    lines.collect::<Vec<_>>().join("\n")
}
