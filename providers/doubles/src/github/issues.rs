//! The part of the graph that is about issues.

use serde_json::{Value, json};

use super::OPERATOR;
use super::graph::{no_node, not_found, repository, user};
use super::state::State;
use crate::graphql::Error;
use crate::table::{Tables, assign, items, text};
use crate::{Reply, Request};

#[derive(Default)]
pub(super) struct Issues {
    pub tables: Tables,
    /// Fields that this server is too old to know.
    pub lacking: Vec<String>,
}

impl Issues {
    /// A whole document is validated, whichever of its operations is to run.
    pub fn refuse_unknown_fields(&self, request: &Request) -> Option<Reply> {
        let query = request.body["query"].as_str()?;
        let is_selected =
            |field: &str| query.lines().any(|line| line.trim_start().split([' ', '(']).next() == Some(field));
        let field =
            self.lacking.iter().find(|field| query.contains(&format!("{field}(")) || is_selected(field))?;
        let (Error::Whole(error) | Error::Field(error)) = Error::unknown_field("Issue", field);
        Some(Reply::json(200, json!({"errors": [error]})))
    }

    pub fn node(&self, id: &Value) -> Result<&Value, Error> {
        self.tables.get("Issue", id).ok_or_else(|| no_node(&text(id)))
    }

    pub fn numbered(&self, repo: &str, number: &Value) -> Option<&Value> {
        self.tables.all("Issue").iter().find(|issue| issue["number"] == *number && issue["repo"] == repo)
    }

    pub fn label(&self, repo: &str, name: &Value) -> Option<&Value> {
        let mut labels = self.tables.all("Label").iter();
        labels.find(|label| label["repo"] == repo && text(&label["name"]).eq_ignore_ascii_case(&text(name)))
    }

    /// Adds to one of an issue's arrays, and says whether the item is new.
    pub fn add_to(&mut self, issue: &Value, field: &str, item: Value) -> Result<bool, Error> {
        let old = items(&self.node(issue)?[field]);
        let is_new = !old.contains(&item);
        if is_new {
            let changes = json!({field: ([old, &[item]].concat())});
            self.tables.update("Issue", issue, &changes);
        }
        Ok(is_new)
    }

    fn list(&self, repo: &str, args: &Value) -> Value {
        let filter = &args["filterBy"];
        let passes = |issue: &&Value| {
            let has_label = |name| self.label(repo, name).is_some_and(|it| has(issue, "labelIds", &it["id"]));
            issue["repo"] == repo
                && (filter["states"].is_null() || has(filter, "states", &issue["state"]))
                && (filter["assignee"].is_null() || has(issue, "logins", &filter["assignee"]))
                && (filter["createdBy"].is_null() || issue["login"] == filter["createdBy"])
                && (filter["labels"].is_null() || items(&filter["labels"]).iter().any(has_label))
        };
        let mut issues: Vec<&Value> = self.tables.all("Issue").iter().filter(passes).collect();
        if args["orderBy"]["direction"] == "DESC" {
            issues.reverse();
        }
        json!(issues)
    }

    fn change(&mut self, id: &Value, changes: Value) -> Result<Value, Error> {
        self.node(id)?;
        self.tables.update("Issue", id, &changes);
        Ok(payload())
    }
}

impl State {
    /// Gives `None` for a field that is not about issues.
    pub(super) fn resolve_issues(
        &mut self,
        on: &str,
        object: &Value,
        field: &str,
        args: &Value,
    ) -> Result<Option<Value>, Error> {
        let (issues, repo) = (&self.issues, text(&object["nameWithOwner"]));
        let tables = &issues.tables;
        Ok(Some(match (on, field) {
            ("Repository", "hasIssuesEnabled") => true.into(),
            ("Repository", "label") => json!(issues.label(&repo, &args["name"])),
            ("Repository", "issues") => issues.list(&repo, args),
            ("Repository", "issue") => issues
                .numbered(&repo, &args["number"])
                .cloned()
                .ok_or_else(|| not_found(&format!("an Issue with the number of {}", args["number"])))?,
            ("Issue", "repository") => self.find_repo(&text(&object["repo"])).map(repository).into(),
            ("Issue", "url") => {
                format!("https://github.com/{}/issues/{}", text(&object["repo"]), object["number"]).into()
            }
            ("Issue", "assignees") => items(&object["logins"]).iter().map(|it| user(&text(it))).collect(),
            ("Issue", "labels") => json!(tables.among("Label", &object["labelIds"])),
            ("Issue", "parent") => json!(tables.get("Issue", &object["parentIssueId"])),
            ("Issue", "subIssues") => json!(tables.having("Issue", "parentIssueId", &object["id"])),
            ("Issue", "blockedBy") => json!(tables.among("Issue", &object["blockerIds"])),
            ("Issue", "comments") => json!(tables.having("IssueComment", "subjectId", &object["id"])),
            ("User", "isViewer") => (object["login"] == OPERATOR).into(),
            ("Mutation", _) => return self.mutate_issues(field, &args["input"]),
            _ => return Ok(None),
        }))
    }

    fn mutate_issues(&mut self, field: &str, input: &Value) -> Result<Option<Value>, Error> {
        if text(&input["body"]).chars().count() > 65_536 {
            return Err(unprocessable("Body is too long (maximum is 65536 characters)"));
        }
        let (issues, id) = (&mut self.issues, &input["issueId"]);
        Ok(Some(match field {
            "createIssue" => {
                let repo = text(&input["repositoryId"]).replacen("R_", "", 1);
                json!({"issue": self.create_issue(&repo, OPERATOR, input)})
            }
            "closeIssue" => {
                issues.change(id, json!({"state": "CLOSED", "stateReason": input["stateReason"]}))?
            }
            "reopenIssue" => issues.change(id, json!({"state": "OPEN", "stateReason": "REOPENED"}))?,
            "addBlockedBy" => {
                let blocker = issues.node(&input["blockingIssueId"])?["id"].clone();
                if !issues.add_to(id, "blockerIds", blocker)? {
                    return Err(unprocessable("Validation failed: Target issue has already been taken"));
                }
                payload()
            }
            "addAssigneesToAssignable" => {
                for user in items(&input["assigneeIds"]) {
                    issues.add_to(
                        &input["assignableId"],
                        "logins",
                        text(user).replacen("U_", "", 1).into(),
                    )?;
                }
                payload()
            }
            "addComment" if text(&input["subjectId"]).starts_with("I_") => {
                self.comment_on_issue(&input["subjectId"], OPERATOR, &text(&input["body"]))?;
                payload()
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn create_issue(&mut self, repo: &str, author: &str, input: &Value) -> Value {
        let id = format!("I_{}", self.tick());
        let repo = self.repo(repo);
        repo.last_number += 1;
        let mut issue = json!({
            "id": id, "repo": repo.name, "number": repo.last_number, "login": author,
            "state": "OPEN", "stateReason": null, "body": "",
        });
        assign(&mut issue, input);
        self.issues.tables.insert("Issue", issue)
    }

    pub(super) fn comment_on_issue(&mut self, issue: &Value, author: &str, body: &str) -> Result<(), Error> {
        self.issues.node(issue)?;
        let comment = json!({"subjectId": issue, "body": body, "author": user(author), "viewerDidAuthor": author == OPERATOR});
        self.issues.tables.insert("IssueComment", comment);
        Ok(())
    }
}

fn has(object: &Value, array: &str, item: &Value) -> bool {
    items(&object[array]).contains(item)
}

fn payload() -> Value {
    json!({"clientMutationId": null})
}

fn unprocessable(message: &str) -> Error {
    Error::Field(json!({"type": "UNPROCESSABLE", "message": message}))
}
