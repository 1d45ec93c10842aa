//! The tasks' messages. Each has a row of its own, so no commit to its task writes it again.

use coli_protocol::{IssueKey, Message, MessageId, MessagePage, MessageState, RECENT_MESSAGES};
use coli_providers::Result;
use rusqlite::{Connection, params};

use super::{Store, json, to_json};

impl Store {
    /// A page of those that follow `after`, oldest first. None follow an id that the task does not have.
    pub async fn messages(
        &self,
        task: &IssueKey,
        after: Option<MessageId>,
        limit: u32,
    ) -> Result<MessagePage> {
        let select = "SELECT message FROM messages WHERE task = ?1
            AND (?2 IS NULL OR number > (SELECT number FROM messages WHERE task = ?1 AND id = ?2))
            ORDER BY number LIMIT ?3 + 1";
        let values = (task.to_string(), after.map(|id| id.to_string()), limit);
        let mut messages = self.0.rows(select, values, |row| json(row, 0)).await?;
        let more = messages.len() > limit as usize;
        messages.truncate(limit as usize);
        Ok(MessagePage::builder().messages(messages).more(more).build())
    }
}

pub(super) fn save(db: &Connection, task: &IssueKey, message: &Message) -> rusqlite::Result<usize> {
    let upsert = "INSERT INTO messages (task, id, is_delivered, message) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT DO UPDATE SET is_delivered = ?3, message = ?4";
    let is_delivered = message.state == MessageState::Delivered;
    db.prepare_cached(upsert)?.execute(params![
        task.as_str(),
        message.id.as_str(),
        is_delivered,
        to_json(message)?
    ])
}

/// Those that the task's record keeps.
pub(super) fn kept(db: &Connection, task: &IssueKey) -> rusqlite::Result<Vec<Message>> {
    let select = "SELECT message FROM messages WHERE task = ?1
        AND (NOT is_delivered OR number IN (SELECT number FROM messages WHERE task = ?1 ORDER BY number DESC LIMIT ?2))
        ORDER BY number";
    db.prepare_cached(select)?
        .query_map(params![task.as_str(), RECENT_MESSAGES], |row| json(row, 0))?
        .collect()
}
