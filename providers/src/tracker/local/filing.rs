//! Filing an issue, with everything that it refers to.

use std::collections::BTreeSet;

use coli_protocol::{IssueKey, IssueState, NewIssue, OperationId, Timestamp};
use rusqlite::{Connection, OptionalExtension, params};

use super::issues::{Number, find_team, number_of, parsed};
use super::{projects, refusals, text};
use crate::ProviderError;
use crate::sqlite::Abort;

pub(super) fn file(
    db: &Connection,
    id: &OperationId,
    prefix: &str,
    issue: &NewIssue,
) -> Result<IssueKey, Abort> {
    if let Some(key) = filed_by(db, id).optional()? {
        return Ok(key);
    }
    let title = text::filled("An issue's title", &issue.title)?.trim();
    let description = text::bounded("An issue's description", &issue.description)?;
    let team = issue.team.as_deref().map(|team| find_team(db, prefix, team)).transpose()?;
    let parent = issue.parent.as_ref().map(|key| number_of(db, key)).transpose()?;
    let blockers: BTreeSet<Number> =
        issue.blocked_by.iter().map(|key| blocker(db, key, parent)).collect::<Result<_, _>>()?;
    let project = match (&issue.project, parent) {
        (Some(project), _) => Some(projects::find(db, project)?),
        (None, Some(parent)) => {
            db.query_row("SELECT project FROM issues WHERE number = ?1", [parent], |row| row.get(0))?
        }
        (None, None) => None,
    };
    let milestone = issue
        .milestone
        .as_deref()
        .map(|name| projects::find_milestone(db, project.as_deref(), name))
        .transpose()?;

    db.execute(
        "INSERT INTO issues
             (prefix, operation, title, description, state, priority, parent, project, milestone, created_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
        params![
            team.as_deref().unwrap_or(prefix),
            id.as_str(),
            title,
            description,
            IssueState::default().to_string(),
            u8::from(issue.priority),
            parent,
            project,
            milestone,
            Timestamp::now().0,
        ],
    )?;
    let number = db.last_insert_rowid();
    for blocker in blockers {
        db.execute("INSERT INTO blockers (issue, blocker) VALUES (?1, ?2)", (number, blocker))?;
    }
    for label in &issue.labels {
        db.execute(
            "INSERT INTO labels (issue, name, folded) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
            (number, text::filled("A label", label)?.trim(), text::folded(label)),
        )?;
    }
    Ok(filed_by(db, id)?)
}

pub(super) fn block(db: &Connection, key: &IssueKey, by: &IssueKey) -> Result<(), Abort> {
    let (issue, blocker) = (number_of(db, key)?, number_of(db, by)?);
    if waits_for(db, blocker, issue)? {
        return Err(
            ProviderError::Refused(format!("{by} cannot block {key}, for which it waits itself.")).into()
        );
    }
    db.execute(
        "INSERT INTO blockers (issue, blocker) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
        (issue, blocker),
    )?;
    Ok(())
}

fn filed_by(db: &Connection, id: &OperationId) -> rusqlite::Result<IssueKey> {
    db.query_row("SELECT key FROM issues WHERE operation = ?1", [id.as_str()], |row| parsed(row, "key"))
}

fn blocker(db: &Connection, key: &IssueKey, parent: Option<Number>) -> Result<Number, Abort> {
    let blocker = number_of(db, key)?;
    if let Some(parent) = parent
        && waits_for(db, blocker, parent)?
    {
        return Err(refusals::deadlock(key).into());
    }
    Ok(blocker)
}

/// Whether `issue` is `other` or waits for it, however indirectly. An issue waits for its blockers
/// and for its sub-issues.
fn waits_for(db: &Connection, issue: Number, other: Number) -> rusqlite::Result<bool> {
    db.prepare_cached(
        "WITH RECURSIVE awaited (number) AS (
             VALUES (?1)
             UNION SELECT blocker FROM blockers JOIN awaited ON blockers.issue = awaited.number
             UNION SELECT issues.number FROM issues JOIN awaited ON issues.parent = awaited.number
         )
         SELECT 1 FROM awaited WHERE number = ?2",
    )?
    .exists((issue, other))
}
