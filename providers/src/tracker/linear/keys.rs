//! Which issue each key stands for. Linear renumbers an issue that moves team, and a task cannot be renamed.

use std::collections::HashMap;
use std::path::Path;

use coli_protocol::IssueKey;
use serde_json::Value;

use crate::Result;
use crate::sqlite::Database;

const MIGRATIONS: &[&str] =
    &["CREATE TABLE issue_keys (key TEXT COLLATE NOCASE PRIMARY KEY, id TEXT NOT NULL UNIQUE) STRICT"];

#[derive(Debug)]
pub(super) struct Keys(Database);

impl Keys {
    pub async fn open(path: Option<&Path>) -> Result<Self> {
        Ok(Self(match path {
            Some(path) => Database::open(path, MIGRATIONS).await?,
            None => Database::in_memory(MIGRATIONS).await?,
        }))
    }

    /// The known ones among `keys`, by id.
    pub async fn named(&self, keys: &[IssueKey]) -> Result<HashMap<String, IssueKey>> {
        self.select("key", keys.iter().map(IssueKey::as_str).collect()).await
    }

    /// The known ones among `ids`, by id.
    pub async fn of(&self, ids: Vec<&str>) -> Result<HashMap<String, IssueKey>> {
        self.select("id", ids.into()).await
    }

    async fn select(&self, column: &'static str, values: Value) -> Result<HashMap<String, IssueKey>> {
        let query =
            format!("SELECT id, key FROM issue_keys WHERE {column} IN (SELECT value FROM json_each(?1))");
        let pair = |row: &rusqlite::Row| {
            let key = row.get::<_, String>(1)?.parse::<IssueKey>();
            Ok((row.get(0)?, key.map_err(|cause| rusqlite::types::FromSqlError::Other(cause.into()))?))
        };
        self.0
            .call(move |db| db.prepare_cached(&query)?.query_map([values.to_string()], pair)?.collect())
            .await
    }

    /// A key that stood for another issue, as in another workspace, now stands for this one.
    pub async fn remember(&self, new: Vec<(String, IssueKey)>) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let insert = "INSERT INTO issue_keys (id, key) VALUES (?1, ?2)
                      ON CONFLICT (id) DO NOTHING ON CONFLICT (key) DO UPDATE SET id = ?1";
        self.0
            .write(move |db| {
                for (id, key) in new {
                    db.execute(insert, (id, key.as_str()))?;
                }
                Ok(())
            })
            .await
    }
}
