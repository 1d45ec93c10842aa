//! Starting a checkout from a copy of a prepared base's dependencies and build output.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coli_providers::git::Replica;
use coli_providers::host::{Action, Host, Seed};
use coli_providers::manifest::{Reuse, is_install_input};
use coli_providers::{ProviderError, Result};
use coli_runtimes::runner::Check;

use super::scratch::queue_for;
use super::{Base, Examiner};
use crate::store::Store;
use crate::support::digest::Digest;
use crate::world::environment::Checkout;
use crate::world::site::Site;

const CARGO_PROFILES: [&str; 2] = ["debug", "release"];
/// In a git directory. A copy is made there, and gets its place only once it is whole.
const STAGING_DIR: &str = "coli-seed";

impl Examiner<'_> {
    /// For the task's own worktree. Gives what is left of the setup.
    pub async fn seed_worktree(&self, checkout: &Checkout, base: Option<&str>) -> Result<Option<Check>> {
        let Self { world, task, recipe } = self;
        let is_plain = !recipe.has_declared_preparation(&world.settings(), &task.repo_path);
        // The base's install is the very one that the worktree needs, and it serves every later task.
        if let Some(commit) = base
            && is_plain
            && !recipe.reuse.dependencies.is_empty()
            && let Err(error) = self.stock(commit).await
        {
            tracing::warn!(task = %task.key, %error, "a worktree is set up without a prepared base");
        }
        let site = world.provision(task.workplace.as_ref()).await?;
        let replica = world.replica(&site, &task.key, &task.repo_path).await?;
        self.seed(&site, &replica, checkout, &self.setup().await?).await
    }

    /// For a base whose setup has just succeeded. Gives its git directory, which has them.
    pub(super) async fn take_inventories(&self, site: &Site, base: &Path) -> Result<PathBuf> {
        let git_dir = site.git.git_dir(base).await?;
        let dirs = self.recipe.reuse.dependencies.iter();
        let edits = dirs.map(|dir| Action::InventoryOf(base.join(dir)).at(inventory_file(&git_dir, dir)));
        if let Err(error) = site.host.edit(edits.collect()).await {
            tracing::warn!(%error, "a prepared base has no packages to copy");
        }
        Ok(git_dir)
    }

    /// Copies what is safe to copy, and gives what is left of the setup.
    pub(super) async fn seed(
        &self,
        site: &Site,
        replica: &Replica,
        checkout: &Checkout,
        setup: &Digest,
    ) -> Result<Option<Check>> {
        let Self { world, recipe, .. } = self;
        let whole = recipe.setup.clone();
        if !recipe.has_something_to_reuse() || site.is_short_of_room(&checkout.dir, &world.settings()).await?
        {
            return Ok(whole);
        }
        let mut bases = self.lineage_of_bases().await?;
        bases.retain(|base| base.is_stocked() && base.setup == *setup && base.dir != checkout.dir);
        let Some(base) = bases.into_iter().max_by_key(|base| base.used_at) else { return Ok(whole) };
        let Some(commit) = replica.commits_of(&[&base.commit]).await?.pop() else { return Ok(whole) };
        let altered = site.git.altered_since(&checkout.dir, &commit).await?;
        let has_same_inputs = !altered.iter().any(|path| is_install_input(path));
        let copying = Copying {
            host: Arc::clone(&site.host),
            store: world.registry.store.clone(),
            staging: site.git.git_dir(&checkout.dir).await?.join(STAGING_DIR),
            to: checkout.dir.clone(),
            base,
        };
        let reuse = recipe.reuse.clone();
        let copying = async move { copying.all(&reuse, has_same_inputs).await };
        let is_complete = world.write_repo(&queue_for(site, checkout), copying).await?;
        Ok(match is_complete {
            true => whole
                .zip(recipe.reuse.setup_after_copy.clone())
                .map(|(whole, command)| Check { command, ..whole }),
            false => whole,
        })
    }
}

fn inventory_file(git_dir: &Path, dir: &str) -> PathBuf {
    git_dir.join(format!("coli-inventory-{:.8}", Digest::of(dir).0))
}

struct Copying {
    host: Arc<dyn Host>,
    store: Store,
    base: Base,
    staging: PathBuf,
    to: PathBuf,
}

impl Copying {
    /// Says whether the checkout now has all that the base's install gave.
    async fn all(&self, reuse: &Reuse, has_same_inputs: bool) -> Result<bool> {
        let Some(git_dir) = &self.base.git_dir else { return Ok(false) };
        let mut is_complete = has_same_inputs;
        for dir in &reuse.dependencies {
            let seed = Seed::Packages { inventory: inventory_file(git_dir, dir) };
            is_complete = is_complete && self.one(dir, seed).await?;
        }
        // Cargo tells for itself which of the dependencies still fit.
        if let Some(workspace) = &reuse.cargo {
            for profile in CARGO_PROFILES {
                let dir = Path::new(workspace).join("target").join(profile);
                self.one(&dir.to_string_lossy(), Seed::CargoProfile { workspace: workspace.clone() }).await?;
            }
        }
        Ok(is_complete)
    }

    /// Says whether it was copied. A copy only saves time, so one that fails is done without.
    async fn one(&self, dir: &str, seed: Seed) -> Result<bool> {
        let place = self.to.join(dir);
        let copying = async {
            if !self.host.exists(&self.base.dir.join(dir)).await? || self.host.exists(&place).await? {
                return Ok(false);
            }
            let copy = Action::SeedFrom { checkout: self.base.dir.clone(), dir: dir.to_owned(), seed };
            self.host.edit(vec![Action::Remove.at(&self.staging), copy.at(&self.staging)]).await?;
            self.host.exists(&self.staging).await
        };
        let is_copied = copying.await.unwrap_or_else(|error: io::Error| {
            tracing::warn!(%error, "a checkout does without its copy of the prepared base");
            false
        });
        // A base's record goes before its files do.
        let is_whole =
            is_copied && self.store.base(&self.base.name).await?.is_some_and(|base| base.is_stocked());
        let edit = match is_whole {
            true => Action::MoveFrom(self.staging.clone()).at(&place),
            false => Action::Remove.at(&self.staging),
        };
        self.host.edit(vec![edit]).await.map_err(|cause| ProviderError::file("copy to", &place, &cause))?;
        Ok(is_whole)
    }
}
