//! Landing a task's change: what to know before that, and how far it has got.

use coli_protocol::{LandingStage, Task};

use super::layout::{Field, comma_list};
use super::{Text, Tone, pull_request, units};

/// A word or two, while it is in a queue or on its way back from one.
pub fn stage(task: &Task) -> Option<&'static str> {
    match task.landing.as_ref()?.stage {
        LandingStage::Waiting => Some("queued to land"),
        LandingStage::Checking | LandingStage::Merging => Some("landing"),
        LandingStage::SentBack => Some("sent back"),
        _ => None,
    }
}

/// A refusal is among the task's alerts.
pub fn progress(task: &Task) -> Text {
    match task.landing.as_deref() {
        Some(landing) if landing.stage.is_queued() => Tone::Busy.of(&landing.words),
        Some(landing) if landing.stage == LandingStage::SentBack => Tone::Attention.of(&landing.words),
        _ => Text::default(),
    }
}

/// What the operator should have seen before they land it.
pub fn facts(task: &Task) -> [Field; 4] {
    let [ci, (_, review), _] = pull_request::facts(task);
    let is_hosted = task.open_pr().is_some_and(|pr| pr.url.is_some());
    let review = if review.is_empty() && is_hosted { Tone::Quiet.of("none") } else { review };
    let failed = comma_list(task.checks.iter().filter(|check| !check.passed).map(|check| &check.name));
    let checks = match &task.checks[..] {
        _ if task.checks_void => Tone::Attention.of("not run on this commit"),
        [] => Tone::Attention.of("none ran"),
        _ if failed.is_empty() => Tone::Good.of("passed"),
        _ => Tone::Bad.of(format!("failed: {failed}")),
    };
    let concerns = task.evidence.iter().flat_map(|evidence| evidence.concerns());
    let flags = Text::lines(concerns.map(|concern| Tone::Attention.of(concern)));
    [("checks", checks), ci, ("review", review), ("flags", flags)]
}

/// Those facts in a few words, as in `checks: passed, CI: failing, 2 flags`.
pub fn facts_in_brief(task: &Task) -> String {
    let [checks, _, review, _] = facts(task);
    let hosted = task.open_pr().filter(|pr| pr.url.is_some());
    let ci = ("CI", hosted.map(|pr| pr.ci.state.to_string()).into());
    let known = [checks, ci, review].into_iter().filter(|(_, text)| !text.is_empty());
    let flags = task.evidence.as_ref().map_or(0, |evidence| evidence.concerns().len());
    let flags = (flags > 0).then(|| units::count(flags, "flag"));
    comma_list(known.map(|(name, text)| format!("{name}: {text}")).chain(flags))
}
