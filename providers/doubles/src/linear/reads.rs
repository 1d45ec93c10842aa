//! Linear's graph, and its filters.

use serde_json::{Value, json};

use super::failures::{not_found, out_of_range};
use super::{ME, Workspace};
use crate::graphql::{Error, Resolver};
use crate::table::{items, text};

/// Fields that are null until something sets them.
const OPTIONAL: [&str; 8] =
    ["description", "content", "trashed", "archivedAt", "targetDate", "health", "externalUser", "botActor"];

impl Resolver for Workspace {
    fn resolve(&mut self, on: &str, object: &Value, field: &str, args: &Value) -> Result<Value, Error> {
        if on == "Mutation" { self.mutate(field, args) } else { self.read(on, object, field, args) }
    }

    fn page_size(&self, asked: Option<u64>) -> Result<u64, Error> {
        Some(asked.unwrap_or(50)).filter(|size| (1..=250).contains(size)).ok_or_else(|| out_of_range("first"))
    }
}

impl Workspace {
    /// An issue may be named by its identifier too.
    pub(super) fn find(&self, kind: &str, id: &Value) -> Result<&Value, Error> {
        let by_identifier = || self.tables.having(kind, "identifier", id).pop().filter(|_| id.is_string());
        self.tables.get(kind, id).or_else(by_identifier).ok_or_else(|| not_found(kind))
    }

    fn read(&self, on: &str, object: &Value, field: &str, args: &Value) -> Result<Value, Error> {
        let tables = &self.tables;
        let one = |kind| tables.get(kind, &object[format!("{field}Id")]).cloned().unwrap_or_default();
        let all = |kind| self.list(tables.all(kind).iter().collect(), args);
        let owned = |kind, owner| self.list(tables.having(kind, owner, &object["id"]), args);
        Ok(match (on, field) {
            ("Query", "viewer") => self.find("User", &ME.into())?.clone(),
            ("Query", "issue") => self.find("Issue", &args["id"])?.clone(),
            ("Query", "project") => self.find("Project", &args["id"])?.clone(),
            ("Query", "issues") => all("Issue")?,
            ("Query", "teams") => all("Team")?,
            ("Query", "workflowStates") => all("WorkflowState")?,
            ("Query", "issueLabels") => all("IssueLabel")?,
            ("Query", "projects") => all("Project")?,
            ("Issue", "children") => owned("Issue", "parentId")?,
            ("Issue", "comments") => owned("Comment", "issueId")?,
            ("Issue", "inverseRelations") => owned("IssueRelation", "relatedIssueId")?,
            ("Issue", "labels") => self.list(tables.among("IssueLabel", &object["labelIds"]), args)?,
            ("Issue", "dueDate") => Value::Null,
            ("Issue", "state") => one("WorkflowState"),
            ("Issue", "project") => one("Project"),
            ("Issue", "projectMilestone") => one("ProjectMilestone"),
            ("Issue", "branchName") => {
                let name = format!("{} {}", text(&object["identifier"]), text(&object["title"]));
                let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
                format!("{ME}/{}", words.collect::<Vec<_>>().join("-").to_lowercase()).into()
            }
            ("Issue", "url") => format!("https://linear.test/issue/{}", text(&object["identifier"])).into(),
            ("Project", "url") => format!("https://linear.test/project/{}", text(&object["id"])).into(),
            ("Project", "status") => json!({"name": "Backlog", "type": "backlog"}),
            ("Project", "projectMilestones") => owned("ProjectMilestone", "projectId")?,
            ("Project", "projectUpdates") => owned("ProjectUpdate", "projectId")?,
            ("Project", "documents") => owned("Document", "projectId")?,
            (_, "parent" | "issue") => one("Issue"),
            (_, "assignee" | "user") => one("User"),
            (_, "team") => one("Team"),
            _ if OPTIONAL.contains(&field) => Value::Null,
            _ => return Err(Error::unknown_field(on, field)),
        })
    }

    /// Newest first.
    fn list(&self, rows: Vec<&Value>, args: &Value) -> Result<Value, Error> {
        let mut shown = Vec::new();
        for row in rows.into_iter().rev() {
            let visible = args["includeArchived"] == true || row["archivedAt"].is_null();
            if visible && self.passes(row, &args["filter"])? {
                shown.push(row.clone());
            }
        }
        Ok(shown.into())
    }

    fn passes(&self, value: &Value, filter: &Value) -> Result<bool, Error> {
        for (name, wanted) in filter.as_object().into_iter().flatten() {
            let same =
                |other: &Value| other == value || (value.is_number() && other.as_f64() == value.as_f64());
            let passes = match name.as_str() {
                _ if value.is_null() => false,
                "eq" => same(wanted),
                "eqIgnoreCase" => text(wanted).to_lowercase() == text(value).to_lowercase(),
                "in" => items(wanted).iter().any(same),
                "nin" => !items(wanted).iter().any(same),
                "and" => !self.each(items(wanted).iter().map(|filter| (value, filter)))?.contains(&false),
                "some" => self.each(items(value).iter().map(|item| (item, wanted)))?.contains(&true),
                field => match value.get(field) {
                    Some(inner) => self.passes(inner, wanted)?,
                    None => self.passes(
                        &self.read(&text(&value["__typename"]), value, field, &Value::Null)?,
                        wanted,
                    )?,
                },
            };
            if !passes {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn each<'a>(&self, tests: impl Iterator<Item = (&'a Value, &'a Value)>) -> Result<Vec<bool>, Error> {
        tests.map(|(value, filter)| self.passes(value, filter)).collect()
    }
}
