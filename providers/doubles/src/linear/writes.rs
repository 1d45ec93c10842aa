//! Linear's mutations, with the rules that they enforce.

use serde_json::{Value, json};

use super::failures::{bad_input, not_found, out_of_range};
use super::{ME, Workspace};
use crate::graphql::Error;
use crate::table::{assign, items, text};

/// The fields of an input that refer to other objects.
const REFERENCES: [(&str, &str); 8] = [
    ("teamId", "Team"),
    ("stateId", "WorkflowState"),
    ("assigneeId", "User"),
    ("parentId", "Issue"),
    ("issueId", "Issue"),
    ("relatedIssueId", "Issue"),
    ("projectId", "Project"),
    ("projectMilestoneId", "ProjectMilestone"),
];

impl Workspace {
    pub(super) fn mutate(&mut self, field: &str, args: &Value) -> Result<Value, Error> {
        let mut input = args["input"].clone();
        for (name, kind) in REFERENCES {
            if input[name].is_string() {
                input[name] = self.find(kind, &input[name])?["id"].clone();
            }
        }
        match field {
            "issueCreate" => drop(self.create_issue(input)?),
            "issueUpdate" => {
                let mut issue = self.find("Issue", &args["id"])?.clone();
                assign(&mut issue, &input);
                self.check_issue(&issue)?;
                self.tables.update("Issue", &issue["id"], &input);
            }
            "issueRelationCreate" => {
                self.check_id("IssueRelation", &input)?;
                let pair =
                    |row: &Value| ["issueId", "relatedIssueId"].iter().all(|end| row[end] == input[end]);
                self.tables.remove("IssueRelation", pair);
                self.create("IssueRelation", input)?;
            }
            "commentCreate" => {
                input["userId"] = ME.into();
                self.create("Comment", input)?;
            }
            "attachmentCreate" => {
                self.tables
                    .remove("Attachment", |row| ["issueId", "url"].iter().all(|it| row[it] == input[it]));
                self.create("Attachment", input)?;
            }
            "projectCreate" => {
                if text(&input["description"]).chars().count() > 255 {
                    return Err(out_of_range("description"));
                }
                self.create("Project", input)?;
            }
            "projectMilestoneCreate" => {
                input["sortOrder"] = self.tables.all("ProjectMilestone").len().into();
                self.create("ProjectMilestone", input)?;
            }
            "projectMilestoneUpdate" => self.update("ProjectMilestone", &args["id"], &input)?,
            "projectUpdateCreate" => {
                input["health"] = input["health"].as_str().unwrap_or("onTrack").into();
                let report = self.create("ProjectUpdate", input)?;
                self.update("Project", &report["projectId"], &json!({"health": report["health"]}))?;
            }
            "documentCreate" => drop(self.create("Document", input)?),
            "documentUpdate" if input["content"] == "" => {}
            "documentUpdate" => self.update("Document", &args["id"], &input)?,
            _ => return Err(Error::unknown_field("Mutation", field)),
        }
        Ok(json!({"success": true}))
    }

    pub(super) fn create_issue(&mut self, mut issue: Value) -> Result<Value, Error> {
        self.check_id("Issue", &issue)?;
        if issue["stateId"].is_null() {
            issue["stateId"] = self.first_state(&issue["teamId"], "backlog");
        }
        issue["priority"] = issue["priority"].as_f64().unwrap_or_default().into();
        self.check_issue(&issue)?;
        let numbering = self.next_number(&issue["teamId"]);
        assign(&mut issue, &numbering);
        Ok(self.tables.insert("Issue", issue))
    }

    pub(super) fn next_number(&mut self, team: &Value) -> Value {
        let team = self.tables.get("Team", team).expect("the team exists").clone();
        let number = team["issueCount"].as_u64().unwrap_or_default() + 1;
        self.tables.update("Team", &team["id"], &json!({"issueCount": number}));
        json!({"number": number, "identifier": format!("{}-{number}", text(&team["key"]))})
    }

    pub(super) fn first_state(&self, team: &Value, kind: &str) -> Value {
        let states = self.tables.having("WorkflowState", "teamId", team);
        states.into_iter().find(|state| state["type"] == kind).expect("a state of that type")["id"].clone()
    }

    fn check_issue(&self, issue: &Value) -> Result<(), Error> {
        let state = self.find("WorkflowState", &issue["stateId"])?;
        if state["teamId"] != issue["teamId"] {
            return Err(bad_input("The state belongs to another team."));
        }
        if state["type"] == "duplicate" {
            return Err(bad_input("The duplicate state needs a duplicate relation."));
        }
        for id in items(&issue["labelIds"]) {
            let label = self.tables.get("IssueLabel", id).ok_or_else(|| not_found("IssueLabel"))?;
            if label["isGroup"] == true || ![&Value::Null, &issue["teamId"]].contains(&&label["teamId"]) {
                return Err(bad_input("The label cannot be applied to this issue."));
            }
        }
        let project = self.tables.get("Project", &issue["projectId"]);
        if project.is_some_and(|project| !items(&project["teamIds"]).contains(&issue["teamId"])) {
            return Err(bad_input("The issue's team is not one of the project's."));
        }
        let milestone = self.tables.get("ProjectMilestone", &issue["projectMilestoneId"]);
        if milestone.is_some_and(|milestone| milestone["projectId"] != issue["projectId"]) {
            return Err(bad_input("The milestone is not in the issue's project."));
        }
        Ok(())
    }

    fn check_id(&self, kind: &str, input: &Value) -> Result<(), Error> {
        let Some(id) = input["id"].as_str() else { return Ok(()) };
        let is_v4 = |id: uuid::Uuid| id.get_version_num() == 4 && id.get_variant() == uuid::Variant::RFC4122;
        if !id.parse().is_ok_and(is_v4) {
            return Err(out_of_range("id"));
        }
        match self.tables.get(kind, &input["id"]) {
            Some(_) => Err(bad_input(&format!("conflict on insert of {kind}"))),
            None => Ok(()),
        }
    }

    fn create(&mut self, kind: &'static str, input: Value) -> Result<Value, Error> {
        self.check_id(kind, &input)?;
        Ok(self.tables.insert(kind, input))
    }

    fn update(&mut self, kind: &str, id: &Value, changes: &Value) -> Result<(), Error> {
        self.find(kind, id)?;
        self.tables.update(kind, id, changes);
        Ok(())
    }
}
