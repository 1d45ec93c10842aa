//! The stored half of idempotency keys: what was asked under each key, and what was answered.

use std::time::Duration;

use coli_protocol::{Command, Error, OperationId, Outcome, Timestamp};
use coli_providers::Result;
use coli_providers::sqlite::{Flush, readable};
use rusqlite::params;
use sha2::{Digest, Sha256};

use super::{NewEntry, Store, audit_log};
use super::{json, to_json};

const KEY_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What the store knew of a key.
#[derive(Debug)]
pub enum Begun {
    /// Carry the command out under this id, which is the same on every attempt.
    Proceed(OperationId),
    Answered(Result<Outcome, Error>),
    UsedForAnother,
}

/// A command that acts only through what an entity publishes has that commit to flush its own
/// record, which saves a wait for the disk. Any other must be on the disk before it acts.
pub fn flush_before(command: &Command) -> Flush {
    if command.only_publishes() { Flush::WithNextCommit } else { Flush::Now }
}

impl Store {
    /// Records the command under its key, with the id that it will run under if it is new. Its
    /// `audit` entry shares the commit.
    pub async fn begin_command(
        &self,
        key: String,
        command: Command,
        audit: Option<NewEntry>,
        minted: OperationId,
    ) -> Result<Begun> {
        self.0
            .write_flushing(flush_before(&command), move |transaction| {
                audit.map_or(Ok(()), |entry| audit_log::append(transaction, entry))?;
                let command = to_json(&command)?;
                let hash = Sha256::digest(&command).to_vec();
                let now = Timestamp::now().since(Timestamp::default());
                let expired = now.saturating_sub(KEY_LIFETIME).as_secs();
                transaction.prepare_cached("DELETE FROM commands WHERE at < ?")?.execute([expired])?;
                transaction
                    .prepare_cached(
                        "INSERT INTO commands VALUES (?1, ?2, ?3, ?4, ?5, NULL)
                     ON CONFLICT DO UPDATE SET command = ?5 WHERE hash = ?2 AND reply IS NULL",
                    )?
                    .execute(params![key, hash, minted.as_str(), now.as_secs(), command])?;
                let begun = transaction
                    .prepare_cached("SELECT hash, operation, reply FROM commands WHERE key = ?")?
                    .query_row([&key], |row| match json(row, 2)? {
                        _ if row.get::<_, Vec<u8>>(0)? != hash => Ok(Begun::UsedForAnother),
                        Some(reply) => Ok(Begun::Answered(reply)),
                        None => Ok(Begun::Proceed(OperationId::new(row.get::<_, String>(1)?))),
                    })?;
                Ok(begun)
            })
            .await
    }

    /// Records that the command needs no finishing. Without a `reply`, its key may be tried again.
    pub async fn end_command(&self, key: String, reply: Option<Result<Outcome, Error>>) -> Result<()> {
        self.0
            .call(move |db| {
                let reply = reply.as_ref().map(to_json).transpose()?;
                db.prepare_cached("UPDATE commands SET command = NULL, reply = ? WHERE key = ?")?
                    .execute(params![reply, key])?;
                Ok(())
            })
            .await
    }

    /// The commands that were begun and never ended, with their keys, oldest first.
    pub async fn interrupted_commands(&self) -> Result<Vec<(String, Command)>> {
        self.0
            .call(|db| {
                let mut select =
                    db.prepare("SELECT key, command FROM commands WHERE command IS NOT NULL ORDER BY rowid")?;
                readable(select.query_map([], |row| Ok((row.get(0)?, json(row, 1)?)))?)
            })
            .await
    }
}
