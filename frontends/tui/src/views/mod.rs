//! The views, and the table through which `:` finds them.

mod agents;
mod audit;
mod board;
mod channel;
mod checkpoints;
mod config;
mod costs;
mod diff;
mod gc;
mod help;
mod integration;
mod issues;
mod logs;
mod plan;
mod project;
mod projects;
mod proposals;
mod review;
mod task;
mod tasks;
mod todo;

use coli_protocol::IssueKey;

pub use self::checkpoints::Checkpoints;
pub use self::help::Help;
pub use self::plan::PlanView;
pub use self::proposals::Proposals;
pub use self::review::{Document, Preview};
pub use self::task::TaskView;
use crate::Options;
use crate::cx::{Cx, Effect, Severity};
use crate::view::{Argument, Fixed, Layer};

type Opener = fn(&str, &Cx<'_>) -> Result<Layer, String>;

pub struct Entry {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub about: &'static str,
    #[cfg(test)]
    pub keys: fn() -> Vec<crate::keys::Key>,
    open: Opener,
    argument: Argument,
}

const fn entry<V: Fixed>(name: &'static str, aliases: &'static [&'static str], about: &'static str) -> Entry {
    Entry {
        name,
        aliases,
        about,
        argument: V::ARGUMENT,
        #[cfg(test)]
        keys: || crate::keys::keys_of(V::KEYS),
        open: |argument, cx| Ok(Layer::of(V::open(argument, cx)?)),
    }
}

pub const VIEWS: &[Entry] = &[
    entry::<board::Board>("board", &["b"], "Every task as a card, by what it is doing"),
    entry::<tasks::Tasks>("tasks", &["t", "ls"], "Every task as a row"),
    entry::<TaskView>("task", &["show"], "One task in full. A key alone opens it too"),
    entry::<diff::Diff>("diff", &[], "A task's change, with comments for its agent"),
    entry::<Checkpoints>("checkpoints", &[], "The states of a task's worktree that are kept"),
    entry::<issues::Issues>("issues", &["i"], "The tracker's issues"),
    entry::<projects::Projects>("projects", &["p"], "The tracker's projects"),
    entry::<project::ProjectView>("project", &[], "One project's issues, milestones, documents and updates"),
    entry::<plan::Plans>("plans", &[], "The plans"),
    entry::<PlanView>("plan", &[], "One project's plan: its graph in waves, its design and its conversation"),
    entry::<integration::IntegrationView>(
        "integrate",
        &[],
        "The work of several tasks as one change, before it is applied",
    ),
    entry::<Proposals>("proposals", &[], "Issues and projects that an agent has written, to file or discard"),
    entry::<channel::Channels>(
        "chan",
        &["channels"],
        "The channels between agents and their leases, or one channel's posts",
    ),
    entry::<todo::TodoView>("todo", &[], "What needs you next, in one order"),
    entry::<review::Reviews>(
        "reviews",
        &["r"],
        "The pull requests that wait for your review, and the reviews under way",
    ),
    entry::<Document>("review", &[], "One review's document and conversation"),
    entry::<review::Findings>("findings", &[], "A reviewed change, with each finding at its line"),
    entry::<agents::Agents>("agents", &["a"], "The agents that are running"),
    entry::<costs::Costs>("costs", &["$"], "What was spent, by task, day and model"),
    entry::<config::Config>("config", &[], "The settings, and what the tracker and the agent can do"),
    entry::<gc::Gc>("gc", &[], "The worktrees on disk, and which can be removed"),
    entry::<audit::Audit>("audit", &[], "The latest commands, and writes to the tracker and the forge"),
    entry::<logs::Logs>("logs", &[], "The end of the daemon's log"),
];

pub fn home() -> Layer {
    Layer::of(board::Board::default())
}

/// Opens what was typed after `:`.
pub fn open(typed: &str, cx: &Cx<'_>) -> Result<Layer, String> {
    let (name, argument) = split(typed);
    let is_custom = |view: &&crate::CustomView| {
        view.aliases.iter().chain([&view.name]).any(|own| own.eq_ignore_ascii_case(name))
    };
    match (find(name), cx.options.views.iter().find(is_custom)) {
        (Some(entry), _) => (entry.open)(argument, cx),
        (None, Some(custom)) => open(&format!("issues @{} {argument}", custom.name), cx),
        _ if name.parse::<IssueKey>().is_ok() => open(&format!("task {name}"), cx),
        _ => Err(format!(
            "There is no view {name:?}. There are: {}.",
            names(cx.options).collect::<Vec<_>>().join(", ")
        )),
    }
}

/// Opens a place on top of the view that is there.
pub fn go_to(place: &str, cx: &mut Cx<'_>) {
    match open(place, cx) {
        Ok(view) => cx.effects.push(Effect::Open(view)),
        Err(words) => cx.flash(Severity::Error, words),
    }
}

pub fn names(options: &Options) -> impl Iterator<Item = &str> {
    VIEWS.iter().map(|entry| entry.name).chain(options.views.iter().map(|view| view.name.as_str()))
}

/// A warning for each custom view's name that `:` takes for a built-in view.
pub fn shadowed(options: &Options) -> impl Iterator<Item = String> {
    let names = options.views.iter().flat_map(|view| view.aliases.iter().chain([&view.name]));
    names.filter_map(|name| {
        Some(format!(":{name} opens :{}, and not your view. Rename yours.", find(name)?.name))
    })
}

pub fn takes_a_key(name: &str) -> bool {
    find(name).is_some_and(|entry| entry.argument == Argument::Task)
}

/// Whether it is about one thing, and so opens on top of the view that is there.
pub fn is_nested(typed: &str) -> bool {
    let (name, argument) = split(typed);
    find(name).map_or(name.parse::<IssueKey>().is_ok(), |entry| match entry.argument {
        Argument::Optional => false,
        Argument::OptionalName => !argument.is_empty(),
        Argument::Task | Argument::Name => true,
    })
}

/// A view about one task is about the selected one, unless another is named.
pub fn with_selection(typed: &str, selected: Option<&IssueKey>) -> String {
    match (find(typed.trim()), selected) {
        (Some(entry), Some(key)) if entry.argument == Argument::Task => format!("{} {key}", entry.name),
        _ => typed.trim().to_owned(),
    }
}

/// The task that a view's argument names.
pub fn named_task(argument: &str, cx: &Cx<'_>) -> Result<IssueKey, String> {
    let key: IssueKey = argument.parse().map_err(|_| "Give a task's key after the view's name.")?;
    cx.state.task(&key).map(|task| task.key.clone()).ok_or_else(|| format!("No task {key}."))
}

fn split(typed: &str) -> (&str, &str) {
    typed.trim().split_once(' ').map_or((typed.trim(), ""), |(name, argument)| (name, argument.trim()))
}

fn find(name: &str) -> Option<&'static Entry> {
    VIEWS
        .iter()
        .find(|entry| entry.aliases.iter().chain([&entry.name]).any(|own| own.eq_ignore_ascii_case(name)))
}
