//! What people do to issues, and see of them, on GitHub's own pages. None of it is a request.
//!
//! An issue of the same repository is named by its number, and one of another as `owner/name#7`.

use serde_json::{Value, json};

use super::state::State;
use super::{GithubDouble, REVIEWER, Repo};
use crate::table::{items, text, texts};
use crate::{IssueView, Seed};

impl GithubDouble {
    /// Makes it an older Enterprise Server, without a field such as `subIssues`, `rules` or `isInMergeQueue`.
    pub fn lack_field(&self, field: &str) {
        self.shared.lock().issues.lacking.push(field.to_owned());
    }
}

impl Repo {
    /// Makes the label, if there is none of that name.
    pub fn add_label(&self, name: &str) {
        self.label_id(&mut self.shared.lock(), name);
    }

    /// Opens an issue as [`REVIEWER`], and gives its number.
    pub fn add_issue(&self, seed: impl Into<Seed>) -> u64 {
        let (seed, state) = (seed.into(), &mut *self.shared.lock());
        let labels: Value = seed.labels.iter().map(|name| self.label_id(state, name)).collect();
        let input = json!({
            "title": seed.title,
            "body": seed.description.unwrap_or_default(),
            "parentIssueId": seed.parent.map(|parent| self.issue_id(state, parent)),
            "blockerIds": seed.blockers.iter().map(|blocker| self.issue_id(state, blocker)).collect::<Value>(),
            "labelIds": labels,
            "logins": Vec::from_iter(seed.assignee),
        });
        state.create_issue(&self.name, REVIEWER, &input)["number"].as_u64().expect("it has a number")
    }

    /// `reason` is `COMPLETED`, `NOT_PLANNED` or `DUPLICATE`.
    pub fn close_issue(&self, number: u64, reason: &str) {
        let state = &mut *self.shared.lock();
        let id = self.issue_id(state, number);
        state.issues.tables.update("Issue", &id, &json!({"state": "CLOSED", "stateReason": reason}));
    }

    pub fn delete_issue(&self, number: u64) {
        let state = &mut *self.shared.lock();
        let id = self.issue_id(state, number);
        state.issues.tables.remove("Issue", |issue| issue["id"] == id);
    }

    pub fn comment_on_issue(&self, number: u64, author: &str, body: &str) {
        let state = &mut *self.shared.lock();
        let id = self.issue_id(state, number);
        state.comment_on_issue(&id, author, body).expect("the issue exists");
    }

    pub fn issue(&self, number: u64) -> IssueView {
        let state = self.shared.lock();
        self.view_issue(&state, state.issues.node(&self.issue_id(&state, number)).expect("the issue exists"))
    }

    /// All of them, oldest first.
    pub fn issues(&self) -> Vec<IssueView> {
        let state = self.shared.lock();
        let issues = state.issues.tables.having("Issue", "repo", &self.name.as_str().into());
        issues.into_iter().map(|issue| self.view_issue(&state, issue)).collect()
    }

    fn issue_id(&self, state: &State, name: impl ToString) -> Value {
        let name = name.to_string();
        let (repo, number) = name.split_once('#').unwrap_or((&self.name, &name));
        let issue = number.parse::<u64>().ok().and_then(|number| state.issues.numbered(repo, &number.into()));
        issue.unwrap_or_else(|| panic!("{} knows no issue {name}", self.name))["id"].clone()
    }

    fn label_id(&self, state: &mut State, name: &str) -> Value {
        let known = state.issues.label(&self.name, &name.into()).cloned();
        let make = || state.issues.tables.insert("Label", json!({"repo": self.name, "name": name}));
        known.unwrap_or_else(make)["id"].clone()
    }

    fn view_issue(&self, state: &State, issue: &Value) -> IssueView {
        let tables = &state.issues.tables;
        let name = |issue: &Value| match text(&issue["repo"]) {
            repo if repo == self.name => issue["number"].to_string(),
            repo => format!("{repo}#{}", issue["number"]),
        };
        IssueView {
            key: name(issue),
            title: text(&issue["title"]),
            description: text(&issue["body"]),
            state: text(&issue[if issue["state"] == "OPEN" { "state" } else { "stateReason" }]),
            assignees: items(&issue["logins"]).iter().map(text).collect(),
            parent: tables.get("Issue", &issue["parentIssueId"]).map(name),
            blocked_by: tables.among("Issue", &issue["blockerIds"]).into_iter().map(name).collect(),
            labels: texts(tables.among("Label", &issue["labelIds"]), "name"),
            comments: texts(tables.having("IssueComment", "subjectId", &issue["id"]), "body"),
            attachments: Vec::new(),
        }
    }
}
