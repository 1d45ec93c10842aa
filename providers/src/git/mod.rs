//! Everything that coli asks of git. No other module builds a git command line.

mod advancing;
mod applying;
mod authoring;
mod carrying;
mod changes;
mod checkout;
mod checkpoint;
mod combining;
mod command;
mod commit;
mod copies;
mod diff;
mod extras;
mod files;
mod history;
mod ignored;
mod inheriting;
mod leaks;
mod loss;
mod names;
mod owner;
mod portability;
mod progress;
mod quarantine;
mod raw;
mod remotes;
mod replica;
mod repository;
mod restore;
mod status;
mod submodules;
mod sync;
mod transfer;
mod trees;
mod turns;
mod untracked;
mod version;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;

pub use self::applying::{Applied, OwnWork};
pub(crate) use self::authoring::Addition;
pub use self::authoring::Author;
pub use self::changes::{Changes, FileChange};
pub use self::checkpoint::Checkpointed;
pub use self::combining::{Combined, TrialMerge};
pub use self::commit::Committed;
pub use self::diff::DIFF_LIMIT;
use self::inheriting::Inherits;
pub use self::loss::{Keeper, Notice, Witness};
pub use self::names::branch_name;
pub use self::owner::{ReplicaOwner, TaskInRepo};
pub use self::portability::Audience;
pub use self::progress::WorkSoFar;
pub use self::remotes::{Remote, RemoteUrl};
pub use self::replica::{
    CHECKLIST_FILE, Condition, Depot, Drift, Effort, Intake, Lag, Listed, Replica, Replicas, TaskReplica,
    Worktree, WorktreeRequest,
};
pub use self::repository::Repository;
pub use self::restore::{Cut, CutFrom};
pub use self::trees::TOO_LARGE;
pub use self::turns::Turns;
use crate::host::{Host, RUNNER_VARIABLE};
use crate::http::Secret;

/// The most that is read of one of git's own small files.
const FILE_LIMIT: u64 = 8 << 20;

/// git on one host.
#[derive(Clone)]
pub struct Git {
    host: Arc<dyn Host>,
    /// For every run, each as `key=value`.
    settings: Vec<&'static str>,
    variables: Vec<(OsString, OsString)>,
    inherits: Inherits,
    /// A password for one origin, such as `https://github.com`.
    login: Option<(String, Secret)>,
    version: Arc<OnceCell<String>>,
    turns: Arc<Turns>,
}

impl Git {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self {
            host,
            settings: Vec::new(),
            variables: Vec::new(),
            inherits: Inherits::Fixed(Arc::default()),
            login: None,
            version: Arc::default(),
            turns: Arc::default(),
        }
    }

    /// Marks its processes and their hooks as a runner's are marked, so that [`Host::end_runner`] finds
    /// those that a crash or a cancel has left.
    #[must_use]
    pub fn marked(&self, marker: PathBuf) -> Self {
        self.with_variable(RUNNER_VARIABLE, &marker)
    }

    #[must_use]
    pub fn without_hooks(&self) -> Self {
        self.with_settings(&["core.hooksPath=/dev/null"])
    }

    /// Goes by the repository's own config, with its hooks.
    fn as_configured(&self) -> Self {
        Self { settings: Vec::new(), ..self.clone() }
    }

    /// Acts on the repository that has this git directory, wherever it is run.
    pub(crate) fn in_repository(&self, git_dir: &Path) -> Self {
        self.with_variable("GIT_DIR", git_dir)
    }

    fn with_settings(&self, settings: &[&'static str]) -> Self {
        let mut git = self.clone();
        git.settings.extend(settings);
        git
    }

    fn with_variable(&self, name: &str, value: &Path) -> Self {
        let mut git = self.clone();
        git.variables.push((name.into(), value.into()));
        git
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

/// The command in an entry of a reflog, such as `commit` in "commit (amend): Add a flag".
fn reflog_verb(reason: &str) -> &str {
    reason.split([':', ' ']).next().unwrap_or_default()
}
