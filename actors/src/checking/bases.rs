//! Prepared bases: checkouts of a base on which the setup and the checks have run.
//!
//! One task at a time works in a base, as its *holder*. The bases of one repository, host and package are a *lineage*,
//! in which each is seeded from the one before, and replaces it.

use std::path::{Path, PathBuf};

use coli_protocol::{SessionId, Timestamp, Workplace};
use coli_providers::Result;
use coli_providers::git::{ReplicaOwner, Replicas};
use serde::{Deserialize, Serialize};

use super::scratch::{Scratch, end_sessions};
use super::{Examiner, Key, Since, Subject, results};
use crate::store::Store;
use crate::support::digest::Digest;
use crate::world::environment::Checkout;
use crate::world::ports;
use crate::world::session_ids::base_session;
use crate::world::site::Site;

/// The workplace that has a host's prepared bases.
pub const BASES_WORKPLACE: &str = "bases";

/// A repository, a host and a package.
type Lineage<'a> = (&'a Path, Option<&'a str>, &'a str);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    pub name: String,
    pub repo: PathBuf,
    pub host: Option<String>,
    pub package: String,
    pub commit: String,
    /// As a result's key has it.
    pub setup: Digest,
    pub dir: PathBuf,
    /// It holds the inventories of its packages. Absent until its setup has succeeded.
    pub git_dir: Option<PathBuf>,
    pub port: u16,
    pub holder: Option<SessionId>,
    /// Checks have been started in it, so it is no longer the commit alone.
    pub is_used: bool,
    pub used_at: Timestamp,
}

impl Base {
    pub fn is_stocked(&self) -> bool {
        self.git_dir.is_some()
    }

    fn lineage(&self) -> Lineage<'_> {
        (&self.repo, self.host.as_deref(), &self.package)
    }

    fn replaces(&self, other: &Self) -> bool {
        self.lineage() == other.lineage() && self.is_stocked() && self.used_at > other.used_at
    }
}

/// Its record goes first, so that nothing is copied from what is left.
pub async fn remove_base(
    name: &str,
    repo: &Path,
    dir: Option<&Path>,
    replicas: Replicas,
    store: &Store,
) -> Result<()> {
    store.forget_base(name).await?;
    replicas.of(ReplicaOwner::base(repo, &store.id().await?, name)).discard(dir).await
}

impl<'a> Examiner<'a> {
    /// Sees to it that `commit` has a prepared base, and runs the checks there unless their results are known.
    pub async fn prepare_base(&self, commit: &str) -> Result<()> {
        let subject = Subject::Base(commit.to_owned());
        let building = self.world.turns.take(&format!("build {:?}", self.lineage())).await;
        let Some((mut base, key)) = self.stock(commit).await? else { return self.release_bases().await };
        if base.holder != Some(base_session(&self.task.key)) {
            return self.release_bases().await;
        }
        let scratch = self.scratch_for(&base).await?;
        scratch.warm_up(&subject).await?;
        drop(building);
        base.is_used = true;
        self.world.registry.store.save_base(&base).await?;
        let turn = self.world.turns.take(&key.to_string()).await;
        let known = self.known(&key, Since::default()).await?;
        if results::of_all(&self.recipe.checks, &known).is_none() {
            scratch.check(&subject, &key, &self.recipe.checks, known).await?;
        }
        drop(turn);
        self.release_bases().await
    }

    /// Ends what the task runs in a base, tears that down, and removes it if it is of no use.
    pub async fn release_bases(&self) -> Result<()> {
        let Self { world, task, .. } = self;
        let session = base_session(&task.key);
        let store = &world.registry.store;
        let mut torn_down = Ok(());
        for mut base in store.bases().await?.into_iter().filter(|base| base.holder.as_ref() == Some(&session))
        {
            // The task has given that host up as lost.
            if base.host.as_deref() != task.host() {
                store.forget_base(&base.name).await?;
                continue;
            }
            let scratch = self.scratch_for(&base).await?;
            end_sessions(world, Some(&scratch.site), &session).await?;
            torn_down = torn_down.and(scratch.tear_down().await);
            // The task may have moved to another repository since.
            let is_replaced = store.bases().await?.iter().any(|it| it.replaces(&base));
            if base.is_stocked()
                && !is_replaced
                && !scratch.site.is_short_of_room(&base.dir, &world.settings()).await?
            {
                base.holder = None;
                store.save_base(&base).await?;
            } else {
                self.remove(&base, &scratch.site).await?;
            }
        }
        end_sessions(world, None, &session).await.and(torn_down)
    }

    /// Returns once no base of its lineage is being set up or built. Waiting is quicker than doing the same beside it.
    pub(super) async fn await_base(&self) {
        if self.recipe.has_something_to_reuse() {
            drop(self.world.turns.take(&format!("build {:?}", self.lineage())).await);
        }
    }

    /// Finds or makes the base, as far as its setup. The task then holds it, if there is more to do in it. `None` if
    /// it cannot be had.
    pub(super) async fn stock(&self, commit: &str) -> Result<Option<(Base, Key)>> {
        let Self { world, task, .. } = self;
        let store = &world.registry.store;
        let subject = Subject::Base(commit.to_owned());
        let key =
            Key { tree: subject.tree(&world.here.git, &task.repo_path).await?, setup: self.setup().await? };
        let name = format!("base-{:.8}", Digest::of(&format!("{:?} {key}", self.lineage())).0);
        let session = base_session(&task.key);
        let _turn = world.turns.take(&format!("stock {:?}", self.lineage())).await;
        let site = self.site_of_bases().await?;
        let known = store.base(&name).await?;
        if let Some(mut base) = known.clone().filter(|base| base.is_stocked())
            && self.scratch_for(&base).await?.replica.owns(&base.dir).await?
        {
            if base.holder.is_none() && !base.is_used {
                base.holder = Some(session);
            }
            base.used_at = Timestamp::now();
            // Its holder alone writes the record.
            if base.holder.as_ref().is_none_or(|holder| *holder == base_session(&task.key)) {
                store.save_base(&base).await?;
            }
            return Ok(Some((base, key)));
        }
        let mut base = match known {
            Some(base) if base.holder.as_ref() == Some(&session) && !base.is_stocked() => base,
            // Its holder has yet to come back after a restart, or to clear away a setup that failed.
            Some(Base { holder: Some(_), git_dir: None, .. }) => return Ok(None),
            _ => match self.begin(name, commit, &key, &site).await? {
                Some(base) => base,
                None => return Ok(None),
            },
        };
        if self.scratch_for(&base).await?.make_ready(&subject, &key).await?.is_some() {
            return Ok(None);
        }
        base.git_dir = Some(self.take_inventories(&site, &base.dir).await?);
        store.save_base(&base).await?;
        for old in
            self.lineage_of_bases().await?.iter().filter(|old| old.name != base.name && old.holder.is_none())
        {
            self.remove(old, &site).await?;
        }
        Ok(Some((base, key)))
    }

    pub(super) async fn lineage_of_bases(&self) -> Result<Vec<Base>> {
        let mut bases = self.world.registry.store.bases().await?;
        bases.retain(|base| base.lineage() == self.lineage());
        Ok(bases)
    }

    /// Records a new base, unless the disk is short of room.
    async fn begin(&self, name: String, commit: &str, key: &Key, site: &Site) -> Result<Option<Base>> {
        let Self { world, task, recipe } = self;
        let store = &world.registry.store;
        let root = site.worktree_root(&task.repo_path, &world.settings()).await?;
        if site.is_short_of_room(&root, &world.settings()).await? {
            return Ok(None);
        }
        let _turn = world.turns.take("ports of bases").await;
        let held = store.bases().await?.into_iter().filter(|base| base.holder.is_some());
        let base = Base {
            repo: task.repo_path.clone(),
            host: task.host().map(str::to_owned),
            package: recipe.layout.package.clone(),
            commit: commit.to_owned(),
            setup: key.setup.clone(),
            dir: root.join(&name),
            port: ports::for_base(&name, &Vec::from_iter(held.map(|base| base.port)), site).await?,
            holder: Some(base_session(&task.key)),
            git_dir: None,
            is_used: false,
            used_at: Timestamp::now(),
            name,
        };
        store.save_base(&base).await?;
        Ok(Some(base))
    }

    async fn remove(&self, base: &Base, site: &Site) -> Result<()> {
        let replicas = self.world.replicas(site, &base.repo, None).await?;
        let store = self.world.registry.store.clone();
        let Base { name, repo, dir, .. } = base.clone();
        let removal = async move { remove_base(&name, &repo, Some(&dir), replicas, &store).await };
        self.world.write_repo(&base.dir, removal).await
    }

    fn lineage(&self) -> Lineage<'_> {
        (&self.task.repo_path, self.task.host(), &self.recipe.layout.package)
    }

    fn workplace_of_bases(&self) -> Option<Workplace> {
        self.task.host().map(|host| Workplace::named(host, BASES_WORKPLACE))
    }

    async fn site_of_bases(&self) -> Result<Site> {
        self.world.provision(self.workplace_of_bases().as_ref()).await
    }

    async fn scratch_for(&self, base: &Base) -> Result<Scratch<'a>> {
        let site = self.site_of_bases().await?;
        let replicas = self.world.replicas(&site, &base.repo, None).await?;
        Ok(Scratch {
            examiner: *self,
            replica: replicas.of(ReplicaOwner::base(&base.repo, &self.world.store_id, &base.name)),
            workplace: self.workplace_of_bases(),
            session: base_session(&self.task.key),
            checkout: Checkout {
                repo: base.repo.clone(),
                dir: base.dir.clone(),
                layout: self.recipe.layout.clone(),
                name: base.name.clone(),
                port: Some(base.port),
            },
            site,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_is_replaced_only_by_a_later_one_of_its_own_lineage() {
        let old = Base {
            name: "base".into(),
            repo: "/app".into(),
            host: None,
            package: String::new(),
            commit: "ba5e".into(),
            setup: Digest::default(),
            dir: "/base".into(),
            git_dir: Some("/git".into()),
            port: 0,
            holder: None,
            is_used: true,
            used_at: Timestamp(1),
        };
        let new = Base { used_at: Timestamp(2), ..old.clone() };
        assert!(new.replaces(&old));
        for other in [
            old.clone(),
            Base { git_dir: None, ..new.clone() },
            Base { repo: "/docs".into(), ..new.clone() },
            Base { host: Some("far".into()), ..new.clone() },
            Base { package: "web".into(), ..new },
        ] {
            assert!(!other.replaces(&old), "{other:?}");
        }
    }
}
