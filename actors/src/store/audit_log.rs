//! The stored half of the audit log. Each entry holds the hash of the one before.

use std::collections::BTreeMap;

use coli_protocol::{AuditEntry, AuditKind, AuditVerdict, Timestamp};
use coli_providers::Result;
use coli_providers::sqlite::Flush;
use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};

use super::{Store, to_json};

const PAGE: u64 = 500;

/// An entry before it has its place in the log.
#[derive(Debug, Clone)]
pub struct NewEntry {
    pub kind: AuditKind,
    pub action: String,
    pub details: BTreeMap<String, String>,
}

pub(super) fn append(db: &Connection, NewEntry { kind, action, details }: NewEntry) -> rusqlite::Result<()> {
    let (length, previous) = end(db)?;
    let entry = AuditEntry::builder().number(length + 1).at(Timestamp::now()).kind(kind).action(action);
    let entry = to_json(&entry.details(details).previous(previous).build())?;
    let hash = hash(entry.as_bytes());
    // A row that somebody else put there must not be able to stop the engine.
    db.prepare_cached("INSERT OR IGNORE INTO audit VALUES (?, ?, ?)")?.execute(params![
        length + 1,
        entry,
        hash
    ])?;
    db.prepare_cached("UPDATE store SET audit_length = ?, audit_head = ?")?
        .execute(params![length + 1, hash])?;
    Ok(())
}

impl Store {
    pub(crate) async fn append_audit(&self, entry: NewEntry, flush: Flush) -> Result<()> {
        self.0.write_flushing(flush, move |db| Ok(append(db, entry)?)).await
    }

    pub(crate) async fn audit_page(&self, after: Option<u64>) -> Result<Vec<AuditEntry>> {
        self.0
            .read(move |db| {
                let after = after.unwrap_or(end(db)?.0.saturating_sub(PAGE)).min(i64::MAX.cast_unsigned());
                let mut select =
                    db.prepare_cached("SELECT * FROM audit WHERE number > ? ORDER BY number LIMIT ?")?;
                let entries = select.query_map([after, PAGE], |row| {
                    let text = String::from_utf8_lossy(row.get_ref(1)?.as_bytes()?);
                    let mut entry = serde_json::from_str(&text).unwrap_or_else(|_| damaged(&text));
                    entry.number = row.get(0)?;
                    entry.hash = String::from_utf8_lossy(row.get_ref(2)?.as_bytes()?).into();
                    Ok(entry)
                })?;
                Ok(entries.collect::<rusqlite::Result<_>>()?)
            })
            .await
    }

    pub(crate) async fn verify_audit(&self) -> Result<AuditVerdict> {
        self.0.read(|db| Ok(verify(db)?)).await
    }
}

fn verify(db: &Connection) -> rusqlite::Result<AuditVerdict> {
    let (length, last) = end(db)?;
    let verdict = |intact: u64, head: &str, is_whole: bool| {
        AuditVerdict::builder()
            .intact(intact)
            .head(head)
            .maybe_first_altered((!is_whole).then_some(intact + 1))
            .build()
    };
    let mut intact = 0;
    let mut head = String::new();
    let mut before_head = String::new();
    let mut select = db.prepare("SELECT * FROM audit ORDER BY number")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let text = row.get_ref(1)?.as_bytes()?;
        let number = intact + 1;
        let own_hash = hash(text);
        let is_sound = row.get::<_, i64>(0)?.try_into() == Ok(number)
            && number <= length
            && row.get_ref(2)?.as_bytes()? == own_hash.as_bytes();
        match serde_json::from_slice::<AuditEntry>(text)
            .ok()
            .filter(|entry| is_sound && entry.number == number)
        {
            None => return Ok(verdict(intact, &head, false)),
            // The one before was altered, and given a hash to match.
            Some(entry) if entry.previous != head => {
                return Ok(verdict(intact.saturating_sub(1), &before_head, false));
            }
            Some(_) => (intact, before_head) = (number, std::mem::replace(&mut head, own_hash)),
        }
    }
    Ok(match intact == length {
        true if head != last => verdict(intact.saturating_sub(1), &before_head, false),
        is_whole => verdict(intact, &head, is_whole),
    })
}

/// How many entries were written, and the hash of the last.
fn end(db: &Connection) -> rusqlite::Result<(u64, String)> {
    db.prepare_cached("SELECT audit_length, audit_head FROM store")?
        .query_row([], |row| Ok((row.get(0)?, row.get(1)?)))
}

fn hash(entry: &[u8]) -> String {
    hex::encode(Sha256::digest(entry))
}

fn damaged(text: &str) -> AuditEntry {
    let entry = AuditEntry::builder().number(0).at(Timestamp::default()).kind(AuditKind::Unknown).action("");
    entry.details([("text".to_owned(), text.to_owned())].into()).previous("").build()
}
