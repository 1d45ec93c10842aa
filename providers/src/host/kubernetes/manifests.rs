//! The objects that make up a workplace.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Cluster;
use crate::host::WorkplaceId;

pub const CONTAINER: &str = "agent";
pub const VOLUME_DIR: &str = "/work";
pub const STORE_LABEL: &str = "coli/store";

/// Annotations: the workplace's own name, and which settings a pod was made from.
pub const WORKPLACE: &str = "coli/workplace";
pub const DIGEST: &str = "coli/digest";

/// The first process reaps orphans while it waits, and ends at once when it is asked to.
const IDLE: &str = r#"mkdir -p "$HOME" && trap exit TERM && { sleep 2147483647 & wait; }"#;

/// The group of the example image's user, which then may write to the volume.
const VOLUME_GROUP: u32 = 1000;

/// A `doctor` that is interrupted leaves its pod, which stops after this long.
const SCRATCH_SECONDS: u32 = 600;

/// A name that Kubernetes takes, whatever the issue's key is.
pub fn object_name(WorkplaceId { store, name }: &WorkplaceId) -> String {
    let key = name.rsplit_once('.').map_or(name.as_str(), |(key, _)| key).to_ascii_lowercase();
    let key = key.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("coli-{key:.40}-{}", digest(&format!("{store}/{name}")))
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..5])
}

fn metadata(id: &WorkplaceId) -> Value {
    json!({
        "name": object_name(id),
        "labels": {"app.kubernetes.io/managed-by": "coli", STORE_LABEL: id.store},
        "annotations": {WORKPLACE: id.name},
    })
}

pub fn claim(cluster: &Cluster, id: &WorkplaceId) -> Value {
    let spec = json!({
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": cluster.storage_size}},
        "storageClassName": cluster.storage_class,
    });
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata(id), "spec": spec})
}

/// The home directory is on the volume, so that a conversation outlives its pod.
pub fn pod(cluster: &Cluster, id: &WorkplaceId) -> Value {
    let volume = match id.is_scratch() {
        true => json!({"name": "work", "emptyDir": {}}),
        false => json!({"name": "work", "persistentVolumeClaim": {"claimName": object_name(id)}}),
    };
    let container = json!({
        "name": CONTAINER,
        "image": cluster.image,
        "command": ["sh", "-c", IDLE],
        "env": [{"name": "HOME", "value": format!("{VOLUME_DIR}/home")}],
        "envFrom": Vec::from_iter(cluster.secrets.iter().map(|name| json!({"secretRef": {"name": name}}))),
        "resources": cluster.resources,
        "volumeMounts": [{"name": "work", "mountPath": VOLUME_DIR}],
    });
    let mut pod = json!({"spec": {
        "containers": [container],
        "volumes": [volume],
        "activeDeadlineSeconds": id.is_scratch().then_some(SCRATCH_SECONDS),
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "securityContext": {"fsGroup": VOLUME_GROUP, "fsGroupChangePolicy": "OnRootMismatch"},
    }});
    cluster.pod_template.iter().for_each(|template| merge(&mut pod, template));
    let fixed = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata(id), "spec": {"restartPolicy": "Never"}});
    merge(&mut pod, &fixed);
    pod["metadata"]["annotations"][DIGEST] = digest(&format!("{pod}{}", claim(cluster, id))).into();
    pod
}

/// Maps merge by key, and lists of named things by name. Anything else is replaced.
fn merge(base: &mut Value, patch: &Value) {
    match (base, patch) {
        (Value::Object(base), Value::Object(patch)) => {
            patch.iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(base), Value::Array(patch)) if patch.iter().all(|item| item["name"].is_string()) => {
            let own = base.len();
            for item in patch {
                match base[..own].iter_mut().find(|old| old["name"] == item["name"]) {
                    Some(old) => merge(old, item),
                    None => base.push(item.clone()),
                }
            }
        }
        (base, patch) => base.clone_from(patch),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_adds_to_the_pod_and_cannot_disguise_it() {
        let template = json!({
            "metadata": {"name": "mine", "labels": {"team": "web", STORE_LABEL: "another"}},
            "spec": {"restartPolicy": "Always", "containers": [{"name": "agent", "env": [{"name": "A"}]}, {"name": "db"}]},
        });
        let cluster = Cluster {
            context: None,
            namespace: None,
            image: "agents".into(),
            resources: None,
            storage_size: "1Gi".into(),
            storage_class: None,
            secrets: Vec::new(),
            pod_template: Some(template),
            command: "coli".into(),
        };
        let pod = pod(&cluster, &WorkplaceId { store: "s".into(), name: "My_app.js-7.19b".into() });
        let (metadata, agent) = (&pod["metadata"], &pod["spec"]["containers"][0]);
        assert!(metadata["name"].as_str().unwrap().starts_with("coli-my-app-js-7-"));
        assert_eq!([&metadata["labels"]["team"], &metadata["labels"][STORE_LABEL]], ["web", "s"]);
        assert_eq!(
            [&agent["image"], &agent["env"][0]["name"], &agent["env"][1]["name"]],
            ["agents", "HOME", "A"]
        );
        assert_eq!([&pod["spec"]["containers"][1]["name"], &pod["spec"]["restartPolicy"]], ["db", "Never"]);
    }
}
