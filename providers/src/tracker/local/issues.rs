//! Finding issues, and moving them.

use std::fmt::Display;
use std::str::FromStr;

use coli_protocol::{Issue, IssueFilter, IssueKey, IssueLink, IssueState, Priority, Timestamp};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde_json::Value;

use super::{projects, refusals, text};
use crate::sqlite::{Abort, readable};

/// An issue's number, by which the other tables refer to it.
pub(super) type Number = i64;

pub(super) fn number_of(db: &Connection, key: &IssueKey) -> Result<Number, Abort> {
    let mut select = db.prepare_cached("SELECT number FROM issues WHERE key = ?1")?;
    let number = select.query_row([key.as_str()], |row| row.get(0)).optional()?;
    number.ok_or_else(|| refusals::no_issue(key).into())
}

pub(super) fn reserve_up_to(db: &Connection, number: u32) -> Result<(), Abort> {
    if db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?1) WHERE name = 'issues'", [number])? == 0 {
        db.execute("INSERT INTO sqlite_sequence VALUES ('issues', ?1)", [number])?;
    }
    Ok(())
}

/// `own` first, and then the others that issues have.
pub(super) fn prefixes(db: &Connection, own: &str) -> Result<Vec<String>, Abort> {
    let mut select = db.prepare_cached(
        "SELECT DISTINCT prefix COLLATE NOCASE FROM issues WHERE prefix != ?1 COLLATE NOCASE ORDER BY 1",
    )?;
    let others = select.query_map([own], |row| row.get(0))?;
    Ok(std::iter::once(Ok(own.to_owned())).chain(others).collect::<Result<_, _>>()?)
}

pub(super) fn find_team(db: &Connection, own: &str, team: &str) -> Result<String, Abort> {
    let known = prefixes(db, own)?;
    let found = known.iter().find(|prefix| prefix.eq_ignore_ascii_case(team.trim()));
    found.cloned().ok_or_else(|| refusals::no_team(team, known.iter().map(String::as_str)).into())
}

pub(super) fn with_keys(db: &Connection, keys: &[IssueKey]) -> Result<Vec<Issue>, Abort> {
    // One JSON array, because a statement takes only so many parameters.
    let keys = Value::from_iter(keys.iter().map(IssueKey::as_str)).to_string();
    select(db, "issues.key IN (SELECT value FROM json_each(?1))", [keys])
}

/// The file has one user, so every issue is `mine`.
pub(super) fn matching(db: &Connection, own: &str, filter: &IssueFilter) -> Result<Vec<Issue>, Abort> {
    let team = filter.team.as_deref().map(|team| find_team(db, own, team)).transpose()?;
    let project = filter.project.as_deref().map(|project| projects::find(db, project)).transpose()?;
    let labels = Value::from_iter(filter.labels.iter().map(|label| text::folded(label))).to_string();
    let condition = "
        (?1 OR state NOT IN (?2, ?3))
        AND (?4 IS NULL OR issues.project = ?4)
        AND (?6 IS NULL OR prefix = ?6 COLLATE NOCASE)
        AND NOT EXISTS (
            SELECT value FROM json_each(?5) EXCEPT SELECT folded FROM labels WHERE issue = issues.number
        )";
    let (completed, cancelled) = (IssueState::Completed.to_string(), IssueState::Cancelled.to_string());
    select(db, condition, params![filter.include_closed, completed, cancelled, project, labels, team])
}

pub(super) fn set_state(db: &Connection, key: &IssueKey, state: IssueState) -> Result<(), Abort> {
    let update = "UPDATE issues SET state = ?2 WHERE number = ?1 AND state != ?2";
    db.execute(update, (number_of(db, key)?, state.to_string()))?;
    Ok(())
}

/// Urgent first and no priority last, and then by number.
fn select(db: &Connection, condition: &'static str, params: impl Params) -> Result<Vec<Issue>, Abort> {
    let mut select = db.prepare_cached(&format!(
        "SELECT number, prefix, issues.key, title, issues.description, state, priority, created_at,
                projects.name AS project_name, milestones.name AS milestone_name
         FROM issues
         LEFT JOIN projects ON projects.id = issues.project
         LEFT JOIN milestones ON milestones.id = issues.milestone
         WHERE {condition}
         ORDER BY priority = 0, priority, number"
    ))?;
    Ok(readable(select.query_map(params, |row| issue(db, row))?)?)
}

fn issue(db: &Connection, row: &Row) -> rusqlite::Result<Issue> {
    let number: Number = row.get("number")?;
    let priority =
        Priority::try_from(row.get::<_, u8>("priority")?).map_err(|cause| unreadable("priority", cause))?;
    let mut labels = db.prepare_cached("SELECT name FROM labels WHERE issue = ?1 ORDER BY id")?;
    Ok(Issue::builder()
        .key(parsed(row, "key")?)
        .title(row.get::<_, String>("title")?)
        .description(row.get::<_, String>("description")?)
        .state(parsed(row, "state")?)
        .team(row.get::<_, String>("prefix")?)
        .priority(priority)
        .labels(labels.query_map([number], |row| row.get(0))?.collect::<Result<_, _>>()?)
        .maybe_parent(links(db, "number = (SELECT parent FROM issues WHERE number = ?1)", number)?.pop())
        .sub_issues(links(db, "parent = ?1", number)?)
        .blocked_by(links(db, "number IN (SELECT blocker FROM blockers WHERE issue = ?1)", number)?)
        .maybe_project(row.get::<_, Option<String>>("project_name")?)
        .maybe_milestone(row.get::<_, Option<String>>("milestone_name")?)
        .created_at(Timestamp(row.get("created_at")?))
        .build())
}

fn links(db: &Connection, condition: &'static str, number: Number) -> rusqlite::Result<Vec<IssueLink>> {
    let link = |row: &Row| {
        Ok(IssueLink::new(parsed(row, "key")?, row.get::<_, String>("title")?, parsed(row, "state")?))
    };
    db.prepare_cached(&format!("SELECT key, title, state FROM issues WHERE {condition} ORDER BY number"))?
        .query_map([number], link)?
        .collect()
}

pub(super) fn parsed<T: FromStr<Err: Display>>(row: &Row, column: &str) -> rusqlite::Result<T> {
    row.get::<_, String>(column)?.parse::<T>().map_err(|cause| unreadable(column, cause))
}

fn unreadable(column: &str, cause: impl Display) -> rusqlite::Error {
    FromSqlError::Other(format!("a stored {column} cannot be read: {cause}").into()).into()
}
