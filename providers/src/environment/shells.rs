//! Each repository's shell. The plain part is in a file, and the rest in memory and in the [vault](super::vault).

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::{Mutex, watch};
use tokio::task::spawn_blocking;

use super::{Shell, Variables, Vault, add_secrets};
use crate::secrets::Secrets;
use crate::{ProviderError, Result};

const FILE: &str = "shells.json";

type ByRepo = BTreeMap<PathBuf, Arc<Shell>>;

pub struct Shells {
    file: PathBuf,
    vault: Vault,
    /// The engine's own variables, for a repository in which no shell has dispatched.
    own: Variables,
    table: watch::Sender<Table>,
    saving: Mutex<()>,
}

#[derive(Default)]
struct Table {
    shells: ByRepo,
    listed: Vec<PathBuf>,
}

impl Table {
    /// The innermost repository of coli's that `dir` is in.
    fn repo_of(&self, dir: &Path) -> Option<&PathBuf> {
        self.shells.keys().chain(&self.listed).filter(|repo| dir.starts_with(repo)).max()
    }

    /// The repository that this shell stands in, if that is another than `repo`.
    fn other_repo(&self, variables: &Variables, repo: &Path) -> Option<&PathBuf> {
        let cwd = Path::new(variables.get("PWD")?);
        let is_in_repo = |other: &PathBuf| other == repo || repo.starts_with(other) && cwd.starts_with(repo);
        self.repo_of(cwd).filter(|other| !is_in_repo(other))
    }
}

impl Shells {
    pub async fn open(state_dir: &Path, vault: Vault, own: Variables) -> Result<Self> {
        let file = state_dir.join(FILE);
        let stored = match tokio::fs::read(&file).await {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(BTreeMap::<PathBuf, Shell>::new()),
            read => read.and_then(|text| Ok(serde_json::from_slice(&text)?)),
        };
        let stored = stored.map_err(|cause| {
            let file = file.display();
            ProviderError::Refused(format!(
                "Cannot read {file}: {cause}. Delete it, and run `coli env update` in each repository."
            ))
        })?;
        let mut held = vault.read().await.unwrap_or_else(|error| {
            tracing::warn!(%error, "the vault cannot be read, so tasks that need a secret will wait for it");
            BTreeMap::new()
        });
        let shells = stored.into_iter().map(|(repo, mut shell)| {
            shell.held = held.remove(&repo).unwrap_or_default();
            shell.recover_from(&own);
            (repo, Arc::new(shell))
        });
        let table = watch::Sender::new(Table { shells: shells.collect(), listed: Vec::new() });
        Ok(Self { file, vault, own, table, saving: Mutex::default() })
    }

    /// Says which repositories the config lists.
    pub fn list(&self, repos: Vec<PathBuf>) {
        self.table.send_modify(|table| table.listed = repos);
    }

    /// Whether a shell has dispatched in `repo`.
    pub fn has(&self, repo: &Path) -> bool {
        self.table.borrow().shells.contains_key(repo)
    }

    pub fn of(&self, repo: &Path) -> Arc<Shell> {
        let table = self.table.borrow();
        match (table.shells.get(repo), table.other_repo(&self.own, repo)) {
            (Some(shell), _) => Arc::clone(shell),
            (None, Some(other)) => Arc::new(Shell::borrowed(&self.own, other, repo)),
            (None, None) => Arc::new(Shell::new(&self.own, vec![repo.to_owned()])),
        }
    }

    /// That of the repository which `dir` is in.
    pub(crate) fn around(&self, dir: &Path) -> Option<Arc<Shell>> {
        let repo = self.table.borrow().repo_of(dir).cloned()?;
        Some(self.of(&repo))
    }

    /// For a shell that dispatches to `repo` from outside it, and stands in `checkout`. One in another project has that
    /// project's variables, so it replaces no shell, and gives only what is personal.
    pub async fn offer(&self, repo: &Path, variables: &Variables, checkout: Option<PathBuf>) -> Result<()> {
        // A repository of dotfiles is no project.
        let is_project =
            |dir: &PathBuf| variables.get("HOME").is_none_or(|home| !Path::new(home).starts_with(dir));
        let other = self.table.borrow().other_repo(variables, repo).cloned().or(checkout.filter(is_project));
        match other {
            None => self.adopt(repo, Shell::new(variables, vec![repo.to_owned()])).await,
            Some(_) if self.has(repo) => self.recover_from(variables).await,
            Some(other) => self.adopt(repo, Shell::borrowed(variables, &other, repo)).await,
        }
    }

    pub async fn adopt(&self, repo: &Path, mut shell: Shell) -> Result<()> {
        self.change(|shells| {
            if let Some(old) = shells.get(repo) {
                shell.succeed(old);
            }
            shells.insert(repo.to_owned(), Arc::new(shell));
        })
        .await
    }

    /// Takes back the lost secrets that these variables have unchanged, for every repository.
    pub async fn recover_from(&self, variables: &Variables) -> Result<()> {
        self.change(|shells| {
            shells.values_mut().for_each(|shell| Arc::make_mut(shell).recover_from(variables))
        })
        .await
    }

    pub async fn follow_move(&self, from: &Path, to: &Path) -> Result<()> {
        self.change(|shells| {
            if let Some(mut shell) = shells.remove(from) {
                Arc::make_mut(&mut shell).follow_move(to);
                shells.entry(to.to_owned()).or_insert(shell);
            }
        })
        .await
    }

    /// Returns once `repo` has another shell than this one, or that has got a secret back.
    pub async fn changed(&self, repo: &Path, shell: &Shell) {
        let mut table = self.table.subscribe();
        let changed = table.wait_for(|table| table.shells.get(repo).is_none_or(|now| **now != *shell)).await;
        drop(changed.expect("this holds the sender"));
    }

    /// Adds every shell's secrets to those that are hidden in output and kept out of commits.
    pub fn add_secrets_to(&self, secrets: &mut Secrets) {
        for shell in self.table.borrow().shells.values() {
            add_secrets(&shell.held, secrets);
        }
    }

    async fn change(&self, change: impl FnOnce(&mut ByRepo)) -> Result<()> {
        let _saving = self.saving.lock().await;
        let before = self.table.borrow().shells.clone();
        let mut shells = before.clone();
        change(&mut shells);
        if shells == before {
            return Ok(());
        }
        self.save(&before, &shells)
            .await
            .map_err(|cause| ProviderError::file("write", &self.file, &cause))?;
        self.table.send_modify(|table| table.shells = shells);
        Ok(())
    }

    /// The vault is emptied of a replaced shell's values first, so that no crash can pair them with the new shell.
    async fn save(&self, before: &ByRepo, shells: &ByRepo) -> io::Result<()> {
        let text = serde_json::to_vec(shells)?;
        if text != serde_json::to_vec(before)? {
            self.hold(shells.iter().filter(|(repo, shell)| before.get(*repo) == Some(shell))).await;
            let file = self.file.clone();
            spawn_blocking(move || coli_os::write_durably(&file, text.as_slice())).await??;
        }
        self.hold(shells.iter()).await;
        Ok(())
    }

    async fn hold(&self, shells: impl Iterator<Item = (&PathBuf, &Arc<Shell>)>) {
        let with_secrets = shells.filter(|(_, shell)| !shell.secret_names().is_empty());
        let held = with_secrets.map(|(repo, shell)| (repo.clone(), shell.held.clone())).collect();
        if let Err(error) = self.vault.write(&held).await {
            tracing::warn!(%error, "the vault cannot be written, so a restart will lose the shells' secrets");
        }
    }
}
