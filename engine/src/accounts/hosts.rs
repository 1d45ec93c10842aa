//! The hosts that a configuration names.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use coli_actors::HostSettings;
use coli_providers::host::{Cluster, KubernetesHosting, SshHosting, Workplaces};
use serde_json::Value;

use super::Accounts;
use crate::config::{Config, HostConfig};

impl Accounts {
    /// A host that is reached as before keeps its links through a reload.
    pub fn hosts(&self, config: &Config) -> BTreeMap<String, HostSettings> {
        let mut known = self.hosts.lock();
        let before = std::mem::take(&mut *known);
        let mut hosts = BTreeMap::new();
        for (name, host) in &config.hosts {
            let same = before.iter().find(|(old, _)| is_reached_alike(old, host));
            let kept = same.map(|(_, workplaces)| Arc::clone(workplaces));
            if let Some(workplaces) = kept.or_else(|| self.workplaces(host.clone())) {
                known.push((host.clone(), Arc::clone(&workplaces)));
                hosts.insert(name.clone(), HostSettings { concurrency: host.concurrency, workplaces });
            }
        }
        hosts
    }

    /// Only a host that was not read from a file can lack a way to be reached.
    fn workplaces(&self, host: HostConfig) -> Option<Arc<dyn Workplaces>> {
        let local = Arc::clone(&self.host);
        let Some(config) = host.kubernetes else {
            let root = host.root.as_deref().unwrap_or(HostConfig::DEFAULT_ROOT);
            return Some(Arc::new(SshHosting::new(local, host.ssh?, host.command, Path::new(root))));
        };
        let cluster = Cluster {
            context: config.context,
            namespace: config.namespace,
            image: config.image,
            resources: config.resources.map(Value::from_iter),
            storage_size: config.storage.size,
            storage_class: config.storage.class,
            secrets: config.secrets,
            pod_template: config.pod_template.map(Value::from_iter),
            command: host.command,
        };
        Some(Arc::new(KubernetesHosting::new(local, cluster)))
    }
}

fn is_reached_alike(old: &HostConfig, new: &HostConfig) -> bool {
    old.ssh == new.ssh
        && old.root == new.root
        && old.kubernetes == new.kubernetes
        && old.command == new.command
}
