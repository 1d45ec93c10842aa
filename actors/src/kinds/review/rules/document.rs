//! Keeping the record and the file alike, and the operator's edits.

use coli_protocol::{Error, ErrorCode, Finding, FindingAuthor, MAX_TEXT_BYTES, findings_fence};

use super::{Digest, Record};

impl Record {
    /// A reading from before the record's last change may be of an older file.
    pub(super) fn on_document(&mut self, was: &Digest, text: String) {
        if !self.notes.is_unwritten && *was == Digest::of(&self.review.document) {
            self.set_document(text);
            self.restore_operators();
        }
    }

    pub(super) fn set_document(&mut self, text: String) {
        match findings_fence::read(&text) {
            Ok(findings) => (self.review.findings, self.review.problem) = (findings, None),
            Err(error) => self.review.problem = Some(error.to_string()),
        }
        self.review.document = text;
    }

    pub(super) fn rewrite(&mut self, findings: &[Finding]) -> Result<(), Error> {
        let text = findings_fence::write(&self.review.document, findings)
            .map_err(|error| Error::wrong_state(format!("{error} Mend it in the file first.")))?;
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::bad_request(format!(
                "The document would pass its limit of {MAX_TEXT_BYTES} bytes."
            )));
        }
        self.set_document(text);
        self.notes.is_unwritten = self.review.worktree.is_some();
        Ok(())
    }

    pub(super) fn edit(&mut self, old: Option<Finding>, mut new: Option<Finding>) -> Result<(), Error> {
        self.require_document()?;
        if let Some(new) = &mut new {
            // To regrade or move the agent's words does not make them the operator's.
            new.by = old
                .as_ref()
                .filter(|old| old.comment == new.comment.trim())
                .map_or(FindingAuthor::Operator, |old| old.by);
        }
        let mut findings = self.review.findings.clone();
        let place = match old {
            None => findings.len()..findings.len(),
            Some(old) => {
                let changed = || {
                    Error::new(ErrorCode::Conflict, "That finding has changed since you saw it. Look again.")
                };
                let place = findings.iter().position(|it| *it == old).ok_or_else(changed)?;
                place..place + 1
            }
        };
        findings.splice(place, new);
        self.rewrite(&findings)
    }

    pub(super) fn remember_operators(&mut self) {
        for own in self.review.findings.iter().filter(|it| !it.by.is_agent()) {
            if !self.notes.operators.contains(own) {
                self.notes.operators.push(own.clone());
            }
        }
    }

    /// A document that came with an agent's result is that agent's alone, whatever it says.
    pub(super) fn take_agents_document(&mut self, text: String) -> Result<(), Error> {
        self.remember_operators();
        self.set_document(text);
        self.notes.is_unwritten = true;
        let mut findings = self.review.findings.clone();
        let is_operators = |it: &Finding| self.notes.operators.iter().any(|own| own.comment == it.comment);
        findings.iter_mut().filter(|it| !is_operators(it)).for_each(|it| it.by = FindingAuthor::Agent);
        if findings == self.review.findings { Ok(()) } else { self.rewrite(&findings) }
    }

    /// An agent that rewrites the fence can neither lose the operator's findings nor take their words for its own.
    /// This waits until its turn is over, and the fence can be read.
    pub(super) fn restore_operators(&mut self) {
        if self.notes.turn.is_some() || self.notes.is_over || self.review.problem.is_some() {
            return;
        }
        let mut findings = self.review.findings.clone();
        for own in std::mem::take(&mut self.notes.operators) {
            match findings.iter_mut().find(|it| it.comment == own.comment) {
                Some(kept) => kept.by = FindingAuthor::Operator,
                None if self.review.posted.contains(&own) => {}
                None => findings.push(own),
            }
        }
        if findings != self.review.findings
            && let Err(error) = self.rewrite(&findings)
        {
            self.review.error = Some(error.message);
        }
    }
}
