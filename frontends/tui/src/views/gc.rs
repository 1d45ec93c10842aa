//! `:gc`: the worktrees on disk, and the removal of those that nothing needs.

use std::path::PathBuf;

use coli_client::present::{Tone, housekeeping, units};
use coli_protocol::{WorktreeReport, WorktreeStanding, command, reply};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use crate::cx::{Cx, Effect, Severity};
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Column, List, Scrolls};
use crate::{text, theme};

const COLUMNS: &[Column] = &[
    Column::new("STANDING", 8),
    Column::new("SIZE", 8),
    Column::new("WORKTREE", 24),
    Column::filling("WHY"),
];

#[derive(Default)]
pub struct Gc {
    list: List<WorktreeReport>,
    /// What can go, in words.
    total: String,
    older_than_days: Option<u32>,
}

/// Removals go one at a time, so that each shows as it happens.
#[derive(Default)]
struct Sweep {
    /// Last first.
    left: Vec<WorktreeReport>,
    removed: Vec<WorktreeReport>,
    /// Where copies of their files were kept.
    kept_in: Vec<PathBuf>,
    refusals: Vec<String>,
    older_than_days: Option<u32>,
}

impl Gc {
    fn remove_selected(&mut self, cx: &mut Cx<'_>) {
        match self.list.selected() {
            Some(report) if report.removable => self.remove(name(report), vec![report.clone()], cx),
            Some(report) => cx.flash(Severity::Note, format!("That one stays. {}", report.reason)),
            None => {}
        }
    }

    fn remove_all(&mut self, cx: &mut Cx<'_>) {
        let all: Vec<_> = self.list.keys().iter().rev().filter(|report| report.removable).cloned().collect();
        if all.is_empty() {
            return cx.flash(Severity::Note, housekeeping::NONE_REMOVABLE);
        }
        self.remove(housekeeping::worktrees(&all), all, cx);
    }

    fn remove(&self, what: String, left: Vec<WorktreeReport>, cx: &mut Cx<'_>) {
        let sweep = Sweep { left, older_than_days: self.older_than_days, ..Sweep::default() };
        cx.confirm(format!("Remove {what}? Branches stay."), |cx| sweep.go_on(cx));
    }

    fn toggle_age(&mut self, cx: &mut Cx<'_>) {
        self.older_than_days = if self.older_than_days.is_some() { None } else { Some(0) };
        self.enter(cx);
    }

    fn show(&mut self, reply: reply::Worktrees, _: &mut Cx<'_>) {
        let mut worktrees = reply.worktrees;
        worktrees.sort_by_key(|report| (!report.removable, std::cmp::Reverse(report.bytes)));
        self.total = format!(
            "Can be removed: {}",
            housekeeping::worktrees(worktrees.iter().filter(|it| it.removable))
        );
        self.list.set(worktrees);
    }
}

impl Sweep {
    fn go_on(mut self, cx: &mut Cx<'_>) {
        let Some(next) = self.left.pop() else {
            let mut done = format!("Removed {}.", housekeeping::worktrees(&self.removed));
            match &self.kept_in[..] {
                [] => {}
                [dir] => done.push_str(&format!(" Files are kept in {}.", dir.display())),
                _ => done.push_str(" Files that only they had are listed as kept."),
            }
            match self.refusals.first() {
                None => cx.flash(Severity::Done, done),
                Some(first) => {
                    cx.flash(Severity::Error, format!("{done} Left {}: {first}", self.refusals.len()))
                }
            }
            return cx.effects.push(Effect::Reload);
        };
        let place = self.removed.len() + self.refusals.len() + 1;
        cx.flash(Severity::Note, format!("[{place}/{}] Removing {}", place + self.left.len(), name(&next)));
        let repo = next.repo.clone();
        let path = next.path.clone();
        let command = command::RemoveWorktree::new(repo, path).older_than_days(self.older_than_days);
        cx.send(command, move |result, cx| {
            match result {
                Ok(kept) => {
                    self.kept_in.extend(kept.map(|kept| kept.kept_in));
                    self.removed.push(next);
                }
                Err(refusal) => self.refusals.push(refusal.message),
            }
            self.go_on(cx);
        });
    }
}

impl Fixed for Gc {
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["X"], "remove", "Remove this worktree, if it can go", Self::remove_selected),
        bind(&["A"], "remove all", "Remove every worktree that can go", Self::remove_all),
        bind(&["t"], "any age", "Switch between sparing recently finished tasks and not", Self::toggle_age),
        bind(&["r"], "look again", "Look at the disk again", |gc, cx| gc.enter(cx)),
    ];

    fn open(_: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self::default())
    }
}

impl View for Gc {
    fn crumb(&self) -> String {
        if self.older_than_days.is_some() { "gc, any age" } else { "gc" }.to_owned()
    }

    fn place(&self) -> String {
        "gc".to_owned()
    }

    fn enter(&mut self, cx: &mut Cx<'_>) {
        cx.ask(command::ListWorktrees::new().older_than_days(self.older_than_days), Self::show);
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        if self.list.keys().is_empty() {
            return cx.paint_empty(area, buffer, housekeeping::NO_WORKTREE);
        }
        text::paint(buffer, area.inner(Margin::new(1, 0)), 0, &text::row(theme::STRONG, &self.total));
        self.list.draw_table(text::below(area, 2), buffer, COLUMNS, |report| {
            let tone = match report.standing {
                _ if report.removable => Tone::Good,
                WorktreeStanding::Unsaved | WorktreeStanding::Kept | WorktreeStanding::Unknown => {
                    Tone::Attention
                }
                _ => Tone::Quiet,
            };
            Some([
                tone.of(report.standing),
                Tone::Plain.of(report.bytes.map(units::bytes).unwrap_or_default()),
                Tone::Plain.of(name(report)),
                Tone::Quiet.of(&report.reason),
            ])
        });
    }
}

/// The last two parts of its path, which tell the repository and the task.
fn name(report: &WorktreeReport) -> String {
    let parts = report.path.components();
    parts.clone().skip(parts.count().saturating_sub(2)).collect::<std::path::PathBuf>().display().to_string()
}
