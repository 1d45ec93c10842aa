//! Comments on issues.

use coli_protocol::{Comment, IssueKey, OperationId, Timestamp};
use rusqlite::{Connection, Row};

use super::issues::number_of;
use super::text;
use crate::sqlite::Abort;

pub(super) fn on(db: &Connection, key: &IssueKey) -> Result<Vec<Comment>, Abort> {
    let comment =
        |row: &Row| Ok(Comment::builder().body(row.get::<_, String>(0)?).at(Timestamp(row.get(1)?)).build());
    let mut select = db.prepare("SELECT body, at FROM comments WHERE issue = ?1 ORDER BY id")?;
    Ok(select.query_map([number_of(db, key)?], comment)?.collect::<Result<_, _>>()?)
}

pub(super) fn add(db: &Connection, id: &OperationId, key: &IssueKey, body: &str) -> Result<(), Abort> {
    db.execute(
        "INSERT INTO comments (issue, operation, body, at) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT (operation) DO NOTHING",
        (number_of(db, key)?, id.as_str(), text::filled("A comment", body)?, Timestamp::now().0),
    )?;
    Ok(())
}
