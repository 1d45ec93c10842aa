//! Everything that coli asks of git. No other module builds a git command line.

mod changes;
mod checkout;
mod checkpoint;
mod combining;
mod command;
mod commit;
mod diff;
mod furnish;
mod history;
mod leaks;
mod marks;
mod merge;
mod names;
mod planning;
mod progress;
mod raw;
mod release;
mod remotes;
mod replica;
mod repository;
mod restore;
mod status;
mod submodules;
mod sync;
mod transfer;
mod trial;
mod untracked;
mod untrusted;
mod version;
mod worktree;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;

pub use self::changes::{Changes, FileChange};
pub use self::checkpoint::Checkpointed;
pub use self::combining::{Combined, TrialMerge};
pub use self::commit::Committed;
pub use self::diff::DIFF_LIMIT;
pub use self::marks::Tenant;
pub(crate) use self::merge::Merge;
pub use self::names::branch_name;
pub use self::planning::PlanTenant;
pub use self::progress::WorkSoFar;
pub use self::release::Linked;
pub use self::remotes::{Remote, RemoteUrl};
pub use self::replica::Replica;
pub use self::repository::Repository;
pub use self::restore::{Cut, CutFrom};
pub use self::transfer::Login;
pub use self::trial::trial_dir;
pub use self::untracked::LeftBy;
pub use self::untrusted::ReviewTenant;
pub use self::version::{GitVersion, MINIMUM_VERSION};
pub use self::worktree::{CHECKLIST_FILE, Worktree, WorktreeRequest};
use crate::host::Host;
use crate::{ProviderError, Result};

/// The most that is read of one of git's own small files.
const FILE_LIMIT: u64 = 8 << 20;

/// git on one host.
#[derive(Clone)]
pub struct Git {
    host: Arc<dyn Host>,
    marker: Option<PathBuf>,
    is_new_enough: Arc<OnceCell<()>>,
}

impl Git {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self { host, marker: None, is_new_enough: Arc::default() }
    }

    /// Marks its processes and their hooks as a runner's are marked, so that [`Host::end_runner`] finds
    /// those that a crash or a cancel has left.
    #[must_use]
    pub fn marked(&self, marker: PathBuf) -> Self {
        Self { marker: Some(marker), ..self.clone() }
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        self.host.exists(path).await.map_err(|cause| ProviderError::file("look at", path, &cause))
    }

    /// A file that is not there reads as empty.
    async fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let content = self.host.read(path, FILE_LIMIT).await;
        Ok(content.map_err(|cause| ProviderError::file("read", path, &cause))?.unwrap_or_default())
    }

    async fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        self.host.write(path, content).await.map_err(|cause| ProviderError::file("write", path, &cause))
    }

    async fn remove_dir(&self, path: &Path) -> Result<()> {
        self.host.remove_dir(path).await.map_err(|cause| ProviderError::file("remove", path, &cause))
    }
}

/// A branch's full name, which no tag or option can be mistaken for.
pub(crate) fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// Paths as git reads them with `-z`.
fn nul_terminated(paths: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_ref().as_bytes(), b"\0"].concat()).collect()
}

/// The paths in what git wrote with `-z`.
fn paths_in(listing: &[u8]) -> impl Iterator<Item = &OsStr> {
    listing.split(|byte| *byte == 0).filter(|path| !path.is_empty()).map(OsStr::from_bytes)
}

/// That is how git lists a repository that lies untracked inside another.
fn is_directory(listed: &OsStr) -> bool {
    listed.as_bytes().ends_with(b"/")
}
