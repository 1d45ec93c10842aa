//! The hosts that a configuration names.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError};

use coli_actors::HostSettings;
use coli_providers::host::{Cluster, Hosting, KubernetesHosting, SshHosting};

use super::Accounts;
use crate::config::{Config, HostConfig, HostKind};

impl Accounts {
    /// A host that is reached as before keeps its links through a reload.
    pub fn hosts(&self, config: &Config) -> BTreeMap<String, HostSettings> {
        let mut known = self.hosts.lock().unwrap_or_else(PoisonError::into_inner);
        let before = std::mem::take(&mut *known);
        let hosts = config.hosts.iter().map(|(name, host)| {
            let same = before.iter().find(|(old, _)| old.kind == host.kind && old.command == host.command);
            let hosting = same.map_or_else(|| self.hosting(host.clone()), |(_, hosting)| Arc::clone(hosting));
            known.push((host.clone(), Arc::clone(&hosting)));
            (name.clone(), HostSettings { concurrency: host.concurrency, hosting })
        });
        hosts.collect()
    }

    fn hosting(&self, HostConfig { kind, command, .. }: HostConfig) -> Arc<dyn Hosting> {
        let local = Arc::clone(&self.host);
        match kind {
            HostKind::Ssh { destination, root } => {
                Arc::new(SshHosting::new(local, destination, command, &root))
            }
            HostKind::Kubernetes(config) => {
                let cluster = Cluster {
                    context: config.context,
                    namespace: config.namespace,
                    image: config.image,
                    resources: config.resources,
                    storage_size: config.storage_size,
                    storage_class: config.storage_class,
                    secrets: config.secrets,
                    pod_template: config.pod_template,
                    command,
                };
                Arc::new(KubernetesHosting::new(local, cluster))
            }
        }
    }
}
