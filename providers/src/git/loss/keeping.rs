//! Keeping a copy on the daemon's machine, and saying where.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::Stake;
use crate::Result;
use crate::git::Replica;
use crate::git::carrying::Purpose;
use crate::git::names::numbered;
use crate::git::replica::{Addition, Found};
use crate::host::Action;

/// Something that the operator has to be told of their files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    pub words: String,
    /// The directory that has the copies, if any were made.
    pub kept_in: Option<PathBuf>,
}

/// Tells the operator. Nothing is removed or overwritten until this has succeeded.
#[async_trait]
pub trait Witness: Send + Sync {
    async fn hear(&self, notice: Notice) -> Result<()>;
}

#[derive(Clone)]
pub struct Keeper {
    /// Each set of copies gets a directory in this one. coli never removes those.
    pub dir: PathBuf,
    pub witness: Arc<dyn Witness>,
}

struct Log;

#[async_trait]
impl Witness for Log {
    async fn hear(&self, Notice { words, .. }: Notice) -> Result<()> {
        tracing::warn!("{words}");
        Ok(())
    }
}

impl Keeper {
    /// For a worktree that nobody is told of.
    pub fn logging(dir: PathBuf) -> Self {
        Self { dir, witness: Arc::new(Log) }
    }
}

impl Replica {
    /// `found` is the replica of the stake's commits, and `occasion` goes on from "kept".
    pub(super) async fn keep(
        &self,
        worktree: &Path,
        found: Option<&Found>,
        stake: &Stake,
        purpose: Purpose,
        occasion: &str,
    ) -> Result<()> {
        if stake.is_empty() {
            return Ok(());
        }
        let (home, there) = (&self.home, &self.there);
        let place = self.place_to_keep(worktree).await?;
        // An edited `.env` is as secret as its original.
        home.edit(vec![Action::MakeDir { mode: 0o700 }.at(&place)]).await?;
        there.carry(worktree, &stake.files, home, &place, purpose).await?;
        if let Some(found) = found.filter(|_| !stake.commits.is_empty()) {
            let files = self.pack_up(found, &stake.commits).await?;
            there.carry(&found.git_dir(), &files, home, &place.join(".coli"), Purpose::Copy).await?;
        }
        let added = Addition::files(&stake.additions).into_iter();
        home.edit(added.map(|(name, file)| file.at(place.join(".coli/git").join(name))).collect()).await?;
        let words = format!("{} has what coli kept {occasion}: {}.", place.display(), stake.names());
        self.keeper.witness.hear(Notice { words, kept_in: Some(place) }).await
    }

    async fn place_to_keep(&self, worktree: &Path) -> Result<PathBuf> {
        let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        let name = format!("{}-{time}", worktree.file_name().unwrap_or_default().display());
        let mut number = 1;
        while self.home.exists(&self.keeper.dir.join(numbered(&name, number))).await? {
            number += 1;
        }
        Ok(self.keeper.dir.join(numbered(&name, number)))
    }
}
