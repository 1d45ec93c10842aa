//! The log of what the operator ordered, and of what coli did outside.

use std::collections::BTreeMap;

use crate::Timestamp;

/// One entry of the audit log, chained to the one before by its hash.
#[apply(record)]
pub struct AuditEntry {
    /// Counts from 1, with no gaps.
    pub number: u64,
    /// When it was written.
    pub at: Timestamp,
    /// What it records.
    pub kind: AuditKind,
    /// The command's type, or the effect's name.
    pub action: String,
    /// Its arguments or its result, with secrets hidden and long texts cut.
    pub details: BTreeMap<String, String>,
    /// The `hash` of the entry before. The first has an empty one.
    pub previous: String,
    /// The SHA-256 of the entry's JSON without this field.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[builder(default)]
    pub hash: String,
}

/// What an [`AuditEntry`] records.
#[apply(keyword)]
pub enum AuditKind {
    /// The operator's command, before it is carried out.
    Command,
    /// A command or an attempt did not succeed.
    Failure,
    /// coli is about to write to a tracker or a forge.
    Attempt,
    /// It has done so.
    Effect,
    /// A kind from a newer version, or an entry that is damaged.
    #[serde(other)]
    Unknown,
}

/// Whether the log is as it was written.
#[apply(record)]
pub struct AuditVerdict {
    /// How many entries, from the first, are intact.
    pub intact: u64,
    /// The hash of the last of those. Kept elsewhere, it shows a log that was rewritten whole.
    pub head: String,
    /// The number of the first entry that is altered or missing.
    pub first_altered: Option<u64>,
}
