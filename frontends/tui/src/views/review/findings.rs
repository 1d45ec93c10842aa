//! `:findings`: a reviewed change, with each finding at its line.

use coli_client::present::review::{tag, tone};
use coli_protocol::patch::{self, File, Kind, Line};
use coli_protocol::{Finding, FindingSeverity, LineQuestion, ReviewKey, command, reply};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};

use super::{OnReview, named, status_line};
use crate::cx::{Cx, Severity};
use crate::keys::{Binding, bind};
use crate::view::{Argument, Fixed, Handler, View};
use crate::widgets::{Note, Patch, Scrolls};
use crate::{forms, text, theme};

/// The findings that no hunk has a line for are shown as if in a file of this name, which comes first.
const BODY: &str = "(the review's body)";

pub struct Findings {
    key: ReviewKey,
    patch: Patch,
    /// In the order of the patch's notes.
    findings: Vec<Finding>,
    /// The commit whose diff was last asked for.
    commit: Option<String>,
    /// The commit whose diff has come.
    shown: Option<String>,
}

impl Findings {
    pub fn new(key: ReviewKey) -> Self {
        Self { key, patch: Patch::default(), findings: Vec::new(), commit: None, shown: None }
    }

    fn selected(&self, cx: &mut Cx<'_>) -> Option<Finding> {
        let finding = self.patch.selected_note().and_then(|place| self.findings.get(place)).cloned();
        if finding.is_none() {
            cx.flash(Severity::Note, "There is no finding here. n goes to the next, and a adds one.");
        }
        finding
    }

    fn edit(&mut self, cx: &mut Cx<'_>) {
        if let Some(finding) = self.selected(cx) {
            cx.form(forms::review::finding(self.key.clone(), Some(finding.clone()), finding));
        }
    }

    fn drop_finding(&mut self, cx: &mut Cx<'_>) {
        if let Some(finding) = self.selected(cx) {
            let question = format!("Drop this finding ({})?", tag(&finding));
            let drop = command::EditFinding::new(self.key.clone(), Some(finding), None);
            cx.confirm(question, |cx| cx.order(drop, "Dropped."));
        }
    }

    fn add(&mut self, cx: &mut Cx<'_>) {
        let Some((file, line)) = self.patch.selected() else { return };
        let new = Finding::builder()
            .maybe_file((file.path != BODY).then_some(&file.path))
            .maybe_line(new_number(line));
        cx.form(forms::review::finding(
            self.key.clone(),
            None,
            new.severity(FindingSeverity::Comment).comment("").build(),
        ));
    }

    fn ask(&mut self, cx: &mut Cx<'_>) {
        let question = self.patch.take_marked().and_then(|(file, lines)| {
            let from = lines.iter().find_map(new_number)?;
            let to = lines.iter().rev().find_map(new_number)?;
            Some(LineQuestion::builder().file(&file.path).from(from).to(to).build())
        });
        match question {
            Some(question) => cx.form(forms::review::ask(self.key.clone(), question)),
            None => cx.flash(Severity::Note, "Move to a line of the new file, or mark some with space."),
        }
    }

    fn show_diff(&mut self, reply: reply::Diff, _: &mut Cx<'_>) {
        let heading = Line {
            kind: Kind::Note,
            number: 0,
            text: "The verdict, and whatever has no line in the diff".to_owned(),
        };
        let mut files = patch::files(&reply.diff);
        files.insert(0, File { path: BODY.to_owned(), lines: vec![heading], ..File::default() });
        let notes = notes(&self.findings, &files);
        self.patch.set(files, notes);
        self.shown = self.commit.clone();
    }
}

fn new_number(line: &Line) -> Option<u32> {
    if matches!(line.kind, Kind::Added | Kind::Kept) { u32::try_from(line.number).ok() } else { None }
}

fn notes(findings: &[Finding], files: &[File]) -> Vec<Note> {
    let note = |finding: &Finding| {
        let anchor = patch::anchor_of(files, finding);
        let place = match (anchor, finding.place()) {
            (None, Some(place)) => format!(" {place}"),
            _ => String::new(),
        };
        Note {
            at: anchor.unwrap_or_default(),
            style: theme::style(tone(finding)),
            text: format!("[{}]{place} {}", tag(finding), finding.comment),
        }
    };
    if files.is_empty() { Vec::new() } else { findings.iter().map(note).collect() }
}

impl OnReview for Findings {
    fn key(&self) -> Option<&ReviewKey> {
        Some(&self.key)
    }
}

impl Fixed for Findings {
    const ARGUMENT: Argument = Argument::Name;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["n"], "next", "Go to the next finding", |view, _| view.patch.next_note()),
        bind(&["e", "enter"], "edit", "Reword or regrade the finding", Self::edit),
        bind(&["a"], "add", "Add a finding of your own at the line", Self::add),
        bind(&["X"], "drop", "Drop the finding", Self::drop_finding),
        bind(&["space"], "mark", "Mark the lines from here on, or unmark them", |view, _| {
            view.patch.toggle_mark()
        }),
        bind(&["c"], "ask", "Ask the agent about the marked lines", Self::ask),
        Self::POST,
        Self::CHAT,
        Self::ATTACH,
        Self::START,
        Self::CANCEL,
        bind(&[">"], "", "Scroll long lines to the right", |view, _| view.patch.scroll_sideways(true)),
        bind(&["<"], "", "Scroll them back", |view, _| view.patch.scroll_sideways(false)),
    ];

    fn open(argument: &str, cx: &Cx<'_>) -> Result<Self, String> {
        named(argument, cx).map(Self::new)
    }
}

impl View for Findings {
    fn crumb(&self) -> String {
        format!("findings {}", self.key)
    }

    fn enter(&mut self, _: &mut Cx<'_>) {
        // An answer is lost with the daemon, or while another view is on top.
        self.commit = self.shown.clone();
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let Some(review) = cx.state.review(&self.key) else { return };
        if self.commit != review.commit {
            self.commit = review.commit.clone();
            cx.ask(command::ReviewDiff::new(self.key.clone()), Self::show_diff);
        }
        self.findings.clone_from(&review.findings);
        self.patch.set_notes(notes(&self.findings, self.patch.files()));
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.patch
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let Some(review) = cx.state.review(&self.key).filter(|review| review.commit.is_some()) else {
            return cx.paint_empty(area, buffer, "It has not been checked out. r has an agent review it.");
        };
        if self.patch.files().is_empty() {
            return cx.paint_empty(area, buffer, "");
        }
        text::paint(buffer, area.inner(Margin::new(1, 0)), 0, &status_line(review, cx));
        self.patch.draw(text::below(area, 1), buffer);
    }
}
