//! How a pod stands, in words that go on from its name.

use serde_json::Value;

use super::manifests::CONTAINER;

pub const OUT_OF_MEMORY: &str = "ran out of memory. Raise the host's `resources.limits.memory`";

#[derive(Debug, PartialEq, Eq)]
pub enum PodState {
    Running,
    Coming(String),
    /// It will not start until somebody mends something.
    Stuck(String),
    Going,
    Ended(String),
}

impl PodState {
    pub fn of(pod: &Value) -> Self {
        let status = &pod["status"];
        let state = &named(&status["containerStatuses"], "name", CONTAINER)["state"];
        let condition = |kind| named(&status["conditions"], "type", kind);
        let (disruption, scheduling) = (condition("DisruptionTarget"), condition("PodScheduled"));
        let is_deleted = pod["metadata"]["deletionTimestamp"].is_string();
        match (text(&status["phase"]), text(&state["waiting"]["reason"])) {
            _ if status["reason"] == "Evicted" => Self::Ended(format!("was evicted{}", detail(status))),
            _ if is_deleted && disruption["status"] == "True" => {
                Self::Ended(format!("was evicted{}", detail(disruption)))
            }
            _ if is_deleted => Self::Going,
            _ if state["terminated"]["reason"] == "OOMKilled" => Self::Ended(OUT_OF_MEMORY.to_owned()),
            _ if let Some(code) = state["terminated"]["exitCode"].as_i64() => {
                Self::Ended(format!("ended with status {code}{}", detail(&state["terminated"])))
            }
            ("Failed" | "Succeeded", _) => Self::Ended(format!("has ended{}", detail(status))),
            _ if state["running"].is_object() => Self::Running,
            (_, "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName") => {
                Self::Stuck(format!("cannot pull its image{}", detail(&state["waiting"])))
            }
            (_, "CreateContainerConfigError" | "CreateContainerError") => {
                Self::Stuck(format!("cannot start{}", detail(&state["waiting"])))
            }
            (_, "") => Self::Coming(format!("is Pending{}", detail(scheduling))),
            (_, reason) => Self::Coming(format!("is Pending: {reason}")),
        }
    }
}

fn named<'a>(list: &'a Value, field: &str, name: &str) -> &'a Value {
    list.as_array().into_iter().flatten().find(|item| item[field] == name).unwrap_or(&Value::Null)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn detail(status: &Value) -> String {
    match text(&status["message"]).trim().trim_end_matches('.') {
        "" => String::new(),
        message => format!(": {message}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_way_to_end_shows_as_what_it_is() {
        let container =
            |state| json!({"phase": "Running", "containerStatuses": [{"name": "agent", "state": state}]});
        let drained =
            json!({"conditions": [{"type": "DisruptionTarget", "status": "True", "message": "Draining."}]});
        let ended = |words: &str| PodState::Ended(words.to_owned());
        for (status, is_deleted, expected) in [
            (container(json!({"running": {}})), false, PodState::Running),
            (container(json!({"running": {}})), true, PodState::Going),
            (
                container(json!({"terminated": {"reason": "OOMKilled", "exitCode": 137}})),
                false,
                ended(OUT_OF_MEMORY),
            ),
            (container(json!({"terminated": {"exitCode": 1}})), false, ended("ended with status 1")),
            (
                json!({"phase": "Failed", "reason": "Evicted", "message": "Low on disk."}),
                false,
                ended("was evicted: Low on disk"),
            ),
            (drained, true, ended("was evicted: Draining")),
        ] {
            let metadata = json!({"deletionTimestamp": is_deleted.then_some("now")});
            assert_eq!(PodState::of(&json!({"metadata": metadata, "status": status})), expected);
        }
    }
}
