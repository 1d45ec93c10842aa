//! Reading what a lender has to lend.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::try_join;

use super::config::Config;
use super::hooks::Hooks;
use crate::Result;
use crate::git::Git;
use crate::host::Stamp;

/// Encrypting filters keep their keys here, in a git directory.
const KEY_DIRS: [&str; 2] = ["git-crypt/keys", "crypt"];

/// When one of these files changes in the lender's git directory, a loan is out of date.
#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Signs {
    config: Option<Stamp>,
    /// `git gc` writes it before it prunes.
    pub packed_refs: Option<Stamp>,
}

/// A checkout, as far as it can be lent.
pub(super) struct Loan {
    pub dir: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub config: Config,
    pub hooks: Hooks,
    /// Each ref's object.
    pub refs: BTreeMap<String, String>,
    /// Each symbolic ref's target.
    pub aliases: BTreeMap<String, String>,
    /// From before anything was read.
    pub signs: Signs,
}

impl Git {
    pub(super) async fn survey_loan(&self, dir: &Path) -> Result<Loan> {
        let signs = self.signs_of(dir).await?;
        // The remotes' branches are listed apart, so that a great many of them crowd no tag out of the output.
        let refs = self.command(dir, "for-each-ref").arg("--format=%(objectname) %(refname) %(symref)");
        let remotes = refs.clone();
        let (config, refs, remotes, git_dir, common_dir) = try_join!(
            self.config(dir),
            refs.args(["refs/heads", "refs/notes", "refs/replace", "refs/tags"]).run_for_excerpt(),
            remotes.arg("refs/remotes").run_for_excerpt(),
            self.git_dir(dir),
            self.common_dir(dir)
        )?;
        let hooks = self.survey_hooks(dir, &common_dir, &config).await?;

        let (mut plain, mut aliases) = (BTreeMap::new(), BTreeMap::new());
        for line in refs.text().lines().chain(remotes.text().lines()) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                [object, name, ""] => plain.insert(name.to_owned(), object.to_owned()),
                [_, name, target] => aliases.insert(name.to_owned(), target.to_owned()),
                _ => None,
            };
        }
        Ok(Loan { dir: dir.to_owned(), git_dir, common_dir, config, hooks, refs: plain, aliases, signs })
    }

    pub(super) async fn signs_of(&self, dir: &Path) -> Result<Signs> {
        let common_dir = self.common_dir(dir).await?;
        let found = self.inspect(&["config", "packed-refs"].map(|name| common_dir.join(name))).await?;
        let mut stamps = found.into_iter().map(|found| Some(found?.stamp));
        Ok(Signs { config: stamps.next().flatten(), packed_refs: stamps.next().flatten() })
    }

    /// The keys that `loan` has, each by its path from a git directory.
    pub(super) async fn keys_of(&self, loan: &Loan) -> Result<Vec<(String, PathBuf)>> {
        let mut keys = BTreeMap::new();
        for dir in [&loan.common_dir, &loan.git_dir] {
            for name in KEY_DIRS {
                let files = self.list(&dir.join(name), 1).await?.into_iter().filter(|(_, it)| !it.is_dir());
                let paths = files.map(|(file, _)| Path::new(name).join(file));
                keys.extend(paths.map(|path| (path.to_string_lossy().into_owned(), dir.join(path))));
            }
        }
        Ok(keys.into_iter().collect())
    }
}
