//! Everything around a view: the header, the hints, the breadcrumbs and the line of feedback.

use coli_client::present::{routing, units};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Color;
use ratatui::text::Span;

use crate::app::{App, GLOBAL_KEYS};
use crate::bar::Bar;
use crate::cx::{Cx, Severity};
use crate::keys::{self, Key};
use crate::text::{self, Row, span};
use crate::view::Layer;
use crate::{task_keys, theme, toned};

/// A refusal names its next step at its end, so it gets more than one line where it needs them.
const MAX_FEEDBACK_LINES: usize = 3;

pub fn draw(app: &mut App, area: Rect, buffer: &mut Buffer, cx: &mut Cx<'_>) {
    let inset = |area: Rect| area.inner(Margin::new(1, 0));
    let banners = banners(app, cx);
    let foot = foot(app, inset(area).width, cx);
    let heights = [1, banners.len(), 1].map(text::columns).map(Constraint::Length);
    let rest = [Constraint::Fill(1), Constraint::Length(1), Constraint::Length(text::columns(foot.len()))];
    let [header, notices, crumbs, body, hint_line, feedback] =
        Layout::vertical([heights, rest].concat()).areas(area);

    text::paint_ends(buffer, inset(header), 0, &identity(cx), &figures(app, area.width, cx));
    text::paint_all(buffer, inset(notices), &banners);
    text::rule(buffer, crumbs, theme::QUIET, breadcrumbs(app, crumbs.width));
    app.view(cx).draw(body, buffer, cx);
    match &mut app.form {
        Some(form) => {
            buffer.set_style(body, theme::QUIET);
            form.draw(crumbs.union(body), buffer);
            text::paint(buffer, inset(hint_line), 0, &hints(form.hints(), inset(area).width));
        }
        None => text::paint(buffer, inset(hint_line), 0, &hints(view_keys(app, cx), inset(area).width)),
    }
    text::paint_all(buffer, inset(feedback), &foot);
    if !cx.options.color {
        buffer.content.iter_mut().for_each(|cell| (cell.fg, cell.bg) = (Color::Reset, Color::Reset));
    }
}

fn identity(cx: &Cx<'_>) -> Row {
    let repo = span(theme::PLAIN, cx.options.repo.as_deref().unwrap_or_default());
    text::join(
        [span(theme::ACCENT.patch(theme::STRONG), "coli"), span(theme::PLAIN, &cx.options.context), repo],
        " · ",
    )
}

fn figures(app: &App, width: u16, cx: &Cx<'_>) -> Row {
    let totals = &app.totals;
    let count = |style, count: usize, what: &str| {
        span(if count == 0 { theme::QUIET } else { style }, format!("{count} {what}"))
    };
    let cost = totals.booked.cost();
    let tokens = totals.tokens(cx.state);
    let is_wide = width >= 100;
    let window = if is_wide && tokens > 0 { cx.options.retention } else { None };
    let window = window.map(|window| format!("in {}", units::duration(window)));
    let spend = [crate::widgets::task::tokens(tokens).to_string(), cost].into_iter().chain(window);
    let spend = span(theme::QUIET, spend.collect::<Vec<_>>().join(" ").trim());
    let needing = count(theme::ATTENTION.patch(theme::STRONG), totals.needing, "for you");
    // What is wrong has a banner of its own, at any width.
    let health = match cx.state.health() {
        _ if !is_wide || !app.is_connected => Span::default(),
        [] if !cx.state.schedule().limits.is_empty() => span(theme::ATTENTION, "agents limited"),
        [] => span(theme::QUIET, "providers ok"),
        _ => span(theme::BAD, "providers failing"),
    };
    text::join(
        [
            health,
            count(theme::BUSY, totals.running, "running"),
            count(theme::PLAIN, totals.queued, "waiting"),
            needing,
            spend,
        ],
        "  ",
    )
}

fn banners(app: &App, cx: &Cx<'_>) -> Vec<Row> {
    let lost = " The daemon is not there. This is old, and coli reconnects by itself. ";
    let lost = (!app.is_connected).then(|| text::row(theme::BAD.patch(theme::SELECTED), lost));
    let paused = cx.state.schedule().pause.map(|_| toned::row(routing::pause("P is pressed")));
    let schedule = cx.state.schedule();
    let holdups = routing::holdups(schedule.curfew, schedule.day_spent_until, &schedule.limits, cx.clock());
    let holdups = holdups.into_iter().map(|line| text::row(theme::ATTENTION, line));
    let mut troubles: Vec<_> =
        cx.state.health().iter().map(|health| routing::trouble(health, cx.clock())).collect();
    troubles.dedup();
    let troubles = troubles.into_iter().map(|trouble| text::row(theme::BAD, trouble));
    let label = cx.options.label.iter().map(|label| text::row(theme::QUIET, label));
    lost.into_iter().chain(paused).chain(holdups).chain(troubles).chain(label).collect()
}

/// Where they do not all fit, the first ones give way.
fn breadcrumbs(app: &App, width: u16) -> Row {
    let crumbs = app.stack.iter().zip(1..).map(|(layer, depth)| {
        let filter =
            if layer.filter.is_empty() { String::new() } else { format!(" /{}", layer.filter.as_str()) };
        span(
            if depth == app.stack.len() { theme::STRONG } else { theme::QUIET },
            layer.view.crumb() + &filter,
        )
    });
    let mut crumbs: Vec<_> = crumbs.collect();
    while crumbs.len() > 1 && crumbs.iter().map(|it| it.width() + 3).sum::<usize>() > width.into() {
        crumbs.remove(0);
    }
    text::join(crumbs, " > ")
}

/// The keys that do something to the selected task come first, and help is never cut off.
fn view_keys(app: &mut App, cx: &Cx<'_>) -> Vec<Key> {
    let Layer { view, keys: own, .. } = app.top();
    let task = view.task().and_then(|key| cx.state.task(key));
    let is_free = |key: &Key| own.iter().all(|own| own.names[0] != key.names[0]);
    let for_task = task_keys::KEYS
        .iter()
        .filter(|binding| task.is_some_and(binding.run.suits))
        .map(|binding| binding.key);
    for_task
        .filter(is_free)
        .chain(own.iter().copied())
        .chain(keys::keys_of(GLOBAL_KEYS).into_iter().filter(is_free))
        .collect()
}

fn hints(mut keys: Vec<Key>, width: u16) -> Row {
    keys.retain(|key| !key.hint.is_empty());
    let needed = |keys: &[Key]| keys.iter().map(|key| key.names[0].len() + key.hint.len() + 3).sum::<usize>();
    while keys.len() > 1 && needed(&keys) > usize::from(width) + 2 {
        // The last key is help or the way out, and `tab` leads to what needs the operator.
        let spare = keys[..keys.len() - 1].iter().rposition(|key| key.names[0] != "tab");
        keys.remove(spare.unwrap_or_default());
    }
    let hint = |key: &Key| {
        [Span::raw("  "), span(theme::ACCENT, key.names[0]), span(theme::QUIET, format!(" {}", key.hint))]
    };
    keys.iter().flat_map(hint).skip(1).collect()
}

fn foot(app: &App, width: u16, cx: &Cx<'_>) -> Vec<Row> {
    let typing = |lead: &str, line: &str| {
        vec![span(theme::ACCENT, lead), span(theme::PLAIN, line), span(theme::SELECTED, " ")]
    };
    let mut rows = match (&app.bar, &app.flash) {
        (Some(Bar::Command(line)), _) => {
            let offers = span(theme::QUIET, format!("  {}", line.offers(cx).join("  ")));
            vec![typing(":", &line.text).into_iter().chain([offers]).collect()]
        }
        (Some(Bar::Filter(line)), _) => vec![typing("/", &line.text).into()],
        (Some(Bar::Confirm(question, _)), _) => {
            text::wrap(theme::ATTENTION.patch(theme::STRONG), &format!("{question} (y/n)"), width)
        }
        (None, Some(flash)) => match flash.severity {
            Severity::Done => text::wrap(theme::GOOD, &flash.text, width),
            Severity::Note => text::wrap(theme::PLAIN, &flash.text, width),
            Severity::Error => text::hang(text::row(theme::BAD, "! "), theme::BAD, &flash.text, width),
        },
        (None, None) => vec![Row::default()],
    };
    rows.truncate(MAX_FEEDBACK_LINES);
    rows
}
