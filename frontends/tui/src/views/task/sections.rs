//! The parts of a task, as its tabs show them.

use coli_client::present::evidence::{self, Output};
use coli_client::present::layout::{dotted, fields, section};
use coli_client::present::{self, Text, Tone, routing};
use coli_protocol::{RECENT_MESSAGES, Task};

use crate::cx::Cx;
use crate::widgets::task;

/// Its status and its figures, on one line.
pub fn summary(task: &Task, cx: &Cx<'_>) -> Text {
    let model = task.spend.last().map(|entry| entry.model.as_ref().unwrap_or(&entry.runtime));
    dotted([
        task::status(task),
        Tone::Quiet
            .of(task.package.iter().fold(task.repo.clone(), |repo, package| format!("{repo}/{package}"))),
        task.host().map(|host| Tone::Quiet.of(format!("on {host}"))).into(),
        model.map(|model| Tone::Quiet.of(model)).into(),
        task::time(task, cx.now),
        task::tokens(task::token_count(task, cx.state)),
        task.context.map(|fill| Tone::Quiet.of(format!("context {}%", fill.percent()))).into(),
        present::task::progress(task).into(),
        task::pull_request(task),
    ])
}

/// What it waits for.
pub fn needs(task: &Task, cx: &Cx<'_>) -> Text {
    let questions = task.question.iter().flat_map(|set| &set.questions).map(|question| {
        let text = Text::lines(question.text.lines().map(|line| Tone::Attention.of(line)));
        let options = question.options.iter().zip(1..).map(|(it, number)| format!("{number}) {}", it.label));
        Tone::Attention.of("? ").beside(Text::lines([text, Text::joined(options, "   ")]))
    });
    Text::lines(questions.chain([fields(present::task::needs(task, cx.clock()))]))
}

pub fn overview(task: &Task, cx: &Cx<'_>) -> Text {
    Text::paragraphs([
        needs(task, cx),
        fields(present::task::facts(task)),
        present::task::work(task),
        task.route.as_deref().map(routing::route).into(),
    ])
}

pub fn messages(task: &Task, cx: &Cx<'_>) -> Text {
    let earlier = (task.messages.len() >= RECENT_MESSAGES)
        .then(|| Tone::Quiet.of(format!("These are the latest. `coli show {}` has all.", task.key)));
    Text::lines([earlier.into(), present::task::messages(task, cx.clock())]).or("No messages. M sends one.")
}

pub fn checks(task: &Task) -> Text {
    let evidence = task.evidence.as_deref();
    let on_base = evidence.and_then(|evidence| evidence.base.as_ref()).map(|base| {
        section(&format!("On the base, {:.10}", base.commit), evidence::checks(&base.checks, Output::Whole))
    });
    Text::paragraphs([
        Text::lines([evidence::commit(task, "r"), evidence.map(evidence::findings).into()]),
        evidence::checks(&task.checks, Output::Whole).or("No checks have run."),
        evidence::checks(task.setup.as_deref(), Output::Whole),
        on_base.into(),
    ])
}
