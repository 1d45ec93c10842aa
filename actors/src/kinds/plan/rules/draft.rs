//! The draft, and how it stands to the tracker's copy.

use coli_protocol::{ActivityKind, Error, ErrorCode, OperationId, fence};

use super::Rules;
use crate::support::digest::Digest;
use crate::support::text::{clip, one_line};
use crate::world::mail::plan::{Beginning, Design};

/// With the ellipsis, the longest name that every tracker takes for a project.
const MAX_TITLE_CHARS: usize = 79;

impl Rules<'_> {
    pub(super) fn begin(
        &mut self,
        id: &OperationId,
        Beginning { model, design, draft, goal, .. }: Beginning,
    ) -> Result<(), Error> {
        if self.notes.agenda.has_taken_any() {
            return Err(Error::new(
                ErrorCode::Conflict,
                format!("{} exists already. Try again.", self.plan.id),
            ));
        }
        self.plan.model = model;
        self.notes.base = Digest::of("");
        if let Some(goal) = &goal {
            self.name(goal);
        }
        let theirs = design.as_ref().map(|design| design.text.clone());
        if let Some(design) = design {
            self.take_design(design, "");
        }
        if let Some(draft) = draft {
            // A written draft was not cut from the tracker's copy, so it has no right to replace that.
            self.set_draft(&draft);
            self.plan.outside_edit = theirs.filter(|text| !text.is_empty() && *text != self.plan.prose());
            if self.plan.outside_edit.is_some() {
                self.notes.base = Digest::of("");
            }
        }
        goal.map_or(Ok(()), |goal| self.ask_planner(id, Some(goal)))
    }

    pub(super) fn edit(&mut self, draft: &str, revision: Option<u64>) -> Result<(), Error> {
        self.require_idle()?;
        self.require_revision(revision)?;
        self.set_draft(draft);
        Ok(())
    }

    pub(super) fn require_revision(&self, seen: Option<u64>) -> Result<(), Error> {
        match seen.filter(|seen| *seen != self.plan.revision) {
            Some(seen) => Err(Error::new(
                ErrorCode::Conflict,
                format!("The draft has changed since revision {seen}. Look again."),
            )),
            None => Ok(()),
        }
    }

    /// Any change is a new revision, and so voids the hash.
    pub(super) fn set_draft(&mut self, text: &str) {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let text = if text.trim().is_empty() { String::new() } else { format!("{}\n", text.trim_end()) };
        if text == self.plan.draft {
            return;
        }
        if let Some(heading) = text.trim_start().lines().next().filter(|line| line.starts_with('#')) {
            self.name(heading.trim_start_matches('#'));
        }
        self.plan.draft = text;
        self.plan.revision += 1;
        self.plan.error = None;
    }

    /// Once a project exists, its name is the tracker's.
    fn name(&mut self, words: &str) {
        if self.plan.project.is_none() && !words.trim().is_empty() {
            self.plan.title = clip(&one_line(words), MAX_TITLE_CHARS);
        }
    }

    pub(super) fn reopen(&mut self, design: Design) {
        let is_unchanged = Digest::of(&design.text) == self.notes.base;
        if is_unchanged {
            self.plan.outside_edit = None;
            self.notes.glimpsed = None;
        } else if !self.plan.is_published || self.pull(design.clone()).is_err() {
            self.announce(design.text);
        }
    }

    pub(super) fn pull(&mut self, design: Design) -> Result<(), Error> {
        self.require_idle()?;
        let fence = self
            .plan
            .parts()
            .map_err(|error| Error::wrong_state(format!("{error} Mend that first.")))?
            .1
            .to_owned();
        self.take_design(design, &fence);
        self.log(ActivityKind::Note, "Pulled the design from the tracker.".to_owned());
        Ok(())
    }

    fn take_design(&mut self, Design { project, text }: Design, fence: &str) {
        self.plan.project = Some(project.id);
        self.plan.title = project.name;
        // Somebody may have pasted a fence there, and a draft has only one.
        let prose =
            if fence.is_empty() { None } else { fence::split(&text, "plan").ok().map(|(prose, _)| prose) };
        self.set_draft(format!("{}\n\n{fence}", prose.as_ref().unwrap_or(&text)).trim_start());
        self.rebase_on(&text);
        self.notes.shared_prose = Digest::of(&self.plan.prose());
    }

    /// It is the edit that the operator was shown that they may now write over, and no later one.
    pub(super) fn keep_draft(&mut self) -> Result<(), Error> {
        self.require_idle()?;
        let text = self
            .plan
            .outside_edit
            .clone()
            .ok_or_else(|| self.refusal("and no outside edit has been noticed"))?;
        self.rebase_on(&text);
        self.notes.shared_prose = Digest::of(&text);
        self.log(ActivityKind::Note, "The draft may be published over the outside edit.".to_owned());
        Ok(())
    }

    pub(super) fn rebase_on(&mut self, text: &str) {
        self.notes.base = Digest::of(text);
        self.notes.glimpsed = None;
        self.plan.outside_edit = None;
        self.plan.error = None;
    }

    /// A tracker saves while somebody types, so an edit is announced once it has outlasted one look.
    pub(super) fn on_design(&mut self, base: &Digest, text: String) {
        let seen = Digest::of(&text);
        match self.notes.glimpsed.take() {
            _ if *base != self.notes.base || self.writing().is_some() => {}
            _ if seen == *base => self.plan.outside_edit = None,
            Some(glimpsed) if glimpsed == seen => self.announce(text),
            _ => self.notes.glimpsed = (self.plan.outside_edit.as_ref() != Some(&text)).then_some(seen),
        }
    }

    pub(super) fn announce(&mut self, text: String) {
        if self.plan.outside_edit.replace(text) != self.plan.outside_edit {
            let words = "Somebody has changed the design in the tracker.".to_owned();
            self.notice = Some(words.clone());
            self.notes.unposted_edit = self.cx.settings.has_coordination().then_some(self.cx.now);
            self.log(ActivityKind::Warning, words);
        }
    }
}
