//! The parts of a task, as rows of text.

use coli_client::{restraints, wording};
use coli_protocol::{BlockerKind, MessageState, RECENT_MESSAGES, Spend, Task};
use ratatui::style::Style;

use crate::cx::Cx;
use crate::text::{self, Row, span};
use crate::theme;
use crate::views::integration;
use crate::widgets::task;

/// Its status and its figures, on one line.
pub fn summary(task: &Task, cx: &Cx<'_>) -> Row {
    let model = task.spend.last().map(|entry| entry.model.as_ref().unwrap_or(&entry.runtime));
    let parts = [
        task::status(task),
        span(
            theme::QUIET,
            task.package.iter().fold(task.repo.clone(), |repo, package| format!("{repo}/{package}")),
        ),
        span(theme::QUIET, task.host().map(|host| format!("on {host}")).unwrap_or_default()),
        span(theme::QUIET, model.map_or("", String::as_str)),
        task::time(task, cx.now),
        task::tokens(task::token_count(task, cx.state)),
        span(
            theme::QUIET,
            task.context.map(|fill| format!("context {}%", fill.percent())).unwrap_or_default(),
        ),
        task::progress(task),
    ];
    let pr = task::pull_request(task);
    let gap = span(theme::QUIET, if pr.spans.is_empty() { "" } else { " · " });
    text::join(parts, " · ").into_iter().chain([gap]).chain(pr).collect()
}

/// What it waits for.
pub fn needs(task: &Task, width: u16) -> Vec<Row> {
    let marked = |mark: &str, style, words: &str| text::hang(text::row(style, mark), style, words, width);
    let mut rows = Vec::new();
    for question in task.question.iter().flat_map(|set| &set.questions) {
        rows.extend(marked("? ", theme::ATTENTION, &question.text).into_iter().filter(|row| row.width() > 2));
        let options: Vec<_> =
            question.options.iter().zip(1..).map(|(it, number)| format!("{number}) {}", it.label)).collect();
        rows.extend(
            marked("  ", theme::PLAIN, &options.join("   ")).into_iter().filter(|_| !options.is_empty()),
        );
    }
    rows.extend(task.error.iter().flat_map(|error| marked("! ", theme::BAD, error)));
    rows.extend(task.alerts.iter().flat_map(|alert| marked("! ", theme::ATTENTION, &alert.text)));
    rows.extend(task.clashes.iter().flat_map(|clash| marked("! ", theme::ATTENTION, &clash.to_string())));
    rows.extend(
        task.delay.iter().flat_map(|delay| marked("Trying again: ", theme::ATTENTION, &delay.reason)),
    );
    for blocker in task.blockers.iter().filter(|blocker| blocker.open) {
        let lead = if blocker.kind == BlockerKind::Start { "Blocked by " } else { "Merges after " };
        rows.extend(marked(lead, theme::PLAIN, &format!("{} {}", blocker.key, blocker.title)));
    }
    rows
}

pub fn overview(task: &Task, width: u16) -> Vec<Row> {
    let prose =
        |words: &str| if words.is_empty() { Vec::new() } else { text::wrap(theme::PLAIN, words, width) };
    let item =
        |mark: &str, style: Style, words: &str| text::hang(text::row(style, mark), style, words, width);
    let tick = |done: bool, words: &str| {
        if done { item("[x] ", theme::QUIET, words) } else { item("[ ] ", theme::PLAIN, words) }
    };
    let branch =
        task.branch.as_ref().zip(task.base.as_ref()).map(|(branch, base)| format!("{branch}, from {base}"));
    let facts = [
        ("Issue", task.url.clone()),
        ("Change", task.pr.as_ref().and_then(|pr| pr.url.clone())),
        ("Branch", branch),
        ("Worktree", task.whereabouts()),
        ("Scope", (!task.scope.is_empty()).then(|| task.scope.to_string())),
        ("Ports", task.port.map(|port| format!("{port} to {}", port.saturating_add(9)))),
        ("Model", task.model.clone()),
        (
            "Resume",
            task.conversation
                .as_ref()
                .map(|it| format!("coli attach {}  ({} conversation {})", task.key, it.runtime, it.id)),
        ),
    ];
    let fact = |(name, value): (&str, Option<String>)| {
        Some(text::hang(text::row(theme::QUIET, format!("{name:10}")), theme::PLAIN, &value?, width))
    };
    let triage = task.triage.iter().flat_map(|triage| {
        let criteria =
            triage.acceptance_criteria.iter().flat_map(|criterion| item("- ", theme::PLAIN, criterion));
        [prose(&format!("{}: {}", triage.verdict, triage.reason)), prose(&triage.plan), criteria.collect()]
            .concat()
    });
    let routing = task.route.iter().flat_map(|route| {
        let candidates = route.candidates.iter().flat_map(|candidate| {
            let (outcome, score) = restraints::verdict(candidate, route);
            item("- ", theme::PLAIN, &format!("{candidate}: {outcome}. {score}"))
        });
        prose(&format!("For {}:", restraints::route_subject(route))).into_iter().chain(candidates)
    });
    let sections = [
        ("", needs(task, width)),
        ("", facts.into_iter().filter_map(fact).flatten().collect()),
        ("Instructions", prose(task.instructions.as_deref().unwrap_or_default())),
        ("Integration", task.integration.iter().flat_map(|it| integration::rows(it, width)).collect()),
        ("Checklist", task.subtasks.iter().flat_map(|it| tick(it.done, &it.text)).collect()),
        (
            "Sub-issues",
            task.sub_issues
                .iter()
                .flat_map(|it| tick(!it.state.is_open(), &format!("{} {}", it.key, it.title)))
                .collect(),
        ),
        ("Triage", triage.collect()),
        ("Routing", routing.collect()),
        (
            "Pull request",
            task.pr.iter().flat_map(|pr| prose(&format!("{}\n\n{}", pr.title, pr.body))).collect(),
        ),
    ];
    let filled = sections.into_iter().filter(|(_, rows)| !rows.is_empty());
    filled
        .flat_map(|(title, rows)| {
            let title = (!title.is_empty()).then(|| text::row(theme::STRONG, title));
            title.into_iter().chain(rows).chain([Row::default()])
        })
        .collect()
}

pub fn messages(task: &Task, width: u16, cx: &Cx<'_>) -> Vec<Row> {
    let rows = task.messages.iter().flat_map(|message| {
        let style = if message.state == MessageState::Delivered { theme::GOOD } else { theme::ATTENTION };
        let head = [
            span(theme::QUIET, cx.time(message.at, "%m-%d %H:%M")),
            span(theme::PLAIN, &message.from),
            span(style, message.state),
        ];
        [
            vec![text::join(head, " · ")],
            text::hang(Row::from("  "), theme::PLAIN, &message.text, width),
            vec![Row::default()],
        ]
        .concat()
    });
    let earlier = (task.messages.len() >= RECENT_MESSAGES).then(|| {
        Row::from(span(theme::QUIET, format!("These are the latest. `coli show {}` has all.", task.key)))
    });
    or_else(earlier.into_iter().chain(rows).collect(), "No messages. M sends one.")
}

pub fn spend(task: &Task, width: u16) -> Vec<Row> {
    let rows = task.spend.iter().flat_map(|entry: &Spend| {
        let cost = entry.cost_micro_usd.map_or("unpriced".to_owned(), wording::dollars);
        let model =
            entry.model.as_ref().map_or(entry.runtime.clone(), |model| format!("{}/{model}", entry.runtime));
        let caveat = if entry.incomplete { ", and more that went unreported" } else { "" };
        let figures = format!("{cost:>8}  {:>14}  {model}{caveat}", wording::tokens(entry.tokens.fresh()));
        text::hang(
            text::row(theme::STRONG, format!("{:12}", entry.kind.to_string())),
            theme::PLAIN,
            &figures,
            width,
        )
    });
    or_else(rows.collect(), "No agent has run.")
}

fn or_else(rows: Vec<Row>, none: &str) -> Vec<Row> {
    if rows.is_empty() { vec![text::row(theme::QUIET, none)] } else { rows }
}
