//! Reading a recipe from commits of the operator's repository, so that no agent chooses its own checks.

use std::path::{Path, PathBuf};

use coli_config::RepoFile;
use coli_providers::git::{Git, TOO_LARGE};
use coli_providers::host::Host;
use coli_providers::manifest::{self, Directory};
use coli_providers::{ProviderError, Result};

use super::{Answered, REPO_FILE, Recipe, joined};
use crate::settings::RepoSettings;
use crate::support::digest::Digest;

/// In the state directory.
const ANSWERS_DIR: &str = "commands";
const ANSWER_LIMIT: u64 = 1 << 20;

/// Reads the text of a `.coli.toml` that has this path, or says what is wrong with it.
pub type RepoFileReader = fn(&Path, &str) -> Result<RepoFile, String>;

/// The recipes of one repository.
pub struct Recipes<'a> {
    pub git: &'a Git,
    pub host: &'a dyn Host,
    pub state_dir: &'a Path,
    pub repo: &'a Path,
    pub options: &'a RepoSettings,
    pub reader: RepoFileReader,
}

impl Recipes<'_> {
    /// For the package around `dir`. `.coli.toml` is as the base has it at `tip`, and the manifests are those of
    /// `start`, where the work leaves the base.
    pub(crate) async fn read(&self, dir: &str, tip: &str, start: &str) -> Result<Recipe> {
        let at_start = self.git.directories(self.repo, start, dir, REPO_FILE).await?;
        let at_tip = if tip == start {
            None
        } else {
            Some(self.git.directories(self.repo, tip, dir, REPO_FILE).await?)
        };
        let file = at_tip.as_ref().unwrap_or(&at_start).iter().find(|dir| dir.texts.contains_key(REPO_FILE));
        let with_manifest = manifest::package(&at_start);
        let package = file
            .map(|dir| dir.path.as_str())
            .filter(|dir| dir.len() > with_manifest.len())
            .unwrap_or(with_manifest);
        let file = file.map(|dir| self.file_in(dir)).transpose();
        let problem = file.as_ref().err().cloned();
        let mut recipe =
            Recipe::of(package, self.options, file.unwrap_or_default(), manifest::imply(&at_start));
        recipe.commit = start.to_owned();
        recipe.problem = problem;
        recipe.heed(self.answered(package).await?);
        Ok(recipe)
    }

    /// As a new task would have it, going by what was last fetched. A base that does not exist implies nothing.
    pub async fn of_base(&self, dir: &str) -> Result<Recipe> {
        let base = match self.options.pr_base.as_ref().or(self.options.default_branch.as_ref()) {
            Some(base) => base.clone(),
            None => self.git.discover(self.repo).await?.default_branch,
        };
        let remote = self.options.remote.as_deref().unwrap_or("origin");
        let on_forge = match self.options.forge {
            Some(_) => self.git.commit_at_home(self.repo, &format!("refs/remotes/{remote}/{base}")).await?,
            None => None,
        };
        match on_forge.or(self.git.base(self.repo, &base).await?.map(|(_, tip)| tip)) {
            Some(tip) => self.read(dir, &tip, &tip).await,
            None => Ok(Recipe::of("", self.options, None, manifest::Implied::default())),
        }
    }

    pub(crate) async fn save(&self, package: &str, answered: &Answered) -> Result<()> {
        self.git.save(&self.answer_file(package), answered).await
    }

    /// Writes a `.coli.toml` into the operator's checkout, unless that has one. Gives words for what it did.
    pub(crate) async fn write_file(&self, package: &str, text: &str) -> Result<String> {
        let file = self.repo.join(package).join(REPO_FILE);
        let writing = async {
            if !self.host.exists(&file).await? {
                self.host.write(&file, text.as_bytes()).await?;
            }
            self.host.read(&file, ANSWER_LIMIT).await
        };
        let content = writing.await.map_err(|cause| ProviderError::file("write", &file, &cause))?;
        Ok(match content.as_deref() == Some(text.as_bytes()) {
            true => format!("Wrote {}. Commit it to the base, and everybody's tasks use it.", file.display()),
            false => {
                format!("{} exists, and is left as it is. The commands hold on this machine.", file.display())
            }
        })
    }

    fn file_in<'a>(&self, dir: &'a Directory) -> Result<(&'a str, RepoFile), String> {
        let path = joined(&dir.path, REPO_FILE);
        match dir.texts[REPO_FILE].as_str() {
            TOO_LARGE => Err(format!("{path} is larger than the limit of 1 MiB.")),
            text => Ok((&dir.path, (self.reader)(path.as_ref(), text)?)),
        }
    }

    async fn answered(&self, package: &str) -> Result<Option<Answered>> {
        let file = self.answer_file(package);
        let reading = async {
            let content = self.host.read(&file, ANSWER_LIMIT).await?;
            Ok(content.map(|content| serde_json::from_slice(&content)).transpose()?)
        };
        reading.await.map_err(|cause| ProviderError::file("read", &file, &cause))
    }

    fn answer_file(&self, package: &str) -> PathBuf {
        let name = Digest::of(&format!("{:?}", (self.repo, package)));
        self.state_dir.join(ANSWERS_DIR).join(format!("{:.16}.json", name.0))
    }
}
