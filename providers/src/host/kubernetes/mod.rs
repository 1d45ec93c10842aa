//! A cluster that the user's own `kubectl` reaches. Each workplace is a volume claim, and a pod while it is needed.

mod manifests;
mod pod_state;

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use coli_os::Transport;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use self::manifests::{CONTAINER, DIGEST, STORE_LABEL, VOLUME_DIR, WORKPLACE, object_name};
use self::pod_state::PodState;
use super::link::{Dial, Link};
use super::workplaces::unreachable;
use super::{Connected, Host, HostCommand, WorkplaceId, Workplaces};

const REQUEST_LIMIT: Duration = Duration::from_secs(45);

/// After this long, the caller hears what a pod waits for.
const QUIET_WAIT: Duration = Duration::from_secs(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(500);
const REMOVAL_LIMIT: Duration = Duration::from_mins(2);

/// Where cgroups v2 and v1 count the processes that were killed for want of memory.
const MEMORY_EVENTS: [&str; 2] = ["/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"];

/// A `kubernetes` host, as the config has it.
#[derive(Debug, Clone)]
pub struct Cluster {
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub image: String,
    pub resources: Option<Value>,
    pub storage_size: String,
    pub storage_class: Option<String>,
    pub secrets: Vec<String>,
    pub pod_template: Option<Value>,
    /// Starts `coli` in the pod.
    pub command: String,
}

pub struct KubernetesHosting {
    local: Arc<dyn Host>,
    cluster: Cluster,
    /// By the pod's name.
    dials: Mutex<HashMap<String, Arc<Dial>>>,
}

impl KubernetesHosting {
    pub fn new(local: Arc<dyn Host>, cluster: Cluster) -> Self {
        Self { local, cluster, dials: Mutex::default() }
    }

    fn arguments(&self, rest: &[&str]) -> Vec<String> {
        let context = self.cluster.context.iter().map(|name| format!("--context={name}"));
        let namespace = self.cluster.namespace.iter().map(|name| format!("--namespace={name}"));
        context.chain(namespace).chain(rest.iter().map(|word| (*word).to_owned())).collect()
    }

    /// Any failure counts as an outage: a quota, a login and a permission can all come back.
    async fn kubectl(&self, args: &[&str], input: Option<&Value>) -> io::Result<Vec<u8>> {
        let command = HostCommand {
            program: "kubectl".into(),
            args: self.arguments(args).into_iter().map(Into::into).collect(),
            stdin: input.map(|object| object.to_string().into()).unwrap_or_default(),
            ..HostCommand::default()
        };
        let output = self.local.run(command, REQUEST_LIMIT).await.map_err(unreachable)?;
        let words = String::from_utf8_lossy(&output.stderr);
        if output.status.success() || words.contains("(AlreadyExists)") {
            return Ok(output.stdout);
        }
        // What comes before is its client library's log.
        let verdict = words.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it failed");
        Err(unreachable(format!("kubectl says: {}", verdict.trim_end_matches('.'))))
    }

    async fn get(&self, kind: &str, name: &str) -> io::Result<Option<Value>> {
        let found = self.kubectl(&["get", kind, name, "--ignore-not-found", "--output=json"], None).await?;
        Ok((!found.is_empty()).then(|| serde_json::from_slice(&found)).transpose()?)
    }

    async fn create(&self, object: &Value) -> io::Result<()> {
        self.kubectl(&["create", "--filename=-"], Some(object)).await.map(drop)
    }

    async fn delete(&self, kinds: &str, name: &str) -> io::Result<()> {
        self.dials.lock().remove(name);
        self.kubectl(&["delete", kinds, name, "--ignore-not-found", "--wait=false"], None).await.map(drop)
    }

    fn transport(&self, pod: &str) -> Transport {
        let exec = |flags| {
            let args = self.arguments(&["exec", flags, "--container", CONTAINER, pod, "--"]);
            [vec!["kubectl".to_owned()], args].concat()
        };
        Transport::Prefix { piped: exec("-i"), at_terminal: exec("-it") }
    }
}

#[async_trait]
impl Workplaces for KubernetesHosting {
    /// A workplace's pods all have one name, so the cluster itself admits no second before the first is gone.
    async fn provision(&self, id: &WorkplaceId) -> io::Result<()> {
        let (name, deadline) = (object_name(id), Instant::now() + QUIET_WAIT);
        if self.dials.lock().get(&name).is_some_and(|dial| dial.is_open()) {
            return Ok(());
        }
        let wanted = manifests::pod(&self.cluster, id);
        let digest = |pod: &Value| pod["metadata"]["annotations"][DIGEST].clone();
        loop {
            let pod = self.get("pod", &name).await?;
            let waits_for = match pod.as_ref().map(PodState::of) {
                None => {
                    let claim = self.get("persistentvolumeclaim", &name).await?;
                    if claim.is_none() && !id.is_scratch() {
                        self.create(&manifests::claim(&self.cluster, id)).await?;
                    }
                    if claim.is_some_and(|claim| claim["metadata"]["deletionTimestamp"].is_string()) {
                        "waits for its old claim to be deleted".to_owned()
                    } else {
                        self.create(&wanted).await?;
                        "is being created".to_owned()
                    }
                }
                Some(PodState::Running) => return Ok(()),
                // The config has changed, most likely to mend what holds it up.
                Some(PodState::Coming(_) | PodState::Stuck(_))
                    if pod.as_ref().map(digest) != Some(digest(&wanted)) =>
                {
                    // A claim that has never been bound holds nothing.
                    let claim = self.get("persistentvolumeclaim", &name).await?;
                    let is_unbound = claim.is_some_and(|claim| claim["status"]["phase"] == "Pending");
                    self.delete(if is_unbound { "pod,persistentvolumeclaim" } else { "pod" }, &name).await?;
                    "is being replaced".to_owned()
                }
                Some(PodState::Coming(words)) => words,
                Some(PodState::Going) => "is being deleted".to_owned(),
                Some(PodState::Stuck(words)) => return Err(unreachable(format!("the pod {name} {words}"))),
                Some(PodState::Ended(words)) => {
                    self.delete("pod", &name).await?;
                    return Err(unreachable(format!("the pod {name} {words}")));
                }
            };
            if Instant::now() > deadline {
                return Err(io::Error::new(ErrorKind::WouldBlock, format!("the pod {name} {waits_for}")));
            }
            sleep(LOOK_INTERVAL).await;
        }
    }

    async fn connect(&self, id: &WorkplaceId) -> io::Result<Connected> {
        let (name, command) = (object_name(id), &self.cluster.command);
        let (transport, dial) =
            (self.transport(&name), Arc::clone(self.dials.lock().entry(name).or_default()));
        let link = dial.link(Link::open(&transport, command, self.local.environment())).await?;
        Ok(Connected {
            dir: Path::new(VOLUME_DIR).join(&id.name),
            shared_dir: None,
            program: link.greeting.program.clone(),
            version: link.greeting.version.clone(),
            entrance: (transport.clone(), command.clone()),
            transport,
            host: link,
        })
    }

    fn closes_at_rest(&self) -> bool {
        true
    }

    async fn rest(&self, id: &WorkplaceId) -> io::Result<()> {
        self.delete("pod", &object_name(id)).await
    }

    async fn remove(&self, id: &WorkplaceId) -> io::Result<()> {
        let (name, deadline) = (object_name(id), Instant::now() + REMOVAL_LIMIT);
        self.delete("pod,persistentvolumeclaim", &name).await?;
        while self.get("pod,persistentvolumeclaim", &name).await?.is_some() {
            if Instant::now() > deadline {
                return Err(unreachable(format!("the cluster has not finished deleting {name}")));
            }
            sleep(LOOK_INTERVAL).await;
        }
        Ok(())
    }

    async fn list(&self, store: &str) -> io::Result<Vec<String>> {
        let selector = format!("--selector={STORE_LABEL}={store}");
        let found =
            self.kubectl(&["get", "pod,persistentvolumeclaim", &selector, "--output=json"], None).await?;
        let found: Value = serde_json::from_slice(&found)?;
        let objects = found["items"].as_array().into_iter().flatten();
        let names = objects.filter_map(|object| object["metadata"]["annotations"][WORKPLACE].as_str());
        Ok(BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect())
    }

    /// The kernel may kill one process and leave the pod running, which Kubernetes never hears of.
    async fn cause_of_death(&self, id: &WorkplaceId) -> Option<String> {
        let host = self.connect(id).await.ok()?.host;
        for file in MEMORY_EVENTS {
            let events = host.read(Path::new(file), 4096).await.ok()?.unwrap_or_default();
            let events = String::from_utf8_lossy(&events);
            if events.lines().any(|line| line.strip_prefix("oom_kill ").is_some_and(|count| count != "0")) {
                return Some(format!("The pod {} {}.", object_name(id), pod_state::OUT_OF_MEMORY));
            }
        }
        None
    }
}
