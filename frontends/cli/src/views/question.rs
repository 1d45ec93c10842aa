//! What a task asks, and how to answer it.

use coli_client::present::layout::{comma_list, labelled};
use coli_client::present::{Text, Tone};
use coli_protocol::{Question, QuestionKind, QuestionSet, SplitItem, Task};

use super::next_steps;
use crate::app::App;

pub fn heading(task: &Task, set: &QuestionSet) -> Text {
    let what = match set.kind {
        QuestionKind::Permission => "asks for permission",
        QuestionKind::NeedsInfo => "needs more information",
        QuestionKind::Split => "is too big for one change",
        QuestionKind::NoChanges => "changed nothing",
        QuestionKind::Maintenance => "has had several rounds of fixes in a row",
        QuestionKind::Setup => "needs something put right",
        QuestionKind::Window => "needs you in its window",
        _ => "has a question",
    };
    Tone::Attention.of(format!("{} {what}", task.key))
}

pub fn question(question: &Question) -> Text {
    let options = question.options.iter().zip(1..).map(|(option, number)| {
        let words = [Text::from(option.label.as_str()), Tone::Quiet.of(&option.description)];
        (Tone::Command.of(number), Text::joined(words, ": "))
    });
    let hint = question.multi_select.then(|| Tone::Quiet.of("Pick one or more, with commas."));
    Text::lines([Text::from(question.text.trim()), labelled(options).indented(2), hint.into()])
}

/// The whole set, and the commands that answer it.
pub fn with_commands(app: &App, task: &Task, set: &QuestionSet) -> Text {
    let key = &task.key;
    let answers = vec!["ANSWER"; set.questions.len()].join(" ");
    let effect = match set.questions.as_slice() {
        [one] if one.options.is_empty() => "in your own words, quoted",
        [_] => "an option's number or label, or your own words",
        _ => "in order: an option's number or label, or your own words",
    };
    let split = (set.kind == QuestionKind::Split)
        .then(|| (app.command(format!("split {key}")), "read the sub-issues, or drop some"));
    let escalate = (task.url.is_some() && matches!(set.kind, QuestionKind::Split | QuestionKind::NeedsInfo))
        .then(|| (app.command(format!("escalate {key}")), "post this on the issue"));
    let answer = match set.kind {
        QuestionKind::Window => (app.command(format!("pane {key}")), "see what it shows"),
        _ => (app.command(format!("answer {key} {answers}")), effect),
    };
    let steps = [answer].into_iter().chain(split).chain(escalate);
    let questions = Text::paragraphs(set.questions.iter().map(question)).indented(2);
    Text::paragraphs([Text::lines([heading(task, set), questions]), next_steps(steps)])
}

/// Proposed sub-issues, by the numbers that `--drop` takes.
pub fn split(items: &[SplitItem], dropped: &[u32]) -> Text {
    labelled(items.iter().zip(1..).map(|(item, number)| {
        let title = Text::from(item.title.as_str()).on_one_line();
        let words = if dropped.contains(&number) {
            title.with(Tone::Attention, " (dropped)")
        } else {
            let after =
                (!item.blocked_by.is_empty()).then(|| format!(" (after {})", comma_list(&item.blocked_by)));
            Text::lines([title.then(after), Tone::Quiet.of(item.description.trim())])
        };
        (Tone::Command.of(number), words)
    }))
}
