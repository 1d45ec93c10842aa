//! Worktrees, backups and the audit log.

use coli_protocol::{AuditVerdict, Backup, WorktreeReport};

use super::units::{bytes, count};

pub const NO_WORKTREE: &str = "There is no worktree.";
pub const NONE_REMOVABLE: &str = "Nothing can be removed.";

/// `2 worktrees, 1.4 GB`
pub fn worktrees<'a>(reports: impl IntoIterator<Item = &'a WorktreeReport>) -> String {
    let sizes: Vec<_> = reports.into_iter().map(|report| report.bytes.unwrap_or(0)).collect();
    format!("{}, {}", count(sizes.len(), "worktree"), bytes(sizes.iter().sum()))
}

pub fn backup(backup: &Backup) -> String {
    format!("Wrote {} to {}.", contents(backup), backup.file.display())
}

pub fn contents(backup: &Backup) -> String {
    let count = |number: u32, noun| count(number as usize, noun);
    let tasks = count(backup.tasks, "task");
    let files = count(backup.config_files, "config file");
    let transcripts = count(backup.transcripts, "transcript");
    format!("{tasks}, {files} and {transcripts}")
}

pub fn audit_verdict(verdict: &AuditVerdict) -> String {
    match (verdict.first_altered, verdict.intact) {
        (Some(number), _) => {
            format!("Entry {number} of the audit log is the first that is altered or missing.")
        }
        (None, 0) => "The audit log is empty.".to_owned(),
        (None, last) => {
            format!("The audit log is intact. It ends with entry {last}, whose hash is {}.", verdict.head)
        }
    }
}
