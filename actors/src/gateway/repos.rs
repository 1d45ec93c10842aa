//! Which repository a task is for.

use std::path::{Path, PathBuf};

use coli_protocol::{Error, ErrorCode};
use coli_providers::ProviderError;
use coli_providers::git::Repository;

use super::Gateway;
use crate::settings::{RepoChoice, RepoSettings, Settings};
use crate::support::text::list;

impl Gateway {
    /// `named` is what the operator asked for, and `root` where their client stands.
    pub(super) async fn choose_repo(
        &self,
        named: Option<&str>,
        root: Option<&Path>,
    ) -> Result<Option<RepoChoice>, Error> {
        let Some(choice) = self.find_repo(named, root).await? else { return Ok(None) };
        let path = named.map(Path::new).filter(|path| path.is_absolute());
        self.with_package(choice, path.or(root)).await.map(Some)
    }

    /// The choice, with the directory of it that the operator stands in, if they stand in one.
    pub(super) async fn with_package(
        &self,
        choice: RepoChoice,
        cwd: Option<&Path>,
    ) -> Result<RepoChoice, Error> {
        let Some(cwd) = cwd else { return Ok(choice) };
        let inside = self
            .place_in(&choice.path, cwd)
            .await?
            .and_then(|(_, inside)| inside.into_os_string().into_string().ok());
        Ok(RepoChoice { package: inside.filter(|inside| !inside.is_empty()), ..choice })
    }

    /// If `dir` is in a checkout of `repo`: the root of that checkout, and the path of `dir` from there.
    pub(super) async fn place_in(
        &self,
        repo: &Path,
        dir: &Path,
    ) -> Result<Option<(PathBuf, PathBuf)>, Error> {
        let git = &self.world.here.git;
        // A shell may stand in a directory that has been deleted.
        let Ok(dir) = tokio::fs::canonicalize(dir).await else { return Ok(None) };
        let Some((root, inside)) = git.checkout_around(&dir).await? else { return Ok(None) };
        let is_of_repo = root == repo
            || match (git.discover(&root).await, git.discover(repo).await) {
                (Ok(theirs), Ok(ours)) => theirs.root == ours.root,
                _ => false,
            };
        Ok(is_of_repo.then_some((root, inside)))
    }

    async fn find_repo(&self, named: Option<&str>, root: Option<&Path>) -> Result<Option<RepoChoice>, Error> {
        let settings = self.world.settings();
        let path = named.map(Path::new).filter(|path| path.is_absolute());
        if let Some(listed) = named.and_then(|name| settings.repo_named(name)) {
            // Said now, a path that is wrong is a refusal and not a failed task.
            self.world.here.git.discover(&listed.path).await?;
            return Ok(Some(listed.choice(true)));
        }
        // A client on another machine stands nowhere here, and says `/`.
        let found = match path.or(root.filter(|root| *root != Path::new("/"))) {
            Some(dir) if !dir.is_absolute() => {
                return Err(Error::bad_request(format!(
                    "`root` must be an absolute path, and is {}.",
                    dir.display()
                )));
            }
            Some(dir) => match self.world.here.git.discover(dir).await {
                // A client that stands in no repository has picked none.
                Err(ProviderError::NotFound(_)) if path.is_none() && !settings.repos.is_empty() => None,
                found => Some(found?),
            },
            None => None,
        };
        let named = if path.is_none() { named } else { None };
        match (named, found) {
            (Some(name), found)
                if found.as_ref().is_none_or(|found| !found.name.eq_ignore_ascii_case(name)) =>
            {
                Err(unknown_name(name, &settings))
            }
            (_, Some(found)) => match self.listing_of(&found, &settings).await? {
                Some(listed) => Ok(Some(listed.choice(named.is_some()))),
                None => admit(found, &settings).map(Some),
            },
            (_, None) => Ok(settings.repos.first().map(|first| first.choice(false))),
        }
    }

    /// The config may name any of a repository's checkouts.
    async fn listing_of<'a>(
        &self,
        found: &Repository,
        settings: &'a Settings,
    ) -> Result<Option<&'a RepoSettings>, Error> {
        if let Some(listed) = settings.repos.iter().find(|listed| listed.path == found.root) {
            return Ok(Some(listed));
        }
        let git = &self.world.here.git;
        let common_dir = git.common_dir(&found.root).await?;
        for listed in &settings.repos {
            if git.common_dir(&listed.path).await.is_ok_and(|dir| dir == common_dir) {
                return Ok(Some(listed));
            }
        }
        Ok(None)
    }
}

/// With no allowlist there is nothing else for triage to pick, so the repository is pinned.
fn admit(found: Repository, settings: &Settings) -> Result<RepoChoice, Error> {
    match settings.repos.is_empty() {
        true => Ok(RepoChoice { name: found.name, path: found.root, pinned: true, package: None }),
        false => Err(Error::new(
            ErrorCode::Refused,
            format!(
                "{} is not among the configured repositories ({}). Add it to `repos`, or name one with `--repo`.",
                found.root.display(),
                names(settings)
            ),
        )),
    }
}

fn unknown_name(name: &str, settings: &Settings) -> Error {
    let known = match names(settings).as_str() {
        "" => "None is configured, so give its path".to_owned(),
        names => format!("There are: {names}"),
    };
    Error::not_found(format!("No repository is called {name:?}. {known}."))
}

fn names(settings: &Settings) -> String {
    list(settings.repos.iter().map(|repo| &repo.name))
}
