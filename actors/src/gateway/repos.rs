//! Which repository a task is for.

use std::path::Path;

use coli_protocol::{Error, ErrorCode};
use coli_providers::ProviderError;
use coli_providers::git::Repository;

use super::Gateway;
use crate::Settings;
use crate::task::RepoChoice;
use crate::text::list;

impl Gateway {
    /// `named` is what the operator asked for, and `root` where their client stands.
    pub(super) async fn choose_repo(
        &self,
        named: Option<&str>,
        root: Option<&Path>,
    ) -> Result<Option<RepoChoice>, Error> {
        let settings = self.world.settings();
        let path = named.map(Path::new).filter(|path| path.is_absolute());
        if let Some(listed) = named.and_then(|name| settings.repo_named(name)) {
            // Said now, a path that is wrong is a refusal and not a failed task.
            self.world.git.discover(&listed.path).await?;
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
            Some(dir) => match self.world.git.discover(dir).await {
                // A client that stands in no repository has picked none.
                Err(ProviderError::NotFound(_)) if path.is_none() && !settings.repos.is_empty() => None,
                found => Some(found?),
            },
            None => None,
        };
        match (named.filter(|_| path.is_none()), found) {
            (Some(name), found)
                if found.as_ref().is_none_or(|found| !found.name.eq_ignore_ascii_case(name)) =>
            {
                Err(unknown_name(name, &settings))
            }
            (_, Some(found)) => admit(found, named.is_some(), &settings).map(Some),
            (_, None) => Ok(settings.repos.first().map(|first| first.choice(false))),
        }
    }
}

/// With no allowlist there is nothing else for triage to pick, so the repository is pinned.
fn admit(found: Repository, pinned: bool, settings: &Settings) -> Result<RepoChoice, Error> {
    match settings.repos.iter().find(|listed| listed.path == found.root) {
        Some(listed) => Ok(listed.choice(pinned)),
        None if settings.repos.is_empty() => {
            Ok(RepoChoice { name: found.name, path: found.root, pinned: true })
        }
        None => Err(Error::new(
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
