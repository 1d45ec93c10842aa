//! Check runs and commit statuses.

use serde_json::{Value, json};

/// A check run, by default a job of the Actions workflow `CI`, or a commit status.
#[derive(Debug, Clone)]
pub struct Job {
    name: String,
    /// A check run's status or, once it has one, its conclusion; or a commit status's state.
    state: &'static str,
    is_status: bool,
    /// With its event.
    workflow: Option<(String, String)>,
    steps: usize,
    lists_steps: bool,
    annotation: Option<String>,
    summary: Option<String>,
    pub(super) log: Option<String>,
    pub(super) id: u64,
}

const UNFINISHED: &[&str] = &["REQUESTED", "QUEUED", "WAITING", "PENDING", "IN_PROGRESS"];
const FINE: &[&str] = &["SUCCESS", "NEUTRAL", "SKIPPED"];

impl Job {
    /// `state` is a status such as `QUEUED`, or a conclusion such as `TIMED_OUT`.
    pub fn check(name: &str, state: &'static str) -> Self {
        let workflow = Some(("CI".to_owned(), "pull_request".to_owned()));
        Self {
            name: name.into(),
            state,
            is_status: false,
            workflow,
            steps: if ["SKIPPED", "QUEUED"].contains(&state) { 0 } else { 3 },
            lists_steps: true,
            annotation: None,
            summary: None,
            log: None,
            id: 0,
        }
    }

    /// A commit status, such as `ERROR`. A required one that has not reported is not listed at all.
    pub fn status(context: &str, state: &'static str) -> Self {
        Self { is_status: true, ..Self::check(context, state) }
    }

    pub fn passed(name: &str) -> Self {
        Self::check(name, "SUCCESS")
    }

    pub fn running(name: &str) -> Self {
        Self::check(name, "IN_PROGRESS")
    }

    pub fn failed(name: &str, log: &str) -> Self {
        Self { log: Some(log.to_owned()), ..Self::check(name, "FAILURE") }
    }

    pub fn skipped(name: &str) -> Self {
        Self::check(name, "SKIPPED")
    }

    pub fn cancelled(name: &str) -> Self {
        Self::check(name, "CANCELLED")
    }

    /// As when the account is out of minutes: a failure with no steps.
    pub fn never_started(name: &str) -> Self {
        Self { steps: 0, ..Self::check(name, "FAILURE") }
    }

    pub fn workflow(self, name: &str, event: &str) -> Self {
        Self { workflow: Some((name.to_owned(), event.to_owned())), ..self }
    }

    /// From another CI system, which has no steps and no log.
    pub fn external(self) -> Self {
        Self { workflow: None, steps: 0, log: None, ..self }
    }

    pub fn summary(self, text: &str) -> Self {
        Self { summary: Some(text.to_owned()), ..self }
    }

    /// The API lists none of its steps, though it may have run some.
    pub fn steps_unlisted(self) -> Self {
        Self { lists_steps: false, ..self }
    }

    pub fn annotation(self, message: &str) -> Self {
        Self { annotation: Some(message.to_owned()), ..self }
    }

    fn listed_steps(&self) -> Vec<Value> {
        vec![json!({}); if self.lists_steps { self.steps } else { 0 }]
    }

    /// As the REST API has it, if it is a job of Actions.
    pub(super) fn record(&self) -> Option<Value> {
        let (runner_id, runner_name) = if self.steps > 0 { (7, "GitHub Actions 7") } else { (0, "") };
        let record = json!({
            "id": self.id, "name": self.name, "steps": self.listed_steps(),
            "runner_id": runner_id, "runner_name": runner_name,
        });
        (self.workflow.is_some() && !self.is_status).then_some(record)
    }

    pub(super) fn node(&self) -> Value {
        let url = format!("https://ci.example.com/jobs/{}", self.id);
        if self.is_status {
            return json!({
                "__typename": "StatusContext", "context": self.name, "state": self.state, "targetUrl": url,
                "description": self.summary, "createdAt": super::state::time(self.id),
            });
        }
        let is_over = !UNFINISHED.contains(&self.state);
        let run =
            self.workflow.as_ref().map(|(name, event)| json!({"event": event, "workflow": {"name": name}}));
        json!({
            "__typename": "CheckRun", "id": format!("CR_{}", self.id), "databaseId": self.id, "name": self.name,
            "status": if is_over { "COMPLETED" } else { self.state },
            "conclusion": is_over.then_some(self.state),
            "detailsUrl": url, "steps": self.listed_steps(), "checkSuite": {"workflowRun": run},
            "title": self.summary.as_ref().map(|_| &self.name), "summary": self.summary, "text": null,
            "annotations": Vec::from_iter(self.annotation.iter().map(|it| json!({"path": ".github", "message": it}))),
        })
    }
}

/// GitHub's own summary, in which any failure outweighs a job that is still running.
pub(super) fn rollup_state(jobs: &[Job]) -> &'static str {
    let is_unfinished = |job: &Job| UNFINISHED.contains(&job.state);
    if jobs.iter().any(|job| !is_unfinished(job) && !FINE.contains(&job.state)) {
        "FAILURE"
    } else if jobs.iter().any(is_unfinished) {
        "PENDING"
    } else {
        "SUCCESS"
    }
}

/// Whether the latest run of that name lets a merge through, as one that was skipped does.
pub(super) fn is_satisfied(jobs: &[Job], name: &str) -> bool {
    jobs.iter().rfind(|job| job.name == name).is_some_and(|job| FINE.contains(&job.state))
}

/// Puts null and an error in the place of each check run in a reply.
pub(super) fn hide_check_runs(reply: &mut Value) {
    fn hide(value: &mut Value, path: &[Value], errors: &mut Vec<Value>) {
        if value["__typename"] == "CheckRun" {
            *value = Value::Null;
            let message = "Resource not accessible by personal access token";
            errors.push(json!({"type": "FORBIDDEN", "message": message, "path": path}));
        }
        let children: Vec<(Value, &mut Value)> = match value {
            Value::Object(fields) => fields.iter_mut().map(|(name, it)| (json!(name), it)).collect(),
            Value::Array(items) => items.iter_mut().enumerate().map(|(at, it)| (json!(at), it)).collect(),
            _ => return,
        };
        for (step, child) in children {
            hide(child, &[path, &[step]].concat(), errors);
        }
    }
    let mut errors = reply["errors"].as_array().cloned().unwrap_or_default();
    hide(&mut reply["data"], &[], &mut errors);
    if !errors.is_empty() {
        reply["errors"] = errors.into();
    }
}
