//! What people do, and see, in Linear's own app. None of it is a request.

use serde_json::{Value, json};

use super::{Linear, Workspace};
use crate::table::{items, text, texts};
use crate::{IssueView, Seed};

impl Linear {
    /// `states` are names and types, in order.
    pub fn add_team(&self, key: &str, states: &[(&str, &str)]) {
        let tables = &mut self.workspace().tables;
        let team = tables.insert("Team", json!({"key": key, "name": format!("Team {key}")}));
        for (position, (name, kind)) in states.iter().enumerate() {
            let state =
                json!({"teamId": team["id"], "name": name, "type": kind, "position": position as f64});
            tables.insert("WorkflowState", state);
        }
    }

    /// A label of one team, or of the workspace.
    pub fn add_label(&self, name: &str, team: Option<&str>) {
        let mut workspace = self.workspace();
        let team = team.map(|key| workspace.team(key));
        workspace.tables.insert("IssueLabel", json!({"name": name, "isGroup": false, "teamId": team}));
    }

    pub fn add_label_group(&self, name: &str) {
        self.workspace().tables.insert("IssueLabel", json!({"name": name, "isGroup": true}));
    }

    /// A project of `ENG`. Gives its id.
    pub fn add_project(&self, name: &str) -> String {
        let mut workspace = self.workspace();
        let project = json!({"name": name, "description": "", "teamIds": [workspace.team("ENG")]});
        text(&workspace.tables.insert("Project", project)["id"])
    }

    /// Adds an unstarted issue to `ENG`, and gives its key.
    pub fn add(&self, seed: impl Into<Seed>) -> String {
        self.add_to("ENG", seed)
    }

    pub fn add_to(&self, team: &str, seed: impl Into<Seed>) -> String {
        let seed = seed.into();
        let key = {
            let mut workspace = self.workspace();
            let team = workspace.team(team);
            let issue = json!({
                "stateId": workspace.first_state(&team, "unstarted"),
                "teamId": team,
                "title": seed.title,
                "description": seed.description,
                "parentId": seed.parent.map(|key| workspace.issue(&key)["id"].clone()),
            });
            text(&workspace.create_issue(issue).expect("the issue is valid")["identifier"])
        };
        seed.blockers.iter().for_each(|blocker| self.relate(blocker, "blocks", &key));
        seed.labels.iter().for_each(|label| self.label(&key, label));
        self.assign(&key, seed.assignee.as_deref());
        key
    }

    /// `kind` is `blocks`, `related`, `duplicate` or `similar`.
    pub fn relate(&self, key: &str, kind: &str, other: &str) {
        let mut workspace = self.workspace();
        let [issue, related] = [key, other].map(|key| workspace.issue(key)["id"].clone());
        let relation = json!({"issueId": issue, "type": kind, "relatedIssueId": related});
        workspace.tables.insert("IssueRelation", relation);
    }

    pub fn label(&self, key: &str, name: &str) {
        self.edit(key, |workspace, issue| {
            let label = workspace.named("IssueLabel", json!({"name": name, "isGroup": false}));
            json!({"labelIds": ([items(&issue["labelIds"]), &[label]].concat())})
        });
    }

    /// To [`Linear::ME`], to anyone else, or to nobody.
    pub fn assign(&self, key: &str, user: Option<&str>) {
        self.edit(key, |workspace, _| {
            json!({"assigneeId": user.map(|name| workspace.named("User", json!({"name": name, "isMe": false})))})
        });
    }

    /// To the team's state of this name.
    pub fn set_state(&self, key: &str, name: &str) {
        self.edit(key, |workspace, issue| {
            let states = workspace.tables.having("WorkflowState", "teamId", &issue["teamId"]);
            json!({"stateId": states.iter().find(|state| state["name"] == name).expect("the state")["id"]})
        });
    }

    pub fn close(&self, key: &str) {
        self.set_state(key, "Done");
    }

    pub fn archive(&self, key: &str) {
        self.edit(key, |workspace, _| json!({"archivedAt": workspace.tables.now()}));
    }

    /// What "Delete" does in the app.
    pub fn trash(&self, key: &str) {
        self.edit(key, |workspace, _| json!({"archivedAt": workspace.tables.now(), "trashed": true}));
    }

    /// Deletes it for good.
    pub fn delete(&self, key: &str) {
        let mut workspace = self.workspace();
        let id = workspace.issue(key)["id"].clone();
        workspace.tables.remove("Issue", |row| row["id"] == id);
        workspace.tables.remove("IssueRelation", |row| row["issueId"] == id || row["relatedIssueId"] == id);
    }

    /// Gives its new key.
    pub fn move_to_team(&self, key: &str, team: &str) -> String {
        let changes = self.edit(key, |workspace, issue| {
            let team = workspace.team(team);
            let state = workspace.find("WorkflowState", &issue["stateId"]).expect("it has a state");
            let state = workspace.first_state(&team, &text(&state["type"]));
            let mut changes = workspace.next_number(&team);
            changes["teamId"] = team;
            changes["stateId"] = state;
            changes
        });
        text(&changes["identifier"])
    }

    pub fn add_comment(&self, key: &str, author: &str, body: &str) {
        let mut workspace = self.workspace();
        let user = workspace.named("User", json!({"name": author, "isMe": false}));
        let comment = json!({"issueId": workspace.issue(key)["id"], "userId": user, "body": body});
        workspace.tables.insert("Comment", comment);
    }

    pub fn issue(&self, key: &str) -> IssueView {
        let workspace = self.workspace();
        workspace.view(workspace.issue(key))
    }

    /// All of them, oldest first.
    pub fn issues(&self) -> Vec<IssueView> {
        let workspace = self.workspace();
        workspace.tables.all("Issue").iter().map(|issue| workspace.view(issue)).collect()
    }

    fn edit(&self, key: &str, changes: impl FnOnce(&mut Workspace, &Value) -> Value) -> Value {
        let mut workspace = self.workspace();
        let issue = workspace.issue(key).clone();
        let changes = changes(&mut workspace, &issue);
        workspace.tables.update("Issue", &issue["id"], &changes);
        changes
    }
}

impl Workspace {
    fn issue(&self, key: &str) -> &Value {
        self.find("Issue", &key.into()).unwrap_or_else(|_| panic!("Linear has no issue {key}"))
    }

    fn team(&self, key: &str) -> Value {
        self.tables.having("Team", "key", &key.into()).pop().expect("the team exists")["id"].clone()
    }

    /// The id of the object that has the name of `new`, which is added if there is none.
    fn named(&mut self, kind: &'static str, new: Value) -> Value {
        let known = self.tables.having(kind, "name", &new["name"]).pop().cloned();
        known.unwrap_or_else(|| self.tables.insert(kind, new))["id"].clone()
    }

    fn view(&self, issue: &Value) -> IssueView {
        let tables = &self.tables;
        let relations = tables.having("IssueRelation", "relatedIssueId", &issue["id"]);
        let blocks = relations.into_iter().filter(|relation| relation["type"] == "blocks");
        IssueView {
            key: text(&issue["identifier"]),
            title: text(&issue["title"]),
            description: text(&issue["description"]),
            state: texts(tables.get("WorkflowState", &issue["stateId"]), "name").concat(),
            assignees: texts(tables.get("User", &issue["assigneeId"]), "name"),
            parent: texts(tables.get("Issue", &issue["parentId"]), "identifier").pop(),
            blocked_by: texts(blocks.filter_map(|it| tables.get("Issue", &it["issueId"])), "identifier"),
            labels: texts(tables.among("IssueLabel", &issue["labelIds"]), "name"),
            comments: texts(tables.having("Comment", "issueId", &issue["id"]), "body"),
            attachments: texts(tables.having("Attachment", "issueId", &issue["id"]), "url"),
        }
    }
}
